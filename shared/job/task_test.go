package job_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

type record = job.Record[time.Time]

// hourly is a job that is due an hour after it last succeeded.
type hourly struct {
	*sandboxtest.Account
	t    *testing.T
	work func(context.Context, *job.Run, *record) error
	runs atomic.Int64
	told int
	// log, if set, takes what a tick prints.
	log io.Writer
}

func newHourly(t *testing.T, work func(context.Context, *job.Run, *record) error) *hourly {
	t.Parallel()
	return &hourly{Account: sandboxtest.New(t, ""), t: t, work: work}
}

func (h *hourly) tick() error {
	task := job.Task[time.Time]{
		Name: "archiver",
		Next: func(r *record) time.Time { return r.State.Add(time.Hour) },
		Work: func(ctx context.Context, run *job.Run, r *record) (err error) {
			h.runs.Add(1)
			if err = h.work(ctx, run, r); err == nil {
				r.State = run.Now()
			}
			return err
		},
	}
	var outcome error
	function := job.Function{Name: config.Archiver, Handle: func(ctx context.Context, run *job.Run, _ string, _ json.RawMessage) (any, error) {
		worked, err := task.Do(ctx, run)
		outcome = err
		return worked, job.Unhandled(err)
	}}
	host := job.Host{Env: h.Env, AWS: h.Cloud.Config("archiver"), Now: h.Now, Output: cmp.Or(h.log, io.Discard)}
	_, err := function.Invoke(h.t.Context(), host, []byte(`{"action":"tick"}`))
	return cmp.Or(outcome, err)
}

func (h *hourly) tickFor(period time.Duration) {
	for range period / job.Tick {
		_ = h.tick()
		h.Advance(job.Tick)
	}
}

// expectNews checks the messages since the last call, each by a part of its text.
func (h *hourly) expectNews(want ...string) {
	h.t.Helper()
	news := h.Cloud.Published()[h.told:]
	h.told += len(news)
	for i := range max(len(news), len(want)) {
		if i >= len(news) || i >= len(want) || !strings.Contains(news[i].Body, want[i]) {
			h.t.Fatalf("people were told %q, want %q", news, want)
		}
	}
}

func query(ctx context.Context, run *job.Run, _ *record) error {
	session, err := run.Connect(ctx)
	if err != nil {
		return err
	}
	return session.Transact(ctx, func() error {
		_, err := session.Exec(ctx, "SELECT 1")
		return err
	})
}

func TestOnlyADueTickConnects(t *testing.T) {
	h := newHourly(t, query)
	before := h.Snowflake.Logins()
	h.tickFor(3 * time.Hour)
	if runs, logins := h.runs.Load(), h.Snowflake.Logins()-before; runs != 3 || logins != 3 {
		t.Errorf("%d runs and %d logins in three hours", runs, logins)
	}
	h.expectNews()
}

func TestOverlappingTicksRunOnce(t *testing.T) {
	h := newHourly(t, query)
	var ticks sync.WaitGroup
	for range 8 {
		ticks.Go(func() {
			if err := job.Unhandled(h.tick()); err != nil {
				t.Error(err)
			}
		})
	}
	if ticks.Wait(); h.runs.Load() != 1 {
		t.Errorf("%d runs", h.runs.Load())
	}
}

func TestLeaseIsKeptAfterACommitWithUnknownOutcome(t *testing.T) {
	h := newHourly(t, query)
	h.FailNth(config.Archiver, 3, wire.Fault{After: wire.Internal})
	_ = h.tick()
	h.Advance(job.Timeout)
	if _, busy := errors.AsType[*store.BusyError](h.tick()); !busy {
		t.Error("the lease was free at the deadline of its run")
	}
	h.Advance(job.LeaseMargin)
	if err := h.tick(); err != nil || h.runs.Load() != 2 {
		t.Errorf("after the lease ran out: %d runs, %v", h.runs.Load(), err)
	}
}

func TestLostRepliesFromS3DoNotLoseTheLease(t *testing.T) {
	h := newHourly(t, query)
	for n := 1; n <= 4; n++ { // the lease, the record twice, the release
		disarm := h.Cloud.Inject(cloud.Fault{Match: func(call cloud.Call) bool { return call.Action == "s3:PutObject" }, Nth: n, After: true})
		if err := h.tick(); err != nil || !disarm() || h.runs.Load() != int64(n) {
			t.Fatalf("write %d: %d runs, %v", n, h.runs.Load(), err)
		}
		h.Advance(time.Hour)
	}
}

func TestPassingFailureIsQuietAndLastingOneBacksOff(t *testing.T) {
	h := newHourly(t, query)
	h.FailNth(config.Archiver, 1, wire.Fault{Before: wire.Internal})
	h.tickFor(time.Hour + job.Tick)
	h.expectNews()

	h.runs.Store(0)
	h.Snowflake.Intercept(func(wire.Statement) wire.Fault { return wire.Fault{Before: wire.Internal} })
	h.tickFor(4 * time.Hour)
	h.expectNews("archiver is failing")
	if runs := h.runs.Load(); runs != 7 { // after 0, 5, 15, 35, 75, 135 and 195 minutes
		t.Errorf("%d tries in four hours", runs)
	}
	h.Snowflake.Intercept(nil)
	h.tickFor(time.Hour)
	h.expectNews("RESOLVED")
}

func TestOnlyWhatAWSWillGoOnRefusingIsAlertedAtOnce(t *testing.T) {
	var failure error
	h := newHourly(t, func(context.Context, *job.Run, *record) (err error) {
		err, failure = failure, nil
		return err
	})
	for _, failure = range []error{
		&smithyhttp.RequestSendError{Err: syscall.ECONNRESET},
		&smithy.GenericAPIError{Code: "ThrottlingException"},
		&smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: &http.Response{StatusCode: http.StatusTooManyRequests}}},
		ratelimit.QuotaExceededError{},
		io.ErrUnexpectedEOF,
	} {
		failure = fmt.Errorf("read a file: %w", failure)
		h.tickFor(2 * time.Hour)
		h.expectNews()
	}
	failure = &smithy.GenericAPIError{Code: "AccessDenied"}
	h.tickFor(2 * time.Hour)
	h.expectNews("AccessDenied", "RESOLVED")
}

func TestRunThatFailsAfterItsWorkIsRetriedAllTheSame(t *testing.T) {
	var h *hourly
	h = newHourly(t, func(_ context.Context, run *job.Run, r *record) error {
		if r.State = run.Now(); h.runs.Load() == 1 {
			return context.DeadlineExceeded
		}
		return nil
	})
	h.tickFor(job.Grace)
	r, err := job.ReadRecord[time.Time](t.Context(), store.New(h.Cloud.Config("test"), h.Env.StateBucket()), "archiver")
	if err != nil || h.runs.Load() != 2 || r.Failures != 0 || !r.Owed.IsZero() {
		t.Errorf("%d runs left %+v, %v", h.runs.Load(), r, err)
	}
}

func TestRunsThatAreKilledAreAlerted(t *testing.T) {
	var h *hourly
	var revive func() bool
	h = newHourly(t, func(context.Context, *job.Run, *record) error {
		revive = h.Cloud.Inject(cloud.Fault{Lasting: true}) // nothing that it does from now on arrives
		return nil
	})
	for range 4 {
		h.expectNews()
		_ = h.tick()
		revive()
		h.Advance(time.Hour)
	}
	h.expectNews("did not finish")
}

func TestProblemIsToldOnChangeAndAgainIfLost(t *testing.T) {
	broken := true
	h := newHourly(t, func(_ context.Context, _ *job.Run, r *record) error {
		if broken {
			r.Raise("view", alert.Alert{Severity: alert.Warn, Title: "a view is unreadable"})
		} else {
			r.Resolve("view")
		}
		return nil
	})
	disarm := h.Cloud.Inject(cloud.Fault{Match: func(call cloud.Call) bool { return call.Action == "sns:Publish" }, Lasting: true})
	h.tickFor(job.Tick)
	disarm()
	h.expectNews()
	h.tickFor(job.Tick)
	h.expectNews("a view is unreadable")
	h.Advance(20 * time.Hour)
	h.tickFor(2 * time.Hour)
	h.expectNews()
	h.Advance(2 * time.Hour)
	h.tickFor(time.Hour)
	h.expectNews("a view is unreadable")
	broken = false
	h.tickFor(3 * time.Hour)
	h.expectNews("RESOLVED")
}

func TestRecordOfALaterReleaseIsNotOverwritten(t *testing.T) {
	h := newHourly(t, query)
	if err := store.New(h.Cloud.Config("test"), h.Env.StateBucket()).Write(t.Context(), "runs/archiver.json", map[string]int{"version": 2}); err != nil {
		t.Fatal(err)
	}
	if err := h.tick(); err == nil || !strings.Contains(err.Error(), "upgrade firn") || h.runs.Load() != 0 {
		t.Errorf("%d runs, %v", h.runs.Load(), err)
	}
}
