package load

import (
	"context"
	"errors"
	"time"

	"firn/shared/config"
	"firn/shared/store"
)

const (
	clockKey     = "loads/clock.json"
	clockVersion = 1
)

// Clock lets all loads share a wake-up of the warehouse. A load's `every` cuts time into periods,
// such as the quarters of the hour. Their boundaries are also when checks and the archive start.
//
// It is only a hint, so no lease guards it. Losing it costs one wake-up.
type Clock struct {
	Version int `json:"version"`
	// Woke is when a load last used the warehouse.
	Woke time.Time `json:"woke"`
}

// ReadClock returns the zero Clock before the first batch.
func ReadClock(ctx context.Context, state *store.Store) (Clock, error) {
	var clock Clock
	_, err := state.Read(ctx, clockKey, &clock)
	if errors.Is(err, store.ErrNotFound) {
		return Clock{}, nil
	}
	return clock, err
}

func writeClock(ctx context.Context, state *store.Store, woke time.Time) error {
	return state.Write(ctx, clockKey, Clock{Version: clockVersion, Woke: woke})
}

// Due returns when a load's next batch may start, given when its oldest pending file was noted.
// That is at once if the wake-up of the file's period is still unused, and otherwise at the next boundary.
func (c Clock) Due(load *config.Load, state *State, waiting time.Time) time.Time {
	every := load.Every.Duration
	if waiting.IsZero() || state.Behind || every == 0 {
		return waiting
	}
	due := waiting
	if !c.Woke.Before(waiting.Truncate(every)) {
		due = nextBoundary(waiting, every)
	}
	// A file that could not be read stays the oldest, and must not give its load a batch on every tick.
	return config.Later(due, nextBoundary(state.Committed, every))
}

func nextBoundary(after time.Time, every time.Duration) time.Time {
	return after.Truncate(every).Add(every)
}
