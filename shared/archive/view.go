package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// viewRun is the work on one view in one run.
type viewRun struct {
	*Table
	pacer   *pacer
	request Request
	// interrupted is set if the last run left the view unfinished.
	interrupted bool
	// err is how the work ended.
	err error
}

// oneNight is how far apart invocations can be and still count as the same run.
const oneNight = 12 * time.Hour

// errOutOfTime ends a view's work without failing it.
var errOutOfTime = evidence.ErrOutOfTime

// stop ends a view's work with a status and advice of its own. It waits for the view's schedule.
type stop struct {
	status         Status
	reason, action string
}

func (s *stop) Error() string { return s.reason }

// archiveView brings a view's table up to date.
func archiveView(ctx context.Context, v *viewRun) error {
	if err := v.Open(ctx); err != nil {
		return err
	}
	unconfirmed := applyKeep(v.Table, v.request.ConfirmKeep)
	catchUp := readHistory
	if v.View.Kind == config.StateView {
		catchUp = readSnapshot
	}
	for _, step := range []work{catchUp, redactArchived, identifyRows} {
		if err := step(ctx, v); err != nil {
			return err
		}
	}
	return unconfirmed
}

// featureNotSupported is the SQLSTATE of what needs a higher edition.
const featureNotSupported = "0A000"

// finish turns how the work ended into the view's outcome.
func (v *viewRun) finish() Outcome {
	o, err := v.outcome, v.err
	o.Through = v.Position.Through
	o.Gaps = v.Position.Gaps
	o.Rows = v.Position.Rows
	o.Batch = v.Position.Batch
	o.pace = v.pacer.saved()
	if o.SharedKeys > 0 {
		v.note("different rows share a key, and all were kept (keys affected: %d)", o.SharedKeys)
	}
	if refused, ok := errors.AsType[*snowflake.Error](err); ok && refused.State == featureNotSupported && v.View.Enterprise {
		err = unreadable(v.Table, true)
	}
	stopped, isStop := errors.AsType[*stop](err)
	switch {
	case err == nil:
	case isStop:
		o.Status, o.Reason, o.Action = stopped.status, stopped.reason, stopped.action
	case errors.Is(err, errOutOfTime), errors.Is(err, ledger.ErrOvertaken):
		o.Status, o.Reason = Unfinished, err.Error()
	case v.View.Documented && !v.View.Core && v.Position.Through.IsZero() && !passing(err):
		// No account has proved the catalogue's entry, so the fault may well be there.
		o.Status, o.Optional, o.warn = Skipped, true, true
		o.Reason = fmt.Sprintf("%s could not be archived as the catalogue describes it: %v", v.View.From.Display(), err)
		o.Action = "firn tries again on schedule. Correct the view in archive.also, or add it to archive.skip."
	default:
		o.Status, o.Reason, o.err = Failed, err.Error(), err
	}
	if o.Status != Unfinished {
		o.Resume, o.ResumePart, o.ResumeEvidence = time.Time{}, 0, ""
	}
	return *o
}

// passing reports whether a failure is not the view's own, so that the next ticks should try again.
func passing(err error) bool {
	_, postponed := errors.AsType[*evidence.PostponedError](err)
	return postponed || errors.Is(err, evidence.ErrDisturbed) || snowflake.Retryable(err) || snowflake.StopsRun(err) || store.Retryable(err)
}
