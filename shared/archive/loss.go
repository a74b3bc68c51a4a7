package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
)

// recount notices rows that something else has deleted from the table. Snowflake
// answers it from metadata, without reading a row.
func (k *keeper) recount(ctx context.Context) error {
	rows, err := snowflake.One(ctx, k.Session, func(row snowflake.Row) int64 { return row.Int("KEPT") }, "SELECT COUNT(*) AS KEPT FROM "+k.Table.String())
	if err != nil {
		return fmt.Errorf("count %s: %w", k.Table.Display(), err)
	}
	if k.outcome.Lost = max(0, k.at.Rows-rows); k.outcome.Lost > 0 {
		if rows == 0 {
			return k.startOver(ctx, "emptied")
		}
		k.note("something else has deleted rows from %s (%d); those that the source still holds come back", k.Table.Display(), k.outcome.Lost)
	}
	k.at.Rows = rows
	return nil
}

// startOver has a table that lost all its rows filled again. What the source has
// forgotten of them is a gap.
func (k *keeper) startOver(ctx context.Context, how string) error {
	lost := k.at
	k.start(k.Keep.Duration)
	k.outcome.Lost = lost.Rows
	k.note("%s had been %s, and is being filled again", k.Table.Display(), how)
	b := batch{purpose: ledger.PurposeRecreate, next: k.at}
	if end := k.horizon(); lost.Rows > 0 && lost.Since.Before(end) {
		b.next.Since = lost.Since
		b.gap = &ledger.Gap{From: lost.Since, To: end, Reason: "the archive table was " + how}
	}
	return k.commit(ctx, b)
}

// rewind has the whole source read again if rows were lost, since reconciliation
// would come too late for those that are about to expire.
func (k *keeper) rewind(ctx context.Context) (err error) {
	if k.outcome.Lost > 0 && !k.at.Through.IsZero() {
		k.at.Resume, err = k.oldest(ctx)
	}
	return err
}
