// Package health says how an environment is doing, from AWS alone.
package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/inbox"
	"firn/shared/store"
)

// The states of a job. All but the first three are unhealthy.
const (
	OK       = "ok"
	Running  = "running"
	Idle     = "idle"
	Paused   = "paused"
	Failing  = "failing"
	Late     = "late"
	NeverRan = "never ran"
	// Attention means that it runs on time, and has found something.
	Attention = "needs attention"
)

// Status is what the run records say of an environment.
type Status struct {
	Healthy bool  `json:"healthy"`
	Jobs    []Job `json:"jobs"`
	// Hold is the reason for the legal hold, if one stands.
	Hold string `json:"hold,omitempty"`
	// Evidence is nil in an environment that does not seal.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Evidence is the state of the archive's sealed copy.
type Evidence struct {
	// Head vouches for all of it, and is worth noting outside AWS.
	Head chain.Head `json:"head"`
	// UnsealedTables counts those that have rows which are not sealed yet.
	UnsealedTables int `json:"unsealed_tables"`
	// Failure says why sealing is failing, if it is.
	Failure string `json:"failure,omitempty"`
}

// Job is one task, such as the checker, a load, or the archiver's lineage.
type Job struct {
	Name        string     `json:"job"`
	State       string     `json:"state"`
	LastRun     time.Time  `json:"last_run,omitzero"`
	LastSuccess time.Time  `json:"last_success,omitzero"`
	NextRun     time.Time  `json:"next_run,omitzero"`
	Error       string     `json:"error,omitempty"`
	Pause       *job.Pause `json:"pause,omitempty"`
	// LeaseHolder is the request id of the run that has the lease, as its log lines carry it.
	LeaseHolder  string    `json:"lease_holder,omitempty"`
	LeaseExpires time.Time `json:"lease_expires,omitzero"`
	// Problems holds the alerts that stand, failing checks among them.
	Problems []Problem `json:"problems"`

	// LagSeconds is the age of LagOf: the view that is furthest behind, or the oldest pending file.
	LagSeconds int64  `json:"lag_seconds"`
	LagOf      string `json:"lag_of,omitempty"`
	// Gaps can never be filled, so they are listed and not held against the job.
	Gaps          map[string][]ledger.Gap `json:"gaps,omitempty"`
	FailingChecks int                     `json:"failing_checks,omitempty"`
	PendingFiles  int                     `json:"pending_files,omitempty"`
	Quarantined   int64                   `json:"quarantined,omitempty"`
	// StrayColumns counts the columns of which queries miss some values.
	StrayColumns int `json:"stray_columns,omitempty"`

	failures int
	owed     time.Time
}

// Problem is an alert whose cause lasts.
type Problem struct {
	alert.Alert
	Since time.Time `json:"since"`
}

type reader struct {
	env   *config.Env
	state *store.Store
	now   time.Time
}

// Read gathers the status. Nothing ticks by itself on local, so nothing there is late.
func Read(ctx context.Context, env *config.Env, state *store.Store, now time.Time) (Status, error) {
	jobs, err := reader{env, state, now}.jobs(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Healthy: true, Jobs: []Job{}, Hold: env.Archive.Hold}
	if env.Seals() {
		record, err := job.ReadRecord[archive.State](ctx, state, string(config.Archiver))
		if err != nil {
			return Status{}, err
		}
		status.Evidence = &Evidence{Head: record.State.Evidence.Head, UnsealedTables: record.State.Evidence.Unsealed}
		for key, problem := range record.Problems {
			if strings.HasPrefix(key, "evidence/") && problem.Standing() {
				status.Evidence.Failure = problem.Detail
			}
		}
	}
	for _, j := range jobs {
		j.State = j.judge(now, env.Name != config.Local)
		status.Jobs = append(status.Jobs, j)
		status.Healthy = status.Healthy && slices.Contains([]string{OK, Running, Idle}, j.State)
	}
	return status, nil
}

func (r reader) jobs(ctx context.Context) (jobs []Job, err error) {
	if len(r.env.Archive.Views) > 0 {
		if jobs, err = r.archiver(ctx); err != nil {
			return nil, err
		}
	}
	if r.env.Snowflake.MonthlyCredits > 0 {
		j, _, err := readJob[struct{}](ctx, r, config.Archiver, job.CreditsTask)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	if len(r.env.Checks) > 0 {
		j, _, err := readJob[struct{}](ctx, r, config.Checker, string(config.Checker))
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	for i := range r.env.Loads {
		j, err := r.load(ctx, &r.env.Loads[i])
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
		// A sweep is listed once it has run, as the tasks that follow the archiver are.
		sweep, _, err := readJob[struct{}](ctx, r, config.Loader, load.SweepTaskName(&r.env.Loads[i]))
		if err != nil {
			return nil, err
		}
		if !sweep.LastRun.IsZero() {
			jobs = append(jobs, sweep)
		}
	}
	return jobs, nil
}

func (j Job) judge(now time.Time, ticking bool) string {
	overdue := func(due time.Time) bool { return ticking && !due.IsZero() && now.Sub(due) > job.Grace }
	switch {
	case j.Pause != nil:
		return Paused
	case j.failures > 0:
		return Failing
	case j.LastRun.IsZero() && ticking:
		return NeverRan
	case overdue(j.owed) || j.LeaseHolder == "" && overdue(j.NextRun):
		return Late
	case j.Quarantined > 0 || j.StrayColumns > 0 || slices.ContainsFunc(j.Problems, func(p Problem) bool { return p.Severity != alert.Warn }):
		return Attention
	case j.LeaseHolder != "":
		return Running
	case j.LastRun.IsZero():
		return Idle
	default:
		return OK
	}
}

func readJob[S any](ctx context.Context, r reader, function config.Function, name string) (Job, *job.Record[S], error) {
	record, err := job.ReadRecord[S](ctx, r.state, name)
	if err != nil {
		return Job{}, nil, err
	}
	record.ForgetFuture(r.now)
	j := Job{
		Name: name, LastRun: record.Started, LastSuccess: record.Succeeded, NextRun: record.Next, Error: record.Error,
		Problems: []Problem{}, failures: record.Failures, owed: record.Owed,
	}
	for _, key := range slices.Sorted(maps.Keys(record.Problems)) {
		if problem := record.Problems[key]; problem.Standing() {
			j.Problems = append(j.Problems, Problem{problem.Alert, problem.Since})
			if strings.HasPrefix(key, "check/") {
				j.FailingChecks += max(1, problem.Count)
			}
		}
	}
	lease, err := r.state.Lease(ctx, name)
	if err != nil {
		return Job{}, nil, err
	}
	if lease.Held(r.now) {
		j.LeaseHolder, j.LeaseExpires = lease.Holder, lease.Expires
		// A run is counted as failed until it ends.
		if record.Started.After(record.Finished) {
			j.failures, j.Error = j.failures-1, ""
		}
	}
	j.Pause, err = job.ReadPause(ctx, r.state, function)
	return j, record, err
}

// archiver returns its own job, then those that follow each of its runs.
func (r reader) archiver(ctx context.Context) ([]Job, error) {
	j, record, err := readJob[archive.State](ctx, r, config.Archiver, string(config.Archiver))
	if err != nil {
		return nil, err
	}
	j.Gaps = map[string][]ledger.Gap{}
	var tried []time.Time
	for _, view := range r.env.Archive.Views {
		state := record.State.Views[view.Name]
		if len(state.Gaps) > 0 {
			j.Gaps[view.Name.Display()] = state.Gaps
		}
		if reached := cmp.Or(state.CaughtUp, state.Through); !reached.IsZero() && state.Status != archive.Skipped {
			j.noteLag(view.Name.Display(), state.Lag(r.env, view, reached, r.now))
		}
		tried = append(tried, state.Tried)
	}
	earliest := slices.MinFunc(tried, time.Time.Compare)
	if !earliest.IsZero() && j.failures == 0 {
		// The record's own figure may be from before the schedule was changed.
		j.NextRun = record.State.Next(r.env, r.now)
	}
	followers, err := r.followers(ctx, earliest)
	return append([]Job{j}, followers...), err
}

// followers leaves out one that has not run since, as it is no longer configured.
func (r reader) followers(ctx context.Context, since time.Time) (jobs []Job, err error) {
	for object, err := range r.state.List(ctx, job.RecordPrefix+string(config.Archiver)+"/") {
		if err != nil {
			return nil, err
		}
		j, _, err := readJob[struct{}](ctx, r, config.Archiver, strings.TrimSuffix(strings.TrimPrefix(*object.Key, job.RecordPrefix), ".json"))
		if err != nil {
			return nil, err
		}
		if !j.LastRun.Before(since) && j.Name != job.CreditsTask {
			jobs = append(jobs, j)
		}
	}
	return jobs, nil
}

func (r reader) load(ctx context.Context, l *config.Load) (Job, error) {
	j, record, err := readJob[load.State](ctx, r, config.Loader, load.TaskName(l))
	if err != nil {
		return j, err
	}
	j.Quarantined = record.State.Quarantined
	j.StrayColumns = len(record.State.Strays)
	var oldest time.Time
	j.PendingFiles, oldest, err = inbox.Inbox{State: r.state, Load: l}.Pending(ctx)
	if err != nil || j.PendingFiles == 0 {
		return j, err
	}
	j.noteLag("the oldest pending file", r.now.Sub(oldest))
	// Noting a file does not touch the record.
	clock, err := load.ReadClock(ctx, r.state)
	due := slices.MaxFunc([]time.Time{clock.Due(l, &record.State, oldest), record.RetryAt()}, time.Time.Compare)
	if j.NextRun.IsZero() || due.Before(j.NextRun) {
		j.NextRun = due
	}
	return j, err
}

func (j *Job) noteLag(of string, lag time.Duration) {
	if seconds := int64(lag.Seconds()); seconds > j.LagSeconds {
		j.LagSeconds, j.LagOf = seconds, of
	}
}
