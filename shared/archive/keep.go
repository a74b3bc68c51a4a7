package archive

import (
	"context"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
)

// applyKeep puts the configured keep in force, from the next commit. A longer one first rescues what the
// source still holds. A shorter one deletes evidence, so until a person confirms it the old one stands,
// and the result is the Unconfirmed that the run should end with.
func applyKeep(t *Table, confirmed bool) error {
	asked, current := t.View.Keep, config.Keep{Duration: time.Duration(t.Position.KeepSeconds) * time.Second}
	shorter := asked.Duration > 0 && (current.Duration == 0 || asked.Duration < current.Duration)
	switch {
	case shorter && !confirmed:
		return &stop{
			status: Unconfirmed,
			reason: fmt.Sprintf("keep would go from %s to %s, which deletes rows for good; %s stays in force", current, asked, current),
			action: fmt.Sprintf("Run `firn archive %s --confirm-keep --env %s`, or put keep back.", t.View.Name.Display(), t.run.Env.Name),
		}
	case !shorter && asked.Duration != current.Duration && t.View.Kind != config.StateView:
		t.rewind()
		t.Position.Rewound = t.Now // until the source's oldest row is known
	}
	t.keepShortened = t.keepShortened || shorter
	t.Position.KeepSeconds = int64(asked.Duration.Seconds())
	return nil
}

// expire adds to a batch the deletion of what is older than keep, if the table can hold any such row.
// A legal hold stops it.
func expire(t *Table, b *Batch) {
	floor := t.floor()
	mayHoldOlder := !b.Next.Since.IsZero() && b.Next.Since.Before(floor)
	if !mayHoldOlder || t.run.Env.Archive.Hold != "" {
		return
	}
	b.Next.Since = floor
	b.Next.Expired = floor
	b.Seal.Expiry = &chain.Expiry{Column: t.Layout.Age(), Before: floor}
	b.Seal.Purge = t.keepShortened
	b.Writes = append(b.Writes, func(ctx context.Context, _ int64) (ledger.Counts, error) {
		removed, err := t.Session.Exec(ctx, t.Layout.ExpireSQL(floor))
		return ledger.Counts{Removed: removed}, err
	})
}
