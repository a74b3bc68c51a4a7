package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
)

func (l loading) retract(files ...string) load.Result {
	l.t.Helper()
	return l.ask(handler.Request{Action: handler.ActionRetract, Files: files, Apply: true}).Result
}

func (l loading) reload(files ...string) load.Result {
	l.t.Helper()
	return l.ask(handler.Request{Action: handler.ActionReload, Files: files, Apply: true}).Result
}

// expire deletes a version for good, as the bucket's lifecycle does.
func (l loading) expire(o load.Object) {
	l.t.Helper()
	_, err := l.landing.Client.DeleteObject(l.t.Context(), &s3.DeleteObjectInput{Bucket: &l.landing.Bucket, Key: &o.Key, VersionId: &o.Version})
	l.Must(err)
}

func statuses(result load.Result) (listed []string) {
	for _, f := range result.Files {
		listed = append(listed, f.File+" "+string(f.Status))
	}
	return listed
}

// ids writes a file of records with those ids, in the load's format.
func (l loading) ids(ids ...string) string {
	var records []string
	for _, id := range ids {
		if l.Env.Loads[0].Mode == config.Direct {
			records = append(records, "("+id+", 1)")
		} else {
			records = append(records, `{"id":`+strings.ToLower(id)+`,"n":1}`)
		}
	}
	if l.Env.Loads[0].Mode == config.Direct {
		return l.Parquet("FROM (VALUES " + strings.Join(records, ", ") + ") t(id, n)")
	}
	return strings.Join(records, "\n")
}

const idsByFile = "SELECT ID, _FILE FROM EVENTS ORDER BY 1 NULLS LAST, 2"

func TestRetractAndReloadKeepEachKeyOnce(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{config.Batch, config.Direct, config.Stream} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, "mode: "+mode, "key: id")
			wrong := l.ids("1", "2", "3")
			l.batch("a", wrong)
			l.batch("b", l.ids("2", "4", "5", "NULL"))
			l.batch("c", l.ids("2", "3", "4"))
			l.Exec("DELETE FROM EVENTS WHERE ID = 5") // no retraction may bring it back

			shown := l.ask(handler.Request{Action: handler.ActionRetract, Files: []string{"web/a"}}).Result
			l.Equal([]any{statuses(shown), shown.Removed}, []any{[]string{"web/a to retract"}, int64(3)})
			l.Expect("SELECT COUNT(*) FROM EVENTS", "5")

			l.Equal(l.retract("web/a").Removed, int64(3))
			retracted := []string{"2|web/b", "3|web/c", "4|web/b", "NULL|web/b"}
			l.Expect(idsByFile, retracted...)

			l.Equal(statuses(l.loadNow(l.drop("web/a", wrong))), []string{"web/a retracted"})
			l.ask(handler.Request{Action: handler.ActionSweep})
			l.Expect(idsByFile, retracted...)

			l.Advance(60 * config.Day) // past key_window
			l.Equal(statuses(l.reload("c")), []string{"web/c loaded"})
			l.Expect(idsByFile, retracted...)
			l.reload("web/a")
			l.Expect(idsByFile, "1|web/a", "2|web/b", "3|web/c", "4|web/b", "NULL|web/b")
			l.reload()
			l.Expect(idsByFile, "1|web/a", "2|web/a", "3|web/a", "4|web/b", "5|web/b", "NULL|web/b")
			l.Expect("SELECT COUNT(*), COUNT(RETRACTED_AT), COUNT(RELOADED_AT) FROM FIRN.LOADS.FILES", "3|0|3")
			l.ExpectAlerts("emptied", 0)
		})
	}
}

func TestRetractedFolderStaysOutHoweverFarItsFilesHadCome(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	cut := sandboxtest.Gzip(`{"id":9}`)[:20]
	l.batch("day/loaded", l.ids("1")+"\n{broken", "day/cut.gz", cut, "day2/good", l.ids("2"), "Day/other", l.ids("3"))
	l.drop("web/day/pending", l.ids("4"))
	l.Notify()
	l.Cloud.DropNotifications(true)
	l.drop("web/day/unannounced", l.ids("5"))
	l.Cloud.DropNotifications(false)

	result := l.retract("day/")
	l.Equal([]any{len(result.Files), result.Removed, result.Discarded}, []any{4, int64(1), int64(2)})
	l.Equal(l.tags("web/day/cut.gz"), []string{"firn=loaded"})
	l.batch("day/cut.gz", cut)
	l.ask(handler.Request{Action: handler.ActionSweep})
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.reload()
	l.reload("web/")
	l.Expect("SELECT ID FROM EVENTS ORDER BY 1", "2", "3")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
	l.TickAfter(job.Tick, config.Loader)
	l.Equal(l.states()["loader/web"], "ok")

	// A mended file loads under the old name, and is not joined by the wrong one.
	l.batch("day/loaded", l.ids("6"))
	l.reload("web/day/")
	l.Expect("SELECT ID FROM EVENTS ORDER BY 1", "2", "3", "4", "5", "6")
}

func TestCorrectionRefusesAKeyThatNamesNoFile(t *testing.T) {
	t.Parallel()
	l := newLoads(t, "loads: [{name: web, table: EVENTS}, {name: app}]")
	l.drop("app/x", l.ids("9"))
	l.batch("a", l.ids("1"))
	for _, action := range []string{handler.ActionRetract, handler.ActionReload} {
		for _, key := range []string{"web/typo", "web/A", "web/%", "web", "app/x", "app/"} {
			response := l.try(handler.Request{Action: action, Files: []string{"web/a", key}, Apply: true})
			l.Equal(strings.Contains(response.Error, "no file "+key), true)
		}
	}
	l.Expect("SELECT COUNT(*), COUNT(RETRACTED_AT), COUNT(RELOADED_AT) FROM FIRN.LOADS.FILES", "2|0|0")
	l.Equal(l.Alerts(), []string(nil))
}

func TestRetractAMessage(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream", "key: id")
	l.Must(l.hand("m1", l.ids("1", "2")))
	l.Must(l.hand("m2", l.ids("2", "3"), "cut", `[{"id":4}`))
	l.Equal(statuses(l.retract("sqs:web/m1", "sqs:web/cut")), []string{"sqs:web/m2 kept", "sqs:web/cut retracted", "sqs:web/m1 retracted"})
	l.Advance(40 * config.Day)
	l.Must(l.hand("m3", l.ids("5")))
	l.Must(l.hand("m1", l.ids("1", "2"), "cut", `[{"id":4}`))
	l.Equal(statuses(l.reload()), []string{"sqs:web/ kept"})
	l.Expect("SELECT ID FROM EVENTS ORDER BY 1", "3", "5")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
}

func TestReloadReadsUnderTodaysSettings(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	gone := l.drop("web/gone", `{"id":1,"ip":"x"}`)
	l.batch("twice", `{"id":2,"ip":"x"}`+"\n{broken")
	l.batch("twice", `{"id":3,"ip":"x"}`, "big", `{"id":4,"ip":"`+strings.Repeat("x", 2000)+`"}`, "latin.csv", "id,name\n5,Jos\xe9\n")
	l.expire(gone)

	l.Reconfigure(webLoad("drop: [ip]", "max_file_size: 1KiB", "encoding: latin1"))
	result := l.reload()
	l.Equal([]any{result.Kept, result.Removed}, []any{int64(2), int64(2)})
	l.Expect("SELECT ID, IP IS NULL FROM EVENTS ORDER BY 1", "1|false", "2|true", "3|true", "4|false", "5|true")
	l.Expect("SELECT FILE, LINE FROM FIRN.LOADS.QUARANTINE", "web/twice|2")

	l.Reconfigure(webLoad(`table: "T{{.id}}"`, "encoding: latin1"))
	l.reload("twice")
	l.reload("twice")
	l.retract("big")
	l.Expect("SELECT (SELECT COUNT(*) FROM T2), (SELECT COUNT(*) FROM T3), COUNT(*) FROM EVENTS", "1|1|5")
	l.retract("twice")
	l.Expect("SELECT (SELECT COUNT(*) FROM T2), COUNT(*) FROM T3", "0|0")
}

func TestReloadKeepsAKeyThatCameBackAfterItsWindow(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "key: id", "key_window: 1h")
	for _, day := range []string{"1", "2"} {
		l.Advance(config.Day)
		l.batch(day, l.ids("7"), day+"-again", l.ids("7"))
	}
	for _, files := range [][]string{{"1"}, nil, {"2", "1-again"}, nil} {
		l.reload(files...)
		l.Expect(idsByFile, "7|web/1", "7|web/2")
	}
	l.retract("1")
	l.Expect(idsByFile, "7|web/1-again", "7|web/2")
}

func TestReloadGoesOnWhereItsTimeRanOut(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", l.ids("1"))
	l.batch("b", l.ids("2"))
	l.Exec("TRUNCATE TABLE EVENTS; UPDATE FIRN.LOADS.FILES SET BYTES = 1e9") // a batch each
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if s.SQL == "COMMIT" {
			l.Advance(job.Timeout * 3 / 10)
		}
		return wire.Fault{}
	})
	first := l.reload()
	second := l.ask(handler.Request{Action: handler.ActionReload, Apply: true, After: first.Resume}).Result
	l.Equal([]any{statuses(first), first.Unfinished}, []any{[]string{"web/a loaded"}, true})
	l.Equal([]any{statuses(second), second.Unfinished}, []any{[]string{"web/b loaded"}, false})
	l.Expect(idsByFile, "1|web/a", "2|web/b")
}

// A fault before a statement would leave what one after the previous statement does.
func TestCorrectionsSurviveAFaultAtEachStatement(t *testing.T) {
	t.Parallel()
	for _, action := range []string{handler.ActionRetract, handler.ActionReload} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			newLoading(t, "key: id").faultEachStatement(action, wire.Fault{After: wire.Internal})
		})
	}
}

// faultEachStatement has records with no key in both files, since a key would hide a double load.
func (l loading) faultEachStatement(action string, fault wire.Fault) {
	n := 0
	for struck := true; struck; {
		n++
		own, shared := fmt.Sprint(2*n), fmt.Sprint(2*n+1)
		a, b := fmt.Sprintf("web/%d/a", n), fmt.Sprintf("web/%d/b", n)
		l.loadNow(l.drop(a, l.ids(own, shared, "NULL")+"\n{broken"), l.drop(b, l.ids(shared, "NULL")))
		state := fmt.Sprintf(`SELECT SUM(IFF(_FILE = '%s', 1, 0)), COUNT_IF(ID = %s), COUNT_IF(_FILE = '%s' AND ID IS NULL),
			(SELECT COUNT(*) FROM FIRN.LOADS.QUARANTINE WHERE FILE = '%s') FROM EVENTS`, a, shared, b, a)

		request := handler.Request{Action: action, Files: []string{a}, Apply: true}
		fired := l.FailNth(config.Loader, n, fault)
		failed := l.try(request).Error != ""
		l.Snowflake.Intercept(nil)
		struck = fired()
		if between := strings.Join(l.Rows(state)[0], "|"); !strings.Contains("3|1|1|1 2|1|1|1 0|1|1|0", between) {
			l.t.Errorf("statement %d left %s", n, between)
		}
		l.Advance(pastLease)
		if failed {
			l.ask(request)
		}
		l.Expect(state, map[string]string{handler.ActionRetract: "0|1|1|0", handler.ActionReload: "3|1|1|1"}[action])
	}
	if n < 15 {
		l.t.Errorf("only %d statements were tried", n)
	}
	l.ExpectAlerts("emptied", 0)
}

func TestAnEmptiedTableIsAStandingProblem(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	expectState := func(want string) { t.Helper(); l.Equal(l.states()["loader/web"], want) }
	l.batch("a", l.ids("1", "2"))
	l.Exec("DELETE FROM EVENTS WHERE ID = 1")
	l.batch("b", l.ids("3"))
	expectState("ok")

	l.Exec("TRUNCATE TABLE EVENTS")
	l.batch("c", l.ids("4", "5", "6"))
	l.batch("d", l.ids("7"))
	l.reload("a")
	expectState("needs attention")
	l.ExpectAlerts("firn reload --env local web --apply", 1)
	l.reload()
	expectState("ok")
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT ID) FROM EVENTS", "7|7")

	l.Exec("ALTER TABLE EVENTS RENAME TO ELSEWHERE")
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
	expectState("needs attention")
	l.Exec("ALTER TABLE ELSEWHERE RENAME TO EVENTS")
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
	expectState("ok")

	l.Exec("DROP TABLE EVENTS")
	l.retract("a")
	expectState("needs attention")
	l.retract("web/")
	expectState("ok")
}

func TestARenamedLoadKeepsItsQuarantine(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"web", "site"} {
		l := newLoading(t)
		l.batch("a", l.ids("1")+"\n{\"id\":2", "cut.gz", sandboxtest.Gzip("{}")[:12])
		l.Reconfigure("loads: [{name: site, table: EVENTS, prefix: " + prefix + "}]")
		l.TickAfter(time.Hour, config.Loader)
		l.Expect("SELECT LOAD_NAME, FILE FROM FIRN.LOADS.QUARANTINE ORDER BY 2", "site|web/a", "site|web/cut.gz")
		l.Equal(l.states()["loader/site"], "needs attention")

		l.Exec("UPDATE FIRN.LOADS.QUARANTINE SET RAW = RAW || '}'")
		l.Call(config.Loader, handler.Request{Action: handler.ActionDiscard, Load: "site", Files: []string{"web/cut.gz"}}, nil)
		l.Call(config.Loader, handler.Request{Action: handler.ActionReplay, Load: "site"}, nil)
		l.Expect("SELECT ID FROM EVENTS ORDER BY 1", "1", "2")
		l.Equal(l.states()["loader/site"], "ok")
	}
}

func TestARemovedLoadsQuarantineCanBeDiscarded(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", "{broken")
	l.Reconfigure("loads: [{name: other}]")
	l.TickAfter(time.Hour, config.Loader)
	l.Equal(l.ask(handler.Request{Action: handler.ActionDiscard, Files: []string{"a"}}).Discarded, int64(1))
}

func TestAFileThatLeavesQuarantineMayExpire(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "keep_quarantine: 1d")
	cut := sandboxtest.Gzip("{}")[:12]
	l.batch("discarded", cut, "expired", cut)
	l.ask(handler.Request{Action: handler.ActionDiscard, Files: []string{"discarded"}})
	l.Equal([][]string{l.tags("web/discarded"), l.tags("web/expired")}, [][]string{{"firn=loaded"}, nil})
	l.TickAfter(3*config.Day, config.Loader)
	l.Equal(l.tags("web/expired"), []string{"firn=loaded"})
}

func TestReloadFillsATableThatAPersonMade(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", `{"price":10.49}`)
	l.Exec("CREATE OR REPLACE TABLE EVENTS (PRICE NUMBER(12,2))")
	l.reload()
	l.Expect("SELECT PRICE, _FILE FROM EVENTS", "10.49|web/1")
}

func TestReloadWidensATableThatItMakesAnew(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", `{"id":1}`, "2", `{"id":"ord_2"}`)
	l.Exec("DROP TABLE EVENTS")
	l.reload("1")
	l.reload("2")
	l.Expect("SELECT ID, _UNMAPPED_DATA FROM EVENTS ORDER BY 1", "1|NULL", "ord_2|NULL")
}

func TestAFileRetractedBeforeItLoadsChangesNoColumn(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", `{"price":10}`)
	l.drop("web/wrong", `{"price":"ten","other":1}`)
	l.Notify()
	l.retract("wrong")
	l.batch("2", `{"price":20}`)
	l.expectColumns("PRICE NUMBER(38,0)")
	l.Expect("SELECT SUM(PRICE) FROM EVENTS", "30")
}
