package load_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/store"
)

// pastLease is long enough for any lease and any back-off to run out.
const pastLease = job.Timeout + job.LeaseMargin + time.Minute

// round drops what takes every path through a batch: good records, a bad one, a
// corrupt file, and a new column. There is no key, which would hide a double load.
func (l loading) round(n int) {
	l.Advance(pastLease)
	l.drop(fmt.Sprintf("web/%d/good", n), fmt.Sprintf(`{"round":%d,"n":1,"new%d":true}`+"\n{broken\n"+`{"round":%d,"n":2}`, n, n, n))
	l.drop(fmt.Sprintf("web/%d/cut.gz", n), sandboxtest.Gzip(`{"round":-1}`)[:20])
}

func (l loading) recover() {
	l.t.Helper()
	l.Advance(pastLease)
	l.Notify()
	l.TickAfter(0, config.Loader)
	l.Equal(l.Keys(l.State(), "loads/web/pending/"), []string(nil))
}

func (l loading) expectRounds(rounds int) {
	l.t.Helper()
	twice, once := fmt.Sprintf("%d|%d", 2*rounds, 2*rounds), fmt.Sprintf("%d|%d", rounds, rounds)
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT ROUND * 10 + N) FROM FIRN.PUBLIC.EVENTS", twice)
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT FILE) FROM FIRN.LOADS.QUARANTINE", twice)
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT FILE) FROM FIRN.LOADS.FILES", once)
	for n := 1; n <= rounds; n++ {
		if !strings.Contains(fmt.Sprint(l.Cloud.Published()), fmt.Sprintf("web/%d/", n)) {
			l.t.Errorf("nobody was told what round %d quarantined", n)
		}
	}
}

func TestLoadSurvivesAFaultAtEachStatement(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]wire.Fault{"before": {Before: wire.Internal}, "after": {After: wire.Internal}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, "keep_quarantine: 1y")
			l.batch("none", "")
			l.Exec("DELETE FROM FIRN.LOADS.FILES")
			n := 1
			for ; ; n++ {
				l.round(n)
				fired := l.FailNth(config.Loader, n, fault)
				l.Notify()
				l.Snowflake.Intercept(nil)
				if l.recover(); !fired() {
					break
				}
			}
			if n < 10 {
				t.Errorf("only %d statements were tried", n)
			}
			l.expectRounds(n)
		})
	}
}

// The first batch also makes the loader's own tables, so each fault needs an empty account.
func TestLoadSurvivesAFaultInItsFirstBatch(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for n, fired := 1, true; fired; n++ {
		for _, table := range []string{"PUBLIC.EVENTS", "LOADS.FILES", "LOADS.QUARANTINE", "LOADS._FENCE", "LOADS._MIGRATIONS"} {
			l.Exec("DROP TABLE IF EXISTS FIRN." + table)
		}
		for _, fence := range l.fences() {
			l.Exec("DROP TABLE " + fence)
		}
		l.Advance(pastLease)
		l.drop("web/1", `{"n":1}`)
		struck := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.Notify()
		l.Snowflake.Intercept(nil)
		fired = struck()
		l.recover()
		l.Expect("SELECT COUNT(*), (SELECT COUNT(*) FROM FIRN.LOADS._FENCE) FROM FIRN.PUBLIC.EVENTS", "1|1")
	}
}

// A fault that lasts is a crash: nothing that the run does afterwards reaches AWS.
func TestLoadSurvivesACrashAtEachAWSCall(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]bool{"before": false, "after": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, "keep_quarantine: 1y", "sweep: 0 0 1 1 * UTC")
			l.TickAfter(0, config.Loader)
			n := 1
			for ; ; n++ {
				l.round(n)
				disarm := l.Cloud.Inject(cloud.Fault{Nth: n, After: after, Lasting: true, Match: func(c cloud.Call) bool {
					return c.Principal == string(config.Loader) && !strings.HasPrefix(c.Action, "secretsmanager")
				}})
				_ = l.Deliver(t.Context())
				struck := disarm()
				if l.recover(); !struck {
					break
				}
			}
			if n < 20 {
				t.Errorf("only %d calls were tried", n)
			}
			l.expectRounds(n)
		})
	}
}

func TestLoadFourAtOnceWithDuplicates(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "every: 0")
	var objects []load.Object
	for n := range 12 {
		objects = append(objects, l.drop(fmt.Sprint("web/", n), fmt.Sprintf(`{"n":%d,"only%d":1}`, n, n)))
	}
	var racing sync.WaitGroup
	for i := range 4 {
		racing.Go(func() {
			for j := range 4 {
				first := 3 * ((i + j) % 4)
				if response := l.try(handler.Request{Action: handler.ActionLoad, Objects: objects[first : first+3]}); response.Error != "" && !response.Busy {
					t.Error(response.Error)
				}
			}
		})
	}
	racing.Wait()
	l.recover()
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT N), (SELECT COUNT(*) FROM FIRN.LOADS.FILES) FROM FIRN.PUBLIC.EVENTS", "12|12|12")
}

func TestLoadWaitsForALateCommit(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("0", `{"n":0}`)

	// The first writer's COMMIT is held until its successor stands at the fence.
	held, arrive := make(chan struct{}), make(chan struct{})
	var commits, fences atomic.Int32
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if s.SQL == "COMMIT" && commits.Add(1) == 1 {
			close(held)
			<-arrive
		}
		if strings.Contains(s.SQL, "_FENCE") && fences.Add(1) == 2 {
			time.AfterFunc(50*time.Millisecond, func() { close(arrive) }) // time enough to load twice, were there no fence
		}
		return wire.Fault{}
	})
	object := l.drop("web/1", `{"n":1}`)
	var straggler sync.WaitGroup
	straggler.Go(func() { l.try(handler.Request{Action: handler.ActionLoad, Objects: []load.Object{object}}) })
	<-held
	l.TickAfter(pastLease, config.Loader)
	straggler.Wait()

	l.Equal(commits.Load(), int32(2))
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "0", "1")
	l.Expect("SELECT COUNT(*) FROM FIRN.LOADS.FILES", "2")
}

func TestLoadKeepsItsLeaseAfterAnUnknownCommit(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Snowflake.Intercept(func(s wire.Statement) (fault wire.Fault) {
		if s.SQL == "COMMIT" {
			fault.After = wire.Internal
		}
		return fault
	})
	l.batch("1", `{"n":1}`)
	l.Snowflake.Intercept(nil)
	l.ExpectSilence(func() { l.TickAfter(job.Timeout, config.Loader) })
	l.recover()
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
}

// cutOffAtKiller drops three files, and runs the loader four times. Each run loses AWS once it asks for web/killer.
func (l loading) cutOffAtKiller(between func()) (cutOff int32) {
	for _, name := range []string{"a", "killer", "z"} {
		l.drop("web/"+name, `{"name":"`+name+`"}`)
	}
	var down atomic.Bool
	var times atomic.Int32
	defer l.Cloud.Inject(cloud.Fault{Lasting: true, Match: func(c cloud.Call) bool {
		if strings.HasSuffix(c.Resource, "web/killer") && !strings.HasSuffix(c.Action, "Tagging") && !down.Swap(true) {
			times.Add(1)
		}
		return down.Load()
	}})()
	_ = l.Deliver(l.t.Context())
	for range 3 {
		down.Store(false)
		between()
		l.Advance(time.Hour)
		_ = l.Tick(l.t.Context(), config.Loader)
	}
	return times.Load()
}

func TestLoadTakesNoOutageForADeath(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Equal(l.cutOffAtKiller(func() {}), int32(4))
	l.Advance(time.Hour)
	l.recover()
	l.Expect("SELECT NAME FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "a", "killer", "z")
}

func TestLoadTakesNoStallForADeath(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	request := handler.Request{Action: handler.ActionLoad, Load: "web", Objects: []load.Object{l.drop("web/1", `{"n":1}`)}}
	for range 3 {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		disarm := l.Cloud.Inject(cloud.Fault{
			Match: func(c cloud.Call) bool { return strings.HasSuffix(c.Resource, "web/1") },
			Do:    func() { <-ctx.Done() },
		})
		_ = l.Invoke(ctx, config.Loader, request, nil)
		cancel()
		disarm()
		l.Advance(pastLease)
	}
	l.Advance(time.Hour)
	l.recover()
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
}

func TestLoadTakesNoFailedCopyForABadFile(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	var struck atomic.Bool
	l.Snowflake.Intercept(func(s wire.Statement) (fault wire.Fault) {
		if strings.HasPrefix(s.SQL, "COPY") && !struck.Swap(true) {
			fault.Before = dialect.Errorf(100112, "22000", "Remote file was not found.")
		}
		return fault
	})
	l.batch("1", `{"n":1}`)
	l.recover()
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
}

func TestLoadQuarantinesAFileThatKillsRuns(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	state := store.New(l.Cloud.Config("producer"), l.Env.StateBucket())
	deaths := l.cutOffAtKiller(func() { // a new process knows nothing of the last one's attempt
		record, err := job.ReadRecord[load.State](t.Context(), state, "loader/web")
		l.Must(err)
		record.State.AttemptID = "of a process that is gone"
		l.Must(record.Save(t.Context()))
	})
	l.Equal(deaths, int32(3))
	l.Expect("SELECT NAME FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "a", "z")
	l.Expect("SELECT FILE, CONTAINS(REASON, 'three runs died') FROM FIRN.LOADS.QUARANTINE", "web/killer|true")

	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT NAME FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "a", "killer", "z")
}

func TestLoadNeverQuarantinesAnOutage(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	disarm := l.Cloud.Inject(cloud.Fault{Lasting: true, Denied: true, Match: func(c cloud.Call) bool {
		return c.Principal == string(config.Loader) && strings.HasSuffix(c.Resource, "web/locked")
	}})
	l.batch("locked", `{"n":1}`, "open", `{"n":2}`)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "2")
	l.ExpectSilence(func() {
		for range 5 {
			l.TickAfter(time.Hour, config.Loader)
		}
	})
	l.ExpectAlerts("cannot read a file", 1)

	disarm()
	l.TickAfter(job.Tick, config.Loader)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "1", "2")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
}

func TestLoadLeavesTheRestWhenTimeIsShort(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("0", `{"n":0}`)
	huge := []load.Object{l.drop("web/1", `{"n":1}`), l.drop("web/2", `{"n":2}`)}
	huge[0].Size, huge[1].Size = 1<<30, 1<<30 // as announced, a batch each

	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if s.SQL == "COMMIT" {
			l.Advance(job.Timeout * 6 / 10)
		}
		return wire.Fault{}
	})
	result := l.loadNow(huge...)
	l.Snowflake.Intercept(nil)
	l.Equal([]any{result.Loaded, result.Unfinished}, []any{int64(1), true})

	l.TickAfter(job.Tick, config.Loader) // sooner than `every`
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "0", "1", "2")
}

func TestLoadIsolatesAFileThatTheTableRejects(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Exec("CREATE TABLE FIRN.PUBLIC.EVENTS (ID NUMBER NOT NULL)")
	l.batch("a", `{"id":1}`, "b", `{"other":2}`, "c", `{"id":3}`, "d", ndjson(`{"id":4}`, `{"id":null}`))
	l.Expect("SELECT ID FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "1", "3")
	l.Expect("SELECT FILE, CONTAINS(REASON, 'the column ID of FIRN.PUBLIC.EVENTS is NOT NULL') FROM FIRN.LOADS.QUARANTINE ORDER BY 1",
		"web/b|true", "web/d|true")
}

func TestLoadGivesAFailedReadAnHourHoweverLongItsFileWaited(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "every: 3h")
	l.batch("first", `{"n":1}`)
	l.batch("a", `{"n":2}`)
	l.Reconfigure(webLoad())
	l.Cloud.Inject(cloud.Fault{Lasting: true, Match: func(c cloud.Call) bool { return strings.HasSuffix(c.Resource, "web/a") }})
	l.TickAfter(2*time.Hour, config.Loader)
	l.ExpectAlerts("cannot read a file", 0)
	l.TickAfter(61*time.Minute, config.Loader)
	l.ExpectAlerts("cannot read a file", 1)
}
