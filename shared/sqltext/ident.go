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
	*i = ""
	if len(text) > 0 {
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
