package sqltext

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
)

// Parts holds the text of a statement's named parts. A value is printed as it
// is, so it must be SQL already: an Ident, Name or Type, a number, the result of
// Literal, or another filled statement.
type Parts map[string]any

// With returns these parts and some more, which win where both have a name.
func (p Parts) With(more Parts) Parts {
	all := make(Parts, len(p)+len(more))
	maps.Copy(all, p)
	maps.Copy(all, more)
	return all
}

var partName = regexp.MustCompile(`\{[a-z][A-Za-z0-9_]*\}`)

// Fill replaces each {name} in a statement with its part, and removes the
// indentation that the Go source gave it. The parts' own text is never searched,
// so a user's braces stay text.
//
// The statement must be firn's own. A name with no part is then a fault in the
// code, and Fill panics.
func Fill(statement string, parts Parts) string {
	return partName.ReplaceAllStringFunc(dedent(statement), func(mark string) string {
		part, ok := parts[mark[1:len(mark)-1]]
		if !ok {
			panic(fmt.Sprintf("sqltext: the statement has no part for %s", mark))
		}
		return fmt.Sprint(part)
	})
}

// dedent drops the tabs that start each line. Statements indent with spaces.
func dedent(statement string) string {
	var text strings.Builder
	for line := range strings.Lines(statement) {
		text.WriteString(strings.TrimLeft(line, "\t"))
	}
	return strings.Trim(text.String(), "\n")
}
