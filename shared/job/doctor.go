package job

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// CheckupRequest is the payload of ActionDoctor.
type CheckupRequest struct {
	Action string `json:"action"`
	// SendAlert sends a test alert along every route.
	SendAlert bool `json:"send_alert,omitempty"`
	// LinksOnly leaves out the trials.
	LinksOnly bool `json:"links_only,omitempty"`
}

// Checkup is the answer to it.
type Checkup struct {
	// Settings is the SettingsDigest of what the function was deployed with.
	Settings string    `json:"settings"`
	Findings []Finding `json:"findings"`
}

// The states of a link.
const (
	LinkOK   = "ok"
	LinkWarn = "warn"
	LinkFail = "fail"
)

// Finding is the state of one link.
type Finding struct {
	Link   string `json:"link"`
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
	// Assumption is what a trial tests.
	Assumption string `json:"assumption,omitempty"`
}

// Tried reports a link that failed if there is an error, and is well otherwise.
func Tried(link string, err error, fix string, args ...any) Finding {
	if err == nil {
		return Finding{Link: link, Status: LinkOK}
	}
	return Finding{Link: link, Status: LinkFail, Detail: err.Error(), Fix: fmt.Sprintf(fix, args...)}
}

// Redeploy is the fix for whatever the stack should have made.
func Redeploy(env *config.Env) string { return "cdk deploy -c env=" + env.Name }

// SettingsDigest tells whether two environments have the same settings.
func SettingsDigest(env *config.Env) (string, error) {
	text, err := env.Deployed()
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

func (f Function) doctor(ctx context.Context, run *Run, payload json.RawMessage) (any, error) {
	var request CheckupRequest
	if err := Decode(payload, &request); err != nil {
		return nil, err
	}
	findings := []Finding{Tried("state bucket", run.tryStore(ctx), "%s", Redeploy(run.Env))}
	if request.SendAlert {
		findings = append(findings, run.tryAlerts(ctx)...)
	}
	session, err := run.Connect(ctx)
	findings = append(findings, Tried("sign-in", err, "%s", run.signInFix()))
	if err == nil {
		findings = append(findings, f.tryGrants(ctx, run.Env, session)...)
		findings = append(findings, tryWarehouse(ctx, session, run.Env, run.Env.Warehouse(f.Name)))
		if f.Probes != nil {
			findings = append(findings, f.Probes(ctx, run, session)...)
		}
	}
	if !request.LinksOnly {
		findings = append(findings, f.tryTrials(ctx, run, findings)...)
	}
	digest, err := SettingsDigest(run.Env)
	return Checkup{Settings: digest, Findings: findings}, err
}

// tryTrials waits for the links, since a trial would blame a broken one on its assumption.
func (f Function) tryTrials(ctx context.Context, run *Run, links []Finding) []Finding {
	if f.Trials == nil {
		return nil
	}
	trials := f.Trials(run.Env)
	switch {
	case len(trials) == 0:
		return nil
	case slices.ContainsFunc(links, func(link Finding) bool { return link.Status == LinkFail }):
		return []Finding{{Link: "trials", Status: LinkWarn, Detail: "they were not run", Fix: "mend the failures above"}}
	default:
		return runTrials(ctx, run, trials)
	}
}

func (r *Run) tryStore(ctx context.Context) error {
	// It takes the right to list, without which a missing record reads as forbidden.
	if _, err := r.Store.Client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &r.Store.Bucket}); err != nil {
		return err
	}
	// A lease that has already run out keeps no other doctor waiting.
	_, err := r.Store.Acquire(ctx, string(r.Function)+".doctor", r.ID, r.Now(), r.Now())
	return err
}

func (r *Run) tryAlerts(ctx context.Context) (findings []Finding) {
	outcomes := r.alerts.Try(ctx, alert.Alert{
		Severity: alert.Warn, Title: "Test from the " + string(r.Function), Detail: "Somebody ran `firn doctor --send-alert`. Nothing is wrong.",
	})
	for _, route := range slices.Sorted(maps.Keys(outcomes)) {
		findings = append(findings, Tried("alerts to "+route, outcomes[route],
			"check that it exists, and that its policy and its key's admit the role %s", r.Env.FunctionName(r.Function)))
	}
	return findings
}

func (r *Run) signInFix() string {
	env, user := r.Env, r.Env.Role(r.Function).Display()
	fix := fmt.Sprintf("check snowflake.account, run `firn setup --env %s --apply`, and see that no network or authentication policy shuts out %s", env.Name, user)
	if secret := env.Secret(r.Function); secret != "" {
		fix += fmt.Sprintf("; the secret %s must hold that user's current %s", secret, strings.ReplaceAll(env.Snowflake.Auth.Method, "key_pair", "private key"))
	}
	return fix
}

// tryWarehouse matters most where setup found the warehouse already there, and left it alone.
func tryWarehouse(ctx context.Context, session *snowflake.Session, env *config.Env, name sqltext.Ident) Finding {
	const billedAnyway = 60
	link := "warehouse " + name.Display()
	finding := Tried(link, errors.New("the role cannot see it"), "run `firn setup --apply` again")
	err := session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("name") != string(name) {
			return nil // in a LIKE pattern an underscore matches anything
		}
		idle, wanted := row.Int("auto_suspend"), env.AutoSuspend(name)
		setIdle := fmt.Sprintf("ALTER WAREHOUSE %s SET AUTO_SUSPEND = %d;", name, wanted)
		finding = Finding{Link: link, Status: LinkWarn, Fix: setIdle}
		switch {
		case !row.Bool("auto_resume"):
			finding = Tried(link, errors.New("it does not resume by itself"), "ALTER WAREHOUSE %s SET AUTO_RESUME = TRUE;", name)
		case idle == 0 || idle > billedAnyway:
			finding.Detail = "it stays awake, and is billed, long after each run"
		case idle < wanted:
			finding.Detail = "it suspends between a stream's batches, and each resume bills a minute"
		default:
			finding = Finding{Link: link, Status: LinkOK}
		}
		return nil
	}, "SHOW WAREHOUSES LIKE "+sqltext.Literal(string(name)))
	if err != nil {
		return Tried(link, err, "try again")
	}
	return finding
}
