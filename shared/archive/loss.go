package archive

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// recount notices rows that something else has deleted from the table, and has the source read again for them.
func recount(ctx context.Context, t *Table) error {
	position := &t.Position
	rows, err := t.inventory.count(ctx, t.Session, t.View.Table, position.Rows)
	if err != nil {
		return fmt.Errorf("count %s: %w", t.View.Table.Display(), err)
	}
	lost := position.Rows - rows
	if lost > 0 && rows == 0 {
		return startOver(ctx, t, "emptied")
	}
	position.Rows = rows
	if lost <= 0 {
		return nil
	}
	t.outcome.Lost = lost
	t.note("something else has deleted rows from %s (%d); those that the source still holds come back", t.View.Table.Display(), lost)
	if t.View.Kind == config.StateView {
		// A current row comes back, but not the date from which it held.
		gap := deleted(diff.Span{From: cmp.Or(position.Since, t.Now), To: t.Now}, lost)
		return t.Commit(ctx, Batch{Purpose: ledger.PurposeGap, Gap: gap, Next: *position})
	}
	arrived, err := ledger.Of(t.run.Env).LastIncompleteBatch(ctx, t.Session, t.View.Table)
	if err != nil {
		return err
	}
	// A busy view has late rows on every run, and those must not pass for lost ones that came back.
	// No row is dated much later than the run that archived it.
	position.Loss.Through = earlier(cmp.Or(position.Newest, position.Through, t.Now), arrived.Add(config.Day))
	position.Loss.Rows += lost
	t.rewind()
	return nil
}

// recordLoss keeps on record the deleted rows that reading the whole source did not bring back.
// Their times are unknown, but lie before those of the rows that the source still has.
func recordLoss(ctx context.Context, v *viewRun) error {
	loss, since := v.Position.Loss, v.Position.Since
	if loss.Rows == 0 || !v.Position.Resume.IsZero() {
		return nil
	}
	var first time.Time
	err := v.pacer.probe(ctx, v.Table, func() (err error) {
		first, err = firstTime(ctx, v.Table, v.Layout.Source, diff.Span{From: v.horizon(), To: loss.Through})
		return err
	})
	if err != nil {
		return err
	}
	lost := diff.Span{From: earlier(since, loss.Through), To: cmp.Or(first, loss.Through)}
	if !lost.To.After(lost.From) {
		lost.To = loss.Through
	}
	b := Batch{Purpose: ledger.PurposeGap, Gap: deleted(lost, loss.Rows), Next: v.Position}
	b.Next.Loss = ledger.Loss{}
	return v.Commit(ctx, b)
}

func deleted(within diff.Span, rows int64) *ledger.Gap {
	reason := fmt.Sprintf("something else deleted rows of this time from the archive (%d), and the source could not restore them", rows)
	return &ledger.Gap{From: within.From, To: within.To, Reason: reason}
}

// startOver has a table that lost all its rows filled again. What the source has
// forgotten of them is a gap.
func startOver(ctx context.Context, t *Table, how string) error {
	lost := t.Position
	t.start()
	t.outcome.Lost = lost.Rows
	t.note("%s had been %s, and is being filled again", t.View.Table.Display(), how)
	b := Batch{Purpose: ledger.PurposeRecreate, Next: t.Position}
	if end := t.horizon(); lost.Rows > 0 && lost.Since.Before(end) {
		b.Next.Since = lost.Since
		b.Gap = &ledger.Gap{From: lost.Since, To: end, Reason: "the archive table was " + how}
	}
	return t.Commit(ctx, b)
}
