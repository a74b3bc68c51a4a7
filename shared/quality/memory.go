package quality

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/job"
	"firn/shared/quality/native"
	"firn/shared/sqltext"
)

const memoryVersion = 1

// memory is what the checker keeps of a table between runs: a row of STATE. Fields may be added, and never change meaning.
type memory struct {
	Version int                   `json:"version"`
	Rules   map[string]ruleMemory `json:"rules"`
	// Attached is what the native engine has put on the table, by association.
	Attached map[string]native.Made `json:"attached,omitempty"`
}

type ruleMemory struct {
	// Run wrote the rule's latest result. The view LATEST reads it.
	Run string `json:"run"`
	// Checked is when the last run that took up the rule started, and Measured when the rule last had a value.
	// Measured is zero again once the rule has given up on the rows since then.
	Checked  time.Time `json:"checked,omitzero"`
	Measured time.Time `json:"measured,omitzero"`
	// Settings is the rule's digest at that run.
	Settings string `json:"settings,omitempty"`
	// Alert is the severity of the alert that the latest result calls for, if any.
	Alert alert.Severity `json:"alert,omitempty"`
	// Skipped is set if the rule has if_column_exists, and the table lacks the column.
	Skipped bool `json:"skipped,omitempty"`

	// Answers and GroupAnswers hold what need not be asked again while the table is unchanged, by probe.
	Answers      map[string]string           `json:"answers,omitempty"`
	GroupAnswers map[string]map[Group]string `json:"group_answers,omitempty"`
	Groups       map[Group]groupMemory       `json:"groups,omitempty"`
	// Columns is what SCHEMA_CHANGE_COUNT last saw.
	Columns sqltext.ByIdent[columnMemory] `json:"columns,omitempty"`
	// Taught is the timestamp column from which the past has been learnt.
	Taught sqltext.Ident `json:"taught,omitempty"`
}

// lastScan is a time up to which the rule has seen the table's rows. It is zero if the rule has never run.
func (m ruleMemory) lastScan() time.Time {
	if !m.Measured.IsZero() && m.Measured.Before(m.Checked) {
		return m.Measured
	}
	return m.Checked.Truncate(time.Second)
}

// forgetFuture drops the times that a clock which was ahead wrote. Their rules are then due at once.
func (m *memory) forgetFuture(now time.Time) {
	for id, r := range m.Rules {
		if job.IsFuture(r.Checked, now) || job.IsFuture(r.Measured, now) {
			r.Checked, r.Measured = time.Time{}, time.Time{}
		}
		maps.DeleteFunc(r.Groups, func(_ Group, g groupMemory) bool { return job.IsFuture(time.Unix(g.First, 0), now) })
		for group, g := range r.Groups {
			g.Seen = min(g.Seen, now.Unix())
			r.Groups[group] = g
		}
		m.Rules[id] = r
	}
}

// update notes what a run found, and forgets the rules that are gone.
func (m *memory) update(rules []*rule, outcomes []outcome, run stamp) {
	kept := map[string]ruleMemory{}
	for _, r := range rules {
		kept[r.id] = m.Rules[r.id]
	}
	for i := range outcomes {
		kept[outcomes[i].id] = outcomes[i].after(run)
	}
	m.Version = memoryVersion
	m.Rules = kept
}

// after returns the rule's memory for the next run.
func (o *outcome) after(run stamp) ruleMemory {
	if errors.Is(o.err, errSkipped) {
		return ruleMemory{Checked: run.started, Settings: o.settings, Skipped: true}
	}
	m := o.before
	if !failsRun(o.err) {
		m.Checked = run.started
		m.Settings = o.settings
	}
	if len(o.results) == 0 {
		return m
	}
	m.Run = run.id
	m.Skipped = false
	m.Groups = o.groups
	m.Answers, m.GroupAnswers = o.answers.stored()
	if !failsRun(o.err) {
		m.Alert = o.severity()
	}
	if slices.ContainsFunc(o.results, func(r Result) bool { return r.Value != nil }) {
		m.Measured = o.at
		m.Columns = o.columns
	}
	if o.abandonsCatchUp() {
		m.Measured = time.Time{}
	}
	if slices.ContainsFunc(o.results, func(r Result) bool { return r.Range != nil || r.Status == Learning }) {
		m.Taught = o.arrivals()
	}
	return m
}

// recall returns the remembered answers. One that is out of date is under a key that no probe has any more.
func (m *memory) recall() answers {
	known := answers{}
	for _, r := range m.Rules {
		for key, value := range r.Answers {
			a := answer{value: json.Number(value)}
			if groups, grouped := r.GroupAnswers[key]; grouped {
				a.groups = map[Group]answer{}
				for group, value := range groups {
					a.groups[group] = answer{value: json.Number(value)}
				}
			}
			known[key] = a
		}
	}
	return known
}

// stored is the reverse of recall.
func (known answers) stored() (values map[string]string, groups map[string]map[Group]string) {
	values = map[string]string{}
	groups = map[string]map[Group]string{}
	for key, a := range known {
		values[key] = string(a.value)
		if a.groups != nil {
			groups[key] = map[Group]string{}
		}
		for group, of := range a.groups {
			groups[key][group] = string(of.value)
		}
	}
	return values, groups
}
