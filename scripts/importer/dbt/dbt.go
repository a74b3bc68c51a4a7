// Package dbt turns the tests of a dbt project into the checks of a firn.yaml.
//
// A rule fails when its test would. A test that no rule can match is listed, and left out. docs/dbt.md has the rules.
package dbt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/scripts/console"
	"firn/shared/sqltext"
)

const header = `# Imported from dbt. docs/dbt.md says how to go on.
# Checks run every hour unless quality.schedule says otherwise, and need a quality.role that can read these tables.

`

// Imported is a valid firn.yaml, and what it could not say.
type Imported struct {
	Config string `json:"config"`
	Notes  []Note `json:"notes"`
}

// Note is about one test, or one source's freshness.
type Note struct {
	Test string `json:"test"`
	// Carried is true if firn.yaml has the test, but firn treats it differently.
	Carried bool   `json:"carried"`
	Reason  string `json:"reason"`
}

// A translation is the rules for one test, and any way in which they differ from it.
type translation struct {
	check
	difference string
}

// Import reads a manifest.json.
func Import(text []byte) (*Imported, error) {
	m, err := parse(text)
	if err != nil {
		return nil, err
	}
	checks := map[sqltext.Name]*check{}
	notes := []Note{}
	add := func(n *node, translate func(*node) (translation, error)) {
		t, err := translate(n)
		if err == nil {
			err = draft{Checks: []*check{&t.check}}.validate()
		}
		switch {
		case err != nil:
			notes = append(notes, Note{Test: n.label(), Reason: err.Error()})
			return
		case t.difference != "":
			notes = append(notes, Note{Test: n.label(), Carried: true, Reason: t.difference})
		}
		if checks[t.Table] == nil {
			checks[t.Table] = &check{Table: t.Table, Owner: t.Owner}
		}
		checks[t.Table].merge(t.check)
	}
	for _, source := range inOrder(m.Sources) {
		if source.enabled() && source.freshness().isSet() {
			add(source, m.translateFreshness)
		}
	}
	for _, n := range inOrder(m.Nodes) {
		if n.ResourceType == "test" && n.enabled() {
			add(n, m.translateTest)
		}
	}
	for _, n := range inOrder(m.UnitTests) {
		notes = append(notes, Note{Test: n.label(), Reason: "a unit test runs on made-up rows, not on a table"})
	}
	if len(checks) == 0 {
		return nil, errors.New(strings.TrimSpace("it has no test or source freshness that can be imported\n" + Describe(notes)))
	}

	d := draft{Checks: slices.SortedFunc(maps.Values(checks), func(a, b *check) int {
		return a.Table.Compare(b.Table)
	})}
	if err := d.validate(); err != nil {
		return nil, fmt.Errorf("its tests do not make one firn.yaml: %w", err)
	}
	config := header + d.String()
	if len(notes) > 0 {
		config += "\n## " + strings.ReplaceAll(Describe(notes), "\n", "\n## ") + "\n"
	}
	return &Imported{Config: config, Notes: notes}, nil
}

// Describe lists notes for people.
func Describe(notes []Note) string {
	var left, carried []string
	for _, note := range notes {
		line := "  " + oneLine(note.Test+": "+note.Reason)
		if note.Carried {
			carried = append(carried, line)
		} else {
			left = append(left, line)
		}
	}
	return strings.Join(slices.Concat(titled("Not carried over:", left), titled("Carried over, with a difference:", carried)), "\n")
}

func titled(title string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{title}, lines...)
}

// oneLine leaves nothing in a text that would end a comment in YAML, or steer a terminal.
func oneLine(text string) string { return console.Clean(strings.Join(strings.Fields(text), " ")) }
