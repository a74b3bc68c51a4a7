// Package archive keeps views that forget, such as SNOWFLAKE.ACCOUNT_USAGE, in
// tables that do not. No row passes through this process: each stretch of a view
// is compared with the archive inside Snowflake, and the difference merged.
package archive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// Request is a run that a person asks for.
type Request struct {
	// Views names the views to work on. None means all that are configured.
	Views []sqltext.Ident `json:"views,omitempty"`
	// ConfirmKeep accepts a keep that is shorter than the one in force.
	ConfirmKeep bool `json:"confirm_keep,omitempty"`
	// ConfirmEmpty accepts that a state view really has no rows left.
	ConfirmEmpty bool `json:"confirm_empty,omitempty"`
	// Repair makes Verify merge what it finds missing.
	Repair bool `json:"repair,omitempty"`
	// Resume tells Verify where to go on, from the Resume of unfinished outcomes.
	Resume map[sqltext.Ident]time.Time `json:"resume,omitempty"`
}

// Tick archives the views that are due or unfinished. With none, it does not connect.
func Tick(ctx context.Context, run *job.Run) ([]Outcome, error) {
	due := func(state State) []config.View {
		return slices.DeleteFunc(slices.Clone(run.Env.Archive.Views), func(view config.View) bool {
			return state.due(run, view).After(run.Now())
		})
	}
	outcomes, err := perform(ctx, run, false, due, (*keeper).archive, Request{})
	return outcomes, job.Unhandled(err)
}

// Archive archives views now, as far as the time allows. A view's own failure is
// in its outcome; the error is for a run that could not start.
func Archive(ctx context.Context, run *job.Run, request Request) ([]Outcome, error) {
	return performNow(ctx, run, request, (*keeper).archive)
}

func performNow(ctx context.Context, run *job.Run, request Request, do work) ([]Outcome, error) {
	views, err := Select(run.Env, request.Views)
	if err != nil {
		return nil, err
	}
	outcomes, err := perform(ctx, run, true, func(State) []config.View { return views }, do, request)
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Status == Failed }) {
		err = job.Unhandled(err)
	}
	return outcomes, err
}

// perform does the work under the archiver's lease, and records how it went.
func perform(ctx context.Context, run *job.Run, now bool, choose func(State) []config.View, do work, request Request) (outcomes []Outcome, err error) {
	var latest State
	defer func() { run.Peak(job.MetricArchiveLag, latest.lag(run).Seconds()) }()
	_, err = job.Task[State]{
		Name: string(config.Archiver),
		Now:  now,
		Next: func(record *job.Record[State]) time.Time {
			latest = record.State
			return record.State.next(run)
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
			crew := crew{run: run, request: request, state: record.State, writes: true}
			outcomes, err = crew.work(ctx, choose(record.State), do)
			if err != nil {
				return err
			}
			return settle(run, record, outcomes)
		},
	}.Do(ctx, run)
	return outcomes, err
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
