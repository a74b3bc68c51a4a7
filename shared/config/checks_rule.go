package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Rule is a metric and what is expected of it.
type Rule struct {
	// A system DMF such as NULL_COUNT, your own DMF as DB.SCHEMA.NAME, or a name for the metric in sql.
	Metric sqltext.Name `yaml:"metric" jsonschema:"required"`
	// The column to measure.
	Column sqltext.Ident `yaml:"column"`
	// The columns, for a metric that takes several.
	Columns []sqltext.Ident `yaml:"columns"`
	// For ACCEPTED_VALUES, the condition that good rows meet, such as STATUS IN ('new', 'paid').
	Accept SQL `yaml:"accept"`
	// The other table, for a metric that compares two.
	References *Reference `yaml:"references"`
	// A metric of your own: an aggregate such as SUM(TOTAL), or a SELECT from {table} that gives one number.
	SQL SQL `yaml:"sql"`
	// A condition on the rows to look at.
	Where SQL `yaml:"where"`
	// Look only at rows this recent, by the check's timestamp. 0 overrides the check's window.
	Window Duration `yaml:"window"`
	// Measure and judge each combination of these columns' values by itself. The values appear in results and alerts.
	GroupBy []sqltext.Ident `yaml:"group_by" json:",omitempty"`
	// Leave out the tables that lack one of the rule's columns.
	IfColumnExists bool `yaml:"if_column_exists" json:",omitempty"`
	// What a good value is, such as VALUE < 5 AND VALUE >= 0, or VALUE < 12h for FRESHNESS.
	Expect Expectation `yaml:"expect"`
	// Fail when the value is out of line with its history.
	Anomaly bool `yaml:"anomaly"`
	// How readily a value counts as an anomaly.
	Sensitivity string `yaml:"sensitivity" jsonschema:"default=medium,enum=low,enum=medium,enum=high"`
	// A warn rule that fails alerts as a warning, and leaves the exit status 0.
	Severity string `yaml:"severity" jsonschema:"default=error,enum=warn,enum=error"`
	// Who answers for the rule, if not the check's owner.
	Owner string `yaml:"owner" json:",omitempty"`
	// When to hold back this rule's alerts, such as until 2026-03-31.
	Quiet []QuietWindow `yaml:"quiet" json:",omitempty"`
}

// Reference is the other table of a metric that compares two.
type Reference struct {
	// The table, by default in the checked table's schema.
	Table sqltext.Name `yaml:"table" jsonschema:"required"`
	// Its column, by default named as the rule's.
	Column sqltext.Ident `yaml:"column"`
	// Its columns, by default named as the rule's.
	Columns []sqltext.Ident `yaml:"columns"`
}

func (*Reference) shorthandKey() string { return "table" }

// System returns the name of the rule's system DMF if firn has its definition, and otherwise nothing.
func (r *Rule) System() string {
	if r.SQL != "" || r.Metric.Schema != "" {
		return ""
	}
	return string(r.Metric.Object)
}

// ColumnKinds lists the types that the rule's columns may have. Nil allows any.
func (r *Rule) ColumnKinds() []sqltext.Kind { return r.signature().kinds }

func (r *Rule) signature() signature {
	switch {
	case r.SQL != "":
		return signature{most: manyColumns}
	case r.System() == "":
		return signature{least: 1, most: manyColumns}
	default:
		return systemMetrics[r.System()]
	}
}

// resolve leaves the columns in Columns, and the check's owner, where and window in the rule's.
func (r *Rule) resolve(check *Check, at place) {
	if r.Expect.IsZero() && !r.Anomaly && !at.key("anomaly").unread() {
		at.key("expect").mistake("is required, as in expect: VALUE = 0, unless the rule has anomaly: true")
	}
	if at.key("sensitivity").given() && !r.Anomaly {
		at.key("anomaly").mistake("must be true for sensitivity to have an effect")
	}
	r.Owner = cmp.Or(r.Owner, check.Owner)
	r.Columns = oneOrMany(r.Column, r.Columns, at)
	if !r.resolveMetric(at.key("metric")) {
		return
	}
	r.checkArguments(at)
	r.checkGrouping(at.key("group_by"))
	if r.IfColumnExists && len(r.Columns)+len(r.GroupBy) == 0 {
		at.key("if_column_exists").mistake("needs a column to look for: give the rule column, columns or group_by")
	}
	if r.Expect.HasDurations() && r.SQL == "" && !r.signature().seconds {
		at.key("expect").mistake("has a length of time, but %s does not count seconds: write a plain number", r.Metric.Display())
	}
	if parameter, body, isLambda := r.Accept.cutLambda(); isLambda && len(r.Columns) == 1 {
		r.Accept = body
		if parameter != r.Columns[0] {
			name := r.Columns[0].Display()
			at.key("accept").mistake("must call the column by its name, %s, as in accept: %s > 0", name, name)
		}
	}

	name, sig := r.Metric.Display(), r.signature()
	if !r.readsRows() {
		if r.Where != "" || r.Window.Duration > 0 {
			at.key("metric").mistake("%s describes the whole table here, so it takes no where or window", name)
		}
		return
	}
	r.Where = check.Where.And(r.Where)
	if r.Window.Duration > 0 && check.Timestamp == "" {
		at.key("window").mistake("needs timestamp on the check: name the column that says when a row arrived")
	}
	if !at.key("window").given() && !sig.allTime {
		r.Window = check.Window
	}
}

// readsRows is false for a metric that comes from the table's metadata.
func (r *Rule) readsRows() bool {
	return !r.signature().metadata && (r.System() != "FRESHNESS" || len(r.Columns) > 0)
}

func (r *Rule) resolveMetric(at place) (known bool) {
	_, known = systemMetrics[string(r.Metric.Object)]
	if known && r.Metric.DB == "SNOWFLAKE" && r.Metric.Schema == "CORE" {
		r.Metric = sqltext.Name{Object: r.Metric.Object}
	}
	switch {
	case r.SQL != "" && (known || r.Metric.Schema != ""):
		at.mistake("give a metric in sql a plain name of its own, such as NEGATIVE_TOTALS")
	case r.Metric.Schema != "" && r.Metric.DB == "":
		at.mistake("name a DMF in full, as DB.SCHEMA.NAME")
	case r.SQL == "" && r.Metric.Schema == "" && !known:
		at.mistake("unknown metric %s; %s (name another DMF in full, or define your own with sql)",
			r.Metric.Display(), suggest(string(r.Metric.Object), slices.Sorted(maps.Keys(systemMetrics))))
	default:
		return true
	}
	return false
}

func (r *Rule) checkArguments(at place) {
	name, sig := r.Metric.Display(), r.signature()
	switch n := len(r.Columns); {
	case n < sig.least && !at.key("columns").unread():
		at.key("column").mistake("is required by %s", name)
	case n > 0 && r.System() == "ROW_COUNT":
		at.key("column").mistake("ROW_COUNT measures the table: remove the column, or give it to the check as timestamp to learn from the table's past")
	case n > 0 && sig.most == 0:
		at.key("column").mistake("%s measures the table: remove the column", name)
	case n > sig.most:
		at.key("columns").mistake("%s takes one column: write a rule for each", name)
	}

	if accepts := strings.HasPrefix(r.System(), "ACCEPTED_VALUES"); accepts && r.Accept == "" {
		at.key("accept").mistake("is required by %s, as in accept: STATUS IN ('new', 'paid')", name)
	} else if !accepts && r.Accept != "" {
		at.key("accept").mistake("is only for ACCEPTED_VALUES and ACCEPTED_VALUES_PERCENT")
	}
	if r.SQL.IsQuery() && !r.SQL.NamesTable() && (r.Where != "" || r.Window.Duration > 0) {
		at.key("sql").mistake("must select from {table} for where and window to apply")
	}

	other := at.key("references")
	ownDMF := r.Metric.Schema != ""
	switch {
	case r.References == nil && sig.compares:
		other.mistake("is required by %s, as in references: {table: CUSTOMERS, column: ID}", name)
	case r.References == nil:
	case !sig.compares && !ownDMF:
		other.mistake("%s reads one table: remove it", name)
	default:
		r.References.Columns = oneOrMany(r.References.Column, r.References.Columns, other)
		if r.References.Columns == nil {
			r.References.Columns = r.Columns
		}
		if !ownDMF && sig.least > 0 && len(r.Columns) > 0 && len(r.References.Columns) != len(r.Columns) {
			other.mistake("must have as many columns as the rule, %d", len(r.Columns))
		}
	}
}

func oneOrMany(one sqltext.Ident, many []sqltext.Ident, at place) []sqltext.Ident {
	if one == "" {
		return many
	}
	if many != nil {
		at.key("columns").mistake("give column or columns, not both")
	}
	return []sqltext.Ident{one}
}

// unread reports whether the value here was mistyped, which has been reported.
func (p place) unread() bool { return slices.Contains(p.found.unread, p.path) }
