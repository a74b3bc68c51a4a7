package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
)

// compare reads some rows of the source into the session's temporary table, and pairs those that have changed.
func compare(ctx context.Context, t *Table, rows diff.Rows) (diff.Comparison, error) {
	c := diff.Comparison{
		Layout: t.Layout, Rows: rows, Now: t.Now, Horizon: t.horizon(),
		Difference: ledger.Of(t.run.Env).Schema().With("_DIFFERENCE"),
	}
	if _, err := t.Session.Exec(ctx, c.CompareSQL()); err != nil {
		return c, fmt.Errorf("read %s: %w", t.View.From.Display(), err)
	}
	var err error
	c.Tally, err = tally(ctx, t, c, false)
	t.outcome.held += c.Tally.Held
	if err != nil || !c.InDoubt() {
		return c, err
	}
	unmated, err := mate(ctx, t, c)
	if err != nil {
		return c, fmt.Errorf("match the changed rows of %s: %w", t.View.Table.Display(), err)
	}
	// The first tally took every orphan for mated, which only for events it need not be. A loss must be counted exactly.
	if unmated > 0 && t.View.Kind == config.EventView || t.Position.Loss.Rows > 0 {
		c.Tally, err = tally(ctx, t, c, true)
	}
	return c, err
}

func tally(ctx context.Context, t *Table, c diff.Comparison, mated bool) (diff.Tally, error) {
	return snowflake.One(ctx, t.Session, func(row snowflake.Row) diff.Tally {
		return diff.Tally{
			Held: row.Int("HELD"), New: row.Int("NEW_ROWS"), Orphans: row.Int("ORPHANS"),
			Early: row.Int("EARLY"), SharedKeys: row.Int("SHARED_KEYS"), Undated: row.Int("UNDATED") > 0,
			Source:   diff.Span{From: row.Time("OLDEST"), To: row.Time("NEWEST")},
			Orphaned: diff.Span{From: row.Time("OLDEST_ORPHAN"), To: row.Time("NEWEST_ORPHAN")},
		}
	}, c.TallySQL(later(t.Position.Loss.Through, diff.MinTime), mated))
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
		b.Next.Newest = later(b.Next.Newest, earlier(found.To, t.Now))
		if b.Next.Rewound.IsZero() {
			b.Next.Since = earlier(b.Next.Since, found.From)
		}
	}
	b.Next.Loss.Rows -= c.Tally.Early
	if b.Next.Loss.Rows <= 0 {
		b.Next.Loss = ledger.Loss{}
	}
	if c.Writes() {
		b.Writes = append(b.Writes, func(ctx context.Context, number int64) (ledger.Counts, error) { return write(ctx, t, c, number) })
	}
	return t.Commit(ctx, b)
}

func write(ctx context.Context, t *Table, c diff.Comparison, number int64) (ledger.Counts, error) {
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
