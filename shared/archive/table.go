package archive

import (
	"context"
	"fmt"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Table is one view's archive table, for the length of a run.
type Table struct {
	View config.View
	// Position is the ledger's. A change to it is stored with the next commit.
	Position ledger.Position
	// Now is when the run began, by a clock that is not ahead of Snowflake's.
	Now time.Time
	// Session is borrowed while the view is worked on.
	Session *snowflake.Session
	// Layout and Columns, which are the table's own, are set by Open.
	Layout  diff.Layout
	Columns []sqltext.Column

	run       *job.Run
	sessions  *snowflake.Pool
	inventory *inventory
	guard     *evidence.Guard
	readOnly  bool
	outcome   *Outcome
	source    diff.Source
	erased    []ledger.ErasedColumn
	// committed is the position that the ledger has.
	committed ledger.Position
	// keepShortened is set if a person has confirmed a shorter keep in this run.
	keepShortened bool
}

// connect borrows a session, unless the table has one that is still usable.
func (t *Table) connect(ctx context.Context) (err error) {
	if t.Session != nil && t.Session.Usable() {
		return nil
	}
	t.disconnect()
	t.Session, err = t.sessions.Take(ctx)
	return err
}

func (t *Table) disconnect() {
	if t.Session != nil {
		t.sessions.GiveBack(t.Session)
		t.Session = nil
	}
}

func (t *Table) note(format string, args ...any) {
	t.outcome.Notes = append(t.outcome.Notes, fmt.Sprintf(format, args...))
}

// horizon is the time before which the source is expected to have forgotten.
// For a state view, which has no past, it is the present.
func (t *Table) horizon() time.Time {
	if t.View.Kind == config.StateView {
		return t.Now
	}
	return config.Later(t.Now.Add(-t.View.Retention.Duration), diff.MinTime)
}

// floor is the time before which nothing is kept, or read. It is zero for forever.
func (t *Table) floor() time.Time {
	if t.Position.KeepSeconds == 0 {
		return time.Time{}
	}
	return t.Now.Add(-time.Duration(t.Position.KeepSeconds) * time.Second)
}

// rewind has the whole source read again, oldest first, since reconciliation
// would come too late for the rows that are about to expire.
func (t *Table) rewind() {
	if t.View.Kind != config.StateView {
		t.Position.Resume = diff.MinTime
	}
}

// Batch is one commit: changes to an archive table, and the ledger's row for them.
type Batch struct {
	Purpose ledger.Purpose
	// Read is the stretch of the source that was compared, and Reconciled any older ones that were compared with it.
	Read       diff.Span
	Reconciled []diff.Span
	// Next is where the table stands afterwards.
	Next   ledger.Position
	Gap    *ledger.Gap
	Writes []Write
	// Seal is what the evidence must know of the writes, besides the batch's number and purpose.
	Seal evidence.Batch
}

// Write changes a table's rows, given the batch's number.
type Write func(ctx context.Context, number int64) (ledger.Counts, error)

// Commit is the only way in which firn adds, changes or deletes archived rows. It
// numbers a table's batches 1, 2, 3… in the order in which they commit.
func (t *Table) Commit(ctx context.Context, b Batch) error {
	entry := ledger.Batch{
		View: t.View, RunID: t.run.ID, Purpose: b.Purpose,
		Read: ledger.Stretch(b.Read), Gap: b.Gap, Position: b.Next,
	}
	for _, span := range b.Reconciled {
		entry.Reconciled = append(entry.Reconciled, ledger.Stretch(span))
	}
	entry.Position.Batch = max(b.Next.Batch, t.Position.Batch) + int64(len(b.Reconciled)) + 1
	entry.Position.RunAt = config.Later(t.Now, t.Position.RunAt)

	var next ledger.Position
	apply := func() (_ ledger.Counts, err error) {
		entry.Counts = ledger.Counts{}
		for _, write := range b.Writes {
			written, err := write(ctx, entry.Position.Batch)
			if err != nil {
				return written, err
			}
			entry.Counts.Add(written)
		}
		next, err = ledger.Of(t.run.Env).Append(ctx, t.Session, t.Position, entry)
		return entry.Counts, err
	}
	var err error
	switch {
	case len(b.Writes) > 0:
		b.Seal.Number = entry.Position.Batch
		b.Seal.Purpose = b.Purpose
		err = t.guard.Transact(ctx, t.Session, b.Seal, apply)
	case b.Gap != nil:
		err = t.Session.Transact(ctx, func() error {
			_, err := apply()
			return err
		})
	default:
		_, err = apply()
	}
	if err != nil {
		return err
	}
	t.Position = next
	t.committed = next
	t.outcome.Add(entry.Counts)
	return nil
}
