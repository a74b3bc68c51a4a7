package load

import (
	"context"
	"errors"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/fetch"
	"firn/shared/load/flatten"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// DryRun reads files as a batch would, where they are, and throws the rows away.
type DryRun struct {
	Env   *config.Env
	Load  *config.Load
	Files fetch.Opener
	// Describe asks the loader, which alone may see its tables. See [Describe].
	Describe func(ctx context.Context, object sqltext.Ident) (*Description, error)
}

// Read returns what loading the files would give. It compares no key and asks no ledger, so a table's Rows counts records.
func (d DryRun) Read(ctx context.Context, files []Object) (Result, error) {
	result := newResult(d.Load)
	if d.Load.Mode == config.Direct {
		return result, errors.New("a dry run uploads nothing, and in direct mode only Snowflake reads the files: " +
			"to try them, load them on local, or with a load that has another prefix and table")
	}
	known, err := d.Describe(ctx, "")
	if err != nil {
		return result, err
	}
	run := &job.Run{Host: job.Host{Env: d.Env, Now: func() time.Time { return known.Now }}}
	state := &State{Tables: known.Tables, Widenings: known.Widenings}
	tables := describedTables{newTables(&turn{run: run, load: d.Load, state: state}), d.Describe}
	b, err := d.readWidened(ctx, tables, files, &result)
	if err != nil {
		return result, err
	}
	for _, f := range b.Files {
		result.addFile(f)
	}
	result.Loaded = 0
	for i := range result.Files {
		if f := &result.Files[i]; f.Status == batch.Loaded {
			f.Status = batch.ToLoad
		}
	}
	for _, share := range b.Shares {
		result.addForeseen(share)
	}
	return result, nil
}

// readWidened reads the files until no column would widen any more.
func (d DryRun) readWidened(ctx context.Context, tables describedTables, objects []Object, result *Result) (*batch.Batch, error) {
	var files []*batch.File
	for _, object := range objects {
		files = append(files, &batch.File{Object: object})
	}
	reader := fetch.Reader{Load: d.Load, Bucket: d.Files, Tables: tables, Progress: func(string, int, int) {}}
	for {
		b := &batch.Batch{Files: files}
		if err := reader.Read(ctx, b, nowhere()); err != nil {
			return nil, err
		}
		if err := b.Judge(); err != nil {
			return nil, err
		}
		again := false
		for _, widening := range (widener{tables.tables}).needs(b) {
			if tables.pretend(widening) {
				result.addWidened(widening)
				again = true
			}
		}
		if !again && (d.Load.Write != config.Replace || !refuseAllBad(files)) {
			return b, nil
		}
	}
}

func (r *Result) addForeseen(share *batch.Share) {
	r.addShare(share)
	gained := r.tableResult(share.Table)
	gained.Rows = share.Records
	gained.NewTypes = map[string]sqltext.Type{}
	for _, c := range share.NewColumns() {
		gained.NewTypes[string(c.Name)] = c.Type
	}
}

// describedTables holds the loader's descriptions, so that a dry run can change them at no risk to the tables.
type describedTables struct {
	*tables
	ask func(context.Context, sqltext.Ident) (*Description, error)
}

// Describe implements fetch.Tables.
func (t describedTables) Describe(ctx context.Context, name sqltext.Name) (batch.Columns, error) {
	if t.memories[name] != nil {
		return t.had[name], nil
	}
	described, err := t.ask(ctx, name.Object)
	if err != nil {
		return nil, err
	}
	if described.Refusal != "" {
		return nil, tableRefusal(described.Refusal)
	}
	t.had[name] = described.Columns
	t.memories[name] = described.Memory
	return described.Columns, nil
}

// pretend gives a column its wider type, and reports whether that is a change.
func (t describedTables) pretend(w *table.Widening) bool {
	if w.IsNew() || t.had[w.Table][w.Column] != w.From {
		return false
	}
	t.had[w.Table][w.Column] = w.To
	if known := t.memories[w.Table].Columns[w.Column]; known != nil {
		known.Type = w.To.String()
	}
	return true
}

// tableRefusal is a flatten.ErrTableRefused that has come from the loader as text.
type tableRefusal string

func (r tableRefusal) Error() string { return string(r) }
func (tableRefusal) Unwrap() error   { return flatten.ErrTableRefused }
