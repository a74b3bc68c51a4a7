package lineage_test

import (
	"context"
	"runtime"
	"syscall"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/report"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// largeGraph writes lineage's own tables. Its tables lie in 25 layers. Each is fed by two of the layer
// before, with eight columns from the first, which makes ten edges. The first layer has a tagged column,
// and is fed by D.S.A. Each swap is with a schema that has a name of its own.
const largeGraph = `
	USE DATABASE FIRN;
	CREATE TABLE PUBLIC.NUMBERS AS SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => {numbers}));
	INSERT INTO LINEAGE.EDGES (SOURCE_NAME, SOURCE_COLUMN, SOURCE_DOMAIN, TARGET_NAME, TARGET_COLUMN, TARGET_DOMAIN, KIND, FIRST_SEEN, LAST_SEEN)
	SELECT IFF(SOURCE < 0, 'D.S.A', 'D.S.T' || SOURCE), COL, 'TABLE', 'D.S.T' || N, COL, 'TABLE', 'write', '2024-01-01', '2026-03-01'
	FROM (
	  SELECT N - {layer} AS SOURCE, N, COL
	  FROM PUBLIC.NUMBERS, (VALUES (NULL), ('C'), ('C2'), ('C3'), ('C4'), ('C5'), ('C6'), ('C7'), ('C8')) c (COL)
	  UNION ALL
	  SELECT N - {layer} - N % {layer} + (N + 7) % {layer}, N, NULL FROM PUBLIC.NUMBERS
	)
	WHERE N < {tables};

	INSERT INTO LINEAGE.CHANGES (KIND, DOMAIN, OBJECT_NAME, DETAIL, SEEN)
	SELECT 'swap', 'SCHEMA', IFF(BACK, 'D.S', 'D.BUILD_' || N), IFF(BACK, 'D.BUILD_' || N, 'D.S'), DATEADD(DAY, -N, '2026-03-01'::TIMESTAMP_LTZ)
	FROM PUBLIC.NUMBERS, (VALUES (TRUE), (FALSE)) d (BACK)
	WHERE N < {swaps};
	INSERT INTO LINEAGE.EDGES (SOURCE_NAME, SOURCE_DOMAIN, TARGET_NAME, TARGET_DOMAIN, KIND, FIRST_SEEN, LAST_SEEN)
	SELECT OBJECT_NAME, DOMAIN, DETAIL, DOMAIN, KIND, SEEN, SEEN FROM LINEAGE.CHANGES;

	INSERT INTO ACCOUNT_USAGE.TAG_REFERENCES (TAG_NAME, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, DOMAIN, COLUMN_NAME)
	SELECT 'PII', 'D', 'S', 'T' || N, 'COLUMN', 'C' FROM PUBLIC.NUMBERS WHERE N < {layer}`

func newLargeGraph(t testing.TB, tables, swaps int) tracing {
	a := newTracing(t, `
archive: {views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES, TAG_REFERENCES]}
checks: [{table: D.S.A, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`)
	a.SandboxOnly()
	a.Exec("CREATE DATABASE D; CREATE SCHEMA D.S; CREATE TABLE D.S.A (C INT)")
	a.record(copied("X", "Y", ""))
	a.archive()
	a.Exec(sqltext.Fill(largeGraph, sqltext.Parts{"tables": tables, "layer": tables / 25, "swaps": swaps, "numbers": max(tables, swaps)}))
	return a
}

// failCheck runs the checker, and returns all that the process allocated meanwhile, in MB.
func (a tracing) failCheck() float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	a.TickAfter(0, config.Checker)
	runtime.ReadMemStats(&after)
	a.ExpectAlerts("Downstream, nearest first: ", 1)
	return float64(after.TotalAlloc-before.TotalAlloc) / 1e6
}

func (a tracing) longestStatement() (longest int) {
	for _, statement := range a.Snowflake.Statements() {
		longest = max(longest, len(statement.SQL))
	}
	return longest
}

func (a tracing) reader() lineage.Reader {
	return lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}
}

func (a tracing) unprotected() int {
	answer, err := audit.Ask(a.T.Context(), a.reader(), audit.Tag(sqltext.Name{}), audit.Options{})
	a.Must(err)
	return len(answer.Section("unprotected").Rows)
}

func TestNightlySwapsDoNotMultiplyTheGraph(t *testing.T) {
	t.Parallel()
	const tables = 500
	a := newLargeGraph(t, tables, 730)
	a.failCheck()

	// Each table, and its copy in the latest old schema.
	a.Equal(len(a.ask("impact A").Nodes), 2*tables+1)
	a.Equal(a.unprotected(), 2*tables-tables/25)
	if longest := a.longestStatement(); longest > 20_000 {
		t.Errorf("a statement has %d bytes", longest)
	}
}

// cpu returns the processor time that some work takes, the sandbox's included.
func cpu(work func()) float64 {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	began := used()
	work()
	return (used() - began).Seconds()
}

// BenchmarkLargeGraphs compares each question's cost on a large graph with that on a tenth of it.
func BenchmarkLargeGraphs(b *testing.B) {
	for _, large := range []struct {
		name          string
		tables, swaps int
	}{{"swaps", 3000, 730}, {"edges", 100_000, 0}} {
		b.Run(large.name, func(b *testing.B) {
			tenth := newLargeGraph(b, large.tables/10, large.swaps/10).costs(large.tables / 10)
			a := newLargeGraph(b, large.tables, large.swaps)
			measure := func(unit string, value, most float64) {
				b.ReportMetric(value, unit)
				b.Logf("%.2f %s", value, unit) // a benchmark that fails reports no metric
				if value > most {
					b.Errorf("%.1f %s, where the target is %g", value, unit, most)
				}
			}
			measure("check-MB", a.failCheck(), 100)
			for question, seconds := range a.costs(large.tables) {
				b.ReportMetric(seconds, question+"-cpu-s")
				measure(question+"-x", seconds/tenth[question], 12)
			}
			measure("statement-MB", float64(a.longestStatement())/1e6, 1)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// costs asks each question, and wants its answer to reach all the tables but the first layer.
func (a tracing) costs(tables int) map[string]float64 {
	reaches := func(question string, count int) {
		if count < tables-tables/25 {
			a.T.Errorf("%s reached %d of %d tables", question, count, tables)
		}
	}
	source := report.Source{
		Reader:   a.reader(),
		Progress: func(string, int, int) {},
		Status:   func(ctx context.Context) (health.Status, error) { return health.Read(ctx, a.Env, a.State(), a.Now()) },
	}
	return map[string]float64{
		"impact": cpu(func() { reaches("impact", len(a.ask("impact A.C").Nodes)) }),
		"tag":    cpu(func() { reaches("tag", a.unprotected()) }),
		"report": cpu(func() {
			gathered, err := report.Gather(a.T.Context(), source)
			a.Must(err)
			if unread := gathered.Unread(); unread != nil {
				a.T.Error(unread.Incomplete)
			}
		}),
	}
}
