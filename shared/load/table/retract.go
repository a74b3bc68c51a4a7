package table

import (
	"context"
	"fmt"
	"strings"
	"time"

	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Retraction is files to take out for good.
type Retraction struct {
	ID     string
	At     time.Time
	Tables []sqltext.Name
	Files  batch.Selection
	// Unloaded lists their versions that the ledger lacks. Each gets an entry, so that it never loads.
	Unloaded []inbox.Object
}

// Retract deletes the files' rows and their quarantine.
// Their entries stay in the ledger, which goes on turning the files away.
func (w Writer) Retract(ctx context.Context, r Retraction) error {
	return fenceOf(w.Conn, w.Load).transact(ctx, r.ID, "", func() error {
		if _, err := w.deleteRows(ctx, r.Tables, selected(r.Files, ColumnFile)); err != nil {
			return err
		}
		if err := w.forgetDeletions(ctx, selected(r.Files, "FILE")); err != nil {
			return err
		}
		if _, err := Quarantine(w).Delete(ctx, FromFiles(r.Files)); err != nil {
			return err
		}
		if err := Ledger(w).enterUnloaded(ctx, r); err != nil {
			return err
		}
		return Ledger(w).markRetracted(ctx, r)
	})
}

func (w Writer) deleteRows(ctx context.Context, tables []sqltext.Name, condition string) (total int64, _ error) {
	for _, table := range tables {
		deleted, err := w.Conn.Session.Exec(ctx, fmt.Sprintf("DELETE FROM %s\nWHERE %s", table, condition))
		if err != nil {
			return 0, fmt.Errorf("delete from %s: %w", table.Display(), err)
		}
		total += deleted
	}
	return total, nil
}

// enterUnloaded knows the files by their ETags, as a direct load does.
func (l Ledger) enterUnloaded(ctx context.Context, r Retraction) error {
	columns := sqltext.Columns(sqltext.Varchar, "FILE", "VERSION_ID", "ETAG", "LOAD_NAME", "BATCH", "BUCKET")
	columns = append(columns, sqltext.Columns(sqltext.Number, "BYTES", "RECORDS", "QUARANTINED", "UNMAPPED")...)
	var bucket any
	if l.Load.Bucket != "" {
		bucket = l.Load.Bucket
	}
	var rows [][]any
	for _, o := range r.Unloaded {
		rows = append(rows, []any{o.Key, o.Version, inbox.BareETag(o.ETag), l.Load.Name, r.ID, bucket, o.Size, 0, 0, 0})
	}
	_, err := l.Conn.Session.Insert(ctx, tablesOf(l.Conn.Env).ledger, columns, rows)
	return err
}

func (l Ledger) markRetracted(ctx context.Context, r Retraction) error {
	var cases strings.Builder
	for _, key := range r.Files {
		if batch.IsFolder(key) {
			fmt.Fprintf(&cases, "WHEN %s THEN %s ", selected(batch.Selection{key}, "l.FILE"), sqltext.Literal(key))
		}
	}
	folder := "NULL"
	if cases.Len() > 0 {
		folder = "CASE " + cases.String() + "END"
	}
	_, err := l.Conn.Session.Exec(ctx, l.fill(`
		UPDATE {ledger} l
		SET RETRACTED_AT = ?::TIMESTAMP_LTZ, RETRACTED_FOLDER = {folder}
		WHERE {ownFile} AND {chosen} AND l.RETRACTED_AT IS NULL`,
		sqltext.Parts{"folder": folder, "ownFile": l.ownFile(), "chosen": selected(r.Files, "l.FILE")}), r.At)
	return err
}

// skipRetracted keeps a retracted file from returning to quarantine. It has no SHA-256 if it was refused, so enter passes it over.
func (l Ledger) skipRetracted(ctx context.Context, b *batch.Batch) error {
	if len(b.Having(batch.Quarantined)) == 0 {
		return nil
	}
	first, last := keyRange(b)
	return l.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		if f := b.Files[row.Int("FILE_INDEX")]; f.Status == batch.Quarantined {
			f.Status = batch.Retracted
			f.Skip = true
		}
		return nil
	}, l.fill(`
		SELECT f.FILE_INDEX
		FROM {files} f
		JOIN {ledger} l ON COLLATE(l.FILE, '') = f.FILE AND l.ETAG = f.ETAG
		WHERE COLLATE(l.FILE, '') BETWEEN ? AND ? AND {ownEntry} AND l.RETRACTED_AT IS NOT NULL`, nil), first, last)
}
