package load

import (
	"cmp"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
)

// schedule says when each of a load's duties is due. The zero time means never.
type schedule struct {
	settings *config.Load
	record   *job.Record[State]
	clock    Clock
	// waiting is when the oldest pending file was noted.
	waiting time.Time
}

// next is the earliest time at which the load has anything to do.
func (s schedule) next(now time.Time) time.Time {
	if s.record.State.LastFile.IsZero() {
		return now // the first run starts the clock of expect_every
	}
	settled := func(stray Stray) bool { return stray.settledBy(s.settings) }
	if len(s.record.State.Widenings) > 0 || slices.ContainsFunc(s.record.State.Strays, settled) {
		return now
	}
	// A run that was planned under other settings still takes place, or the record would show it as late for ever.
	times := []time.Time{s.record.Next, s.load(), s.quarantineAlert(), s.expiry(), s.rowCount()}
	if problem := s.record.Problems[quietKey]; problem == nil || !problem.Standing() {
		times = append(times, s.quiet())
	}
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

func (s schedule) load() time.Time { return s.clock.Due(s.settings, &s.record.State, s.waiting) }

func (s schedule) quiet() time.Time {
	if s.settings.ExpectEvery.Duration == 0 || !s.waiting.IsZero() {
		return time.Time{}
	}
	return s.record.State.LastFile.Add(s.settings.ExpectEvery.Duration)
}

// quarantineAlert allows one alert a day for bad records. Otherwise every batch could send one.
func (s schedule) quarantineAlert() time.Time {
	if s.record.State.Untold == 0 {
		return time.Time{}
	}
	return s.record.State.Told.Add(config.Day)
}

// expiry is when the expiry of quarantine stops waiting for a batch to wake the warehouse.
func (s schedule) expiry() time.Time {
	days := s.record.State.QuarantineDays
	if len(days) == 0 || s.settings.KeepQuarantine.Duration == 0 {
		return time.Time{}
	}
	return days[0].Add(s.settings.KeepQuarantine.Duration + time.Hour)
}

// rowCount is when a load with no batches looks whether its tables still have their rows.
func (s schedule) rowCount() time.Time {
	state := &s.record.State
	if len(state.Rows)+len(state.Filled) == 0 {
		return time.Time{}
	}
	return s.settings.Sweep.Next(cmp.Or(state.Counted, state.Committed))
}
