package archive

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// reconcileCycle is how often every day of the source is compared again.
const reconcileCycle = 28 * config.Day

// reconcileBeside runs catchUp, and reconciles what lies before top. The largest
// view decides how long the warehouse is awake, so the two read side by side, in
// two sessions. They write in turn, catchUp first.
func (k *keeper) reconcileBeside(ctx context.Context, top time.Time, catchUp func() error) error {
	k.at.Reconciled = later(earlier(k.at.Reconciled, k.now), k.now.Add(-reconcileCycle))
	second := *k
	second.Session = nil
	second.outcome = Outcome{}
	second.expired = true
	defer second.disconnect()

	caughtUp := make(chan error, 1)
	go func() { caughtUp <- catchUp() }()
	takeOver := sync.OnceValue(func() error {
		err := <-caughtUp
		second.at = k.at
		return err
	})
	err := second.reconcile(ctx, top, takeOver)
	err = cmp.Or(takeOver(), err)
	k.at, k.pace = second.at, min(k.pace, cmp.Or(second.pace, k.pace))
	k.outcome.Add(second.outcome.Counts)
	k.outcome.Resume = cmp.Or(second.outcome.Resume, k.outcome.Resume)
	return err
}

// reconcile compares again a share of what lies before the window, going round
// the source once a cycle. The share follows the time that has passed, so missed
// runs and any schedule keep the promise. It calls awaitTurn before each commit,
// and leaves that function's error for the caller to report.
func (k *keeper) reconcile(ctx context.Context, top time.Time, awaitTurn func() error) error {
	bottom := later(k.horizon(), k.floor())
	length := top.Sub(bottom)
	for length > 0 && k.now.Sub(k.at.Reconciled) >= time.Hour {
		if err := k.connect(ctx); err != nil {
			return err
		}
		share := span{from: later(k.at.Reconcile, k.floor())}
		if k.at.Reconcile.IsZero() || !share.from.Before(top) {
			var err error
			if share, err = k.firstShare(ctx); err != nil {
				return err
			}
		}
		// The window may read undated rows too, and if both did so at once, both would add them.
		if share.undated && awaitTurn() != nil {
			return errOutOfTime
		}
		owed := scale(length, float64(k.now.Sub(k.at.Reconciled))/float64(reconcileCycle))
		share.to = earlier(later(share.from, bottom).Add(owed).Truncate(time.Second).Add(time.Second), top)
		if k.inLastCycle(share.from) {
			// Every column is read here, so go little further than is promised.
			share.to = earlier(share.to, k.horizon().Add(reconcileCycle+edgeMargin))
		}

		if err := k.inSlices(ctx, share, func(ctx context.Context, slice span) error {
			d, err := k.recheck(ctx, slice)
			if err != nil {
				return err
			}
			if awaitTurn() != nil {
				return errOutOfTime
			}
			return k.apply(ctx, ledger.PurposeReconcile, d, func(next *ledger.Position) {
				done := max(0, slice.to.Sub(later(slice.from, bottom)))
				next.Reconcile = slice.to
				next.Reconciled = earlier(next.Reconciled.Add(scale(reconcileCycle, float64(done)/float64(length))), k.now)
			})
		}); err != nil {
			return err
		}
	}
	return nil
}

// firstShare returns where a cycle begins. It takes in undated rows only if either
// side has one, so that nearly always it is a plain range and need not wait.
func (k *keeper) firstShare(ctx context.Context) (span, error) {
	oldest, err := k.oldest(ctx)
	if err != nil {
		return span{}, err
	}
	undated, err := k.Query(ctx, sqltext.Fill(`
		SELECT 1 FROM (
		  SELECT 1 AS ONE FROM {source} WHERE {undated}
		  UNION ALL
		  SELECT 1 FROM {table} WHERE {undated}
		) LIMIT 1`, sqltext.Parts{"source": k.layout.source, "table": k.Table, "undated": isUndated(k.Time.String())}))
	if err != nil {
		return span{}, fmt.Errorf("look for undated rows of %s: %w", k.From.Display(), err)
	}
	return span{from: oldest, undated: len(undated.Rows) > 0}, nil
}

func (k *keeper) inLastCycle(moment time.Time) bool {
	return moment.Before(k.horizon().Add(reconcileCycle))
}
