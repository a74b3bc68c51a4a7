package flatten

import (
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// rules are the options, with every field named by its column, so that userId, user_id and "User ID" are one field.
type rules struct {
	Options
	template template
	reserved map[string]bool
	ranking  []field // those of Key, and then that of OrderBy
	pinned   column.Fields
	dropped  column.Fields
	lastKeys column.Fields // of the dropped fields
}

func newRules(opts Options) (*rules, error) {
	r := &rules{Options: opts, reserved: map[string]bool{column.Unmapped: true}}
	for _, name := range opts.Reserved {
		r.reserved[name] = true
	}
	for _, id := range append(slices.Clone(opts.Key), opts.OrderBy) {
		if id != "" {
			r.ranking = append(r.ranking, field{id: id, name: r.columnOf(id)})
		}
	}
	r.pinned = column.NewFields(r.columnOf, slices.Sorted(maps.Keys(opts.Columns)))
	r.dropped = column.NewFields(r.columnOf, opts.Drop)
	var lastKeys []string
	for _, field := range opts.Drop {
		lastKeys = append(lastKeys, field[strings.LastIndexByte(field, '.')+1:])
	}
	r.lastKeys = column.NewFields(r.columnOf, lastKeys)
	var err error
	r.template.Template, err = config.ParseTemplate(opts.Table)
	for _, p := range r.template.Placeholders {
		r.template.columns = append(r.template.columns, r.columnOf(p.Field))
	}
	return r, err
}

// columnOf names the column of a field, avoiding the loader's own columns.
func (r *rules) columnOf(path string) string {
	name := r.Naming.Column(path)
	for r.reserved[name] {
		name = "_" + name
	}
	return name
}

// ranks reports whether a column's name is that of a field of the key, or of the order.
func (r *rules) ranks(name string) bool {
	return slices.ContainsFunc(r.ranking, func(f field) bool { return f.name == name })
}

// field is what a worker knows about one path.
type field struct {
	id      string // tells it from its twins
	name    string // of its column, unless it has a twin or the table has a quoted column for it
	watched bool   // it is in the key, or orders records, or names the table
	masked  bool   // it may hold a dropped field
	hintFor string // the column whose type it gives
}

func (r *rules) field(path *decode.Path) (field, decode.Treatment) {
	f := field{id: path.Field}
	plain := path.Name
	if r.Naming == column.Jitsu { // which leaves out the empty keys that a path starts with
		f.id = strings.TrimLeft(path.Field, ".")
		plain = plain[len(path.Field)-len(f.id):]
		f.hintFor = r.hinted(plain)
	}
	f.name = r.columnOf(plain)
	f.watched = r.ranks(f.name) || slices.Contains(r.template.columns, f.name)
	f.masked = r.dropped.Within(f.name)
	entry, pinned := r.pinned.Entry(f.id, nil)
	switch pin := r.Columns[entry].Kind; {
	case r.dropped.Inside(plain) || slices.Contains(r.Drop, plain): // any other spelling may be a twin, which only its table knows
		return f, decode.Drop
	case pinned && (pin == sqltext.Variant || pin == sqltext.Object) || f.hintFor != "":
		return f, decode.Whole
	}
	return f, decode.Flatten
}
