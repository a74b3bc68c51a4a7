package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/load"
)

// snapshot uploads a file with those ids, a minute after the last.
func (l loading) snapshot(name string, ids ...string) load.Object {
	l.Advance(time.Minute)
	return l.drop("web/"+name, l.ids(ids...))
}

func (l loading) expectIDs(want ...string) {
	l.t.Helper()
	l.Expect("SELECT ID FROM EVENTS ORDER BY ID", want...)
}

func TestReplaceKeepsTheNewestUpload(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mode: batch", "mode: direct"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, "write: replace", mode)
			l.Cloud.DropNotifications(true)
			late, older, newer := l.snapshot("z", "7"), l.snapshot("y", "8"), l.snapshot("daily", "1", "2")
			l.Equal(statuses(l.loadNow(newer, older)), []string{"web/daily loaded", "web/y superseded"})
			l.Equal(statuses(l.loadNow(late)), []string{"web/z superseded"})
			l.Advance(time.Minute)
			result := l.loadNow(l.drop("web/empty", ""), l.drop("web/broken", `{"id": `))
			l.Equal(statuses(result), []string{"web/empty loaded", "web/broken quarantined"})
			l.expectIDs("1", "2")

			l.Equal(l.loadNow(l.snapshot("daily", "3")).Tables[0].Deleted, int64(2))
			l.loadNow(newer)
			l.expectIDs("3")
			again := l.snapshot("daily", "1", "2")
			l.Equal(again.ETag, newer.ETag)
			l.loadNow(again)
			l.expectIDs("1", "2")

			first, between, last := l.snapshot("daily", "4"), l.snapshot("other", "5"), l.snapshot("daily", "4")
			l.loadNow(last, between, first)
			l.expectIDs("4")
			l.ExpectAlerts("emptied", 0)
		})
	}
}

func TestReplaceReturnsToAnEarlierStateWithoutVersions(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mode: batch", "mode: direct"} {
		l := newLoading(t, "write: replace", "bucket: lake", mode)
		l.SandboxOnly()
		for _, id := range []string{"1", "2", "1"} {
			l.Advance(15 * time.Minute)
			l.put("lake", "web/daily", l.ids(id))
			l.Notify()
			l.expectIDs(id)
		}
	}
}

func TestReplaceIsWholeAtEachStatement(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: replace")
	l.batch("daily", l.ids("0", "0"))
	for n, struck := 1, true; struck; n++ {
		id := fmt.Sprint(n)
		fired := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.batch("daily", l.ids(id, id))
		l.Snowflake.Intercept(nil)
		struck = fired()
		l.Expect("SELECT COUNT(*), COUNT(DISTINCT ID) FROM EVENTS", "2|1")
		l.recover()
		l.expectIDs(id, id)
	}
	l.ExpectAlerts("emptied", 0)
}

func TestReplaceReplaysOnlyIntoItsOwnSnapshot(t *testing.T) {
	t.Parallel()
	settings := []string{"write: replace", "key: id"}
	l := newLoading(t, append(settings, "columns: {id: number}")...)
	l.batch("1", l.ids("1", `"a"`))
	l.batch("2", l.ids("2", `"b"`))
	l.Reconfigure(webLoad(settings...))
	l.retype("EVENTS", "ID", "text")
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.expectIDs("2", "b")
}

func TestReplaceGoesBackOnARetraction(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: replace")
	for _, id := range []string{"1", "2", "3"} {
		l.batch(id, l.ids(id))
	}
	l.retract("3")
	l.expectIDs("2")
	l.Equal(strings.Contains(l.try(handler.Request{Action: handler.ActionReload, Files: []string{"1"}, Apply: true}).Error, "web/2"), true)

	l.Exec("TRUNCATE TABLE FIRN.PUBLIC.EVENTS")
	l.TickAfter(config.Day, config.Loader)
	l.ExpectAlerts("was emptied", 1)
	l.Equal(statuses(l.reload()), []string{"web/3 retracted", "web/2 loaded"})
	l.expectIDs("2")
	l.reload("3")
	l.expectIDs("3")
}

func TestReplaceTakesNoColumnOrTypeFromAnOlderSnapshot(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mode: batch", "mode: direct"} {
		l := newLoading(t, "write: replace", mode)
		l.Cloud.DropNotifications(true)
		odd := `{"id":"x","old":1}`
		if mode == "mode: direct" {
			odd = l.Parquet(`SELECT 'x' AS id, 1 AS old`)
		}
		late, older := l.drop("web/late", odd), l.drop("web/older", odd)
		l.Equal(statuses(l.loadNow(older, l.snapshot("newer", "1"))), []string{"web/older superseded", "web/newer loaded"})
		l.Equal(statuses(l.loadNow(late)), []string{"web/late superseded"})
		l.Expect(`SELECT COLUMN_NAME, DATA_TYPE FROM FIRN.INFORMATION_SCHEMA.COLUMNS
			WHERE TABLE_NAME = 'EVENTS' AND COLUMN_NAME IN ('ID', 'OLD')`, "ID|NUMBER")
		l.Expect("SELECT FILE, RECORDS FROM FIRN.LOADS.FILES ORDER BY 1", "web/late|1", "web/newer|1", "web/older|1")
		l.Equal(l.Alerts(), []string(nil))
	}
}

func TestReplaceLoadsAnOlderSnapshotIfTheNewestWasRetracted(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: replace", "key: id")
	l.batch("wrong", l.ids("9"))
	l.retract("wrong")
	l.Advance(time.Minute)
	right := l.drop("web/right", `{"id":1,"new":1}`)
	l.Equal(statuses(l.loadNow(right, l.snapshot("wrong", "9"))), []string{"web/right loaded", "web/wrong retracted"})
	l.expectIDs("1")
}

func TestReplaceEndsTheProblemsOfOlderSnapshots(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "write: replace")
	l.batch("daily", strings.Repeat(`{"id":1}`, 200)+`{"id":"stray"}`)
	l.batch("daily", `[{"id":`)
	l.ExpectAlerts("they do not fit ID", 1)
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE", "web/daily")
	l.batch("daily", l.ids("2"))
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
	l.ExpectAlerts("they do not fit ID", 2) // the second says that it is over
}

func TestReplaceTakesAnOverwrittenSnapshotForSuperseded(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "write: replace")
	l.Cloud.DropNotifications(true)
	overwritten, newer := l.snapshot("daily", "1"), l.snapshot("daily", "2")
	l.Equal(statuses(l.loadNow(overwritten)), []string{"web/daily superseded"})
	l.loadNow(newer)
	l.expectIDs("2")
	l.Equal(l.Alerts(), []string(nil))
}

func TestSweepFindsASnapshotThatReturnsWithoutVersions(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mode: batch", "mode: direct"} {
		l := newLoading(t, "write: replace", "bucket: lake", mode)
		l.SandboxOnly()
		l.Cloud.DropNotifications(true)
		for _, id := range []string{"1", "2", "1"} {
			l.put("lake", "web/daily", l.ids(id))
			l.TickAfter(config.Day, config.Loader)
			l.expectIDs(id)
		}
		l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
	}
}
