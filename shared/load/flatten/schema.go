package flatten

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// schema is the tables and columns that a pass has met. Only the worker with the earliest unfinished chunk may use its
// methods. So it needs no lock, and which column or table is the last under a limit does not depend on timing.
type schema struct {
	rules  *rules
	known  *findings
	tables []*table // by number, less one
	named  map[string]*table
	made   int // tables that count towards MaxTables
}

type table struct {
	number   int
	name     string
	existing map[string]sqltext.Type // nil if there is no such table
	columns  []*stagedColumn         // by slot
	slots    map[string]int
	width    int // columns that count towards MaxColumns
}

// stagedColumn is a column that the batch writes to. All workers share it.
type stagedColumn struct {
	Column
	untyped   bool                         // it is new and not pinned, so its type will follow from its values
	facts     atomic.Uint32                // the column.Profile of its values so far
	hint      atomic.Pointer[sqltext.Type] // the first type that an event asked for while it was untyped
	firstFile int
}

func (c *stagedColumn) profile() column.Profile { return column.Profile(c.facts.Load()) }

// learn writes only when there is something new, since a write would slow the other cores.
func (c *stagedColumn) learn(facts column.Profile) {
	if facts&^c.profile() != 0 {
		c.facts.Or(uint32(facts))
	}
}

// takesAsWritten is a quick test that saves most strings and integers a closer look.
func (c *stagedColumn) takesAsWritten(v *decode.Field) bool {
	if c.untyped {
		return c.profile().Covers(v.Value)
	}
	return column.FitsAsWritten(c.Type, v.Value)
}

// refusal is why a record goes to quarantine, as opposed to an error that ends the batch.
type refusal struct{ error }

func (s *schema) table(ctx context.Context, name string) (*table, error) {
	if t := s.named[name]; t != nil {
		return t, nil
	}
	counts := len(s.rules.template.columns) > 0 && !slices.Contains(s.rules.Tables, name)
	if counts && s.made >= s.rules.MaxTables {
		return nil, refusal{fmt.Errorf(
			"the record names one more table than max_tables (%d) allows; raise it, or mend the record", s.rules.MaxTables)}
	}
	d, ok := s.known.described[name]
	if !ok {
		d.columns, d.err = s.rules.Describe(ctx, name)
		s.known.described[name] = d
	}
	if d.err == nil && s.rules.Naming == column.Jitsu {
		d.err = s.rules.checkOwnColumns(name, d.columns)
	}
	if errors.Is(d.err, ErrTableRefused) {
		return nil, refusal{d.err}
	}
	if d.err != nil {
		return nil, fmt.Errorf("describing %s: %w", name, d.err)
	}
	t := &table{number: len(s.tables) + 1, name: name, existing: d.columns, slots: map[string]int{}, width: len(d.columns)}
	for own := range s.rules.reserved {
		if _, exists := d.columns[own]; !exists {
			t.width++
		}
	}
	if counts {
		s.made++
	}
	s.tables = append(s.tables, t)
	s.named[name] = t
	return t, nil
}

// slot returns a column's place in t.columns, unless it is new and may not be added.
func (s *schema) slot(t *table, name string, file int) (_ int, ok bool) {
	if slot, ok := t.slots[name]; ok {
		return slot, true
	}
	c := &stagedColumn{Column: Column{Name: name, Type: s.typeOf(t, name)}, firstFile: file}
	if _, exists := t.existing[name]; !exists {
		_, pinned := s.rules.pins[name]
		if !pinned && name != s.rules.key && (s.rules.NoNewColumns || t.width >= s.rules.MaxColumns) {
			return 0, false
		}
		c.New = true
		c.untyped = c.Type == sqltext.Type{}
		c.learn(s.known.profiles[columnID{t.name, name}])
		t.width++
	}
	t.slots[name] = len(t.columns)
	t.columns = append(t.columns, c)
	return t.slots[name], true
}

// typeOf returns the zero Type for a column that has none yet. Any worker may call it at any time.
func (s *schema) typeOf(t *table, name string) sqltext.Type {
	if existing, ok := t.existing[name]; ok {
		return existing
	}
	id := columnID{t.name, name}
	if hinted, ok := s.known.hinted[id]; ok {
		return hinted
	}
	if profile, ok := s.known.profiles[id]; ok {
		inferred, _ := profile.Type()
		return inferred
	}
	return s.rules.pins[name]
}

// assignTypes gives the new columns their types, and reports whether the rows as written are right for those types.
// If they are not, it leaves the types in s.known for the next pass.
func (s *schema) assignTypes() (rowsAreRight bool) {
	rowsAreRight = true
	for _, t := range s.tables {
		for _, c := range t.columns {
			if c.untyped && !s.assignType(t, c) {
				rowsAreRight = false
			}
		}
	}
	return rowsAreRight
}

func (s *schema) assignType(t *table, c *stagedColumn) (sameText bool) {
	id := columnID{t.name, c.Name}
	if hint := c.hint.Load(); hint != nil {
		s.known.hinted[id] = *hint
		return false
	}
	profile := c.profile()
	if c.Name == s.rules.key {
		profile = profile.AsKey()
	}
	c.Type, sameText = profile.Type()
	if !sameText {
		s.known.profiles[id] = profile
	}
	return sameText
}
