// Package native keeps the data metric functions that are attached to a table equal to its rules, and reads their
// results. It attaches them to run as the checker's role, which is also how it tells its own from other people's.
package native

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// MaxAssociations is Snowflake's limit for an account.
const MaxAssociations = 50_000

// Requirements is what Snowflake asks of the account. No statement tells whether it is met before one fails.
const Requirements = "DMFs need Enterprise Edition, are not available on trial or reader accounts, and are limited to 50,000 associations an account"

const useSQL = "use engine: sql"

// Table is a table as it should be.
type Table struct {
	Name                 sqltext.Name
	Listed, View, Hybrid bool
	Columns              []sqltext.Column
	Rules                []Rule
	// Made is what the last Apply returned.
	Made map[string]Made
	// Role runs the DMFs, and Home is the schema of those that rules define in SQL.
	Role sqltext.Ident
	Home sqltext.Name
}

// Rule is a rule to attach.
type Rule struct {
	*config.Rule
	ID       string
	Schedule config.Schedule
	// OtherColumns are all those of the table that the rule compares with, if any.
	OtherColumns []sqltext.Column
	// Broken, if set, says why the rule does not fit the table. What it has attached is left as it is.
	Broken error
}

// Made is what Snowflake does not reliably tell of an association, but dropping it takes.
type Made struct {
	// On is the DMF with its arguments, as in SNOWFLAKE.CORE.NULL_COUNT ON ("ID").
	On string `json:"on"`
	// Function is the signature of a DMF that was created for it.
	Function string `json:"function,omitempty"`
}

// association is a DMF on a table's columns. Snowflake allows one for each key, whatever its filter.
type association struct {
	Made
	key          string
	create       string
	filter       string
	sensitivity  string // empty without anomaly detection
	expectations map[sqltext.Ident]string

	rules            []string // the wanted one's
	id, role, status string   // the actual one's
	grouped          bool
}

// expectationPrefix marks the expectations that are firn's.
const expectationPrefix = "FIRN_"

func key(function sqltext.Name, columns []sqltext.Ident) string {
	return function.Display() + "(" + sqltext.List(columns, sqltext.Ident.Display) + ")"
}

func on(function sqltext.Name, columns []sqltext.Ident, more string) string {
	return fmt.Sprintf("%s ON (%s%s)", function, sqltext.List(columns, sqltext.Ident.String), more)
}

// association says what the rule asks for.
func (t Table) association(r Rule) *association {
	a := &association{filter: string(r.Where), expectations: map[sqltext.Ident]string{}}
	function, more := r.Metric, ""
	switch {
	case r.SQL != "":
		function, a.create, a.Function = t.customFunction(r)
	case r.System() != "":
		function = function.In("SNOWFLAKE", "CORE")
	}
	if r.Accept != "" {
		more = fmt.Sprintf(", %s -> %s", r.Columns[0], r.Accept)
	}
	if r.References != nil {
		more = fmt.Sprintf(", TABLE(%s(%s))", r.References.Table.In(t.Name.DB, t.Name.Schema), sqltext.List(r.References.Columns, sqltext.Ident.String))
	}
	a.key, a.On = key(function, r.Columns), on(function, r.Columns, more)
	return a
}

// join adds a rule to an association that may serve several.
func (a *association) join(r Rule) {
	a.rules = append(a.rules, r.ID)
	if !r.Expect.IsZero() {
		a.expectations[sqltext.Ident(expectationPrefix+strings.ToUpper(r.ID))] = r.Expect.String()
	}
	// For other metrics Snowflake has no anomaly detection, and firn's own judges the results.
	if r.Anomaly && (r.System() == "ROW_COUNT" || r.System() == "FRESHNESS") {
		a.sensitivity = cmp.Or(a.sensitivity, strings.ToUpper(r.Sensitivity))
	}
}

// customFunction names a DMF after its table and definition, so that an edit makes a new one and none is ever replaced
// while it is attached.
func (t Table) customFunction(r Rule) (name sqltext.Name, create, signature string) {
	var arguments, types []string
	for _, column := range t.columns(r) {
		kind := string(column.Type.Kind)
		if column.Type.Kind == sqltext.Number {
			kind = column.Type.String()
		}
		arguments, types = append(arguments, column.Name.String()+" "+kind), append(types, string(column.Type.Kind))
	}
	body := r.SQL.On("ARG_T")
	if !r.SQL.IsQuery() {
		body = "SELECT " + body + " FROM ARG_T"
	}
	definition := fmt.Sprintf("(ARG_T TABLE(%s)) RETURNS NUMBER AS %s", strings.Join(arguments, ", "), sqltext.Literal(body))
	hash := sha256.Sum256([]byte(t.Name.String() + definition))
	name = t.Home.With(sqltext.Ident(fmt.Sprintf("%.200s_%X", string(r.Metric.Object), hash[:5])))
	return name, fmt.Sprintf("CREATE DATA METRIC FUNCTION IF NOT EXISTS %s%s", name, definition),
		fmt.Sprintf("%s(TABLE(%s))", name, strings.Join(types, ", "))
}

func (t Table) columns(r Rule) (columns []sqltext.Column) {
	for _, name := range r.Columns {
		if i := slices.IndexFunc(t.Columns, func(c sqltext.Column) bool { return c.Name == name }); i >= 0 {
			columns = append(columns, t.Columns[i])
		}
	}
	return columns
}

// refusal says why Snowflake would not attach a rule that the sql engine can run.
func (t Table) refusal(r Rule) error {
	if r.Schedule.String() != t.Rules[0].Schedule.String() {
		return fmt.Errorf("a table's DMFs share one schedule, and an earlier check gives %s: use the same, or %s", t.Rules[0].Schedule, useSQL)
	}
	metric := r.System()
	if t.View && (metric == "TABLE_SIZE_BYTES" || metric == "FRESHNESS" && len(r.Columns) == 0) {
		return errors.New("a view has no size and no time of last change")
	}
	if !r.Accept.IsPlainCondition() {
		return fmt.Errorf("an attached %s accepts only comparisons, AND, OR, NOT, LIKE, IN and IS NULL, and no function or arithmetic: %s",
			metric, useSQL)
	}
	for _, column := range t.columns(r) {
		kind := column.Type.Kind
		differs := func(other sqltext.Column) bool {
			return other.Name == r.References.Columns[0] && other.Type.Kind != kind
		}
		if metric == "SOURCE_TARGET_LAG" && slices.ContainsFunc(r.OtherColumns, differs) {
			return fmt.Errorf("an attached %s needs the same type in both tables, and the other's column is not %s: %s", metric, kind, useSQL)
		}
		standard := slices.Contains([]sqltext.Kind{sqltext.Date, sqltext.Float, sqltext.Number, sqltext.Varchar}, kind) || column.Type.IsTimestamp()
		needsZone := slices.Contains([]string{"FRESHNESS", "FUTURE_TIMESTAMP_COUNT", "ROWS_IN_PAST_HOUR_COUNT"}, metric)
		if metric != "" && metric != "ROW_COUNT_DIFFERENCE" && !standard || needsZone && kind == sqltext.TimestampNTZ {
			return fmt.Errorf("an attached %s does not take a %s column: %s", metric, kind, useSQL)
		}
	}
	return nil
}
