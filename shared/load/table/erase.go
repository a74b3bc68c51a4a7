package table

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// readAgain is the line with which LOADS.ERASED says, until Erase, that a file has had its records noted one by one.
const readAgain = 0

func (e Eraser) fill(statement string, h Holder, more sqltext.Parts) string {
	own := tablesOf(e.Conn.Env)
	parts := sqltext.Parts{
		"erased": own.erased, "ledger": own.ledger, "id": sqltext.Literal(e.Search.ID), "sought": e.Search.Sought(),
		"table": h.Table, "holds": h.holds(), "readAgain": readAgain,
		"file": uncollated("t." + ColumnFile), "line": "t." + ColumnLine,
	}
	return sqltext.Fill(statement, parts.With(more))
}

// Files returns the keys of the files that gave the loaded tables a row which holds a value. A key maps to true
// if such a row shares its line with another record, as in a JSON array. A row does not say which of them it is.
func (e Eraser) Files(ctx context.Context, loaded []Holder) (map[string]bool, error) {
	records := []string{e.fill(`SELECT COLLATE(t.FILE, '') AS FILE, t.LINE, FALSE AS HOLDS FROM {table} t`, e.Quarantine(), nil)}
	for _, h := range loaded {
		records = append(records, e.fill(`SELECT {file}, {line}, {holds} FROM {table} t CROSS JOIN {sought}`, h, nil))
	}
	files := map[string]bool{}
	err := e.each(ctx, sqltext.Fill(`
		SELECT FILE, MAX(N) > 1 AS SHARED
		FROM (
		  SELECT FILE, COUNT(*) AS N
		  FROM (
		    {records})
		  GROUP BY FILE, LINE
		  HAVING BOOLOR_AGG(HOLDS))
		GROUP BY FILE`, sqltext.Parts{"records": strings.Join(records, "\n    UNION ALL\n    ")}),
		func(row snowflake.Row) { files[row.Text("FILE")] = row.Bool("SHARED") })
	return files, err
}

// Note stages a batch of files that have been read again, and notes as erased each record that holds a value. It loads nothing.
func (e Eraser) Note(ctx context.Context, b *batch.Batch, sink Sink) error {
	if err := (Writer{e.Conn, e.Load}).stage(ctx, b, sink); err != nil {
		return err
	}
	staged := StagedIn(e.Conn.Env)
	read := sqltext.Parts{"read": staged.contentsRead()}
	records := []string{e.fill(`SELECT FILE_INDEX, {readAgain} AS LINE, 0 AS PLACE FROM {read}`, Holder{}, read)}
	if bad := e.Quarantine(); bad.columns["RAW"] != "" {
		records = append(records, e.fill(`SELECT FILE_INDEX, LINE, PLACE FROM ({bad}) t CROSS JOIN {sought} WHERE {raw}`, bad,
			sqltext.Parts{"bad": staged.badRecords(), "raw": bad.columns["RAW"]}))
	}
	for _, share := range b.Shares {
		records = append(records, e.recordsOf(share)...)
	}
	return e.exec(ctx, e.fill(`
		INSERT INTO {erased} (ERASURE_ID, CONTENT, LINE, PLACE)
		SELECT DISTINCT {id}, f.CONTENT, r.LINE, r.PLACE
		FROM (
		  {records}) r
		JOIN {read} f ON f.FILE_INDEX = r.FILE_INDEX`, Holder{},
		read.With(sqltext.Parts{"records": strings.Join(records, "\n  UNION ALL\n  ")})))
}

// recordsOf gives the queries for a share's records that are to be erased.
func (e Eraser) recordsOf(share *batch.Share) []string {
	has := batch.Columns{ColumnUnmapped: variantType}
	values := map[sqltext.Ident]string{ColumnUnmapped: "r.UNMAPPED"}
	for i, c := range share.Columns {
		has[c.Name] = c.Type
		values[c.Name] = "r." + ValueName(i)
	}
	incoming := e.holderOf(share.Table, has, values)
	parts := sqltext.Parts{"rows": share.Rows.Query}
	if share.Rows.Deletes != "" {
		// A delete stores only its key. If it stayed out for another field, its row would come back.
		parts["holds"] = fmt.Sprintf("IFF(%s, %s, %s)", share.Rows.Deletes, e.keyHolds(share), incoming.holds())
	}
	queries := []string{e.fill(`SELECT r.FILE_INDEX, r.LINE, r.PLACE FROM ({rows}) r CROSS JOIN {sought} WHERE {holds}`, incoming, parts)}

	// The earlier changes of an erased row would bring it back, whether or not they hold a value.
	key := key(share.Rows.Key)
	_, loaded := share.Had[ColumnFile]
	for _, name := range share.Keys {
		_, stored := share.Had[name]
		loaded = loaded && stored
	}
	if e.Load.Write != config.Merge || len(key) == 0 || !loaded {
		return queries
	}
	return append(queries, e.fill(`
		SELECT r.FILE_INDEX, r.LINE, r.PLACE
		  FROM ({rows}) r
		  JOIN (SELECT {storedKey} FROM {table} t CROSS JOIN {sought} WHERE {holds}) k ON {sameKey}`, e.Loaded(share.Table, share.Had),
		sqltext.Parts{
			"rows": share.Rows.Query, "storedKey": key.each("{stored} AS {alias}", ", "),
			"sameKey": key.each("k.{alias} = {new}", " AND "),
		}))
}

// keyHolds is the condition that the key of a share's row r holds a value.
func (e Eraser) keyHolds(share *batch.Share) string {
	conditions := []string{"FALSE"}
	for _, f := range share.Rows.Key {
		if equals := e.Search.Equals(f.New, f.Type); equals != "" && e.Search.Covers(share.Table, f.Name) {
			conditions = append(conditions, equals)
		}
	}
	return strings.Join(conditions, " OR ")
}

// Withheld returns the files that the bucket keeps for the sake of quarantined rows which hold a value.
func (e Eraser) Withheld(ctx context.Context) (files []inbox.Object, err error) {
	err = e.each(ctx, e.fill(`
		SELECT DISTINCT FILE, VERSION_ID, ETAG, BYTES
		FROM {table} t
		CROSS JOIN {sought}
		WHERE {withheld} AND {holds}`, e.Quarantine(), sqltext.Parts{"withheld": withheld}),
		func(row snowflake.Row) { files = append(files, readObject(row)) })
	return files, err
}

// Erase deletes the holders' rows that hold a value, and notes their records as erased, in one transaction.
func (e Eraser) Erase(ctx context.Context, holders []Holder) error {
	own := tablesOf(e.Conn.Env)
	var statements []string
	for _, h := range holders {
		switch h.Table {
		case own.deletions: // a delete has no row, so its file has been read again
		case own.quarantine:
			statements = append(statements, e.noteQuarantinedSQL(h))
		default:
			statements = append(statements, e.noteLinesSQL(h))
		}
		statements = append(statements, e.fill(`
			DELETE FROM {table} t
			USING {sought}
			WHERE {holds}`, h, nil))
	}
	statements = append(statements, e.fill(`DELETE FROM {erased} WHERE ERASURE_ID = {id} AND LINE = {readAgain}`, Holder{}, nil))
	erase := func() error {
		for _, statement := range statements {
			if err := e.exec(ctx, statement); err != nil {
				return fmt.Errorf("delete the rows that hold a value: %w", err)
			}
		}
		return nil
	}
	if e.Load == nil {
		return e.Conn.Session.Transact(ctx, erase)
	}
	return fenceOf(e.Conn, e.Load).transact(ctx, e.Search.ID, "", erase)
}

// noteLinesSQL notes a whole line for each row whose file has not been read again.
func (e Eraser) noteLinesSQL(h Holder) string {
	return e.fill(`
		INSERT INTO {erased} (ERASURE_ID, CONTENT, LINE)
		SELECT DISTINCT {id}, f.CONTENT, {line}
		FROM {table} t
		CROSS JOIN {sought}
		JOIN (
		  SELECT COLLATE(l.FILE, '') AS FILE, c.VALUE::VARCHAR AS CONTENT
		  FROM {ledger} l,
		    {contents}
		  WHERE {ownFile} AND {noMessage}) f ON f.FILE = {file}
		LEFT JOIN {erased} e ON e.ERASURE_ID = {id} AND e.CONTENT = f.CONTENT AND e.LINE = {readAgain}
		WHERE e.LINE IS NULL AND {holds}`, h, sqltext.Parts{
		"contents": contents("l"), "ownFile": Ledger{e.Conn, e.Load}.ownFile(), "noMessage": selected(nil, "l.FILE"),
	})
}

func (e Eraser) noteQuarantinedSQL(h Holder) string {
	return e.fill(`
		INSERT INTO {erased} (ERASURE_ID, CONTENT, LINE, PLACE)
		SELECT DISTINCT {id}, c.VALUE::VARCHAR, q.LINE, q.BYTE_OFFSET
		FROM (
		  SELECT l.SHA256, t.ETAG, t.LINE, t.BYTE_OFFSET
		  FROM {table} t
		  CROSS JOIN {sought}
		  LEFT JOIN {ledger} l ON COLLATE(l.FILE, '') = COLLATE(t.FILE, '') AND l.ETAG = t.ETAG
		  WHERE NOT t.WHOLE_FILE AND {noMessage} AND {holds}) q,
		  {contents}`, h, sqltext.Parts{"contents": contents("q"), "noMessage": selected(nil, "t.FILE")})
}
