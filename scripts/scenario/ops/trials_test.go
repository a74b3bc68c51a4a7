package ops_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox"
	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

const everyJob = `
archive: {views: [LOGIN_HISTORY, ACCESS_HISTORY]}
checks: [{table: SHOP.PUBLIC.ORDERS, engine: native, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]
loads: [{name: web}, {name: live, mode: stream}, {name: raw, mode: direct, format: json}]`

func newTrialAccount(t *testing.T) *sandboxtest.Account {
	a := sandboxtest.New(t, everyJob)
	a.SandboxOnly()
	a.Exec("CREATE DATABASE SHOP; CREATE TABLE SHOP.PUBLIC.ORDERS (ID NUMBER)")
	a.Drop("raw/a b.json", `{"id": 1}`)
	return a
}

// examine returns the findings of a function's trials, by the trial's name.
func examine(a *sandboxtest.Account, function config.Function) map[string]job.Finding {
	a.T.Helper()
	var checkup job.Checkup
	a.Call(function, job.CheckupRequest{Action: job.ActionDoctor}, &checkup)
	findings := map[string]job.Finding{}
	for _, finding := range checkup.Findings {
		if name, isTrial := strings.CutPrefix(finding.Link, "trial: "); isTrial || finding.Status != job.LinkOK {
			findings[name] = finding
		}
	}
	a.Equal(a.Rows("SHOW OBJECTS IN SCHEMA "+a.Env.ScratchSchema(function).String()), [][]string(nil))
	return findings
}

func TestTrialsPassAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	a := newTrialAccount(t)
	a.Exec("USE ROLE FIRN_LOADER; CREATE TABLE DOCTOR_LOADER.APPENDED (LEFT_BY_A_KILLED_RUN NUMBER); USE ROLE PUBLIC")
	tables := a.Rows("SHOW OBJECTS IN ACCOUNT LIMIT 10000 FROM 'APPENDED'")
	for _, function := range sandbox.Functions() {
		findings := examine(a, function.Name)
		for _, trial := range function.Trials(a.Env) {
			if finding := findings[trial.Name]; finding.Status != job.LinkOK {
				t.Errorf("%s: %+v", trial.Name, finding)
			}
		}
		sent := a.Sent(function.Name)
		t.Logf("the %s sent %d statements", function.Name, len(sent))
		for _, statement := range sent {
			if realTable.MatchString(statement.SQL) {
				t.Errorf("a trial used one of the real tables: %s", statement.SQL)
			}
		}
	}
	a.Equal(a.Rows("SHOW OBJECTS IN ACCOUNT LIMIT 10000 FROM 'APPENDED'"), tables)
	a.Equal(a.Alerts(), []string(nil))
	a.Equal(a.Keys(store.New(a.Cloud.Config("person"), a.Env.EvidenceBucket()), ""), []string(nil))
	a.Equal(slices.DeleteFunc(a.Keys(a.State(), ""), func(key string) bool { return strings.HasPrefix(key, "leases/") }), []string{})

	a.Notify()
	a.Expect("SELECT COUNT(*) FROM RAW", "1") // the trial's file was not taken for loaded
}

// realTable leaves out the stages, and the temporary tables of the links.
var realTable = regexp.MustCompile(`[^@]"FIRN"\."(ARCHIVE|ACCOUNT_USAGE|LINEAGE|QUALITY|LOADS|PUBLIC)"\."[^_]`)

// quirk is an account on which the statements that match a pattern mean something else.
type quirk struct{ trial, pattern, instead string }

func (q quirk) intercept(statement wire.Statement) (fault wire.Fault) {
	if pattern := regexp.MustCompile("(?s)" + q.pattern); pattern.MatchString(statement.SQL) {
		fault.Instead = pattern.ReplaceAllString(statement.SQL, q.instead)
	}
	return fault
}

// Each quirk lets its statement succeed with a wrong result, so only the trial's own comparison can notice.
var quirks = map[config.Function][]quirk{
	config.Archiver: {
		{"transactions", `^INSERT INTO \S+COUNTER SELECT 'not a number'`, `SELECT 1`},
		{"error numbers", `^SELECT GONE FROM (\S+)NARROW`, `SELECT 1 FROM ${1}GONE`},
		{"column types", `(TYPED \(.*)VARCHAR\(5\)`, `${1}VARCHAR(6)`},
		{"large result", `NUMBER\(38,9\) AS EXACT`, `NUMBER(38,8) AS EXACT`},
		{"archive events", `^UPDATE \S+"EVENTS"\s.*`, `SELECT 1`},
		{"archive figures", `^(MERGE INTO \S+"FIGURES".*?)WHEN MATCHED`, `${1}WHEN MATCHED AND TRUE THEN DELETE WHEN MATCHED`},
		{"archive states", `^(MERGE INTO \S+"STATES".*?)WHEN MATCHED`, `${1}WHEN MATCHED AND TRUE THEN DELETE WHEN MATCHED`},
		{"change token", `^UPDATE \S+CHANGED .*`, `SELECT 1`},
		{"sealing", `^(COPY INTO @.*)IFF\("F"::VARCHAR::FLOAT = "F", "F"::VARCHAR`, `${1}IFF(TRUE, ROUND("F", 15)::VARCHAR`},
		{"lineage", `directSources"`, `otherSources"`},
	},
	config.Checker: {
		{"metrics", `MEDIAN\(`, `AVG(`},
		{"native DMFs", `^ALTER TABLE \S+NATIVE_ORDERS" ADD DATA METRIC FUNCTION .*`, `SELECT 1`},
	},
	config.Loader: {
		{"append", `^(INSERT INTO \S+"QUARANTINE".*)`, `$1 LIMIT 0`},
		{"widen", `^UPDATE \S+"WIDENED"\s.*`, `SELECT 1`},
		{"merge", `^(MERGE INTO \S+"MERGED".*)THEN DELETE`, `${1}AND FALSE THEN DELETE`},
		{"locks", `^UPDATE \S+LOCKED .*`, `SELECT 1`},
		{"stream", `^(INSERT INTO \S+"STREAMED".*)`, `$1 LIMIT 100`},
		{"direct load raw", `METADATA\$FILENAME`, `'elsewhere'`},
	},
}

func TestEachTrialFailsWhereItsAssumptionIsWrong(t *testing.T) {
	t.Parallel()
	a := newTrialAccount(t)
	for _, function := range sandbox.Functions() {
		a.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
			for _, quirk := range quirks[function.Name] {
				if fault := quirk.intercept(statement); fault.Instead != "" {
					return fault
				}
			}
			return fault
		})
		findings := examine(a, function.Name)
		for _, trial := range function.Trials(a.Env) {
			finding := findings[trial.Name]
			t.Logf("%s: %s", trial.Name, strings.TrimPrefix(finding.Detail, "firn assumes that "+trial.Assumes))
			if finding.Status != job.LinkFail || !strings.Contains(finding.Detail, trial.Assumes) {
				t.Errorf("%s should fail, and name its assumption: %+v", trial.Name, finding)
			}
		}
	}
}

func TestATrialBlamesNoAssumptionForOtherTrouble(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "archive: {views: [LOGIN_HISTORY]}")
	a.SandboxOnly()
	a.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
		switch {
		case strings.Contains(statement.SQL, "SOURCE_EVENTS") && !strings.Contains(statement.SQL, "DROP"):
			fault.Before = dialect.Errorf(90073, "22000", "The resource monitor has exceeded its quota.")
		case strings.HasPrefix(statement.SQL, "MERGE"):
			fault.Before = wire.Internal
		case strings.Contains(statement.SQL, `"EVIDENCE"/`):
			fault.Before = dialect.Errorf(91003, "22000", "Failure using stage area.")
		}
		return fault
	})
	findings := examine(a, config.Archiver)
	a.Equal([]string{findings["archive events"].Status, findings["archive figures"].Status}, []string{job.LinkWarn, job.LinkWarn})
	a.Equal(findings["sealing"].Fix, "run `firn setup --env local --apply`, then `cdk deploy -c env=local`")

	_, err := a.State().Acquire(t.Context(), "archiver.trials", "another doctor", a.Now(), a.Now().Add(time.Minute))
	a.Must(err)
	a.Equal(examine(a, config.Archiver)["trials"].Detail, "another doctor is running them")

	a.Exec("REVOKE CREATE TABLE ON SCHEMA DOCTOR_ARCHIVER FROM ROLE FIRN_ARCHIVER")
	a.Equal(examine(a, config.Archiver)["trials"].Detail, "they were not run")
}
