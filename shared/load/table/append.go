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
	values := []string{"r.FILE", "r.LINE", sqltext.Literal(b.At), "r.UNMAPPED"}
	for i, c := range share.Columns {
		names = append(names, c.Name)
		values = append(values, "r."+ValueName(i))
	}
	parts := sqltext.Parts{
		"table":      share.Table,
		"names":      sqltext.List(names, sqltext.Ident.String),
		"values":     strings.Join(values, ", "),
		"rows":       share.Rows.Query,
		"notSkipped": notSkipped(b, "r.FILE_INDEX"),
	}
	if share.Rows.Key == "" {
		return sqltext.Fill(`
			INSERT INTO {table} ({names})
			SELECT {values}
			FROM (
			  {rows}) r
			WHERE {notSkipped}`, parts)
	}
	// The first row of each key wins, and a row with no key is always kept.
	return sqltext.Fill(`
		INSERT INTO {table} ({names})
		SELECT {values}
		FROM (
		  {rows}) r
		LEFT JOIN (
		  SELECT {storedKey} AS STORED_KEY
		  FROM {inWindow}) k ON k.STORED_KEY = {key}
		WHERE k.STORED_KEY IS NULL AND {notSkipped}
		QUALIFY {key} IS NULL OR ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY r.FILE_INDEX, r.PLACE) = 1`, parts.With(sqltext.Parts{
		"storedKey": share.Rows.StoredKey,
		"key":       share.Rows.Key,
		"inWindow":  w.inKeyWindow(b, share.Table),
	}))
}
