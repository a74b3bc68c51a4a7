package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"firn/shared/evidence/chain"
)

// Purge has each file rewritten that may hold a line which an erasure could not search, as the table no longer has it:
// a row that keep has deleted, or an earlier version of a row. textChanges says that a version can have other text than
// the one before. If not, only a row that has since been dated leaves an earlier version outside its own period.
func (g *Guard) Purge(ctx context.Context, textChanges bool) error {
	periods := g.withExpiredRows()
	for _, period := range g.withFilesBeyond(1) {
		if textChanges || period == chain.Undated {
			periods = append(periods, period)
		}
	}
	return g.markStale(ctx, periods)
}

// tidy has the periods rewritten that have gathered many files, and a state view's that have expired rows.
// A history view's expired rows go with their whole period.
func (g *Guard) tidy(ctx context.Context) error {
	const mostFilesOfPeriod = 90
	periods := g.withFilesBeyond(mostFilesOfPeriod)
	if g.sealed.Shape.Lasting {
		periods = append(periods, g.withExpiredRows()...)
	}
	return g.markStale(ctx, periods)
}

// markStale has some periods rewritten.
func (g *Guard) markStale(ctx context.Context, periods []chain.Period) error {
	if periods = without(chain.Union(periods), g.sealed.Stale); len(periods) > 0 && g.active() {
		if err := g.record(ctx, chain.Change{Reason: chain.Purge, Waiting: chain.Waiting{Stale: periods}}); err != nil {
			return err
		}
	}
	g.watch.HoldsExpired = len(without(g.withExpiredRows(), g.sealed.Stale)) > 0
	return nil
}

// rewritable lists the stale periods that can be rewritten from their own files. A legal hold keeps every line.
func (g *Guard) rewritable() []chain.Period {
	if g.sealer.run.Env.Archive.Hold != "" {
		return nil
	}
	return without(g.sealed.Stale, chain.Union(g.sealed.Backlog, g.sealed.Unsealed))
}

// Rewritten returns nil unless some of the table's files are yet to be replaced.
func (g *Guard) Rewritten() error {
	outdated := func(p chain.Period) bool {
		return g.watch.Lapsed || slices.Contains(g.sealed.Stale, p) || slices.Contains(g.sealed.Backlog, p)
	}
	if len(g.sealed.FilesOf(outdated)) > 0 {
		return fmt.Errorf("rewrite the evidence of %s: %w", g.name.Display(), cmp.Or(g.stopped(), ErrOutOfTime))
	}
	return nil
}
