package column

import (
	"slices"
	"strings"
	"unicode"
)

// Fields is the set of fields that a setting names. It knows each by its column, so userId, user_id and "User ID" are one field.
type Fields struct {
	name    func(path string) string
	entries map[string][]string // by column
}

// NewFields makes a set of dotted paths. name gives a path's column.
func NewFields(name func(path string) string, paths []string) Fields {
	f := Fields{name: name, entries: map[string][]string{}}
	for _, path := range paths {
		f.entries[name(path)] = append(f.entries[name(path)], path)
	}
	return f
}

// Empty reports whether the set has no field.
func (f Fields) Empty() bool { return len(f.entries) == 0 }

// Has reports whether a column has the name of one of the fields.
func (f Fields) Has(column string) bool { return len(f.entries[column]) > 0 }

// Entry returns the entry that is most like a field, of those that name it. An entry does not name a field if it is
// more like one of the field's twins, or has symbols that the field lacks: "Margin %" never names Margin.
func (f Fields) Entry(field string, twins []string) (best string, found bool) {
	if f.Empty() {
		return "", false
	}
	for _, entry := range f.entries[f.name(unescape(field))] {
		like := likeness(entry, field)
		namesTwin := slices.ContainsFunc(twins, func(twin string) bool { return likeness(entry, twin) > like })
		if namesTwin || like == unlike && symbols(entry) != "" {
			continue
		}
		if !found || like > likeness(best, field) {
			best, found = entry, true
		}
	}
	return best, found
}

// Names reports whether the set has an [Fields.Entry] for a field.
func (f Fields) Names(field string, twins []string) bool {
	_, found := f.Entry(field, twins)
	return found
}

// Inside reports whether a path lies inside one of the fields. It looks at each level, since a key or a CSV header may hold dots.
func (f Fields) Inside(path string) bool {
	if f.Empty() {
		return false
	}
	for i := range min(len(path), MaxNameBytes) {
		if path[i] == '.' && strings.Trim(path[i:], ". ") != "" && f.Names(path[:i], nil) {
			return true
		}
	}
	return false
}

// Covers reports whether a path is one of the fields, or lies inside one.
func (f Fields) Covers(path string) bool { return !f.Empty() && (f.Names(path, nil) || f.Inside(path)) }

// Within reports whether an array or object in a column may hold one of the fields.
func (f Fields) Within(column string) bool {
	for name := range f.entries {
		if strings.HasPrefix(name, column+"_") {
			return true
		}
	}
	return false
}

// The degrees to which two fields with one column's name are alike.
const (
	unlike = iota
	sameSymbols
	sameButForCase
	identical
)

func likeness(a, b string) int {
	switch {
	case a == b:
		return identical
	case strings.EqualFold(strings.TrimSpace(unescape(a)), strings.TrimSpace(unescape(b))):
		return sameButForCase
	case symbols(a) == symbols(b):
		return sameSymbols
	}
	return unlike
}

// MayBeTwins reports whether two fields with one name differ in more than spelling, as Margin and "Margin %" do.
func MayBeTwins(a, b string) bool { return likeness(a, b) == unlike }

// symbols returns the characters of a field that mean something and that a column's name leaves out, such as % and $.
func symbols(field string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSymbol(r) || strings.ContainsRune("%‰#", r) {
			return r
		}
		return -1
	}, unescape(field))
}
