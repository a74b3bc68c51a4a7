package load_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

var merging = []string{"write: merge", "key: [shop, id]", "order_by: at", "deleted_when: {field: op, is: D}"}

// change is one record of a change file. An empty note is left out.
type change struct {
	op, shop string
	id, at   int
	note     string
}

// changes writes a file in the load's format.
func (l loading) changes(changes ...change) string {
	var records []string
	parquet := l.Env.Loads[0].Format == config.Parquet
	for _, c := range changes {
		record := fmt.Sprintf(`{"op":%q,"shop":%q,"id":%d,"at":%d,"note":%q}`, c.op, c.shop, c.id, c.at, c.note)
		if parquet {
			record = fmt.Sprintf(`('%s', '%s', %d, %d, NULLIF('%s', ''))`, c.op, c.shop, c.id, c.at, c.note)
		}
		records = append(records, strings.Replace(record, `,"note":""`, "", 1))
	}
	if parquet {
		return l.Parquet(`SELECT * FROM (VALUES ` + strings.Join(records, ", ") + `) v(op, shop, id, "at", note)`)
	}
	return strings.Join(records, "\n")
}

// expectMerged takes rows as shop|id|at|note.
func (l loading) expectMerged(want ...string) {
	l.t.Helper()
	columns := `SHOP, ID, "AT", NOTE`
	if load := l.Env.Loads[0]; load.Mode == config.Direct && load.Format == config.JSON {
		columns = "DATA:shop::VARCHAR, DATA:id::NUMBER, DATA:at::NUMBER, DATA:note::VARCHAR"
	}
	l.Expect("SELECT "+columns+" FROM EVENTS ORDER BY 1, 2, 3", want...)
}

func inEachMode(t *testing.T, settings []string, test func(l loading)) {
	t.Helper()
	for name, mode := range map[string][]string{
		"batch": nil, "stream": {"mode: stream"}, "parquet": {"mode: direct"}, "json": {"mode: direct", "format: json"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, slices.Concat(settings, mode)...)
			l.SandboxOnly()
			test(l)
		})
	}
}

// send drops a file, or posts it to a stream.
func (l loading) send(name, content string) {
	if l.Env.Loads[0].Mode == config.Stream {
		l.post(content)
	} else {
		l.drop("web/"+name, content)
	}
}

// randomChanges has few keys and orders, so that changes meet. Messages have no names to break ties by, so theirs have none.
func randomChanges(random *rand.Rand, files int, ties bool) [][]change {
	all := make([][]change, files)
	for n, unique := range random.Perm(6 * files) {
		c := change{op: "IUD"[n%3 : n%3+1], shop: []string{"a", "A"}[random.IntN(2)], id: random.IntN(5), at: unique}
		if ties {
			c.at = 8 + random.IntN(4)
		}
		if n == 0 || random.IntN(3) > 0 {
			c.note = fmt.Sprint("n", n)
		}
		all[n%files] = append(all[n%files], c)
		random.Shuffle(len(all[n%files]), func(i, j int) { all[n%files][i], all[n%files][j] = all[n%files][j], all[n%files][i] })
	}
	return all
}

// mergedByModel applies the changes one by one, by their order, then by their file's name, and then by their line.
func mergedByModel(files [][]change) []string {
	changes := slices.Concat(files...)
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	rows := map[string]string{}
	for _, c := range changes {
		key := fmt.Sprint(c.shop, "|", c.id)
		rows[key] = fmt.Sprint(key, "|", c.at, "|", cmp.Or(c.note, "NULL"))
		if c.op == "D" {
			delete(rows, key)
		}
	}
	return slices.Sorted(maps.Values(rows))
}

func TestMergeEqualsAModelInAnyOrderAndUnderFaults(t *testing.T) {
	t.Parallel()
	inEachMode(t, merging, func(l loading) {
		const files = 7
		random := rand.New(rand.NewPCG(19, uint64(len(l.t.Name()))))
		changes := randomChanges(random, files, l.Env.Loads[0].Mode != config.Stream)
		arrivals := append(random.Perm(files), random.IntN(files), random.IntN(files))
		for round := range slices.Chunk(arrivals, 3) {
			l.Advance(pastLease)
			for _, n := range round {
				l.send(fmt.Sprint(n), l.changes(changes[n]...))
			}
			fault := []wire.Fault{{Before: wire.Internal}, {After: wire.Internal}}[random.IntN(2)]
			fired := l.FailNth(config.Loader, 1+random.IntN(11), fault)
			l.Notify()
			l.Snowflake.Intercept(nil)
			l.Equal(fired(), true)
			l.recover()
		}
		l.expectMerged(mergedByModel(changes)...)
		l.Expect("SELECT COUNT(*) FROM FIRN.LOADS.QUARANTINE", "0")
		l.ExpectAlerts("emptied", 0)
	})
}

func TestMergeSurvivesAFaultAtEachStatement(t *testing.T) {
	t.Parallel()
	l := newLoading(t, merging...)
	l.batch("0", l.changes(change{"I", "a", 0, 0, "x"}))
	for n, struck := 1, true; struck; n++ {
		fired := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.batch(fmt.Sprint(n), l.changes(change{"D", "a", n - 1, n, ""}, change{"I", "a", n, n, "x"}))
		l.Snowflake.Intercept(nil)
		struck = fired()
		l.recover()
		l.expectMerged(fmt.Sprintf("a|%d|%d|x", n, n))
		l.Expect("SELECT COUNT(*) FROM FIRN.LOADS.DELETIONS", fmt.Sprint(n))
	}
	l.ExpectAlerts("emptied", 0)
}

func TestMergeRemembersDeletesAndReplacesWholeRows(t *testing.T) {
	t.Parallel()
	inEachMode(t, append([]string{"key_window: 1d"}, merging...), func(l loading) {
		load := func(name string, changes ...change) {
			l.Advance(2 * config.Day)
			l.send(name, l.changes(changes...))
			l.Notify()
		}
		load("1", change{"D", "a", 1, 10, ""}, change{"I", "a", 2, 9, "old"}, change{"I", "a", 3, 9, "gone"}, change{"D", "a", 4, 9, ""})
		load("2", change{"I", "a", 1, 9, "late"}, change{"U", "a", 2, 10, ""}, change{"D", "a", 3, 10, ""}, change{"I", "a", 4, 10, "back"})
		load("3", change{"U", "a", 3, 9, "late"}, change{"U", "a", 2, 9, "late"})
		l.expectMerged("a|2|10|NULL", "a|4|10|back")
		load("4", change{"D", "a", 2, 11, ""}, change{"D", "a", 4, 11, ""})
		l.expectMerged()
		l.ExpectAlerts("emptied", 0)
	})
}

func TestMergeTakesFewStatements(t *testing.T) {
	t.Parallel()
	inEachMode(t, merging, func(l loading) {
		load := func(name string, changes ...change) {
			l.Advance(15 * time.Minute)
			l.send(name, l.changes(changes...))
			l.Notify()
		}
		load("1", change{"I", "a", 1, 1, "x"}, change{"I", "a", 2, 1, "x"})
		l.Sent(config.Loader)
		load("2", change{"U", "a", 1, 2, "y"}, change{"D", "a", 2, 2, ""}, change{"I", "a", 3, 2, "z"})
		l.Equal(len(l.Sent(config.Loader)), map[string]int{"batch": 11, "stream": 11, "parquet": 16, "json": 15}[path.Base(l.t.Name())])
		l.expectMerged("a|1|2|y", "a|3|2|z")
	})
}

func TestMergeQuarantinesARecordWithNoKeyOrOrder(t *testing.T) {
	t.Parallel()
	inEachMode(t, merging, func(l loading) {
		content := `{"shop":"a","id":1,"at":1,"note":"x"}
{"shop":"","id":2,"at":1}
{"shop":"a","at":1}
{"shop":"a","id":4,"at":null}`
		if l.Env.Loads[0].Format == config.Parquet {
			l.Reconfigure(webLoad(append([]string{"mode: direct", "drop: [secret]"}, merging...)...))
			content = l.Parquet(`SELECT *, 'hunter2' AS secret
				FROM (VALUES ('a', 1, 1, 'x'), ('', 2, 1, ''), ('a', NULL, 1, ''), ('a', 4, NULL, '')) v(shop, id, "at", note)`)
		}
		l.send("1", content)
		l.Notify()
		l.ask(handler.Request{Action: handler.ActionReplay})
		l.expectMerged("a|1|1|x")
		l.Expect(`SELECT LINE, SPLIT_PART(REPLACE(REASON, ',', ''), ' ', 5), CONTAINS(RAW, '"shop"'), CONTAINS(RAW, 'hunter2')
			FROM FIRN.LOADS.QUARANTINE ORDER BY LINE`, "2|shop|true|false", "3|id|true|false", "4|at|true|false")
		l.Expect("SELECT RECORDS, QUARANTINED FROM FIRN.LOADS.FILES", "1|3")
	})
}

func TestMergeFollowsAKeyAndAnOrderThatWiden(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: merge", "key: id", "order_by: at", "deleted_when: {field: gone, is: true}")
	l.batch("1.csv", "id,at,gone\n1,10,True\n2,10,False\n3,soon,False\nNULL,10,False\n")
	l.batch("2.csv", "id,at,gone\n1,9.5,False\n2,10.5,False\nx,9,False\n2,never,False\n")
	l.Expect(`SELECT ID, "AT" FROM EVENTS ORDER BY ID`, "2|10.5", "x|9")
	l.Expect("SELECT FILE, LINE FROM FIRN.LOADS.QUARANTINE ORDER BY 1, 2", "web/1.csv|4", "web/1.csv|5", "web/2.csv|5")
}

func TestMergeOfParquetFollowsItsTypes(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "write: merge", "key: [id, code]", "order_by: at", "deleted_when: {field: gone, is: true}")
	file := func(rows string) string {
		return l.Parquet(`SELECT id, 'x\x22\x5C\xFF'::BLOB AS code, "at", gone FROM (VALUES ` + rows + `) v(id, "at", gone)`)
	}
	l.batch("1", file("(1, DATE '2026-01-02', true), (2, DATE '2026-01-02', false)"))
	l.batch("2", file("('1', TIMESTAMP '2026-01-01 12:00:00', false), ('2', TIMESTAMP '2026-01-02 12:00:00', false), ('a', DATE '2026-01-01', false)"))
	l.batch("3", file("('2', 'soon', true)"))
	l.Expect("SELECT ID, _FILE FROM EVENTS ORDER BY ID", "2|web/2", "a|web/2")
	l.Expect("SELECT FILE, WHOLE_FILE FROM FIRN.LOADS.QUARANTINE", "web/3|false")
}

func TestMergeKeepsTheTablesOfATemplateApart(t *testing.T) {
	t.Parallel()
	l := newLoading(t, append([]string{`table: "{{.note}}"`}, merging...)...)
	l.batch("1", l.changes(change{"D", "a", 1, 2, "x"}))
	l.batch("2", l.changes(change{"I", "a", 1, 1, "x"}, change{"I", "a", 1, 1, "y"}))
	l.Expect("SELECT (SELECT COUNT(*) FROM X), (SELECT COUNT(*) FROM Y)", "0|1")
}

func TestMergeComparesTimesAsInstants(t *testing.T) {
	t.Parallel()
	for _, mode := range [][]string{nil, {"mode: direct", "format: json"}} {
		l := newLoading(t, append(mode, "write: merge", "key: id", "order_by: at", "deleted_when: {field: op, is: D}")...)
		l.batch("1", `{"id":1,"at":"2026-01-01T10:00:00.5Z"}`+"\n"+`{"id":2,"at":"2026-01-01T10:00:00.5Z","op":"D"}`)
		l.batch("2", `{"id":1,"at":"2026-01-01T12:00:00+02:00"}`+"\n"+`{"id":2,"at":"2026-01-01T12:00:00+02:00"}`)
		l.Expect("SELECT _FILE FROM EVENTS", "web/1")
	}
}

func TestMergeComparesSequenceNumbersThatAreText(t *testing.T) {
	t.Parallel()
	for _, mode := range [][]string{nil, {"mode: direct", "format: json"}} {
		l := newLoading(t, append(mode, "write: merge", "key: id", "order_by: at")...)
		l.batch("1", `{"id":1,"at":"10"} {"id":2,"at":"0100"} {"id":3,"at":"100"} {"id":4,"at":"10/0"}`)
		l.batch("2", `{"id":1,"at":"9"} {"id":2,"at":"00FF"} {"id":3,"at":"99.5"} {"id":4,"at":"F/FF"}`)
		l.Expect("SELECT _FILE, COUNT(*) FROM EVENTS GROUP BY 1", "web/1|4")
	}
}

func TestMergeEndsTheProblemOfAStrayThatWasUpdated(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: merge", "key: id")
	l.batch("1", strings.Repeat(`{"id":1,"price":1}`, 200)+`{"id":2,"price":"free"}`)
	l.batch("2", `{"id":1,"price":2}`)
	l.ExpectAlerts("they do not fit PRICE", 1)
	l.batch("3", `{"id":2,"price":0}`)
	l.ExpectAlerts("they do not fit PRICE", 2) // the second says that it is over
}

func TestMergeWithoutAnOrderGoesByUpload(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: merge", "key: id")
	const first, second = `{"id":1,"v":"early"}` + "\n" + `{"id":1,"v":"a"}`, `{"id":1,"v":"b"}`
	l.Cloud.DropNotifications(true)
	older := l.drop("web/z", second)
	l.Advance(time.Minute)
	l.loadNow(l.drop("web/a", first))
	l.loadNow(older)
	l.Expect("SELECT V FROM EVENTS", "a")
	for _, upload := range [][2]string{{second, "b"}, {first, "a"}} {
		l.Advance(time.Minute)
		l.Equal(l.loadNow(l.drop("web/a", upload[0])).Tables[0].Updated, int64(1))
		l.Expect("SELECT V FROM EVENTS", upload[1])
	}
	l.reload()
	l.Expect("SELECT V FROM EVENTS", "a")
}

func TestMergeIntoATableThatWasAppendedTo(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", l.changes(change{"I", "a", 1, 1, "x"}, change{"U", "a", 1, 2, "x"}, change{"I", "a", 2, 1, "x"}, change{"U", "a", 2, 2, "y"}))
	l.Reconfigure(webLoad(merging...))
	l.batch("2", l.changes(change{"U", "a", 1, 3, "z"}))
	l.expectMerged("a|1|3|z", "a|2|1|x", "a|2|2|y")
	l.reload()
	l.expectMerged("a|1|3|z", "a|2|2|y")
}

func TestMergeIsPutRightOnlyAsAWhole(t *testing.T) {
	t.Parallel()
	l := newLoading(t, merging...)
	l.batch("good", l.changes(change{"I", "a", 1, 2, "x"}, change{"I", "a", 2, 2, "x"}), "outdated", l.changes(change{"I", "a", 1, 1, "x"}))
	l.batch("updates", l.changes(change{"U", "a", 1, 3, "wrong"}), "deletes", l.changes(change{"D", "a", 2, 3, ""}))
	for _, action := range []string{handler.ActionRetract, handler.ActionReload} {
		for _, file := range []string{"updates", "deletes"} {
			refusal := l.try(handler.Request{Action: action, Files: []string{file}, Apply: true}).Error
			l.Equal(strings.Contains(refusal, "firn reload web --apply"), true)
		}
	}
	l.retract("outdated")
	l.reload()
	l.expectMerged("a|1|3|wrong")

	l.Exec("TRUNCATE TABLE FIRN.PUBLIC.EVENTS")
	l.TickAfter(config.Day, config.Loader)
	l.ExpectAlerts("was emptied", 1)
	l.retract("updates", "deletes")
	l.reload()
	l.expectMerged("a|1|2|x", "a|2|2|x")
}

func TestAppendTakesAListAsItsKey(t *testing.T) {
	t.Parallel()
	inEachMode(t, []string{"key: [shop, id]"}, func(l loading) {
		l.send("1", l.changes(change{"I", "a", 1, 1, "x"}, change{"I", "A", 1, 2, "x"}, change{"I", "", 1, 3, "x"}))
		l.Notify()
		result := l.loadNow(l.drop("web/2", l.changes(change{"I", "a", 1, 4, "x"}, change{"I", "a", 2, 5, "x"}, change{"I", "", 1, 6, "x"})))
		l.Equal(result.Duplicates, int64(1))
		l.expectMerged("|1|3|x", "|1|6|x", "A|1|2|x", "a|1|1|x", "a|2|5|x")
	})
}
