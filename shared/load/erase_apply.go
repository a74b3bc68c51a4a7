package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/erasure"
	"firn/shared/load/batch"
	"firn/shared/load/table"
)

// apply takes all the loaded tables, those of them that hold a value, and those of the loader's own that do.
func (e *eraser) apply(ctx context.Context, loaded, inLoaded, inOwn []table.Holder) (err error) {
	var shared map[string]bool
	if len(inLoaded) > 0 {
		shared, err = e.stored.Files(ctx, loaded)
		if err != nil {
			return err
		}
	}
	readings, err := e.readings(ctx, shared)
	if err != nil {
		return err
	}
	rejected, err := e.quarantine().Withheld(ctx, table.Rejected())
	if err != nil || len(readings)+len(rejected)+len(inLoaded)+len(inOwn) == 0 {
		return err
	}
	e.state.Erased = true
	if err := e.startChanges(ctx); err != nil {
		return err
	}
	err = e.inChunks(ctx, readings, func(chunk []reading) error { return e.noteChunk(ctx, chunk) })
	if err != nil || e.result.Unfinished {
		return err
	}
	if err := e.noteRejected(ctx, rejected); err != nil {
		return err
	}
	if len(inOwn) > 0 {
		withheld, err := e.stored.Withheld(ctx)
		if err != nil {
			return err
		}
		e.letExpire(ctx, withheld)
	}
	return e.stored.Erase(ctx, slices.Concat(inLoaded, inOwn))
}

// readings returns the files whose rows do not tell which of their records hold a value. Some of their records
// have no row: duplicates, earlier changes and snapshots, and what was retracted. Or a row that holds
// a value could be any of several records, since its line has others or its key has several versions.
func (e *eraser) readings(ctx context.Context, shared map[string]bool) (readings []reading, _ error) {
	holdings, err := e.ledger.Holdings(ctx, e.tables(), nil)
	for _, h := range holdings {
		sharesLine, holds := shared[h.Key]
		if len(h.Entries) > 0 && (h.LacksRows() || sharesLine || holds && len(h.Entries) > 1) {
			readings = append(readings, reading{h, h.Entries})
		}
	}
	return readings, err
}

// noteChunk passes over a file that the bucket no longer has, since no reload can read that either.
func (e *eraser) noteChunk(ctx context.Context, chunk []reading) error {
	found, err := e.locateAll(ctx, chunk)
	if err != nil {
		return err
	}
	var files []*batch.File
	for _, one := range chunk {
		files = append(files, found[one.Key].files...)
	}
	return e.noteFiles(ctx, files)
}

// noteRejected reads the files whose rows a table refused, which a replay may yet load.
func (e *eraser) noteRejected(ctx context.Context, rejected []Object) error {
	var files []*batch.File
	for _, object := range rejected {
		files = append(files, &batch.File{Object: object})
	}
	return e.noteFiles(ctx, files)
}

func (e *eraser) noteFiles(ctx context.Context, files []*batch.File) error {
	for _, planned := range e.batches.plan(files) {
		err := e.noteBatch(ctx, planned)
		_, rejected := errors.AsType[*batch.RejectedError](err)
		if err != nil && !rejected {
			e.batches.noteTimeout(ctx, planned, err)
			return err
		}
		if rejected || slices.ContainsFunc(planned, func(f *batch.File) bool { return f.Status == batch.Pending }) {
			e.found.Add(erasure.Findings{Failures: []string{
				fmt.Sprintf("the load %s could not read some of its files, so a reload might bring the value back", e.load.Name),
			}})
		}
	}
	return nil
}

// noteBatch adds and widens no column, since it loads nothing.
func (e *eraser) noteBatch(ctx context.Context, files []*batch.File) error {
	b := e.batches.newBatch(files)
	route := e.batches.routes.of(files[0])
	sink, err := route.newSink(ctx, b)
	if err != nil {
		return err
	}
	defer e.batches.clear(ctx, sink)
	if err := e.batches.read(ctx, route, b, sink.Input()); err != nil {
		return err
	}
	if err := table.ListFiles(ctx, e.load, b, sink.Input()); err != nil {
		return err
	}
	return e.stored.Note(ctx, b, sink)
}
