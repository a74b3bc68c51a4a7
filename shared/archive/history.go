package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
)

// horizon is the time before which the source is expected to have forgotten.
// For a state view, which has no past, it is the present.
func (k *keeper) horizon() time.Time {
	if k.Kind == config.StateView {
		return k.now
	}
	return later(k.now.Add(-k.Retention.Duration), minTime)
}

// oldest returns where the source begins: at its horizon, or before if it holds
// more than it promised. Starting there keeps the archive's own past unread.
func (k *keeper) oldest(ctx context.Context) (time.Time, error) {
	if !k.floor().Before(k.horizon()) {
		return k.floor(), nil
	}
	first, err := snowflake.One(ctx, k.Session, func(row snowflake.Row) time.Time { return row.Time("OLDEST") },
		fmt.Sprintf("SELECT MIN(%s) AS OLDEST FROM %s WHERE %s", k.Time, k.layout.source, span{from: later(minTime, k.floor()), to: k.horizon()}.covers(k.Time.String())))
	if err != nil {
		return first, fmt.Errorf("find the oldest row of %s: %w", k.From.Display(), err)
	}
	return cmp.Or(first, k.horizon()), nil
}

// gapAfter returns the time after a moment that the source has forgotten, if any.
func (k *keeper) gapAfter(ctx context.Context, archived time.Time) (*ledger.Gap, error) {
	from := later(archived, k.floor())
	if !from.Before(k.horizon()) {
		return nil, nil
	}
	oldest, err := k.oldest(ctx)
	if err != nil || !from.Before(oldest) {
		return nil, err
	}
	return &ledger.Gap{From: from, To: oldest, Reason: "the source forgot these rows before they were archived"}, nil
}

// history brings an event or bucket view up to date.
func (k *keeper) history(ctx context.Context) error {
	if err := k.recordGap(ctx); err != nil {
		return err
	}
	if err := k.rewind(ctx); err != nil {
		return err
	}
	if names := k.layout.columns.names(); !slices.Equal(names, k.at.Columns) {
		if k.at.Columns != nil {
			k.at.Drifted = k.now
		}
		k.at.Columns = names
	}
	purpose, unread, err := k.unread(ctx)
	if err != nil {
		return err
	}
	unread.from = later(unread.from, k.floor())
	if purpose == ledger.PurposeWindow {
		return k.reconcileBeside(ctx, unread.from, func() error { return k.catchUp(ctx, purpose, unread) })
	}
	return k.catchUp(ctx, purpose, unread)
}

// unread returns what must be read to reach the present: everything the first
// time, and then from one window before the last run.
func (k *keeper) unread(ctx context.Context) (purpose ledger.Purpose, _ span, _ error) {
	switch {
	case !k.at.Resume.IsZero():
		return ledger.PurposeBackfill, span{from: k.at.Resume, undated: !k.at.Resume.After(k.horizon())}, nil
	case k.at.Through.IsZero():
		oldest, err := k.oldest(ctx)
		return ledger.PurposeBackfill, span{from: oldest, undated: true}, err
	case k.at.Rows <= k.crew.run.Env.Archive.SmallView && k.pace >= k.Retention.Duration:
		// Reading all of a small view costs less than a second statement would.
		return ledger.PurposeWhole, span{undated: true}, nil
	default:
		return ledger.PurposeWindow, span{from: earlier(k.at.Through, k.now).Add(-k.Window.Duration)}, nil
	}
}

func (k *keeper) catchUp(ctx context.Context, purpose ledger.Purpose, unread span) error {
	err := k.inSlices(ctx, unread, func(ctx context.Context, slice span) error {
		advance := func(next *ledger.Position) {
			if slice.undated {
				next.Since = earlier(next.Since, later(k.horizon(), k.floor()))
				next.Reconciled = k.now
			}
			next.Resume, next.Through = slice.to, later(next.Through, cmp.Or(slice.to, k.now))
		}
		if purpose == ledger.PurposeWindow {
			return k.window(ctx, slice, advance)
		}
		d, err := k.compare(ctx, slice)
		if err != nil {
			return err
		}
		return k.apply(ctx, purpose, d, advance)
	})
	k.outcome.caughtUp = err == nil
	return err
}

func (k *keeper) recordGap(ctx context.Context) error {
	if k.at.Through.IsZero() {
		return nil
	}
	complete := k.at.Through
	if k.at.Resume.IsZero() {
		complete = complete.Add(-k.Latency)
	}
	gap, err := k.gapAfter(ctx, complete)
	if gap == nil {
		return err
	}
	next := k.at
	next.Through, next.Resume = gap.To, gap.To
	return k.commit(ctx, batch{purpose: ledger.PurposeGap, gap: gap, next: next})
}
