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
		if err != nil {
			return writeError("insert into", share, err)
		}
		share.Inserted = inserted
		total += inserted
	}
	if total > want || total < want && len(w.Load.Key) == 0 {
		return fmt.Errorf("%d rows were inserted for %d records, so the batch was undone", total, want)
	}
	return nil
}

// writeError tells a refused value, which a smaller batch can trace to its file, from any other failure.
func writeError(doing string, share *batch.Share, err error) error {
	if failure, ok := errors.AsType[*snowflake.Error](err); ok && IsDataError(failure) {
		return &batch.RejectedError{Err: failure}
	}
	return fmt.Errorf("%s %s: %w", doing, share.Table.Display(), err)
}

// IsDataError reports whether the code is of the class for a refused value.
// A COPY that cannot reach its stage fails with such a code too.
func IsDataError(failure *snowflake.Error) bool { return failure.Code/100_000 == 1 }

// filledColumns returns the columns that a share fills, and their values for a row r.
func filledColumns(b *batch.Batch, share *batch.Share) (names []sqltext.Ident, values []string) {
	names = []sqltext.Ident{ColumnFile, ColumnLine, ColumnLoadedAt, ColumnUnmapped}
	values = []string{"r.FILE", "r.LINE", sqltext.Literal(b.At), "r.UNMAPPED"}
	for i, c := range share.Columns {
		names = append(names, c.Name)
		values = append(values, "r."+ValueName(i))
	}
	return names, values
}

func (w Writer) appendSQL(b *batch.Batch, share *batch.Share) string {
	names, values := filledColumns(b, share)
	parts := sqltext.Parts{
		"table":      share.Table,
		"names":      sqltext.List(names, sqltext.Ident.String),
		"values":     strings.Join(values, ", "),
		"rows":       share.Rows.Query,
		"notSkipped": notSkipped(b, "r.FILE_INDEX"),
	}
	key := key(share.Rows.Key)
	if len(key) == 0 {
		return sqltext.Fill(`
			INSERT INTO {table} ({names})
			SELECT {values}
			FROM (
			  {rows}) r
			WHERE {notSkipped}`, parts)
	}
	// The first row of each key wins, and a row that lacks any of its key is always kept.
	return sqltext.Fill(`
		INSERT INTO {table} ({names})
		SELECT {values}
		FROM (
		  {rows}) r
		LEFT JOIN (
		  SELECT {storedKey}
		  FROM {inWindow}) k ON {sameKey}
		WHERE k.{alias} IS NULL AND {notSkipped}
		QUALIFY {noKey} OR ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY r.FILE_INDEX, r.PLACE) = 1`, parts.With(sqltext.Parts{
		"storedKey": key.each("{stored} AS {alias}", ", "),
		"inWindow":  w.inKeyWindow(b, share.Table),
		"sameKey":   key.each("k.{alias} = {new}", " AND "),
		"noKey":     key.each("{new} IS NULL", " OR "),
		"key":       key.each("{new}", ", "),
		"alias":     keyAlias(0),
	}))
}
