package ops_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"

	"firn/scripts/sandbox"
	"firn/scripts/setup"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
)

const oneLoad = "loads: [{name: web, table: EVENTS}]"

// work has each function make its tables and put a row in them.
func (a operated) work(file string) {
	a.T.Helper()
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT 1, DATEADD(HOUR, -3, CURRENT_TIMESTAMP())")
	a.Drop("web/"+file, `{"id":1}`)
	a.Notify()
	a.TickAfter(0)
}

func (a operated) apply(script setup.Script) {
	a.T.Helper()
	outcomes, err := script.Apply(a.T.Context(), a.Command())
	if err != nil || slices.ContainsFunc(outcomes, func(o setup.Outcome) bool { return len(o.Failures) > 0 }) {
		a.T.Fatalf("%+v, %v", outcomes, err)
	}
}

// may reports whether a role is allowed a statement.
func (a operated) may(role, statement string) bool {
	a.T.Helper()
	a.Exec("USE ROLE " + role)
	defer a.Exec("USE ROLE PUBLIC")
	_, err := a.Session.Query(a.T.Context(), statement)
	if err != nil && !snowflake.NotFound(err) && !snowflake.Is(err, snowflake.CodeNoPrivilege) {
		a.T.Fatalf("%s: %v", statement, err)
	}
	return err == nil
}

// troubles lists the links that the doctor does not find well, and their fixes.
func (a operated) troubles() (links, fixes []string) {
	a.T.Helper()
	a.SandboxOnly()
	for _, function := range config.Functions() {
		var checkup job.Checkup
		a.Call(function, job.CheckupRequest{Action: job.ActionDoctor, LinksOnly: true}, &checkup)
		for _, finding := range checkup.Findings {
			if finding.Status != job.LinkOK {
				links = append(links, finding.Status+" "+string(function)+": "+finding.Link)
				fixes = append(fixes, finding.Fix)
			}
		}
	}
	return links, fixes
}

func (a operated) wantTroubles(want ...string) (fixes []string) {
	a.T.Helper()
	links, fixes := a.troubles()
	if diff := cmp.Diff(want, links); diff != "" {
		a.T.Fatalf("the doctor found (-want +got):\n%s", diff)
	}
	return fixes
}

func TestEachRoleReachesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.Exec("USE ROLE USERADMIN; CREATE ROLE ANALYST; GRANT ROLE ANALYST TO ROLE SYSADMIN; USE ROLE PUBLIC")
	a.Reconfigure(oneLoad + `
snowflake: {readers: [ANALYST]}
archive: {views: [LOGIN_HISTORY]}
checks: [{table: SHOP.PUBLIC.ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.work("a.json")
	for _, function := range config.Functions() {
		if sent := a.Sent(function); len(sent) == 0 || sent[0].User != a.Env.Role(function).Display() {
			t.Errorf("the %s did not work as its own user and role", function)
		}
		a.Equal(slices.ContainsFunc(a.Rows("DESCRIBE USER "+a.Env.Role(function).String()), func(property []string) bool {
			return slices.Equal(property, []string{"DEFAULT_SECONDARY_ROLES", ""})
		}), true)
	}

	for statement, want := range map[string]string{
		"SELECT * FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY":        "FIRN_ARCHIVER",
		"SELECT * FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY":             "FIRN_ARCHIVER FIRN_OPERATOR FIRN_AUDITOR",
		"DELETE FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE FALSE":   "FIRN_ARCHIVER",
		"CREATE TABLE IF NOT EXISTS FIRN.ACCOUNT_USAGE.MORE (A INT)": "FIRN_ARCHIVER",
		"SELECT * FROM FIRN.QUALITY.RESULTS":                         "FIRN_OPERATOR FIRN_AUDITOR",
		"DELETE FROM FIRN.QUALITY.RESULTS WHERE FALSE":               "",
		"SELECT * FROM FIRN.PUBLIC.EVENTS":                           "FIRN_LOADER FIRN_OPERATOR ANALYST",
		"DELETE FROM FIRN.PUBLIC.EVENTS WHERE FALSE":                 "FIRN_LOADER",
		"SELECT * FROM FIRN.LOADS.QUARANTINE":                        "FIRN_LOADER FIRN_OPERATOR",
		"SELECT * FROM FIRN.LOADS.FILES":                             "FIRN_LOADER FIRN_OPERATOR FIRN_AUDITOR",
		"DELETE FROM FIRN.LOADS.FILES WHERE FALSE":                   "FIRN_LOADER",
	} {
		roles := []string{"FIRN_ARCHIVER", "FIRN_LOADER", "FIRN_OPERATOR", "FIRN_AUDITOR", "ANALYST"}
		allowed := slices.DeleteFunc(roles, func(role string) bool { return !a.may(role, statement) })
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s\nis allowed to %q, want %q", statement, got, want)
		}
	}
	// Here the checker reads everything, so only its writes can be tried.
	if a.may("FIRN_CHECKER", "DELETE FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY") || a.may("FIRN_CHECKER", "DELETE FROM FIRN.PUBLIC.EVENTS") {
		t.Error("the checker can change another function's table")
	}
}

func TestSetupTakesEventDataFromTheAuditor(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "loads: [{name: web, table: EVENTS}, {name: old, table: OLD.EVENTS}]")
	a.Drop("old/a.json", `{"id":1}`)
	a.work("a.json")
	// These are the grants that setup made before there was a role for operators.
	a.Exec("DROP ROLE FIRN_OPERATOR")
	for _, schema := range []string{"LOADS", "PUBLIC", "OLD"} {
		a.Exec("GRANT USAGE ON SCHEMA " + schema + " TO ROLE FIRN_AUDITOR")
		for _, objects := range []string{"ALL TABLES", "FUTURE TABLES", "ALL VIEWS", "FUTURE VIEWS"} {
			a.Exec("GRANT SELECT ON " + objects + " IN SCHEMA " + schema + " TO ROLE FIRN_AUDITOR")
		}
	}
	readable := func(role string, tables ...string) []string {
		return slices.DeleteFunc(tables, func(table string) bool { return !a.may(role, "SELECT * FROM "+table) })
	}
	a.Equal(len(readable("FIRN_AUDITOR", "EVENTS", "OLD.EVENTS", "LOADS.QUARANTINE")), 3)

	a.Reconfigure("archive: {views: [LOGIN_HISTORY]}\n" + oneLoad)
	a.Exec(`USE ROLE FIRN_LOADER; CREATE TABLE LOADS.LATER (N INT); CREATE TABLE PUBLIC.LATER (N INT);
		USE ROLE SYSADMIN; CREATE VIEW LOADS.RAW AS SELECT RAW FROM LOADS.QUARANTINE`)
	a.Equal(readable("FIRN_AUDITOR", "EVENTS", "LATER", "OLD.EVENTS", "LOADS.QUARANTINE", "LOADS.LATER", "LOADS.RAW",
		"LOADS.FILES", "ARCHIVE.BATCHES", "ACCOUNT_USAGE.LOGIN_HISTORY", "QUALITY.LATEST"),
		[]string{"LOADS.FILES", "ARCHIVE.BATCHES", "ACCOUNT_USAGE.LOGIN_HISTORY", "QUALITY.LATEST"})
	a.Equal(readable("FIRN_OPERATOR", "EVENTS", "LATER", "LOADS.QUARANTINE"), []string{"EVENTS", "LATER", "LOADS.QUARANTINE"})
}

func TestEventsBesideTheArchiveStayFromTheAuditor(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.Reconfigure("archive: {views: [LOGIN_HISTORY], target: FIRN.PUBLIC}\n" + oneLoad)
	a.work("a.json")
	a.Equal(a.may("FIRN_AUDITOR", "SELECT * FROM EVENTS"), false)
	a.Equal(a.may("FIRN_OPERATOR", "SELECT * FROM EVENTS, LOGIN_HISTORY"), true)
}

func TestRemoveKeepsTheDataAndSetupCarriesOn(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", oneLoad)
	a.work("a.json")
	env := *a.Env
	env.Snowflake.MonthlyCredits = 50
	for range 2 {
		a.apply(setup.Install(&env, sandbox.Functions()))
	}
	for range 2 {
		a.apply(setup.Remove(&env, sandbox.Functions(), nil))
	}
	a.wantTroubles("fail archiver: sign-in", "fail checker: sign-in", "fail loader: sign-in")
	if left := append(a.Rows("SHOW WAREHOUSES"), append(a.Rows("SHOW INTEGRATIONS"), a.Rows("SHOW STAGES IN DATABASE FIRN")...)...); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
	if a.may("FIRN_ARCHIVER", "SELECT * FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY") || !a.may("FIRN_OPERATOR", "SELECT * FROM FIRN.PUBLIC.EVENTS") {
		t.Error("after removal the archiver's role should read no source, and the operator every table")
	}

	a.apply(setup.Install(&env, sandbox.Functions()))
	a.wantTroubles()
	a.Advance(config.Day)
	a.work("b.json")
	a.Expect("SELECT (SELECT COUNT(*) FROM FIRN.PUBLIC.EVENTS), (SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY)", "2|2")
}

func TestDoctorsFixesMendWhatItFinds(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", oneLoad)
	a.wantTroubles()
	a.Exec(`REVOKE DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER FROM ROLE FIRN_ARCHIVER; GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE FIRN_ARCHIVER;
		REVOKE CREATE TABLE ON SCHEMA FIRN.QUALITY FROM ROLE FIRN_CHECKER; ALTER WAREHOUSE FIRN_WH SET AUTO_SUSPEND = 600`)
	a.Exec(strings.Join(a.wantTroubles(
		"fail archiver: DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER", "warn archiver: warehouse FIRN_WH",
		"fail checker: CREATE TABLE on SCHEMA FIRN.QUALITY", "warn checker: warehouse FIRN_WH", "warn loader: warehouse FIRN_WH",
	), "\n"))
	a.wantTroubles()

	a.Exec("ALTER STAGE FIRN.LOADS.STAGE SET URL = 's3://" + a.Env.StateBucket() + "/elsewhere/'")
	_, alter, _ := strings.Cut(a.wantTroubles("fail loader: COPY from FIRN.LOADS.STAGE")[0], "firn's: ")
	a.Exec(alter)
	a.wantTroubles()
	a.Equal(a.Keys(a.State(), config.StagePrefix), []string(nil))
}

func TestDoctorWarnsOfWhatWouldPassInSilence(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.Reconfigure(oneLoad + `
archive: {views: [QUERY_HISTORY, ACCESS_HISTORY]}
checks:
  - {table: SHOP.PUBLIC.*, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}
  - {table: SHOP.MARTS.*, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}
  - {table: SHOP.RAW.GONE, engine: native, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}`)
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'q', DATEADD(DAY, -1, CURRENT_TIMESTAMP());
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES (POLICY_NAME, POLICY_KIND, REF_DATABASE_NAME, REF_SCHEMA_NAME, REF_ENTITY_NAME) VALUES
			('BY_REGION', 'ROW_ACCESS_POLICY', 'SHOP', 'PUBLIC', 'ORDERS'), ('MASK', 'MASKING_POLICY', 'SHOP', 'PUBLIC', 'USERS'), ('BY_TEAM', 'ROW_ACCESS_POLICY', 'HR', 'PUBLIC', 'PAY')`)
	_, err := sqs.NewFromConfig(a.Cloud.Config("person")).SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(a.Cloud.QueueURL(a.Env.DeadLetterQueue())), MessageBody: new("{}")})
	a.Must(err)
	a.wantTroubles(
		"warn archiver: edition, for ACCESS_HISTORY", "warn archiver: row access policy on SHOP.PUBLIC.ORDERS",
		"fail checker: read SHOP.MARTS.*", "fail checker: read SHOP.RAW.GONE", "fail loader: queue "+a.Env.DeadLetterQueue())
}
