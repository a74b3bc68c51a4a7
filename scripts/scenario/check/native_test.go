package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/quality"
)

const (
	nativeOrders = `CREATE OR REPLACE TABLE ORDERS AS SELECT 1 AS ID, 'paid' AS "status", 5 AS TOTAL, CURRENT_TIMESTAMP() AS AT`
	nativeChecks = `
quality: {engine: native}
checks:
  - table: ORDERS
    rules:
      - {metric: NULL_COUNT, column: ID, where: TOTAL > 0, expect: VALUE BETWEEN 0 AND 0}
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: ACCEPTED_VALUES, column: '"status"', accept: '"status" IN (''paid'')', expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: ID, references: PARENTS, expect: VALUE = 0}
      - {metric: REVENUE, columns: [TOTAL], sql: SUM(TOTAL), expect: VALUE > 0}
      - {metric: FRESHNESS, column: AT, expect: VALUE < 86400}
`
	attachedToOrders = `SELECT METRIC_NAME FROM TABLE(FIRN.INFORMATION_SCHEMA.DATA_METRIC_FUNCTION_REFERENCES(
		REF_ENTITY_NAME => 'FIRN.PUBLIC.ORDERS', REF_ENTITY_DOMAIN => 'TABLE')) ORDER BY 1`
)

func planDMFs(t *testing.T, a *sandboxtest.Account) (plan quality.Plan) {
	t.Helper()
	if err := a.Invoke(t.Context(), config.Checker, map[string]any{"action": "plan"}, &plan); err != nil {
		t.Fatal(err)
	}
	return plan
}

// applyDMFs requires a plan whose statements hold the texts, in any order, and that a tick leaves none.
func applyDMFs(t *testing.T, a *sandboxtest.Account, after time.Duration, texts ...string) {
	t.Helper()
	plan := planDMFs(t, a)
	if len(plan.Changes) != len(texts) {
		t.Errorf("planned %v, want %q", plan, texts)
	}
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(plan.Changes), text) {
			t.Errorf("no %q in %v", text, plan)
		}
	}
	a.TickAfter(after, config.Checker)
	plan = planDMFs(t, a)
	if len(plan.Changes) > 0 {
		t.Errorf("after applying, planned %v\n%v", plan, a.Rows(`SELECT MESSAGE FROM QUALITY.LATEST`))
	}
}

func TestNativeEngineMakesTheLeastChange(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, nativeChecks)
	a.Exec(nativeOrders + `; CREATE TABLE PARENTS AS SELECT 1 AS ID`)
	everything := []string{
		"SCHEDULE = 'USING CRON 0 * * * * UTC'", "FILTER (TOTAL > 0) EXPECTATION", "ANOMALY_DETECTION = TRUE", `"status" ->`,
		`TABLE("FIRN"."PUBLIC"."PARENTS"("ID"))`, "CREATE DATA METRIC FUNCTION", `FUNCTION "FIRN"."QUALITY"."REVENUE_`, "FRESHNESS",
	}
	applyDMFs(t, a, 0, everything...)
	a.Exec(nativeOrders)
	applyDMFs(t, a, time.Hour, everything...)

	a.Exec(`ALTER TABLE ORDERS ADD DATA METRIC FUNCTION SNOWFLAKE.CORE.UNIQUE_COUNT ON (ID);
		ALTER TABLE ORDERS MODIFY DATA METRIC FUNCTION SNOWFLAKE.CORE.NULL_COUNT ON (ID) ADD EXPECTATION THEIRS (VALUE < 9)`)
	yaml := nativeChecks
	edit := func(from, to string, texts ...string) {
		t.Helper()
		yaml = strings.Replace(yaml, from, to, 1)
		a.Reconfigure(yaml)
		applyDMFs(t, a, time.Minute, texts...)
	}
	edit("VALUE < 86400", "VALUE < 90000", "MODIFY EXPECTATION")
	edit("anomaly: true", "anomaly: true, sensitivity: high", "SENSITIVITY = 'HIGH'")
	edit("anomaly: true, sensitivity: high", "expect: VALUE > 0", "ADD EXPECTATION", "ANOMALY_DETECTION = FALSE")
	edit("TOTAL > 0", "TOTAL > 1", "FILTER (TOTAL > 1)", "DROP EXPECTATION", "ADD EXPECTATION")
	edit("''paid''", "''paid'', ''new''", "DROP DATA METRIC FUNCTION", "'new'")
	edit("SUM(TOTAL)", "MAX(TOTAL)", "DROP DATA METRIC FUNCTION", "DROP FUNCTION", "CREATE DATA", "ADD DATA")
	edit("native}", "native, schedule: 15 MINUTE}", "USING CRON */15")
	edit("    rules:\n", "    rules:\n      - {metric: UNIQUE_COUNT, column: ID, expect: VALUE = 1}\n")
	if failing := a.Rows(`SELECT METRIC, MESSAGE FROM QUALITY.LATEST WHERE STATUS != 'pass'`); len(failing) > 0 {
		t.Errorf("not passing: %v", failing)
	}

	edit(yaml[strings.Index(yaml, "checks:"):], "checks: [{table: PARENTS, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]",
		"SET DATA_METRIC_SCHEDULE", "ADD DATA", "DROP EXPECTATION", "DROP FUNCTION", "ROW_COUNT", "ACCEPTED", "REFERENTIAL", "REVENUE", "FRESHNESS")
	if got := fmt.Sprint(a.Rows(attachedToOrders)); got != "[[NULL_COUNT] [UNIQUE_COUNT]]" {
		t.Errorf("left attached: %s, want those that somebody else made or relies on", got)
	}
}

func TestNativeEngineCollectsSnowflakesResults(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, nativeChecks)
	a.SandboxOnly()
	a.Exec(nativeOrders + `; CREATE TABLE PARENTS AS SELECT 1 AS ID`)
	a.TickAfter(20*time.Minute, config.Checker)
	wantLatest(t, a, "ACCEPTED_VALUES=0:pass FRESHNESS=1200:pass NULL_COUNT=0:pass REFERENTIAL_INTEGRITY_COUNT=0:pass REVENUE=5:pass ROW_COUNT=1:learning")

	a.Exec(`INSERT INTO ORDERS (ID, "status", TOTAL) VALUES (NULL, 'lost', 1), (NULL, NULL, 0), (2, 'paid', -9)`)
	a.Sent(config.Checker)
	a.TickAfter(55*time.Minute, config.Checker)
	wantLatest(t, a, "ACCEPTED_VALUES=1:fail FRESHNESS=3600:pass NULL_COUNT=1:fail REFERENTIAL_INTEGRITY_COUNT=1:fail REVENUE=-3:fail ROW_COUNT=4:learning")
	if got := ordersScans(a); got != 0 {
		t.Errorf("%d statements read the table", got)
	}
	if alerts := fmt.Sprint(a.Cloud.Published()); !strings.Contains(alerts, "NULL_COUNT(ID) where TOTAL > 0 fails") {
		t.Errorf("alerts: %s", alerts)
	}

	a.Exec(`ALTER TABLE ORDERS MODIFY DATA METRIC FUNCTION SNOWFLAKE.CORE.FRESHNESS ON (AT) SUSPEND; ALTER TABLE ORDERS DROP COLUMN "status"`)
	a.TickAfter(time.Hour, config.Checker)
	a.TickAfter(time.Hour, config.Checker)
	wantLatest(t, a, "ACCEPTED_VALUES=NULL:error FRESHNESS=NULL:error NULL_COUNT=1:fail REFERENTIAL_INTEGRITY_COUNT=1:fail REVENUE=-3:fail ROW_COUNT=4:learning")
	if message := a.Text(`SELECT MESSAGE FROM QUALITY.LATEST WHERE METRIC = 'FRESHNESS'`); !strings.Contains(message, "SUSPENDED") {
		t.Errorf("a suspended DMF: %s", message)
	}
}

// The clock is the real one, so that a real account's schedule can keep to it.
func TestNativeEngineGetsAResultWithinItsWait(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, engine: native, schedule: 15 MINUTE, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]`)
	a.SetNow(time.Now())
	a.Exec(nativeOrders)
	a.TickAfter(0, config.Checker)
	a.Exec(`INSERT INTO ORDERS (ID) VALUES (NULL)`)
	a.Sent(config.Checker)
	a.Wait(45 * time.Minute)
	a.TickAfter(0, config.Checker)
	wantLatest(t, a, "NULL_COUNT=1:fail")
	if got := ordersScans(a); got != 0 {
		t.Errorf("%d statements read the table", got)
	}
}

func TestNativeEngineTakesSnowflakesVerdictOnceTrained(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, engine: native, rules: [{metric: ROW_COUNT, anomaly: true}]}]`)
	a.SandboxOnly()
	a.Exec(nativeOrders)
	a.TickAfter(20*time.Minute, config.Checker)
	a.Advance(time.Hour)
	a.Exec(`CREATE SCHEMA SNOWFLAKE.LOCAL; CREATE TABLE SNOWFLAKE.LOCAL.DATA_QUALITY_MONITORING_ANOMALY_DETECTION_STATUS AS
		SELECT REFERENCE_ID, SCHEDULED_TIME, MEASUREMENT_TIME, TRUE AS IS_ANOMALY, 40 AS LOWERBOUND, 60 AS UPPERBOUND
		FROM SNOWFLAKE.LOCAL.DATA_QUALITY_MONITORING_RESULTS`)
	a.TickAfter(0, config.Checker)
	if got := fmt.Sprint(a.Rows(`SELECT STATUS, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH FROM QUALITY.LATEST`)); got != "[[fail 1 40 60]]" {
		t.Errorf("got %s", got)
	}
}

func TestNativeEngineExplainsWhatItCannotAttach(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
quality: {engine: native}
checks:
  - table: ORDERS
    rules:
      - {metric: FRESHNESS, column: AT, expect: VALUE < 9}
      - {metric: NULL_COUNT, column: FLAG, expect: VALUE = 0}
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: ROW_COUNT, expect: VALUE = 0}
  - {table: ORDERS, schedule: 5 MINUTE, rules: [{metric: MAX, column: ID, expect: VALUE = 0}]}
  - {table: RECENT, rules: [{metric: FRESHNESS, expect: VALUE < 9}, {metric: ROW_COUNT, expect: VALUE = 0}]}
  - {table: HYBRID, rules: [{metric: ROW_COUNT, expect: VALUE = 0}]}
  - {table: SHARED.PUBLIC.T, rules: [{metric: ROW_COUNT, expect: VALUE = 0}]}`)
	a.SandboxOnly()
	// The sandbox has neither kind, but SHOW gives back these properties.
	a.Exec(`CREATE TABLE HYBRID (ID NUMBER); ALTER TABLE HYBRID SET IS_HYBRID = 'Y';
		CREATE DATABASE SHARED ORIGIN = 'OTHER.SHARE'; CREATE TABLE SHARED.PUBLIC.T (ID NUMBER)`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER, FLAG BOOLEAN, AT TIMESTAMP_NTZ); CREATE VIEW RECENT AS SELECT ID FROM ORDERS;
		ALTER TABLE ORDERS SET DATA_METRIC_SCHEDULE = '60 MINUTE';
		ALTER TABLE ORDERS ADD DATA METRIC FUNCTION SNOWFLAKE.CORE.NULL_COUNT ON (ID) FILTER (FLAG)`)
	problems := planDMFs(t, a).Problems
	for i, want := range []string{"TIMESTAMP_NTZ column", "BOOLEAN column", "somebody else", "one schedule", "a view has no", "hybrid table", "shared with"} {
		if i >= len(problems) || !strings.Contains(problems[i].Message, want) {
			t.Errorf("no %q in %v", want, problems)
		}
	}
	applyDMFs(t, a, 0, `ALTER TABLE "FIRN"."PUBLIC"."ORDERS" ADD`, `ALTER VIEW "FIRN"."PUBLIC"."RECENT" SET`, `ALTER VIEW "FIRN"."PUBLIC"."RECENT" ADD`)
	wantStatuses(t, checkNow(t, a), "error error error pass error error pass error error")
}

func TestCheckCallsDMFsInASelect(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: FIRN.PUBLIC.ABOVE, columns: [A, B], where: A < 9, expect: VALUE = 1}
      - {metric: FIRN.PUBLIC.UNMATCHED, column: A, references: {table: ORDERS, column: B}, expect: VALUE = 2}
      - {metric: SNOWFLAKE.CORE.ZERO_COUNT, column: B, expect: VALUE = 1}
      - {metric: FIRN.PUBLIC.MISSING, column: A, expect: VALUE = 0}`)
	a.Exec(`CREATE TABLE ORDERS (A NUMBER, B NUMBER); INSERT INTO ORDERS VALUES (1, 1), (2, 1), (9, 0);
		CREATE DATA METRIC FUNCTION ABOVE(T TABLE(X NUMBER, Y NUMBER)) RETURNS NUMBER AS $$ SELECT COUNT(*) FROM T WHERE X > Y $$;
		CREATE DATA METRIC FUNCTION UNMATCHED(T TABLE(X NUMBER), U TABLE(Y NUMBER)) RETURNS NUMBER AS 'SELECT COUNT(*) FROM T WHERE X NOT IN (SELECT Y FROM U)'`)
	wantStatuses(t, checkNow(t, a), "pass pass pass error")
}

func TestNativeEngineRefusesWhatSnowflakeDocumentsAsUnsupported(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    engine: native
    rules:
      - {metric: ACCEPTED_VALUES, column: TOTAL, accept: ABS(TOTAL) < 9, expect: VALUE = 0}
      - {metric: SOURCE_TARGET_LAG, column: AT, references: RAW, expect: VALUE < 1h}`)
	a.Exec(nativeOrders + `; CREATE TABLE RAW (AT TIMESTAMP_NTZ)`)
	plan := planDMFs(t, a)
	a.Equal([]int{len(plan.Changes), len(plan.Problems)}, []int{0, 2})
	wantText(t, fmt.Sprint(plan.Problems), "no function or arithmetic: use engine: sql", "needs the same type in both tables")
}

func TestNativeEngineDoesNotCountRowsAfterTheScheduledTimeAsFuture(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, engine: native, rules: [{metric: FUTURE_TIMESTAMP_COUNT, column: AT, expect: VALUE = 0}]}]`)
	a.SandboxOnly()
	a.Exec(nativeOrders)
	a.TickAfter(20*time.Minute, config.Checker)
	a.Advance(41 * time.Minute)
	a.Exec(`INSERT INTO ORDERS (AT) SELECT CURRENT_TIMESTAMP()`)
	a.TickAfter(14*time.Minute, config.Checker)
	a.Expect(`SELECT VALUE::NUMBER FROM SNOWFLAKE.LOCAL.DATA_QUALITY_MONITORING_RESULTS`, "1")
	wantLatest(t, a, "FUTURE_TIMESTAMP_COUNT=0:pass")

	a.Exec(`INSERT INTO ORDERS (AT) VALUES ('2099-01-01')`)
	a.TickAfter(time.Hour, config.Checker)
	wantLatest(t, a, "FUTURE_TIMESTAMP_COUNT=1:fail")
}

func TestNativeEngineAttachesToAnIcebergTable(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, engine: native, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.SandboxOnly()
	a.Exec(nativeOrders + `; ALTER TABLE ORDERS SET IS_ICEBERG = 'Y'`)
	wantStatuses(t, checkNow(t, a), "pass")
	a.Expect(attachedToOrders, "ROW_COUNT")
}
