package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// jinja finds what dbt would render before it ran the test. The manifest has arguments as they were written.
var jinja = regexp.MustCompile(`\{[{%]|^\s*(var|env_var|ref|source|doc)\s*\(`)

// arguments hands out those of a generic test. It keeps the first error, so that a translation reads straight through.
type arguments struct {
	manifest *manifest
	test     *node
	left     map[string]any
	err      error
}

func (m *manifest) arguments(test *node) *arguments {
	a := &arguments{manifest: m, test: test, left: map[string]any{"column_name": test.ColumnName}}
	maps.Copy(a.left, test.Generic.Kwargs)
	delete(a.left, "model")
	maps.DeleteFunc(a.left, func(_ string, value any) bool { return value == nil || value == "" })
	return a
}

// done reports the first error, or an argument that nothing took, since that may change what the test means.
func (a *arguments) done() error {
	if a.err == nil && len(a.left) > 0 {
		return fmt.Errorf("firn has no counterpart of its argument %s", slices.Min(slices.Collect(maps.Keys(a.left))))
	}
	return a.err
}

func (a *arguments) fail(err error) { a.err = cmp.Or(a.err, err) }

func (a *arguments) has(key string) bool { return a.left[key] != nil }

func (a *arguments) take(key string) any {
	value := a.left[key]
	delete(a.left, key)
	if value == nil {
		a.fail(errors.New("it has no " + key))
	}
	return value
}

// render writes a value as Jinja would.
func (a *arguments) render(key string, value any) string {
	switch v := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	case []any, map[string]any:
		a.fail(errors.New("its " + key + " is not a single value"))
	}
	text := fmt.Sprint(value)
	if jinja.MatchString(text) {
		a.fail(errors.New("its " + key + " holds Jinja"))
	}
	return text
}

func (a *arguments) clean(key, text string) string {
	sql, err := clean(key, text)
	a.fail(err)
	return sql
}

// sql takes an argument that dbt pastes into its SQL.
func (a *arguments) sql(key string) string { return a.clean(key, a.render(key, a.take(key))) }

func (a *arguments) sqlOr(key, otherwise string) string {
	if !a.has(key) {
		return otherwise
	}
	return a.sql(key)
}

func (a *arguments) flag(key string, otherwise bool) bool {
	if !a.has(key) {
		return otherwise
	}
	value, ok := a.take(key).(bool)
	if !ok {
		a.fail(errors.New("its " + key + " is neither true nor false"))
	}
	return value
}

func (a *arguments) expression(key string) expression {
	sql := a.sql(key)
	if !a.manifest.forSnowflake() {
		sql = strings.ReplaceAll(sql, "`", `"`)
	}
	return expression(sql)
}

// list takes a list whose items dbt pastes into its SQL, each between the given quotes and with nothing escaped.
func (a *arguments) list(key, quote string) (items []string) {
	values, ok := a.take(key).([]any)
	if !ok {
		a.fail(errors.New("its " + key + " is not a list"))
	}
	for _, value := range values {
		items = append(items, a.clean(key, quote+a.render(key, value)+quote))
	}
	return items
}

// values is the list of an accepted_values test, as IN takes it.
func (a *arguments) values() string {
	quote := ""
	if a.flag("quote", true) {
		quote = "'"
	}
	values := a.list("values", quote)
	if len(values) == 0 {
		a.fail(errors.New("it has no values"))
	}
	return "(" + strings.Join(values, ", ") + ")"
}

func (a *arguments) groups() []string {
	if !a.has("group_by_columns") {
		return nil
	}
	return a.list("group_by_columns", "")
}

// table takes a call of ref or source, or a table's full name.
func (a *arguments) table(key string) sqltext.Name {
	text := fmt.Sprint(a.take(key))
	// dbt pastes the text after FROM, so anything around the call, such as a WHERE, changes the test.
	isCall := refOrSource.FindString(text) == strings.Trim(text, "{} \t\r\n")
	if n := a.manifest.find(a.test, text); n != nil && isCall {
		name, err := a.manifest.table(n)
		a.fail(err)
		return name
	}
	name, err := sqltext.ParseName(text)
	if err != nil || name.DB == "" {
		a.fail(fmt.Errorf("the manifest does not say which table %s is", text))
	}
	return name
}
