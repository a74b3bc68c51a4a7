package table

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// appendRows inserts each table's share, and holds the total to what the reader counted.
func (w Writer) appendRows(ctx context.Context, b *batch.Batch) error {
	want, _ := b.Records()
	if want == 0 {
		return nil
	}
	var total int64
	for _, share := range b.Shares {
		inserted, err := w.Conn.Session.Exec(ctx, w.appendSQL(b, share))
		if failure, ok := errors.AsType[*snowflake.Error](err); ok && IsDataError(failure) {
			return &batch.RejectedError{Err: failure}
		}
		if err != nil {
			return fmt.Errorf("insert into %s: %w", share.Table.Display(), err)
		}
		share.Inserted = inserted
		total += inserted
	}
	if total > want || total < want && w.Load.Key == "" {
		return fmt.Errorf("%d rows were inserted for %d records, so the batch was undone", total, want)
	}
	return nil
}

// IsDataError reports whether the code is of the class for a refused value.
// A COPY that cannot reach its stage fails with such a code too.
func IsDataError(failure *snowflake.Error) bool { return failure.Code/100_000 == 1 }

func (w Writer) appendSQL(b *batch.Batch, share *batch.Share) string {
	names := []sqltext.Ident{ColumnFile, ColumnLine, ColumnLoadedAt, ColumnUnmapped}
	for _, c := range share.Columns {
		names = append(names, c.Name)
	}
	rows := share.Rows
	values := append([]string{rows.File, rows.Line, sqltext.Literal(b.At), rows.Unmapped}, rows.Values...)
	insert := sqltext.Fill(`
		INSERT INTO {table} ({names})
		SELECT {values}
		FROM {from}{notSkipped}`, sqltext.Parts{
		"table":      share.Table,
		"names":      sqltext.List(names, sqltext.Ident.String),
		"values":     strings.Join(values, ",\n  "),
		"from":       rows.From,
		"notSkipped": notSkipped(b),
	})
	if rows.Key == "" {
		return insert
	}
	// The first row of each key wins, and a row with no key is always kept. The window counts back
	// from when the records came, since a replay may be long after the producer sent them again.
	return sqltext.Fill(`
		{insert}
		  AND NOT EXISTS (SELECT 1 FROM {table} t WHERE {storedKey} = {key} AND t.{loadedAt} >= {windowStart})
		QUALIFY {key} IS NULL OR ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order}) = 1`, sqltext.Parts{
		"insert":      insert,
		"table":       share.Table,
		"storedKey":   rows.StoredKey,
		"key":         rows.Key,
		"loadedAt":    ColumnLoadedAt,
		"windowStart": sqltext.Literal(b.Arrived().Add(-w.Load.KeyWindow.Duration)),
		"order":       rows.Order,
	})
}
