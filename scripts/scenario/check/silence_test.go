package check_test

import (
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func TestCheckSeesADeadPipelineBehindAFutureRow(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    timestamp: AT
    rules:
      - {metric: SOURCE_TARGET_LAG, column: AT, references: RAW, expect: VALUE < 3600}
      - {metric: ROW_COUNT, window: 1h, expect: VALUE > 0}
      - {metric: FUTURE_TIMESTAMP_COUNT, column: AT, window: 1h, expect: VALUE = 0}`)
	a.Exec(`CREATE TABLE RAW AS SELECT CURRENT_TIMESTAMP() AS AT; CREATE TABLE ORDERS AS SELECT DATEADD(SECOND, 30, AT) AS AT FROM RAW`)
	wantStatuses(t, checkNow(t, a), "pass pass fail")
	a.Exec(`INSERT INTO ORDERS VALUES ('2099-01-01')`)
	for range 2 { // the second time, from what is remembered
		a.Advance(3 * time.Hour)
		wantStatuses(t, checkNow(t, a), "fail fail fail")
	}
}

func TestCheckWindowTakesInWholeDates(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - {table: ORDERS, timestamp: SOLD_ON, window: 1d, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER, SOLD_ON DATE); INSERT INTO ORDERS VALUES (NULL, '2026-02-28'), (NULL, '2026-03-01')`)
	checkNow(t, a)
	wantLatest(t, a, "NULL_COUNT=1:fail")
}

func TestCheckTellsOfATableThatLeavesItsPattern(t *testing.T) {
	t.Parallel()
	const yaml = `checks: [{table: "*", exclude: [NOTHING], rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`
	a := sandboxtest.New(t, yaml)
	a.Exec(`CREATE TABLE A AS SELECT 1 AS ID; CREATE TABLE B AS SELECT 1 AS ID; CREATE TABLE "c" AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)

	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.HasPrefix(s.SQL, "SHOW OBJECTS") {
			return wire.Fault{Before: wire.Timeout}
		}
		return wire.Fault{}
	})
	a.TickAfter(time.Hour, config.Checker)
	a.Snowflake.Intercept(nil)
	a.Reconfigure(strings.Replace(yaml, "NOTHING", "B", 1))
	a.TickAfter(time.Hour, config.Checker)
	if alerts := a.Cloud.Published(); len(alerts) > 0 {
		t.Fatalf("a slow listing or an excluded table was alerted: %v", alerts)
	}

	a.Exec(`DROP TABLE "c"`)
	a.TickAfter(time.Hour, config.Checker)
	a.TickAfter(48*time.Hour, config.Checker)
	if alerts := a.Cloud.Published(); len(alerts) != 1 || !strings.Contains(alerts[0].Body, `FIRN.PUBLIC."c" is no longer checked`) {
		t.Errorf("alerts: %v", alerts)
	}
	wantLatest(t, a, "ROW_COUNT=1:pass")
}

func TestCheckWindowReachesBackAfterAnOutage(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    timestamp: AT
    window: 2h
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: ROW_COUNT, where: ID IS NULL, window: 2h, expect: VALUE = 0}
      - {metric: BAD, sql: "SELECT COUNT(*) FROM {table} WHERE ID IS NULL", expect: VALUE < 1}
      - {metric: ROW_COUNT, window: 2h, expect: VALUE > 0}`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID, CURRENT_TIMESTAMP() AS AT`)
	wantStatuses(t, checkNow(t, a), "pass pass pass pass")

	// A run that cannot measure does not count, and the last rule must still see that the pipeline has died.
	a.Advance(5 * time.Hour)
	a.Exec(`INSERT INTO ORDERS SELECT NULL, CURRENT_TIMESTAMP(); ALTER TABLE ORDERS RENAME TO AWAY`)
	a.Advance(5 * time.Hour)
	wantStatuses(t, checkNow(t, a), "error error error error")
	a.Exec(`ALTER TABLE AWAY RENAME TO ORDERS`)
	a.Advance(14 * time.Hour)
	results := checkNow(t, a)
	wantStatuses(t, results, "fail fail fail fail")
	a.Expect("SELECT COUNT(*) FROM ("+results[0].Query+")", "1")

	a.Advance(time.Hour)
	wantStatuses(t, checkNow(t, a), "pass pass pass fail")
}

func TestCheckSaysSoWhenCatchingUpTakesTooLongAndCarriesOn(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, timestamp: AT, window: 2h, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID, CURRENT_TIMESTAMP() AS AT`)
	a.TickAfter(0, config.Checker)
	measured := a.Now()
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.Contains(s.SQL, `"AT" >= `+sqltext.Literal(measured)) {
			return wire.Fault{Before: wire.Timeout}
		}
		return wire.Fault{}
	})

	a.TickAfter(30*config.Day, config.Checker)
	wantLatest(t, a, "NULL_COUNT=NULL:error")
	a.ExpectAlerts("all the rows that arrived since "+measured.Format(time.RFC3339)+" took too long", 1)
	a.TickAfter(time.Hour, config.Checker)
	wantLatest(t, a, "NULL_COUNT=0:pass")
}

func TestCheckDoesNotBelieveAClockThatWasAhead(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0, anomaly: true}]}]`)
	a.SandboxOnly()
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)
	a.TickAfter(365*config.Day, config.Checker)

	a.SetNow(sandboxtest.Start.Add(10 * time.Minute))
	a.Exec(`DELETE FROM ORDERS`)
	a.Expect(`SELECT STATUS, MESSAGE FROM QUALITY.LATEST`, "error|measured by a clock that was ahead")
	a.Equal(checkerStatus(a).NextRun, a.Now())
	a.TickAfter(0, config.Checker)
	wantLatest(t, a, "ROW_COUNT=0:fail")
	a.Equal(checkerStatus(a).NextRun, sandboxtest.Start.Add(time.Hour))
	a.Expect(`SELECT VALUE::NUMBER FROM QUALITY.SERIES WHERE MEASURED_AT <= CURRENT_TIMESTAMP()`, "1")
}

func TestPatternsLeaveOutSemanticViews(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: "*", rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.SandboxOnly()
	a.Exec(`CREATE VIEW PLAIN AS SELECT 1 AS ID; CREATE VIEW MODEL IS_SEMANTIC = 'Y' AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)
	a.Expect(`SELECT TABLE_NAME FROM QUALITY.LATEST`, "FIRN.PUBLIC.PLAIN")
}
