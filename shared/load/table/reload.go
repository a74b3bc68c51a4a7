package table

import (
	"context"
	"slices"

	"firn/shared/load/batch"
	"firn/shared/sqltext"
)

// withdraw takes out what a reload's files gave before, in the transaction that loads them again.
func (w Writer) withdraw(ctx context.Context, b *batch.Batch) (err error) {
	tables := slices.Clone(b.Correction.Tables)
	for _, share := range b.Shares {
		if !slices.Contains(tables, share.Table) {
			tables = append(tables, share.Table)
		}
	}
	b.Removed, err = w.deleteRows(ctx, tables, w.wasRead(ColumnFile))
	if err != nil {
		return err
	}
	if err := w.forgetDeletions(ctx, w.wasRead("FILE")); err != nil {
		return err
	}
	// A version that was refused whole is not in the ledger, and so not in this batch.
	b.Released, err = Quarantine(w).Delete(ctx, Filter("NOT WHOLE_FILE AND "+w.wasRead("FILE")))
	if err != nil {
		return err
	}
	return Ledger(w).reenter(ctx, b)
}

// wasRead holds if a column names a file whose rows the batch has.
func (w Writer) wasRead(column string) string {
	return sqltext.Fill(`{column} IN (SELECT f.FILE FROM {files} f WHERE f.SHA256 IS NOT NULL)`,
		sqltext.Parts{"column": uncollated(column), "files": StagedIn(w.Conn.Env).files()})
}

// reenter gives the files' entries their new counts, and ends any retraction. LOADED_AT keeps the order in which they arrived.
func (l Ledger) reenter(ctx context.Context, b *batch.Batch) error {
	_, err := l.Conn.Session.Exec(ctx, l.fill(`
		UPDATE {ledger} l
		SET RECORDS = f.RECORDS, QUARANTINED = f.QUARANTINED, UNMAPPED = f.UNMAPPED,
		  SHA256 = IFF(STARTSWITH(f.SHA256, {byETag}), l.SHA256, f.SHA256),
		  LOADED_AT = COALESCE(l.LOADED_AT, l.RETRACTED_AT), RELOADED_AT = {now}, RETRACTED_AT = NULL, RETRACTED_FOLDER = NULL
		FROM {files} f
		WHERE COLLATE(l.FILE, '') = f.FILE AND l.ETAG = f.ETAG AND {ownEntry} AND f.SHA256 IS NOT NULL`,
		sqltext.Parts{"now": sqltext.Literal(b.At)}))
	return err
}
