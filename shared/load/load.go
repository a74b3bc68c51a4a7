// Package load takes event files from the landing bucket to Snowflake tables, so
// that every record lands once: in its table, or in quarantine.
//
// Package inbox holds the files that wait. A
// reader, fetch or direct, turns them into rows. Package table commits those rows,
// the bad records and the ledger's entries in one transaction.
package load

import (
	"context"
	"fmt"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/inbox"
	"firn/shared/store"
)

// Object is one version of a file, as requests and notifications name it.
type Object = inbox.Object

// TaskName names a load's lease and run record.
func TaskName(load *config.Load) string { return string(config.Loader) + "/" + load.Name }

// Announce notes files as pending. Once it returns they will be loaded, whatever becomes of this run.
func Announce(ctx context.Context, run *job.Run, load *config.Load, files []Object) error {
	return inboxOf(run, load).Announce(ctx, files, run.Now())
}

// Tend does whatever is due for a load: its pending files, its alerts and the
// expiry of its quarantine. With nothing due it does not connect.
func Tend(ctx context.Context, run *job.Run, load *config.Load, clock Clock) (Result, error) {
	tending := newTurn(run, load)
	tending.clock = clock
	return tending.take(ctx, whenDue, func(ctx context.Context, t *turn) error {
		if !t.reached(t.schedule().load()) {
			return nil
		}
		drainer := newDrainer(t)
		if err := drainer.drain(ctx, nil); err != nil || load.Mode != config.Stream {
			return err
		}
		return drainer.follow(ctx)
	})
}

// Now loads the files, and any others that are pending, whether or not the load is due.
func Now(ctx context.Context, run *job.Run, load *config.Load, files []Object) (Result, error) {
	for _, file := range files {
		if !load.Takes(file.Key) {
			return newResult(load), fmt.Errorf("the load %s does not take %s: see its prefix and exclude", load.Name, file.Key)
		}
	}
	if err := Announce(ctx, run, load, files); err != nil {
		return newResult(load), err
	}
	return takeTurn(ctx, run, load, func(ctx context.Context, t *turn) error { return newDrainer(t).drain(ctx, files) })
}

func inboxOf(run *job.Run, load *config.Load) inbox.Inbox {
	return inbox.Inbox{State: run.Store, Load: load}
}

func bucketOf(run *job.Run, load *config.Load) inbox.Bucket {
	return inbox.Bucket{Store: store.New(run.AWS, run.Env.BucketOf(load))}
}

// NameAttribute is the message attribute with which a sender names a message, so that sending it again doubles nothing.
const NameAttribute = "firn-name"
