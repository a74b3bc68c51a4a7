package check_test

import (
	"fmt"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/sqltext"
)

const anomalyTables = 100

// BenchmarkAnomalies measures the real bootstrap, in a process of its own, over one run of 200 anomaly rules on a
// five-minute schedule, with histories of several lengths.
func BenchmarkAnomalies(b *testing.B) {
	for _, weeks := range []int{2, 9, 20} {
		b.Run(fmt.Sprint("weeks=", weeks), func(b *testing.B) {
			cpu, peak := runAnomalyRules(b, weeks)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cpu.Seconds(), "cpu-s")
			b.ReportMetric(peak/1e6, "peak-MB")
			if cpu > 10*time.Second || peak > 256e6 {
				b.Errorf("the checker took %v and %.0f MB, and the limits are 10s and 256 MB", cpu, peak/1e6)
			}
		})
	}
}

func runAnomalyRules(b *testing.B, weeks int) (cpu time.Duration, peakBytes float64) {
	const yaml = `
checks:
  - table: MARTS.*
    schedule: 5 MINUTE
    rules:
      - {metric: ROW_COUNT, anomaly: true}
      - {metric: FRESHNESS, column: AT, anomaly: true}
`
	a := sandboxtest.New(b, yaml)
	checker := sandboxtest.StartProcess(b, a.Sandbox, config.Checker, fmt.Sprintf("aws: {prefix: %s}%s", a.Env.AWS.Prefix, yaml))
	a.SetNow(time.Now().Truncate(time.Second))
	a.Exec(`CREATE SCHEMA MARTS`)
	for i := range anomalyTables {
		a.Exec(fmt.Sprintf(`CREATE TABLE MARTS.T%d AS SELECT CURRENT_TIMESTAMP() AS AT FROM TABLE(GENERATOR(ROWCOUNT => 100))`, i))
	}
	// A first run names the series. Those of row counts start at 100, and those of ages at 0.
	checkNow(b, a)
	a.Exec(sqltext.Fill(`
		INSERT INTO QUALITY.SERIES (SERIES_ID, MEASURED_AT, VALUE)
		SELECT SERIES_ID, AT, VALUE * (1 - N) + NOISE
		FROM QUALITY.SERIES, (
		  SELECT N, DATEADD(MINUTE, -5 * N, {now}) AS AT, N * N % 7919 % 20 AS NOISE
		  FROM (SELECT SEQ4() + 1 AS N FROM TABLE(GENERATOR(ROWCOUNT => {points}))));
		DELETE FROM QUALITY.SERIES WHERE MEASURED_AT >= {now}`,
		sqltext.Parts{"now": sqltext.Literal(a.Now()), "points": weeks * 7 * 288}))

	a.SetNow(time.Now())
	_, err := checker.Invoke(b.Context(), []byte(`{"action": "check"}`))
	a.Must(err)
	a.Expect(`SELECT COUNT(EXPECTED_HIGH) FROM QUALITY.RESULTS`, fmt.Sprint(2*anomalyTables))
	return checker.Stop()
}
