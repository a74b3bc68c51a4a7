package table

import (
	"fmt"
	"strconv"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

// Every staged row starts with its kind: a table's number, or one of these. The batch's
// list of files travels with its records, so no statement grows with their number.
const (
	quarantineRows = "0"
	fileRows       = "files"
)

// Staged is the temporary table that holds one batch as text. Its methods write the SQL that reads it.
type Staged struct{ name sqltext.Name }

// StagedIn returns an environment's temporary table.
func StagedIn(env *config.Env) Staged { return Staged{env.Schema(config.LoadsSchema).With("_STAGED")} }

// Select returns the columns and the rows of one table's share, cast from text.
func (s Staged) Select(staged flatten.Table, deletedWhen *config.Marker) ([]sqltext.Column, batch.Select) {
	var rows batch.Select
	var columns []sqltext.Column
	var values, misread []string
	read := func(n int, to sqltext.Type, name string) {
		text := "s." + field(n)
		value := cast(text, to)
		values = append(values, value+" AS "+name)
		if value != text {
			misread = append(misread, fmt.Sprintf("%s IS NOT NULL AND %s IS NULL", text, value))
		}
	}
	read(flatten.FieldUnmapped, sqltext.TypeOf(sqltext.Variant), "UNMAPPED")
	for i, c := range staged.Columns {
		columns = append(columns, sqltext.Column{Name: sqltext.Ident(c.Name), Type: c.Type})
		read(flatten.FieldColumns+i, c.Type, ValueName(i))
	}
	for _, name := range staged.Key {
		part, _ := FieldIn(columns, sqltext.Ident(name))
		rows.Key = append(rows.Key, part)
	}
	if order, found := FieldIn(columns, sqltext.Ident(staged.Order)); found {
		rows.Order = &order
	}
	if deletedWhen != nil {
		rows.Deletes = Marked(columns, sqltext.Ident(staged.Marker), deletedWhen)
	}
	isOwn := fmt.Sprintf("s.%s = '%d'", field(flatten.FieldTable), staged.Number)
	rows.Misread = fmt.Sprintf("%s AND (%s)", isOwn, strings.Join(misread, "\n    OR "))
	rows.Query = sqltext.Fill(`
		SELECT s.{name} AS FILE, {line} AS LINE, {index} AS FILE_INDEX, {offset} AS PLACE,
		    {values}
		  FROM {staged} s
		  WHERE {isOwn}`, sqltext.Parts{
		"name":   field(flatten.FieldName),
		"line":   numberIn(flatten.FieldLine),
		"index":  numberIn(flatten.FieldFile),
		"offset": numberIn(flatten.FieldOffset),
		"values": strings.Join(values, ",\n    "),
		"staged": s.name,
		"isOwn":  isOwn,
	})
	return columns, rows
}

// ValueName is what the query of a [batch.Select] calls the value of Share.Columns[i].
func ValueName(i int) string { return field(i + 1) }

// Join completes the query of a [batch.Select] for rows that are not staged. The given
// query lacks only FILE_INDEX and PLACE, so each row is joined to its file in the batch's list.
func (s Staged) Join(query string) string {
	return sqltext.Fill(`
		SELECT c.*, {index} AS FILE_INDEX, c.LINE AS PLACE
		  FROM ({query}) c
		  JOIN {staged} s ON s.{name} = c.FILE
		  WHERE s.{kind} = '{files}' AND s.{sha256} IS NOT NULL`, sqltext.Parts{
		"query": query, "staged": s.name, "files": fileRows, "index": numberIn(flatten.FieldFile),
		"name": field(flatten.FieldName), "kind": field(flatten.FieldTable), "sha256": field(fieldSHA256),
	})
}

// addBad stages the bad records that a query gives. See Batch.BadRecords.
func (s Staged) addBad(query string) string {
	fields := []int{
		flatten.FieldTable, flatten.FieldFile, flatten.FieldName, flatten.FieldLine, flatten.FieldOffset,
		flatten.FieldReason, flatten.FieldRaw,
	}
	return sqltext.Fill(`
		INSERT INTO {staged} ({fields})
		SELECT '{bad}', r.FILE_INDEX::VARCHAR, r.FILE, r.LINE::VARCHAR, r.LINE::VARCHAR, r.REASON, r.RAW
		FROM (
		  {query}) r`, sqltext.Parts{"staged": s.name, "fields": sqltext.List(fields, field), "bad": quarantineRows, "query": query})
}

// allRead holds unless a share's query would lose a value. The reader spells each value
// in a form that Snowflake documents, so this guards only against a mistake of firn's own.
func (s Staged) allRead(b *batch.Batch) string {
	var misread []string
	for _, share := range b.Shares {
		if share.Rows.Misread != "" {
			misread = append(misread, share.Rows.Misread)
		}
	}
	if len(misread) == 0 {
		return ""
	}
	return sqltext.Fill(`
		0 = (
		  SELECT COUNT(*)
		  FROM {staged} s
		  WHERE {misread})`, sqltext.Parts{"staged": s.name, "misread": strings.Join(misread, "\n  OR ")})
}

// field names the temporary table's nth column.
func field(n int) string { return "C" + strconv.Itoa(n) }

func numberIn(n int) string { return cast("s."+field(n), sqltext.TypeOf(sqltext.Number)) }

// notSkipped holds for the rows of the files that are not in yet. index is the SQL for a row's file's number.
func notSkipped(b *batch.Batch, index string) string {
	var skipped []int
	for i, f := range b.Files {
		if f.Skip {
			skipped = append(skipped, i)
		}
	}
	if len(skipped) == 0 {
		return "TRUE"
	}
	return fmt.Sprintf("%s NOT IN (%s)", index, sqltext.List(skipped, strconv.Itoa))
}

// cast reads text that is already an exact spelling of a value of the type. It cannot fail: rows of other
// kinds keep something else in the field, and Snowflake may evaluate a cast before the WHERE that rules them out.
func cast(text string, to sqltext.Type) string {
	switch {
	case to.Kind == sqltext.Varchar:
		return text
	case to.Kind == sqltext.Variant:
		return "TRY_PARSE_JSON(" + text + ")"
	case to.IsSemiStructured():
		return fmt.Sprintf("AS_%s(TRY_PARSE_JSON(%s))", to.Kind, text)
	case Convertible(to) || to.Kind == sqltext.Time:
		return fmt.Sprintf("TRY_CAST(%s AS %s)", text, to)
	default:
		return "NULL" // no text fits such a column
	}
}
