package quality

import (
	"fmt"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
)

// Each tick reads the run record, so only maxProblems rules get a problem of their own there. Further rules share
// an overflow problem with those that are alerted alike. The tables' memory knows which rules they are.
const (
	maxProblems     = 100
	overflowSubject = "more"
)

// overflowKey is the same for rules whose alerts go to the same routes at the same times.
func overflowKey(r *config.Rule, check *config.Check, severity alert.Severity) string {
	return problemKey(overflowSubject, digest(severity, r.Owner, r.Quiet, check.Quiet, check.Schedule.Zone().String()))
}

// overflows reports whether a rule's alert belongs in an overflow problem. A rule that is already
// being alerted stays in the problem that it has.
func (a *alerter) overflows(o *outcome) bool {
	if a.stands(o.problemKey()) {
		return false
	}
	if o.before.Alert != "" && a.stands(overflowKey(o.Rule, o.check, o.before.Alert)) {
		return true
	}
	standing := 0
	for _, problem := range a.record.Problems {
		if problem.Standing() {
			standing++
		}
	}
	return standing >= maxProblems
}

func (a *alerter) stands(key string) bool {
	problem := a.record.Problems[key]
	return problem != nil && problem.Standing()
}

// sharedProblem is the rules in one overflow problem.
type sharedProblem struct {
	severity alert.Severity
	rules    []*rule
}

// overflow finds the rules that do not pass and have no problem of their own, by the key that they share.
func (a *alerter) overflow(tables []*table) map[string]sharedProblem {
	shared := map[string]sharedProblem{}
	for _, t := range tables {
		for _, r := range t.rules {
			severity := t.memory.Rules[r.id].Alert
			if severity != "" && !a.stands(r.problemKey()) {
				key := overflowKey(r.Rule, r.check, severity)
				shared[key] = sharedProblem{severity, append(shared[key].rules, r)}
			}
		}
	}
	return shared
}

func (a *alerter) raiseOverflow(tables []*table) {
	for key, shared := range a.overflow(tables) {
		// A rule that the run has yet to reach gets its problem then, if the record was lost.
		if !a.joined[key] && !a.stands(key) {
			continue
		}
		var names []string
		for _, r := range shared.rules {
			names = append(names, strings.TrimSpace(r.title("")))
		}
		a.record.Raise(key, alert.Alert{
			Severity: shared.severity, Owner: shared.rules[0].Owner, Count: len(shared.rules),
			Title:  fmt.Sprintf("More rules do not pass than can be alerted one by one (%d more)", len(shared.rules)),
			Detail: strings.Join(shorten(names), "\n"),
			Action: fmt.Sprintf("To list them: SELECT * FROM %s WHERE STATUS IN ('fail', 'error')", a.env.Schema(schemaName).With("LATEST").Display()),
		})
		if a.joined[key] {
			a.record.Repeat(key)
		}
	}
	clear(a.joined)
}

// resolveOverflow ends the overflow problems that have no rule left.
func (a *alerter) resolveOverflow(tables []*table) {
	shared := a.overflow(tables)
	for key := range a.record.Problems {
		if strings.HasPrefix(key, problemKey(overflowSubject, "")) && len(shared[key].rules) == 0 {
			a.record.Resolve(key)
		}
	}
}
