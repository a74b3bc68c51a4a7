package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// LOADS.ERASED knows a record by its file's content, its line and, if that may hold others, its place in the file.
// A content is a SHA-256 or an ETag, and a file is known by both. So another upload of the same bytes
// is recognised under any key, and other bytes under the same key are not.

// contents follows a relation of files with the given alias, and adds each one's contents as c.VALUE.
func contents(alias string) string {
	return sqltext.Fill(`LATERAL FLATTEN(INPUT => ARRAY_CONSTRUCT_COMPACT({file}.SHA256, {file}.ETAG)) c`, sqltext.Parts{"file": alias})
}

// contentsRead is a subquery with the FILE_INDEX and each CONTENT of the batch's files that were read whole.
func (s Staged) contentsRead() string {
	return sqltext.Fill(`
		(SELECT TRY_CAST(f.FILE_INDEX AS NUMBER(38,0)) AS FILE_INDEX, c.VALUE::VARCHAR AS CONTENT
		  FROM {files} f,
		    {contents}
		  WHERE f.SHA256 IS NOT NULL)`, sqltext.Parts{"files": s.files(), "contents": contents("f")})
}

// badRecords gives the staged bad records' FILE_INDEX, LINE, PLACE and RAW.
func (s Staged) badRecords() string {
	return sqltext.Fill(`
		SELECT {index} AS FILE_INDEX, {line} AS LINE, {place} AS PLACE, s.{raw} AS RAW
		  FROM {staged} s
		  WHERE s.{kind} = '{bad}'`, s.badParts())
}

func (s Staged) badParts() sqltext.Parts {
	return sqltext.Parts{
		"staged": s.name, "kind": field(flatten.FieldTable), "bad": quarantineRows, "raw": field(flatten.FieldRaw),
		"index": numberIn(flatten.FieldFile), "line": numberIn(flatten.FieldLine), "place": numberIn(flatten.FieldOffset),
	}
}

// keepOutErased takes the records that have been erased out of a staged batch, and out of its files' outcomes.
func (w Writer) keepOutErased(ctx context.Context, b *batch.Batch) error {
	if !b.MayBeErased || !slices.ContainsFunc(b.Having(batch.Loaded), func(f *batch.File) bool { return !f.InMemory() }) {
		return nil
	}
	staged := StagedIn(w.Conn.Env)
	parts := staged.badParts()
	parts["erased"] = sqltext.Fill(`
		(SELECT f.FILE_INDEX, e.LINE, e.PLACE
		  FROM {erased} e
		  JOIN {read} f ON f.CONTENT = e.CONTENT) e`, sqltext.Parts{"erased": tablesOf(w.Conn.Env).erased, "read": staged.contentsRead()})
	parts["isErased"] = "e.FILE_INDEX = r.FILE_INDEX AND e.LINE = r.LINE AND COALESCE(e.PLACE = r.PLACE, TRUE)"

	good, bad, err := w.countErased(ctx, b, parts)
	if err != nil {
		return fmt.Errorf("look for erased records: %w", err)
	}
	if good > 0 {
		for _, share := range b.Shares {
			share.Rows.Query = sqltext.Fill(`
				SELECT r.*
				  FROM ({rows}) r
				  LEFT JOIN {erased} ON {isErased}
				  WHERE e.LINE IS NULL`, parts.With(sqltext.Parts{"rows": share.Rows.Query}))
		}
	}
	if bad > 0 {
		_, err = w.Conn.Session.Exec(ctx, sqltext.Fill(`
			DELETE FROM {staged} s
			USING {erased}
			WHERE s.{kind} = '{bad}' AND e.FILE_INDEX = {index} AND e.LINE = {line} AND COALESCE(e.PLACE = {place}, TRUE)`, parts))
	}
	return err
}

func (w Writer) countErased(ctx context.Context, b *batch.Batch, parts sqltext.Parts) (good, bad int64, err error) {
	records := []string{"SELECT FILE_INDEX, LINE, PLACE, FALSE AS GOOD FROM (" + StagedIn(w.Conn.Env).badRecords() + ")"}
	for _, share := range b.Shares {
		records = append(records, "SELECT FILE_INDEX, LINE, PLACE, TRUE FROM ("+share.Rows.Query+")")
	}
	err = w.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		f, count := b.Files[row.Int("FILE_INDEX")], row.Int("N")
		if row.Bool("GOOD") {
			good += count
			f.KeepOut(count, 0)
		} else {
			bad += count
			f.KeepOut(0, count)
		}
		return nil
	}, sqltext.Fill(`
		SELECT r.FILE_INDEX, r.GOOD, COUNT(DISTINCT r.PLACE) AS N
		FROM (
		  {records}) r
		JOIN {erased} ON {isErased}
		GROUP BY 1, 2`, parts.With(sqltext.Parts{"records": strings.Join(records, "\n  UNION ALL\n  ")})))
	return good, bad, err
}
