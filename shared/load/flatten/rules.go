package flatten

import (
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
	key      string
	pins     map[string]sqltext.Type
	dropped  column.Fields
	lastKeys map[string]bool // of the dropped fields
}

func newRules(opts Options) (*rules, error) {
	r := &rules{
		Options:  opts,
		reserved: map[string]bool{column.Unmapped: true},
		pins:     map[string]sqltext.Type{},
		lastKeys: map[string]bool{},
	}
	for _, name := range opts.Reserved {
		r.reserved[name] = true
	}
	if opts.Key != "" {
		r.key = r.columnOf(opts.Key)
	}
	r.dropped = column.NewFields(r.columnOf, opts.Drop)
	for _, field := range opts.Drop {
		r.lastKeys[r.columnOf(field[strings.LastIndexByte(field, '.')+1:])] = true
	}
	for field, pin := range opts.Columns {
		r.pins[r.columnOf(field)] = pin
	}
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

// hide returns the test for dropped fields in raw text. A malformed record has no reliable paths, so there the key alone decides.
func (r *rules) hide(malformed bool) decode.Hide {
	if r.dropped.Empty() {
		return nil
	}
	return func(path, key string) bool {
		return r.dropped.Covers(path) || r.dropped.Covers(strings.TrimPrefix(path, r.Decode.Records+".")) ||
			malformed && r.lastKeys[r.columnOf(key)]
	}
}

// field is what a worker knows about one path.
type field struct {
	name    string // of its column
	watched bool   // it is the key, or names the table
	masked  bool   // it may hold a dropped field
	hintFor string // the column whose type it gives
}

func (r *rules) field(path *decode.Path) (field, decode.Treatment) {
	var f field
	if r.Naming == column.Jitsu {
		f.name = r.columnOf(jitsuPath(path))
		f.hintFor = r.hinted(jitsuPath(path))
	} else {
		f.name = r.columnOf(path.Name)
	}
	f.watched = f.name == r.key || slices.Contains(r.template.columns, f.name)
	f.masked = r.dropped.Within(f.name)
	switch pin := r.pins[f.name].Kind; {
	case r.dropped.Covers(path.Name) || r.dropped.Has(f.name):
		return f, decode.Drop
	case pin == sqltext.Variant || pin == sqltext.Object || f.hintFor != "":
		return f, decode.Whole
	}
	return f, decode.Flatten
}
