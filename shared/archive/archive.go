// Package archive keeps views that forget, such as SNOWFLAKE.ACCOUNT_USAGE, in
// tables that do not. No row passes through this process: each view is read once
// inside Snowflake, compared with its table, and the difference merged.
//
// A driver hands each view that is due to a worker, as a viewRun. That opens the view's
// Table and goes through its rows in slices that a pacer sizes. Package diff writes the
// SQL for a slice, and Table.Commit writes the result together with the ledger's row,
// while the table's guard, from package evidence, seals it.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// Tick archives the views that are due or unfinished. With none, it does not connect.
func Tick(ctx context.Context, run *job.Run) (Result, error) {
	due := func(state State) []config.View {
		return slices.DeleteFunc(slices.Clone(run.Env.Archive.Views), func(view config.View) bool {
			return state.Views[view.Name].Due(view, run.Now()).After(run.Now())
		})
	}
	result, err := perform(ctx, run, false, due, archiveView, Request{})
	return result, job.Unhandled(err)
}

// Archive archives views now, as far as the time allows. A view's own failure is
// in its outcome; the error is for a run that could not start.
func Archive(ctx context.Context, run *job.Run, request Request) (Result, error) {
	request.Repair = false
	return performNow(ctx, run, request, archiveView)
}

func performNow(ctx context.Context, run *job.Run, request Request, do work) (Result, error) {
	views, err := Select(run.Env, request.Views)
	if err != nil {
		return Result{}, err
	}
	result, err := perform(ctx, run, true, func(State) []config.View { return views }, do, request)
	if slices.ContainsFunc(result.Views, func(o Outcome) bool { return o.Status == Failed }) {
		err = job.Unhandled(err)
	}
	return result, err
}

// perform does the work under the archiver's lease, and records how it went.
func perform(
	ctx context.Context, run *job.Run, now bool, choose func(State) []config.View, do work, request Request,
) (result Result, err error) {
	var latest State
	var onlySealingFailed bool
	defer func() { run.Peak(job.MetricArchiveLag, latest.lag(run).Seconds()) }()
	_, err = job.Task[State]{
		Name: string(config.Archiver),
		Now:  now,
		Next: func(record *job.Record[State]) time.Time {
			latest = record.State
			return record.State.Next(run.Env, run.Now())
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
			d := newDriver(ctx, run, request, record.State)
			d.verifying = request.Repair
			result.Views, err = d.work(ctx, choose(record.State), do)
			if d.sealer == nil {
				return err
			}
			var sealErr error
			result.Evidence, sealErr = d.closeEvidence(ctx)
			record.State.Evidence.note(run.Env, result.Evidence)
			evidence.Raise(record, run.Env, result.Evidence)
			if err != nil {
				return err
			}
			result.Notices = slices.Concat(tellOfClock(record, d.ahead), tellOfNewViews(record, d.inventory.unknownViews()))
			viewsErr := settle(run, record, result.Views)
			result.Views = append(result.Views, d.ledgerOutcomes()...)
			onlySealingFailed = viewsErr == nil && sealErr != nil
			return cmp.Or(viewsErr, sealErr)
		},
	}.Do(ctx, run)
	if _, onRecord := errors.AsType[*job.FailedError](err); onRecord && onlySealingFailed {
		result.Notices = append(result.Notices, "Sealing did not finish, and the next tick goes on: "+err.Error())
		return result, nil
	}
	return result, err
}

// Select finds configured views by name. With no names it returns them all.
func Select(env *config.Env, names []sqltext.Ident) ([]config.View, error) {
	var known []string
	for _, view := range env.Archive.Views {
		known = append(known, view.Name.Display())
	}
	for _, name := range names {
		if slices.Contains(known, name.Display()) {
			continue
		}
		advice := "add it to archive.views or archive.also"
		if nearest, ok := config.Nearest(name.Display(), known); ok {
			advice = "did you mean " + nearest + "? If not, " + advice
		}
		return nil, fmt.Errorf("%s is not among the views that %s archives: %s", name.Display(), env.Name, advice)
	}
	return slices.DeleteFunc(slices.Clone(env.Archive.Views), func(view config.View) bool {
		return len(names) > 0 && !slices.Contains(names, view.Name)
	}), nil
}
