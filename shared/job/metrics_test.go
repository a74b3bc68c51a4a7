package job_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"firn/scripts/sandbox/cloud"
	"firn/shared/alert"
	"firn/shared/job"
)

var failuresFigure = regexp.MustCompile(`"` + job.MetricFailures + `":(\d+)`)

// expectFailures plays a tick for each figure that is wanted. A dash stands for a tick that reports none.
func (h *hourly) expectFailures(want string) {
	h.t.Helper()
	var got []string
	for range strings.Fields(want) {
		var log strings.Builder
		h.log = &log
		h.tickFor(job.Tick)
		figure := "-"
		if match := failuresFigure.FindStringSubmatch(log.String()); match != nil {
			figure = match[1]
		}
		got = append(got, figure)
	}
	h.Equal(strings.Join(got, " "), want)
}

func TestFailuresAreReportedBetweenTriesToo(t *testing.T) {
	failure := context.DeadlineExceeded
	h := newHourly(t, func(context.Context, *job.Run, *record) error { return failure })
	h.expectFailures("1 2 2 3 3 3 3 4 4")
	failure = nil
	h.expectFailures("4 4 4 4 4 4 0 0")
}

func TestRunsThatAreKilledCountAsFailuresOnceTheirTimeIsUp(t *testing.T) {
	var h *hourly
	var revive func() bool
	h = newHourly(t, func(context.Context, *job.Run, *record) error {
		revive = h.Cloud.Inject(cloud.Fault{Lasting: true})
		return nil
	})
	for _, want := range []string{"0 0 1", "1 1 2", "2 2 3"} {
		h.tickFor(job.Tick)
		revive()
		h.expectFailures(want)
	}
}

func TestAlertsThatCannotBeSentCountAsFailures(t *testing.T) {
	h := newHourly(t, func(_ context.Context, _ *job.Run, r *record) error {
		r.Raise("view", alert.Alert{Severity: alert.Warn, Title: "a view is unreadable"})
		return nil
	})
	mend := h.Cloud.Inject(cloud.Fault{Match: func(call cloud.Call) bool { return call.Action == "sns:Publish" }, Lasting: true})
	h.expectFailures("1 2 3 4")
	mend()
	h.expectFailures("0 0")
	h.expectNews("a view is unreadable")
}

func TestATickThatCannotReadItsRecordClearsNoAlarm(t *testing.T) {
	h := newHourly(t, query)
	h.expectFailures("0")
	h.Cloud.Inject(cloud.Fault{Lasting: true})
	h.expectFailures("-")
}
