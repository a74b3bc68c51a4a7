package table

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Holding is what Snowflake has of one key.
type Holding struct {
	Key string
	// Entries are the key's versions in the ledger, oldest first. A message may have been forgotten there.
	Entries []Entry
	// Rows counts its rows in the loaded tables, of which the newest was loaded at LastRow.
	Rows    int64
	LastRow time.Time
	// Quarantined counts its rows in quarantine.
	Quarantined int64
}

// Entry is one version of a file in the ledger.
type Entry struct {
	inbox.Object
	// Records counts its good records, and Bad the others.
	Records, Bad int64
	// Since is when it was first loaded or, if it never was, retracted.
	Since time.Time
	// Retracted is zero unless it has been, and Folder is then set if it went with a whole folder.
	Retracted time.Time
	Folder    string
}

// Live returns the versions that have not been retracted.
func (h *Holding) Live() []Entry {
	return slices.DeleteFunc(slices.Clone(h.Entries), func(e Entry) bool { return !e.Retracted.IsZero() })
}

// LacksRows reports whether some record of the key may be in neither a table nor quarantine.
func (h *Holding) LacksRows() bool {
	var records int64
	for _, e := range h.Entries {
		records += e.Records + e.Bad
	}
	return records > h.Rows+h.Quarantined || len(h.Live()) < len(h.Entries)
}

// selected holds if a column names one of the files. With no selection it holds for every file that is no message.
func selected(files batch.Selection, column string) string {
	column = uncollated(column)
	if len(files) == 0 {
		return fmt.Sprintf("NOT STARTSWITH(%s, %s)", column, sqltext.Literal(inbox.MessageScheme))
	}
	var conditions, keys []string
	for _, key := range files {
		if batch.IsFolder(key) {
			conditions = append(conditions, fmt.Sprintf("STARTSWITH(%s, %s)", column, sqltext.Literal(key)))
		} else {
			keys = append(keys, key)
		}
	}
	if len(keys) > 0 {
		conditions = append(conditions, fmt.Sprintf("%s IN (%s)", column, sqltext.List(keys, sqltext.Literal)))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// ownFile holds for an entry l of this load, or of one that had its folder before.
func (l Ledger) ownFile() string {
	return l.fill(`(l.LOAD_NAME = {load} OR {ownEntry} AND STARTSWITH(COLLATE(l.FILE, ''), {prefix}) AND {noMessage})`,
		sqltext.Parts{"prefix": sqltext.Literal(l.Load.Prefix), "noMessage": selected(nil, "l.FILE")})
}

// Holdings returns what the tables, the quarantine and the ledger have of the files, in the order of their keys.
func (l Ledger) Holdings(ctx context.Context, tables []sqltext.Name, files batch.Selection) ([]*Holding, error) {
	chosen := func(column string) string { return selected(files, column) }
	return l.readHoldings(ctx, l.holdingsSQL(tables, chosen, "TRUE", ""))
}

// Shortfalls returns the files, other than the given ones, that have fewer rows than they had records. It looks
// only at those that may have lost a record to a key which was stored from one time until another.
func (l Ledger) Shortfalls(ctx context.Context, tables []sqltext.Name, but batch.Selection, from, until time.Time) ([]*Holding, error) {
	chosen := func(column string) string { return "NOT " + selected(but, column) }
	// A bad record may have been replayed at any time.
	const short = `
QUALIFY SUM(e.RECORDS + e.QUARANTINED) OVER (PARTITION BY e.FILE) > COALESCE(h.STORED + h.BAD_RECORDS, 0)
  AND (e.LAST_READ >= ?::TIMESTAMP_LTZ OR e.QUARANTINED > 0) AND e.SINCE <= ?::TIMESTAMP_LTZ`
	return l.readHoldings(ctx, l.holdingsSQL(tables, chosen, "l.RETRACTED_AT IS NULL", short), from, until)
}

func (l Ledger) holdingsSQL(tables []sqltext.Name, chosen func(column string) string, entries, qualify string) string {
	var rows strings.Builder
	for _, table := range tables {
		rows.WriteString("\n    UNION ALL\n    ")
		rows.WriteString(sqltext.Fill(`SELECT {file}, 1, 0, 0, {loadedAt} FROM {table} WHERE {chosen}`, sqltext.Parts{
			"file": uncollated(ColumnFile), "loadedAt": ColumnLoadedAt, "table": table, "chosen": chosen(ColumnFile),
		}))
	}
	return l.fill(`
		SELECT COALESCE(h.FILE, e.FILE) AS FILE, h.STORED, h.BAD, h.LAST_ROW,
		  e.VERSION_ID, e.ETAG, e.BYTES, e.RECORDS, e.QUARANTINED, e.SINCE, e.UPLOADED_AT, e.RETRACTED_AT, e.RETRACTED_FOLDER
		FROM (
		  SELECT FILE, SUM(STORED) AS STORED, SUM(BAD) AS BAD, SUM(BAD_RECORD) AS BAD_RECORDS, MAX(LOADED_AT) AS LAST_ROW
		  FROM (
		    SELECT COLLATE(FILE, '') AS FILE, 0 AS STORED, 1 AS BAD, IFF(WHOLE_FILE, 0, 1) AS BAD_RECORD, NULL::TIMESTAMP_LTZ AS LOADED_AT
		    FROM {quarantine}
		    WHERE LOAD_NAME = {load} AND {chosenBad}{rows})
		  GROUP BY FILE) h
		FULL JOIN (
		  SELECT COLLATE(l.FILE, '') AS FILE, l.VERSION_ID, l.ETAG, l.BYTES, l.RECORDS, l.QUARANTINED, l.RETRACTED_AT, l.RETRACTED_FOLDER,
		    COALESCE(l.LOADED_AT, l.RETRACTED_AT) AS SINCE, COALESCE(l.RELOADED_AT, l.LOADED_AT) AS LAST_READ,
		    COALESCE(l.UPLOADED_AT, l.LOADED_AT, l.RETRACTED_AT) AS UPLOADED_AT
		  FROM {ledger} l
		  WHERE {ownFile} AND {chosenEntry} AND {entries}) e ON e.FILE = h.FILE{qualify}
		ORDER BY 1, e.SINCE`, sqltext.Parts{
		"chosenBad":   chosen("FILE"),
		"rows":        rows.String(),
		"ownFile":     l.ownFile(),
		"chosenEntry": chosen("l.FILE"),
		"entries":     entries,
		"qualify":     qualify,
	})
}

func (l Ledger) readHoldings(ctx context.Context, query string, args ...any) ([]*Holding, error) {
	var holdings []*Holding
	err := l.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		key := row.Text("FILE")
		if len(holdings) == 0 || holdings[len(holdings)-1].Key != key {
			holdings = append(holdings, &Holding{
				Key: key, Rows: row.Int("STORED"), LastRow: row.Time("LAST_ROW"), Quarantined: row.Int("BAD"),
			})
		}
		if row.Null("SINCE") {
			return nil
		}
		h := holdings[len(holdings)-1]
		object := readObject(row)
		object.Uploaded = row.Time("UPLOADED_AT")
		h.Entries = append(h.Entries, Entry{
			Object:  object,
			Records: row.Int("RECORDS"), Bad: row.Int("QUARANTINED"), Since: row.Time("SINCE"),
			Retracted: row.Time("RETRACTED_AT"), Folder: row.Text("RETRACTED_FOLDER"),
		})
		return nil
	}, query, args...)
	return holdings, err
}

// HasOthers reports whether any file outside the selection has records, and has not been retracted.
func (l Ledger) HasOthers(ctx context.Context, files batch.Selection) (bool, error) {
	others, err := snowflake.One(ctx, l.Conn.Session, readCount, l.fill(`
		SELECT COUNT(*) AS N
		FROM {ledger} l
		WHERE {ownFile} AND NOT {chosen} AND l.RETRACTED_AT IS NULL AND l.RECORDS > 0`,
		sqltext.Parts{"ownFile": l.ownFile(), "chosen": selected(files, "l.FILE")}))
	return others > 0, err
}
