package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// translateTest makes rules of a test's arguments if firn knows the test, and otherwise of its compiled SQL.
func (m *manifest) translateTest(test *node) (translation, error) {
	model, err := m.subject(test)
	if err != nil {
		return translation{}, err
	}
	t := translation{check: check{Owner: m.owner(model)}}
	t.Table, err = m.table(model)
	if err != nil {
		return translation{}, err
	}
	levels := thresholds(test.Config)
	base, err := m.fromArguments(test, levels)
	if err != nil {
		base, err = m.fromCompiled(test, err)
		if test.Generic != nil {
			t.difference = "it runs the SQL that dbt compiled, in which any variable or date stays as it was then"
		}
	}
	if err != nil {
		return translation{}, err
	}
	if base.SQL != "" {
		base.Metric = metricName(test.Name)
	}
	if owner := testOwner(test, model); owner != t.Owner {
		base.Owner = owner
	}
	for _, level := range levels {
		r := base
		r.Severity = level.severity
		r.Expect = cmp.Or(base.Expect, level.expectation())
		t.Rules = append(t.Rules, r)
	}
	return t, nil
}

// countsFailures matches the fail_calc of a test that has none of its own, and those that dbt_utils sets.
var countsFailures = regexp.MustCompile(`^(count\(\*\)|((sum|coalesce)\()+(diff_count|row_count_delta)(,[01]|\))+)?$`)

// fromArguments makes the rule of a generic test that firn knows. It sets Expect only where the rule's value is not
// dbt's count of failures, so that the thresholds do not apply to it.
func (m *manifest) fromArguments(test *node, levels []threshold) (rule, error) {
	if test.Generic == nil {
		return rule{}, errors.New("it is a singular test")
	}
	translate := genericTests[test.macro()]
	if translate == nil {
		return rule{}, fmt.Errorf("firn has no counterpart of %s", test.macro())
	}
	if !countsFailures.MatchString(squeeze(test.Config.FailCalc)) {
		return rule{}, errors.New("it has a fail_calc of its own")
	}
	anyFailure := !slices.ContainsFunc(levels, func(t threshold) bool { return !t.isAnyFailure() })
	if test.Config.Limit != "" && (!anyFailure || test.Config.Limit == "0") {
		return rule{}, errors.New("its limit bears on its thresholds")
	}

	a := m.arguments(test)
	found := translate(a)
	where := a.clean("where", a.render("where", test.Config.Where))
	r := rule{SQL: found.count}
	if found.system.Metric != "" && (found.passes == "" || anyFailure) {
		r = found.system
		r.Expect = found.passes
	}
	r.Where = and(where, r.Where)
	return r, a.done()
}

// fromCompiled wraps a test's SQL as dbt does. That SQL already has the test's where.
func (m *manifest) fromCompiled(test *node, why error) (rule, error) {
	if strings.HasPrefix(test.macro(), "elementary.") {
		return rule{}, errors.New("it needs Elementary's own tables: write a rule with anomaly: true, or SCHEMA_CHANGE_COUNT")
	}
	rows, err := m.compiled(test)
	if err != nil {
		return rule{}, err
	}
	if rows == "" {
		return rule{}, fmt.Errorf("%w, and the manifest has no compiled SQL for it: run `dbt compile`, and import again", why)
	}
	if test.Config.Limit != "" {
		rows += " LIMIT " + test.Config.Limit.String()
	}
	count, err := clean("fail_calc", cmp.Or(test.Config.FailCalc, "COUNT(*)"))
	if squeeze(count) != "count(*)" {
		count = "COALESCE(" + count + ", 0)"
	}
	return rule{SQL: "SELECT " + count + " FROM (" + rows + ")"}, err
}

// macro names a generic test with its package. A project may define its own unique, which is then not dbt's.
func (n *node) macro() string {
	if n.Generic == nil {
		return ""
	}
	owner := n.Generic.Namespace
	for _, id := range n.DependsOn.Macros {
		if from, ok := strings.CutSuffix(strings.TrimPrefix(id, "macro."), ".test_"+n.Generic.Name); ok {
			owner = cmp.Or(owner, from)
		}
	}
	return cmp.Or(owner, "dbt") + "." + n.Generic.Name
}

func squeeze(sql string) string { return strings.ToLower(strings.Join(strings.Fields(sql), "")) }

// compiled is a test's compiled SQL, with the tables of another warehouse under their names in Snowflake.
func (m *manifest) compiled(test *node) (string, error) {
	sql := cmp.Or(test.CompiledCode, test.CompiledSQL)
	for _, n := range m.dependencies(test) {
		if name, err := m.table(n); err == nil && n.Relation != "" && !m.forSnowflake() {
			sql = strings.ReplaceAll(sql, n.Relation, name.String())
		}
	}
	return clean("SQL", sql)
}
