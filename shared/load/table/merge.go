package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mergeRows gives each key of the batch the row of its newest record, if that is newer than all that came before.
func (w Writer) mergeRows(ctx context.Context, b *batch.Batch) error {
	if records, _ := b.Records(); records == 0 {
		return nil
	}
	for _, share := range b.Shares {
		m := merger{w, b, share}
		err := w.Conn.Session.Each(ctx, func(row snowflake.Row) error {
			share.Inserted = row.Int("number of rows inserted")
			share.Updated = row.Int("number of rows updated")
			share.Deleted = row.Int("number of rows deleted")
			return nil
		}, m.mergeSQL())
		if err != nil {
			return writeError("merge into", share, err)
		}
		if share.Rows.Deletes == "" {
			continue
		}
		if _, err := w.Conn.Session.Exec(ctx, m.rememberDeletionsSQL()); err != nil {
			return err
		}
	}
	return nil
}

// merger writes the statements that merge one share.
type merger struct {
	Writer
	batch *batch.Batch
	share *batch.Share
}

// mergeSQL ranks each key's new records with its stored rows and its deletions, and acts where a new record comes first.
// A table that was appended to may have several rows for a key. Those are all deleted, and the record is inserted.
func (m merger) mergeSQL() string {
	key := key(m.share.Rows.Key)
	names, values := filledColumns(m.batch, m.share)
	names = append(names, ColumnUploadedAt)
	values = append(values, "r.UPLOADED_AT")
	return m.fill(`
		MERGE INTO {table} t
		USING (
		  WITH incoming AS (
		    {incoming}),
		  changed AS (SELECT DISTINCT {key} FROM incoming),
		  rivals AS (
		    SELECT {key}, ORDER_VALUE, FILE, UPLOADED_AT, TURN, LINE, FILE_INDEX, PLACE, 0 AS IS_ROW
		    FROM incoming
		    UNION ALL
		    SELECT {changedKey}, {storedOrder},
		      COLLATE(t.{file}, ''), t.{uploadedAt}, 0, t.{line}, NULL, NULL, 1
		    FROM {table} t
		    JOIN changed c ON {storedIsChanged}{deletions}),
		  winners AS (
		    SELECT FILE_INDEX, PLACE, SUM(IS_ROW) OVER (PARTITION BY {key}) AS STORED_ROWS
		    FROM rivals
		    QUALIFY {isNewest})
		  SELECT c.*, w.STORED_ROWS, a.INSERTS
		  FROM incoming c
		  JOIN winners w ON w.FILE_INDEX = c.FILE_INDEX AND w.PLACE = c.PLACE
		  CROSS JOIN (SELECT TRUE AS INSERTS UNION ALL SELECT FALSE) a
		  WHERE IFF(a.INSERTS, w.STORED_ROWS <> 1 AND NOT c.DELETES, w.STORED_ROWS > 0)) r
		ON {sameKey} AND NOT r.INSERTS
		WHEN MATCHED AND (r.DELETES OR r.STORED_ROWS > 1) THEN DELETE
		WHEN MATCHED THEN UPDATE SET {assignments}
		WHEN NOT MATCHED AND r.INSERTS THEN INSERT ({names})
		  VALUES ({values})`, sqltext.Parts{
		"table":           m.share.Table,
		"changedKey":      key.each("c.{alias}", ", "),
		"storedOrder":     m.order().Stored,
		"file":            ColumnFile,
		"line":            ColumnLine,
		"uploadedAt":      ColumnUploadedAt,
		"storedIsChanged": key.each("c.{alias} = {stored}", " AND "),
		"deletions":       m.deletedRivals(),
		"sameKey":         key.each("r.{alias} = {stored}", " AND "),
		"assignments":     m.assignments(names, values),
		"names":           sqltext.List(names, sqltext.Ident.String),
		"values":          strings.Join(values, ", "),
	})
}

// fill writes a statement about the share's {incoming} rows, which come with all that ranks them.
func (m merger) fill(statement string, more sqltext.Parts) string {
	key := key(m.share.Rows.Key)
	incoming := sqltext.Fill(`
		SELECT r.*, {newKey}, {order} AS ORDER_VALUE,
		      {deletes} AS DELETES, f.UPLOADED_AT, TRY_CAST(f.TURN AS NUMBER(38,0)) AS TURN
		    FROM (
		      {rows}) r
		    JOIN {files} f ON f.FILE_INDEX = r.FILE_INDEX::VARCHAR
		    WHERE {notSkipped}`, sqltext.Parts{
		"newKey":     key.each("{new} AS {alias}", ", "),
		"order":      m.order().New,
		"deletes":    cmp.Or(m.share.Rows.Deletes, "FALSE"),
		"rows":       m.share.Rows.Query,
		"files":      StagedIn(m.Conn.Env).files(),
		"notSkipped": notSkipped(m.batch, "r.FILE_INDEX"),
	})
	parts := sqltext.Parts{"incoming": incoming, "key": key.each("{alias}", ", "), "rank": m.rank()}
	parts["isNewest"] = sqltext.Fill(`ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {rank}) = 1`, parts)
	return sqltext.Fill(statement, parts.With(more))
}

func (m merger) order() *batch.Field {
	return cmp.Or(m.share.Rows.Order, &batch.Field{New: "0", Stored: "0"})
}

// rank puts the newest record of a key first. Equal orders go by the file's name,
// so that the result does not depend on which file came first. A message's name says nothing.
func (m merger) rank() string {
	var terms []string
	if order := m.share.Rows.Order; order != nil {
		terms = orderTerms("ORDER_VALUE", order.Type)
		terms = append(terms, "IFF(STARTSWITH(FILE, "+sqltext.Literal(inbox.MessageScheme)+"), '', FILE)")
	}
	terms = append(terms, "UPLOADED_AT", "TURN", "FILE", "LINE", "PLACE")
	return sqltext.List(terms, func(term string) string { return term + " DESC NULLS LAST" })
}

// orderTerms compares JSON's numbers as numbers, and its times as instants. A FLOAT alone would round a long integer.
func orderTerms(value string, t sqltext.Type) []string {
	switch t.Kind {
	case sqltext.Varchar:
		return textOrderTerms(value)
	case sqltext.Variant:
		instant := Convert(value, t, sqltext.TypeOf(sqltext.TimestampLTZ))
		parts := sqltext.Parts{"value": value, "instant": instant}
		number := sqltext.Fill(`IFF(TYPEOF({value}) = 'VARCHAR', NULL, TRY_TO_DOUBLE({value}::VARCHAR))`, parts)
		text := sqltext.Fill(`IFF({instant} IS NULL, AS_VARCHAR({value}), NULL)`, parts)
		return append([]string{number, OfKind(value, "INTEGER"), instant}, textOrderTerms(text)...)
	default:
		return []string{value}
	}
}

// textOrderTerms puts "10" after "9". Kinesis and DynamoDB write sequence numbers as strings of varying length.
func textOrderTerms(text string) []string {
	return []string{"LENGTH(REGEXP_SUBSTR(" + text + ", '^[0-9A-Za-z]+'))", text}
}

// assignments replace the whole row, so a column that no record of the batch has becomes NULL too.
func (m merger) assignments(names []sqltext.Ident, values []string) string {
	var assignments []string
	for i, name := range names {
		assignments = append(assignments, name.String()+" = "+values[i])
	}
	for _, name := range slices.Sorted(maps.Keys(m.share.Had)) {
		if !slices.Contains(names, name) && !strings.HasPrefix(string(name), scratchPrefix) {
			assignments = append(assignments, name.String()+" = NULL")
		}
	}
	return strings.Join(assignments, ", ")
}
