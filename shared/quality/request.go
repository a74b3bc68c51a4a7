package quality

import (
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
)

// request says which rules to run.
type request struct {
	// manual runs them whether or not they are due.
	manual bool
	only   []config.TablePattern
}

// selectRules returns a visit for each table that has work, in the order of the file.
func (q request) selectRules(tables []*table, now time.Time) []*visit {
	var visits []*visit
	for _, t := range tables {
		if len(q.only) > 0 && !slices.ContainsFunc(q.only, func(pattern config.TablePattern) bool { return pattern.Match(t.name) }) {
			continue
		}
		v := &visit{table: t}
		for _, r := range t.rules {
			if q.manual || t.isDue(r, now) {
				v.due = append(v.due, r)
			}
		}
		// A table that has lost a rule has memory to drop, and perhaps a DMF.
		if len(v.due) > 0 || len(t.memory.Rules) != len(t.rules) {
			visits = append(visits, v)
		}
	}
	return visits
}

// uncovered returns an error for each table that a person named and no check covers.
func (q request) uncovered(tables []*table) []Result {
	var results []Result
	for _, pattern := range q.only {
		if slices.ContainsFunc(tables, func(t *table) bool { return pattern.Match(t.name) }) {
			continue
		}
		name := pattern.Display()
		results = append(results, Result{
			Table: name, Status: Error, Severity: "error",
			Message: fmt.Sprintf("no check covers a table named %s: add one under checks, or try `firn check --suggest`", name),
		})
	}
	return results
}
