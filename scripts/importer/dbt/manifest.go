package dbt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// manifest is what firn reads of https://schemas.getdbt.com/dbt/manifest/v12.json, and of the versions before.
type manifest struct {
	Metadata struct {
		Schema  string `json:"dbt_schema_version"`
		Adapter string `json:"adapter_type"`
	}
	Nodes     map[string]*node
	Sources   map[string]*node
	UnitTests map[string]*node `json:"unit_tests"`
	Groups    map[string]struct {
		Name  string
		Owner any
	}
}

// A node is a model, seed, snapshot, source or test.
type node struct {
	ResourceType string `json:"resource_type"`
	Package      string `json:"package_name"`
	Name         string
	Version      any
	Latest       any `json:"latest_version"`
	Group        string
	Meta         meta
	Columns      map[string]struct {
		Meta   meta
		Config struct{ Meta meta }
	}
	Config    settings
	DependsOn struct{ Macros, Nodes []string } `json:"depends_on"`

	Database, Schema, Alias string
	Relation                string `json:"relation_name"`

	// Of a source.
	Source        string `json:"source_name"`
	SourceMeta    meta   `json:"source_meta"`
	Identifier    string
	Quoting       quoting
	Freshness     freshness
	LoadedAtField string `json:"loaded_at_field"`
	LoadedAtQuery string `json:"loaded_at_query"`

	// Of a test. A singular one has no Generic.
	Generic *struct {
		Name, Namespace string
		Kwargs          map[string]any
	} `json:"test_metadata"`
	ColumnName   string `json:"column_name"`
	Attached     string `json:"attached_node"`
	CompiledCode string `json:"compiled_code"`
	CompiledSQL  string `json:"compiled_sql"` // before dbt 1.3
}

type settings struct {
	Enabled      *bool
	Materialized string
	Group        string
	Meta         meta
	Quoting      quoting

	Freshness     freshness
	LoadedAtField string `json:"loaded_at_field"`
	LoadedAtQuery string `json:"loaded_at_query"`

	Severity, Where string
	Limit           json.Number
	FailCalc        string `json:"fail_calc"`
	WarnIf          string `json:"warn_if"`
	ErrorIf         string `json:"error_if"`
}

type meta struct{ Owner any }

type quoting struct{ Database, Schema, Identifier bool }

func parse(text []byte) (*manifest, error) {
	const wayOut = "give target/manifest.json, which `dbt compile` writes"
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.UseNumber()
	var m manifest
	if err := decoder.Decode(&m); err != nil {
		return nil, fmt.Errorf("it is not a dbt manifest (%w): %s", err, wayOut)
	}
	if m.Nodes == nil && m.Sources == nil || m.Metadata.Schema != "" && !strings.Contains(m.Metadata.Schema, "manifest") {
		return nil, errors.New("it is not a dbt manifest: " + wayOut)
	}
	return &m, nil
}

// inOrder lists nodes by their ids, so that one project always gives one file.
func inOrder(nodes map[string]*node) (list []*node) {
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		if nodes[id] != nil {
			list = append(list, nodes[id])
		}
	}
	return list
}

func (m *manifest) node(id string) *node { return cmp.Or(m.Nodes[id], m.Sources[id]) }

func (m *manifest) dependencies(n *node) (list []*node) {
	for _, id := range n.DependsOn.Nodes {
		if dependency := m.node(id); dependency != nil {
			list = append(list, dependency)
		}
	}
	return list
}

func (n *node) enabled() bool { return n.Config.Enabled == nil || *n.Config.Enabled }

// label names a node as dbt's own output does.
func (n *node) label() string {
	if n.Source != "" {
		return "freshness of " + n.Source + "." + n.Name
	}
	return n.Name
}

// owner is whom a node's meta names or, failing that, whom its group belongs to.
func (m *manifest) owner(n *node) string {
	owner := ownerName(n.Config.Meta.Owner, n.Meta.Owner, n.SourceMeta.Owner)
	for _, id := range slices.Sorted(maps.Keys(m.Groups)) {
		if group := m.Groups[id]; owner == "" && group.Name == cmp.Or(n.Config.Group, n.Group) {
			owner = cmp.Or(ownerName(group.Owner), group.Name)
		}
	}
	return owner
}

// testOwner is whom a test names, or else the column that it is on.
func testOwner(test, model *node) string {
	column := model.Columns[strings.Trim(test.ColumnName, `"`)]
	return ownerName(test.Config.Meta.Owner, test.Meta.Owner, column.Config.Meta.Owner, column.Meta.Owner)
}

// ownerName is the first name in some values, each of which is text, a list, or a name and an email address.
func ownerName(values ...any) (name string) {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			name = cmp.Or(name, oneLine(v))
		case []any:
			name = cmp.Or(name, ownerName(v...))
		case map[string]any:
			name = cmp.Or(name, ownerName(v["name"], v["email"]))
		}
	}
	return name
}
