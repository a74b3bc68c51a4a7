// Package direct is the reader in which Snowflake opens the files. It copies them into a
// temporary table, so that nothing lasts, not even in COPY's own memory, until the batch commits.
package direct

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

var errRewritten = errors.New("the file was uploaded again while Snowflake read it")

// Tables is what the reader asks about the load's table.
type Tables interface {
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, table sqltext.Name) (batch.Columns, error)
	// Recall returns what is remembered of a table that has been described.
	Recall(table sqltext.Name) flatten.Memory
}

// Reader reads one load's batches. It wakes the warehouse.
type Reader struct {
	Load     *config.Load
	Bucket   inbox.Bucket
	Conn     *table.Conn
	Tables   Tables
	Progress func(what string, done, total int)
}

// current is what a key holds now, which is all that COPY can read: it takes no version id.
type current struct {
	inbox.Object
	flatten.Outcome // whose Rows and Bad add up to what COPY read
	// message is Snowflake's own account of a bad file.
	message string
}

// holds reports whether the announced bytes are there to be read.
func (c *current) holds(announced inbox.Object) bool {
	switch {
	case c.Err != nil:
		return false
	case announced.ETag != "":
		return inbox.BareETag(announced.ETag) == c.ETag
	default:
		return !announced.Versioned() || announced.Version == c.Version
	}
}

// Read gives each file an outcome, and the table its share. No row goes to the sink, as none leaves Snowflake.
func (r Reader) Read(ctx context.Context, b *batch.Batch, _ flatten.Sink) error {
	var keys []string
	for _, f := range b.Files {
		keys = append(keys, f.Key)
	}
	held, err := r.lookAt(ctx, keys)
	if err != nil {
		return err
	}
	entered, err := r.findEntered(ctx, keys)
	if err != nil {
		return err
	}
	var toCopy []*batch.File
	var sources []*current
	for _, f := range b.Files {
		if !f.Outdated && r.triage(f, held[f.Key], entered) {
			toCopy = append(toCopy, f)
			sources = appendNew(sources, held[f.Key])
		}
	}
	if len(toCopy) == 0 {
		return nil
	}

	copied := r.copied()
	if err := copied.fill(ctx, sources, r.Progress); err != nil {
		return err
	}
	if err := r.discardChanged(ctx, sources); err != nil {
		return err
	}
	b.Shares, err = planner{copied, r.Tables, held, b}.plan(ctx)
	if failure, rejected := dataError(err); rejected {
		return &batch.RejectedError{Err: failure}
	}
	if err != nil {
		return err
	}
	for _, f := range toCopy {
		f.Outcome, f.Message = held[f.Key].Outcome, held[f.Key].message
	}
	return nil
}

func (r Reader) copied() copied {
	return copied{Env: r.Conn.Env, Session: r.Conn.Session, Load: r.Load}
}

func (r Reader) ledger() table.Ledger { return table.Ledger{Conn: r.Conn, Load: r.Load} }

// triage reports whether a file must be copied. If not, it gives the file its outcome.
func (r Reader) triage(f *batch.File, c *current, entered map[inbox.ID]int64) bool {
	readable := c.holds(f.Object)
	if readable && r.Load.ByUpload() && f.Versioned() && f.Version != c.Version { // COPY reads the later upload of these bytes
		f.Duplicates = append(f.Duplicates, f.Object)
		f.Version = c.Version
	}
	if readable {
		f.Version = cmp.Or(f.Version, c.Version)
		f.ETag, f.Size = c.ETag, c.Size
		f.Uploaded = c.Uploaded
	}
	f.Digest = batch.ByETag + inbox.BareETag(f.ETag)
	f.Outcome = flatten.Outcome{}
	// A file with unmapped values is read again, in case the run that loaded it died before it could tell of them.
	unmapped, loaded := entered[r.ledger().IDOf(f.Object)]
	f.InLedger = loaded && f.Reload == nil && (unmapped == 0 || !readable || f.Refusal != nil)
	switch {
	case f.InLedger:
	case f.Refusal != nil:
		f.Refuse(f.Refusal)
	case !readable:
		f.Refuse(cmp.Or(c.Err, error(inbox.ErrReplaced)))
	default:
		return c.Size > 0 // an empty file, such as _SUCCESS, is no Parquet, but has no record to lose
	}
	return false
}

// lookAt asks S3 what each key holds.
func (r Reader) lookAt(ctx context.Context, keys []string) (map[string]*current, error) {
	held := map[string]*current{}
	var distinct []string
	for _, key := range keys {
		if held[key] == nil {
			held[key] = &current{}
			distinct = append(distinct, key)
		}
	}
	return held, inbox.Each(ctx, distinct, func(ctx context.Context, key string) error {
		c := held[key]
		c.Object, c.Err = r.Bucket.Current(ctx, key)
		return ctx.Err()
	})
}

// findEntered asks the ledger first. That spares a large file a second COPY,
// and a file that was loaded and then replaced a false quarantine.
func (r Reader) findEntered(ctx context.Context, keys []string) (map[inbox.ID]int64, error) {
	if err := r.Conn.Wake(ctx); err != nil {
		return nil, err
	}
	entered := map[inbox.ID]int64{}
	for _, group := range inGroups(keys, sqltext.Literal) {
		found, err := r.ledger().Find(ctx, group)
		if err != nil {
			return nil, err
		}
		maps.Copy(entered, found)
	}
	return entered, nil
}

// discardChanged looks at the files again. If one changed meanwhile, nobody can say which bytes COPY read.
func (r Reader) discardChanged(ctx context.Context, files []*current) error {
	var keys []string
	for _, c := range files {
		keys = append(keys, c.Key)
	}
	after, err := r.lookAt(ctx, keys)
	if err != nil {
		return err
	}
	var changed []*current
	for _, c := range files {
		switch now := after[c.Key]; {
		case now.Err != nil:
			c.Outcome = now.Outcome
		case now.ETag != c.ETag:
			c.Outcome = flatten.Outcome{Err: inbox.ErrReplaced}
		case now.Version != c.Version || !now.Uploaded.Equal(c.Uploaded): // other bytes may have come and gone
			c.Outcome = flatten.Outcome{Err: errRewritten}
		default:
			continue
		}
		c.message = ""
		changed = append(changed, c)
	}
	return r.copied().discard(ctx, changed)
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
