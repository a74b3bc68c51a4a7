package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"firn/shared/store"
)

const (
	// Slack cuts a message at 40,000 characters, and escaping can make one five.
	slackLimit   = 7_500
	slackTimeout = 5 * time.Second
)

// escapeSlack stops Slack from obeying a name such as <!channel>.
var escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// post sends a digest to a webhook. The URL is the secret, so no error may quote it.
func post(ctx context.Context, cloud aws.Config, secretName string, d digest) error {
	ctx, cancel := context.WithTimeout(ctx, slackTimeout)
	defer cancel()
	secret, err := store.ReadSecret(ctx, cloud, secretName)
	if err != nil {
		return err
	}
	webhook, ok := parseWebhook(secret)
	if !ok {
		return errors.New(`the secret holds no https URL: store the webhook's URL, bare or as {"url": "…"}`)
	}
	// Without mrkdwn, the underscores and asterisks in table names stay as they are.
	body, err := json.Marshal(map[string]any{"text": escapeSlack.Replace("firn " + d.env + "\n" + d.body(slackLimit)), "mrkdwn": false})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func parseWebhook(secret string) (string, bool) {
	var fields struct{ URL string }
	if json.Unmarshal([]byte(secret), &fields) == nil {
		secret = fields.URL
	}
	webhook, err := url.Parse(strings.TrimSpace(secret))
	if err != nil || webhook.Scheme != "https" && !net.ParseIP(webhook.Hostname()).IsLoopback() {
		return "", false
	}
	return webhook.String(), true
}

func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}
