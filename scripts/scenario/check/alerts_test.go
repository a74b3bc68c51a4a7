package check_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality"
)

func checkerRecord(a *sandboxtest.Account) *job.Record[quality.State] {
	a.T.Helper()
	record, err := job.ReadRecord[quality.State](a.T.Context(), a.State(), string(config.Checker))
	a.Must(err)
	return record
}

func checkerStatus(a *sandboxtest.Account) health.Job {
	a.T.Helper()
	status, err := health.Read(a.T.Context(), a.Env, a.State(), a.Now())
	a.Must(err)
	return status.Jobs[slices.IndexFunc(status.Jobs, func(j health.Job) bool { return j.Name == string(config.Checker) })]
}

func TestOneRuleIsMutedUntilADate(t *testing.T) {
	t.Parallel()
	const yaml = `
alerts: {remind: 0}
checks:
  - table: ORD*
    owner: payments
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0, quiet: until 2026-03-03}
      - {metric: NULL_COUNT, column: ID, expect: VALUE < 1, owner: growth}`
	a := sandboxtest.New(t, yaml)
	a.Exec(`CREATE TABLE ORDERS AS SELECT NULL::NUMBER AS ID`)
	a.TickAfter(0, config.Checker)
	a.TickAfter(35*time.Hour+50*time.Minute, config.Checker)
	a.ExpectAlerts("fails (owner: growth)", 1)
	a.ExpectAlerts("payments", 0)
	a.TickAfter(10*time.Minute, config.Checker)
	a.ExpectAlerts("fails (owner: payments)", 1)

	// A new owner hears of what stands, and the rule keeps its id.
	a.Reconfigure(strings.Replace(yaml, "growth", "search", 1))
	a.TickAfter(time.Minute, config.Checker)
	a.ExpectAlerts("fails (owner: search)", 1)
	a.Expect(`SELECT COUNT(DISTINCT RULE_ID), COUNT(DISTINCT OWNER) FROM QUALITY.RESULTS`, "2|3")
}

func TestManyFailuresKeepTheRecordSmall(t *testing.T) {
	t.Parallel()
	yaml := "alerts: {remind: 0}\nchecks:\n- table: '*'\n  rules:\n"
	for i := range 400 {
		yaml += fmt.Sprintf("  - {metric: MAX, column: ID, expect: VALUE < %d}\n", i+1)
	}
	yaml += "  - {metric: MIN, column: ID, expect: VALUE = 0, owner: payments, quiet: until 2026-03-02}"
	a := sandboxtest.New(t, yaml)
	a.Exec(`CREATE TABLE A AS SELECT 400 AS ID; CREATE TABLE B AS SELECT 300 AS ID`)
	step := func(change string, wait time.Duration, failing, alerts int, parts ...string) {
		t.Helper()
		a.Exec(change)
		a.TickAfter(wait, config.Checker)
		a.Equal([]int{checkerStatus(a).FailingChecks, len(a.Alerts())}, []int{failing, alerts})
		wantText(t, lastAlert(a), parts...)
		if stored, _ := json.Marshal(checkerRecord(a)); len(stored) > 60_000 {
			t.Errorf("the record has %d bytes", len(stored))
		}
	}
	step(`SELECT 1`, 0, 702, 1, "(600 more)\n")
	a.ExpectAlerts("payments", 0)
	step(`SELECT 'nothing new'`, time.Hour, 702, 1)
	step(`UPDATE B SET ID = 301`, time.Hour, 703, 2, "(601 more)")
	step(`SELECT 'quiet is over'`, 10*time.Hour, 703, 3, "(2 more) (owner: payments)")
	a.Reconfigure(strings.Replace(yaml, "payments", "growth", 1))
	step(`SELECT 'a new owner'`, time.Minute, 703, 4, "(2 more) (owner: growth)")
	step(`UPDATE A SET ID = 0`, time.Hour, 302, 5, "RESOLVED")
	a.ExpectAlerts("RESOLVED: More rules", 0)
	step(`UPDATE B SET ID = 0`, time.Hour, 0, 6, "RESOLVED: More rules")
}

func TestResultsAndAlertsAreSavedBeforeLineageIsRead(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER)`)
	var committed bool
	var seen []string
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		committed = committed || s.SQL == "COMMIT"
		if !strings.Contains(s.SQL, `"LINEAGE"`) {
			return wire.Fault{}
		}
		seen = append(seen, fmt.Sprintf("committed %t, problems %d", committed, len(checkerRecord(a).Problems)))
		return wire.Fault{Before: wire.Timeout}
	})
	a.TickAfter(0, config.Checker)
	a.Equal(slices.Compact(seen), []string{"committed true, problems 1"})
	a.ExpectAlerts("ROW_COUNT fails", 1)
}

func TestARuleCanSkipTablesWithoutItsColumn(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: "*"
    rules:
      - {metric: NULL_COUNT, column: ID, if_column_exists: true, expect: VALUE = 0}
      - {metric: NULL_COUNT, column: TYPO, if_column_exists: true, expect: VALUE = 0}`)
	a.Exec(`CREATE TABLE A AS SELECT 1 AS ID; CREATE TABLE B AS SELECT 1 AS OTHER; CREATE TABLE C AS SELECT NULL::NUMBER AS ID, 1 AS OTHER`)
	wantStatuses(t, checkNow(t, a), "pass fail error")
	wantText(t, lastAlert(a), "FIRN.PUBLIC.*: NULL_COUNT(TYPO) cannot be checked\nnone of the check's tables has")
	a.ExpectSilence(func() { a.TickAfter(5*time.Minute, config.Checker) })

	a.Exec(`ALTER TABLE C DROP COLUMN ID; ALTER TABLE B ADD COLUMN TYPO NUMBER`)
	a.TickAfter(time.Hour, config.Checker)
	wantText(t, lastAlert(a), "WARN: FIRN.PUBLIC.C: NULL_COUNT(ID) is no longer checked", "RESOLVED: FIRN.PUBLIC.*")
	a.Expect(`SELECT TABLE_NAME, COLUMN_NAME, STATUS FROM QUALITY.LATEST ORDER BY 1`, "FIRN.PUBLIC.A|ID|pass", "FIRN.PUBLIC.B|TYPO|fail")
	a.TickAfter(time.Hour, config.Checker)
	a.Equal(len(a.Alerts()), 2)
}

func TestAStandingAlertIsSentAgainWhenItHasNews(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: SCHEMA_CHANGE_COUNT, expect: VALUE = 0}
      - {metric: MIN, column: ID, expect: VALUE > 0}`)
	step := func(change string, alerts int, parts ...string) {
		t.Helper()
		a.Exec(change)
		a.TickAfter(time.Hour, config.Checker)
		a.Equal(len(a.Alerts()), alerts)
		wantText(t, lastAlert(a), parts...)
	}
	step(`CREATE TABLE ORDERS (ID NUMBER, A NUMBER, B NUMBER)`, 1, "MIN(ID) cannot be checked")
	step(`INSERT INTO ORDERS (ID) VALUES (-1)`, 2, "ERROR: FIRN.PUBLIC.ORDERS: MIN(ID) fails")
	step(`ALTER TABLE ORDERS DROP COLUMN A`, 3, "A was dropped")
	step(`ALTER TABLE ORDERS DROP COLUMN B`, 4, "B was dropped")
	step(`DROP TABLE ORDERS`, 5, "MIN(ID) cannot be checked", "SCHEMA_CHANGE_COUNT cannot be checked")
	step(`SELECT 'nothing new'`, 5)
}

func TestEachOwnerHearsOfTheirRulesThatCheckNothing(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: "*"
    rules:
      - {metric: ROW_COUNT, expect: VALUE > 0, owner: payments}
      - {metric: NULL_COUNT, column: TYPO, if_column_exists: true, expect: VALUE = 0, owner: payments}
      - {metric: NULL_COUNT, column: TYPO, if_column_exists: true, expect: VALUE < 9, owner: search}
  - {table: B*, owner: growth, rules: [{metric: ROW_COUNT, expect: VALUE < 9}]}`)
	a.Exec(`CREATE TABLE B1 AS SELECT 1 AS ID; CREATE TABLE B2 AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)
	wantText(t, lastAlert(a), "cannot be checked (owner: payments)", "cannot be checked (owner: search)")

	a.Exec(`DROP TABLE B2`)
	a.TickAfter(time.Hour, config.Checker)
	wantText(t, lastAlert(a), "B2 is no longer checked (owner: payments)", "B2 is no longer checked (owner: growth)")
	a.ExpectAlerts("owner: search", 1)
}
