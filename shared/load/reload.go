package load

import (
	"context"
	"errors"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// Reload reads files again under today's settings, or all files if it names none. A file's
// new rows replace its old ones in one transaction. A file that cannot be read keeps its rows.
func Reload(ctx context.Context, run *job.Run, load *config.Load, asked Correction) (Result, error) {
	return correct(ctx, run, load, asked, func(ctx context.Context, c *corrector) error { return reloader{c}.reload(ctx) })
}

type reloader struct{ *corrector }

func (r reloader) reload(ctx context.Context) error {
	holdings, err := r.ledger.Holdings(ctx, r.tables(), r.chosen)
	if err != nil {
		return err
	}
	if err := r.checkFound(holdings); err != nil {
		return err
	}
	if err := r.checkUnmerged(ctx, holdings, "reload"); err != nil {
		return err
	}
	readings := r.plan(holdings)
	if r.load.Write == config.Replace && len(readings) > 0 {
		readings, err = r.newestSnapshot(ctx)
		if err != nil {
			return err
		}
	}
	if r.Apply {
		if err := r.startChanges(ctx); err != nil {
			return err
		}
	}
	err = r.inChunks(ctx, readings, func(chunk []reading) error { return r.reloadChunk(ctx, chunk) })
	if err != nil || r.result.Unfinished || !r.Apply {
		return err
	}
	if err := r.replayRefused(ctx, holdings); err != nil {
		return err
	}
	return errors.Join(r.finish(ctx), strays{r.batches.tables}.recount(ctx))
}

// plan reports the files that are not to be read from the ledger, unless an earlier run has.
func (r reloader) plan(holdings []*table.Holding) (readings []reading) {
	report := func(file FileResult) {
		if r.After == (Place{}) {
			r.result.list(file)
		}
	}
	for _, h := range holdings {
		switch entries := r.versionsOf(h); {
		case len(entries) > 0:
			readings = append(readings, reading{h, entries})
		case h.Rows > 0:
			report(FileResult{File: h.Key, Status: batch.Kept, Reason: "the ledger has no entry for it"})
		case h.Quarantined == 0:
			report(FileResult{File: h.Key, Status: batch.Retracted, Notes: []string{staysOut}})
		case !r.Apply:
			report(FileResult{File: h.Key, Status: batch.ToReload})
		}
	}
	if len(r.chosen) == 0 && r.load.Mode == config.Stream {
		report(FileResult{File: inbox.MessagePrefix(r.load), Status: batch.Kept, Reason: errMessage.Error()})
	}
	return readings
}

// versionsOf takes a retracted file back if it is named, or if the folder is that it was retracted
// with. What has been uploaded in its place since takes precedence, so only the last retraction is undone.
func (r reloader) versionsOf(h *table.Holding) []table.Entry {
	if live := h.Live(); len(live) > 0 || len(h.Entries) == 0 {
		return live
	}
	last := slices.MaxFunc(h.Entries, func(a, b table.Entry) int { return a.Retracted.Compare(b.Retracted) })
	if !slices.Contains(r.chosen, h.Key) && !slices.Contains(r.chosen, last.Folder) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.Entries), func(e table.Entry) bool { return e.Retracted.Before(last.Retracted) })
}

func (r reloader) reloadChunk(ctx context.Context, chunk []reading) error {
	found, err := r.locateAll(ctx, chunk)
	if err != nil {
		return err
	}
	var files []*batch.File
	for _, one := range chunk {
		versions := found[one.Key]
		if versions.lost != nil {
			r.result.list(FileResult{File: one.Key, Status: batch.Kept, Reason: versions.lost.Error()})
		}
		// A row does not name its version, so the others can be read only if there is no row to keep.
		if len(versions.files) == 0 || versions.lost != nil && one.Rows+one.Quarantined > 0 {
			continue
		}
		files = append(files, versions.files...)
		if !r.Apply {
			r.result.Removed += one.Rows
			r.result.list(FileResult{File: one.Key, Status: batch.ToReload, Removed: one.Rows})
		}
	}
	if !r.Apply {
		return nil
	}
	return r.readAgain(ctx, files, nil)
}

// replayRefused tries the files that were quarantined whole, which have no entry in the ledger.
func (r reloader) replayRefused(ctx context.Context, holdings []*table.Holding) error {
	if !slices.ContainsFunc(holdings, func(h *table.Holding) bool { return h.Quarantined > 0 }) {
		return nil
	}
	return replayer{turn: r.turn}.replay(ctx, table.RefusedFiles(r.chosen))
}
