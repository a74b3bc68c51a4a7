package load

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

// field names the temporary table's nth column.
func field(n int) string { return "C" + strconv.Itoa(n) }

// only reads a field of s in the rows of one kind. Another kind keeps something
// else there, and Snowflake may evaluate a cast before the WHERE that rules it out.
func only(kind string, n int) string {
	return fmt.Sprintf("IFF(s.%s = '%s', s.%s, NULL)", field(flatten.FieldTable), kind, field(n))
}

// listed is a subquery that gives the batch's list of files, with names and types.
func (l *loader) listed() string {
	number := func(n int) string { return only(fileRows, n) + "::NUMBER(38,0)" }
	return fmt.Sprintf(`(SELECT %s AS FILE_INDEX, %s AS FILE, %s AS SHA256, %s AS VERSION_ID, %s AS ETAG, %s AS BYTES,
		%s AS RECORDS, %s AS QUARANTINED, %s AS UNMAPPED, %s AS REPLAY_ID, %s::TIMESTAMP_LTZ AS QUARANTINED_AT
		FROM %s s WHERE %s = '%s')`,
		field(flatten.FieldFile), field(flatten.FieldName), field(fieldSHA256), field(fieldVersion), field(fieldETag), number(fieldBytes),
		number(fieldRecords), number(fieldBad), number(fieldUnmapped), field(fieldReplayID), only(fileRows, fieldQuarantinedAt),
		l.own.staged, field(flatten.FieldTable), fileRows)
}

func (l *loader) releaseReplayedSQL() string {
	return fmt.Sprintf("DELETE FROM %s WHERE ID IN (SELECT f.REPLAY_ID FROM %s f)", l.own.quarantine, l.listed())
}

func (l *loader) releaseUploadedSQL() string {
	return fmt.Sprintf(`DELETE FROM %[1]s WHERE ID IN (
		SELECT q.ID FROM %[1]s q JOIN %[2]s f ON q.FILE = f.FILE AND EQUAL_NULL(q.ETAG, f.ETAG) WHERE q.WHOLE_FILE AND q.LOAD_NAME = %[3]s)`,
		l.own.quarantine, l.listed(), sqltext.Literal(l.Name))
}

// byETag starts what stands for the SHA-256 of a file that firn never read. The ledger has NULL there.
const byETag = "etag:"

// ownEntry is the condition for those rows l of the ledger that can be this load's. A load may
// be renamed, or follow its files to another bucket; but two loads' buckets can hold one key.
func (l *loader) ownEntry() string {
	return fmt.Sprintf("(COALESCE(l.BUCKET, '') = %s OR l.LOAD_NAME = %s)", sqltext.Literal(l.Bucket), sqltext.Literal(l.Name))
}

// sameFile is the condition that the ledger's row l is the listed file f, in whichever mode each was loaded.
func (l *loader) sameFile() string {
	return fmt.Sprintf("l.FILE = f.FILE AND %s AND (l.SHA256 = f.SHA256 OR l.ETAG = f.ETAG AND (l.SHA256 IS NULL AND f.SHA256 IS NOT NULL OR STARTSWITH(f.SHA256, '%s')))",
		l.ownEntry(), byETag)
}

// enterSQL takes the load, the batch and the time.
func (l *loader) enterSQL() string {
	return fmt.Sprintf(`INSERT INTO %[1]s (FILE, SHA256, VERSION_ID, ETAG, BYTES, RECORDS, QUARANTINED, UNMAPPED, LOAD_NAME, BATCH, LOADED_AT, BUCKET)
		SELECT f.FILE, IFF(STARTSWITH(f.SHA256, '%[4]s'), NULL, f.SHA256), f.VERSION_ID, f.ETAG, f.BYTES, f.RECORDS, f.QUARANTINED, f.UNMAPPED,
			?, ?, ?::TIMESTAMP_LTZ, NULLIF(%[5]s, '')
		FROM %[2]s f
		LEFT JOIN %[1]s l ON %[3]s WHERE f.SHA256 IS NOT NULL AND l.FILE IS NULL`,
		l.own.ledger, l.listed(), l.sameFile(), byETag, sqltext.Literal(l.Bucket))
}

// enteredBeforeSQL takes the batch.
func (l *loader) enteredBeforeSQL() string {
	return fmt.Sprintf(`SELECT f.FILE_INDEX, l.VERSION_ID, l.RECORDS, l.QUARANTINED, l.UNMAPPED
		FROM %s f JOIN %s l ON %s WHERE l.BATCH <> ?`, l.listed(), l.own.ledger, l.sameFile())
}

// insertQuarantineSQL takes the load and the batch.
func (l *loader) insertQuarantineSQL(condition string) string {
	number := func(n int) string { return only(quarantineRows, n) + "::NUMBER(38,0)" }
	return fmt.Sprintf(`INSERT INTO %[1]s (FILE, LINE, REASON, RAW, CONTEXT, BYTE_OFFSET, WHOLE_FILE, LOAD_NAME, ID, QUARANTINED_AT, VERSION_ID, ETAG, BYTES)
		SELECT f.FILE, %[2]s, s.%[3]s, s.%[4]s, s.%[5]s, %[6]s, s.%[7]s IS NULL, ?,
			? || '-' || f.FILE_INDEX || '-' || COALESCE(s.%[7]s, 'file'), f.QUARANTINED_AT, f.VERSION_ID, f.ETAG, f.BYTES
		FROM %[8]s s JOIN %[9]s f ON f.FILE_INDEX = s.%[10]s WHERE s.%[11]s = '%[12]s'%[13]s`,
		l.own.quarantine, number(flatten.FieldLine), field(flatten.FieldReason), field(flatten.FieldRaw), field(flatten.FieldContext),
		number(flatten.FieldOffset), field(flatten.FieldOffset),
		l.own.staged, l.listed(), field(flatten.FieldFile), field(flatten.FieldTable), quarantineRows, condition)
}

// insertRowsSQL casts one table's rows from text. With a key, the first event
// to arrive wins; one with no key, or an empty one, is always kept.
func (l *loader) insertRowsSQL(table flatten.Table, condition string, now time.Time) string {
	kind, target := strconv.Itoa(table.Number), l.tableName(table.Name)
	number := func(n int) string { return only(kind, n) + "::NUMBER(38,0)" }
	names := []sqltext.Ident{columnFile, columnLine, columnLoadedAt, columnUnmapped}
	values := []string{
		"s." + field(flatten.FieldName), number(flatten.FieldLine), sqltext.Literal(now),
		"PARSE_JSON(" + only(kind, flatten.FieldUnmapped) + ")",
	}
	var deduplicate string
	for i, staged := range table.Columns {
		c, text := columnOf(staged), only(kind, flatten.FieldColumns+i)
		names, values = append(names, c.Name), append(values, cast(text, c.Type))
		if staged.Name == table.Key {
			key := cast("NULLIF("+text+", '')", c.Type)
			deduplicate = l.firstOfEachKey(target, "t."+c.Name.String(), key, number(flatten.FieldFile)+", "+number(flatten.FieldOffset), now)
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s)\n\t\tSELECT %s\n\t\tFROM %s s WHERE s.%s = '%s'%s%s",
		target, sqltext.List(names, sqltext.Ident.String), strings.Join(values, ", "),
		l.own.staged, field(flatten.FieldTable), kind, condition, deduplicate)
}

// firstOfEachKey ends a WHERE. It leaves out a row whose key is stored in the table t, or comes earlier in the order.
func (l *loader) firstOfEachKey(table sqltext.Name, stored, key, order string, now time.Time) string {
	return fmt.Sprintf(`
		AND NOT EXISTS (SELECT 1 FROM %[1]s t WHERE %[2]s = %[3]s AND t.%[4]s >= %[5]s)
		QUALIFY %[3]s IS NULL OR ROW_NUMBER() OVER (PARTITION BY %[3]s ORDER BY %[6]s) = 1`,
		table, stored, key, columnLoadedAt, sqltext.Literal(now.Add(-l.KeyWindow.Duration)), order)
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
