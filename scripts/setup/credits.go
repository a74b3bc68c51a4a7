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
)

// Spend is the least that a warehouse bills in 30 days.
type Spend struct {
	Warehouse sqltext.Ident `json:"warehouse"`
	// WakeUps counts the ticks on which a schedule is due. Jobs that are due on the same tick share one.
	WakeUps int     `json:"wake_ups"`
	Credits float64 `json:"credits"`
	// BusyCredits is the least if files also never stop arriving.
	BusyCredits float64 `json:"credits_with_steady_files"`
}

// LeastSpend works out what the schedules cost from a moment on, however little there is to do.
func LeastSpend(env *config.Env, from time.Time) []Spend {
	from = from.Truncate(job.Tick)
	var spends []Spend
	for _, warehouse := range env.Warehouses() {
		ticks := map[int64]bool{}
		for _, schedule := range schedulesOn(env, warehouse) {
			for at := nextTick(schedule, from); !at.After(from.Add(month)); at = nextTick(schedule, at) {
				ticks[at.Unix()] = true
			}
		}
		busiest := len(ticks)
		for _, load := range env.Loads {
			if env.Warehouse(config.Loader) == warehouse {
				busiest = max(busiest, int(month/max(load.Every.Duration, time.Minute)))
			}
		}
		spends = append(spends, Spend{warehouse, len(ticks), float64(len(ticks)) / wakeUpsPerCredit, float64(busiest) / wakeUpsPerCredit})
	}
	return spends
}

// schedulesOn leaves out sweeps, which wake the warehouse only when they find a file.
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

func nextTick(schedule config.Schedule, after time.Time) time.Time {
	return schedule.Next(after).Add(job.Tick - time.Second).Truncate(job.Tick)
}
