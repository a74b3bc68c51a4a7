package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// compare reads some rows of the source into the session's temporary table, and pairs those that have changed.
func compare(ctx context.Context, t *Table, rows diff.Rows) (diff.Comparison, error) {
	c := diff.Comparison{
		Layout: t.Layout, Rows: rows, Now: t.Now, Horizon: t.horizon(),
		Difference: ledger.Of(t.run.Env).Schema().With("_DIFFERENCE"),
	}
	var err error
	if !t.readOnly {
		if c.StandIn, err = t.guard.StandIn(ctx, t.Session, rows.Spans); err != nil {
			return c, err
		}
	}
	if c.StandIn != (sqltext.Name{}) {
		c.Stored = c.StandIn.String()
	}
	if _, err := t.Session.Exec(ctx, c.CompareSQL()); err != nil {
		return c, fmt.Errorf("read %s: %w", t.View.From.Display(), err)
	}
	c.Tally, err = tally(ctx, t, c, false)
	t.outcome.held += c.Tally.Held
	if err != nil || !c.InDoubt() {
		return c, err
	}
	unmated, err := mate(ctx, t, c)
	if err != nil {
		return c, fmt.Errorf("match the changed rows of %s: %w", t.View.Table.Display(), err)
	}
	// The first tally took every orphan for mated, which only for events it need not be.
	if unmated > 0 && t.View.Kind == config.EventView {
		c.Tally, err = tally(ctx, t, c, true)
	}
	return c, err
}

// tally also asks for the table's change token. Reading the source can take minutes, and a plan
// that was made from rows which somebody changed meanwhile must not be sealed.
func tally(ctx context.Context, t *Table, c diff.Comparison, mated bool) (diff.Tally, error) {
	var disturbed bool
	found, err := snowflake.One(ctx, t.Session, func(row snowflake.Row) diff.Tally {
		disturbed = t.guard.Notice(row.Int("TOKEN")) || disturbed
		return diff.Tally{
			Held: row.Int("HELD"), New: row.Int("NEW_ROWS"), Orphans: row.Int("ORPHANS"),
			SharedKeys: row.Int("SHARED_KEYS"), Undated: row.Int("UNDATED") > 0,
			Source:   diff.Span{From: row.Time("OLDEST"), To: row.Time("NEWEST")},
			Orphaned: diff.Span{From: row.Time("OLDEST_ORPHAN"), To: row.Time("NEWEST_ORPHAN")},
		}
	}, c.TallySQL(t.guard.TokenSQL(), mated))
	if err == nil && disturbed && !t.readOnly && c.StandIn == (sqltext.Name{}) {
		return found, evidence.ErrDisturbed
	}
	return found, err
}

// mate pairs new rows with orphans, and returns how many more pairs there could have been.
func mate(ctx context.Context, t *Table, c diff.Comparison) (unmated int64, _ error) {
	unmated = min(c.Tally.New, c.Tally.Orphans)
	for _, statement := range c.MateSQL() {
		for unmated > 0 {
			mated, err := t.Session.Exec(ctx, statement)
			if err != nil {
				return 0, err
			}
			if mated == 0 {
				break
			}
			unmated -= mated
		}
	}
	return unmated, nil
}

// merge commits a batch together with what a comparison found.
func merge(ctx context.Context, t *Table, c diff.Comparison, b Batch) error {
	if found := c.Tally.Source; !found.From.IsZero() && found.From.Before(t.Now) {
		// The first release did not note its newest row, which can be as late as Through.
		if b.Next.Newest.IsZero() && t.Position.Rows > 0 {
			b.Next.Newest = t.Position.Through
		}
		b.Next.Newest = config.Later(b.Next.Newest, config.Earlier(found.To, t.Now))
		if b.Next.Rewound.IsZero() {
			b.Next.Since = config.Earlier(b.Next.Since, found.From)
		}
	}
	b.Seal.Noticed = true
	b.Seal.StandIn = c.StandIn
	b.Seal.Departures = c.DeparturesSQL()
	if c.Writes() {
		b.Writes = append(b.Writes, func(ctx context.Context, number int64) (ledger.Counts, error) { return write(ctx, t, c, number) })
	}
	return t.Commit(ctx, b)
}

// write carries out a plan. With a stand-in, the table gets as much of it as still fits, and the stand-in's counts are the batch's.
func write(ctx context.Context, t *Table, c diff.Comparison, number int64) (ledger.Counts, error) {
	if c.StandIn != (sqltext.Name{}) {
		for _, statement := range []string{c.DisplaceSQL(), c.WriteSQL(number)} {
			if _, err := t.Session.Exec(ctx, statement); err != nil {
				return ledger.Counts{}, fmt.Errorf("merge into %s: %w", t.View.Table.Display(), err)
			}
		}
		c.View.Table = c.StandIn
	}
	counts, err := snowflake.One(ctx, t.Session, func(row snowflake.Row) ledger.Counts {
		counts := ledger.Counts{Added: row.Int("number of rows inserted"), SharedKeys: c.Tally.SharedKeys}
		if c.InDoubt() {
			counts.Updated = row.Int("number of rows updated")
		}
		if c.InDoubt() && t.View.Kind == config.BucketView {
			counts.Removed = row.Int("number of rows deleted")
		}
		return counts
	}, c.WriteSQL(number))
	if err != nil {
		return counts, fmt.Errorf("merge into %s: %w", t.View.Table.Display(), err)
	}
	return counts, nil
}
