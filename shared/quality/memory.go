package quality

import (
	"encoding/json"
	"time"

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
	// Checked is when the rule was last seen to, and Measured when it last had a value.
	Checked  time.Time `json:"checked,omitzero"`
	Measured time.Time `json:"measured,omitzero"`
	// Answers holds what need not be asked again while the table is unchanged, by probe.
	Answers map[string]string `json:"answers,omitempty"`
	// Columns is what SCHEMA_CHANGE_COUNT last saw.
	Columns map[sqltext.Ident]columnMemory `json:"columns,omitempty"`
	// Taught is the timestamp column from which the past has been learnt.
	Taught sqltext.Ident `json:"taught,omitempty"`
	// Settings is a digest of the rule, so that an edited one is due at once.
	Settings string `json:"settings,omitempty"`
}

type columnMemory struct {
	Position int    `json:"position"`
	Type     string `json:"type"`
}

// recall makes the remembered answers known. One that is out of date is under a key that no probe has any more.
func (t *table) recall() {
	for _, old := range t.memory.Rules {
		for key, value := range old.Answers {
			t.answers[key] = answer{value: json.Number(value)}
		}
	}
}

// remember notes what a run found, and forgets the rules that are gone.
func (t *table) remember(runID string, started time.Time) {
	rules := map[string]ruleMemory{}
	for _, r := range t.rules {
		m := t.memory.Rules[r.id]
		if r.due && !failsRun(r.err) {
			m.Checked, m.Settings = started, r.settings()
		}
		if r.result != nil {
			m.Run, m.Answers = runID, t.lastingAnswers(r)
		}
		if r.result != nil && r.result.Value != nil {
			t.rememberValue(r, &m)
		}
		rules[r.id] = m
	}
	t.memory.Version, t.memory.Rules = memoryVersion, rules
}

// lastingAnswers holds NULLs too, or a column with nothing in it would be scanned on every run.
func (t *table) lastingAnswers(r *rule) map[string]string {
	answers := map[string]string{}
	for _, p := range r.measure.probes {
		if a, ok := t.answers[p.key()]; ok && a.err == nil && p.version != "" {
			answers[p.key()] = string(a.value)
		}
	}
	return answers
}

func (t *table) rememberValue(r *rule, m *ruleMemory) {
	m.Measured = r.measuredAt
	if r.result.Range != nil || r.result.Status == Learning {
		m.Taught = r.arrivals()
	}
	if r.System() == "SCHEMA_CHANGE_COUNT" {
		m.Columns = map[sqltext.Ident]columnMemory{}
		for i, column := range t.columns {
			m.Columns[column.Name] = columnMemory{Position: i + 1, Type: column.Type.String()}
		}
	}
}

func (r *rule) settings() string {
	return digest(r.Rule, r.check.Engine, r.check.Schedule, r.check.Timestamp)
}
