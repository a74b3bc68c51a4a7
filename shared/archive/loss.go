package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/evidence"
	"firn/shared/sqltext"
)

// recount holds a table's size against the ledger's. Where evidence protects the table, that finds
// what is lost and a repair restores it. Otherwise only the source can, and what it has forgotten is a gap.
func recount(ctx context.Context, t *Table, described []sqltext.Column) error {
	rows, err := t.inventory.count(ctx, t.Session, t.View.Table, t.Position.Rows)
	if err != nil {
		return fmt.Errorf("count %s: %w", t.View.Table.Display(), err)
	}
	protected := t.guard.Protects()
	if err := t.guard.Opened(ctx, t.Session, t.subject(), evidence.Found{Before: described, After: t.Columns, Rows: rows}); err != nil {
		return err
	}
	lost := max(0, t.Position.Rows-rows)
	t.outcome.Lost = lost
	switch {
	case protected && t.guard.InDoubt():
		return nil
	case protected || lost == 0:
		t.Position.Rows = rows
		return nil
	case rows == 0:
		return startOver(ctx, t, "emptied")
	}
	t.outcome.unprotected = true
	t.note("something else has deleted rows from %s (%d); those that the source still holds come back", t.View.Table.Display(), lost)
	t.Position.Rows = rows
	t.rewind()
	reason := fmt.Sprintf("something else deleted rows from the archive (%d), which was not sealed, and they may have been of this time", lost)
	return t.Commit(ctx, Batch{Purpose: ledger.PurposeGap, Gap: t.beyondSource(t.Position.Since, reason), Next: t.Position})
}

// startOver has a table that lost all its rows filled again.
func startOver(ctx context.Context, t *Table, how string) error {
	lost := t.Position
	t.start()
	t.outcome.Lost = lost.Rows
	t.outcome.unprotected = true
	t.note("%s had been %s, and is being filled again", t.View.Table.Display(), how)
	b := Batch{Purpose: ledger.PurposeRecreate, Next: t.Position}
	if gap := t.beyondSource(lost.Since, "the archive table was "+how); gap != nil && lost.Rows > 0 {
		b.Next.Since = lost.Since
		b.Gap = gap
	}
	return t.Commit(ctx, b)
}
