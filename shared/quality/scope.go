package quality

import (
	"fmt"

	"firn/shared/sqltext"
)

// A scope is the rows of a table that a rule looks at: those that meet both of its conditions.
type scope struct {
	table sqltext.Name
	// selection goes in a WHERE clause. It holds the rule's window, by which Snowflake prunes, and a condition with a
	// subquery, since Snowflake documents IN, EXISTS and correlated subqueries for WHERE clauses only.
	selection string
	// filter goes inside each aggregate, so that rules with different filters still share a scan.
	filter  string
	version string
	grouping
}

func (s *source) whole() scope { return scope{table: s.name, version: s.version()} }

func (s scope) probe(aggregate string) []probe {
	from := scope{table: s.table, selection: s.selection}.filtered()
	return []probe{{expr: aggregate, from: from, filter: s.filter, version: s.version, grouping: s.grouping}}
}

// value is a column within the filter, and NULL outside it.
func (s scope) value(column string) string {
	if s.filter == "" {
		return column
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s END", s.filter, column)
}

// count avoids COUNT_IF, which is NULL when no row matches.
func (s scope) count(condition string) string {
	condition = and(s.filter, condition)
	if condition == "" {
		return "COUNT(*)"
	}
	return fmt.Sprintf("COUNT(CASE WHEN %s THEN 1 END)", condition)
}

func (s scope) percent(condition string) []probe {
	return s.probe(percentOf(s.count(condition), s.count("")))
}

// percentOf divides floats: as NUMBER, one bad row in a billion would round to 0.
func percentOf(part, all string) string {
	return fmt.Sprintf("100 * %s::FLOAT / NULLIF(%s, 0)", part, all)
}

func (s scope) newest(column string) []probe {
	return s.probe(epoch("MAX(" + s.value(column) + ")"))
}

// epoch reads a DATE or TIMESTAMP_NTZ as UTC, the session's zone.
func epoch(moment string) string { return "DATE_PART(EPOCH_SECOND, " + moment + "::TIMESTAMP_LTZ)" }

func (s scope) query(columns string) string {
	query := fmt.Sprintf("SELECT %s FROM %s", columns, s.table)
	if condition := and(s.selection, s.filter); condition != "" {
		query += " WHERE " + condition
	}
	return query
}

func (s scope) where(condition string) scope {
	s.filter = and(s.filter, condition)
	return s
}

func (s scope) rows(condition string) string { return s.where(condition).query("*") }

func (s scope) top(column, direction string) string {
	return fmt.Sprintf("%s ORDER BY %s %s LIMIT 100", s.rows(column+" IS NOT NULL"), column, direction)
}

// filtered is the scope as something to select from.
func (s scope) filtered() string {
	if s.selection == "" && s.filter == "" {
		return s.table.String()
	}
	return "(" + s.query("*") + ")"
}

func and(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " AND " + b
}
