package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

const (
	// repeatWindow is how long a repeated notification is known for one without asking the ledger.
	repeatWindow = time.Hour
	// followFor is how long a stream's run goes on to messages that others noted while it held the lease.
	followFor = time.Minute
)

// drainer works through the inbox or the quarantine, batch by batch, for as long as there is time.
type drainer struct {
	*turn
	batches *batcher
}

func newDrainer(t *turn) drainer { return drainer{t, newBatcher(t)} }

// drain loads the pending files. The requested ones go to the ledger even if a
// receipt names them, so that whoever asked hears what became of them.
func (d drainer) drain(ctx context.Context, requested []Object) error {
	keys, err := d.inbox.NoteKeys(ctx)
	if err != nil {
		return err
	}
	d.state.Behind = len(keys) > 0
	if len(keys) == 0 {
		d.waiting = time.Time{}
		return nil
	}
	d.state.LastFile = later(d.state.LastFile, inbox.StampTime(keys[len(keys)-1]))

	recent, err := d.inbox.ReadReceipts(ctx, d.run.Now().Add(-d.load.Every.Duration-repeatWindow))
	if err != nil {
		return err
	}
	done := map[inbox.ID]bool{}
	// An existing bucket may have no versions. A receipt then cannot tell an upload from a later one of the same bytes.
	trusted := !d.load.ByUpload() || d.load.Bucket == ""
	for _, id := range recent {
		done[id] = trusted
		d.batches.reported[id] = true
	}
	for _, file := range requested {
		delete(done, file.ID())
	}

	for len(keys) > 0 && d.hasTime(ctx) {
		notes, err := d.inbox.ReadNotes(ctx, keys)
		if err != nil {
			return err
		}
		if err := d.loadNotes(ctx, notes, done); err != nil {
			return err
		}
		keys = keys[len(notes):]
	}
	if !d.result.Unfinished {
		d.caughtUp()
	}
	oldest, err := d.inbox.AdvanceMark(ctx, d.run.Now())
	if err == nil {
		d.waiting = oldest
	}
	return err
}

func (d drainer) caughtUp() {
	d.state.Behind = false
	d.state.Halvings = 0
	if d.result.Pending == 0 {
		d.state.Deaths = nil
		d.alerts.readable()
	}
}

// loadNotes adds to done the files that it deals with.
func (d drainer) loadNotes(ctx context.Context, notes []*inbox.Note, done map[inbox.ID]bool) error {
	// The settings may have changed since a file was noted.
	isDone := func(o Object) bool { return done[o.ID()] || !o.IsMessage() && !d.load.Takes(o.Key) }
	if err := d.inbox.Remove(ctx, notes, isDone); err != nil {
		return err
	}
	files := batch.FilesOf(notes, d.load.ByUpload())
	if err := d.batches.trySuspects(ctx, files); err != nil {
		return err
	}
	for _, planned := range d.batches.plan(files) {
		if !d.hasTime(ctx) {
			break
		}
		if err := d.batches.loadFiles(ctx, planned); err != nil {
			d.batches.noteTimeout(ctx, planned, err)
			return err
		}
		for _, f := range planned {
			done[f.NotedAs] = f.Status != batch.Pending
			for _, version := range f.SettledVersions() {
				done[version.ID()] = true
			}
		}
		if err := d.inbox.Remove(ctx, notes, isDone); err != nil {
			return err
		}
	}
	return nil
}

// follow loads the messages that met a busy lease, which would otherwise wait for the next message or tick.
func (d drainer) follow(ctx context.Context) error {
	for d.result.Pending == 0 && d.reached(d.schedule().load()) && d.budget.used(ctx) < followFor && d.hasTime(ctx) {
		if err := d.drain(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// replay loads some of what quarantine has.
func (d drainer) replay(ctx context.Context, rows table.Filter) error {
	if err := d.conn.Wake(ctx); err != nil {
		return err
	}
	for after := ""; d.hasTime(ctx); {
		page, err := d.quarantine().Page(ctx, rows, after, d.id)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Replay.ID
		slices.SortStableFunc(page, inArrivalOrder)
		for _, planned := range d.batches.plan(d.keepUnreplayable(page)) {
			if !d.hasTime(ctx) {
				break
			}
			if err := d.batches.loadFiles(ctx, planned); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepUnreplayable leaves out the records of a direct merge. Only Snowflake reads them as it read the rest of their file.
func (d drainer) keepUnreplayable(page []*batch.File) []*batch.File {
	if d.load.Mode != config.Direct || d.load.Write != config.Merge {
		return page
	}
	return slices.DeleteFunc(page, func(f *batch.File) bool {
		listed := slices.ContainsFunc(d.result.Files, func(other FileResult) bool { return other.File == f.Key })
		if f.IsRecord() && !listed {
			reason := fmt.Sprintf("Snowflake reads whole files, so its records stay in quarantine: `firn reload %s` tries them again", d.load.Name)
			d.result.list(FileResult{File: f.Key, Status: batch.Kept, Reason: reason})
		}
		return f.IsRecord()
	})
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
