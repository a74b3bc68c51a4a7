package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// A measure is the ways in which firn can count a test's failures.
type measure struct {
	// count is an aggregate or a query that gives the number that dbt holds against its thresholds.
	count string
	// system does the same with one of Snowflake's metrics. It is empty where none will do, as for an expression.
	system rule
	// If the system metric's value is not that number, passes is the expectation that holds when the number is 0.
	passes string
}

// genericTests translates the tests of dbt and dbt_utils, by package and name.
var genericTests = map[string]func(*arguments) measure{
	"dbt.not_null":                            notNull,
	"dbt.unique":                              unique,
	"dbt.accepted_values":                     func(a *arguments) measure { return listedValues(a, "IN") },
	"dbt.relationships":                       relationships,
	"dbt_utils.accepted_range":                acceptedRange,
	"dbt_utils.at_least_one":                  atLeastOne,
	"dbt_utils.equal_rowcount":                equalRowCount,
	"dbt_utils.expression_is_true":            expressionIsTrue,
	"dbt_utils.fewer_rows_than":               fewerRowsThan,
	"dbt_utils.not_accepted_values":           func(a *arguments) measure { return listedValues(a, "NOT IN") },
	"dbt_utils.not_constant":                  notConstant,
	"dbt_utils.not_empty_string":              notEmptyString,
	"dbt_utils.not_null_proportion":           notNullProportion,
	"dbt_utils.recency":                       recency,
	"dbt_utils.relationships_where":           relationships,
	"dbt_utils.unique_combination_of_columns": uniqueCombination,
}

// fill is sqltext.Fill for a rule's SQL, which is one line and leaves {table} to the checker.
func fill(text string, parts sqltext.Parts) string {
	if strings.Contains(text, "{table}") {
		parts["table"] = "{table}"
	}
	return sqltext.Fill(strings.Join(strings.Fields(text), " "), parts)
}

// onColumn is a system metric, or nothing if the expression is no column.
func onColumn(e expression, r rule) rule {
	r.Column = e.column()
	if r.Column == "" {
		return rule{}
	}
	return r
}

func notNull(a *arguments) measure {
	e := a.expression("column_name")
	return measure{count: "COUNT(*) - COUNT(" + string(e) + ")", system: onColumn(e, rule{Metric: "NULL_COUNT"})}
}

// unique leaves out NULL, which to DUPLICATE_COUNT is a value.
func unique(a *arguments) measure {
	e := a.expression("column_name")
	return measure{
		count: fill(`
			SELECT COUNT(*) FROM (SELECT 1 FROM {table} WHERE ({column}) IS NOT NULL GROUP BY {column} HAVING COUNT(*) > 1)`,
			sqltext.Parts{"column": string(e)}),
		system: onColumn(e, rule{Metric: "DUPLICATE_COUNT", Where: string(e) + " IS NOT NULL"}),
	}
}

// uniqueCombination, unlike unique, takes NULL as a value.
func uniqueCombination(a *arguments) measure {
	quote := ""
	if a.flag("quote_columns", false) {
		quote = `"`
	}
	key := a.list("combination_of_columns", quote)
	if len(key) == 0 {
		a.fail(errors.New("it has no columns"))
	}
	m := having(key, "COUNT(*) > 1")
	var columns []sqltext.Ident
	for _, part := range key {
		column := expression(part).column()
		if column == "" {
			return m
		}
		columns = append(columns, column)
	}
	m.system = rule{Metric: "DUPLICATE_COUNT", Columns: columns}
	return m
}

// listedValues counts values, as dbt does, where ACCEPTED_VALUES counts rows.
func listedValues(a *arguments, operator string) measure {
	e := a.expression("column_name")
	subject := string(e)
	if e.column() == "" {
		subject = "(" + subject + ")"
	}
	condition := subject + " " + operator + " " + a.values()
	m := accepting(e, condition)
	m.count = countRejected("COUNT(DISTINCT %s)", subject, condition)
	m.passes = "VALUE = 0"
	return m
}

func acceptedRange(a *arguments) measure {
	e := a.expression("column_name")
	orEqual := ""
	if a.flag("inclusive", true) {
		orEqual = "="
	}
	var bounds []string
	if a.has("min_value") {
		bounds = append(bounds, string(e)+" >"+orEqual+" "+a.sql("min_value"))
	}
	if a.has("max_value") {
		bounds = append(bounds, string(e)+" <"+orEqual+" "+a.sql("max_value"))
	}
	return accepting(e, cmp.Or(strings.Join(bounds, " AND "), "TRUE"))
}

func expressionIsTrue(a *arguments) measure {
	if !a.has("column_name") {
		return accepting("", a.sql("expression"))
	}
	e := a.expression("column_name")
	return accepting(e, string(e)+" "+a.sql("expression"))
}

func notEmptyString(a *arguments) measure {
	e := a.expression("column_name")
	if a.flag("trim_whitespace", true) {
		return accepting(e, "TRIM("+string(e)+") <> ''")
	}
	return accepting(e, string(e)+" <> ''")
}

// accepting counts the rows for which a condition is false. As in dbt, a NULL passes.
func accepting(e expression, condition string) measure {
	return measure{
		count:  countRejected("COUNT(%s)", "1", condition),
		system: onColumn(e, rule{Metric: "ACCEPTED_VALUES", Accept: condition}),
	}
}

// countRejected aggregates a value of the rows for which a condition is false. An aggregate shares the table's scan,
// but Snowflake documents most subqueries for WHERE clauses only.
func countRejected(aggregate, value, condition string) string {
	if config.SQL(condition).HasSubquery() {
		return "SELECT " + fmt.Sprintf(aggregate, value) + " FROM {table} WHERE NOT (" + condition + ")"
	}
	return fmt.Sprintf(aggregate, "CASE WHEN NOT ("+condition+") THEN "+value+" END")
}

func atLeastOne(a *arguments) measure {
	return having(a.groups(), "COUNT("+a.sql("column_name")+") = 0")
}

func notConstant(a *arguments) measure {
	return having(a.groups(), "COUNT(DISTINCT "+a.sql("column_name")+") = 1")
}

func notNullProportion(a *arguments) measure {
	return having(a.groups(), fill("COUNT({column}) NOT BETWEEN ({least}) * COUNT(*) AND ({most}) * COUNT(*)", sqltext.Parts{
		"column": a.sql("column_name"), "least": a.sql("at_least"), "most": a.sqlOr("at_most", "1"),
	}))
}

// recency is not FRESHNESS, which has no months, and fails on an empty table and on a time in the future.
func recency(a *arguments) measure {
	parts := sqltext.Parts{"field": a.sql("field"), "unit": a.sql("datepart"), "count": a.sql("interval"), "type": "TIMESTAMP_LTZ"}
	if a.flag("ignore_time_component", false) {
		parts["type"] = "DATE"
	}
	return having(a.groups(), fill("MAX({field})::{type} < DATEADD({unit}, -({count}), CURRENT_TIMESTAMP())::{type}", parts))
}

// having counts the groups that meet a condition on aggregates. Without groups, the table is one.
func having(groups []string, condition string) measure {
	if len(groups) == 0 {
		return measure{count: "CASE WHEN " + condition + " THEN 1 ELSE 0 END"}
	}
	return measure{count: fill("SELECT COUNT(*) FROM (SELECT 1 FROM {table} GROUP BY {groups} HAVING {condition})", sqltext.Parts{
		"groups": strings.Join(groups, ", "), "condition": condition,
	})}
}
