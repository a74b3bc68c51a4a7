package quality

import (
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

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
	case r.Window.Duration == 0 || last.IsZero() || !last.Before(since) || !r.looksForBadRows():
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
