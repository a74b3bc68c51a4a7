package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/quality"
)

func checkNow(t testing.TB, a *sandboxtest.Account, tables ...string) []quality.Result {
	t.Helper()
	var response struct {
		Results []quality.Result
		Error   string
	}
	err := a.Invoke(t.Context(), config.Checker, map[string]any{"action": "check", "tables": tables}, &response)
	if err != nil || response.Error != "" {
		t.Fatal(err, response.Error)
	}
	return response.Results
}

func wantStatuses(t testing.TB, results []quality.Result, want string) {
	t.Helper()
	var got, details []string
	for _, r := range results {
		got = append(got, string(r.Status))
		if r.Message != "" {
			details = append(details, r.Rule()+": "+r.Message)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s\n%s", got, want, strings.Join(details, "\n"))
	}
}

// wantLatest compares the view LATEST, as METRIC=VALUE:STATUS in order of table and metric.
func wantLatest(t *testing.T, a *sandboxtest.Account, want string) {
	t.Helper()
	var got []string
	rows := a.Rows(`SELECT METRIC, VALUE, STATUS, MESSAGE FROM QUALITY.LATEST ORDER BY TABLE_NAME, METRIC, STATUS`)
	for _, row := range rows {
		got = append(got, row[0]+"="+row[1]+":"+row[2])
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", rows, want)
	}
}

// ordersScans counts the statements with which the checker read ORDERS since the last call.
func ordersScans(a *sandboxtest.Account) int {
	const text = `FROM "FIRN"."PUBLIC"."ORDERS"`
	return len(slices.DeleteFunc(a.Sent(config.Checker), func(s wire.Statement) bool { return !strings.Contains(s.SQL, text) }))
}

func TestCheckPassesNothingByAccident(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: NULL_COUNT, column: NOTE, expect: VALUE = 0}
      - {metric: AVG, column: EMPTY, expect: NOT VALUE > 5}
      - {metric: AVG, column: CODE, expect: VALUE > 0}
      - {metric: FRESHNESS, column: AT, expect: VALUE < 3600}
      - {metric: ROW_COUNT, where: MISSING > 0, expect: VALUE >= 0}
      - {metric: ROW_COUNT, where: "CODE::NUMBER > 0", expect: VALUE >= 0}
      - {metric: NOT_A_NUMBER, sql: MAX(CODE), expect: VALUE >= 0}
      - {metric: NOT_AN_AGGREGATE, sql: ID, expect: VALUE >= 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: ID, references: GONE, expect: VALUE = 0}
      - {metric: ROW_COUNT, expect: VALUE = 2}
  - {table: GONE, rules: [{metric: ROW_COUNT, expect: VALUE >= 0}]}
  - {table: NOTHING_*, rules: [{metric: ROW_COUNT, expect: VALUE >= 0}]}
  - {table: NOWHERE.*.*, rules: [{metric: ROW_COUNT, expect: VALUE >= 0}]}`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER, "note" VARCHAR, EMPTY FLOAT, CODE VARCHAR, AT TIMESTAMP_NTZ);
		INSERT INTO ORDERS VALUES (1, 'a', NULL, 'secret', '2020-01-01'), (2, 'b', NULL, 'secret', '2031-01-01')`)

	results := checkNow(t, a)
	wantStatuses(t, results, "pass error error error fail error error error error error pass error error error")
	if !strings.Contains(results[1].Message, `did you mean '"note"'?`) {
		t.Errorf("a column in another case: %s", results[1].Message)
	}
	if said := fmt.Sprint(a.Rows(`SELECT * FROM QUALITY.RESULTS`), a.Cloud.Published()); strings.Contains(said, "secret") {
		t.Errorf("a value from the table leaked: %s", said)
	}
	wantStatuses(t, checkNow(t, a, "UNCHECKED"), "error")

	for hours, passing := range []int{2, 2, 2, 0} {
		a.SetNow(sandboxtest.Start.Add(time.Duration(hours) * time.Hour))
		if got := a.Int(`SELECT COUNT(*) FROM QUALITY.LATEST WHERE STATUS = 'pass'`); got != passing {
			t.Errorf("%d hours after the last run %d rules pass, want %d", hours, got, passing)
		}
	}
}

func TestCheckFailureComesWithItsRows(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    where: ID < 9
    rules:
      - {metric: NULL_COUNT, column: STATUS, expect: VALUE = 0}
      - {metric: DUPLICATE_COUNT, column: CUSTOMER, expect: VALUE = 0}
      - {metric: ACCEPTED_VALUES, column: STATUS, accept: status -> STATUS = 'paid', expect: VALUE = 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: CUSTOMER, references: {table: CUSTOMERS, column: ID}, expect: VALUE = 0}
      - {metric: MAX, column: ID, expect: VALUE < 3}`)
	a.Exec(`CREATE TABLE CUSTOMERS AS SELECT 7 AS ID UNION ALL SELECT 8;
		CREATE TABLE ORDERS (ID NUMBER, CUSTOMER NUMBER, STATUS VARCHAR);
		INSERT INTO ORDERS VALUES (1, 7, NULL), (2, 7, 'paid'), (3, 8, 'lost'), (4, 6, 'paid'), (9, 6, NULL)`)
	results := checkNow(t, a)
	for i, want := range []string{"[[1]]", "[[1] [2]]", "[[3]]", "[[4]]", "[[1] [2] [3] [4]]"} {
		if got := fmt.Sprint(a.Rows("SELECT ID FROM (" + results[i].Query + ") ORDER BY ID")); got != want {
			t.Errorf("%s shows %s, want %s", results[i].Query, got, want)
		}
	}
}

func TestCheckScansOnceAndOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	yaml := `
checks:
  - {table: ORD*, rules: [{metric: FRESHNESS, column: AT, expect: VALUE < 9000}]}
  - table: ORDERS
    rules:
      - {metric: FUTURE_TIMESTAMP_COUNT, column: AT, expect: VALUE = 0}
      - {metric: ROWS_IN_PAST_HOUR_COUNT, column: AT, expect: VALUE > 0}`
	for i := range 47 {
		metric := []string{"NULL_COUNT", "UNIQUE_COUNT", "AVG", "NEGATIVE_PERCENT"}[i%4]
		yaml += fmt.Sprintf("\n      - {metric: %s, column: ID, where: ID > -%d, expect: VALUE < 5}", metric, i)
	}
	a := sandboxtest.New(t, yaml)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID, DATEADD(MINUTE, -5, CURRENT_TIMESTAMP()) AS AT`)
	others := strings.Repeat(" pass", 47)
	step := func(change string, scans int, statuses string) {
		t.Helper()
		a.Exec(change)
		wantStatuses(t, checkNow(t, a), statuses)
		if got := ordersScans(a); got != scans {
			t.Errorf("after %q: %d scans, want %d", change, got, scans)
		}
		a.Advance(2 * time.Hour)
	}
	step("SELECT 1", 1, "pass pass pass"+others)
	step("SELECT 2", 0, "pass pass fail"+others)
	step("SELECT 3", 0, "fail pass fail"+others)
	step("UPDATE ORDERS SET AT = CURRENT_TIMESTAMP()", 1, "pass pass pass"+others)
	step("CREATE OR REPLACE TABLE ORDERS AS SELECT 1 AS ID, DATEADD(HOUR, 1, CURRENT_TIMESTAMP()) AS AT", 1, "fail fail fail"+others)
	step("SELECT 4", 1, "pass pass pass"+others)
}

func TestCheckRemembersANullButNotAnEmptyTable(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: AVG, column: TOTAL, expect: VALUE > 0}]}]`)
	for change, want := range map[string]int{
		`CREATE OR REPLACE TABLE ORDERS AS SELECT NULL::NUMBER AS TOTAL`: 1,
		`CREATE OR REPLACE TABLE ORDERS (TOTAL NUMBER)`:                  2, // an external table may be listed like this
	} {
		a.Exec(change)
		wantStatuses(t, append(checkNow(t, a), checkNow(t, a)...), "error error")
		if got := ordersScans(a); got != want {
			t.Errorf("after %q: %d scans in two runs, want %d", change, got, want)
		}
	}
}

func TestCheckRescansWhatCanChangeWithoutDML(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    timestamp: AT
    rules:
      - {metric: ROW_COUNT, where: "AT > DATEADD(HOUR, -1, CURRENT_TIMESTAMP)", expect: VALUE > 0}
      - {metric: ROW_COUNT, window: 1h, expect: VALUE > 0}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: ID, references: PARENTS, expect: VALUE = 0}
  - {table: RECENT, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID, CURRENT_TIMESTAMP() AS AT; CREATE TABLE PARENTS AS SELECT 1 AS ID;
		CREATE VIEW RECENT AS SELECT * FROM ORDERS WHERE AT > DATEADD(HOUR, -1, CURRENT_TIMESTAMP())`)
	wantStatuses(t, checkNow(t, a), "pass pass pass pass")
	a.Advance(2 * time.Hour)
	a.Exec(`UPDATE PARENTS SET ID = 2`)
	wantStatuses(t, checkNow(t, a), "fail fail fail fail")
}

func TestCheckKeepsEachSchedule(t *testing.T) {
	t.Parallel()
	const hourly = "checks:\n  - {table: A, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}\n"
	a := sandboxtest.New(t, hourly+"  - {table: B, schedule: 0 9 * * * America/Chicago, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}")
	a.Exec(`CREATE TABLE A AS SELECT 1 AS ID; CREATE TABLE B AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)
	logins := a.Snowflake.Logins()
	if a.TickAfter(55*time.Minute, config.Checker); a.Snowflake.Logins() != logins {
		t.Error("an idle tick connected")
	}
	for range 4 {
		a.TickAfter(time.Hour, config.Checker)
	}
	if got := fmt.Sprint(a.Rows(`SELECT COUNT(*) FROM QUALITY.RESULTS GROUP BY TABLE_NAME ORDER BY TABLE_NAME`)); got != "[[5] [2]]" {
		t.Errorf("runs of the hourly and the daily table: %s", got)
	}

	a.Reconfigure(strings.Replace(hourly, "> 0", "> 1", 1))
	a.TickAfter(time.Minute, config.Checker)
	wantLatest(t, a, "ROW_COUNT=1:fail")
}

func TestCheckAlertsOnChangeOnly(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
alerts: {remind: 6h}
checks:
  - {table: ORDERS, quiet: [TUE 00:00-04:00], rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0, severity: warn}]}`)
	heard := 0
	step := func(change string, after time.Duration, want string) {
		t.Helper()
		a.Exec(change)
		a.TickAfter(after, config.Checker)
		news := a.Cloud.Published()[heard:]
		heard += len(news)
		if len(news) != min(len(want), 1) || want != "" && !strings.Contains(news[0].Body, want) {
			t.Errorf("%s at %s: heard %v, want %q", change, a.Now(), news, want)
		}
	}
	const fails = "FIRN.PUBLIC.ORDERS: NULL_COUNT(ID) fails"
	step(`CREATE TABLE ORDERS (ID NUMBER)`, 0, "")
	step(`INSERT INTO ORDERS VALUES (NULL)`, time.Hour, "WARN: "+fails)
	step(`INSERT INTO ORDERS VALUES (NULL)`, time.Hour, "")
	step(`SELECT 'a reminder'`, 5*time.Hour, `WHERE "ID" IS NULL`)

	mend := a.Cloud.Inject(cloud.Fault{Match: func(c cloud.Call) bool { return c.Action == "sns:Publish" }, Lasting: true, Denied: true})
	step(`DELETE FROM ORDERS`, time.Hour, "")
	mend()
	step(`SELECT 'sent again'`, 5*time.Minute, "RESOLVED: "+fails)

	step(`INSERT INTO ORDERS VALUES (NULL)`, 5*time.Hour, "")
	step(`SELECT 'quiet is over'`, 3*time.Hour, "WARN: "+fails)
	step(`DROP TABLE ORDERS`, time.Hour, "cannot be checked")

	a.Reconfigure("alerts: {remind: 6h}")
	step(`SELECT 'no longer checked'`, 24*time.Hour, "")
}

func TestCheckSurvivesAFaultAtAnyStatement(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0, anomaly: true}]}]`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID`)
	a.TickAfter(30*time.Minute, config.Checker)
	runs := 1
	for _, fault := range []wire.Fault{{Before: wire.Internal}, {After: wire.Internal}} {
		for n, struck := 1, true; struck; n++ {
			a.Exec(`INSERT INTO ORDERS VALUES (1)`)
			fired := a.FailNth(config.Checker, n, fault)
			a.TickAfter(30*time.Minute, config.Checker)
			struck, runs = fired(), runs+1
			a.Snowflake.Intercept(nil)
			a.TickAfter(30*time.Minute, config.Checker)
			wantLatest(t, a, fmt.Sprintf("ROW_COUNT=%d:learning", runs))
		}
	}
	want := fmt.Sprintf("[[%d %d]]", runs, runs)
	if got := fmt.Sprint(a.Rows(`SELECT COUNT(VALUE), (SELECT COUNT(*) FROM QUALITY.SERIES) FROM QUALITY.RESULTS`)); got != want {
		t.Errorf("results and points: %s, want %s", got, want)
	}
	if alerts := a.Cloud.Published(); len(alerts) > 0 {
		t.Errorf("faults that healed were alerted: %v", alerts)
	}
}

func TestCheckReportsASuspendedWarehouseOnceAndCatchesUp(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: "*", rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.Exec(`CREATE TABLE A AS SELECT 1 AS ID; CREATE TABLE B AS SELECT 1 AS ID`)
	a.TickAfter(0, config.Checker)
	a.Exec(`ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = FALSE; ALTER WAREHOUSE FIRN_WH SUSPEND`)
	for range 3 {
		a.TickAfter(time.Hour, config.Checker)
	}
	wantLatest(t, a, "ROW_COUNT=1:error ROW_COUNT=1:error")
	if alerts := a.Cloud.Published(); len(alerts) != 1 || !strings.Contains(alerts[0].Body, "checker is failing") {
		t.Errorf("alerts: %v", alerts)
	}
	a.Exec(`ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = TRUE`)
	a.TickAfter(20*time.Minute, config.Checker)
	wantLatest(t, a, "ROW_COUNT=1:pass ROW_COUNT=1:pass")
}

func TestCheckSuggestsRulesThatPass(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec(`CREATE TABLE "orders: new" AS SELECT SEQ4() AS ID, IFF(SEQ4() % 2 = 0, 'it''s', '{"a", \\b}') AS "status", 'n' || SEQ4() AS NAME,
		NULLIF(SEQ4() % 5, 0) AS "NULL", TRUE AS FLAG, CURRENT_DATE() AS LOAD_DAY,
		DATEADD(MINUTE, -SEQ4(), CURRENT_TIMESTAMP()) AS LOADED_AT FROM TABLE(GENERATOR(ROWCOUNT => 50))`)
	var response struct{ YAML string }
	if err := a.Invoke(t.Context(), config.Checker, map[string]any{"action": "suggest", "table": `"orders: new"`}, &response); err != nil {
		t.Fatal(err)
	}
	a.Reconfigure("checks:\n" + response.YAML)
	var rules []string
	for _, result := range checkNow(t, a) {
		rules = append(rules, result.Rule())
		if result.IsProblem() {
			t.Errorf("%+v", result)
		}
	}
	for _, want := range []string{"DUPLICATE_COUNT(ID)", `ACCEPTED_VALUES("status")`, "BLANK_COUNT(NAME)", "NULL_PERCENT(NULL)", "FRESHNESS(LOADED_AT)"} {
		if !slices.Contains(rules, want) {
			t.Errorf("no %s in\n%s", want, response.YAML)
		}
	}
}
