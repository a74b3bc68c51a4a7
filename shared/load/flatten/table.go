package flatten

import (
	"maps"
	"slices"
	"sync/atomic"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// description is what is known of a table before a pass. It lasts for the whole batch.
type description struct {
	Memory
	columns map[string]sqltext.Type // nil if there is no such table
	err     error
	types   map[string]sqltext.Type // of new columns, as an earlier pass found them
	hinted  []string                // those of them whose type an event chose
}

// table is one table's part in a pass.
type table struct {
	*description
	rules  *rules
	number int
	name   string

	staged []*stagedColumn // by slot
	slots  map[string]int
	width  int // columns that count towards MaxColumns

	names    *column.Namer
	asked    map[string]bool // the names of the fields whose columns a worker has been told
	renamed  bool            // one of those answers no longer holds
	deferred map[string]bool // new columns that a value was too blank to make
}

// stagedColumn is a column that the batch writes to. All workers share it.
type stagedColumn struct {
	Column
	untyped   bool                         // it is new and not pinned, so its type will follow from its values
	chosen    bool                         // a person chose its type
	hint      atomic.Pointer[sqltext.Type] // the first type that an event asked for while it was untyped
	field     string                       // the first to fill it
	firstFile int
}

// What a field has in place of a slot.
const (
	noColumn = -1 - iota // its column is new and may not be added
	dropped
	deferred // its column is new, and waits for a value that says something about its type
)

func newTable(rules *rules, name string, d *description) *table {
	t := &table{
		description: d, rules: rules, name: name, slots: map[string]int{}, width: len(d.columns),
		names: column.NewNamer(rules.columnOf, slices.Collect(maps.Keys(d.columns)), d.Fields),
		asked: map[string]bool{}, deferred: map[string]bool{},
	}
	if d.types == nil {
		d.types = map[string]sqltext.Type{}
	}
	for own := range rules.reserved {
		if _, exists := d.columns[own]; !exists {
			t.width++
		}
	}
	return t
}

// describeField returns the column that a field has or would get. Its type is zero if that is to follow from its values.
func (t *table) describeField(f field) *stagedColumn {
	if len(t.asked) < maxNames {
		t.asked[f.name] = true
	}
	c := &stagedColumn{Column: Column{Name: t.names.Column(f.id)}, field: f.id}
	pin, pinned := t.rules.Columns[c.Name]
	if entry, ok := t.rules.pinned.Entry(f.id, t.names.Twins(f.id)); ok && !pinned {
		pin, pinned = t.rules.Columns[entry], true
	}
	existing, exists := t.columns[c.Name]
	switch {
	case exists:
		c.Type = existing
	case pinned:
		c.Type = pin
	default:
		c.Type = t.types[c.Name]
	}
	c.New = !exists
	c.Pinned = pinned
	c.Hinted = slices.Contains(t.hinted, c.Name)
	c.chosen = pinned && pin.Kind == c.Type.Kind || exists && t.Chosen[c.Name]
	c.untyped = c.Type == sqltext.Type{}
	return c
}

// key returns the columns that identify a record.
func (t *table) key() (names []string) {
	for _, field := range t.rules.Key {
		names = append(names, t.names.Column(field))
	}
	return names
}

// slot returns a column's place in t.staged, or the reason that it has none. blank says what the value at hand is like.
func (t *table) slot(c *stagedColumn, blank bool) int {
	if t.rules.dropped.Names(c.field, t.names.Twins(c.field)) {
		return dropped
	}
	if slot, ok := t.slots[c.Name]; ok {
		return slot
	}
	ranks := slices.Contains(t.key(), c.Name) || c.Name == t.names.ColumnOfSetting(t.rules.OrderBy)
	if c.New && !c.Pinned && !ranks && (t.rules.NoNewColumns || t.width >= t.rules.MaxColumns) {
		return noColumn
	}
	if c.untyped && blank && (!ranks || !t.rules.Merge) { // a merge has taken the value for a key
		t.deferred[c.Name] = true
		return deferred
	}
	if c.New {
		t.width++
	}
	t.slots[c.Name] = len(t.staged)
	t.staged = append(t.staged, c)
	return t.slots[c.Name]
}

// assignTypes gives the new columns their types, and reports whether the rows as written are right for those types.
// If they are not, it leaves the types in t.types for the next pass.
func (t *table) assignTypes(censuses []column.Census) (rowsAreRight bool) {
	rowsAreRight = true
	for slot, c := range t.staged {
		c.Census = censuses[slot]
		if c.untyped && !t.assignType(c) {
			t.types[c.Name] = c.Type
			rowsAreRight = false
		}
	}
	return rowsAreRight
}

func (t *table) assignType(c *stagedColumn) (sameText bool) {
	switch hint := c.hint.Load(); {
	case hint != nil:
		c.Type = *hint
		t.hinted = append(t.hinted, c.Name)
	case c.Name == t.names.ColumnOfSetting(t.rules.OrderBy):
		c.Type, sameText = c.Census.OrderType()
	case slices.Contains(t.key(), c.Name): // no key is a stray, as its record would be refused
		c.Type, sameText = c.Census.Profile.AsKey().Type()
	default:
		c.Type, sameText = c.Census.Type()
	}
	return sameText && !t.deferred[c.Name]
}
