package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// WatchTask names the task, and so the run record, of the watches.
const WatchTask = string(config.Archiver) + "/watch"

// Finding is the alert that a watch raised.
type Finding struct {
	Watch string `json:"watch"`
	alert.Alert
	// Failed is set if the watch could not look. It will see those rows once it can.
	Failed bool `json:"failed,omitempty"`
}

// watchState is saved in one write with the alerts that it accounts for, so each row is told of once.
type watchState struct {
	// Archived is the start of the latest run of the archiver that every watch has looked at.
	Archived time.Time `json:"archived,omitzero"`
	// Seen holds, by watch and archive table, the last batch that was looked at.
	Seen map[string]map[string]int64 `json:"seen,omitempty"`
	// Began holds when each watch first looked, from which its look_back counts.
	Began map[string]time.Time `json:"began,omitempty"`
}

// keep gives each watch an entry, and forgets those of the watches that are gone.
func (s *watchState) keep(watches []config.Watch, now time.Time) {
	old := *s
	s.Seen, s.Began = map[string]map[string]int64{}, map[string]time.Time{}
	for _, watch := range watches {
		s.Seen[watch.Name] = map[string]int64{}
		maps.Copy(s.Seen[watch.Name], old.Seen[watch.Name])
		s.Began[watch.Name] = cmp.Or(old.Began[watch.Name], now)
	}
}

// archiverState is the part of the archiver's record that tells a run from a verification.
type archiverState struct {
	Views map[string]struct {
		Tried time.Time `json:"tried"`
	} `json:"views"`
}

func (s archiverState) latest() (latest time.Time) {
	for _, view := range s.Views {
		if view.Tried.After(latest) {
			latest = view.Tried
		}
	}
	return latest
}

// Watch looks at the rows that were archived since it last did. archived says that this invocation
// has just added some; without that it connects only to make up for a look that failed or never came.
func Watch(ctx context.Context, run *job.Run, archived bool) (findings []Finding, err error) {
	if len(run.Env.Watch) == 0 || archived && job.TimeLeft(ctx) < time.Minute {
		return nil, nil
	}
	archiver, err := job.ReadRecord[archiverState](ctx, run.Store, string(config.Archiver))
	if err != nil {
		return nil, err
	}
	latest := archiver.State.latest()
	_, err = job.Task[watchState]{
		Name: WatchTask,
		Now:  archived,
		Next: func(record *job.Record[watchState]) time.Time {
			if record.Failures == 0 && !latest.After(record.State.Archived) {
				return time.Time{}
			}
			return archiver.Started
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[watchState]) (err error) {
			findings, err = look(ctx, run, record, archiver.Started)
			if err == nil {
				record.State.Archived = latest
			}
			return err
		},
	}.Do(ctx, run)
	return findings, job.Unhandled(err)
}

// failurePrefix starts the key of the alert that a watch cannot look. Run records store it.
const failurePrefix = "blind/"

// look runs every watch. started is when the archiver's latest run began.
func look(ctx context.Context, run *job.Run, record *job.Record[watchState], started time.Time) (findings []Finding, err error) {
	configured := func(name string) bool {
		return slices.ContainsFunc(run.Env.Watch, func(watch config.Watch) bool { return watch.Name == name })
	}
	record.State.keep(run.Env.Watch, run.Now())
	record.Forget(failurePrefix, func(key string) bool { return configured(key[len(failurePrefix):]) })

	session, err := run.Connect(ctx)
	if err != nil {
		return nil, err
	}
	summaries, err := ledger.Of(run.Env).Summaries(ctx, session)
	if err != nil && !snowflake.NotFound(err) {
		return nil, err
	}
	var passing []error
	reader := lineage.Reader{Session: session, Env: run.Env, Now: run.Now()}.Cached()
	for _, watch := range run.Env.Watch {
		q := newInquiry(snowflake.WithItem(ctx, "watch:"+watch.Name), reader, Options{})
		q.archive.summaries = summaries
		w := watcher{inquiry: q, watch: watch, fresh: map[sqltext.Ident]ledger.Cursor{}}
		if watch.LookBack.Duration > 0 {
			w.floor = record.State.Began[watch.Name].Add(-watch.LookBack.Duration)
		}
		found, err := w.follow(record.State.Seen[watch.Name], started)
		if found.Title != "" {
			record.Notify("found/"+watch.Name+"/"+run.ID, found)
			findings = append(findings, Finding{Watch: watch.Name, Alert: found})
		}
		switch {
		case err == nil:
			record.Resolve(failurePrefix + watch.Name)
			continue
		case snowflake.Retryable(err) || snowflake.StopsRun(err):
			passing = append(passing, fmt.Errorf("watch %s: %w", watch.Name, err))
		default:
			// A lasting fault waits for the archiver's next run, since each try wakes the warehouse.
			record.Raise(failurePrefix+watch.Name, cannotLook(watch, err))
		}
		findings = append(findings, Finding{Watch: watch.Name, Alert: cannotLook(watch, err), Failed: true})
	}
	return findings, errors.Join(passing...)
}

func cannotLook(watch config.Watch, cause error) alert.Alert {
	return alert.Alert{
		Severity: alert.Severity(watch.Severity),
		Title:    "watch " + watch.Name + " cannot look",
		Detail:   cause.Error(),
		Action:   "Mend the cause, or remove the watch from firn.yaml. It goes on from the last row that it saw.",
	}
}
