package load

import (
	"context"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/inbox"
)

// SweepTaskName names the lease and run record of a load's sweep. They are
// apart from the load's own, so a sweep that fails or is busy holds up no file.
func SweepTaskName(load *config.Load) string { return TaskName(load) + "/sweep" }

// TendSweep runs a load's sweep if that is due, and returns how many files it noted as pending.
func TendSweep(ctx context.Context, run *job.Run, load *config.Load) (int64, error) {
	found, _, err := sweep(ctx, run, load, whenDue)
	return found, err
}

// Sweep looks through all of a load's files now, and loads those that were never announced.
func Sweep(ctx context.Context, run *job.Run, load *config.Load) (Result, error) {
	result := newResult(load)
	found, unfinished, err := sweep(ctx, run, load, atOnce)
	if err == nil {
		result, err = Now(ctx, run, load, nil)
	}
	result.Found = found
	result.Unfinished = result.Unfinished || unfinished
	return result, err
}

func sweep(ctx context.Context, run *job.Run, load *config.Load, when urgency) (found int64, unfinished bool, err error) {
	task := job.Task[inbox.SweepState]{Name: SweepTaskName(load), Now: when == atOnce}
	task.Next = func(record *job.Record[inbox.SweepState]) time.Time { return record.State.Due(load, run.Now()) }
	task.Work = func(ctx context.Context, run *job.Run, record *job.Record[inbox.SweepState]) (err error) {
		// It stops after a third of its time, which leaves the rest to other sweeps and to the files that it found.
		budget := newBudget(ctx, run)
		hasTime := func() bool { return budget.used(ctx) < budget.total/3 }
		sweep := inbox.Sweep{Inbox: inboxOf(run, load), Bucket: bucketOf(run, load), Now: run.Now, Thorough: when == atOnce}
		found, err = sweep.Run(ctx, &record.State, hasTime)
		unfinished = record.State.UnderWay()
		if err != nil || unfinished {
			return err
		}
		return sweep.Tidy(ctx, hasTime)
	}
	_, err = task.Do(ctx, run)
	return found, unfinished, err
}
