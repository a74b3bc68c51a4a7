package archive

import (
	"context"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// applyKeep puts the configured keep in force, from the next commit. A shorter
// one deletes evidence, so until a person confirms it the old one stands, and
// the result is the Unconfirmed that the run should end with.
func (k *keeper) applyKeep() error {
	asked, current := k.Keep, config.Keep{Duration: time.Duration(k.at.KeepSeconds) * time.Second}
	shorter := asked.Duration > 0 && (current.Duration == 0 || asked.Duration < current.Duration)
	if shorter && !k.crew.request.ConfirmKeep {
		return &stop{
			status: Unconfirmed,
			reason: fmt.Sprintf("keep would go from %s to %s, which deletes rows for good; %s stays in force", current, asked, current),
			action: fmt.Sprintf("Run `firn archive %s --confirm-keep --env %s`, or put keep back.", k.Name.Display(), k.crew.run.Env.Name),
		}
	}
	k.at.KeepSeconds = int64(asked.Duration.Seconds())
	return nil
}

// floor is the time before which nothing is kept, or read. It is zero for forever.
func (k *keeper) floor() time.Time {
	if k.at.KeepSeconds == 0 {
		return time.Time{}
	}
	return k.now.Add(-time.Duration(k.at.KeepSeconds) * time.Second)
}

// expire adds to a run's first batch the deletion of what is older than keep.
// A state row's age counts from its closing, so current rows always stay.
func (k *keeper) expire(b *batch) {
	floor := k.floor()
	if floor.IsZero() || k.expired {
		return
	}
	age := k.Time
	if k.Kind == config.StateView {
		age = validTo.Name
	}
	b.expires, b.next.Since = true, later(b.next.Since, floor)
	b.writes = append(b.writes, func(ctx context.Context, _ int64) (ledger.Counts, error) {
		removed, err := k.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", k.Table, span{from: minTime, to: floor}.covers(age.String())))
		return ledger.Counts{Removed: removed}, err
	})
}
