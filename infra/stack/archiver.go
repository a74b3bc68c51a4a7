package stack

import (
	"time"

	"firn/shared/config"
	"firn/shared/job"
)

func (s *stack) newArchiver() *function {
	f := s.newFunction(config.Archiver, functionProps{memoryMB: 512})
	resource(f.lambda).AddResourceDependency(resource(s.evidence.Policy()), nil)
	f.alarms = []alarm{{
		name:    "lag",
		meaning: "A view has not been archived for longer than its schedule allows. `firn status` names it.",
		metric:  s.ownMetric(f, job.MetricArchiveLag),
		above:   (longestWait(s.env.Archive.Schedule) + 6*time.Hour).Seconds(), period: time.Hour, periods: 1,
	}}
	return f
}

// longestWait is at least the longest time between two firings, and at most an hour more.
func longestWait(schedule config.Schedule) (longest time.Duration) {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) // any fixed year, for a template that does not change by itself
	for at := start; at.Before(start.AddDate(1, 0, 0)); {
		next := schedule.Next(at)
		longest = max(longest, next.Sub(at)+time.Hour)
		at = next.Truncate(time.Hour).Add(time.Hour)
	}
	return longest
}
