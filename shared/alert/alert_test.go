package alert_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/google/go-cmp/cmp"

	"firn/scripts/sandbox/cloud"
	"firn/shared/alert"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

const webhookPath = "/services/T0/B0/hunter2"

var (
	warning = alert.Alert{Severity: alert.Warn, Title: "slow"}
	failure = alert.Alert{Severity: alert.Error, Title: "broken", Detail: "why", Action: "mend it"}
)

type world struct {
	*alert.Sender
	cloud  *cloud.Cloud
	slack  *httptest.Server
	posts  []string
	refuse bool
}

// newWorld reads an alerts section, in which SECRET stands for the webhook's.
func newWorld(t *testing.T, alerts string) *world {
	t.Helper()
	w := &world{}
	w.slack = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		var post struct{ Text string }
		if json.NewDecoder(request.Body).Decode(&post) != nil || w.refuse || request.URL.Path != webhookPath {
			reply.WriteHeader(http.StatusNotFound)
			return
		}
		w.posts = append(w.posts, post.Text)
	}))
	t.Cleanup(w.slack.Close)
	secret := fmt.Sprint(t.Name(), time.Now().UnixNano())
	file, err := config.Parse("", fmt.Appendf(nil, `environments: {prod: {aws: {account: "%s", region: us-east-1}, snowflake: {account: a}, alerts: %s}}`,
		cloud.Account, strings.ReplaceAll(alerts, "SECRET", secret)), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	var topics []string
	for _, topic := range file.Envs[1].Topics() {
		topics = append(topics, topic.ARN[strings.LastIndex(topic.ARN, ":")+1:])
	}
	if w.cloud, err = cloud.Start(t.Context(), cloud.Options{Topics: topics}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.cloud.Close() })
	stored := fmt.Sprintf(`{"url": %q}`, w.slack.URL+webhookPath)
	if _, err := secretsmanager.NewFromConfig(w.cloud.Config("test")).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &secret, SecretString: &stored}); err != nil {
		t.Fatal(err)
	}
	w.Sender = alert.NewSender(file.Envs[1], w.cloud.Config("test"))
	return w
}

func (w *world) send(t *testing.T, alerts ...alert.Alert) {
	t.Helper()
	if err := w.Send(t.Context(), alerts); err != nil {
		t.Fatal(err)
	}
}

func TestAlertsAreRoutedBySeverity(t *testing.T) {
	w := newWorld(t, `{email: [{to: a@example.com, severity: error}], topic: [{arn: "arn:aws:sns:us-east-1:000000000000:pager", severity: error}], slack: SECRET}`)
	w.send(t, warning)
	w.send(t, warning, failure)
	w.send(t, alert.Alert{Severity: alert.Error, Title: "broken", Resolved: true})

	var got []string
	for _, message := range w.cloud.Published() {
		got = append(got, message.Topic[strings.LastIndex(message.Topic, ":")+1:]+" "+message.Subject)
	}
	want := []string{
		"firn-prod-alerts [firn prod] WARN: slow",
		"firn-prod-alerts [firn prod] ERROR: broken (+1 more)", "firn-prod-errors [firn prod] ERROR: broken", "pager [firn prod] ERROR: broken",
		"firn-prod-alerts [firn prod] RESOLVED: broken", "firn-prod-errors [firn prod] RESOLVED: broken", "pager [firn prod] RESOLVED: broken",
		"firn prod\nWARN: slow", "firn prod\nERROR: broken\nwhy\nmend it\n\nWARN: slow", "firn prod\nRESOLVED: broken",
	}
	if diff := cmp.Diff(want, append(got, w.posts...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAlertsAreRoutedByOwner(t *testing.T) {
	w := newWorld(t, `{email: [{to: a@example.com, owners: [payments]}], slack: [{secret: SECRET, owners: [growth, search]}],
		topic: [{arn: "arn:aws:sns:us-east-1:000000000000:pager", owners: payments, severity: error}]}`)
	w.send(t, failure,
		alert.Alert{Severity: alert.Warn, Title: "late", Owner: "payments"},
		alert.Alert{Severity: alert.Error, Title: "empty", Owner: "growth", Resolved: true})
	if err := w.Relay(t.Context(), failure); err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, message := range w.cloud.Published() {
		got = append(got, message.Topic[strings.LastIndex(message.Topic, ":")+1:]+" "+message.Subject)
	}
	want := []string{
		"firn-prod-alerts [firn prod] ERROR: broken (+2 more)",
		"firn-prod-alerts-08168CD8 [firn prod] WARN: late (owner: payments)",
		"firn prod\nRESOLVED: empty (owner: growth)",
	}
	if diff := cmp.Diff(want, append(got, w.posts...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOddAndEndlessAlertsAreStillDelivered(t *testing.T) {
	w := newWorld(t, "{slack: SECRET}")
	alerts := []alert.Alert{{Severity: alert.Error, Title: "<!channel> \x1b[31m\n\xff" + strings.Repeat("表", 100)}}
	for i := range 2000 {
		alerts = append(alerts, alert.Alert{Severity: alert.Error, Title: fmt.Sprint("table ", i), Detail: strings.Repeat("é&", 3000)})
	}
	w.send(t, alerts...) // the sandbox refuses what SNS would

	if body := w.cloud.Published()[0].Body; !strings.Contains(body, "table 1999\n") || !strings.Contains(body, "all 2001 alerts") || strings.Contains(body, "\x1b") {
		t.Errorf("the e-mail should name every alert, say that it is cut, and hold no escape: %.200q", body)
	}
	if post := w.posts[0]; len(post) > 40_000 || !strings.Contains(post, "&lt;!channel&gt;") {
		t.Errorf("Slack got %d bytes: %.200q", len(post), post)
	}
}

func TestABrokenRouteHandsOver(t *testing.T) {
	w := newWorld(t, "{email: [{to: a@example.com, severity: error}], slack: SECRET}")
	w.refuse = true
	w.send(t, warning)
	if last := w.cloud.Published()[1]; !strings.HasSuffix(last.Topic, "-errors") || !strings.Contains(last.Body, "not reaching Slack") || !strings.Contains(last.Body, "WARN: slow") {
		t.Errorf("%+v", last)
	}
}

func TestTheOnlyRouteFailingIsAnErrorThatKeepsItsSecret(t *testing.T) {
	w := newWorld(t, "{slack: SECRET}")
	for _, breakIt := range []func(){func() { w.refuse = true }, w.slack.Close} {
		breakIt()
		if err := w.Send(t.Context(), []alert.Alert{failure}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestMetricsAreOneLineOfEmbeddedFormat(t *testing.T) {
	var line bytes.Buffer
	env := &config.Env{Name: "prod", Settings: config.Settings{AWS: config.AWS{Prefix: "firn"}}}
	if err := alert.WriteMetrics(&line, env, config.Loader, time.Unix(1767225600, 0), map[string]float64{"Rows": 42, "LagSeconds": 1.5}); err != nil {
		t.Fatal(err)
	}
	want := `{"Function":"firn-prod-loader","LagSeconds":1.5,"Rows":42,"_aws":{"CloudWatchMetrics":[{"Dimensions":[["Function"]],` +
		`"Metrics":[{"Name":"LagSeconds","Unit":"Seconds"},{"Name":"Rows","Unit":"Count"}],"Namespace":"firn"}],"Timestamp":1767225600000}}` + "\n"
	if line.String() != want {
		t.Errorf("got %s", &line)
	}
}
