package lineage

import (
	"fmt"
	"strings"

	"firn/shared/sqltext"
)

// Ref is an object or one of its columns, each written as Display writes it. The
// object may also be a location, such as s3://bucket/folder/.
type Ref struct{ Object, Column string }

// RefOf names a table, or with a column that is not empty, that column.
func RefOf(table sqltext.Name, column sqltext.Ident) Ref {
	return Ref{table.Display(), column.Display()}
}

// ParseRef reads DB.SCHEMA.OBJECT[.COLUMN] or a location. It lets shorter names
// pass, since integrations have them.
func ParseRef(text string) (Ref, error) {
	if isLocation(text) {
		return Ref{Object: text}, nil
	}
	path, err := sqltext.ParsePath(strings.TrimPrefix(text, "@"))
	if err != nil {
		return Ref{}, err
	}
	parts := make([]string, len(path))
	for i, part := range path {
		parts[i] = part.Display()
	}
	switch {
	case len(parts) > 4:
		return Ref{}, fmt.Errorf("%q has %d parts, but a name is DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN", text, len(parts))
	case len(parts) == 4:
		return Ref{strings.Join(parts[:3], "."), parts[3]}, nil
	default:
		return Ref{Object: strings.Join(parts, ".")}, nil
	}
}

func (r Ref) String() string {
	if r.Column == "" {
		return r.Object
	}
	return r.Object + "." + r.Column
}

// MarshalText writes the String form.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r Ref) whole() Ref { return Ref{Object: r.Object} }

// Places yields a name, and then each that contains it, up to its database.
func (r Ref) Places(yield func(Ref) bool) {
	if r.Column != "" && !yield(r) {
		return
	}
	if !yield(r.whole()) || isLocation(r.Object) {
		return
	}
	quoted := false
	for i := len(r.Object) - 1; i > 0; i-- {
		quoted = quoted != (r.Object[i] == '"')
		if r.Object[i] == '.' && !quoted && !yield(Ref{Object: r.Object[:i]}) {
			return
		}
	}
}

// moved returns the name after one of its places has become another.
func (r Ref) moved(from, to Ref) Ref {
	if from.Column != "" {
		return to
	}
	return Ref{to.Object + r.Object[len(from.Object):], r.Column}
}

func withoutQuotes(name string) string { return strings.ReplaceAll(name, `"`, "") }

// Canonical writes an objectName of ACCESS_HISTORY as Display would, whichever of
// its parts Snowflake put in quotes.
func Canonical(objectName string) string {
	if isPlain(objectName) || isLocation(objectName) {
		return objectName
	}
	parts := sqltext.SplitPath(objectName)
	for i, part := range parts {
		ident, err := sqltext.ParseIdent(part)
		if err != nil {
			ident = sqltext.Ident(part)
		}
		parts[i] = ident.Display()
	}
	return strings.Join(parts, ".")
}

// canonicalColumn is Canonical for a columnName, which is not written as in SQL:
// its case counts even without quotes.
func canonicalColumn(columnName string) string {
	if ident, err := sqltext.ParseIdent(columnName); err == nil && columnName[0] == '"' {
		return ident.Display()
	}
	return sqltext.Ident(columnName).Display()
}

// storedName returns a column's name as Snowflake stores it.
func storedName(column string) string {
	if ident, err := sqltext.ParseIdent(column); err == nil {
		return string(ident)
	}
	return column
}

// isPlain reports whether a name is upper-case words with dots between. Most are, and need no parsing.
func isPlain(name string) bool {
	starts := true
	for _, c := range []byte(name) {
		isLetter := 'A' <= c && c <= 'Z' || c == '_'
		mayFollow := c == '.' || c == '$' || '0' <= c && c <= '9'
		if !isLetter && (starts || !mayFollow) {
			return false
		}
		starts = c == '.'
	}
	return true
}

func isLocation(name string) bool {
	scheme, _, found := strings.Cut(name, "://")
	return found && !strings.Contains(scheme, `"`)
}
