package table

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/sqltext"
)

// handOver puts the records that were left out as duplicates in place of the retracted rows that they duplicate.
// It loads no other record, so it brings back no row that somebody has deleted.
func (w Writer) handOver(ctx context.Context, b *batch.Batch) error {
	b.Shares = slices.DeleteFunc(b.Shares, func(share *batch.Share) bool { return len(share.Rows.Key) == 0 || share.Had == nil })
	var deletes []string
	for i, share := range b.Shares {
		key := key(share.Rows.Key)
		parts := sqltext.Parts{
			"handed":     w.Conn.Env.Schema(config.LoadsSchema).With(sqltext.Ident(fmt.Sprint("_HANDED_", i))),
			"table":      share.Table,
			"rows":       share.Rows.Query,
			"handedKey":  key.each("h.{alias}", ", "),
			"storedKey":  key.each("{stored} AS {alias}", ", "),
			"isNew":      key.each("h.{alias} = {new}", " AND "),
			"isStored":   key.each("h.{alias} = {stored}", " AND "),
			"retracted":  selected(b.Correction.Retracted, "t."+ColumnFile),
			"notSkipped": notSkipped(b, "r.FILE_INDEX"),
		}
		_, err := w.Conn.Session.Exec(ctx, sqltext.Fill(`
			CREATE OR REPLACE TEMPORARY TABLE {handed} AS
			SELECT DISTINCT {handedKey}
			FROM (
			  {rows}) r
			JOIN (SELECT {storedKey} FROM {table} t WHERE {retracted}) h ON {isNew}
			WHERE {notSkipped}`, parts))
		if err != nil {
			return err
		}
		deletes = append(deletes, sqltext.Fill(`
			DELETE FROM {table} t
			USING {handed} h
			WHERE {retracted} AND {isStored}`, parts))
		share.Rows.Query = sqltext.Fill(`
			SELECT r.*
			  FROM ({rows}) r
			  JOIN {handed} h ON {isNew}`, parts)
	}
	return w.transact(ctx, b, func() error {
		for _, statement := range deletes {
			deleted, err := w.Conn.Session.Exec(ctx, statement)
			if err != nil {
				return err
			}
			b.Removed += deleted
		}
		return w.appendRows(ctx, b)
	})
}
