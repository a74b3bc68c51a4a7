package sqltext

import (
	"fmt"
	"strings"
)

// Name is a table, view or stage. Leading parts may be empty; see In. With
// Object empty it names a schema.
type Name struct {
	DB, Schema, Object Ident
}

// ParseName reads OBJECT, SCHEMA.OBJECT or DB.SCHEMA.OBJECT.
func ParseName(text string) (Name, error) {
	parts, err := ParsePath(text)
	if err != nil {
		return Name{}, err
	}
	if len(parts) > 3 {
		return Name{}, fmt.Errorf("%q has %d parts, but a name is at most DB.SCHEMA.OBJECT", text, len(parts))
	}
	parts = append(make([]Ident, 3-len(parts)), parts...)
	return Name{parts[0], parts[1], parts[2]}, nil
}

// ParsePath reads any number of identifiers separated by dots.
func ParsePath(text string) ([]Ident, error) {
	var parts []Ident
	for _, part := range SplitPath(text) {
		ident, err := ParseIdent(part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, ident)
	}
	return parts, nil
}

// SplitPath cuts text at the dots that stand outside double quotes.
func SplitPath(text string) []string {
	var parts []string
	start, quoted := 0, false
	for i, c := range text {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '.' && !quoted:
			parts = append(parts, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// In fills in the database and schema where the name has none.
func (n Name) In(db, schema Ident) Name {
	if n.DB == "" {
		n.DB = db
	}
	if n.Schema == "" {
		n.Schema = schema
	}
	return n
}

// With names another object of the same schema; With("") is the schema itself.
func (n Name) With(object Ident) Name {
	n.Object = object
	return n
}

// String returns the name quoted for SQL.
func (n Name) String() string { return n.join(Ident.String) }

// Display returns the name as people write it.
func (n Name) Display() string { return n.join(Ident.Display) }

// Compare orders names by their Display form.
func (n Name) Compare(other Name) int { return strings.Compare(n.Display(), other.Display()) }

// MarshalText writes the Display form.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.Display()), nil }

// UnmarshalText reads what ParseName does, and the empty text as no name.
func (n *Name) UnmarshalText(text []byte) (err error) {
	*n = (Name{})
	if len(text) > 0 {
		*n, err = ParseName(string(text))
	}
	return err
}

func (n Name) join(format func(Ident) string) string {
	var parts []string
	for _, part := range []Ident{n.DB, n.Schema, n.Object} {
		if part != "" {
			parts = append(parts, format(part))
		}
	}
	return strings.Join(parts, ".")
}
