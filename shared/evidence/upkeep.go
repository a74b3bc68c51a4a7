package evidence

import (
	"context"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
)

// Wants reports whether Upkeep has anything to do for a table at a position. Sealing begins once each of its rows has an id.
func (g *Guard) Wants(position ledger.Position) bool {
	mayBegin := position.Identified && (position.Rows > 0 || len(g.sealed.Files) > 0)
	g.wanted = g.sealer.run.Env.Seals() && (mayBegin || g.active()) && g.due()
	return g.wanted
}

func (g *Guard) due() bool {
	return !g.active() || g.watch.Untold || len(g.exempt()) > 0 || g.reviewDue() || len(g.rewritable()) > 0
}

// Upkeep does what is too long for a batch's transaction: it seals a table's past, compares, and rewrites stale files.
// It goes in slices for as long as the time allows. A failure is kept for the report.
func (g *Guard) Upkeep(ctx context.Context, session *snowflake.Session, subject Subject) {
	r := renewal{g, session}
	g.attempt(func() error {
		if !g.active() {
			if err := r.survey(ctx, subject); err != nil {
				return err
			}
		}
		return r.catchUp(ctx)
	})
	if g.reviewDue() && !g.unsettled {
		g.reviewIfAble(ctx, session)
	}
	g.attempt(func() error { return r.rewrite(ctx) })
}

func (g *Guard) reviewDue() bool {
	quarterly := g.sinceCompared() >= quarter && len(g.sealed.Files) > 0
	return g.active() && (g.watch.Doubted || quarterly || g.watch.Comparison.Next != "")
}

// reviewIfAble compares a table in doubt even after sealing has failed, since reading the evidence may still work.
func (g *Guard) reviewIfAble(ctx context.Context, session *snowflake.Session) {
	review := func() error {
		if g.sinceCompared() >= quarter {
			if err := g.tidy(ctx); err != nil {
				return err
			}
		}
		return g.review(ctx, session)
	}
	if g.watch.Doubted {
		g.keepFailure(review())
	} else {
		g.attempt(review)
	}
}
