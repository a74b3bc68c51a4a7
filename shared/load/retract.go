package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// Retract takes files' rows and quarantine out, and keeps the same bytes from loading again.
// With a key, another file's record that was left out as the duplicate of such a row takes its place.
func Retract(ctx context.Context, run *job.Run, load *config.Load, asked Correction) (Result, error) {
	if len(asked.Files) == 0 {
		return newResult(load), errors.New(`a retraction deletes for good, so it must name each file or folder in "files"`)
	}
	return correct(ctx, run, load, asked, func(ctx context.Context, c *corrector) error { return retractor{c}.retract(ctx) })
}

type retractor struct{ *corrector }

func (r retractor) retract(ctx context.Context) error {
	holdings, err := r.ledger.Holdings(ctx, r.tables(), r.chosen)
	if err != nil {
		return err
	}
	refused, err := r.quarantine().Withheld(ctx, table.FromFiles(r.chosen))
	if err != nil {
		return err
	}
	unloaded, err := r.findUnloaded(ctx, holdings, refused)
	if err != nil {
		return err
	}
	holdings = withKeysOf(holdings, unloaded)
	if err := r.checkFound(holdings); err != nil {
		return err
	}
	if err := r.checkUnmerged(ctx, holdings, "retract"); err != nil {
		return err
	}
	if r.Apply {
		if err := r.startChanges(ctx); err != nil {
			return err
		}
	}
	if err := r.handOver(ctx, holdings); err != nil || r.result.Unfinished {
		return err
	}
	if !r.Apply {
		r.report(holdings, batch.ToRetract)
		return nil
	}

	r.letExpire(ctx, refused)
	retraction := table.Retraction{ID: r.id, At: r.run.Now(), Tables: r.tables(), Files: r.chosen, Unloaded: unloaded}
	if err := table.Writer(r.ledger).Retract(ctx, retraction); err != nil {
		return err
	}
	r.report(holdings, batch.Retracted)
	if r.load.Write == config.Replace && r.result.Removed >= r.storedRows() {
		if err := r.restoreSnapshot(ctx); err != nil {
			return err
		}
	}
	return errors.Join(r.passOver(ctx, unloaded), r.finish(ctx), strays{r.batches.tables}.recount(ctx))
}

// passOver keeps files from being read at all. The ledger would turn them away only after they had added and widened columns.
func (r retractor) passOver(ctx context.Context, unloaded []Object) error {
	if len(unloaded) == 0 {
		return nil
	}
	r.letExpire(ctx, unloaded)
	return r.inbox.WriteReceipt(ctx, unloaded, r.run.Now())
}

func (r retractor) report(holdings []*table.Holding, status batch.Status) {
	r.result.Removed = 0 // the holdings were counted before the handover
	for _, h := range holdings {
		r.result.Removed += h.Rows
		r.result.Discarded += h.Quarantined
		r.result.list(FileResult{File: h.Key, Status: status, Removed: h.Rows})
	}
}

// findUnloaded returns the chosen versions that are quarantined whole, pending, or waiting for a sweep.
func (r retractor) findUnloaded(ctx context.Context, holdings []*table.Holding, refused []Object) ([]Object, error) {
	pending, err := r.inbox.PendingFiles(ctx, func(o Object) bool { return r.chosen.Has(o.Key) })
	if err != nil {
		return nil, err
	}
	unloaded := map[inbox.ID]Object{}
	for _, o := range slices.Concat(refused, pending) {
		unloaded[o.ContentID()] = o
	}
	for _, key := range r.chosen {
		if !strings.HasPrefix(key, r.load.Prefix) {
			continue
		}
		list := r.batches.bucket.VersionsOf
		if batch.IsFolder(key) {
			list = r.batches.bucket.VersionsIn
		}
		versions, err := list(ctx, key)
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			if r.load.Takes(v.Key) {
				unloaded[v.ContentID()] = v.Object
			}
		}
	}
	for _, h := range holdings {
		for _, e := range h.Entries {
			delete(unloaded, e.ContentID())
		}
	}
	return slices.SortedFunc(maps.Values(unloaded), func(a, b Object) int { return strings.Compare(a.Key, b.Key) }), nil
}

// withKeysOf adds an empty holding for each of the objects' keys that has none.
func withKeysOf(holdings []*table.Holding, objects []Object) []*table.Holding {
	held := map[string]bool{}
	for _, h := range holdings {
		held[h.Key] = true
	}
	for _, o := range objects {
		if !held[o.Key] {
			held[o.Key] = true
			holdings = append(holdings, &table.Holding{Key: o.Key})
		}
	}
	return holdings
}

// handOver reads again each file that may have lost a record to a key of the retracted ones.
// Each of its batches leaves every key with one row, so the retraction can stop after any of them.
func (r retractor) handOver(ctx context.Context, holdings []*table.Holding) error {
	from, until := heldKeys(holdings)
	if r.load.Write != config.Append || len(r.load.Key) == 0 || until.IsZero() {
		return nil
	}
	short, err := r.ledger.Shortfalls(ctx, r.tables(), r.chosen, from, until.Add(r.load.KeyWindow.Duration))
	if err != nil {
		return err
	}
	var readings []reading
	for _, h := range short {
		readings = append(readings, reading{h, h.Entries})
	}
	return r.inChunks(ctx, readings, func(chunk []reading) error { return r.handOverChunk(ctx, chunk) })
}

// heldKeys returns the time in which the files' rows were loaded. Both ends are zero if they have none.
func heldKeys(holdings []*table.Holding) (from, until time.Time) {
	var starts []time.Time
	for _, h := range holdings {
		if h.Rows == 0 {
			continue
		}
		until = config.Later(until, h.LastRow)
		starts = append(starts, h.LastRow)
		for _, e := range h.Live() {
			starts = append(starts, e.Since)
		}
	}
	if len(starts) == 0 {
		return from, until
	}
	return slices.MinFunc(starts, time.Time.Compare), until
}

func (r retractor) handOverChunk(ctx context.Context, chunk []reading) error {
	found, err := r.locateAll(ctx, chunk)
	if err != nil {
		return err
	}
	var files []*batch.File
	for _, one := range chunk {
		files = append(files, found[one.Key].files...)
		if lost := found[one.Key].lost; lost != nil {
			r.result.list(uncheckedFile(one.Key, lost))
		}
	}
	if !r.Apply {
		return nil
	}
	if err := r.readAgain(ctx, files, r.chosen); err != nil {
		return err
	}
	for _, f := range files {
		switch f.Status {
		case batch.Pending:
			return table.Mistake(fmt.Sprintf(
				"the retraction is not complete, since %s may hold a record that takes a retracted one's place: %v", f.Key, f.Outcome.Err))
		case batch.Kept:
			r.result.list(uncheckedFile(f.Key, f.Outcome.Err))
		default:
		}
	}
	return nil
}

func uncheckedFile(key string, cause error) FileResult {
	const advice = "some of its records were left out as duplicates, perhaps of retracted ones: send those again under a new name, since %v"
	return FileResult{File: key, Status: batch.Kept, Reason: fmt.Sprintf(advice, cause)}
}
