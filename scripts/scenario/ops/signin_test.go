package ops_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/youmark/pkcs8"

	checker "firn/functions/checker/handler"
	"firn/shared/config"
	"firn/shared/job"
)

func (a operated) storeSecret(name, value string) string {
	a.T.Helper()
	name = a.Env.Resource(name)
	_, err := secretsmanager.NewFromConfig(a.Cloud.Config("person")).CreateSecret(a.T.Context(),
		&secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
	a.Must(err)
	return name
}

// invokeAs runs the checker with other settings, and returns its log.
func (a operated) invokeAs(env config.Env, payload string) string {
	a.T.Helper()
	var log bytes.Buffer
	host := job.Host{Env: &env, AWS: a.Cloud.Config("other"), Now: a.Now, Output: &log}
	_, err := checker.Function().Invoke(a.T.Context(), host, json.RawMessage(payload))
	a.Must(err)
	return log.String()
}

func TestEachWayToSignInKeepsItsSecret(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	a.Must(err)
	encrypted, err := pkcs8.MarshalPrivateKey(key, []byte("hunter2"), nil)
	a.Must(err)
	keyText := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})

	for i, c := range []struct{ method, secret, want string }{
		{config.AuthKeyPair, fmt.Sprintf(`{"private_key": %q, "passphrase": "hunter2"}`, keyText), "task succeeded"},
		{config.AuthToken, "hunter2\n", "task succeeded"},
		{config.AuthPassword, `{"username": "x", "password": "hunter2"}`, "task succeeded"},
		{config.AuthKeyPair, string(keyText), "no passphrase"},
		{config.AuthToken, `{"password": "hunter2"}`, "holds no token"},
	} {
		env := *a.Env
		env.Snowflake.Auth = config.Auth{Method: c.method, Secret: strings.Replace(a.storeSecret(fmt.Sprint(i, "/checker"), c.secret), "checker", "{function}", 1)}
		a.Advance(time.Hour)
		told := a.invokeAs(env, `{"action": "tick"}`) + fmt.Sprint(a.Cloud.Published(), a.status(), a.Snowflake.Statements())
		if !strings.Contains(told, c.want) || strings.Contains(told, "hunter2") || strings.Contains(told, string(keyText[40:80])) {
			t.Errorf("%s, case %d: want %q and no secret in %.600s", c.method, i, c.want, told)
		}
	}
}

func TestOnlyATickGivesTheAllClear(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	const allClear = `"` + job.MetricOverdue + `":0`
	if log := a.invokeAs(*a.Env, `{"action": "check"}`); strings.Contains(log, allClear) {
		t.Errorf("a run by hand would hide a dead schedule: %s", log)
	}
	if log := a.invokeAs(*a.Env, `{"action": "tick"}`); !strings.Contains(log, allClear) {
		t.Errorf("an idle tick: %s", log)
	}
	_, err := a.State().Acquire(t.Context(), "checker", "another run", a.Now(), a.Now().Add(2*time.Hour))
	a.Must(err)
	a.Advance(time.Hour + job.Tick)
	if log := a.invokeAs(*a.Env, `{"action": "check"}`); strings.Contains(log, job.MetricOverdue) {
		t.Errorf("so would one that finds the checks a little late: %s", log)
	}
	a.Must(a.State().Write(t.Context(), job.PauseKey(config.Checker), job.Pause{Version: 1, Since: a.Now()}))
	a.Advance(2 * time.Hour)
	if log := a.invokeAs(*a.Env, `{"action": "tick"}`); !strings.Contains(log, allClear) || !strings.Contains(log, `"`+job.MetricPaused+`":7200`) {
		t.Errorf("a paused tick: %s", log)
	}
}

func TestAlarmsAreRelayedToSlack(t *testing.T) {
	t.Parallel()
	posts := make(chan []byte, 3)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		post, _ := io.ReadAll(r.Body)
		posts <- post
	}))
	defer slack.Close()
	a := newOperated(t, "0 * * * * UTC", "")
	env := *a.Env
	env.Alerts.Slack = []config.SlackRoute{{Secret: a.storeSecret("slack", slack.URL), Severity: "error"}}
	for _, change := range [][2]string{{"INSUFFICIENT_DATA", "OK"}, {"OK", "ALARM"}, {"ALARM", "OK"}} {
		a.invokeAs(env, fmt.Sprintf(`{"source": "aws.cloudwatch", "alarmData": {"alarmName": "loader-overdue",
			"previousState": {"value": %q}, "state": {"value": %q, "reason": "No data."}, "configuration": {"description": "Run it."}}}`, change[0], change[1]))
	}
	if len(posts) != 2 || !bytes.Contains(<-posts, []byte(`ERROR: Alarm loader-overdue\nNo data.\nRun it.`)) || !bytes.Contains(<-posts, []byte("RESOLVED")) {
		t.Error("Slack should hear of the alarm and of its end, and of nothing else")
	}
	if sent := a.Alerts(); len(sent) > 0 {
		t.Errorf("the topic, which hears from CloudWatch itself, got %q", sent)
	}
}
