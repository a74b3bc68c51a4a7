package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
)

const (
	gcsTries   = 3
	gcsPause   = 200 * time.Millisecond
	gcsTimeout = time.Minute
)

// GCS is one bucket of Google Cloud Storage. It makes the stage's two calls of the JSON API itself: Google's
// client would double the size of the Lambda, and asks a metadata address whenever it lacks a credential.
type GCS struct {
	endpoint, bucket string
	client           *http.Client
}

// NewGCS opens a bucket with a service account's JSON key. Its errors quote nothing of the key.
func NewGCS(ctx context.Context, endpoint, bucket, key string) (*GCS, error) {
	var account struct {
		Email    string `json:"client_email"`
		Key      string `json:"private_key"`
		KeyID    string `json:"private_key_id"`
		TokenURI string `json:"token_uri"`
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(key, "\ufeff")), &account) != nil || account.Email == "" || account.Key == "" {
		return nil, errors.New("it is no service account's key: store the whole JSON file that Google gives, with client_email and private_key")
	}
	signIn := jwt.Config{
		Email: account.Email, PrivateKey: []byte(account.Key), PrivateKeyID: account.KeyID,
		TokenURL: cmp.Or(account.TokenURI, "https://oauth2.googleapis.com/token"),
		Scopes:   []string{"https://www.googleapis.com/auth/devstorage.read_write"},
	}
	// The request for a token heeds no context, only this timeout.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: gcsTimeout})
	return &GCS{endpoint: strings.TrimSuffix(endpoint, "/"), bucket: bucket, client: signIn.Client(ctx)}, nil
}

// Put stores an object, whatever was there.
func (g *GCS) Put(ctx context.Context, name string, data []byte) error {
	path := "/upload/storage/v1/b/" + g.bucket + "/o?uploadType=media&name=" + url.QueryEscape(name)
	return g.wrap("write", name, g.call(ctx, http.MethodPost, path, data))
}

// Delete removes an object. It is no error if there is none.
func (g *GCS) Delete(ctx context.Context, name string) error {
	err := g.call(ctx, http.MethodDelete, "/storage/v1/b/"+g.bucket+"/o/"+url.PathEscape(name), nil)
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return g.wrap("delete", name, err)
}

func (g *GCS) call(ctx context.Context, method, path string, body []byte) error {
	for try := 1; ; try++ {
		err := g.send(ctx, method, path, body)
		if err == nil || !Retryable(err) || try == gcsTries {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(time.Duration(try) * gcsPause):
		}
	}
}

func (g *GCS) send(ctx context.Context, method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, g.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := g.client.Do(request)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return &gcsError{refusal.Response.StatusCode, "Google refused the key: " + string(refusal.Body)}
	} else if err != nil {
		return &smithyhttp.RequestSendError{Err: err} // which Retryable knows for a lost connection
	}
	defer response.Body.Close()
	var reply struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&reply) // only a failure has a message
	if response.StatusCode/100 != 2 {
		return &gcsError{response.StatusCode, cmp.Or(reply.Error.Message, response.Status)}
	}
	return nil
}

func (g *GCS) wrap(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s gs://%s/%s: %w", verb, g.bucket, name, err)
}

type gcsError struct {
	status  int
	message string
}

func (e *gcsError) Error() string { return fmt.Sprintf("%.500s (HTTP %d)", e.message, e.status) }

// RetryableError is the method by which the AWS SDK, and so Retryable, asks an error.
func (e *gcsError) RetryableError() bool {
	return e.status >= http.StatusInternalServerError || e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests
}
