package quality

import (
	"maps"
	"slices"
	"time"

	"firn/shared/config"
)

// State is the checker's part of its run record.
type State struct {
	// Checks holds when every rule of each check had last been run, by a digest of the check's settings.
	Checks map[string]time.Time `json:"checks,omitempty"`
	// Pruned is when old history was last deleted.
	Pruned time.Time `json:"pruned,omitzero"`
	// Explained holds the paragraphs that were added to alerts within the last day, by table.
	Explained map[string]explanation `json:"explained,omitempty"`
}

// next is when the first check is due. A check that is new, changed or removed is due now.
func (s State) next(env *config.Env, now time.Time) time.Time {
	var times []time.Time
	removed := maps.Clone(s.Checks)
	for i := range env.Checks {
		key := digest(env.Checks[i])
		delete(removed, key)
		times = append(times, nextRun(&env.Checks[i], s.Checks[key], now))
	}
	switch {
	case len(removed) > 0:
		return now
	case len(times) == 0:
		return time.Time{}
	default:
		return slices.MinFunc(times, time.Time.Compare)
	}
}

// noteProgress marks the checks that have no rule left to run. The others stay due, for the next tick to go on with.
// A removed check is forgotten only once its tables have been tidied.
func (s *State) noteProgress(tables []*table, started time.Time, tidied bool) {
	unfinished := map[*config.Check]bool{}
	for _, t := range tables {
		for _, r := range t.rules {
			unfinished[r.check] = unfinished[r.check] || t.isDue(r, started)
		}
	}
	before := s.Checks
	if tidied || before == nil {
		s.Checks = map[string]time.Time{}
	}
	for check, due := range unfinished {
		key := digest(check)
		if due {
			s.Checks[key] = before[key]
		} else {
			s.Checks[key] = started
		}
	}
}

// isDue reports whether a rule was edited, or its schedule has fired, since it last ran.
func (t *table) isDue(r *rule, now time.Time) bool {
	last := t.memory.Rules[r.id]
	return last.Settings != r.settings || !nextRun(r.check, last.Checked, now).After(now)
}

// collectAfter is how long Snowflake is given to publish the results of attached DMFs.
const collectAfter = 15 * time.Minute

func nextRun(check *config.Check, last, now time.Time) time.Time {
	switch {
	case last.IsZero():
		return now
	case check.Engine == config.EngineNative:
		return check.Schedule.Next(last.Add(-collectAfter)).Add(collectAfter)
	default:
		return check.Schedule.Next(last)
	}
}

// staleAt is when a measurement has outlived two intervals.
func staleAt(check *config.Check, measured time.Time) time.Time {
	return check.Schedule.Next(check.Schedule.Next(measured))
}
