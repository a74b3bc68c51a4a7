package dbt

import (
	"errors"

	"firn/shared/sqltext"
)

// relationships pastes the conditions of relationships_where as dbt_utils does, without brackets.
func relationships(a *arguments) measure {
	child := a.expression("column_name")
	parent := a.expression("field")
	other := a.table("to")
	var m measure
	if parent.column() != "" && !a.has("from_condition") && !a.has("to_condition") {
		to := &reference{Table: other, Column: parent.column()}
		m.system = onColumn(child, rule{Metric: "REFERENTIAL_INTEGRITY_COUNT", References: to})
	}
	m.count = fill(`
		SELECT COUNT(*)
		FROM (SELECT {child} AS _KEY FROM {table} WHERE ({child}) IS NOT NULL AND {from_condition}) C
		LEFT JOIN (SELECT {parent} AS _KEY FROM {other} WHERE ({parent}) IS NOT NULL AND {to_condition}) P ON P._KEY = C._KEY
		WHERE P._KEY IS NULL`, sqltext.Parts{
		"child": string(child), "parent": string(parent), "other": other,
		"from_condition": a.sqlOr("from_condition", "TRUE"), "to_condition": a.sqlOr("to_condition", "TRUE"),
	})
	return m
}

func equalRowCount(a *arguments) measure {
	return rowCounts(a, "VALUE = 0", "SELECT ABS(COUNT(*) - (SELECT COUNT(*) FROM {other})) FROM {table}")
}

// fewerRowsThan counts the surplus rows, and equal counts as one.
func fewerRowsThan(a *arguments) measure {
	return rowCounts(a, "VALUE < 0", `
		SELECT CASE WHEN _SURPLUS = 0 THEN 1 ELSE GREATEST(_SURPLUS, 0) END
		FROM (SELECT COUNT(*) - (SELECT COUNT(*) FROM {other}) AS _SURPLUS FROM {table})`)
}

func rowCounts(a *arguments, passes, count string) measure {
	if len(a.groups()) > 0 {
		a.fail(errors.New("firn compares whole tables, not group_by_columns"))
	}
	other := a.table("compare_model")
	return measure{
		count:  fill(count, sqltext.Parts{"other": other}),
		system: rule{Metric: "ROW_COUNT_DIFFERENCE", References: &reference{Table: other}},
		passes: passes,
	}
}
