package check_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/quality"
)

// byGroup writes each result as GROUP=VALUE:STATUS.
func byGroup(results []quality.Result) []string {
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%s=%v:%s", r.Group, valueOf(r), r.Status))
	}
	return lines
}

func lastAlert(a *sandboxtest.Account) string {
	a.T.Helper()
	alerts := a.Alerts()
	if len(alerts) == 0 {
		a.T.Fatal("no alert was sent")
	}
	return alerts[len(alerts)-1]
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %s", part, text)
		}
	}
}

func TestGroupsShareTheTablesOneScan(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: ROW_COUNT, expect: VALUE = 4}
      - {metric: NULL_COUNT, column: ID, group_by: [COUNTRY], expect: VALUE = 0}
      - {metric: MAX, column: TIER, group_by: [PAID, '"day"'], where: TIER > 1, expect: VALUE < 3}
      - {metric: REVENUE, sql: SUM(ID), group_by: TIER, expect: VALUE > 1}`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER, COUNTRY VARCHAR, TIER NUMBER(3,1), PAID BOOLEAN, "day" DATE);
		INSERT INTO ORDERS VALUES (1, 'DE', 1, TRUE, '2026-03-01'), (NULL, 'it''s', 2.5, TRUE, '2026-03-02'),
		  (3, NULL, 3, FALSE, '2026-03-02'), (NULL, NULL, 3, FALSE, '2026-03-02')`)
	for _, scans := range []int{1, 0} {
		results := checkNow(t, a)
		a.Equal(ordersScans(a), scans)
		a.Equal(byGroup(results), []string{
			`=4:pass`,
			`{"COUNTRY":"DE"}=0:pass`, `{"COUNTRY":"it's"}=1:fail`, `{"COUNTRY":null}=1:fail`,
			`{"PAID":false,"day":"2026-03-02"}=3:fail`, `{"PAID":true,"day":"2026-03-02"}=2.5:pass`,
			`{"TIER":1}=1:fail`, `{"TIER":2.5}=NaN:error`, `{"TIER":3}=3:pass`,
		})
		a.Expect("SELECT TIER FROM ("+results[2].Query+")", "2.5")
		a.Expect("SELECT TIER FROM ("+results[3].Query+")", "3.0")
		a.Expect("SELECT COUNT(*) FROM ("+results[4].Query+")", "2")
		a.Advance(time.Hour)
	}
	a.Expect(`SELECT STATUS FROM QUALITY.LATEST WHERE GROUP_VALUES:COUNTRY::VARCHAR = 'DE'`, "pass")
}

// A group's value must be that of the same rule with a where that picks the group.
func TestGroupedMetricsEqualFilteredOnes(t *testing.T) {
	t.Parallel()
	r, now := rand.New(rand.NewPCG(7, 7)), sandboxtest.Start
	rows, other := randomSamples(r, 60, 0.2, now), randomSamples(r, 12, 0.2, now)
	yaml := "checks:\n- table: T\n  where: AMOUNT > -2\n  rules:\n"
	for rule := range modelMetrics(rows, other, now) {
		if strings.Contains(rule, "SELECT") || strings.Contains(rule, "DIFFERENCE") || strings.Contains(rule, "LAG") {
			continue
		}
		for _, scope := range []string{"group_by: KEPT", "where: NOT KEPT", "where: KEPT"} {
			yaml += fmt.Sprintf("  - {metric: %s, %s, expect: VALUE > -1e9}\n", rule, scope)
		}
	}
	a := sandboxtest.New(t, yaml)
	a.Exec(createSamples("T", rows) + createSamples("OTHER", other))
	results := checkNow(t, a)
	a.Equal(len(results), strings.Count(yaml, "group_by")*4)
	for four := range slices.Chunk(results, 4) {
		for i, grouped := range four[:2] {
			if !(math.Abs(valueOf(grouped)-valueOf(four[i+2])) < 1e-9) {
				t.Errorf("%s is %v %s, but %v with a filter", grouped.Rule(), valueOf(grouped), grouped.Message, valueOf(four[i+2]))
			}
		}
	}
}

func TestOneAlertCoversARulesGroups(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, owner: payments, rules: [{metric: NULL_COUNT, column: ID, group_by: COUNTRY, expect: VALUE = 0}]}]`)
	step := func(change string, alerts int, parts ...string) {
		t.Helper()
		a.Exec(change)
		a.TickAfter(time.Hour, config.Checker)
		a.Equal(len(a.Alerts()), alerts)
		wantText(t, lastAlert(a), parts...)
	}
	step(`CREATE TABLE ORDERS (ID NUMBER, COUNTRY VARCHAR); INSERT INTO ORDERS VALUES (NULL, 'DE'), (NULL, 'FR'), (1, 'US')`, 1,
		"ERROR: FIRN.PUBLIC.ORDERS: NULL_COUNT(ID) by COUNTRY fails (owner: payments)\nGroups that do not pass: 2 of 3.\nCOUNTRY = 'DE'", "'FR'")
	step(`INSERT INTO ORDERS VALUES (NULL, 'DE')`, 1)
	step(`INSERT INTO ORDERS VALUES (NULL, 'US')`, 2, "3 of 3.\nCOUNTRY = 'US'")
	step(`DELETE FROM ORDERS WHERE COUNTRY = 'FR'`, 3, "2 of 2.", "No longer failing: COUNTRY = 'FR'.")
	step(`UPDATE ORDERS SET ID = 1`, 4, "RESOLVED")
}

func TestAGroupThatStopsArrivingIsNoticed(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
alerts: {remind: 0}
checks:
  - table: ORDERS
    timestamp: AT
    window: 30m
    rules:
      - {metric: ROW_COUNT, window: 30m, group_by: COUNTRY, expect: VALUE > 0}
      - {metric: FRESHNESS, column: AT, group_by: COUNTRY, expect: VALUE < 90m}
      - {metric: NULL_COUNT, column: AT, group_by: COUNTRY, expect: VALUE = 0}`)
	a.Exec(`CREATE TABLE ORDERS (COUNTRY VARCHAR, AT TIMESTAMP_LTZ)`)
	after := func(wait time.Duration, want string, countries ...string) {
		t.Helper()
		a.Advance(wait - time.Minute)
		for _, country := range countries {
			a.Exec(`INSERT INTO ORDERS SELECT '` + country + `', CURRENT_TIMESTAMP()`)
		}
		a.Advance(time.Minute)
		wantStatuses(t, checkNow(t, a), want)
	}
	after(time.Hour, "pass pass pass pass pass pass", "DE", "FR")
	after(time.Hour, "pass fail pass pass pass fail", "DE")
	wantText(t, lastAlert(a), "COUNTRY = 'FR': the value is 0, but the rule expects VALUE > 0; the group has had no rows since 2026-03-02 13:00 UTC",
		"WARN: FIRN.PUBLIC.ORDERS: NULL_COUNT(AT) by COUNTRY has groups that stopped arriving")
	after(time.Hour, "pass fail pass fail pass fail", "DE")
	wantText(t, lastAlert(a), "COUNTRY = 'FR': the value is 2h1m, but the rule expects VALUE < 90m")
	after(time.Hour, "pass pass pass pass pass pass", "DE", "FR")

	// FR has paused for as long before, so only the rules that ask for rows speak of it now.
	after(time.Hour, "pass fail pass pass pass", "DE")
	a.ExpectAlerts("stopped arriving", 1)

	resolved := strings.Count(fmt.Sprint(a.Alerts()), "RESOLVED")
	after(15*config.Day, "pass pass fail pass", "DE")
	a.Equal(strings.Count(fmt.Sprint(a.Alerts()), "RESOLVED"), resolved)
}

func TestAGroupThatDwindlesToNothingGoesOnFailing(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks: [{table: ORDERS, timestamp: AT, window: 90m, rules: [{metric: SUM, column: TOTAL, group_by: COUNTRY, expect: VALUE > 5}]}]`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 'FR' AS COUNTRY, 1 AS TOTAL, CURRENT_TIMESTAMP() AS AT`)
	for range 4 {
		a.Exec(`INSERT INTO ORDERS SELECT 'DE', 9, CURRENT_TIMESTAMP()`)
		wantStatuses(t, checkNow(t, a), "pass fail")
		a.Advance(time.Hour)
	}
	a.Equal(len(a.Alerts()), 1)

	a.Exec(`INSERT INTO ORDERS SELECT COLUMN1, 9, CURRENT_TIMESTAMP() FROM VALUES ('DE'), ('FR')`)
	wantStatuses(t, checkNow(t, a), "pass pass")
	wantText(t, lastAlert(a), "RESOLVED")
}

func TestAGroupsLongOutageDoesNotHideTheNext(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: NULL_COUNT, column: COUNTRY, group_by: COUNTRY, expect: VALUE = 0}]}]`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 'DE' AS COUNTRY`)
	for i, outage := range []time.Duration{8 * config.Day, 13 * config.Day} {
		a.Exec(`INSERT INTO ORDERS VALUES ('FR')`)
		a.TickAfter(time.Hour, config.Checker)
		a.Exec(`DELETE FROM ORDERS WHERE COUNTRY = 'FR'`)
		a.TickAfter(outage, config.Checker)
		a.ExpectAlerts("stopped arriving", i+1)
	}
}

func TestGroupsHaveALimitAndNeedNoRows(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: ROW_COUNT, group_by: EMAIL, expect: VALUE > 0}
      - {metric: ROW_COUNT, group_by: EMAIL, where: ID = 1000, expect: VALUE > 0}
      - {metric: NULL_COUNT, column: ID, group_by: NOTE, expect: VALUE = 0}
      - {metric: DUPLICATE_COUNT, column: ID, group_by: ID, where: ID < 0, expect: VALUE = 0}
      - {metric: ROW_COUNT, group_by: MISSING, expect: VALUE > 0}`)
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER, EMAIL VARCHAR, NOTE VARCHAR)`)
	wantStatuses(t, checkNow(t, a), "fail fail pass pass error")

	a.Exec(`INSERT INTO ORDERS SELECT SEQ4(), IFF(SEQ4() = 1000, 'last', 'secret' || SEQ4()), REPEAT('secret', 99) FROM TABLE(GENERATOR(ROWCOUNT => 1001))`)
	results := checkNow(t, a)
	wantStatuses(t, results, "error pass error pass error")
	wantText(t, results[0].Message, "more than 1000 groups")
	if said := fmt.Sprint(a.Rows(`SELECT * FROM QUALITY.RESULTS`), a.Rows(`SELECT * FROM QUALITY.STATE`), a.Alerts()); strings.Contains(said, "secret") {
		t.Errorf("a value that is no label was kept: %.500s", said)
	}
}

func TestEachGroupHasItsOwnHistory(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - {table: ORDERS, timestamp: AT, schedule: 0 12 * * * UTC, rules: [{metric: ROW_COUNT, group_by: COUNTRY, anomaly: true}]}`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT IFF(SEQ4() < 2800, 'FR', 'US') AS COUNTRY,
		DATEADD(HOUR, -1 - 24 * (SEQ4() % 28), CURRENT_TIMESTAMP()) AS AT FROM TABLE(GENERATOR(ROWCOUNT => 56000))`)
	wantStatuses(t, checkNow(t, a), "pass pass")
	a.Equal(ordersScans(a), 2) // one to measure, and one to learn both pasts

	a.Advance(config.Day)
	a.Exec(`INSERT INTO ORDERS SELECT IFF(SEQ4() = 0, 'IS', 'US'), CURRENT_TIMESTAMP() FROM TABLE(GENERATOR(ROWCOUNT => 1901))`)
	a.Equal(byGroup(checkNow(t, a)), []string{`{"COUNTRY":"FR"}=2800:fail`, `{"COUNTRY":"IS"}=1:learning`, `{"COUNTRY":"US"}=55100:pass`})
	a.Expect(`SELECT COUNT(*) FROM QUALITY.SERIES GROUP BY SERIES_ID ORDER BY 1`, "1", "29", "29")
}
