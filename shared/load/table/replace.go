package table

import (
	"context"
	"slices"
	"time"

	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// replaceRows puts the batch's newest snapshot in place of the table's rows, unless the ledger has a newer one.
// It keeps the table itself, and so its grants, policies and column types.
//
// A snapshot's bad records leave quarantine with its rows. So a record that is replayed belongs to the table, and is added.
func (w Writer) replaceRows(ctx context.Context, b *batch.Batch) error {
	var snapshots, records []*batch.File
	for _, f := range b.InUploadOrder() {
		switch {
		case f.Status != batch.Loaded || f.Skip:
		case f.IsRecord():
			records = append(records, f)
		case f.Outcome.Rows == 0:
			f.Outcome.Notes = append(f.Outcome.Notes, "it has no record, so it replaces nothing")
		default:
			snapshots = append(snapshots, f)
		}
	}
	if len(snapshots) == 0 {
		return w.appendRows(ctx, b)
	}
	last := len(snapshots) - 1
	newest, err := Ledger(w).newestSnapshot(ctx)
	if err != nil {
		return err
	}
	if snapshots[last].Reload == nil && b.Uploaded(snapshots[last]).Before(newest) {
		supersede(snapshots)
		return w.appendRows(ctx, b)
	}
	supersede(slices.Concat(snapshots[:last], records))
	if err := w.clear(ctx, b); err != nil {
		return err
	}
	return w.appendRows(ctx, b)
}

func supersede(files []*batch.File) {
	for _, f := range files {
		f.Status = batch.Superseded
		f.Skip = true
	}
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

// newestSnapshot returns when the newest file that has records, and has not been retracted, was uploaded.
func (l Ledger) newestSnapshot(ctx context.Context) (time.Time, error) {
	read := func(row snowflake.Row) time.Time { return row.Time("NEWEST") }
	return snowflake.One(ctx, l.Conn.Session, read, l.fill(`
		SELECT MAX(l.UPLOADED_AT) AS NEWEST
		FROM {ledger} l
		WHERE {ownFile} AND l.RECORDS > 0 AND l.RETRACTED_AT IS NULL`, sqltext.Parts{"ownFile": l.ownFile()}))
}
