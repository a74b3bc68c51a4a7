package archive

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// firstTime returns the earliest time that a relation has within a span, or zero.
func firstTime(ctx context.Context, t *Table, relation string, within diff.Span) (time.Time, error) {
	at := t.Layout.Time("")
	first, err := snowflake.One(ctx, t.Session, func(row snowflake.Row) time.Time { return row.Time("OLDEST") },
		sqltext.Fill("SELECT MIN({time}) AS OLDEST FROM {relation} WHERE {within}",
			sqltext.Parts{"time": at, "relation": relation, "within": within.Covers(at)}))
	if err != nil {
		return first, fmt.Errorf("find the oldest row of %s: %w", t.View.Name.Display(), err)
	}
	return first, nil
}

// findOldest returns where the source begins: at its horizon, or before if it holds
// more than it promised. Starting there keeps the archive's own past unread.
func findOldest(ctx context.Context, t *Table) (time.Time, error) {
	if !t.floor().Before(t.horizon()) {
		return t.floor(), nil
	}
	first, err := firstTime(ctx, t, t.Layout.Source, diff.Span{From: config.Later(diff.MinTime, t.floor()), To: t.horizon()})
	return cmp.Or(first, t.horizon()), err
}

// probeOldest is findOldest at the view's pace. It reads next to no rows, and so shows the view's fixed cost.
// A slow view's answer is stored at once, since the invocation may have no time for more.
func probeOldest(ctx context.Context, v *viewRun) (oldest time.Time, err error) {
	if !v.floor().Before(v.horizon()) {
		return v.floor(), nil
	}
	if v.pacer.fixed >= slow && v.Now.Sub(v.Position.Probed).Abs() < config.Day {
		return v.Position.Oldest, nil
	}
	err = v.pacer.probe(ctx, v.Table, func() (err error) {
		oldest, err = findOldest(ctx, v.Table)
		return err
	})
	if err != nil {
		return oldest, err
	}
	v.pacer.fixed = v.pacer.took
	v.Position.Oldest = oldest
	v.Position.Probed = v.Now
	if v.pacer.fixed >= slow && !v.readOnly {
		err = v.Commit(ctx, Batch{Purpose: ledger.PurposeProbe, Next: v.Position})
	}
	return oldest, err
}

// forgotten returns the gap between what was archived and where the source now begins, if there is one.
func forgotten(archived, oldest time.Time) *ledger.Gap {
	if !archived.Before(oldest) {
		return nil
	}
	return &ledger.Gap{From: archived, To: oldest, Reason: "the source forgot these rows before they were archived"}
}

// recordGap notices an outage that was longer than the source's memory.
func recordGap(ctx context.Context, v *viewRun) error {
	complete := v.Position.Through
	if complete.IsZero() {
		return nil
	}
	if !v.Position.Resume.Equal(complete) {
		complete = complete.Add(-v.View.Latency)
	}
	complete = config.Later(complete, v.floor())
	if !complete.Before(v.horizon()) {
		return nil
	}
	oldest, err := probeOldest(ctx, v)
	if err != nil {
		return err
	}
	b := Batch{Purpose: ledger.PurposeGap, Gap: forgotten(complete, oldest), Next: v.Position}
	if b.Gap == nil {
		return nil
	}
	b.Next.Through = oldest
	b.Next.Resume = oldest
	return v.Commit(ctx, b)
}

// beyondSource returns, as a gap, the time since a moment that the source can no longer bring back. It is nil if there is none.
func (t *Table) beyondSource(since time.Time, reason string) *ledger.Gap {
	if since.IsZero() || !since.Before(t.horizon()) {
		return nil
	}
	return &ledger.Gap{From: since, To: t.horizon(), Reason: reason}
}
