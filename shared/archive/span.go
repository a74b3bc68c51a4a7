package archive

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// span is a stretch of a view, from one time up to another. A zero end is open.
type span struct {
	from, to time.Time
	// undated takes in the rows that have no time. They are read with the oldest.
	undated bool
	// only, if set, leaves out all but these stretches, which are in order.
	only []span
}

// minTime is the earliest real time. An earlier one, such as the Unix epoch or the
// year 1, stands in for a time that was not known.
var minTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

// maxTime is the last bound that is written in SQL, since one just after a row dated
// 9999-12-31 would be no timestamp. All that is later is read together.
var maxTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func isUndated(column string) string {
	return either(column+" IS NULL", column+" < "+sqltext.Literal(minTime))
}

func (s span) covers(column string) string {
	var bounds, stretches []string
	for _, stretch := range s.only {
		stretches = append(stretches, stretch.covers(column))
	}
	if len(s.only) > 0 {
		s.from, s.to = later(s.from, s.only[0].from), earlier(s.to, s.only[len(s.only)-1].to)
		bounds = append(bounds, either(stretches...))
	}
	if !s.from.IsZero() {
		bounds = append(bounds, column+" >= "+sqltext.Literal(earlier(s.from, maxTime)))
	}
	if !s.to.IsZero() && !s.to.After(maxTime) {
		bounds = append(bounds, column+" < "+sqltext.Literal(s.to))
	}
	if s.undated && len(bounds) > 0 {
		return either(all(bounds...), isUndated(column))
	}
	return all(bounds...)
}

const (
	// sliceTime is how long a slice should take. One that takes three times as long
	// is given up, and cut smaller.
	sliceTime = 2 * time.Minute

	firstPace   = 30 * config.Day
	slowestPace = time.Minute
	fastestPace = 100 * 365 * config.Day
)

// inSlices visits a span oldest first, in slices that are sized to the time left
// and to how long the last one took. Each gets a context with its own deadline.
func (k *keeper) inSlices(ctx context.Context, whole span, visit func(context.Context, span) error) error {
	if k.pace == 0 {
		k.pace = firstPace
	}
	var took time.Duration
	for {
		left := job.TimeLeft(ctx)
		if left < max(k.crew.reserve, min(took, sliceTime)) {
			return errOutOfTime
		}
		slice, end := whole, cmp.Or(whole.to, k.now)
		start := cmp.Or(whole.from, k.horizon())
		length := max(slowestPace, scale(k.pace, min(1, float64(left/3)/float64(sliceTime))).Truncate(time.Second))
		if cut := start.Add(length); cut.Before(end) {
			slice.to, end = cut, cut
		}

		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, 3*sliceTime)
		err := visit(limited, slice)
		tooSlow := limited.Err() != nil || snowflake.Is(err, snowflake.CodeTimeout, snowflake.CodeCancelled)
		cancel()
		length, took = end.Sub(start), time.Since(began)
		switch {
		case err == nil:
			// The pace grows with care, as the next stretch may be far busier. Only a
			// timeout lowers it: some views take minutes however little is asked of them.
			k.pace = max(k.pace, scale(length, min(16, float64(sliceTime)/float64(max(took, 1)))))
			if slice.to.Equal(whole.to) {
				return nil
			}
			whole, k.outcome.Resume = span{from: slice.to, to: whole.to}, slice.to
		case !tooSlow || k.CommitUnknown():
			return err
		case ctx.Err() != nil:
			return errOutOfTime
		case length <= slowestPace:
			return fmt.Errorf("even one minute of the view is too much, so try a larger warehouse: %w", err)
		default:
			k.pace = max(slowestPace, length/4)
			if err := k.connect(ctx); err != nil {
				return err
			}
		}
	}
}

func scale(length time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(length)*factor, float64(fastestPace)))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier ignores a time that is zero.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
