package archive

import (
	"cmp"
	"context"
	"slices"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// history brings an event or bucket view up to date. What is new and the share of
// reconciliation that is owed go into one read, unless they are too much for it.
type history struct {
	*viewRun
	purpose ledger.Purpose
	ring    ring
}

func readHistory(ctx context.Context, v *viewRun) error {
	h := history{viewRun: v}
	v.outcome.caughtUp = false
	h.noteColumns()
	if err := recordGap(ctx, v); err != nil {
		return err
	}
	spans, err := h.plan(ctx)
	if err != nil {
		return err
	}
	return v.pacer.inSlices(ctx, v.Table, diff.Rows{Spans: spans}, func(rows diff.Rows) (int64, error) { return h.read(ctx, rows) })
}

// noteColumns rewinds for a column that is new, or no longer excluded, since its oldest values are about to expire.
func (h *history) noteColumns() {
	last, names := h.Position.Columns, h.Layout.Columns.Names()
	for _, name := range names {
		if last != nil && !slices.Contains(last, name) {
			h.rewind()
		}
	}
	h.Position.Columns = names
}

// plan returns what must be read to reach the present, and then what is to be reconciled.
func (h *history) plan(ctx context.Context) ([]diff.Span, error) {
	position := &h.Position
	if position.Resume.Equal(diff.MinTime) || position.Resume.IsZero() && position.Through.IsZero() {
		oldest, err := probeOldest(ctx, h.viewRun)
		if err != nil {
			return nil, err
		}
		position.Resume = oldest
		// Reading again for a column or a deleted row covers no more time than before.
		if position.Through.IsZero() || !position.Rewound.IsZero() {
			position.Rewound = oldest
		}
		position.Reconciled = h.Now
	}
	window := diff.Span{From: config.Later(config.Earlier(position.Through, h.Now).Add(-h.View.Window.Duration), h.floor())}
	unread := window
	switch {
	case !position.Resume.IsZero():
		h.purpose = ledger.PurposeBackfill
		unread.From = config.Later(position.Resume, h.floor())
	case position.Rows <= h.run.Env.Archive.SmallView && h.pacer.length >= h.View.Retention.Duration:
		h.purpose = ledger.PurposeWhole
		unread.From = h.floor()
		position.Reconciled = h.Now
	default:
		h.purpose = ledger.PurposeWindow
	}
	h.ring = ring{bottom: config.Later(h.horizon(), h.floor()), top: window.From, now: h.Now}
	shares, err := planShares(ctx, h.viewRun, h.ring)
	if shares != nil && h.onlyReconciling() {
		h.outcome.caughtUp = true
		return shares, err
	}
	return append([]diff.Span{unread}, shares...), err
}

// onlyReconciling reports whether a slow view has reached the present in this night's earlier
// invocations. If it began each with its window again, it might never get to its share.
func (h *history) onlyReconciling() bool {
	lately := h.Now.Sub(h.Position.Through) < oneNight
	return h.interrupted && lately && h.purpose == ledger.PurposeWindow && h.pacer.took >= slow
}

// read compares and merges one slice. Its first span leads to the present, unless an earlier slice got there.
func (h *history) read(ctx context.Context, rows diff.Rows) (int64, error) {
	rows.Undated = true // an event that has no time yet can get one in any slice
	c, err := compare(ctx, h.Table, rows)
	if err != nil {
		return 0, err
	}
	b := Batch{Purpose: h.purpose, Read: rows.Spans[0], Reconciled: rows.Spans[1:], Next: h.Position}
	if h.outcome.caughtUp {
		b.Purpose = ledger.PurposeReconcile
		h.ring.advance(&b.Next, rows.Spans)
	} else {
		advance(&b.Next, b.Read, h.Now)
		h.ring.advance(&b.Next, b.Reconciled)
	}
	expire(h.Table, &b)
	if err := merge(ctx, h.Table, c, b); err != nil {
		return 0, err
	}
	h.outcome.Resume = rows.Spans[len(rows.Spans)-1].To
	h.outcome.caughtUp = h.Position.Resume.IsZero()
	return c.Tally.Held, nil
}

// advance moves a position past a span that was read on the way to the present. Time that
// a rewind adds counts as covered only once it has joined up with what was covered before.
func advance(position *ledger.Position, read diff.Span, now time.Time) {
	reached := cmp.Or(read.To, now)
	if !reached.Before(position.Through) || read.To.IsZero() {
		position.Since = config.Earlier(position.Since, position.Rewound)
		position.Rewound = time.Time{}
	}
	position.Resume = read.To
	position.Through = config.Later(position.Through, reached)
}
