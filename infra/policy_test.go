package main

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"firn/infra/policy"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// sandboxtest holds every scenario to package policy. This holds the template to
// the calls themselves, in both directions.
func TestPoliciesAllowWhatIsCalledAndNoMore(t *testing.T) {
	a, calls := tour(t)
	toDeployed := strings.NewReplacer(a.Env.Stack(), "firn-toured", cloud.Account, "123456789012")
	toured := templateOf(t, "toured")
	for _, function := range config.Functions() {
		var granted []policy.Statement
		for _, statement := range toured.named(t, "RoleName", "firn-toured-"+string(function)).at("Policies.0.PolicyDocument.Statement").items() {
			for _, action := range statement.at("Action").strings() {
				for _, resource := range statement.at("Resource").strings() {
					granted = append(granted, policy.Statement{Actions: []string{action}, Resources: []string{resource}})
				}
			}
		}
		used := make([]bool, len(granted))
		for _, call := range calls {
			if call.Principal != string(function) {
				continue
			}
			resource := toDeployed.Replace(strings.Replace(call.Resource, a.Env.Secret(function), "firn/toured/"+string(function), 1))
			if i := slices.IndexFunc(granted, func(s policy.Statement) bool { return s.Allows(call.Action, resource) }); i >= 0 {
				used[i] = true
			} else {
				t.Errorf("the %s called %s on %s, which its role does not allow", function, call.Action, resource)
			}
		}
		for i, grant := range granted {
			service, _, _ := strings.Cut(grant.Actions[0], ":")
			if !used[i] && slices.Contains([]string{"s3", "sns", "secretsmanager"}, service) {
				t.Errorf("the %s is allowed %s on %s, and never calls it", function, grant.Actions[0], grant.Resources[0])
			}
		}
	}
}

// tour has each function do each kind of work once, and returns the calls.
func tour(t *testing.T) (*sandboxtest.Account, []cloud.Call) {
	a := sandboxtest.New(t, `
archive: {views: [LOGIN_HISTORY], keep: 400d}
checks: [{table: SHOP.PUBLIC.ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]
loads: [{name: web}]`)
	slack := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(slack.Close)
	person := a.Cloud.Config("person")
	_, err := secretsmanager.NewFromConfig(person).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: new(a.Env.Resource("slack")), SecretString: &slack.URL})
	a.Must(err)
	a.Env.Alerts.Slack = []config.SlackRoute{{Secret: a.Env.Resource("slack"), Severity: "warn"}}
	landing := store.New(person, a.Env.LandingBucket())
	drop := func(key string) {
		_, err := landing.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &landing.Bucket, Key: &key, Body: strings.NewReader(`{"id":1}`)})
		a.Must(err)
	}

	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT 1, DATEADD(DAY, -360, CURRENT_TIMESTAMP())")
	drop("web/announced.json")
	a.Must(a.Deliver(t.Context()))
	a.Cloud.DropNotifications(true)
	drop("web/unversioned-event.json")
	drop("web/swept.json")
	a.Advance(config.Day)
	a.Must(a.Invoke(t.Context(), config.Loader, []byte(`{"Records":[{"eventSource":"aws:s3","eventName":"ObjectCreated:Put",
		"s3":{"bucket":{"name":"`+landing.Bucket+`"},"object":{"key":"web/unversioned-event.json","size":8}}}]}`), nil))
	a.Advance(config.Day)
	a.Must(a.Tick(t.Context()))
	a.Must(a.Invoke(t.Context(), config.Archiver, []byte(`{"action":"verify"}`), nil))
	a.TickAfter(90*config.Day, config.Archiver) // by which time the login has expired, with its sealed file
	for _, function := range config.Functions() {
		a.Must(a.Invoke(t.Context(), function, job.CheckupRequest{Action: job.ActionDoctor, SendAlert: true}, nil))
	}
	if rows := a.Int("SELECT COUNT(*) FROM WEB"); rows != 3 {
		t.Fatalf("%d rows were loaded, want 3", rows)
	}
	return a, a.Cloud.Calls()
}
