package load

import (
	"context"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/direct"
	"firn/shared/load/fetch"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// The most bytes in a batch. A larger file is a batch of its own. Snowflake reads files side by side, so it gets more.
const (
	batchBytes       = 512 << 20
	directBatchBytes = 2 << 30
)

var (
	errKillsRuns = &decode.Error{
		Reason: "three runs died or ran out of time while reading this file: split it, or give the loader more memory and replay it",
	}
	errTooLarge = &decode.Error{
		Reason: "Snowflake ran out of time on this file in three runs: split it, or make the loader's warehouse larger and replay it",
	}
)

// A reader gives each file of a batch an outcome, and each table its share.
type reader interface {
	Read(ctx context.Context, b *batch.Batch, sink flatten.Sink) error
}

// route is how a file gets to its table.
type route struct {
	reader   reader
	newSink  func(context.Context, *batch.Batch) (table.Sink, error)
	maxBytes int64
	// inSnowflake is set if the reader wakes the warehouse, and no byte of a file reaches this process.
	inSnowflake bool
	// fatal is the reason to quarantine a file that has ended three runs.
	fatal *decode.Error
}

// routes holds the routes that a load's mode chooses.
type routes struct {
	// objects is for files in the bucket, and inMemory for messages and
	// quarantined records. Any load may have those, from before a change of mode.
	objects, inMemory *route
}

func routesOf(t *turn, bucket inbox.Bucket, tables fetch.Tables) routes {
	var stage table.Stage
	staged := func(ctx context.Context, b *batch.Batch) (_ table.Sink, err error) {
		if stage == nil {
			stage, err = table.OpenStage(ctx, t.run)
		}
		return table.NewStageSink(t.run.Env, stage, b.ID), err
	}
	fetched := &route{
		reader:  fetch.Reader{Load: t.load, Bucket: bucket, Tables: tables, Staged: table.StagedIn(t.run.Env), Progress: t.run.Progress},
		newSink: staged, maxBytes: batchBytes, fatal: errKillsRuns,
	}
	switch t.load.Mode {
	case config.Direct:
		return routes{inMemory: fetched, objects: &route{
			reader:  direct.Reader{Load: t.load, Bucket: bucket, Conn: t.conn, Tables: tables, Progress: t.run.Progress},
			newSink: staged, maxBytes: directBatchBytes, inSnowflake: true, fatal: errTooLarge,
		}}
	case config.Stream:
		fetched.newSink = func(ctx context.Context, b *batch.Batch) (table.Sink, error) {
			if slices.ContainsFunc(b.Files, func(f *batch.File) bool { return !f.InMemory() }) {
				return staged(ctx, b) // a file may be of any size
			}
			return &table.BindSink{}, nil
		}
	}
	return routes{fetched, fetched}
}

func (r routes) of(f *batch.File) *route {
	if f.InMemory() {
		return r.inMemory
	}
	return r.objects
}

// plan cuts files into batches, each of one route. A file that has ended a run by itself goes last, and alone.
func (r routes) plan(files []*batch.File, attempts *inbox.Attempts) [][]*batch.File {
	var batches, risky [][]*batch.File
	var size int64
	for _, f := range files {
		route := r.of(f)
		verdict := attempts.Verdict(f.NotedAs)
		if verdict == inbox.Risky {
			risky = append(risky, []*batch.File{f})
			continue
		}
		if verdict == inbox.Fatal {
			f.Refusal = route.fatal
		}
		bytes := f.Size
		if f.IsRecord() {
			bytes = 0 // Size is that of its file
		}
		last := len(batches) - 1
		fits := last >= 0 && r.of(batches[last][0]) == route &&
			len(batches[last]) < inbox.BatchFiles>>attempts.Halvings && size+bytes <= route.maxBytes>>attempts.Halvings
		if fits || last >= 0 && f.GoesWith(batches[last][len(batches[last])-1]) {
			batches[last] = append(batches[last], f)
			size += bytes
		} else {
			batches = append(batches, []*batch.File{f})
			size = bytes
		}
	}
	return slices.Concat(batches, risky)
}
