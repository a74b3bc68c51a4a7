package archive_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// slowSource makes each read of the source take as long as cost says, on the sandbox's clock.
// One that would outlast the function times out.
func (a archiving) slowSource(cost func(sql string) time.Duration) {
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if viewsRead(statement) == nil {
			return wire.Fault{}
		}
		took := cost(statement.SQL)
		a.Advance(min(took, job.Timeout))
		if took >= job.Timeout {
			return wire.Fault{Before: wire.Timeout}
		}
		return wire.Fault{}
	})
}

// tickUntilCaughtUp plays the next scheduled run and the ticks that finish it, and returns its reads.
func (a archiving) tickUntilCaughtUp() (reads int) {
	a.T.Helper()
	a.SetNow(a.Env.Archive.Schedule.Next(a.Now()))
	for range 20 {
		a.TickAfter(job.Tick, config.Archiver)
		if a.caughtUp() {
			return len(viewsRead(a.Sent(config.Archiver)...))
		}
	}
	a.T.Fatalf("the archiver does not finish: %+v", a.record().State)
	return 0
}

func TestArchiveViewWithAFixedCost(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{3 * time.Minute, 8 * time.Minute} {
		t.Run(delay.String(), func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, largeLogins)
			a.year(0)
			a.slowSource(func(string) time.Duration { return delay })
			a.Equal(a.tickUntilCaughtUp(), 3) // where it begins, the oldest month, and the rest
			for night := range 5 {
				a.logins(0, 1000+night)
				a.Equal(a.tickUntilCaughtUp(), 1)
			}
			a.Expect("SELECT COUNT(*), COUNT(DISTINCT EVENT_ID) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "370|370")
			a.Equal(a.Alerts(), []string(nil))

			verified := archive.Result{}
			for request := (archive.Request{Views: []sqltext.Ident{"LOGIN_HISTORY"}}); request.Views != nil; {
				next := archive.Result{Views: a.ask("verify", request)}
				if first := verified.Views == nil; !verified.Join(next, false) && !first {
					t.Fatalf("verify stands still: %+v", next)
				}
				request = request.For(next)
			}
			a.finds(verified.Views[0], archive.Verified)
		})
	}
}

func TestArchiveViewThatKeepsTimingOut(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, largeLogins)
	a.year(0)
	a.tickUntilCaughtUp()
	a.slowSource(func(string) time.Duration { return time.Hour })
	a.Equal(a.tickUntilCaughtUp(), 3)
	a.ExpectAlerts("in a row have timed out", 1)
	a.ExpectSilence(func() { a.TickAfter(6*time.Hour, config.Archiver) })
	a.Equal(a.tickUntilCaughtUp(), 1)

	a.logins(0, 1000)
	a.slowSource(func(string) time.Duration { return 3 * time.Minute })
	a.tickUntilCaughtUp()
	a.ExpectAlerts("RESOLVED", 1)
	a.Equal(a.tickUntilCaughtUp(), 1)
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "366")
}

func TestArchiveLargeStateViewInParts(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [ROLES]}")
	a.change("INSERT INTO SRC.ROLES (ROLE_ID, NAME) SELECT SEQ4(), 'first' FROM TABLE(GENERATOR(ROWCOUNT => 2000))")
	a.slowSource(func(sql string) time.Duration {
		if !strings.Contains(sql, "BETWEEN") {
			return time.Hour
		}
		return 8 * time.Minute
	})
	const versions = "SELECT COUNT(*), COUNT(_VALID_TO), COUNT(_MISSING_SINCE) FROM FIRN.ACCOUNT_USAGE.ROLES"
	a.tickUntilCaughtUp()
	a.Expect(versions, "2000|0|0")
	a.change("UPDATE SRC.ROLES SET NAME = 'second' WHERE ROLE_ID < 100; DELETE FROM SRC.ROLES WHERE ROLE_ID >= 1990")
	a.tickUntilCaughtUp()
	a.Expect(versions, "2100|100|10")
	a.Expect("SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES WHERE PURPOSE = 'snapshot'", "2")
	if slices.ContainsFunc(a.Alerts(), func(text string) bool { return strings.Contains(text, "ROLES") }) {
		t.Errorf("alerts: %q", a.Alerts())
	}
}
