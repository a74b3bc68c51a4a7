package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/alert"
	"firn/shared/snowflake"
	"firn/shared/store"
)

const (
	// windDown is kept back from the Lambda's deadline, to log out, save the
	// record, alert and release the lease.
	windDown = 30 * time.Second
	// LeaseMargin is how long a lease outlives its run's deadline. Snowflake takes
	// five minutes to give up on a client that has vanished.
	LeaseMargin = 5 * time.Minute

	failureKey = "run"
)

// Task is work that has one writer at a time and a record of its own.
type Task[S any] struct {
	// Name is the function's name, or starts with it and a slash: "loader/web".
	Name string
	// Next says when the task is next due, from its record alone; zero means
	// never. It is asked before and after the work.
	Next func(record *Record[S]) time.Time
	// Now runs the task whether or not it is due, paused or waiting to retry.
	Now bool
	// Work does what is due and notes it in the record. Its context ends before
	// the Lambda does. An error means that the run as a whole failed: it is
	// alerted and retried. For a single item's trouble, call Raise and go on.
	Work func(ctx context.Context, run *Run, record *Record[S]) error
	// Quiet, if set, holds back a problem's alerts for as long as it returns true.
	Quiet func(key string, now time.Time) bool
}

// FailedError is an error of Work that is in the task's record, so that firn
// itself will alert on it and try again.
type FailedError struct{ Err error }

func (e *FailedError) Error() string { return e.Err.Error() }
func (e *FailedError) Unwrap() error { return e.Err }

// Unhandled drops what a tick need not fail for: a busy lease, and a failure
// that is on record. Lambda would retry those at once, past the back-off.
func Unhandled(err error) error {
	_, busy := errors.AsType[*store.BusyError](err)
	_, failed := errors.AsType[*FailedError](err)
	if busy || failed {
		return nil
	}
	return err
}

// Do runs the task under its lease if it is due, and sends the alerts that are
// due in any case. It reports whether Work was called. The error is a
// *store.BusyError, a *FailedError, or trouble with S3.
func (t Task[S]) Do(ctx context.Context, run *Run) (worked bool, err error) {
	if run.Trial {
		return true, t.Work(ctx, run, &Record[S]{Task: t.Name, now: run.Now})
	}
	if !t.Now {
		if pause, err := ReadPause(ctx, run.Store, run.Function); err != nil {
			return false, err
		} else if pause != nil {
			run.Peak(MetricPaused, run.Now().Sub(pause.Since).Seconds())
			return false, nil
		}
	}
	record, err := t.read(ctx, run)
	if err != nil {
		return false, err
	}
	defer func() {
		t.reportOverdue(run, record)
		t.reportFailures(run, record)
	}()
	if !t.due(run, record) && len(t.unsent(run, record)) == 0 {
		return false, nil
	}

	// Whoever cancelled the run still wants its record saved.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), TimeLeft(ctx))
	defer cancel()
	err = run.WithLease(ctx, t.Name, func(turn *Run) error {
		// The last holder may have done the work since the first reading.
		latest, err := t.read(ctx, run)
		if err != nil {
			return err
		}
		record = latest
		if worked = t.due(run, record); worked {
			err = t.attempt(ctx, closing, turn, record)
		}
		if t.deliver(closing, run, record) {
			if saveErr := record.Save(closing); saveErr != nil {
				run.Log.WarnContext(ctx, "delivery not noted; the alerts will be sent again", "task", t.Name, "error", saveErr)
			}
		}
		return err
	})
	return worked, err
}

// WithLease runs work under a task's lease, and closes the sessions that it opens. It does not touch the task's record.
func (r *Run) WithLease(ctx context.Context, task string, work func(*Run) error) error {
	lease, err := r.Store.Acquire(ctx, task, r.ID, r.Now(), r.Now().Add(TimeLeft(ctx)+LeaseMargin))
	if err != nil {
		return err
	}
	// Whoever cancelled the run still wants its lease freed.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), TimeLeft(ctx))
	defer cancel()
	turn := *r
	turn.sessions = &sessions{}
	defer func() {
		if commitUnknown := turn.sessions.close(); commitUnknown {
			return
		}
		if err := r.Store.Release(closing, lease); err != nil {
			r.Log.WarnContext(ctx, "lease not released; it will run out", "task", task, "error", err)
		}
	}()
	return work(&turn)
}

func (t Task[S]) read(ctx context.Context, run *Run) (*Record[S], error) {
	record, err := ReadRecord[S](ctx, run.Store, t.Name)
	if err != nil {
		return nil, err
	}
	record.now = run.Now
	record.ForgetFuture(run.Now())
	return record, nil
}

func (t Task[S]) due(run *Run, record *Record[S]) bool {
	if t.Now {
		return true
	}
	next, now := t.next(record), run.Now()
	return !next.IsZero() && !next.After(now) && !record.RetryAt().After(now)
}

// next keeps a task due until a run succeeds. One that failed after its work
// was done would otherwise count as failing, and overdue, until there was more.
func (t Task[S]) next(record *Record[S]) time.Time {
	return cmp.Or(record.Owed, t.Next(record))
}

// attempt counts the run as failed before it starts, so that one which is
// killed has been counted too.
func (t Task[S]) attempt(ctx, closing context.Context, run *Run, record *Record[S]) error {
	if record.Failures >= Patience {
		t.raiseFailure(run, record)
	}
	record.Started, record.Error = run.Now(), "the run did not finish: it ran out of time or memory"
	record.Failures++
	if next := t.Next(record); record.Owed.IsZero() && !next.IsZero() && !next.After(record.Started) {
		record.Owed = record.Started
	}
	if err := record.Save(ctx); err != nil {
		return err
	}
	if record.Failures > Patience && t.deliver(ctx, run, record) {
		// This run may be killed as well, and then nobody would ever hear.
		if err := record.Save(ctx); err != nil {
			return err
		}
	}

	left := TimeLeft(ctx)
	working, cancel := context.WithTimeout(ctx, left-min(windDown, left/4))
	defer cancel()
	failure := t.Work(working, run, record)

	record.Finished = run.Now()
	if failure == nil {
		record.Succeeded, record.Owed, record.Failures, record.Error = record.Finished, time.Time{}, 0, ""
		record.Resolve(failureKey)
		run.Log.InfoContext(ctx, "task succeeded", "task", t.Name)
	} else {
		record.Error = failure.Error()
		if !passing(failure) || record.Failures >= Patience {
			t.raiseFailure(run, record)
		}
		run.Log.ErrorContext(ctx, "task failed", "task", t.Name, "failures", record.Failures, "error", failure)
	}
	if record.Next = t.next(record); !record.Next.IsZero() && record.Next.Before(record.RetryAt()) {
		record.Next = record.RetryAt()
	}
	if err := record.Save(closing); err != nil {
		return errors.Join(failure, err)
	}
	if failure != nil {
		return &FailedError{failure}
	}
	return nil
}

// passing reports whether a failure is likely to heal with no person.
func passing(err error) bool {
	return snowflake.Retryable(err) || store.Retryable(err) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

func (t Task[S]) raiseFailure(run *Run, record *Record[S]) {
	record.Raise(failureKey, alert.Alert{
		Severity: alert.Error,
		Title:    t.Name + " is failing",
		Detail:   record.Error,
		Action:   fmt.Sprintf("Run `firn doctor --env %s`. firn tries again at least hourly, and catches up by itself.", run.Env.Name),
	})
}
