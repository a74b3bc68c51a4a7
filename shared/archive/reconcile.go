package archive

import (
	"context"
	"slices"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

const (
	// lap is how long reconciliation takes to go round the source. It is short of 28 days, so that a late run keeps the promise.
	lap = 28*config.Day - 12*time.Hour
	// probeEvery is how often a lap begins by asking whether the source holds more than it promises.
	probeEvery = 3 * 28 * config.Day
)

// ring is the time that reconciliation goes round: what the source holds before the window.
type ring struct{ bottom, top, now time.Time }

// shares returns what is owed, from where reconciliation stands. That follows the
// time that has passed, so missed runs and any schedule keep the promise.
func (r ring) shares(position ledger.Position) (spans []diff.Span) {
	passed := min(r.now.Sub(position.Reconciled), lap)
	if !r.top.After(r.bottom) || passed < time.Hour {
		return nil
	}
	owed := scale(r.top.Sub(r.bottom), passed, lap).Truncate(time.Second) + time.Second
	for _, from := range []time.Time{config.Later(position.Reconcile, r.bottom), r.bottom} {
		if to := config.Earlier(from.Add(owed), r.top); to.After(from) {
			spans = append(spans, diff.Span{From: from, To: to})
			owed -= to.Sub(from)
		}
	}
	return spans
}

// advance moves a position past spans that have been reconciled.
func (r ring) advance(position *ledger.Position, done []diff.Span) {
	for _, span := range done {
		earned := scale(lap, max(0, span.To.Sub(config.Later(span.From, r.bottom))), r.top.Sub(r.bottom))
		position.Reconcile = span.To
		position.Reconciled = config.Earlier(config.Later(position.Reconciled, r.now.Add(-lap)).Add(earned), r.now)
	}
}

func scale(length, part, whole time.Duration) time.Duration {
	return time.Duration(float64(length) * float64(part) / float64(whole))
}

// planShares returns the ring's shares. Once a quarter, the one that begins a lap reaches back past the horizon.
func planShares(ctx context.Context, v *viewRun, r ring) ([]diff.Span, error) {
	v.Position.Reconciled = config.Earlier(v.Position.Reconciled, v.Now) // the clock may have been set back
	spans := r.shares(v.Position)
	first := slices.IndexFunc(spans, func(span diff.Span) bool { return span.From.Equal(r.bottom) })
	if first < 0 {
		return spans, nil
	}
	var err error
	switch age := v.Now.Sub(v.Position.Probed); {
	case age >= probeEvery:
		spans[first].From, err = probeOldest(ctx, v)
	case v.Position.Oldest.Before(v.Position.Probed.Add(-v.View.Retention.Duration - 28*config.Day)):
		spans[first].From = config.Later(v.Position.Oldest, v.floor()) // this source is known to hold much more
	}
	return spans, err
}
