// Package native keeps the data metric functions that are attached to a table equal to its rules, and reads their
// results. It attaches them to run as the checker's role, which is also how it tells its own from other people's.
package native

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// MaxAssociations is Snowflake's limit for an account.
const MaxAssociations = 50_000

// Requirements is what Snowflake asks of the account. No statement tells whether it is met before one fails.
const Requirements = "DMFs need Enterprise Edition, are not available on trial or reader accounts, " +
	"and are limited to 50,000 associations an account"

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

	// rules lists the ids of the rules that want it.
	rules []string
	// The rest is set only for an association that Snowflake lists.
	id, role, status string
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
	function := r.Metric
	switch {
	case r.SQL != "":
		function, a.create, a.Function = t.customFunction(r)
	case r.System() != "":
		function = function.In("SNOWFLAKE", "CORE")
	}
	var more string
	if r.Accept != "" {
		more = fmt.Sprintf(", %s -> %s", r.Columns[0], r.Accept)
	}
	if r.References != nil {
		other := r.References.Table.In(t.Name.DB, t.Name.Schema)
		more = fmt.Sprintf(", TABLE(%s(%s))", other, sqltext.List(r.References.Columns, sqltext.Ident.String))
	}
	a.key = key(function, r.Columns)
	a.On = on(function, r.Columns, more)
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
		arguments = append(arguments, column.Name.String()+" "+kind)
		types = append(types, string(column.Type.Kind))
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
