package column

import "strings"

// Fields is a set of fields, each known by its column. So userId, user_id and
// "User ID" are one field.
type Fields struct {
	name    func(path string) string
	columns map[string]bool
}

// NewFields makes a set of dotted paths. name gives a path's column.
func NewFields(name func(path string) string, paths []string) Fields {
	f := Fields{name: name, columns: map[string]bool{}}
	for _, path := range paths {
		f.columns[name(path)] = true
	}
	return f
}

// Empty reports whether the set has no field.
func (f Fields) Empty() bool { return len(f.columns) == 0 }

// Has reports whether a column is that of one of the fields.
func (f Fields) Has(column string) bool { return f.columns[column] }

// Covers reports whether a path is one of the fields, or lies inside one. It
// looks at each level, since a key or a CSV header may hold dots itself.
func (f Fields) Covers(path string) bool {
	if f.Empty() {
		return false
	}
	for i := range min(len(path), MaxNameBytes) {
		if path[i] == '.' && f.columns[f.name(path[:i])] {
			return true
		}
	}
	return f.columns[f.name(path)]
}

// Within reports whether an array or object in a column may hold one of the fields.
func (f Fields) Within(column string) bool {
	for name := range f.columns {
		if strings.HasPrefix(name, column+"_") {
			return true
		}
	}
	return false
}
