package handler

import (
	"context"
	"errors"
	"time"

	"firn/shared/job"
)

// lockWait is long enough for a second session's UPDATE to reach the lock.
const lockWait = 2 * time.Second

// tryLocks plays two runs that would load the same file. The second must wait for the first, and then find its entry.
func tryLocks(ctx context.Context, first *job.Scratch) (err error) {
	const enter = `
		UPDATE {scratch}.LOCKED SET N = N + 1;
		INSERT INTO {scratch}.ENTERED SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM {scratch}.ENTERED)`
	err = first.Exec(ctx, `CREATE TABLE {scratch}.LOCKED AS SELECT 0::NUMBER AS N; CREATE TABLE {scratch}.ENTERED (N NUMBER)`)
	if err != nil {
		return err
	}
	second := *first
	second.Session, err = first.Run.Connect(ctx)
	if err != nil {
		return err
	}
	if err := first.Exec(ctx, "BEGIN;"+enter); err != nil {
		return err
	}

	done := make(chan error, 1)
	go func() { done <- second.Exec(ctx, "BEGIN;"+enter+"; COMMIT") }()
	select {
	case err := <-done:
		return errors.Join(errors.New("a second transaction did not wait for the first"), err)
	case <-time.After(lockWait):
	}
	if err := errors.Join(first.Exec(ctx, "COMMIT"), <-done); err != nil {
		return err
	}
	return first.Expect(ctx, `SELECT N, (SELECT COUNT(*) FROM {scratch}.ENTERED) FROM {scratch}.LOCKED`, "2|1")
}
