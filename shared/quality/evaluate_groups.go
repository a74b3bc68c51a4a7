package quality

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/quality/native"
)

// forgetGroupAfter is how long a group without rows is still expected.
const forgetGroupAfter = 14 * config.Day

// groupMemory is what is kept of one group between runs. Times are in Unix seconds, since a rule may have many groups.
type groupMemory struct {
	// First and Seen are when it first and last had rows.
	First int64 `json:"first"`
	Seen  int64 `json:"seen"`
	// Absent is set if the last run found none of its rows, and Pause is the longest absence that it has come back from.
	Absent bool  `json:"absent,omitempty"`
	Pause  int64 `json:"pause,omitempty"`
	// Stopped is set once people have been warned of its absence, and Failing while it is part of the rule's alert.
	Stopped bool `json:"stopped,omitempty"`
	Failing bool `json:"failing,omitempty"`
}

func (g groupMemory) seenAt(now time.Time) groupMemory {
	seen := groupMemory{First: cmp.Or(g.First, now.Unix()), Seen: now.Unix(), Pause: g.Pause}
	if g.Absent {
		seen.Pause = max(g.Pause, now.Unix()-g.Seen)
	}
	return seen
}

func (g groupMemory) absence(now time.Time) time.Duration { return now.Sub(time.Unix(g.Seen, 0)) }

// isOverdue lets a sparse group, which comes and goes, stay away for twice as long as it has before.
// Any group is overdue a day before it is forgotten, so that one long outage does not hide the next.
func (g groupMemory) isOverdue(now time.Time) bool {
	return g.absence(now) >= min(2*time.Duration(g.Pause)*time.Second, forgetGroupAfter-config.Day)
}

// expectedGroups returns the groups that have rows now, and the absent ones that are still expected.
func expectedGroups(r *rule, before map[Group]groupMemory, present map[Group]answer, now time.Time) map[Group]groupMemory {
	groups := map[Group]groupMemory{}
	for group := range present {
		groups[group] = before[group].seenAt(now)
	}
	latestFirst := slices.SortedFunc(maps.Keys(before), func(a, b Group) int {
		return cmp.Or(cmp.Compare(before[b].Seen, before[a].Seen), cmp.Compare(a, b))
	})
	for _, group := range latestFirst {
		last := before[group]
		_, isPresent := present[group]
		expired := last.Absent && last.absence(now) > forgetGroupAfter
		// Deleting a group's bad rows, or their leaving the window, ends its failure. An amount that was
		// too low is not mended by falling to nothing.
		mended := last.Failing && (r.looksForBadRows() || r.wantsNone())
		if !isPresent && !expired && !mended && len(groups) < 2*r.MaxGroups() {
			last.Absent = true
			groups[group] = last
		}
	}
	return groups
}

// judgeGroups gives the outcome a result for each group. It fails if the rule as a whole cannot be judged.
func (e evaluator) judgeGroups(ctx context.Context, o *outcome, m measure) error {
	scanned := e.meter.answers.to(m.probes[0])
	if scanned.groups == nil {
		return scanned.err
	}
	o.groups = expectedGroups(o.rule, o.before.Groups, scanned.groups, o.at)
	all, err := e.learner.groupSeries(ctx, o.rule, o.groups, o.at)
	if err != nil {
		return err
	}
	for _, s := range all {
		state := o.groups[s.group]
		result, judged, err := e.judgeGroup(ctx, s, m, state, o.at)
		if err != nil {
			return err
		}
		state.Failing = judged && result.IsProblem()
		state.Stopped = !judged && state.isOverdue(o.at)
		o.groups[s.group] = state
		if judged {
			o.results = append(o.results, result)
		} else if state.Stopped {
			result.Severity = string(alert.Warn)
			o.stopped = append(o.stopped, result)
		}
	}
	return nil
}

// judgeGroup reports whether the rule has a verdict on the group. Most rules have none on a group without rows.
func (e evaluator) judgeGroup(ctx context.Context, s series, m measure, state groupMemory, now time.Time) (Result, bool, error) {
	if !state.Absent {
		value, err := m.value(e.meter.answers, s.group, now)
		if err != nil {
			return s.errorResult(s.group, err), true, nil
		}
		result, err := e.judge(ctx, s, m, native.Measurement{Value: value, At: now})
		return result, true, err
	}

	absence := "the group has had no rows since " + time.Unix(state.Seen, 0).UTC().Format("2006-01-02 15:04 UTC")
	if s.countsRows() {
		m.detail = "; " + absence
		result, err := e.judge(ctx, s, m, native.Measurement{Value: "0", At: now})
		if err != nil || result.Status != Learning {
			return result, true, err
		}
	}
	result := s.newResult(s.group)
	result.fail(absence)
	result.Query = e.meter.rowsOf(s.rule, s.group)
	stillFailing := state.Failing && !s.countsRows()
	return result, stillFailing || s.System() == "FRESHNESS", nil
}
