package config

import (
	"slices"

	"firn/shared/column"
)

// The ways in which a load writes.
const (
	Append  = "append"
	Merge   = "merge"
	Replace = "replace"
)

// Marker picks out the records in which a field has one value.
type Marker struct {
	// The field, such as op.
	Field string `yaml:"field" jsonschema:"required"`
	// Its value, such as D or true.
	Is string `yaml:"is" jsonschema:"required"`
}

// DeleteField is the field that marks a delete, or nothing.
func (l *Load) DeleteField() string {
	if l.DeletedWhen == nil {
		return ""
	}
	return l.DeletedWhen.Field
}

// ByUpload reports whether the time of an upload decides what the table holds.
// The same bytes under the same key are then a new file each time they are uploaded.
func (l *Load) ByUpload() bool { return l.Write == Replace || l.Write == Merge && l.OrderBy == "" }

func (l *Load) resolveWrite(at place) {
	l.Key = slices.DeleteFunc(l.Key, func(field string) bool { return field == "" })
	for _, key := range []string{"order_by", "deleted_when"} {
		if l.Write != Merge && at.key(key).given() {
			at.key(key).mistake("has no meaning with write: %s; set write: merge, and a key", l.Write)
		}
	}
	switch {
	case l.Write == Merge && len(l.Key) == 0:
		at.key("write").mistake("merge keeps one row for each key: set key to a field, or to a list of fields")
	case l.Write == Replace && l.Mode == Stream:
		at.key("write").mistake("replace has no meaning with mode: stream, where each message would empty the table: use merge, or batch mode")
	case l.Write == Replace && l.Table.Template != "":
		at.key("write").mistake("replace swaps one table for one file: name a table in place of the template, with a load for each")
	}
	l.checkDecidingFields(at)
}

// checkDecidingFields sees that the fields which decide a record's fate are stored, and that each has one part to play.
func (l *Load) checkDecidingFields(at place) {
	naming := column.Naming(l.Naming)
	dropped := column.NewFields(naming.Column, l.Drop)
	var taken []string
	check := func(key, field string) {
		name := naming.Column(field)
		switch {
		case dropped.Covers(field):
			at.key(key).mistake("%s is also in drop: take it out of there", field)
		case slices.ContainsFunc(taken, func(other string) bool { return naming.Column(other) == name }):
			at.key(key).mistake("%s is named twice among key, order_by and deleted_when: each needs a field of its own", field)
		}
		taken = append(taken, field)
	}
	for _, field := range l.Key {
		check("key", field)
	}
	if l.OrderBy != "" {
		check("order_by", l.OrderBy)
	}
	if l.DeleteField() != "" {
		check("deleted_when", l.DeleteField())
	}
}
