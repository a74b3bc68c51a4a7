package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
)

func TestARunWithAClockAheadDoesNotPutOffTheNext(t *testing.T) {
	h := newHourly(t, func(context.Context, *job.Run, *record) error { return nil })
	h.Advance(365 * config.Day)
	h.Must(h.tick())
	h.SetNow(sandboxtest.Start)
	h.tickFor(2 * time.Hour)
	h.Equal(h.runs.Load(), int64(3))
}

func TestForgetFutureClearsEveryLaterTime(t *testing.T) {
	type item struct {
		At    time.Time
		Days  []time.Time
		Count int
	}
	now := sandboxtest.Start
	past, ahead := now.Add(-time.Hour), now.AddDate(1, 0, 0)
	state := func(at time.Time) map[string]item {
		return map[string]item{"a": {at, []time.Time{past, at}, 7}, "b": {At: past}}
	}
	r := &job.Record[map[string]item]{
		Started: past, Next: ahead, State: state(ahead),
		Problems: map[string]*job.Problem{"p": {Alert: alert.Alert{Title: "t"}, Since: ahead, Sent: ahead}},
	}
	r.ForgetFuture(now)
	if diff := cmp.Diff(state(ahead), r.State); diff != "" || r.Next != ahead {
		t.Errorf("the plans of a run in the past were changed: %v\n%s", r.Next, diff)
	}

	r.Started = ahead
	r.ForgetFuture(now)
	got := []any{r.State, r.Started, r.Next, r.Owed, r.Problems["p"].Since, r.Problems["p"].Sent}
	if diff := cmp.Diff([]any{state(time.Time{}), time.Time{}, now, now, now, time.Time{}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
