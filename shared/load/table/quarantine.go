package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Quarantine is one load's view of LOADS.QUARANTINE.
type Quarantine struct {
	Conn *Conn
	// Load may be nil for List, which then covers every load.
	Load *config.Load
}

// Quarantined is a record that could not be loaded, or a whole file.
type Quarantined struct {
	Load      string    `json:"load"`
	File      string    `json:"file"`
	Line      int64     `json:"line"`
	WholeFile bool      `json:"whole_file"`
	Reason    string    `json:"reason"`
	Raw       string    `json:"raw"`
	Since     time.Time `json:"since"`
}

func (q Quarantine) fill(statement string, more sqltext.Parts) string {
	parts := sqltext.Parts{"quarantine": tablesOf(q.Conn.Env).quarantine, "files": StagedIn(q.Conn.Env).files()}
	return sqltext.Fill(statement, parts.With(more))
}

// chosen is the condition for those of the load's rows that pass a filter.
func (q Quarantine) chosen(rows Filter) string {
	return fmt.Sprintf("LOAD_NAME = %s AND %s", sqltext.Literal(q.Load.Name), rows)
}

// listed also takes in the rows that a renamed load is about to adopt.
func (q Quarantine) listed(files []string) string {
	if q.Load == nil {
		return "TRUE"
	}
	return sqltext.Fill(`(LOAD_NAME = {load} OR LOAD_NAME NOT IN ({loads}) AND {inFolder}) AND {named}`, sqltext.Parts{
		"load":     sqltext.Literal(q.Load.Name),
		"loads":    sqltext.List(q.Conn.Env.Loads, func(l config.Load) string { return sqltext.Literal(l.Name) }),
		"inFolder": string(FromFolder(q.Load.Prefix)),
		"named":    string(q.Named(files)),
	})
}

// List returns the newest rows, up to a limit, and how many there are in all.
func (q Quarantine) List(ctx context.Context, files []string, limit int) (rows []Quarantined, total int64, err error) {
	query := q.fill(`
		SELECT LOAD_NAME, FILE, LINE, WHOLE_FILE, REASON, RAW, QUARANTINED_AT, COUNT(*) OVER () AS TOTAL
		FROM {quarantine}
		WHERE {chosen}
		ORDER BY QUARANTINED_AT DESC, FILE, LINE, BYTE_OFFSET
		LIMIT {limit}`, sqltext.Parts{"chosen": q.listed(files), "limit": limit})
	rows, err = snowflake.Collect(ctx, q.Conn.Session, func(row snowflake.Row) Quarantined {
		total = row.Int("TOTAL")
		return Quarantined{
			Load: row.Text("LOAD_NAME"), File: row.Text("FILE"), Line: row.Int("LINE"), WholeFile: row.Bool("WHOLE_FILE"),
			Reason: row.Text("REASON"), Raw: row.Text("RAW"), Since: row.Time("QUARANTINED_AT"),
		}
	}, query)
	return rows, total, err
}

// Page reads about a batch of rows to replay, in the order of their ids, from the one after the given id.
// It leaves out those that this run has put back, whose ids start with runID.
func (q Quarantine) Page(ctx context.Context, rows Filter, after, runID string) ([]*batch.File, error) {
	query := q.fill(`
		SELECT ID, FILE, VERSION_ID, ETAG, BYTES, QUARANTINED_AT, WHOLE_FILE, LINE, BYTE_OFFSET, RAW, CONTEXT, UPLOADED_AT
		FROM {quarantine}
		WHERE {chosen} AND ID > ? AND NOT STARTSWITH(ID, ?)
		QUALIFY SUM(COALESCE(LENGTH(RAW), 0)) OVER (ORDER BY ID) - COALESCE(LENGTH(RAW), 0) < {maxBytes}
		ORDER BY ID
		LIMIT {maxRows}`, sqltext.Parts{"chosen": q.chosen(rows), "maxBytes": inbox.HeldBytes, "maxRows": inbox.BatchFiles})
	return snowflake.Collect(ctx, q.Conn.Session, func(row snowflake.Row) *batch.File {
		f := &batch.File{
			Object: readObject(row),
			Replay: &batch.Replay{ID: row.Text("ID"), Since: row.Time("QUARANTINED_AT")},
		}
		f.Uploaded = row.Time("UPLOADED_AT")
		switch {
		case !row.Bool("WHOLE_FILE"):
			f.Replay.Record = &decode.Fragment{
				Line: row.Int("LINE"), Offset: row.Int("BYTE_OFFSET"), Raw: row.Text("RAW"), Context: row.Text("CONTEXT"),
			}
		case strings.HasPrefix(f.Key, inbox.MessageScheme):
			f.Body = row.Text("RAW")
		}
		return f
	}, query, after, runID)
}

// Delete returns how many rows it deleted.
func (q Quarantine) Delete(ctx context.Context, rows Filter) (int64, error) {
	return q.Conn.Session.Exec(ctx, q.fill(`DELETE FROM {quarantine} WHERE {chosen}`, sqltext.Parts{"chosen": q.chosen(rows)}))
}

// Count counts the load's rows.
func (q Quarantine) Count(ctx context.Context) (int64, error) {
	query := q.fill(`SELECT COUNT(*) AS N FROM {quarantine} WHERE LOAD_NAME = ?`, nil)
	return snowflake.One(ctx, q.Conn.Session, readCount, query, q.Load.Name)
}

const withheld = "(WHOLE_FILE OR TRY_PARSE_JSON(CONTEXT):cut IS NOT NULL)"

// Withheld returns the files of which the rows hold only a part, or nothing. The bucket lets none of them expire.
func (q Quarantine) Withheld(ctx context.Context, rows Filter) ([]inbox.Object, error) {
	query := q.fill(`
		SELECT DISTINCT FILE, VERSION_ID, ETAG, BYTES
		FROM {quarantine}
		WHERE {chosen} AND {withheld}`, sqltext.Parts{"chosen": q.chosen(rows), "withheld": withheld})
	return snowflake.Collect(ctx, q.Conn.Session, readObject, query)
}

func readObject(row snowflake.Row) inbox.Object {
	return inbox.Object{Key: row.Text("FILE"), Version: row.Text("VERSION_ID"), ETag: row.Text("ETAG"), Size: row.Int("BYTES")}
}

// Adopt makes some rows of another load this one's, and returns how many.
func (q Quarantine) Adopt(ctx context.Context, from string, rows Filter) (int64, error) {
	statement := q.fill(`UPDATE {quarantine} SET LOAD_NAME = ? WHERE LOAD_NAME = ? AND {rows}`, sqltext.Parts{"rows": string(rows)})
	return q.Conn.Session.Exec(ctx, statement, q.Load.Name, from)
}

// release takes out what is being tried again, by a replay or by another upload.
// What fails again is put back later in the transaction.
func (q Quarantine) release(ctx context.Context, b *batch.Batch, refused []inbox.ID) (err error) {
	tried := b.Having(batch.Loaded, batch.Repeat, batch.Quarantined)
	switch {
	case tried[0].Replay != nil:
		b.Released, err = q.Conn.Session.Exec(ctx, q.fill(`
			DELETE FROM {quarantine}
			WHERE ID IN (SELECT f.REPLAY_ID FROM {files} f)`, nil))
		if err == nil && b.Released != int64(len(tried)) {
			return errors.New("the quarantine changed during the replay, so this batch was undone: replay again")
		}
	case slices.ContainsFunc(tried, func(f *batch.File) bool { return slices.Contains(refused, f.ContentID()) }):
		b.Released, err = q.Conn.Session.Exec(ctx, q.fill(`
			DELETE FROM {quarantine}
			WHERE ID IN (
			  SELECT q.ID
			  FROM {quarantine} q
			  JOIN {files} f ON COLLATE(q.FILE, '') = f.FILE AND EQUAL_NULL(q.ETAG, f.ETAG)
			  WHERE q.WHOLE_FILE AND q.LOAD_NAME = {load})`, sqltext.Parts{"load": sqltext.Literal(q.Load.Name)}))
	}
	return err
}

// insert adds the batch's bad records, and the files that it refuses whole.
func (q Quarantine) insert(ctx context.Context, b *batch.Batch) error {
	_, want := b.Records()
	if want == 0 {
		return nil
	}
	inserted, err := q.Conn.Session.Exec(ctx, q.fill(`
		INSERT INTO {quarantine} (FILE, LINE, REASON, RAW, CONTEXT, BYTE_OFFSET, WHOLE_FILE,
		  LOAD_NAME, ID, QUARANTINED_AT, VERSION_ID, ETAG, BYTES, UPLOADED_AT)
		SELECT f.FILE, {line}, s.{reason}, s.{raw}, s.{context}, {offsetNumber}, s.{offset} IS NULL,
		  ?, ? || '-' || f.FILE_INDEX || '-' || COALESCE(s.{offset}, 'file'), f.QUARANTINED_AT, f.VERSION_ID, f.ETAG, f.BYTES, f.UPLOADED_AT
		FROM {staged} s
		JOIN {files} f ON f.FILE_INDEX = s.{index}
		WHERE s.{kind} = '{bad}' AND {notSkipped}`, sqltext.Parts{
		"line":         numberIn(flatten.FieldLine),
		"reason":       field(flatten.FieldReason),
		"raw":          field(flatten.FieldRaw),
		"context":      field(flatten.FieldContext),
		"offset":       field(flatten.FieldOffset),
		"offsetNumber": numberIn(flatten.FieldOffset),
		"staged":       StagedIn(q.Conn.Env).name,
		"index":        field(flatten.FieldFile),
		"kind":         field(flatten.FieldTable),
		"bad":          quarantineRows,
		"notSkipped":   notSkipped(b, numberIn(flatten.FieldFile)),
	}), q.Load.Name, b.ID)
	if err == nil && inserted != want {
		return fmt.Errorf("%d rows were quarantined for %d bad records, so the batch was undone", inserted, want)
	}
	return err
}
