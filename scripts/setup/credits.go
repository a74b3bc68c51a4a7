package setup

import (
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

const (
	month = 30 * config.Day
	// An X-Small warehouse of the first generation bills a credit an hour, and at least a minute each time it wakes.
	wakeUpsPerCredit = 60
	// allMonth is as many wake-ups as bill what a warehouse does that never suspends.
	allMonth = int(month / time.Minute)
)

// Spend is what a warehouse bills in 30 days, if no run outlasts its minute.
type Spend struct {
	Warehouse sqltext.Ident `json:"warehouse"`
	// WakeUps counts the ticks on which a schedule is due. Jobs that are due on the same tick share one.
	WakeUps int     `json:"wake_ups"`
	Credits float64 `json:"credits"`
	// BusyWakeUps is the most if files never pause for as long as their load's `every`. They then load on its boundaries.
	BusyWakeUps int     `json:"wake_ups_with_steady_files"`
	BusyCredits float64 `json:"credits_with_steady_files"`
}

// LeastSpend works out what the schedules and the loads cost from a moment on.
func LeastSpend(env *config.Env, from time.Time) []Spend {
	from = from.Truncate(job.Tick)
	var spends []Spend
	for _, warehouse := range env.Warehouses() {
		wakeUps := moments{from: from, at: map[int64]bool{}}
		for _, schedule := range schedulesOn(env, warehouse) {
			wakeUps.add(func(after time.Time) time.Time { return nextTick(schedule, after) })
		}
		spend := Spend{Warehouse: warehouse, WakeUps: len(wakeUps.at)}
		for every := range periodsOn(env, warehouse) {
			wakeUps.add(func(after time.Time) time.Time { return after.Truncate(every).Add(every) })
		}
		spend.BusyWakeUps = min(len(wakeUps.at), allMonth)
		spend.Credits = float64(spend.WakeUps) / wakeUpsPerCredit
		spend.BusyCredits = float64(spend.BusyWakeUps) / wakeUpsPerCredit
		spends = append(spends, spend)
	}
	return spends
}

// moments is a set of times within a month.
type moments struct {
	from time.Time
	at   map[int64]bool
}

func (m moments) add(next func(after time.Time) time.Time) {
	for at := next(m.from); !at.After(m.from.Add(month)); at = next(at) {
		m.at[at.Unix()] = true
	}
}

// schedulesOn leaves out sweeps, which only note files for their loads.
func schedulesOn(env *config.Env, warehouse sqltext.Ident) map[string]config.Schedule {
	schedules := map[string]config.Schedule{}
	if env.Warehouse(config.Archiver) == warehouse {
		for _, view := range env.Archive.Views {
			schedules[view.Schedule.String()] = view.Schedule
		}
	}
	for _, check := range env.Checks {
		if env.Warehouse(config.Checker) == warehouse {
			schedules[check.Schedule.String()] = check.Schedule.Schedule
		}
	}
	return schedules
}

// periodsOn returns each load's `every`. Below a minute the warehouse stays up, and bills no more.
func periodsOn(env *config.Env, warehouse sqltext.Ident) map[time.Duration]bool {
	periods := map[time.Duration]bool{}
	for _, load := range env.Loads {
		if env.Warehouse(config.Loader) == warehouse {
			periods[max(load.Every.Duration, time.Minute)] = true
		}
	}
	return periods
}

func nextTick(schedule config.Schedule, after time.Time) time.Time {
	return schedule.Next(after).Add(job.Tick - time.Second).Truncate(job.Tick)
}
