package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

func (m *manifest) forSnowflake() bool { return cmp.Or(m.Metadata.Adapter, "snowflake") == "snowflake" }

// table is the name by which Snowflake knows a model, seed, snapshot or source.
func (m *manifest) table(n *node) (sqltext.Name, error) {
	if n.Config.Materialized == "ephemeral" {
		return sqltext.Name{}, fmt.Errorf("the model %s is ephemeral, so Snowflake has no table for it", n.Name)
	}
	// This is the text that dbt sends, with the project's quoting. Other adapters quote every name, which Snowflake's does not.
	if name, err := sqltext.ParseName(n.Relation); err == nil && m.forSnowflake() {
		return name, nil
	}
	return sqltext.Name{
		DB:     resolve(n.Database, n.Quoting.Database || n.Config.Quoting.Database),
		Schema: resolve(n.Schema, n.Quoting.Schema || n.Config.Quoting.Schema),
		Object: resolve(cmp.Or(n.Identifier, n.Alias, n.Name), n.Quoting.Identifier || n.Config.Quoting.Identifier),
	}, nil
}

// resolve keeps the case of a name that is quoted, or that could not be written without quotes.
func resolve(part string, quoted bool) sqltext.Ident {
	if name, err := sqltext.ParseIdent(part); err == nil && !quoted {
		return name
	}
	return sqltext.Ident(part)
}

var (
	refOrSource = regexp.MustCompile(`\b(ref|source)\s*\(\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"]\s*)?([^)]*)\)`)
	refVersion  = regexp.MustCompile(`\bv(?:ersion)?\s*=\s*['"]?([\w.]+)`)
)

// find is the node that a test means by a call of ref or source, or nil.
func (m *manifest) find(test *node, call string) *node {
	match := refOrSource.FindStringSubmatch(call)
	if match == nil {
		return nil
	}
	function, scope, name := match[1], match[2], match[3]
	if name == "" {
		scope, name = "", scope
	}
	version := refVersion.FindStringSubmatch(match[4])
	candidates := slices.DeleteFunc(m.dependencies(test), func(n *node) bool {
		if function == "source" {
			return n.Name != name || n.Source != scope
		}
		return n.Name != name || n.Source != "" || scope != "" && n.Package != scope
	})
	for _, n := range candidates {
		wanted := fmt.Sprint(n.Latest)
		if version != nil {
			wanted = version[1]
		}
		if len(candidates) == 1 || fmt.Sprint(n.Version) == wanted {
			return n
		}
	}
	return nil
}

// subject is the node that a test is about. For a singular test that is the first table that it reads.
func (m *manifest) subject(test *node) (*node, error) {
	if attached := m.node(test.Attached); attached != nil {
		return attached, nil
	}
	dependencies := m.dependencies(test)
	if test.Generic != nil {
		call, _ := test.Generic.Kwargs["model"].(string)
		if found := m.find(test, call); found != nil {
			return found, nil
		}
		if len(dependencies) != 1 {
			return nil, errors.New("the manifest does not say which model it is on")
		}
	}
	if len(dependencies) == 0 {
		return nil, errors.New("it reads no model or source, and a rule belongs to a table")
	}
	stored := slices.IndexFunc(dependencies, func(n *node) bool { return n.Config.Materialized != "ephemeral" })
	return dependencies[max(0, stored)], nil
}

// An expression is what a test has for a column. dbt pastes it into SQL, so it need not be a name.
type expression string

// column is the name that the expression is, or nothing.
func (e expression) column() sqltext.Ident {
	name, _ := sqltext.ParseIdent(string(e))
	return name
}

var notInMetric = regexp.MustCompile(`[^A-Z0-9_]+`)

// metricName makes a name for a metric of one's own. Its prefix keeps it apart from Snowflake's.
func metricName(test string) sqltext.Ident {
	name := "DBT_" + strings.Trim(notInMetric.ReplaceAllString(strings.ToUpper(test), "_"), "_")
	return sqltext.Ident(name[:min(len(name), sqltext.MaxIdentLength)])
}
