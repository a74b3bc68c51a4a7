// Package fetch is the reader in which the Lambda opens the files and flattens
// their records. It needs no warehouse.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// ErrTooSlow means that the time ran out while the files were still arriving, and not in a wait for S3 or Snowflake.
var ErrTooSlow = errors.New("the time ran out while reading the files")

// Tables is what the reader asks about the tables that records go to.
type Tables interface {
	// Made lists the tables that the load's template has made.
	Made() []string
	// Forget takes a table that no longer exists off that list.
	Forget(table sqltext.Name)
	// Describe returns nil if there is no such table, and flatten.ErrTableRefused if the load may not write to it.
	Describe(ctx context.Context, table sqltext.Name) (batch.Columns, error)
	// Recall returns what is remembered of a table that has been described.
	Recall(table sqltext.Name) flatten.Memory
}

// Opener gives a file's bytes, as [inbox.Bucket] does.
type Opener interface {
	Open(ctx context.Context, o inbox.Object) (io.ReadCloser, inbox.Object, error)
}

// Reader reads one load's batches.
type Reader struct {
	Load     *config.Load
	Bucket   Opener
	Tables   Tables
	Staged   table.Staged
	Progress func(what string, done, total int)
}

// Read hands the batch's rows to the sink, and gives each file an outcome.
func (r Reader) Read(ctx context.Context, b *batch.Batch, sink flatten.Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	from := &source{bucket: r.Bucket, files: b.Files, ahead: map[int]chan fetched{}}
	defer from.running.Wait()
	defer cancel()

	described := map[string]batch.Columns{}
	options := flatten.OptionsOf(r.Load)
	options.Sink = sink
	options.Reserved = []string{table.ColumnFile, table.ColumnLine, table.ColumnLoadedAt}
	if options.Merge {
		options.Reserved = append(options.Reserved, table.ColumnUploadedAt)
	}
	options.Tables = r.Tables.Made()
	options.Describe = func(ctx context.Context, name string) (map[string]sqltext.Type, error) {
		columns, err := r.Tables.Describe(ctx, r.tableName(name))
		described[name] = columns
		return byText(columns), err
	}
	options.Recall = func(name string) flatten.Memory { return r.Tables.Recall(r.tableName(name)) }

	start := time.Now()
	staged, err := flatten.Stage(ctx, r.inputs(ctx, from), options)
	stalled := time.Since(from.lastRead) > time.Since(start)/4
	if errors.Is(err, context.DeadlineExceeded) && !stalled {
		return fmt.Errorf("%w: %w", ErrTooSlow, err)
	}
	if err != nil {
		return err
	}

	b.StagedRows, b.StagedWidth = staged.Rows, staged.Width
	for i, f := range b.Files {
		if !f.Outdated {
			f.Outcome = staged.Files[i]
		}
	}
	for _, t := range staged.Tables {
		b.Shares = append(b.Shares, r.shareOf(t, described[t.Name]))
	}
	for _, name := range staged.Gone {
		r.Tables.Forget(r.tableName(name))
	}
	for _, name := range staged.MisfitKeys {
		b.MisfitKeys = append(b.MisfitKeys, r.columnName(name))
	}
	b.MisfitOrders = map[batch.ColumnName]column.Profile{}
	for name, profile := range staged.MisfitOrders {
		b.MisfitOrders[r.columnName(name)] = profile
	}
	return nil
}

func (r Reader) shareOf(t flatten.Table, had batch.Columns) *batch.Share {
	share := &batch.Share{
		Table: r.tableName(t.Name), Had: had, Records: t.Rows,
		Unmapped: t.Unmapped, Fields: t.Fields, Waiting: t.Waiting,
	}
	share.Columns, share.Rows = r.Staged.Select(t, r.Load.DeletedWhen)
	for _, c := range t.Columns {
		share.Survey(sqltext.Ident(c.Name), c.Census, c.Pinned || c.Hinted)
	}
	for _, name := range t.Key {
		share.Keys = append(share.Keys, sqltext.Ident(name))
	}
	share.Order = sqltext.Ident(t.Order)
	return share
}

func (r Reader) inputs(ctx context.Context, from *source) []flatten.File {
	inputs := make([]flatten.File, len(from.files))
	for i, f := range from.files {
		inputs[i] = flatten.File{Name: f.Key, UTF8: f.IsMessage()}
		if f.IsRecord() {
			inputs[i].Replay = f.Replay.Record
			continue
		}
		inputs[i].Open = func() (io.ReadCloser, error) {
			r.Progress("reading "+r.Load.Name, i+1, len(inputs))
			return from.open(ctx, i)
		}
	}
	return inputs
}

func (r Reader) tableName(name string) sqltext.Name { return r.Load.Table.With(sqltext.Ident(name)) }

func (r Reader) columnName(name flatten.ColumnName) batch.ColumnName {
	return batch.ColumnName{Table: r.tableName(name.Table), Column: sqltext.Ident(name.Column)}
}

func byText(columns batch.Columns) map[string]sqltext.Type {
	if columns == nil {
		return nil
	}
	types := map[string]sqltext.Type{}
	for name, t := range columns {
		types[string(name)] = t
	}
	return types
}
