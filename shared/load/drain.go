package load

import (
	"context"
	"time"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
)

const (
	// repeatWindow is how long receipts identify a repeated notification, so that the ledger need not be asked.
	repeatWindow = time.Hour
	// followFor is how long a stream's run goes on to messages that others noted while it held the lease.
	followFor = time.Minute
)

// drainer works through the inbox, batch by batch, for as long as there is time.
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
	d.state.LastFile = config.Later(d.state.LastFile, inbox.StampTime(keys[len(keys)-1]))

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
