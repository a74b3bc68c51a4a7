package table

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Ledger is one load's view of LOADS.FILES, which names every file that has been loaded.
type Ledger struct {
	Conn *Conn
	Load *config.Load
}

// fill writes a statement about the ledger's rows l and the batch's files f.
func (l Ledger) fill(statement string, more sqltext.Parts) string {
	own := tablesOf(l.Conn.Env)
	parts := sqltext.Parts{
		"ledger":     own.ledger,
		"quarantine": own.quarantine,
		"files":      StagedIn(l.Conn.Env).files(),
		"load":       sqltext.Literal(l.Load.Name),
		"bucket":     sqltext.Literal(l.Load.Bucket),
		"byETag":     sqltext.Literal(batch.ByETag),
	}
	// A load may be renamed, or follow its files to another bucket. But two loads' buckets can hold one key.
	parts["ownEntry"] = sqltext.Fill(`(COALESCE(l.BUCKET, '') = {bucket} OR l.LOAD_NAME = {load})`, parts)
	// A direct load knows no SHA-256, so the ETag decides if either side came from one.
	// The batch's first and last key are bound, which lets Snowflake pass over the rest of the ledger.
	// A limit in time would load a file again if it came back after that long.
	parts["sameFile"] = sqltext.Fill(`
		COLLATE(l.FILE, '') = f.FILE AND COLLATE(l.FILE, '') BETWEEN ? AND ? AND {ownEntry}
		  AND (l.SHA256 = f.SHA256
		    OR l.ETAG = f.ETAG AND (l.SHA256 IS NULL AND f.SHA256 IS NOT NULL OR STARTSWITH(f.SHA256, {byETag})))`, parts)
	// Where the upload counts, its version tells it from another of the same bytes or, in a bucket without versions, its time.
	if l.Load.ByUpload() {
		parts["sameFile"] = sqltext.Fill(`
			{sameFile}
			  AND (EQUAL_NULL(l.VERSION_ID, f.VERSION_ID) AND (f.VERSION_ID <> 'null' OR COALESCE(l.UPLOADED_AT = f.UPLOADED_AT, TRUE))
			    OR l.RETRACTED_AT IS NOT NULL OR STARTSWITH(f.FILE, {message}))`,
			parts.With(sqltext.Parts{"message": sqltext.Literal(inbox.MessageScheme)}))
	}
	return sqltext.Fill(statement, parts.With(more))
}

// enter adds the batch's files, and marks those that the ledger already had to be skipped.
func (l Ledger) enter(ctx context.Context, b *batch.Batch) error {
	fresh := int64(len(slices.DeleteFunc(b.Having(batch.Loaded), (*batch.File).IsRecord)))
	if fresh == 0 {
		return nil
	}
	first, last := keyRange(b)
	entered, err := l.Conn.Session.Exec(ctx, l.fill(`
		INSERT INTO {ledger} (FILE, SHA256, VERSION_ID, ETAG, BYTES, RECORDS, QUARANTINED, UNMAPPED, LOAD_NAME, BATCH, LOADED_AT, BUCKET,
		  UPLOADED_AT)
		SELECT f.FILE, IFF(STARTSWITH(f.SHA256, {byETag}), NULL, f.SHA256), f.VERSION_ID, f.ETAG, f.BYTES,
		  f.RECORDS, f.QUARANTINED, f.UNMAPPED, ?, ?, ?::TIMESTAMP_LTZ, NULLIF({bucket}, ''), f.UPLOADED_AT
		FROM {files} f
		LEFT JOIN {ledger} l ON {sameFile}
		WHERE f.SHA256 IS NOT NULL AND l.FILE IS NULL`, nil), l.Load.Name, b.ID, b.At, first, last)
	if err != nil || entered == fresh {
		return err
	}
	repeats, err := l.skipRepeats(ctx, b)
	if err == nil && entered+repeats != fresh {
		return fmt.Errorf("the ledger accounts for %d of the batch's %d files", entered+repeats, fresh)
	}
	return err
}

func keyRange(b *batch.Batch) (first, last string) {
	byKey := func(a, b *batch.File) int { return strings.Compare(a.Key, b.Key) }
	return slices.MinFunc(b.Files, byKey).Key, slices.MaxFunc(b.Files, byKey).Key
}

// skipRepeats marks the files that an earlier batch entered, and counts them.
func (l Ledger) skipRepeats(ctx context.Context, b *batch.Batch) (repeats int64, err error) {
	query := l.fill(`
		SELECT f.FILE_INDEX, l.VERSION_ID, l.RECORDS, l.QUARANTINED, l.UNMAPPED, l.RETRACTED_AT
		FROM {files} f
		JOIN {ledger} l ON {sameFile}
		WHERE l.BATCH <> ?`, nil)
	first, last := keyRange(b)
	err = l.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		f := b.Files[row.Int("FILE_INDEX")]
		if f.Skip {
			return nil
		}
		repeats++
		f.Skip = true
		if !row.Null("RETRACTED_AT") {
			f.Status = batch.Retracted
			return nil
		}
		f.Status = batch.Repeat
		isEntered := func(o inbox.Object) bool { return o.Versioned() && o.Version == row.Text("VERSION_ID") }
		if slices.ContainsFunc(f.SettledVersions(), isEntered) {
			// This very upload was loaded, by a run that died afterwards or that got to it first.
			f.Status = batch.Loaded
			f.Outcome.Rows = row.Int("RECORDS")
			f.Outcome.Bad = row.Int("QUARANTINED")
			f.Outcome.Unmapped = row.Int("UNMAPPED")
		}
		return nil
	}, query, first, last, b.ID)
	return repeats, err
}

// UploadedAgain returns the ids of the files that are quarantined whole, and whose key has since loaded with other bytes.
func (l Ledger) UploadedAgain(ctx context.Context) ([]string, error) {
	read := func(row snowflake.Row) string { return row.Text("ID") }
	return snowflake.Collect(ctx, l.Conn.Session, read, l.fill(`
		SELECT DISTINCT q.ID
		FROM {quarantine} q
		JOIN {ledger} l ON COLLATE(l.FILE, '') = COLLATE(q.FILE, '') AND l.ETAG <> q.ETAG
		WHERE q.LOAD_NAME = {load} AND q.WHOLE_FILE AND {ownEntry} AND l.RECORDS > 0 AND l.RETRACTED_AT IS NULL
		  AND COALESCE(l.UPLOADED_AT, l.LOADED_AT) >= COALESCE(q.UPLOADED_AT, q.QUARANTINED_AT)`, nil))
}

// Find returns the files that were loaded under the keys, by [Ledger.IDOf], with the number of unmapped values in each.
func (l Ledger) Find(ctx context.Context, keys []string) (map[inbox.ID]int64, error) {
	query := l.fill(`
		SELECT l.FILE, l.VERSION_ID, l.ETAG, l.UNMAPPED
		FROM {ledger} l
		WHERE l.ETAG IS NOT NULL AND {ownEntry} AND l.FILE IN ({keys})`, sqltext.Parts{"keys": sqltext.List(keys, sqltext.Literal)})
	found := map[inbox.ID]int64{}
	err := l.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		entry := inbox.Object{Key: row.Text("FILE"), Version: row.Text("VERSION_ID"), ETag: row.Text("ETAG")}
		if entry.Versioned() || !l.Load.ByUpload() { // without versions, only enter can tell one upload from the next
			found[l.IDOf(entry)] = row.Int("UNMAPPED")
		}
		return nil
	}, query)
	return found, err
}

// IDOf returns what the load takes for a file's identity: its bytes, or its upload.
func (l Ledger) IDOf(o inbox.Object) inbox.ID {
	if l.Load.ByUpload() {
		return o.ID()
	}
	return o.ContentID()
}

// ForgetMessages deletes the entries of the messages that were loaded before a time, unless they are named or retracted.
// An entry stays while quarantine has a whole message of its name, or a replay would load that a second time.
func (l Ledger) ForgetMessages(ctx context.Context, before time.Time) error {
	_, err := l.Conn.Session.Exec(ctx, l.fill(`
		DELETE FROM {ledger}
		WHERE LOAD_NAME = ? AND STARTSWITH(FILE, ?) AND LOADED_AT < ?::TIMESTAMP_LTZ AND RETRACTED_AT IS NULL
		  AND NOT STARTSWITH(VERSION_ID, ?)
		  AND FILE NOT IN (SELECT q.FILE FROM {quarantine} q WHERE q.WHOLE_FILE AND q.FILE IS NOT NULL)`, nil),
		l.Load.Name, inbox.MessagePrefix(l.Load), before, inbox.NamedPrefix)
	if err != nil {
		return fmt.Errorf("expire the ledger's messages: %w", err)
	}
	return nil
}
