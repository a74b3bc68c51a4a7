// Package sqltext reads and writes Snowflake's SQL as text: identifiers, names,
// types, literals and statements with named parts. It sends nothing.
package sqltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// MaxIdentLength is Snowflake's limit on an identifier, in characters.
const MaxIdentLength = 255

// Ident is one identifier exactly as Snowflake stores it. It prints quoted, so
// formatting it into SQL with %s is always safe.
type Ident string

var (
	unquotedIdent = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_$]*$`)
	quotedIdent   = regexp.MustCompile(`^"(?:[^"]|"")+"$`)
)

// ParseIdent reads an identifier as it is written in SQL: unquoted text folds
// to upper case and quoted text keeps its case.
func ParseIdent(text string) (Ident, error) {
	var name string
	switch {
	case unquotedIdent.MatchString(text):
		name = strings.ToUpper(text)
	case quotedIdent.MatchString(text):
		name = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	case text == "":
		return "", errors.New("a name is empty")
	default:
		return "", fmt.Errorf("%q is not a Snowflake name: use letters, digits, _ and $, or put it in double quotes", text)
	}
	if utf8.RuneCountInString(name) > MaxIdentLength {
		return "", fmt.Errorf("the name %.20q… is longer than %d characters", name, MaxIdentLength)
	}
	return Ident(name), nil
}

// String returns the identifier quoted for SQL.
func (i Ident) String() string {
	return `"` + strings.ReplaceAll(string(i), `"`, `""`) + `"`
}

// Display returns the identifier as people write it, quoted only where
// ParseIdent would otherwise read another name.
func (i Ident) Display() string {
	if name := string(i); name == "" || unquotedIdent.MatchString(name) && name == strings.ToUpper(name) {
		return name
	}
	return i.String()
}

// MarshalText writes the Display form.
func (i Ident) MarshalText() ([]byte, error) { return []byte(i.Display()), nil }

// UnmarshalText reads what ParseIdent does, and the empty text as no name.
func (i *Ident) UnmarshalText(text []byte) (err error) {
	if *i = ""; len(text) > 0 {
		*i, err = ParseIdent(string(text))
	}
	return err
}

// ByIdent is a map that comes back from JSON as it went. In a plain map,
// encoding/json writes each key as it is, but reads it with UnmarshalText.
type ByIdent[V any] map[Ident]V

// UnmarshalJSON takes each key exactly.
func (m *ByIdent[V]) UnmarshalJSON(data []byte) error {
	var exact map[string]V
	if err := json.Unmarshal(data, &exact); err != nil || exact == nil {
		return err
	}
	*m = ByIdent[V]{}
	for name, value := range exact {
		(*m)[Ident(name)] = value
	}
	return nil
}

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

// MarshalText writes the Display form.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.Display()), nil }

// UnmarshalText reads what ParseName does, and the empty text as no name.
func (n *Name) UnmarshalText(text []byte) (err error) {
	if *n = (Name{}); len(text) > 0 {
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
