package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// sliceRows is about how many rows one UPDATE of a widening changes, until one has run out of time.
const sliceRows = 5_000_000

// ErrUnfinished means that the time ran out between two statements of a widening. The next call goes on from there.
var ErrUnfinished = errors.New("the column is not widened yet")

// change is an UPDATE after which no row meets its condition. So what is left of it can always be read off the table.
type change struct{ set, where string }

func (c change) update(table sqltext.Name) string {
	return sqltext.Fill(`
		UPDATE {table}
		SET {set}
		WHERE {where}`, sqltext.Parts{"table": table, "set": c.set, "where": c.where})
}

// slice is the rows that were loaded before a time, and after those of the slice before. The last has no end.
type slice struct {
	before time.Time
	rows   int64
}

// applyInSlices makes a change in statements that each commit. It cuts by _LOADED_AT, by which the table is naturally stored.
func (r Retyper) applyInSlices(ctx context.Context, c change, w *Widening, hasTime func() bool) error {
	cut, err := r.cut(ctx, c, cmp.Or(w.SliceRows, sliceRows))
	if err != nil {
		return err
	}
	var from time.Time
	for _, s := range cut {
		if !hasTime() {
			return ErrUnfinished
		}
		part := c
		if !from.IsZero() {
			part.where += fmt.Sprintf("\n  AND %s >= %s", ColumnLoadedAt, sqltext.Literal(from))
		}
		if !s.before.IsZero() {
			part.where += fmt.Sprintf("\n  AND (%s < %s OR %s IS NULL)", ColumnLoadedAt, sqltext.Literal(s.before), ColumnLoadedAt)
		}
		_, err := r.Conn.Session.Exec(ctx, part.update(r.Table))
		if snowflake.Is(err, snowflake.CodeTimeout) || err != nil && ctx.Err() != nil {
			w.SliceRows = max(1, s.rows/4)
		}
		if err != nil {
			return err
		}
		from = s.before
	}
	return nil
}

// cut divides the rows that a change has yet to make. A slice has no more than limit, unless one minute does.
func (r Retyper) cut(ctx context.Context, c change, limit int64) (cut []slice, _ error) {
	query := sqltext.Fill(`
		SELECT DATE_TRUNC('MINUTE', {loadedAt}) AS LOADED, COUNT(*) AS N
		FROM {table}
		WHERE {where}
		GROUP BY 1
		ORDER BY 1 NULLS FIRST`, sqltext.Parts{"loadedAt": ColumnLoadedAt, "table": r.Table, "where": c.where})
	err := r.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		rows := row.Int("N")
		last := len(cut) - 1
		if last >= 0 && cut[last].rows+rows <= limit {
			cut[last].rows += rows
			return nil
		}
		if last >= 0 {
			cut[last].before = row.Time("LOADED")
		}
		cut = append(cut, slice{rows: rows})
		return nil
	}, query)
	return cut, err
}
