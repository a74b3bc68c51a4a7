package load_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"firn/scripts/sandbox"
	"firn/scripts/setup"
	"firn/shared/config"
	"firn/shared/job"
)

const hangUp = 0

// failGoogle answers the next writes with a status.
func (l loading) failGoogle(status int, writes int64) {
	storage, left := l.Google.Storage, &atomic.Int64{}
	left.Store(writes)
	l.Google.Storage = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && left.Add(-1) >= 0 {
			if status == hangUp {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, `{"error":{"message":"not now"}}`, status)
			return
		}
		storage.ServeHTTP(w, r)
	})
}

// failedLinks lists what the doctor finds wrong with the loader, each with its cause and its fix.
func (l loading) failedLinks() (failures []string) {
	l.t.Helper()
	var checkup job.Checkup
	l.Must(l.Invoke(l.t.Context(), config.Loader, job.CheckupRequest{Action: job.ActionDoctor}, &checkup))
	for _, f := range checkup.Findings {
		if isFault(f) {
			failures = append(failures, fmt.Sprintf("%s: %s: %s", f.Link, f.Detail, f.Fix))
		}
	}
	return failures
}

// isFault leaves out the warning that follows any failure, that the trials were not run.
func isFault(f job.Finding) bool { return f.Status != job.LinkOK && f.Fix != "mend the failures above" }

func (l loading) expectFailedLink(parts ...string) {
	l.t.Helper()
	failures := l.failedLinks()
	for _, part := range parts {
		if len(failures) != 1 || !strings.Contains(failures[0], part) {
			l.t.Errorf("the doctor found %q, want one failure that says %q", failures, part)
		}
	}
}

func TestGoogleOutageIsRetriedAndNeverQuarantined(t *testing.T) {
	t.Parallel()
	l := newGoogleLoading(t)
	l.failGoogle(http.StatusTooManyRequests, 1)
	l.failGoogle(hangUp, 1)
	l.batch("1", `{"n":1}`)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")

	l.failGoogle(http.StatusServiceUnavailable, 3)
	l.batch("2", `{"n":2}`)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
	l.ExpectAlerts("is failing", 0)

	l.failGoogle(http.StatusForbidden, 1)
	l.TickAfter(pastLease, config.Loader)
	l.ExpectAlerts("write gs://acme-stage/"+l.Env.Stack()+"/", 1)
	l.recover()
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "1", "2")
	l.Expect("SELECT COUNT(*) FROM FIRN.LOADS.QUARANTINE", "0")
}

func TestGoogleIsSetUpAndExamined(t *testing.T) {
	t.Parallel()
	l := newGoogleLoading(t)
	l.Equal(l.failedLinks(), []string(nil))
	if script := setup.Install(l.Env, sandbox.Functions()).String(); !strings.Contains(script, "storage.buckets.get, storage.objects.get and storage.objects.list") {
		t.Errorf("setup names no permissions:\n%s", script)
	}
	account, err := setup.GoogleAccount(t.Context(), l.Session, l.Env)
	l.Must(err)
	l.Equal(account, "snowflake@sandbox.iam.gserviceaccount.com")

	l.Exec("ALTER STAGE FIRN.LOADS.GCS_STAGE SET URL = 'gcs://acme-stage/elsewhere/'")
	_, alter, _ := strings.Cut(l.failedLinks()[0], "firn's: ")
	l.Exec(alter)
	l.Equal(l.failedLinks(), []string(nil))

	key, err := l.Google.Key()
	l.Must(err)
	for secret, want := range map[string]string{
		`{"type":"external_account","credential_source":{"url":"hunter2"}}`: "no service account's key",
		"hunter2": "no service account's key",
		strings.Replace(key, "/token", "/revoked", 1): "Google refused the key",
	} {
		_, err := secretsmanager.NewFromConfig(l.Cloud.Config("person")).PutSecretValue(t.Context(),
			&secretsmanager.PutSecretValueInput{SecretId: &l.Env.Google.KeySecret, SecretString: &secret})
		l.Must(err)
		l.expectFailedLink("COPY from FIRN.LOADS.GCS_STAGE", want)
		if said := fmt.Sprint(l.failedLinks()); strings.Contains(said, "hunter2") || strings.Contains(said, "PRIVATE KEY") {
			t.Errorf("the doctor quotes the secret: %s", said)
		}
	}
}
