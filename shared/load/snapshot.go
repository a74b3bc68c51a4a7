package load

import (
	"context"
	"errors"
	"fmt"

	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// screenSnapshots sets aside the files that will replace nothing. It reports whether the batch must be read again without them.
func (r *batcher) screenSnapshots(ctx context.Context, b *batch.Batch) (again bool, _ error) {
	for _, f := range b.Files {
		if f.IsNew() && errors.Is(f.Outcome.Err, inbox.ErrReplaced) { // the upload that overwrote it is a newer snapshot
			f.Supersede()
		}
	}
	// The transaction leaves out an older snapshot's rows. But columns are added and widened before it starts.
	snapshots := b.Snapshots()
	if len(snapshots) == 0 || !b.OutgrowsTables() {
		return false, nil
	}
	if err := r.conn.Wake(ctx); err != nil {
		return false, err
	}
	newest := snapshots[len(snapshots)-1]
	late, err := table.Ledger{Conn: r.conn, Load: r.load}.HasNewerSnapshot(ctx, b, newest)
	if err != nil {
		return false, err
	}
	for _, f := range b.Having(batch.Loaded, batch.Repeat) {
		if (f != newest || late) && !f.IsRecord() && f.Outcome.Rows > 0 && !f.Outdated {
			f.Outdated = true
			again = true
		}
	}
	return again, nil
}

// refuseAllBad refuses each snapshot that has only bad records, and reports whether there was one.
// Replayed one by one, they would be added to the snapshot that the table still holds.
func refuseAllBad(files []*batch.File) (refused bool) {
	for _, f := range files {
		if f.Status == batch.Loaded && !f.IsRecord() && f.Outcome.Rows == 0 && f.Outcome.Bad > 0 {
			f.Refusal = &decode.Error{Reason: "none of its records could be loaded, so it replaces nothing; " + f.Outcome.FirstBad}
			refused = true
		}
	}
	return refused
}

// discardRefusedSnapshots takes out of quarantine the files that are older than the snapshot which a batch has loaded.
func (r *batcher) discardRefusedSnapshots(ctx context.Context, b *batch.Batch) error {
	if !b.Replaced || r.state.Quarantined == 0 || !b.Files[0].IsNew() { // a replay may be about to try them
		return nil
	}
	_, err := r.discard(ctx, table.RefusedBefore(b, b.Snapshots()[0]))
	return err
}

// newestSnapshot returns the one file that a reload of a replaced table reads, or none if no file has records.
func (r reloader) newestSnapshot(ctx context.Context) ([]reading, error) {
	holdings, err := r.ledger.Holdings(ctx, r.tables(), nil)
	if err != nil {
		return nil, err
	}
	var newest *reading
	for _, h := range holdings {
		for _, e := range r.versionsOf(h) {
			if e.Records == 0 && e.Retracted.IsZero() { // a file that was retracted before it loaded has no count
				continue
			}
			order := 1
			if newest != nil {
				order = e.Uploaded.Compare(newest.entries[0].Uploaded)
			}
			switch {
			case order == 0 && newest.Holding == h:
				newest.entries = append(newest.entries, e)
			case order > 0 || order == 0 && newest.Rows == 0:
				newest = &reading{h, []table.Entry{e}}
			}
		}
	}
	switch {
	case newest == nil:
		return nil, nil
	case len(r.chosen) > 0 && !r.chosen.Has(newest.Key):
		return nil, table.Mistake(fmt.Sprintf("the table is its newest snapshot, %s, so nothing was changed: "+
			"to go back to an older one, retract the newer, or upload the older again", newest.Key))
	}
	return []reading{*newest}, nil
}

// restoreSnapshot fills a table whose snapshot has been retracted with the newest that is left.
func (r retractor) restoreSnapshot(ctx context.Context) error {
	all := *r.corrector
	all.chosen = nil
	readings, err := reloader{&all}.newestSnapshot(ctx)
	if err != nil {
		return err
	}
	return reloader{&all}.reloadChunk(ctx, readings)
}
