package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/sqltext"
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
	for range 5 {
		a.TickAfter(8*7*24*time.Hour, config.Checker)
	}
	if got := fmt.Sprint(a.Rows(`SELECT COUNT(*), (SELECT COUNT(*) FROM QUALITY.SERIES) FROM QUALITY.RESULTS`)); got != "[[5 4]]" {
		t.Errorf("results and points after 32 weeks: %s", got)
	}
}

// fiveMinuteHistory gives the account's one series some weeks of a table that grew by 100 rows or so every five
// minutes, and by 5,000 more at 03:02 in Berlin. It ends five minutes before now, at the given total.
func fiveMinuteHistory(a *sandboxtest.Account, weeks, total int) {
	a.Exec(sqltext.Fill(`
		INSERT INTO QUALITY.SERIES (SERIES_ID, MEASURED_AT, VALUE)
		SELECT SERIES_ID, AT, {total} + GROWTH - SUM(GROWTH) OVER (PARTITION BY SERIES_ID ORDER BY AT DESC)
		FROM (SELECT DISTINCT SERIES_ID FROM QUALITY.SERIES), (
		  SELECT AT, 95 + ABS(HASH(AT)) % 11
		    + IFF(TO_CHAR(CONVERT_TIMEZONE('UTC', 'Europe/Berlin', AT::TIMESTAMP_NTZ), 'HH24:MI') = '03:05', 5000, 0) AS GROWTH
		  FROM (SELECT DATEADD(MINUTE, -5 * (SEQ4() + 1), {now}) AS AT FROM TABLE(GENERATOR(ROWCOUNT => {points}))));
		DELETE FROM QUALITY.SERIES WHERE MEASURED_AT >= {now}`,
		sqltext.Parts{"total": total, "now": sqltext.Literal(a.Now()), "points": weeks * 7 * 288}))
}

func TestCheckJudgesEachFiveMinutesOnASampleOfItsHistory(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, `
checks: [{table: ORDERS, schedule: "*/5 * * * * Europe/Berlin", rules: [{metric: ROW_COUNT, anomaly: true}]}]`)
	a.SetNow(time.Date(2026, 4, 1, 0, 55, 0, 0, time.UTC)) // 02:55 in Berlin, where the clocks have just changed
	a.Exec(`CREATE TABLE ORDERS (ID NUMBER)`)
	checkNow(t, a)
	fiveMinuteHistory(a, 9, 0)
	for _, interval := range []struct {
		rows int
		want string
	}{{100, "pass"}, {100, "pass"}, {100, "fail"}, {100, "pass"}, {5100, "fail"}, {0, "fail"}, {100, "pass"}} {
		a.Exec(fmt.Sprintf(`INSERT INTO ORDERS SELECT 1 FROM TABLE(GENERATOR(ROWCOUNT => %d))`, interval.rows))
		wantStatuses(t, checkNow(t, a), interval.want)
		a.Advance(5 * time.Minute)
	}

	for _, statement := range a.Sent(config.Checker) {
		if strings.Contains(statement.SQL, "NEARNESS") {
			if read := len(a.Rows(statement.SQL)); read > 2000 {
				t.Errorf("the checker read %d of 18,144 points", read)
			}
		}
	}
}

func TestCheckExpectsAMonthlyPeak(t *testing.T) {
	t.Parallel()
	for rows, want := range map[int]string{400: "pass", 100: "fail"} {
		a := sandboxtest.New(t, `checks: [{table: ORDERS, timestamp: AT, rules: [{metric: ROW_COUNT, anomaly: true}]}]`)
		a.SetNow(time.Date(2026, 6, 1, 9, 0, 0, 0, time.UTC))
		// Each hour brought 100 rows, and each hour of a month's first day 400.
		a.Exec(sqltext.Fill(`
			CREATE TABLE ORDERS AS
			SELECT AT
			FROM (SELECT DATEADD(MINUTE, -30 - 60 * SEQ4(), {now}) AS AT FROM TABLE(GENERATOR(ROWCOUNT => 3400))),
			  (SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 400)))
			WHERE N < CASE WHEN AT > DATEADD(HOUR, -1, {now}) THEN {rows} WHEN DAY(AT) = 1 THEN 400 ELSE 100 END`,
			sqltext.Parts{"now": sqltext.Literal(a.Now()), "rows": rows}))
		wantStatuses(t, checkNow(t, a), want)

		// The next run has only what it reads from SERIES.
		a.Advance(time.Hour)
		a.Exec(fmt.Sprintf(`INSERT INTO ORDERS SELECT CURRENT_TIMESTAMP() FROM TABLE(GENERATOR(ROWCOUNT => %d))`, rows))
		wantStatuses(t, checkNow(t, a), want)
	}
}
