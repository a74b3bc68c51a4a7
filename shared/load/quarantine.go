package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

var errNoFiles = errors.New(`a discard deletes for good, so it must name each file in "files"`)

// Discard deletes from quarantine what came from the files, and returns how many rows that was.
func Discard(ctx context.Context, run *job.Run, load *config.Load, files []string) (discarded int64, err error) {
	if len(files) == 0 {
		return 0, errNoFiles
	}
	_, err = takeTurn(ctx, run, load, func(ctx context.Context, t *turn) (err error) {
		t.recount = true
		discarded, err = t.discard(ctx, t.quarantine().Named(files))
		return err
	})
	return discarded, err
}

func (t *turn) quarantine() table.Quarantine { return table.Quarantine{Conn: t.conn, Load: t.load} }

// discard tags the files first, since nothing names them once their rows are gone.
func (t *turn) discard(ctx context.Context, rows table.Filter) (int64, error) {
	if err := t.conn.Wake(ctx); err != nil {
		return 0, err
	}
	withheld, err := t.quarantine().Withheld(ctx, rows)
	if err != nil {
		return 0, err
	}
	t.letExpire(ctx, withheld)
	discarded, err := t.quarantine().Delete(ctx, rows)
	t.state.release(discarded)
	return discarded, err
}

// letExpire tags files that were kept in the bucket for quarantine's sake, with every other upload of their bytes.
func (t *turn) letExpire(ctx context.Context, files []Object) {
	files = slices.DeleteFunc(slices.Clone(files), func(o Object) bool { return !t.load.Takes(o.Key) })
	if t.load.Bucket != "" || len(files) == 0 {
		return // firn never writes to an existing bucket
	}
	bucket := bucketOf(t.run, t.load)
	t.alerts.untagged(inbox.Each(ctx, files, func(ctx context.Context, o Object) error {
		versions, err := bucket.VersionsOf(ctx, o.Key)
		for _, v := range versions {
			if v.ContentID() == o.ContentID() {
				err = errors.Join(err, bucket.SetExpiry(ctx, t.run.Log, v.Object, true))
			}
		}
		return err
	}))
}

// expireQuarantine runs at most once a day, and if it can, while the warehouse is awake anyway.
func (t *turn) expireQuarantine(ctx context.Context) error {
	keep := t.load.KeepQuarantine.Duration
	cutoff := t.run.Now().Add(-keep)
	expired := func(day time.Time) bool { return !day.After(cutoff) }
	if keep == 0 || !slices.ContainsFunc(t.state.QuarantineDays, expired) {
		return nil
	}
	if !t.conn.Awake() && !t.reached(t.schedule().expiry()) {
		return nil
	}
	if _, err := t.discard(ctx, table.Before(cutoff)); err != nil {
		return err
	}
	t.state.QuarantineDays = slices.DeleteFunc(t.state.QuarantineDays, expired)
	if len(t.state.QuarantineDays) == 0 {
		t.state.Quarantined = 0
	}
	return nil
}

// recountQuarantine asks Snowflake where the run could not keep count itself.
func (t *turn) recountQuarantine(ctx context.Context) error {
	if !t.recount {
		return nil
	}
	count, err := t.quarantine().Count(ctx)
	if err == nil {
		t.state.Quarantined = count
	}
	return err
}
