// Package load takes event files from the landing bucket to Snowflake tables, so
// that every record lands once: in its table, or in quarantine.
//
// An announced file is first noted as pending in S3. When the load is due, its
// one writer stages the pending files with no warehouse running, and then commits
// their rows, their bad records and their ledger entries in one transaction.
package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// loader is one run's turn at one load.
type loader struct {
	*config.Load
	run     *job.Run
	own     ownTables
	landing *store.Store
	result  Result
	// id starts the id of each of this turn's batches.
	id      string
	batches int
	// waiting is when the oldest pending file was noted, or zero if there is none.
	waiting time.Time

	// The rest is set once the lease is held.
	record   *job.Record[State]
	state    *State
	started  time.Time
	budget   time.Duration
	session  *snowflake.Session
	migrated bool
	// stageShelf is opened when it is first needed.
	stageShelf Shelf
	// settled holds the files that were dealt with lately, and need no second look.
	settled map[fileID]bool
	// foreign holds the tables that a template named, and that proved not to be the role's.
	foreign map[sqltext.Name]bool
}

func newLoader(run *job.Run, load *config.Load) *loader {
	return &loader{
		Load: load, run: run, id: stamped(run.Now()), own: tablesOf(run.Env), landing: store.New(run.AWS, run.Env.BucketOf(load)),
		result: Result{Load: load.Name, Files: []FileResult{}, Tables: []TableResult{}}, foreign: map[sqltext.Name]bool{},
	}
}

// TaskName names a load's lease and run record.
func TaskName(load *config.Load) string { return string(config.Loader) + "/" + load.Name }

// Tend does whatever is due for a load: its sweep, its pending files, its
// alerts and the expiry of its quarantine. With nothing due it does not connect.
func Tend(ctx context.Context, run *job.Run, load *config.Load) (Result, error) {
	l := newLoader(run, load)
	return l.do(ctx, false, func(ctx context.Context) error {
		var sweepErr error
		if l.reached(l.sweepDue(l.state)) {
			sweepErr = l.sweep(ctx, false)
		}
		if !l.reached(l.loadDue(l.state)) {
			return sweepErr
		}
		err := l.drain(ctx, nil)
		if err == nil {
			err = l.follow(ctx)
		}
		return errors.Join(sweepErr, err)
	})
}

// Now loads the files, and any others that are pending, whether or not the load is due.
func Now(ctx context.Context, run *job.Run, load *config.Load, files []Object) (Result, error) {
	l := newLoader(run, load)
	for _, file := range files {
		if !load.Takes(file.Key) {
			return l.result, fmt.Errorf("the load %s does not take %s: see its prefix and exclude", load.Name, file.Key)
		}
	}
	if err := Announce(ctx, run, load, files); err != nil {
		return l.result, err
	}
	return l.do(ctx, true, func(ctx context.Context) error { return l.drain(ctx, files) })
}

// Sweep looks through all of a load's files now, and loads those that were never announced.
func Sweep(ctx context.Context, run *job.Run, load *config.Load) (Result, error) {
	l := newLoader(run, load)
	return l.do(ctx, true, func(ctx context.Context) error {
		if err := l.sweep(ctx, true); err != nil {
			return err
		}
		err := l.drain(ctx, nil)
		l.result.Unfinished = l.result.Unfinished || !l.state.Sweep.Started.IsZero()
		return err
	})
}

// do runs work under the load's lease: if it is due, or in any case if now is set.
func (l *loader) do(ctx context.Context, now bool, work func(context.Context) error) (Result, error) {
	if err := l.findWaiting(ctx); err != nil {
		return l.result, err
	}
	task := job.Task[State]{Name: TaskName(l.Load), Next: l.next, Now: now}
	task.Work = func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
		l.run, l.record, l.state = run, record, &record.State
		l.started, l.budget = run.Now(), job.TimeLeft(ctx)
		l.countDeaths()
		ctx = snowflake.WithItem(ctx, l.Name)
		err := work(ctx)
		if err == nil {
			err = errors.Join(l.expireQuarantine(ctx), l.forgetMessages(ctx))
		}
		l.watchProducer()
		l.tellOfQuarantine(false)
		return err
	}
	_, err := task.Do(ctx, l.run)
	if !l.waiting.IsZero() {
		l.run.Peak(job.MetricPendingAge, l.run.Now().Sub(l.waiting).Seconds())
	}
	return l.result, err
}

// hasTime reports whether another batch may start. Each gets half of a run, so
// that running out of time says something about its files.
func (l *loader) hasTime(ctx context.Context) bool {
	if l.timeLeft(ctx) < l.budget/2 {
		l.result.Unfinished = true
	}
	return !l.result.Unfinished
}

// timeLeft heeds both the deadline and firn's clock, by which the lease runs out.
func (l *loader) timeLeft(ctx context.Context) time.Duration {
	return min(job.TimeLeft(ctx), l.budget-l.run.Now().Sub(l.started))
}

// connect opens the session when it is first needed. That starts no warehouse.
func (l *loader) connect(ctx context.Context) (err error) {
	if l.session == nil {
		l.session, err = l.run.Connect(ctx)
	}
	return err
}

// wake connects and makes sure of the loader's own tables, which starts the warehouse.
func (l *loader) wake(ctx context.Context) error {
	if err := l.connect(ctx); err != nil || l.migrated {
		return err
	}
	err := l.session.Migrate(ctx, Migrations(l.run.Env))
	l.migrated = err == nil
	return err
}

// s3Calls is how many calls to S3 are under way at once.
const s3Calls = 16

// each calls do for every item, several at a time, until one fails.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s3Calls)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
