package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
)

// budget is the time that an invocation has. It runs out by the real clock or by firn's, whichever is first.
type budget struct {
	whole time.Duration
	clock func() time.Time
	ends  time.Time
}

func newBudget(ctx context.Context, clock func() time.Time) budget {
	whole := job.TimeLeft(ctx)
	return budget{whole: whole, clock: clock, ends: clock().Add(whole)}
}

func (b budget) left(ctx context.Context) time.Duration {
	return min(job.TimeLeft(ctx), b.ends.Sub(b.clock()))
}

// spent reports whether it is too late to begin anything.
func (b budget) spent(ctx context.Context) bool { return b.left(ctx) < b.whole/10 }

// Pace is what runs have learned of how slow a view is.
type Pace struct {
	// Seconds is how much of a history view fits in one slice, and Parts how much of a state view.
	Seconds int64 `json:"pace_seconds,omitempty"`
	Parts   int   `json:"pace_parts,omitempty"`
	// TookSeconds is how long the last slice took, and FixedSeconds the last that had few rows.
	TookSeconds  int64 `json:"took_seconds,omitempty"`
	FixedSeconds int64 `json:"fixed_seconds,omitempty"`
	// Timeouts counts the reads that have timed out since a slice was finished.
	Timeouts int `json:"timeouts,omitempty"`
}

const (
	firstSlice    = 30 * config.Day
	shortestSlice = time.Minute
	longestSlice  = 100 * 365 * config.Day
	// slow is the time of a read from which an invocation has room for only a few.
	slow = time.Minute
	// fewRows take no time to speak of, so the time of such a slice is the view's fixed cost.
	fewRows = 100_000
	// A slice grows with care, as the next stretch may be far busier. One that timed out shrinks a lot, as each try is dear.
	mostGrowth, shrinkage = 16, 8
	// mostTimeouts in a row make a view wait for its schedule.
	mostTimeouts = 3
)

// pacer sizes the slices of one view. Some views take minutes however little is asked
// of them, so only the time beyond that fixed cost counts, and only a timeout shrinks a slice.
type pacer struct {
	budget      budget
	length      time.Duration
	parts       int
	took, fixed time.Duration
	timeouts    int
}

func newPacer(b budget, saved Pace) *pacer {
	return &pacer{
		budget:   b,
		length:   cmp.Or(time.Duration(saved.Seconds)*time.Second, firstSlice),
		parts:    cmp.Or(saved.Parts, diff.Parts),
		took:     time.Duration(saved.TookSeconds) * time.Second,
		fixed:    time.Duration(saved.FixedSeconds) * time.Second,
		timeouts: saved.Timeouts,
	}
}

func (p *pacer) saved() Pace {
	return Pace{
		Seconds: int64(p.length.Seconds()), Parts: p.parts % diff.Parts, Timeouts: p.timeouts,
		TookSeconds: int64(p.took.Seconds()), FixedSeconds: int64(p.fixed.Seconds()),
	}
}

// errTimedOut means that a read had its chance, and may be tried again.
var errTimedOut = errors.New("timed out")

// timed runs one read of a table's source, if there is time for it. It may take all that is left.
func (p *pacer) timed(ctx context.Context, t *Table, read func() error) error {
	before := p.budget.left(ctx)
	early := before > p.budget.whole*2/3
	if p.budget.spent(ctx) || !early && before < p.took*5/4 {
		return errOutOfTime
	}
	if err := t.connect(ctx); err != nil {
		return err
	}
	started, startedByClock := time.Now(), p.budget.clock()
	err := read()
	p.took = max(time.Since(started), p.budget.clock().Sub(startedByClock))

	tooSlow := ctx.Err() != nil || snowflake.Is(err, snowflake.CodeTimeout, snowflake.CodeCancelled)
	switch {
	case err == nil || !tooSlow || t.Session.CommitUnknown():
		return err
	case errors.Is(ctx.Err(), context.Canceled), !early && p.budget.spent(ctx):
		return errOutOfTime // it began too late to be judged
	}
	p.timeouts++
	return fmt.Errorf("%w: %s", errTimedOut, err.Error())
}

// giveUp returns the stop for a view that keeps timing out, or nil while it may try again.
func (p *pacer) giveUp(t *Table, last error) error {
	if p.timeouts < mostTimeouts {
		return nil
	}
	return &stop{
		status: Failed,
		reason: fmt.Sprintf("%d reads of %s in a row have %v", p.timeouts, t.View.From.Display(), last),
		action: "firn tries a smaller slice on the view's schedule. Give the archiver a larger warehouse, or add the view to archive.skip.",
	}
}

// probe runs a read that cannot be made smaller, and tries it again if it times out.
func (p *pacer) probe(ctx context.Context, t *Table, read func() error) error {
	for {
		err := p.timed(ctx, t, read)
		if !errors.Is(err, errTimedOut) {
			return err
		}
		if stopped := p.giveUp(t, err); stopped != nil {
			return stopped
		}
	}
}

// inSlices visits rows in order, a slice at a time. visit returns how many rows its slice had.
func (p *pacer) inSlices(ctx context.Context, t *Table, rows diff.Rows, visit func(diff.Rows) (int64, error)) error {
	for {
		s := cut(rows, p.length, p.parts, diff.Span{From: t.horizon(), To: t.Now})
		var held int64
		err := p.timed(ctx, t, func() (err error) {
			held, err = visit(s.rows)
			return err
		})
		if errors.Is(err, errTimedOut) {
			p.shrink(s)
			if stopped := p.giveUp(t, err); stopped != nil {
				return stopped
			}
			continue
		}
		if err != nil {
			return err
		}
		p.grow(s, held)
		if s.last {
			return nil
		}
		rows = s.rest
	}
}

func (p *pacer) shrink(s slice) {
	if s.parts > 0 {
		p.parts = max(1, s.parts/shrinkage)
	} else {
		p.length = max(shortestSlice, s.length/shrinkage)
	}
}

// grow aims at slices that take a third of an invocation, or two minutes more than the fixed cost.
func (p *pacer) grow(s slice, held int64) {
	p.timeouts = 0
	if held < fewRows {
		p.fixed = p.took
	}
	aim := max(p.budget.whole/3, p.fixed+2*time.Minute)
	growth := min(mostGrowth, float64(aim-p.fixed)/float64(max(p.took-p.fixed, 1)))
	p.parts = max(p.parts, min(diff.Parts, int(float64(s.parts)*growth)))
	p.length = max(p.length, time.Duration(min(float64(s.length)*growth, float64(longestSlice))))
}
