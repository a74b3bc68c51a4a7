package check_test

import (
	"fmt"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
)

func TestCheckLearnsFromTheTablesPastOnDayOne(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    timestamp: LOADED_AT
    rules:
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: FRESHNESS, column: LOADED_AT, anomaly: true}`)
	a.Exec(`CREATE TABLE ORDERS (LOADED_AT TIMESTAMP_LTZ)`)
	load := func(at time.Time, rows int) {
		a.Exec(fmt.Sprintf(`INSERT INTO ORDERS SELECT '%s'::TIMESTAMP_LTZ FROM TABLE(GENERATOR(ROWCOUNT => %d))`, at.Format(time.DateTime), rows))
	}
	// Four weeks of loads on weekdays at 05:40, up to the Friday before.
	monday := sandboxtest.Start.Add(-6*time.Hour - 20*time.Minute)
	for day := -28; day < 0; day++ {
		if (day+28)%7 < 5 {
			load(monday.AddDate(0, 0, day), 1000+day*37%50)
		}
	}
	check := func(at time.Time, want string) {
		t.Helper()
		a.SetNow(at)
		wantStatuses(t, checkNow(t, a), want)
	}

	check(monday.Add(-18*time.Hour), "pass pass") // Sunday
	if got := ordersScans(a); got != 2 {
		t.Errorf("%d statements read the table, want one to measure and one to learn", got)
	}
	check(monday.Add(-40*time.Minute), "pass pass")
	check(monday.Add(20*time.Minute), "fail pass")
	check(monday.Add(200*time.Minute), "fail fail")
	if got := ordersScans(a); got != 0 {
		t.Errorf("%d statements read a table that had not changed", got)
	}
	if a.Int(`SELECT COUNT(*) FROM QUALITY.RESULTS WHERE METRIC = 'ROW_COUNT' AND OBSERVED = 0 AND EXPECTED_LOW > 700 AND EXPECTED_HIGH < 1300`) != 2 {
		t.Errorf("the missed load's range is not stored: %v", a.Rows(`SELECT METRIC, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH FROM QUALITY.RESULTS`))
	}

	tuesday := monday.AddDate(0, 0, 1)
	check(tuesday.Add(-40*time.Minute), "fail fail")
	load(tuesday, 1000)
	check(tuesday.Add(20*time.Minute), "pass pass")
}

func TestCheckHistoryOutlivesRebuilds(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks:
  - table: ORDERS
    rules:
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: AVG, column: TOTAL, anomaly: true}`)
	day := func(rows, total int, want string) {
		t.Helper()
		a.Advance(24 * time.Hour)
		a.Exec(fmt.Sprintf(`CREATE OR REPLACE TABLE ORDERS AS SELECT %d AS TOTAL FROM TABLE(GENERATOR(ROWCOUNT => %d))`, total, rows))
		wantStatuses(t, checkNow(t, a), want)
	}
	for i := 1; i <= 14; i++ {
		day(500*i+i*7%20, 80+i%3, "learning learning")
	}
	day(7500, 81, "learning pass") // growth has one point fewer
	day(8000, 80, "pass pass")
	day(8010, 160, "fail fail")
	day(8510, 82, "pass pass")
}

func TestCheckPrunesHistoryAndKeepsResults(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `checks: [{table: ORDERS, rules: [{metric: ROW_COUNT, anomaly: true}]}]`)
	a.Exec(`CREATE TABLE ORDERS AS SELECT 1 AS ID`)
	for range 4 {
		a.TickAfter(4*7*24*time.Hour, config.Checker)
	}
	if got := fmt.Sprint(a.Rows(`SELECT COUNT(*), (SELECT COUNT(*) FROM QUALITY.SERIES) FROM QUALITY.RESULTS`)); got != "[[4 3]]" {
		t.Errorf("results and points after twelve weeks: %s", got)
	}
}
