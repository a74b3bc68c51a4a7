package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"firn/scripts/sandbox"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/store"
)

// deployment is a sandbox that the command takes for the environment prod. In
// front of it stand the parts of AWS that only a deployed environment has.
type deployment struct {
	*sandbox.Sandbox
	t          *testing.T
	configPath string
	// wired is whether the schedules and triggers are on, and the address has confirmed.
	wired bool
}

const prodSettings = `archive: {views: [LOGIN_HISTORY]}
loads: [{name: web}]
alerts: {email: data@example.com}
environments:
  prod:  # the real one
    aws: {account: "000000000000", region: us-east-1}
    snowflake: {account: myorg-prod, host: 127.0.0.1, port: %d}
`

func newDeployment(t *testing.T) *deployment {
	home := t.TempDir()
	d := &deployment{t: t, configPath: filepath.Join(home, "firn.yaml")}
	d.write(d.configPath, fmt.Sprintf(prodSettings, 1))
	var err error
	if d.Sandbox, err = sandbox.Open(t.Context(), d.env(), sandbox.Options{Now: time.Now}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	d.write(d.configPath, fmt.Sprintf(prodSettings, d.Snowflake.Port))
	d.write(filepath.Join(home, "connections.toml"), "[work]\naccount = 'MYORG-PROD'\nuser = 'ADMIN'\npassword = 'unchecked'\n")

	front := httptest.NewServer(d.front())
	t.Cleanup(front.Close)
	for _, variable := range append(d.Cloud.Environ("person"), "AWS_ENDPOINT_URL="+front.URL, "SNOWFLAKE_HOME="+home,
		"AWS_PROFILE=", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return d
}

func (d *deployment) write(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d *deployment) env() *config.Env {
	file, err := config.Read(d.configPath, catalogue.Views())
	if err != nil {
		d.t.Fatal(err)
	}
	return file.Envs[1]
}

func (d *deployment) front() http.HandlerFunc {
	behind, _ := url.Parse(d.Cloud.URL)
	return func(w http.ResponseWriter, r *http.Request) {
		answer := func(format, wired, unwired string) {
			fmt.Fprintf(w, format, map[bool]string{true: wired, false: unwired}[d.wired])
		}
		body, _ := io.ReadAll(r.Body)
		_, function, invoked := strings.Cut(r.URL.Path, "arn:aws:lambda:us-east-1:000000000000:function:firn-prod-")
		switch {
		case invoked:
			var reply json.RawMessage
			if err := d.Invoke(r.Context(), config.Function(filepath.Dir(function)), body, &reply); err != nil {
				w.Header().Set("X-Amz-Function-Error", "Unhandled")
				reply, _ = json.Marshal(map[string]string{"errorMessage": err.Error()})
			}
			_, _ = w.Write(reply)
		case strings.HasPrefix(r.URL.Path, "/schedules/firn-prod-"):
			answer(`{"State": %q}`, "ENABLED", "DISABLED")
		case strings.Contains(r.URL.Path, "/event-source-mappings"):
			answer(`{"EventSourceMappings": [{"State": %q}]}`, "Enabled", "Disabled")
		case r.URL.Query().Has("notification"):
			answer("<NotificationConfiguration><QueueConfiguration><Queue>%s</Queue></QueueConfiguration></NotificationConfiguration>", d.Env.ARN("sqs", d.Env.Queue()), "another")
		case bytes.Contains(body, []byte("Action=ListSubscriptionsByTopic")):
			answer(`<ListSubscriptionsByTopicResponse><ListSubscriptionsByTopicResult><Subscriptions><member><Endpoint>data@example.com</Endpoint>
				<SubscriptionArn>%s</SubscriptionArn></member></Subscriptions></ListSubscriptionsByTopicResult></ListSubscriptionsByTopicResponse>`, d.Env.TopicARN()+":1", "PendingConfirmation")
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
		}
	}
}

// firn runs a command on prod, and looks for some text in what it prints.
func (d *deployment) firn(status int, args []string, wanted ...string) {
	d.t.Helper()
	var output bytes.Buffer
	got := run(d.t.Context(), append(args, "--config", d.configPath, "--env", "prod"), &output, &output)
	for _, text := range wanted {
		if got != status || !strings.Contains(output.String(), text) {
			d.t.Fatalf("firn %s: exit status %d, want %d and %q in:\n%s", args, got, status, text, &output)
		}
	}
}

func TestFromNothingToHandsOff(t *testing.T) {
	d := newDeployment(t)
	d.firn(0, []string{"setup", "--apply"}, "Wrote snowflake.iam_user", "Next: cdk deploy -c env=prod")
	if text, _ := os.ReadFile(d.configPath); d.env().Snowflake.IAMUser == "" || !bytes.Contains(text, []byte("# the real one")) {
		t.Errorf("setup left:\n%s", text)
	}
	d.firn(1, []string{"doctor", "--links-only"}, "warn: loader: settings", "fail: stack: schedule firn-prod-checker", "fail: stack: landing bucket to queue",
		"fail: stack: queue to loader", "data@example.com has no confirmed subscription", "3 warn, 6 fail")

	if err := d.Configure(t.Context(), d.env()); err != nil {
		t.Fatal(err)
	}
	d.wired = true
	d.firn(0, []string{"doctor", "--send-alert"}, "0 warn, 0 fail")
	if sent := len(d.Cloud.Published()); sent != 3 {
		t.Errorf("%d test alerts, want one from each function", sent)
	}
	d.firn(1, []string{"status"}, "never ran")
	if err := d.Tick(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.firn(0, []string{"status", "--json"}, `"healthy": true`)

	events := filepath.Join(t.TempDir(), "events.json")
	d.write(events, `[{"id": 1}, {"id": 2}]`)
	d.firn(0, []string{"load", "web", events}, "WEB")
	d.firn(0, []string{"sql", "SELECT CURRENT_ROLE() || ' ' || COUNT(*) FROM WEB"}, "FIRN_OPERATOR 2")
	d.firn(2, []string{"sql", "DELETE FROM WEB"}, "Insufficient privileges")

	d.firn(0, []string{"setup", "--remove", "--apply"}, "Every table stays")
	d.firn(2, []string{"archive"}, "Incorrect username or password")
}

// signInWith makes the person a user who holds one role, and has the default secondary roles.
func (d *deployment) signInWith(role string) {
	d.t.Helper()
	admin, err := d.Connect(d.t.Context(), "test")
	if err != nil {
		d.t.Fatal(err)
	}
	defer admin.Close()
	user := "HAS_" + role
	for _, statement := range []string{"CREATE USER " + user, "GRANT ROLE " + role + " TO USER " + user} {
		if _, err := admin.Exec(d.t.Context(), statement); err != nil {
			d.t.Fatal(err)
		}
	}
	entry := fmt.Sprintf("[work]\naccount = 'MYORG-PROD'\nuser = '%s'\npassword = 'unchecked'\n", user)
	d.write(filepath.Join(filepath.Dir(d.configPath), "connections.toml"), entry)
}

func TestAPersonReadsWithOneRole(t *testing.T) {
	d := newDeployment(t)
	events := filepath.Join(t.TempDir(), "events.json")
	d.write(events, "{\"id\": 1}\n{\"card\": SECRET}\n")
	d.firn(1, []string{"load", "web", events}, "quarantine")
	d.firn(0, []string{"archive"}, "LOGIN_HISTORY")
	erase := []string{"sql", "DELETE FROM ACCOUNT_USAGE.LOGIN_HISTORY"}

	d.signInWith("SYSADMIN")
	d.firn(2, erase, "Insufficient privileges")
	d.firn(1, []string{"quarantine"}, "SECRET")

	d.signInWith("FIRN_AUDITOR")
	d.firn(0, []string{"sql", "SELECT CURRENT_ROLE() || ' ' || COUNT(*) FROM LOADS.FILES"}, "FIRN_AUDITOR 1")
	d.firn(2, []string{"sql", "SELECT * FROM WEB"}, "not authorized")
	d.firn(2, []string{"quarantine"}, "GRANT ROLE FIRN_OPERATOR")
	d.firn(0, []string{"report", "--output", filepath.Join(t.TempDir(), "report.html")}, "1 record of web went to quarantine", "Wrote")

	// A session that refuses USE is good enough only if it has no secondary role.
	d.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
		if strings.HasPrefix(statement.SQL, "USE SECONDARY") {
			fault.Before = wire.Internal
		}
		return fault
	})
	d.firn(0, []string{"sql", "SELECT CURRENT_ROLE()"}, "FIRN_AUDITOR")
	d.signInWith("ACCOUNTADMIN")
	d.firn(2, erase, "secondary roles could not be switched off")
}

func TestDoctorFindsTheQueueOfAFormerStream(t *testing.T) {
	d := newDeployment(t)
	d.wired = true
	queue := d.Env.Resource("events-old")
	if err := d.Cloud.AddQueues(t.Context(), []string{queue}); err != nil {
		t.Fatal(err)
	}
	d.firn(0, []string{"doctor", "--links-only"}, "warn: stack: queue "+queue, "aws sqs delete-queue")

	event := &sqs.SendMessageInput{QueueUrl: new(d.Cloud.QueueURL(queue)), MessageBody: new(`{"id": 1}`)}
	if _, err := sqs.NewFromConfig(d.Cloud.Config("producer")).SendMessage(t.Context(), event); err != nil {
		t.Fatal(err)
	}
	d.firn(1, []string{"doctor", "--links-only"}, "fail: stack: queue "+queue, "nothing reads its messages (1)")

	note := json.RawMessage(`{"version": 1, "files": [{"key": "sqs:old/1", "version": "1", "size": 2, "body": "{}"}]}`)
	state := store.New(d.Cloud.Config("person"), d.Env.StateBucket())
	if err := state.Write(t.Context(), "loads/old/pending/20260302T120000AAAA.json", note); err != nil {
		t.Fatal(err)
	}
	d.firn(1, []string{"doctor", "--links-only"}, "fail: stack: pending events of the former stream old", "holds messages (1)")
}
