package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/sqltext"
)

// Every staged row starts with its kind: a table's number, or one of these. The batch's
// list of files travels with its records, so no statement grows with their number.
const (
	quarantineRows = "0"
	fileRows       = "files"
)

// The fields of a row in that list, after those that all rows share.
const (
	fieldSHA256 = flatten.FieldName + 1 + iota
	fieldVersion
	fieldETag
	fieldBytes
	fieldRecords
	fieldBad
	fieldUnmapped
	fieldReplayID
	fieldQuarantinedAt
)

// Staged is the temporary table that holds one batch as text. Its methods write the SQL that reads it.
type Staged struct{ name sqltext.Name }

// StagedIn returns an environment's temporary table.
func StagedIn(env *config.Env) Staged { return Staged{env.Schema(config.LoadsSchema).With("_STAGED")} }

// Select returns the columns and the rows of one table's share, cast from text.
func (s Staged) Select(staged flatten.Table) ([]sqltext.Column, batch.Select) {
	kind := strconv.Itoa(staged.Number)
	rows := batch.Select{
		From:     fmt.Sprintf("%s s\nWHERE s.%s = '%s'", s.name, field(flatten.FieldTable), kind),
		File:     "s." + field(flatten.FieldName),
		Line:     numberIn(kind, flatten.FieldLine),
		Unmapped: "PARSE_JSON(" + textIn(kind, flatten.FieldUnmapped) + ")",
		Order:    numberIn(kind, flatten.FieldFile) + ", " + numberIn(kind, flatten.FieldOffset),
	}
	var columns []sqltext.Column
	for i, c := range staged.Columns {
		name := sqltext.Ident(c.Name)
		text := textIn(kind, flatten.FieldColumns+i)
		columns = append(columns, sqltext.Column{Name: name, Type: c.Type})
		rows.Values = append(rows.Values, cast(text, c.Type))
		if c.Name == staged.Key {
			rows.Key = cast("NULLIF("+text+", '')", c.Type)
			rows.StoredKey = "t." + name.String()
		}
	}
	return columns, rows
}

// Join returns From and Order for rows that are not staged. The query gives them
// as r, with their FILE and LINE. Each is joined to its file's row in the batch's list.
func (s Staged) Join(query string) (from, order string) {
	from = sqltext.Fill(`
		({query}) r
		JOIN {staged} s ON s.{name} = r.FILE
		WHERE s.{kind} = '{files}' AND s.{sha256} IS NOT NULL`, sqltext.Parts{
		"query": query, "staged": s.name, "files": fileRows,
		"name": field(flatten.FieldName), "kind": field(flatten.FieldTable), "sha256": field(fieldSHA256),
	})
	return from, numberIn(fileRows, flatten.FieldFile) + ", r.LINE"
}

// files is a subquery that gives the batch's list of files, with names and types.
func (s Staged) files() string {
	return sqltext.Fill(`
		(SELECT {index} AS FILE_INDEX, {name} AS FILE, {sha256} AS SHA256, {version} AS VERSION_ID, {etag} AS ETAG,
		   {bytes} AS BYTES,
		   {records} AS RECORDS,
		   {bad} AS QUARANTINED,
		   {unmapped} AS UNMAPPED,
		   {replayID} AS REPLAY_ID,
		   {quarantinedAt}::TIMESTAMP_LTZ AS QUARANTINED_AT
		 FROM {staged} s
		 WHERE {kind} = '{files}')`, sqltext.Parts{
		"index":         field(flatten.FieldFile),
		"name":          field(flatten.FieldName),
		"sha256":        field(fieldSHA256),
		"version":       field(fieldVersion),
		"etag":          field(fieldETag),
		"bytes":         numberIn(fileRows, fieldBytes),
		"records":       numberIn(fileRows, fieldRecords),
		"bad":           numberIn(fileRows, fieldBad),
		"unmapped":      numberIn(fileRows, fieldUnmapped),
		"replayID":      field(fieldReplayID),
		"quarantinedAt": textIn(fileRows, fieldQuarantinedAt),
		"staged":        s.name,
		"kind":          field(flatten.FieldTable),
		"files":         fileRows,
	})
}

// field names the temporary table's nth column.
func field(n int) string { return "C" + strconv.Itoa(n) }

// textIn reads a field of s in the rows of one kind. Another kind keeps something
// else there, and Snowflake may evaluate a cast before the WHERE that rules it out.
func textIn(kind string, n int) string {
	return fmt.Sprintf("IFF(s.%s = '%s', s.%s, NULL)", field(flatten.FieldTable), kind, field(n))
}

func numberIn(kind string, n int) string { return textIn(kind, n) + "::NUMBER(38,0)" }

// notSkipped continues a WHERE. It leaves out the staged rows of the files that are already in.
func notSkipped(b *batch.Batch) string {
	var skipped []string
	for i, f := range b.Files {
		if f.Skip {
			skipped = append(skipped, strconv.Itoa(i))
		}
	}
	if len(skipped) == 0 {
		return ""
	}
	return fmt.Sprintf(" AND s.%s NOT IN (%s)", field(flatten.FieldFile), sqltext.List(skipped, sqltext.Literal))
}

// cast reads text that is already an exact spelling of a value of the type.
func cast(text string, to sqltext.Type) string {
	switch {
	case to.Kind == sqltext.Varchar:
		return text
	case to.Kind == sqltext.Variant:
		return "PARSE_JSON(" + text + ")"
	case to.IsSemiStructured():
		return "PARSE_JSON(" + text + ")::" + to.String()
	default:
		return text + "::" + to.String()
	}
}

// ListFiles adds to the sink a row for each judged file, and a quarantine row for each that is refused whole.
func ListFiles(ctx context.Context, load *config.Load, b *batch.Batch, sink flatten.Sink) error {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	var rows [][]string
	for i, f := range b.Files {
		if f.Status == batch.Pending {
			continue
		}
		index := strconv.Itoa(i)
		digest := f.Digest
		if f.Skip {
			digest = "" // keeps it out of the ledger
		}
		replay := cmp.Or(f.Replay, &batch.Replay{Since: b.At})
		rows = append(rows, []string{
			fileRows, index, f.Key, digest, f.Version, inbox.BareETag(f.ETag), number(f.Size),
			number(f.Outcome.Rows), number(f.Outcome.Bad), number(f.Outcome.Unmapped),
			replay.ID, replay.Since.UTC().Format(sqltext.TimeLayout),
		})
		refusal, refused := errors.AsType[*decode.Error](f.Outcome.Err)
		if !refused {
			continue
		}
		// A message is nowhere else, so its row keeps its text.
		raw, err := flatten.OptionsOf(load).Redact(f.Body)
		if err != nil {
			return err
		}
		const noOffset = "" // which is what marks a whole file
		line := number(max(refusal.Line, 1))
		rows = append(rows, []string{quarantineRows, index, f.Key, line, noOffset, refusal.Reason, cmp.Or(raw, f.Message)})
	}
	b.StagedRows += int64(len(rows))
	return sink.Append(ctx, rows)
}
