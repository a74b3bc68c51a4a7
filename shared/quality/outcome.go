package quality

import (
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/sqltext"
)

// outcome is what one run found of one rule.
type outcome struct {
	*rule
	// before is the rule's memory from the run before.
	before ruleMemory
	at     time.Time
	// results has one for each group. It is empty if there is nothing new to say.
	results []Result
	// err says why the rule as a whole could not be judged.
	err error
	// stopped has a warning for each group that has stopped arriving, and that the rule itself cannot judge.
	stopped []Result

	// The rest is for the table's memory.
	groups  map[Group]groupMemory
	answers answers
	columns map[sqltext.Ident]columnMemory
}

func (o *outcome) allResults() []Result { return slices.Concat(o.results, o.stopped) }

func (o *outcome) setError(err error) {
	o.err = err
	o.results = []Result{o.errorResult("", err)}
	o.stopped = nil
	o.groups = o.before.Groups
}

// severity is that of the alert which the results call for. It is empty if they call for none.
func (o *outcome) severity() alert.Severity {
	switch {
	case slices.ContainsFunc(o.results, func(r Result) bool { return r.Status == Error }):
		return alert.Error
	case slices.ContainsFunc(o.results, Result.IsProblem):
		return alert.Severity(o.Severity)
	default:
		return ""
	}
}

// abandonsCatchUp reports whether the rule timed out on a window that had reached back to over twice its length.
// That window would only grow, so the next run starts afresh.
func (o *outcome) abandonsCatchUp() bool {
	reachedBack := o.Window.Duration > 0 && o.looksForBadRows() && !o.before.Measured.IsZero()
	return reachedBack && timedOut(o.err) && o.at.Sub(o.before.lastScan()) > 2*o.Window.Duration
}

// hasChanged reports whether an alert that already stands has something new to say.
func (o *outcome) hasChanged() bool {
	schemaChanged := o.columns != nil && len(schemaChanges(o.before.Columns, o.columns)) > 0
	return schemaChanged || o.groupsChanged()
}

// groupsChanged reports whether any group has started or ceased to fail.
func (o *outcome) groupsChanged() bool {
	for group, now := range o.groups {
		if now.Failing && !o.before.Groups[group].Failing {
			return true
		}
	}
	return len(o.recovered()) > 0
}

// recovered names the groups that failed in the run before, and do not now.
func (o *outcome) recovered() []string {
	var names []string
	for _, group := range slices.Sorted(maps.Keys(o.before.Groups)) {
		if o.before.Groups[group].Failing && !o.groups[group].Failing && !o.gaveUpOn(group) {
			names = append(names, group.Display())
		}
	}
	return names
}

func (o *outcome) hasNewlyStopped() bool {
	return slices.ContainsFunc(o.stopped, func(r Result) bool { return !o.before.Groups[r.Group].Stopped })
}

// gaveUpOn reports whether a group that failed for lack of rows has now been forgotten.
func (o *outcome) gaveUpOn(group Group) bool {
	_, expected := o.groups[group]
	last := o.before.Groups[group]
	return last.Failing && last.Absent && !expected
}

func (o *outcome) gaveUpOnGroup() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.before.Groups)), o.gaveUpOn)
}
