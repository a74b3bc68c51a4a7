//go:build outside

package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// sevenYears gives an account that has run once a past, by writing firn's own tables.
const sevenYears = `
CREATE TABLE NUMBERS AS SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 250000));

-- A batch a night for every view, and a few gaps.
UPDATE ARCHIVE.BATCHES SET BATCH = BATCH + 3000, COVERED_FROM = DATEADD(DAY, -2557, RUN_AT);
INSERT INTO ARCHIVE.BATCHES (VIEW_NAME, TABLE_NAME, KIND, BATCH, RUN_AT, PURPOSE, ROWS_ADDED, ROWS_UPDATED, COVERED_FROM, COVERED_TO, PROGRESS)
SELECT VIEW_NAME, TABLE_NAME, KIND, 2557 - N, DATEADD(DAY, -N, RUN_AT), IFF(KIND = 'state', 'snapshot', 'window'), 0, 0, COVERED_FROM, DATEADD(DAY, -N, RUN_AT), PROGRESS
FROM (SELECT * FROM ARCHIVE.BATCHES QUALIFY ROW_NUMBER() OVER (PARTITION BY TABLE_NAME ORDER BY BATCH DESC) = 1), NUMBERS WHERE N BETWEEN 1 AND 2556 AND N % 97 > 0;
UPDATE LINEAGE.PROGRESS SET THROUGH_BATCH = THROUGH_BATCH + 3000;
INSERT INTO ARCHIVE.GAPS SELECT 'SESSIONS', 'FIRN.ACCOUNT_USAGE.SESSIONS', 1, DATEADD(DAY, -500 * N - N * N, CURRENT_TIMESTAMP()), DATEADD(DAY, -500 * N, CURRENT_TIMESTAMP()), 'forgotten'
FROM NUMBERS WHERE N BETWEEN 1 AND 4;

-- Each rule hourly for a week, and before that daily.
INSERT INTO QUALITY.RESULTS (RUN_ID, RULE_ID, MEASURED_AT, STALE_AT, TABLE_NAME, METRIC, EXPECTATION, VALUE, STATUS, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH)
SELECT 'earlier', RULE_ID, DATEADD(HOUR, -AGO, MEASURED_AT), DATEADD(HOUR, 48 - AGO, MEASURED_AT), TABLE_NAME, METRIC, EXPECTATION,
  IFF(COUNTED, 1e9 - AGO, IFF(BAD, 17, 0)), IFF(BAD, 'fail', 'pass'),
  IFF(COUNTED, ROUND(USUAL * IFF(BAD, 0.2, 0.9 + NOISE % 200 / 1000)), NULL), IFF(COUNTED, USUAL * 0.8, NULL), IFF(COUNTED, USUAL * 1.2, NULL)
FROM (
  SELECT r.*, IFF(N <= 168, N, (N - 161) * 24) AS AGO, METRIC = 'ROW_COUNT' AS COUNTED, ABS(HASH(RULE_ID, N)) AS NOISE, ABS(HASH(RULE_ID, N)) % 499 = 0 AS BAD,
    90000 - 20 * N + 20000 * SIN(N * PI() / 12) AS USUAL
  FROM QUALITY.RESULTS r, NUMBERS WHERE N BETWEEN 1 AND 2718
);

-- A file every quarter of an hour.
INSERT INTO LOADS.FILES (FILE, RECORDS, QUARANTINED, UNMAPPED, LOAD_NAME, LOADED_AT)
SELECT 'web/' || N, 9000 - FLOOR(N / 40) + N % 977, IFF(N % 40000 = 7, 1, 0), 0, 'web', DATEADD(MINUTE, -15 * N, CURRENT_TIMESTAMP()) FROM NUMBERS WHERE N < 245472;

-- 10,000 objects in 20 layers. Each reads two of the layer before, with three columns from the first, and every tenth reads one table.
CREATE TABLE OBJECTS AS SELECT N, IFF(N < 500, 'SHOP.PUBLIC.T' || N, 'WAREHOUSE.LAYER_' || FLOOR(N / 500)::NUMBER || '.MODEL_' || N) AS NAME FROM NUMBERS WHERE N < 10000;
INSERT INTO LINEAGE.EDGES (SOURCE_NAME, SOURCE_COLUMN, SOURCE_DOMAIN, TARGET_NAME, TARGET_COLUMN, TARGET_DOMAIN, KIND, FIRST_SEEN, LAST_SEEN)
SELECT s.NAME, COL, 'TABLE', t.NAME, COL, 'TABLE', 'write', DATEADD(DAY, -900, CURRENT_TIMESTAMP()), CURRENT_TIMESTAMP()
FROM (
  SELECT N - 500 AS SOURCE, N AS TARGET, COL FROM OBJECTS, (VALUES (NULL), ('ID'), ('EMAIL'), ('AMOUNT')) c (COL)
  UNION ALL SELECT N - 500 - N % 500 + ABS(HASH(N)) % 500, N, NULL FROM OBJECTS WHERE N >= 500
  UNION ALL SELECT 0, N, NULL FROM OBJECTS WHERE N % 10 = 3 AND N >= 500
) JOIN OBJECTS s ON s.N = SOURCE JOIN OBJECTS t ON t.N = TARGET;
INSERT INTO ACCOUNT_USAGE.TAG_REFERENCES (TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, DOMAIN, COLUMN_NAME)
SELECT 'SHOP', 'GOVERNANCE', 'PII', 'email', 'SHOP', 'PUBLIC', 'T' || N, 'COLUMN', 'EMAIL' FROM NUMBERS WHERE N < 200`

// BenchmarkReport has 7 years of 42 views and of 3 rules on each of 500 tables, and 10,000 objects.
func BenchmarkReport(b *testing.B) {
	a := newAccount(b, `
checks:
  - table: SHOP.PUBLIC.*
    rules: [{metric: ROW_COUNT, expect: VALUE > 0}, {metric: NULL_COUNT, column: ID, expect: VALUE = 0}, {metric: DUPLICATE_COUNT, column: ID, expect: VALUE = 0}]
loads: [{name: web, table: EVENTS}]`)
	a.Exec("CREATE DATABASE SHOP")
	for i := range 500 {
		a.Exec(fmt.Sprintf("CREATE TABLE SHOP.PUBLIC.T%d AS SELECT NULLIF(%d, 0) AS ID", i, i%100))
	}
	a.flow("SHOP.PUBLIC.T0", "ID", "SHOP.PUBLIC.T1", "ID")
	a.Drop("web/1.json", `{"price":1}`)
	a.run()
	a.Exec(sevenYears)

	metrics := map[string]float64{}
	measure := func(unit string, value, most float64) {
		b.Logf("%.2f %s", value, unit) // a benchmark that fails reports no metric
		if metrics[unit] = value; value > most {
			b.Errorf("%.2f %s, where the target is %g", value, unit, most)
		}
	}
	var r *Report
	for b.Loop() {
		began, before := time.Now(), len(a.statements())
		r = a.report()
		measure("MB", float64(len(a.page(r)))/1e6, 10)
		measure("gather-s", time.Since(began).Seconds(), 30)
		measure("statements", float64(len(a.statements())-before), mostStatements)
	}
	if unread := r.Unread(); unread != nil {
		b.Fatal(unread.Incomplete)
	}
	expect(b, "rules, objects and days", fmt.Sprint(len(r.content.Checks.Rules), len(r.content.Lineage.Objects), r.content.Archive.Calendar.Length), "1500 10002 2558")

	tab := newTab(b, r)
	tab.do(chromedp.Navigate(tab.address))
	milliseconds := func(expression string) float64 {
		return result(tab, chromedp.Evaluate[float64](expression, chromedp.EvalAwaitPromise))
	}
	measure("open-ms", milliseconds("performance.now()"), 2000)
	tab.keep("large.png", result(tab, chromedp.FullScreenshot(100)))

	// Each is the slowest of its kind, from the event until the next frame has been drawn.
	const typing = `(text) => { const field = document.querySelector(%q); field.value = text; field.dispatchEvent(new Event("input")) }`
	for _, use := range []struct{ unit, act, inputs, place, last string }{
		{"day-ms", fmt.Sprintf(typing, "#day"), `["2020-01-01", "2024-10-17"]`, "#coverage .span", "gap"},
		{"filter-ms", fmt.Sprintf(typing, "#check-deck input"), `["r", "row", "t4", "t499 row"]`, "#check-deck .name", "SHOP.PUBLIC.T499"},
		{"search-ms", fmt.Sprintf(typing, "#find"), `["m", "model", "pii", "model_9999"]`, "#found a", "MODEL_9999"},
		{"click-ms", `(name) => new Promise((done) => { addEventListener("hashchange", done); location.hash = "object=" + name })`,
			`["WAREHOUSE.LAYER_10.MODEL_5003", "SHOP.PUBLIC.T0", "WAREHOUSE.LAYER_19.MODEL_9999", "WAREHOUSE.LAYER_2.MODEL_1003"]`, "#chosen h3", "MODEL_1003"},
	} {
		measure(use.unit, milliseconds(fmt.Sprintf(`(async (act, slowest) => {
			for (const input of %s) {
				const began = performance.now();
				await act(input);
				await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
				slowest = Math.max(slowest, performance.now() - began);
			}
			return slowest;
		})(%s, 0)`, use.inputs, use.act)), 250)
		if !strings.Contains(tab.text(use.place), use.last) {
			b.Errorf("%s: %s shows %.200s", use.unit, use.place, tab.text(use.place))
		}
	}
	expect(b, "reasons why the lineage is incomplete", len(r.content.Lineage.Incomplete), 1)
	tab.keep("lineage.png", result(tab, chromedp.CaptureScreenshot()))
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}
