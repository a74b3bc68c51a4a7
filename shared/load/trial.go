package load

import (
	"context"
	"errors"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/table"
)

// Try loads the files of a trial, each as a batch of its own, and returns the last one's result.
// They pass through no inbox and get no receipt, and nothing is remembered of the table afterwards.
func Try(ctx context.Context, trial *job.Run, load *config.Load, files ...Object) (result Result, err error) {
	for _, file := range files {
		t := newTurn(trial, load)
		_, err = job.Task[State]{Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
			t.begin(ctx, run, record)
			if err := newBatcher(t).loadFiles(ctx, []*batch.File{{Object: file}}); err != nil {
				return err
			}
			return t.finishWidening(ctx)
		}}.Do(ctx, trial)
		result = t.result
		if err != nil {
			break
		}
	}
	return result, errors.Join(err, table.ForgetMemory(ctx, trial.Store, load.Table.Name))
}
