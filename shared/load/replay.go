package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/table"
)

// Replay tries again what a load has in quarantine, or only what came from some
// files. A row leaves quarantine in the transaction that loads it, so nothing is
// doubled. A row that is still bad stays, with the new reason and its old date.
func Replay(ctx context.Context, run *job.Run, load *config.Load, files []string) (Result, error) {
	return takeTurn(ctx, run, load, func(ctx context.Context, t *turn) error {
		t.recount = true
		return replayer{turn: t, named: len(files) > 0}.replay(ctx, t.quarantine().Named(files))
	})
}

// replayer works through the quarantine, batch by batch, for as long as there is time.
type replayer struct {
	*turn
	// named is set if a person has named the files to replay.
	named bool
}

func (r replayer) replay(ctx context.Context, rows table.Filter) error {
	if err := r.conn.Wake(ctx); err != nil {
		return err
	}
	mended, err := r.findMended(ctx)
	if err != nil {
		return err
	}
	batches := newBatcher(r.turn)
	for after := ""; r.hasTime(ctx); {
		page, err := r.quarantine().Page(ctx, rows, after, r.id)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Replay.ID
		slices.SortStableFunc(page, inArrivalOrder)
		for _, planned := range batches.plan(r.replayable(page, mended)) {
			if !r.hasTime(ctx) {
				break
			}
			if err := batches.loadFiles(ctx, planned); err != nil {
				return err
			}
		}
	}
	return nil
}

// findMended returns the ids of the refused files whose replay could double rows, since a mended copy may have loaded.
// Only a person can tell such a copy from a producer's next file under the same key, so neither is assumed.
func (r replayer) findMended(ctx context.Context) ([]string, error) {
	if r.named || r.load.Write != config.Append || len(r.load.Key) > 0 {
		return nil, nil
	}
	return table.Ledger{Conn: r.conn, Load: r.load}.UploadedAgain(ctx)
}

// replayable leaves out what must stay in quarantine, and reports each such file once.
func (r replayer) replayable(page []*batch.File, mended []string) (files []*batch.File) {
	for _, f := range page {
		switch {
		case slices.Contains(mended, f.Replay.ID) && !f.IsMessage():
			r.keep(f, fmt.Sprintf("a later upload of this key has loaded: if that was the mended copy, discard this one "+
				"with `firn quarantine %s FILE --discard`; otherwise load it with `firn replay %s FILE`", r.load.Name, r.load.Name))
		case f.IsRecord() && r.load.Mode == config.Direct && r.load.Write == config.Merge:
			r.keep(f, fmt.Sprintf("Snowflake reads whole files, so its records stay in quarantine: "+
				"`firn reload %s` tries them again", r.load.Name))
		default:
			files = append(files, f)
		}
	}
	return files
}

func (r replayer) keep(f *batch.File, reason string) {
	listed := func(other FileResult) bool { return other.File == f.Key && other.Status == batch.Kept }
	if !slices.ContainsFunc(r.result.Files, listed) {
		r.result.list(FileResult{File: f.Key, Status: batch.Kept, Reason: reason})
	}
}

func inArrivalOrder(a, b *batch.File) int {
	offset := func(f *batch.File) int64 {
		if f.IsRecord() {
			return f.Replay.Record.Offset
		}
		return 0
	}
	return cmp.Or(a.Replay.Since.Compare(b.Replay.Since), cmp.Compare(a.Key, b.Key), cmp.Compare(offset(a), offset(b)))
}
