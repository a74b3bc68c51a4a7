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
