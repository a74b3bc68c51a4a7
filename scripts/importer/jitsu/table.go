package jitsu

import (
	"regexp"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/sqltext"
)

const (
	defaultTable = "EVENTS"
	scriptField  = `(?:\$|_|event)((?:\??\.\w+)+)`
)

var (
	// The JavaScript that can be read is one expression: a string, a field, or a template literal over fields.
	scriptString  = regexp.MustCompile(`^(?:return\s+)?(?:'([^'\\{]+)'|"([^"\\{]+)"|` + "`([^`\\\\]+)`" + `|(` + scriptField + `));?$`)
	scriptHole    = regexp.MustCompile(`\$\{\s*` + scriptField + `\s*\}`)
	plainTable    = regexp.MustCompile(`^[\pL\pN_. -]+$`)
	templateHole  = regexp.MustCompile(`\{\{.*?\}\}`)
	bareHole      = regexp.MustCompile(`\{\{\s*(\.[\w.]+)\s*\}\}`)
	notInLiterals = regexp.MustCompile(`[^A-Za-z0-9]`)
)

// table returns the name or template that gives the tables which table_name_template gave.
func (im *importer) table(from *setting) string {
	text := im.text(from)
	if text == "" {
		return defaultTable
	}
	template, missing, ok := asTemplate(text)
	holes := templateHole.FindAllString(template, -1)
	switch {
	case !ok || !isTemplate(template):
		im.leave(from, `ALL EVENTS WILL GO TO THE TABLE %s until you set table. `+
			`It can hold {{.field}}, {{or .field "fallback"}} and {{.field.Format "2006_01"}}, but no code`, defaultTable)
		return defaultTable
	case len(holes) == 0:
		return sqltext.Ident(column.Jitsu.Column(template)).Display()
	case holes[0] == template:
		im.carry(from, nil, "Jitsu skipped an event that lacks the field, and firn quarantines it")
		return template
	}
	var table strings.Builder
	for i, literal := range templateHole.Split(template, -1) {
		table.WriteString(notInLiterals.ReplaceAllString(literal, "_")) // or a dot would name a schema
		if i < len(holes) {
			table.WriteString(bareHole.ReplaceAllString(holes[i], `{{or $1 "`+missing+`"}}`))
		}
	}
	return table.String()
}

// asTemplate returns a Go template, and the word that Jitsu put in a name for a missing field.
func asTemplate(text string) (template, missing string, ok bool) {
	match := scriptString.FindStringSubmatch(text)
	if match == nil {
		return text, "null", strings.Contains(text, "{{") || plainTable.MatchString(text)
	}
	if match[4] != "" {
		match[4] = "${" + match[4] + "}"
	}
	template = strings.ReplaceAll(scriptHole.ReplaceAllString(strings.Join(match[1:5], ""), "{{$1}}"), "?.", ".")
	return template, "undefined", !strings.Contains(template, "${")
}

func isTemplate(text string) bool {
	_, err := config.ParseTemplate(text)
	return err == nil
}
