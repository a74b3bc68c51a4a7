package quality

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// alertPrefix starts the key of each of the checker's problems, which goes on with a subject and a table.
const alertPrefix = "check/"

func problemKey(subject, label string) string { return alertPrefix + subject + "/" + label }

func (r *rule) problemKey() string { return problemKey(r.id, r.label) }

// noticeKey is for an alert about a rule that is sent once, with no reminder or recovery.
func (r *rule) noticeKey() string { return problemKey(r.id+"-notice", r.label) }

// unusedKey is for a rule with if_column_exists that applies to none of its check's tables.
func (r *rule) unusedKey() string {
	return problemKey("unused-"+digest(r.Metric, r.Columns, r.GroupBy, r.Owner, r.check.Exclude), r.check.Table.Display())
}

func (t *table) leftoverKey() string { return problemKey("leftover", t.label) }

// alerter turns outcomes into the problems of the run record.
type alerter struct {
	env    *config.Env
	record *job.Record[State]
	// failing holds the keys that this run raised for each table's failures.
	failing map[*table][]string
	// joined holds the keys of the overflow problems that have gained a rule since they were last raised.
	joined map[string]bool
}

func newAlerter(env *config.Env, record *job.Record[State]) *alerter {
	return &alerter{env: env, record: record, failing: map[*table][]string{}, joined: map[string]bool{}}
}

// forgetAllBut drops the problems of rules and tables that are no longer checked.
func (a *alerter) forgetAllBut(tables []*table) {
	live := map[string]bool{}
	for _, t := range tables {
		live[t.leftoverKey()] = true
		for _, r := range t.rules {
			live[r.problemKey()] = true
			if r.IfColumnExists {
				live[r.unusedKey()] = true
			}
		}
	}
	for key := range a.overflow(tables) {
		live[key] = true
	}
	a.record.Forget(alertPrefix, func(key string) bool { return live[key] })
}

func (a *alerter) note(v *visit) {
	a.noteLeftover(v)
	for i := range v.outcomes {
		o := &v.outcomes[i]
		switch {
		case errors.Is(o.err, errSkipped):
			a.noteSkipped(o)
		case len(o.results) > 0 && !failsRun(o.err):
			a.noteOutcome(v.table, o)
		}
	}
}

func (a *alerter) noteOutcome(t *table, o *outcome) {
	key := o.problemKey()
	if o.hasNewlyStopped() {
		a.record.Notify(o.noticeKey(), stoppedAlert(o))
	}
	if o.abandonsCatchUp() {
		a.record.Notify(o.noticeKey(), uncheckedAlert(o))
	}
	switch severity := o.severity(); {
	case severity == "" && o.gaveUpOnGroup():
		a.forget(key) // the group has not come back, so nothing is resolved
	case severity == "":
		a.record.Resolve(key)
	case a.overflows(o):
		shared := overflowKey(o.Rule, o.check, severity)
		if !a.stands(shared) || o.before.Alert != severity || o.hasChanged() {
			a.joined[shared] = true
		}
	default:
		raised := ruleAlert(o, a.env)
		// The title tells a rule that fails from one that cannot be checked.
		retitled := a.stands(key) && a.record.Problems[key].Title != raised.Title
		a.record.Raise(key, raised)
		if retitled || o.hasChanged() {
			a.record.Repeat(key)
		}
		if slices.ContainsFunc(o.results, func(r Result) bool { return r.Status == Fail }) {
			a.failing[t] = append(a.failing[t], key)
		}
	}
}

// noteSkipped warns when a rule with if_column_exists stops applying, because its table has lost the column.
func (a *alerter) noteSkipped(o *outcome) {
	a.forget(o.problemKey())
	if o.before.Measured.IsZero() {
		return
	}
	a.record.Notify(o.noticeKey(), alert.Alert{
		Severity: alert.Warn, Owner: o.Owner,
		Title:  o.title("is no longer checked"),
		Detail: "The table has lost a column that the rule needs, and the rule has if_column_exists.",
	})
}

func (a *alerter) forget(key string) {
	a.record.Forget(key, func(other string) bool { return other != key })
}

func (a *alerter) noteLeftover(v *visit) {
	if v.leftover == nil {
		a.record.Resolve(v.leftoverKey())
	} else if !failsRun(v.leftover) {
		a.record.Raise(v.leftoverKey(), alert.Alert{
			Severity: alert.Warn,
			Title:    v.label + ": a DMF that no rule wants could not be removed, and is still billed",
			Detail:   v.leftover.Error(),
			Action:   fmt.Sprintf("Run the statements of `firn dmf plan --env %s` as the table's owner.", a.env.Name),
		})
	}
}

// noteVanished warns the owners of a table that is gone, if a pattern in firn.yaml would still match it.
func (a *alerter) noteVanished(t *table) {
	name, err := sqltext.ParseName(t.label)
	if err != nil {
		return
	}
	var rules []*rule
	for i := range a.env.Checks {
		if check := &a.env.Checks[i]; check.Covers(name) {
			rules = appendRules(rules, check, name, t.label)
		}
	}
	for _, r := range rules {
		if t.memory.Rules[r.id].Skipped {
			continue
		}
		a.record.Notify(problemKey("vanished-"+digest(r.Owner), t.label), alert.Alert{
			Severity: alert.Warn, Owner: r.Owner,
			Title:  t.label + " is no longer checked",
			Detail: fmt.Sprintf("It matched %s, and has been dropped, renamed or hidden from the checker's role.", r.check.Table.Display()),
			Action: "If it should be there, restore it or grant SELECT on it to quality.role. List tables that come and go under exclude.",
		})
	}
}

// noteUnusedRules returns an error for each due rule that every table skips. A mistyped column has that effect.
func (a *alerter) noteUnusedRules(tables []*table, visits []*visit) []Result {
	used := map[*config.Rule]bool{}
	for _, t := range tables {
		for _, r := range t.rules {
			used[r.Rule] = used[r.Rule] || !t.memory.Rules[r.id].Skipped
		}
	}
	var results []Result
	noted := map[*config.Rule]bool{}
	for _, v := range visits {
		for _, r := range v.due {
			if !r.IfColumnExists || noted[r.Rule] {
				continue
			}
			noted[r.Rule] = true
			if used[r.Rule] {
				a.record.Resolve(r.unusedKey())
				continue
			}
			onPattern := *r
			onPattern.label = r.check.Table.Display()
			unused := outcome{rule: &onPattern}
			unused.setError(errors.New("none of the check's tables has the rule's columns: correct their names, or remove the rule"))
			a.record.Raise(r.unusedKey(), ruleAlert(&unused, a.env))
			results = append(results, unused.results...)
		}
	}
	return results
}

// addDetail adds a paragraph to problems that stand.
func (a *alerter) addDetail(keys []string, paragraph string) {
	for _, key := range keys {
		longer := a.record.Problems[key].Alert
		longer.Detail = strings.TrimSpace(longer.Detail + "\n" + paragraph)
		a.record.Raise(key, longer)
	}
}
