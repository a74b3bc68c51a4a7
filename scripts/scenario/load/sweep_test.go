package load_test

import (
	"context"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/sandbox/cloud"
	"firn/shared/config"
	"firn/shared/job"
)

func isListing(c cloud.Call) bool { return c.Action == "s3:ListBucketVersions" }

func (l loading) states() map[string]string {
	l.t.Helper()
	status, err := health.Read(l.t.Context(), l.Env, l.State(), l.Now())
	l.Must(err)
	states := map[string]string{}
	for _, j := range status.Jobs {
		states[j.Name] = j.State
	}
	delete(states, string(config.Archiver))
	return states
}

func TestFailingSweepDelaysNoFile(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	disarm := l.Cloud.Inject(cloud.Fault{Lasting: true, Denied: true, Match: isListing})
	for range 5 { // by now the sweep waits an hour between tries
		l.TickAfter(time.Hour, config.Loader)
	}
	l.batch("a", `{"n":1}`)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
	l.Equal(l.states(), map[string]string{"loader/web": health.OK, "loader/web/sweep": health.Failing})
	l.ExpectAlerts("loader/web/sweep is failing", 1)

	disarm()
	l.TickAfter(time.Hour, config.Loader)
	l.Equal(l.states(), map[string]string{"loader/web": health.OK, "loader/web/sweep": health.OK})
}

func TestStuckSweepDelaysNoFile(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", `{"n":1}`)
	l.drop("web/b", `{"n":2}`)
	l.Notify()
	l.Advance(15 * time.Minute)

	// The listing is held until the load has written its second receipt.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	disarm := l.Cloud.Inject(cloud.Fault{Match: isListing, Do: func() {
		for len(l.Keys(l.State(), "loads/web/receipts/")) < 2 && ctx.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}})
	l.Must(l.Tick(ctx, config.Loader))
	l.Equal(disarm(), true)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "1", "2")
}

// The first release kept the sweep's place in the load's record, and planned the load's next run by it.
func TestRecordThatHeldTheSweepCarriesOn(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", `{"n":1}`)
	const key = job.RecordPrefix + "loader/web.json"
	var record map[string]any
	_, err := l.State().Read(t.Context(), key, &record)
	l.Must(err)
	record["next"] = l.Now().Add(time.Hour)
	record["state"].(map[string]any)["sweep"] = map[string]any{"scope": "old", "covered": l.Now()}
	l.Must(l.State().Write(t.Context(), key, record))

	l.ExpectSilence(func() { l.TickAfter(2*time.Hour, config.Loader) })
	after, err := job.ReadRecord[struct{}](t.Context(), l.State(), "loader/web")
	l.Must(err)
	l.Equal(after.Next.After(l.Now()), true)
}
