package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

const martScan = `FROM "FIRN"."MARTS"`

// manyTables makes tables MARTS.T0 and so on, each with five rules for each of its columns. It returns the
// account, and for each rule the query that would measure it alone.
func manyTables(tb testing.TB, tables, columns, rows int) (a *sandboxtest.Account, alone []string) {
	yaml := "checks:\n- table: MARTS.*\n  rules:\n"
	var values, aggregates []string
	for c := range columns {
		values = append(values, fmt.Sprintf("NULLIF((SEQ4() * 7919) %% %d, 3) AS C%d", 1000+c, c))
		for metric, aggregate := range map[string]string{
			"NULL_COUNT": "COUNT(*) - COUNT(%s)", "AVG": "AVG(%s)", "MIN": "MIN(%s)", "MAX": "MAX(%s)", "NEGATIVE_COUNT": "COUNT(CASE WHEN %s < 0 THEN 1 END)",
		} {
			yaml += fmt.Sprintf("  - {metric: %s, column: C%d, expect: VALUE >= 0}\n", metric, c)
			aggregates = append(aggregates, fmt.Sprintf(aggregate, fmt.Sprint("C", c)))
		}
	}
	a = sandboxtest.New(tb, yaml)
	a.Exec(`CREATE SCHEMA MARTS`)
	for i := range tables {
		a.Exec(fmt.Sprintf(`CREATE TABLE MARTS.T%d AS SELECT %s FROM TABLE(GENERATOR(ROWCOUNT => %d))`, i, strings.Join(values, ", "), rows))
		for _, aggregate := range aggregates {
			alone = append(alone, fmt.Sprintf("SELECT %s FROM MARTS.T%d", aggregate, i))
		}
	}
	return a, alone
}

func TestCheckGoesOnWhereTimeRanOut(t *testing.T) {
	t.Parallel()
	const tables = 30
	a, _ := manyTables(t, tables, 1, 2)
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.Contains(s.SQL, martScan) {
			a.Advance(time.Minute)
		}
		return wire.Fault{}
	})
	const checked = `SELECT COUNT(*) FROM QUALITY.RESULTS WHERE STATUS = 'pass'`
	if a.TickAfter(0, config.Checker); a.Int(checked) == 0 || a.Int(checked) >= 5*tables {
		t.Fatalf("at a minute a table, the first run stored %d results", a.Int(checked))
	}
	a.Snowflake.Intercept(nil)
	if a.TickAfter(5*time.Minute, config.Checker); a.Int(checked) != 5*tables {
		t.Errorf("%d results for %d rules", a.Int(checked), 5*tables)
	}
}

// BenchmarkChecks sets a scheduled run, with all its bookkeeping, beside one bare query for each rule.
func BenchmarkChecks(b *testing.B) {
	for _, size := range []struct{ tables, columns, rows int }{{1, 10, 5_000_000}, {500, 2, 1000}} {
		b.Run(fmt.Sprintf("tables=%d,rules=%d", size.tables, 5*size.columns), func(b *testing.B) {
			a, alone := manyTables(b, size.tables, size.columns, size.rows)
			run := func(name string) (scans int) {
				a.Sent(config.Checker)
				start := time.Now()
				a.TickAfter(time.Hour, config.Checker)
				b.ReportMetric(time.Since(start).Seconds(), name+"-s")
				sent := a.Sent(config.Checker)
				b.ReportMetric(float64(len(sent)), name+"-statements")
				for _, s := range sent {
					scans += strings.Count(s.SQL, martScan)
				}
				b.ReportMetric(float64(scans), name+"-scans")
				return scans
			}
			if first, again := run("firn"), run("unchanged"); first != size.tables || again != 0 {
				b.Errorf("%d scans of %d tables, and %d when they had not changed", first, size.tables, again)
			}
			if got := a.Int(`SELECT COUNT(*) FROM QUALITY.RESULTS WHERE STATUS = 'pass'`); got != 2*len(alone) {
				b.Errorf("%d results from two runs of %d rules", got, len(alone))
			}

			start := time.Now()
			for _, query := range alone {
				a.Text(query)
			}
			b.ReportMetric(time.Since(start).Seconds(), "per-rule-s")
			b.ReportMetric(float64(len(alone)), "per-rule-statements")
			b.ReportMetric(0, "ns/op")
		})
	}
}
