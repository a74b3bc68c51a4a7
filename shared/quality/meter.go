package quality

import (
	"encoding/json"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// A measure is how the sql engine gets a rule's value.
type measure struct {
	probes []probe
	// combine makes the value from the probes' answers, none of them NULL. Without it, the value is the first.
	combine func(values []json.Number, now time.Time) json.Number
	// newest, if set, is the probe for a time that must not lie in the future, where the value alone does not tell.
	newest probe
	// rows is the query that shows the rows behind a failure, and detail ends the failure's message.
	rows, detail string
	// widened is set if the window reaches back further than the rule says.
	widened bool
	// columns is what SCHEMA_CHANGE_COUNT compares with next time.
	columns map[sqltext.Ident]columnMemory
}

// value is that of one group or, for the empty group, of all rows. It is empty for NULL.
func (m measure) value(known answers, group Group, now time.Time) (json.Number, error) {
	values := make([]json.Number, len(m.probes))
	for i, p := range m.probes {
		a := known.to(p)
		if group != "" {
			a = a.groups[group]
		}
		if a.err != nil || a.value == "" {
			return "", a.err
		}
		values[i] = a.value
	}
	if m.combine == nil {
		return values[0], nil
	}
	return m.combine(values, now), nil
}

// meter writes a table's rules as measures, for one moment, and holds the answers to their probes.
type meter struct {
	table   *table
	now     time.Time
	version string
	answers answers
}

func newMeter(t *table, now time.Time) *meter {
	return &meter{table: t, now: now, version: t.version(), answers: t.memory.recall()}
}

func (m *meter) define(r *rule) (measure, error) {
	s := m.scope(r)
	if len(r.GroupBy) > 0 {
		s.grouping = grouping{by: r.groupColumns(), limit: r.MaxGroups()}
	}
	defined, err := m.metric(r, s)
	defined.widened = m.windowStart(r).Before(m.now.Add(-r.Window.Duration))
	return defined, err
}

// rowsOf returns the query that shows the rows behind a failure of a rule, or of one of its groups.
func (m *meter) rowsOf(r *rule, group Group) string {
	defined, _ := m.metric(r, m.scope(r).where(group.condition())) // define has already succeeded
	return defined.rows
}

func (m *meter) scope(r *rule) scope {
	s := scope{table: m.table.name}
	if r.Where.HasSubquery() {
		s.selection = filterOf(r)
	} else {
		s.filter = filterOf(r)
	}
	if r.Where.IsSteady() && r.Accept.IsSteady() && r.SQL.IsSteady() {
		s.version = m.version
	}
	if r.Window.Duration > 0 {
		since := m.windowStart(r)
		// A date stands for its whole day. Read as midnight, yesterday's rows would never be in a window of a day.
		if column, _ := m.table.column(r.check.Timestamp); column.Type.Kind == sqltext.Date {
			since = since.Truncate(config.Day)
		}
		s.selection = and(s.selection, fmt.Sprintf("%s >= %s", r.check.Timestamp, sqltext.Literal(since)))
	}
	return s
}

// windowStart reaches back to the rule's last measurement, so that no bad row goes unchecked after an outage.
// A rule that also detects anomalies needs windows of one length, so it reaches back only after a missed run.
func (m *meter) windowStart(r *rule) time.Time {
	since := m.now.Add(-r.Window.Duration)
	last := m.table.memory.Rules[r.id].lastScan()
	switch {
	case r.Window.Duration == 0 || last.IsZero() || !last.Before(since) || !r.seeksBadRows():
		return since
	case r.Anomaly && staleAt(r.check, last).After(m.now):
		return since
	default:
		return last
	}
}

func filterOf(r *rule) string {
	if r.Where == "" {
		return ""
	}
	return "(" + string(r.Where) + ")"
}
