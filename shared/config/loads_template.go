package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Template names a record's table. It is a subset of Go's template syntax, since
// running text/template for each record would cost more than all the other work.
type Template struct {
	// Literals stand around the placeholders, so there is one more of them.
	Literals     []string
	Placeholders []Placeholder
}

// Placeholder is the part of a table's name that comes from a field.
type Placeholder struct {
	Field string
	// Fallback stands in for a field that the record lacks.
	Fallback string
	// Layout, if set, writes the field as a time in UTC.
	Layout string
}

var placeholder = regexp.MustCompile(
	`\{\{\s*(?:\.([^\s{}"|()]+)|or\s+\.([^\s{}"|()]+)\s+"([^"\\]+)"|\.([^\s{}"|()]+)\.Format\s+"([^"\\]+)")\s*\}\}`)

// ParseTemplate reads a template. A plain name is one with no placeholder.
func ParseTemplate(text string) (Template, error) {
	if text == "" {
		return Template{}, errors.New("the table has no name")
	}
	t := Template{Literals: placeholder.Split(text, -1)}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		t.Placeholders = append(t.Placeholders, Placeholder{Field: match[1] + match[2] + match[4], Fallback: match[3], Layout: match[5]})
	}
	if rest := strings.Join(t.Literals, " "); strings.Contains(rest, "{{") || strings.Contains(rest, "}}") {
		return Template{}, fmt.Errorf(
			`%q is not a table template: write {{.field}}, {{or .field "fallback"}} or {{.field.Format "2006_01"}}`, text)
	}
	return t, nil
}
