package load_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/store"
)

func (l loading) stateBucket() *store.Store {
	return store.New(l.Cloud.Config("producer"), l.Env.StateBucket())
}

// strike calls do ahead of the next statement that starts with the text. Its result stops that, and says whether there was one.
func (l loading) strike(start string, do func() wire.Fault) (struck func() bool) {
	var done atomic.Bool
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.HasPrefix(s.SQL, start) && !done.Swap(true) {
			return do()
		}
		return wire.Fault{}
	})
	return func() bool {
		l.Snowflake.Intercept(nil)
		return done.Load()
	}
}

// directRound drops what takes every path through a direct batch: a new column of
// numbers, a value that does not fit, a corrupt file and an overwritten one.
func (l loading) directRound(n int) {
	l.Advance(pastLease)
	good := l.Parquet(fmt.Sprintf("SELECT %d AS round, n, 1 AS new%d, 'x' AS fixed%d FROM (VALUES (1), (2)) t(n)", n, n, n))
	l.Exec(fmt.Sprintf("ALTER TABLE EVENTS ADD COLUMN FIXED%d INT", n))
	l.drop(fmt.Sprintf("web/%d/good", n), "overwritten")
	l.drop(fmt.Sprintf("web/%d/good", n), good)
	l.drop(fmt.Sprintf("web/%d/cut", n), good[:50])
}

func TestDirectSurvivesAFaultAtEachStep(t *testing.T) {
	t.Parallel()
	statement := func(fault wire.Fault) func(loading, int) func() bool {
		return func(l loading, n int) func() bool { return l.FailNth(config.Loader, n, fault) }
	}
	call := func(after bool) func(loading, int) func() bool {
		return func(l loading, n int) func() bool {
			return l.Cloud.Inject(cloud.Fault{Nth: n, After: after, Lasting: true, Match: func(c cloud.Call) bool {
				return c.Principal == string(config.Loader) && !strings.HasPrefix(c.Action, "secretsmanager")
			}})
		}
	}
	for name, arm := range map[string]func(loading, int) func() bool{
		"before a statement": statement(wire.Fault{Before: wire.Internal}), "after a statement": statement(wire.Fault{After: wire.Internal}),
		"after an AWS call": call(true),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newDirect(t, "keep_quarantine: 1y", "sweep: 0 0 1 1 * UTC")
			l.batch("first", l.Parquet("SELECT 0 AS round, 0 AS n"))
			l.Exec("DELETE FROM LOADS.FILES; DELETE FROM EVENTS")
			n := 1
			for ; ; n++ {
				l.directRound(n)
				disarm := arm(l, n)
				_ = l.Deliver(t.Context())
				l.Snowflake.Intercept(nil)
				struck := disarm()
				if l.recover(); !strings.Contains(fmt.Sprint(l.Cloud.Published()), fmt.Sprintf("do not fit FIXED%d\n", n)) {
					t.Errorf("nobody was told of the unmapped values of round %d", n)
				}
				if !struck {
					break
				}
			}
			if n < 20 {
				t.Errorf("only %d steps were tried", n)
			}
			l.Expect("SELECT COUNT(*), COUNT(DISTINCT ROUND * 10 + N), COUNT(_UNMAPPED_DATA) FROM EVENTS", fmt.Sprintf("%d|%d|%d", 2*n, 2*n, 2*n))
			l.Expect("SELECT COUNT(*), COUNT(DISTINCT FILE) FROM LOADS.QUARANTINE", fmt.Sprintf("%d|%d", 2*n, 2*n))
			l.Expect("SELECT COUNT(*), COUNT(DISTINCT FILE), SUM(RECORDS) FROM LOADS.FILES", fmt.Sprintf("%d|%d|%d", n, n, 2*n))
		})
	}
}

const quarantined = "SELECT FILE, SPLIT_PART(REASON, ':', 1) FROM LOADS.QUARANTINE ORDER BY 1"

func TestDirectFilesThatChangeUnderIt(t *testing.T) {
	t.Parallel()
	const replaced, deleted = "|the file was overwritten before it could be loaded", "|the file was deleted before it could be loaded"
	l := newDirect(t, "format: json")
	remove := func(key string) { l.Must(l.landing.Delete(t.Context(), key)) }
	for _, name := range []string{"replaced", "deleted", "replaced in COPY", "deleted in COPY", "there and back", "calm"} {
		l.drop("web/"+name, `"old"`)
	}
	l.drop("web/replaced", `"new"`)
	remove("web/deleted")
	// COPY reads what was put in the place of two of them, and by the next statement one is as it was.
	var step atomic.Int64
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.HasPrefix(s.SQL, copyOfFiles) && step.CompareAndSwap(0, 1) {
			l.drop("web/replaced in COPY", `"new"`)
			l.drop("web/there and back", `"passing"`)
			remove("web/deleted in COPY")
		}
		return wire.Fault{}
	})
	l.Cloud.Inject(cloud.Fault{Do: func() { l.drop("web/there and back", `"old"`) }, Match: func(c cloud.Call) bool {
		return step.Load() == 1 && c.Principal == string(config.Loader) && strings.HasSuffix(c.Resource, "there and back")
	}})
	l.Notify()
	l.Expect("SELECT _FILE, DATA::VARCHAR FROM EVENTS ORDER BY 1", "web/calm|old", "web/replaced|new")
	l.recover()
	l.Expect("SELECT _FILE, DATA::VARCHAR FROM EVENTS ORDER BY 1", "web/calm|old", "web/replaced|new", "web/replaced in COPY|new", "web/there and back|old")
	l.Expect(quarantined, "web/deleted"+deleted, "web/deleted in COPY"+deleted, "web/replaced"+replaced, "web/replaced in COPY"+replaced, "web/there and back"+replaced)

	l.batch("deleted", `"old"`)
	l.Expect("SELECT COUNT(*), (SELECT COUNT(*) FROM LOADS.QUARANTINE WHERE FILE = 'web/deleted') FROM EVENTS WHERE _FILE = 'web/deleted'", "1|0")
}

func TestDirectKnowsAFileThatWasLoadedAndThenReplaced(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "format: json")
	l.batch("first", "0")
	struck := l.strike("COMMIT", func() wire.Fault { return wire.Fault{After: wire.Internal} })
	l.batch("a", "1")
	l.Equal(struck(), true)
	l.drop("web/a", "2")
	l.recover()
	l.Expect("SELECT DATA::INT FROM EVENTS WHERE _FILE = 'web/a' ORDER BY 1", "1", "2")
	l.Expect(quarantined)
}

func TestDirectWaitsForAFileThatSnowflakeMayNotRead(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "format: json")
	allow := l.Cloud.Inject(cloud.Fault{Denied: true, Lasting: true, Match: func(c cloud.Call) bool {
		return c.Principal == "snowflake" && strings.HasSuffix(c.Resource, "/locked")
	}})
	l.batch("locked", "1", "open", "2")
	l.Expect("SELECT _FILE FROM EVENTS", "web/open")
	l.ExpectAlerts("Check that the role "+l.Env.StageReader(), 1)
	l.TickAfter(15*time.Minute, config.Loader)
	l.ExpectSilence(func() { l.TickAfter(5*time.Minute, config.Loader) })
	allow()
	l.recover()
	l.Expect("SELECT _FILE FROM EVENTS ORDER BY 1", "web/locked", "web/open")
	l.Expect(quarantined)
}

func TestDirectFindsTheFileThatEndsACopy(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "format: json")
	failCopiesOf := func(name string, failure *dialect.Error) {
		l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
			if strings.HasPrefix(s.SQL, copyOfFiles) && strings.Contains(s.SQL, name+"'") {
				return wire.Fault{Before: failure}
			}
			return wire.Fault{}
		})
	}
	failCopiesOf("c", dialect.Errorf(100089, "42501", "Failed to access remote file: access denied. Please check your credentials"))
	l.batch("a", "1", "b", "2", "c", "3", "d", "4", "e", "5")
	l.Expect("SELECT SUM(DATA::INT), (SELECT COUNT(*) FROM LOADS.QUARANTINE) FROM EVENTS", "12|0")
	l.ExpectAlerts("access denied", 1)

	failCopiesOf("c", dialect.Errorf(100076, "22000", "Invalid data encountered during decompression"))
	l.recover()
	l.Expect("SELECT FILE, RAW FROM LOADS.QUARANTINE", "web/c|Invalid data encountered during decompression")

	// With every file barred, the search gives up long before it has tried each.
	failCopiesOf("", dialect.Errorf(91003, "22000", "Failure using stage area. Cause: Access Denied"))
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint(i), "1")
	}
	l.Sent(config.Loader)
	if l.batch(many...); l.sentLike(copyOfFiles) > 40 {
		t.Error("it sent over 40 COPYs")
	}
	l.Snowflake.Intercept(nil)
	l.recover()
	l.Expect("SELECT SUM(DATA::INT) FROM EVENTS", "112")
}

func TestDirectSetsAsideOnlyALargeFileForTimingOut(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "format: json")
	timeOut := func(when func(statement string) bool) {
		l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
			if strings.HasPrefix(s.SQL, copyOfFiles) && when(s.SQL) {
				return wire.Fault{Before: dialect.Errorf(630, "57014", "Statement reached its statement or warehouse timeout")}
			}
			return wire.Fault{}
		})
	}
	timeOut(func(string) bool { return true })
	l.batch("small", "1")
	for range 4 {
		l.TickAfter(time.Hour, config.Loader)
	}
	l.Expect(quarantined)

	timeOut(func(statement string) bool { return strings.Contains(statement, "'large'") })
	l.batch("large", "2"+strings.Repeat(" ", 16<<20))
	for range 4 {
		l.TickAfter(time.Hour, config.Loader)
	}
	l.Expect("SELECT _FILE FROM EVENTS", "web/small")
	l.Expect(quarantined, "web/large|Snowflake ran out of time on this file in three runs")

	l.Snowflake.Intercept(nil)
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT SUM(DATA::INT), (SELECT COUNT(*) FROM LOADS.QUARANTINE) FROM EVENTS", "3|0")
}

func TestDirectQuarantinesAFileThatItsTableRejects(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	l.Exec("CREATE TABLE EVENTS (ID INT NOT NULL); GRANT OWNERSHIP ON TABLE EVENTS TO ROLE FIRN_LOADER")
	l.batch("a", l.Parquet("SELECT 1 AS id"), "b", l.Parquet("SELECT NULL::INT AS id"), "c", l.Parquet("SELECT 3 AS id"))
	l.Expect("SELECT ID FROM EVENTS ORDER BY 1", "1", "3")
	l.Expect(quarantined, "web/b|the table rejected the file's rows")

	l.strike("SELECT FILE, COUNT(*)", func() wire.Fault { return wire.Fault{Before: dialect.Errorf(100078, "22000", "String is too long")} })
	l.batch("d", l.Parquet("SELECT 4 AS id"))
	l.Expect(quarantined, "web/b|the table rejected the file's rows", "web/d|the table rejected the file's rows")
}
