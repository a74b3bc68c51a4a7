package table

import (
	"context"
	"errors"
	"time"

	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// ErrSnapshotUnread means that an outdated snapshot is the newest after all, as the ledger turned the newer one away.
var ErrSnapshotUnread = errors.New("the newest snapshot was not read, so the batch was undone")

// replaceRows puts the batch's newest snapshot in place of the table's rows, unless the ledger has a newer one.
// It keeps the table itself, and so its grants, policies and column types.
//
// A snapshot's bad records leave quarantine with its rows. So a record that is replayed belongs to the table, and is added.
func (w Writer) replaceRows(ctx context.Context, b *batch.Batch) error {
	for _, f := range b.Having(batch.Loaded) {
		if !f.Skip && !f.IsRecord() && f.Outcome.Rows == 0 && f.Erased == 0 {
			f.Outcome.Notes = append(f.Outcome.Notes, "it has no record, so it replaces nothing")
		}
	}
	snapshots := b.Snapshots()
	if len(snapshots) == 0 {
		return w.appendRows(ctx, b)
	}
	newest := snapshots[len(snapshots)-1]
	late, err := Ledger(w).HasNewerSnapshot(ctx, b, newest)
	if err != nil {
		return err
	}
	for _, f := range snapshots {
		if f != newest || late {
			f.Supersede()
		}
	}
	if late {
		return w.appendRows(ctx, b)
	}
	if newest.Outdated {
		return ErrSnapshotUnread
	}
	for _, f := range b.Having(batch.Loaded) {
		if f.IsRecord() {
			f.Supersede()
		}
	}
	if err := w.clear(ctx, b); err != nil {
		return err
	}
	return w.appendRows(ctx, b)
}

// clear takes out all that is left of the former snapshot.
func (w Writer) clear(ctx context.Context, b *batch.Batch) (err error) {
	share := b.Shares[0]
	share.Deleted, err = w.deleteRows(ctx, []sqltext.Name{share.Table}, "TRUE")
	if err != nil {
		return err
	}
	released, err := Quarantine(w).Delete(ctx, "NOT WHOLE_FILE")
	b.Released += released
	b.Replaced = true
	return err
}

// HasNewerSnapshot reports whether a file that has records, and has not been retracted, was uploaded after f.
// A reload has chosen its snapshot already.
func (l Ledger) HasNewerSnapshot(ctx context.Context, b *batch.Batch, f *batch.File) (bool, error) {
	if f.Reload != nil {
		return false, nil
	}
	read := func(row snowflake.Row) time.Time { return row.Time("NEWEST") }
	newest, err := snowflake.One(ctx, l.Conn.Session, read, l.fill(`
		SELECT MAX(l.UPLOADED_AT) AS NEWEST
		FROM {ledger} l
		WHERE {ownFile} AND l.RECORDS > 0 AND l.RETRACTED_AT IS NULL`, sqltext.Parts{"ownFile": l.ownFile()}))
	return b.Uploaded(f).Before(newest), err
}
