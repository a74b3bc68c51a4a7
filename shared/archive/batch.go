package archive

import (
	"context"

	"firn/shared/archive/ledger"
)

// batch is one commit: changes to an archive table, and the ledger's row for them.
type batch struct {
	purpose ledger.Purpose
	read    span
	// next is where the table stands afterwards.
	next ledger.Position
	gap  *ledger.Gap
	// expires is set if it deletes what is older than keep.
	expires bool
	// writes change the table, given the batch's number.
	writes []func(ctx context.Context, number int64) (ledger.Counts, error)
}

// commit numbers a table's batches 1, 2, 3… in the order in which they commit.
func (k *keeper) commit(ctx context.Context, b batch) error {
	entry := ledger.Batch{
		View: k.View, RunID: k.crew.run.ID, Purpose: b.purpose,
		ReadFrom: b.read.from, ReadTo: b.read.to, Gap: b.gap, Position: b.next,
	}
	entry.Position.Batch = max(b.next.Batch, k.at.Batch) + 1
	entry.Position.RunAt = later(k.now, k.at.RunAt)
	var next ledger.Position
	apply := func() (err error) {
		for _, write := range b.writes {
			written, err := write(ctx, entry.Position.Batch)
			if err != nil {
				return err
			}
			entry.Counts.Add(written)
		}
		next, err = k.ledger.Append(ctx, k.Session, k.at, entry)
		return err
	}
	var err error
	if len(b.writes) == 0 && b.gap == nil {
		err = apply()
	} else {
		err = k.Transact(ctx, apply)
	}
	if err != nil {
		return err
	}
	k.at = next
	k.expired = k.expired || b.expires
	k.outcome.Add(entry.Counts)
	return nil
}
