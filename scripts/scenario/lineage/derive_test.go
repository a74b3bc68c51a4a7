package lineage_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/quality"
	"firn/shared/sqltext"
)

func isDerivation(s wire.Statement) bool { return strings.HasSuffix(s.Tag, ":lineage") }

// wantDerivedOnce checks that no edge is doubled, and that each archived row was read once.
func (a tracing) wantDerivedOnce() {
	a.T.Helper()
	a.Expect(`SELECT (SELECT COUNT(*) FROM FIRN.LINEAGE.EDGES) - (SELECT COUNT(*) FROM (SELECT DISTINCT SOURCE_NAME, SOURCE_COLUMN, TARGET_NAME, TARGET_COLUMN FROM FIRN.LINEAGE.EDGES)),
		(SELECT COUNT(*) FROM FIRN.LINEAGE.EDGE_DAYS) - (SELECT COUNT(*) FROM (SELECT DISTINCT SOURCE_NAME, SOURCE_COLUMN, TARGET_NAME, TARGET_COLUMN, SEEN_ON FROM FIRN.LINEAGE.EDGE_DAYS)),
		(SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.ACCESS_HISTORY) - (SELECT SUM(ROWS_READ) FROM FIRN.LINEAGE.PROGRESS WHERE TABLE_NAME LIKE '%ACCESS_HISTORY')`, "0|0|0")
}

func TestLineageFollowsBatchesAndNotTime(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	a.record(copied("A", "B", "2026-03-01"), accessRow{id: "filled in later", day: "2026-03-01"})
	a.archive()
	a.record(copied("B", "LATE", "2025-05-01"), copied("A", "B", "2025-05-01"))
	a.TickAfter(config.Day, config.Archiver)
	a.want("impact A", "B 1, LATE 2")
	a.Expect("SELECT DISTINCT FIRST_SEEN, QUERY_ID FROM FIRN.LINEAGE.EDGES WHERE TARGET_NAME = 'D.S.B'", "2025-05-01T00:00:00Z|A>B@2026-03-01")
	a.wantDerivedOnce()

	// What is derived is not read again: an edit behind the archiver's back goes unseen.
	a.Exec(`UPDATE FIRN.ACCOUNT_USAGE.ACCESS_HISTORY SET USER_NAME = 'EDITED' WHERE USER_NAME = 'ETL';
		DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY WHERE USER_NAME = 'ETL';
		UPDATE SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY SET OBJECTS_MODIFIED = PARSE_JSON('` + copied("A", "FILLED", "").modified + `')`)
	a.archive()
	a.want("impact A", "B 1, FILLED 1, LATE 2")
	a.Expect("SELECT DISTINCT USER_NAME FROM FIRN.LINEAGE.READS", "ETL")

	a.ExpectSilence(func() { a.TickAfter(job.Tick, config.Archiver) })

	// Forgetting the progress derives everything again, and doubles nothing.
	a.Exec("DELETE FROM FIRN.LINEAGE.PROGRESS")
	a.wantReasons(a.ask("impact A"), "lineage is behind", "lineage is behind")
	a.archive()
	a.wantDerivedOnce()
}

func TestLineageDerivesAdoptedRows(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "archive: {target: OLD.AUDIT, views: [{name: ACCESS_HISTORY, exclude: [OBJECT_MODIFIED_BY_DDL]}]}")
	a.Exec(`CREATE TABLE OLD.AUDIT.ACCESS_HISTORY AS
		SELECT 'q' AS QUERY_ID, '2021-01-01'::TIMESTAMP_LTZ AS QUERY_START_TIME, '` + copied("A", "B", "").modified + `' AS OBJECTS_MODIFIED`)
	a.archive()
	a.want("impact A.C @..2021-01-01", "B.C 1")
}

func TestLineageSurvivesAFaultAtEveryStatement(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "archive: {views: [ACCESS_HISTORY]}")
	faults := []wire.Fault{{Before: wire.Internal}, {After: wire.Internal}}
	a.record(copied("T0", "T1", ""))
	a.archive()
	var chain int
	for chain = 1; ; chain++ {
		a.record(copied(fmt.Sprint("T", chain), fmt.Sprint("T", chain+1), ""))
		var sent atomic.Int64
		a.Snowflake.Intercept(func(s wire.Statement) (fault wire.Fault) {
			if isDerivation(s) && sent.Add(1) == int64(chain) {
				fault = faults[chain%2]
				if s.SQL == "COMMIT" {
					fault = faults[1]
				}
			}
			return fault
		})
		response, err := a.tryArchive()
		a.Must(err)
		if sent.Load() < int64(chain) {
			break
		}
		if len(response.Problems) != 1 || response.Views[0].Incomplete() {
			t.Fatalf("a fault at statement %d gave %+v", chain, response)
		}
		if answer := a.ask("impact T0"); len(answer.Nodes) <= chain && !slices.ContainsFunc(answer.Incomplete, func(reason string) bool { return strings.Contains(reason, "behind") }) {
			t.Errorf("after a fault at statement %d the answer lacks nodes, and says only %q", chain, answer.Incomplete)
		}
		a.ExpectSilence(func() { a.TickAfter(21*time.Minute, config.Archiver) }) // past the lease
	}
	if got := len(a.ask("impact T0.C").Nodes); got != chain+1 || chain < 10 {
		t.Errorf("reached %d columns of %d", got, chain+1)
	}
	a.wantDerivedOnce()
}

func TestLineageGoesOnInALargeBatchAtTheNextTick(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "archive: {views: [ACCESS_HISTORY]}")
	a.archive()
	var rows []accessRow
	for i := range 20 {
		rows = append(rows, copied("A", fmt.Sprint("B", i), ""))
	}
	a.record(rows...)
	// As if the coming batch had been found too large for one step.
	a.Exec(`INSERT INTO FIRN.LINEAGE.PROGRESS (TABLE_NAME, STEP, AFTER_BATCH, THROUGH_BATCH, PART, PARTS)
		SELECT MAX(TABLE_NAME), 2, 0, MAX(BATCH) + 1, 0, 2 FROM FIRN.ARCHIVE.BATCHES`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var commits atomic.Int64
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if isDerivation(s) && s.SQL == "BEGIN" && commits.Add(1) == 2 {
			cancel()
		}
		return wire.Fault{}
	})
	_ = a.Invoke(ctx, config.Archiver, map[string]string{"action": "archive"}, nil) // it is cut short
	half := a.ask("impact A")
	a.wantReasons(half, "is not archived", "lineage is behind")
	if len(half.Nodes) == 0 || len(half.Nodes) == len(rows) {
		t.Errorf("one part of two gave %d of %d edges", len(half.Nodes), len(rows))
	}
	a.TickAfter(21*time.Minute, config.Archiver)
	if got := len(a.ask("impact A").Nodes); got != len(rows) {
		t.Errorf("the next tick left %d of %d edges", got, len(rows))
	}
}

func TestLineageRefusesAStepThatAnotherRunTook(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "archive: {views: [ACCESS_HISTORY]}")
	a.record(copied("A", "B", ""))
	var held atomic.Bool
	var overlapping, overtaking []string
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if isDerivation(s) && s.SQL == "BEGIN" && held.CompareAndSwap(false, true) {
			response, _ := a.tryArchive()
			overlapping = response.Problems
			a.Advance(time.Hour) // the lease runs out under a run that is still alive
			response, _ = a.tryArchive()
			overtaking = response.Problems
		}
		return wire.Fault{}
	})
	response, err := a.tryArchive()
	a.Must(err)
	if len(overlapping) != 1 || len(overtaking) != 0 || !strings.Contains(fmt.Sprint(response.Problems), "another run derived") {
		t.Errorf("the run under the lease said %q, the one after it %q, and the straggler %q", overlapping, overtaking, response.Problems)
	}
	a.wantDerivedOnce()
}

func TestFailedCheckNamesWhatIsDownstream(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews+"checks: [{table: D.S.A, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]")
	a.Exec("CREATE DATABASE D; CREATE SCHEMA D.S; CREATE TABLE D.S.A (C INT)")
	a.record(copied("A", "B", ""))
	a.depend("B", "V")
	a.archive()

	// While the failure lasts, its alert keeps the names, and lineage is read once a day.
	for _, run := range []struct {
		after time.Duration
		reads bool
	}{{0, true}, {time.Hour, false}, {config.Day, true}} {
		a.TickAfter(run.after, config.Checker)
		a.Equal(slices.ContainsFunc(a.Sent(config.Checker), func(s wire.Statement) bool { return strings.Contains(s.SQL, `"LINEAGE"`) }), run.reads)
		record, err := job.ReadRecord[quality.State](t.Context(), a.State(), string(config.Checker))
		a.Must(err)
		alerts, err := json.Marshal(record.Problems)
		a.Must(err)
		a.Equal(strings.Count(string(alerts), "Downstream, nearest first: D.S.B, D.S.V."), 1)
	}
}

// BenchmarkImpact derives a cyclic graph of 100,000 edges from ACCESS_HISTORY, and
// times a question that reaches all of it against fetching the edges.
func BenchmarkImpact(b *testing.B) {
	const tables, fanOut, rounds = 20_000, 5, 5
	// The first edge of each table makes a ring, and the others scatter.
	target := func(table, edge int) int { return (table + 1 + edge*3999 + min(edge, 1)*(table*table%3998)) % tables }
	a := newTracing(b, lineageViews)
	fill := func(count int, day string) {
		a.Rows(sqltext.Fill(`
			INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME, USER_NAME, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED)
			SELECT '{day}/' || N, '{day}', 'USER_' || (T % 50), PARSE_JSON('[{"objectDomain":"Table","objectName":"D.S.T' || T || '"}]'),
			  PARSE_JSON('[{"objectDomain":"Table","objectName":"D.S.T' || ((T + 1 + E * 3999 + LEAST(E, 1) * (T * T % 3998)) % {tables}) || '"}]')
			FROM (
			  SELECT N, N % {tables} AS T, FLOOR(N / {tables})::INT AS E
			  FROM (SELECT SEQ8() AS N FROM TABLE(GENERATOR(ROWCOUNT => {count})))
			)`, sqltext.Parts{"day": day, "tables": tables, "count": count}))
	}
	timed := func(work func()) time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
	fill(tables*fanOut, "2026-03-01")
	b.ReportMetric(timed(a.archive).Seconds(), "archive+derive-s")

	distances, queue := map[string]int{"D.S.T0": 0}, []int{0}
	for ; len(queue) > 0; queue = queue[1:] {
		for edge := range fanOut {
			next := target(queue[0], edge)
			if _, seen := distances[fmt.Sprint("D.S.T", next)]; !seen {
				distances[fmt.Sprint("D.S.T", next)], queue = distances[fmt.Sprint("D.S.T", queue[0])]+1, append(queue, next)
			}
		}
	}

	var answer *lineage.Answer
	var fetches, impacts []time.Duration
	for range rounds {
		fetches = append(fetches, timed(func() {
			edges, err := a.person.Query(b.Context(), "SELECT * FROM FIRN.LINEAGE.EDGES")
			a.Must(err)
			if len(edges.Rows) != tables*fanOut {
				b.Fatalf("derived %d edges, want %d", len(edges.Rows), tables*fanOut)
			}
		}))
		impacts = append(impacts, timed(func() { answer = a.ask("impact T0") }))
	}
	if len(answer.Nodes) != len(distances)-1 || slices.ContainsFunc(answer.Nodes, func(n lineage.Node) bool { return n.Distance != distances[n.Name] }) {
		b.Errorf("impact's %d nodes differ from the %d of a breadth-first search", len(answer.Nodes), len(distances)-1)
	}
	slices.Sort(fetches)
	slices.Sort(impacts)
	ratio := impacts[rounds/2].Seconds() / fetches[rounds/2].Seconds()
	if ratio > 3 {
		b.Errorf("impact took %v, %.1f times the %v of fetching the edges; want at most 3", impacts[rounds/2], ratio, fetches[rounds/2])
	}

	fill(100, "2026-03-02")
	chain := make([]accessRow, 1000)
	for i := range chain {
		chain[i] = copied(fmt.Sprint("C", i), fmt.Sprint("C", i+1), "2026-03-02")
	}
	a.record(chain...)
	a.archive()
	read := a.Int("SELECT MAX_BY(ROWS_READ, STEP) FROM FIRN.LINEAGE.PROGRESS WHERE TABLE_NAME LIKE '%ACCESS_HISTORY'")
	if read != 1100 {
		b.Errorf("the derivation read %d rows, of which 1100 were new", read)
	}
	statements := func(question string, depth int) int {
		before := len(a.Snowflake.Statements())
		if got := len(a.ask(question).Nodes); got != depth {
			b.Errorf("%s reached %d nodes, want %d", question, got, depth)
		}
		return len(a.Snowflake.Statements()) - before
	}
	shallow, deep := statements("impact C999", 1), statements("impact C0", 1000)
	if deep != shallow {
		b.Errorf("depth 1 took %d statements, and depth 1000 took %d", shallow, deep)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(fetches[rounds/2].Milliseconds()), "fetch-ms")
	b.ReportMetric(float64(impacts[rounds/2].Milliseconds()), "impact-ms")
	b.ReportMetric(ratio, "x-fetch")
	b.ReportMetric(float64(deep), "statements")
	b.ReportMetric(float64(read), "rows-read-next-run")
}
