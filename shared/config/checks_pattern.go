package config

import (
	"fmt"
	"path"
	"strings"

	"firn/shared/sqltext"
)

// TablePattern is a table's name, in whose unquoted schema and table a * stands for any text.
type TablePattern struct {
	sqltext.Name
	// WildSchema and WildTable tell a wildcard from a * in a quoted name.
	WildSchema, WildTable bool
}

// UnmarshalText reads TABLE, SCHEMA.TABLE or DB.SCHEMA.TABLE.
func (p *TablePattern) UnmarshalText(text []byte) error {
	*p = TablePattern{}
	parts := sqltext.SplitPath(string(text))
	for i, part := range parts {
		if strings.HasPrefix(part, `"`) || !strings.Contains(part, "*") {
			continue
		}
		if _, err := sqltext.ParseIdent(strings.ReplaceAll(part, "*", "_")); err != nil {
			return fmt.Errorf("%q is not a pattern: use letters, digits, _, $ and *", part)
		}
		switch len(parts) - i {
		case 1:
			p.WildTable = true
		case 2:
			p.WildSchema = true
		default:
			return fmt.Errorf("%q has a * in its database: write a check for each database", text)
		}
		parts[i] = `"` + strings.ToUpper(part) + `"`
	}
	var err error
	p.Name, err = sqltext.ParseName(strings.Join(parts, "."))
	return err
}

// IsWild reports whether the pattern can match more than one table.
func (p TablePattern) IsWild() bool { return p.WildSchema || p.WildTable }

// Match reports whether a table fits. A part that the pattern lacks fits any.
func (p TablePattern) Match(table sqltext.Name) bool {
	return matchPart(p.DB, false, table.DB) && p.MatchSchema(table.Schema) && matchPart(p.Object, p.WildTable, table.Object)
}

// MatchSchema reports whether a schema of the pattern's database fits.
func (p TablePattern) MatchSchema(schema sqltext.Ident) bool {
	return matchPart(p.Schema, p.WildSchema, schema)
}

func matchPart(pattern sqltext.Ident, wild bool, name sqltext.Ident) bool {
	if !wild {
		return pattern == "" || pattern == name
	}
	// To path.Match a slash is a boundary that * does not cross.
	matched, _ := path.Match(string(pattern), strings.ReplaceAll(string(name), "/", " "))
	return matched
}

// Display returns the pattern as people write it.
func (p TablePattern) Display() string {
	var parts []string
	for i, part := range []sqltext.Ident{p.DB, p.Schema, p.Object} {
		if i == 1 && p.WildSchema || i == 2 && p.WildTable {
			parts = append(parts, string(part))
		} else if part != "" {
			parts = append(parts, part.Display())
		}
	}
	return strings.Join(parts, ".")
}

// MarshalText writes the Display form.
func (p TablePattern) MarshalText() ([]byte, error) { return []byte(p.Display()), nil }
