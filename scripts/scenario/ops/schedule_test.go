package ops_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
)

// operated is an account in which the archiver and the checker have a schedule. The watches are a job between the two.
type operated struct{ *sandboxtest.Account }

func newOperated(t *testing.T, schedule, more string) operated {
	t.Helper()
	a := operated{sandboxtest.New(t, fmt.Sprintf(`
archive: {schedule: %q, views: [LOGIN_HISTORY]}
checks: [{table: SHOP.PUBLIC.ORDERS, schedule: %q, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]
%s`, schedule, schedule, more))}
	a.Exec("CREATE DATABASE SHOP; CREATE TABLE SHOP.PUBLIC.ORDERS (ID INT); INSERT INTO SHOP.PUBLIC.ORDERS VALUES (1)")
	return a
}

// runsFor ticks, each time twice as Scheduler may, and lists the ticks on which
// the two sent Snowflake anything. Both must agree.
func (a operated) runsFor(length, step time.Duration) (runs []string) {
	a.T.Helper()
	for end := a.Now().Add(length); a.Now().Before(end); a.Advance(step) {
		for repeat := range 2 {
			a.TickAfter(0, config.Archiver, config.Checker)
			archived, checked := len(a.Sent(config.Archiver)) > 0, len(a.Sent(config.Checker)) > 0
			if archived != checked || archived && repeat > 0 {
				a.T.Fatalf("%s, delivery %d: the archiver ran: %t, the checker: %t", a.Now(), repeat+1, archived, checked)
			}
			if archived {
				runs = append(runs, a.Now().Format("Jan 2 15:04"))
			}
		}
	}
	return runs
}

func (a operated) wantRuns(got []string, want ...string) {
	a.T.Helper()
	a.Equal(got, want)
}

// status reads the records as for a deployed environment, where ticks are expected.
func (a operated) status() health.Status {
	a.T.Helper()
	deployed := *a.Env
	deployed.Name = "prod"
	status, err := health.Read(a.T.Context(), &deployed, a.State(), a.Now())
	a.Must(err)
	return status
}

func (a operated) wantStates(want string) {
	a.T.Helper()
	var states []string
	status := a.status()
	for _, job := range status.Jobs {
		states = append(states, job.State)
	}
	if got := strings.Join(states, ", "); got != want || status.Healthy != strings.HasPrefix(want, health.OK) {
		a.T.Errorf("at %s the jobs are %s (healthy: %t), want %s", a.Now(), got, status.Healthy, want)
	}
}

func TestSchedulesRunOnceAcrossDaylightSaving(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		schedule string
		from     time.Time
		length   time.Duration
		want     []string
	}{
		// Chicago goes from 02:00 to 03:00 on 8 March 2026, and from 02:00 back to 01:00 on 1 November.
		"a time that is skipped":  {"30 2 * * * America/Chicago", time.Date(2026, 3, 7, 8, 30, 0, 0, time.UTC), 50 * time.Hour, []string{"Mar 7 08:30", "Mar 8 08:30", "Mar 9 07:30"}},
		"a time that comes twice": {"30 1 * * * America/Chicago", time.Date(2026, 10, 31, 6, 30, 0, 0, time.UTC), 50 * time.Hour, []string{"Oct 31 06:30", "Nov 1 06:30", "Nov 2 07:30"}},
		"every hour":              {"0 * * * * America/Chicago", time.Date(2026, 11, 1, 5, 0, 0, 0, time.UTC), 4 * time.Hour, []string{"Nov 1 05:00", "Nov 1 06:00", "Nov 1 07:00", "Nov 1 08:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newOperated(t, c.schedule, "")
			a.SetNow(c.from)
			a.wantRuns(a.runsFor(c.length, 3*job.Tick), c.want...)
		})
	}
}

func TestMissedRunsAreMadeUpOnce(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.wantStates("never ran, never ran")
	a.wantRuns(a.runsFor(time.Hour, job.Tick), "Mar 2 12:00")
	a.wantStates("ok, ok, ok")

	a.Advance(3*config.Day + 40*time.Minute) // with no tick at all
	a.wantStates("late, ok, late")
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT 1, DATEADD(DAY, -2, CURRENT_TIMESTAMP())")
	a.wantRuns(a.runsFor(time.Hour, job.Tick), "Mar 5 13:40", "Mar 5 14:00")
	a.wantStates("ok, ok, ok")
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
}

func TestSnowflakeOutageIsToldOnceAndHealsItself(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 1 * * * UTC", "")
	a.TickAfter(0)
	a.SetNow(time.Date(2026, 3, 3, 1, 0, 0, 0, time.UTC))
	a.Sent(config.Archiver)
	a.Sent(config.Checker)

	a.Snowflake.Intercept(func(wire.Statement) wire.Fault { return wire.Fault{Before: wire.Internal} })
	a.wantRuns(a.runsFor(3*time.Hour, job.Tick), "Mar 3 01:00", "Mar 3 01:05", "Mar 3 01:15", "Mar 3 01:35", "Mar 3 02:15", "Mar 3 03:15")
	a.ExpectSilence(func() { a.wantStates("failing, ok, failing") })

	a.Snowflake.Intercept(nil)
	a.wantRuns(a.runsFor(3*time.Hour, job.Tick), "Mar 3 04:15")
	a.wantStates("ok, ok, ok")
	var subjects []string
	for _, message := range a.Cloud.Published() {
		subjects = append(subjects, message.Subject)
	}
	a.Equal(subjects, []string{
		"[firn local] ERROR: archiver is failing", "[firn local] ERROR: checker is failing",
		"[firn local] RESOLVED: archiver is failing", "[firn local] RESOLVED: checker is failing",
	})
}

func TestPauseHoldsWorkUntilItIsLifted(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.wantRuns(a.runsFor(job.Tick, job.Tick), "Mar 2 12:00")
	for _, function := range config.Functions() {
		a.Must(a.State().Write(t.Context(), job.PauseKey(function), job.Pause{Version: 1, Since: a.Now()}))
	}
	a.wantRuns(a.runsFor(3*time.Hour, job.Tick))
	a.wantStates("paused, paused, paused")
	for _, function := range config.Functions() {
		a.Must(a.State().Delete(t.Context(), job.PauseKey(function)))
	}
	a.wantRuns(a.runsFor(30*time.Minute, job.Tick), "Mar 2 15:05")
}

func TestStatusNamesTheLeaseHolder(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.TickAfter(0)
	a.Advance(time.Hour)
	during := make(chan health.Status, 1)
	a.Snowflake.Intercept(func(wire.Statement) wire.Fault {
		a.Snowflake.Intercept(nil)
		during <- a.status()
		return wire.Fault{}
	})
	a.TickAfter(0, config.Checker)
	if status := <-during; !status.Healthy || status.Jobs[2].State != health.Running || status.Jobs[2].LeaseHolder == "" || status.Jobs[2].Error != "" {
		t.Errorf("during a run: %+v", status)
	}
}

func TestStatusListsWhatFollowsTheArchiver(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", "")
	a.Reconfigure("archive: {views: [OBJECT_DEPENDENCIES]}")
	a.TickAfter(0)
	if jobs := a.status().Jobs; len(jobs) != 2 || jobs[1].Name != "archiver/lineage" || jobs[1].State != health.OK {
		t.Errorf("%+v", jobs)
	}
	a.Reconfigure("archive: {views: [LOGIN_HISTORY]}")
	a.TickAfter(job.Tick)
	if jobs := a.status().Jobs; len(jobs) != 2 || jobs[1].Name != "archiver/watch" || jobs[1].State != health.OK {
		t.Errorf("%+v", jobs)
	}
}
