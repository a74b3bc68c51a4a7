package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// metrics defines, attaches and runs data metric functions.
type metrics struct{ *statement }

func (s *statement) metrics() metrics { return metrics{s} }

const (
	kindFunction  = "FUNCTION"
	scheduledTime = "SNOWFLAKE.CORE.DATA_METRIC_SCHEDULED_TIME()"
)

// metricFunction is a data metric function: a scalar query over one or two tables.
type metricFunction struct {
	Tables []metricTable
	Body   string

	kinds      []sqltext.Kind // nil takes any
	attachOnly bool
}

type metricTable struct {
	Name    sqltext.Ident
	Columns []sqltext.Ident
}

// systemFunctions reads ARG, whose first column is X, and REF, whose first is Y. One without a body attaches, but never runs.
// https://docs.snowflake.com/en/user-guide/data-quality-system-dmfs
var systemFunctions = func() map[sqltext.Ident]metricFunction {
	numbers := []sqltext.Kind{sqltext.Number, sqltext.Float}
	zoned := []sqltext.Kind{sqltext.Date, sqltext.TimestampLTZ, sqltext.TimestampTZ}
	standard := slices.Concat(numbers, zoned, []sqltext.Kind{sqltext.TimestampNTZ, sqltext.Varchar})
	text := []sqltext.Kind{sqltext.Varchar}
	const now, copies = scheduledTime, "(SELECT COUNT(*) OVER (PARTITION BY X) AS N FROM ARG WHERE X IS NOT NULL)"
	of := func(kinds []sqltext.Kind, aggregate string) metricFunction {
		return metricFunction{kinds: kinds, Body: "SELECT " + aggregate + " FROM ARG"}
	}
	count := func(condition string) string { return "COALESCE(SUM(IFF(" + condition + ", 1, 0)), 0)" }
	percent := func(condition string) string { return "AVG(IFF(" + condition + ", 100, 0))" }
	attached := func(body string) metricFunction { return metricFunction{Body: body, attachOnly: true} }
	return map[sqltext.Ident]metricFunction{
		"NULL_COUNT": of(standard, "COUNT(*) - COUNT(X)"), "NULL_PERCENT": of(standard, percent("X IS NULL")),
		"NOT_NULL_PERCENT": of(standard, percent("X IS NOT NULL")), "UNIQUE_COUNT": of(standard, "COUNT(DISTINCT X)"),
		"BLANK_COUNT": of(text, count("TRIM(X) = ''")), "BLANK_PERCENT": of(text, percent("TRIM(X) = ''")),
		"AVG": of(numbers, "AVG(X)"), "MIN": of(numbers, "MIN(X)"), "MAX": of(numbers, "MAX(X)"), "SUM": of(numbers, "SUM(X)"),
		"MEDIAN": of(numbers, "MEDIAN(X)"), "STDDEV": of(numbers, "STDDEV_SAMP(X)"), "ZERO_COUNT": of(numbers, count("X = 0")),
		"NEGATIVE_COUNT": of(numbers, count("X < 0")), "NEGATIVE_PERCENT": of(numbers, percent("X < 0")),

		"FRESHNESS":               of(zoned, "DATEDIFF(SECOND, MAX(X), "+now+")"),
		"FUTURE_TIMESTAMP_COUNT":  of(zoned, count("X > "+now)),
		"ROWS_IN_PAST_HOUR_COUNT": of(zoned[1:], count("X BETWEEN DATEADD(HOUR, -1, "+now+") AND "+now)),
		"DUPLICATE_COUNT":         {kinds: standard, Body: "SELECT COUNT(*) FROM (SELECT *, COUNT(*) FROM ARG GROUP BY ALL HAVING COUNT(*) > 1)"},
		"DUPLICATE_PERCENT":       {kinds: standard, Body: "SELECT COALESCE(" + percent("N > 1") + ", 0) FROM " + copies},
		"UNIQUE_PERCENT":          {kinds: standard, Body: "SELECT COALESCE(" + percent("N = 1") + ", 0) FROM " + copies},
		"SOURCE_TARGET_LAG":       {Body: "SELECT DATEDIFF(SECOND, (SELECT MAX(X) FROM ARG), (SELECT MAX(Y) FROM REF))"},

		"ROW_COUNT":                   attached("SELECT COUNT(*) FROM ARG"),
		"ROW_COUNT_DIFFERENCE":        attached("SELECT (SELECT COUNT(*) FROM ARG) - (SELECT COUNT(*) FROM REF)"),
		"ACCEPTED_VALUES":             attached("SELECT " + count("NOT X") + " FROM ARG"),
		"ACCEPTED_VALUES_PERCENT":     attached("SELECT " + percent("NOT X") + " FROM ARG"),
		"REFERENTIAL_INTEGRITY_COUNT": attached("SELECT COUNT(X) FROM ARG WHERE X NOT IN (SELECT Y FROM REF WHERE Y IS NOT NULL)"),
		"SCHEMA_CHANGE_COUNT":         attached(""),
		"TABLE_SIZE_BYTES":            attached(""),
	}
}()

func isSystemFunction(name sqltext.Name) bool {
	return name.DB == "SNOWFLAKE" && name.Schema == "CORE"
}

// metricFunction finds a DMF by its full name.
func (s metrics) metricFunction(name sqltext.Name) (f metricFunction, found bool) {
	if isSystemFunction(name) {
		f, found = systemFunctions[name.Object]
		f.Tables = []metricTable{{"ARG", []sqltext.Ident{"X"}}, {"REF", []sqltext.Ident{"Y"}}}
		return f, found
	}
	o := s.engine.catalog.find(kindFunction, name)
	if o == nil || !s.may(o, "USAGE") {
		return f, false
	}
	dialect.Check(json.Unmarshal([]byte(o.Query), &f))
	return f, true
}

// on writes the function's value for one query in the place of each of its tables.
func (f metricFunction) on(queries []string) string {
	if len(queries) > len(f.Tables) {
		dialect.Fail(dialect.Errorf(939, "22023", "SQL compilation error: too many arguments for the data metric function."))
	}
	tables := make([]string, len(queries))
	for i, query := range queries {
		tables[i] = fmt.Sprintf("%s (%s) AS (%s)", f.Tables[i].Name, sqltext.List(f.Tables[i].Columns, sqltext.Ident.String), query)
	}
	return "WITH " + strings.Join(tables, ", ") + " " + f.Body
}

func (f metricFunction) takes(columns []sqltext.Column) bool {
	return f.kinds == nil || !slices.ContainsFunc(columns, func(c sqltext.Column) bool { return !slices.Contains(f.kinds, c.Type.Kind) })
}

// dataMetricStatement runs a statement if it is about data metric functions.
func (s metrics) dataMetricStatement(c dialect.Cursor) (Result, bool) {
	switch verb := c.Choose("CREATE DATA METRIC FUNCTION", "CREATE OR REPLACE DATA METRIC FUNCTION", "DROP FUNCTION", "SHOW PARAMETERS LIKE", "ALTER"); verb {
	case "":
		return Result{}, false
	case "ALTER":
		return done(), s.alterMetrics(&c)
	case "DROP FUNCTION":
		s.definer().existing(kindFunction, &c, func(o *object, changes change) {
			c.Take(dialect.Parens)
			c.End()
			s.definer().remove(o, changes)
		})
	case "SHOW PARAMETERS LIKE":
		if !strings.EqualFold(c.Take(dialect.String).Text, scheduleProperty) {
			return Result{}, false
		}
		c.Expect("IN TABLE")
		o := s.need(kindTable, s.qualify(kindTable, c.Name()))
		return listing(typeShow, "key, value", []any{scheduleProperty, o.Properties[scheduleProperty]}), true
	default:
		s.createMetricFunction(&c, strings.Contains(verb, "REPLACE"))
	}
	return done(), true
}

func (s metrics) createMetricFunction(c *dialect.Cursor, replace bool) {
	optional, name := c.Accept("IF NOT EXISTS"), s.qualify(kindFunction, c.Name())
	var f metricFunction
	for _, argument := range dialect.Split(c.Take(dialect.Parens).Children) {
		a := dialect.Over(argument)
		table := metricTable{Name: a.Ident()}
		a.Expect("TABLE")
		for _, column := range s.definer().readColumns(a.Take(dialect.Parens).Children) {
			table.Columns = append(table.Columns, column.Name)
		}
		f.Tables = append(f.Tables, table)
	}
	c.Expect("RETURNS NUMBER")
	c.Choose("NOT NULL", "NULL")
	c.Accept("LANGUAGE SQL")
	readProperties(c)
	c.Expect("AS")
	f.Body = "SELECT (" + dialect.Source(dialect.Parse(c.Take(dialect.String).Text)) + ")::NUMBER"
	c.End()
	s.define(false, func(changes change) {
		s.require(s.container(kindFunction, name), "CREATE DATA METRIC FUNCTION")
		if exists := s.engine.catalog.find(kindFunction, name) != nil; exists && optional {
			return
		} else if exists && !replace {
			dialect.Fail(dialect.Errorf(2002, "42710", "SQL compilation error: Object '%s' already exists.", name.Display()))
		}
		o := s.newObject(kindFunction, name)
		o.Query = toJSON(f)
		changes.put(o)
	})
}

// dataMetricCall returns the Snowflake SQL that a call of a DMF, or of a table
// function about DMFs, stands for.
func (s metrics) dataMetricCall(name sqltext.Name, arguments []dialect.Node) (string, bool) {
	switch {
	case name.Schema == "INFORMATION_SCHEMA":
		return s.listAssociations(name.Object, dialect.Named(arguments))
	case isSystemFunction(name) && name.Object == "DATA_METRIC_SCHEDULED_TIME":
		return "CURRENT_TIMESTAMP()", true
	}
	queries := []string{dialect.Source(arguments)}
	if parts := dialect.Split(arguments); len(parts) == 2 && parts[0][0].Kind == dialect.Parens {
		queries = []string{dialect.Source(parts[0]), dialect.Source(parts[1])}
		arguments = parts[0]
	}
	if !dialect.IsQuery(arguments) {
		return "", false
	}
	f, found := s.metricFunction(name.In(s.db, s.schema))
	if !found {
		return "", false
	}
	columns := s.Describe(s.translator().Query(arguments))
	if f.attachOnly || !f.takes(columns) || len(columns) != len(f.Tables[0].Columns) {
		dialect.Fail(dialect.Errorf(1044, "42P13", "SQL compilation error: Invalid argument types for function '%s'", name.Object.Display()))
	}
	return f.on(queries), true
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	dialect.Check(err)
	return string(text)
}
