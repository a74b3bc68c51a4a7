package flatten

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// schema is the tables and columns that a pass has met. Only the worker with the earliest unfinished chunk may use its
// methods. So it needs no lock, and who gets the last place under a cap does not depend on timing.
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
	columns  []*slotColumn           // by slot
	slots    map[string]int
	width    int // columns that count towards MaxColumns
}

type slotColumn struct {
	Column
	open bool                         // it is new and unpinned, so its type follows from seen
	seen atomic.Uint32                // a class
	file int                          // the first to have it
	hint atomic.Pointer[sqltext.Type] // the first that an event gave while it was open
}

// refusal is why a record goes to quarantine, as opposed to an error that ends the batch.
type refusal struct{ error }

func (s *schema) table(ctx context.Context, name string) (*table, error) {
	if t := s.named[name]; t != nil {
		return t, nil
	}
	counts := len(s.rules.template.columns) > 0 && !slices.Contains(s.rules.Tables, name)
	if counts && s.made >= s.rules.MaxTables {
		return nil, refusal{fmt.Errorf("the record names one more table than max_tables (%d) allows; raise it, or mend the record", s.rules.MaxTables)}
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
	s.tables, s.named[name] = append(s.tables, t), t
	return t, nil
}

// slot returns a column's place in t.columns, unless it is new and may not be added.
func (s *schema) slot(t *table, name string, file int) (slot int, ok bool) {
	if slot, ok = t.slots[name]; ok {
		return slot, true
	}
	c := &slotColumn{Column: Column{Name: name, Type: s.typeOf(t, name)}, file: file}
	if _, exists := t.existing[name]; !exists {
		_, pinned := s.rules.pins[name]
		if !pinned && name != s.rules.key && (s.rules.NoNewColumns || t.width >= s.rules.MaxColumns) {
			return 0, false
		}
		c.New, c.open = true, c.Type == sqltext.Type{}
		c.seen.Store(uint32(s.known.settled[[2]string{t.name, name}]))
		t.width++
	}
	t.slots[name], t.columns = len(t.columns), append(t.columns, c)
	return t.slots[name], true
}

// typeOf returns the zero Type if it is still open. Any worker may call it at any time.
func (s *schema) typeOf(t *table, column string) sqltext.Type {
	if existing, ok := t.existing[column]; ok {
		return existing
	}
	if hinted, ok := s.known.hinted[[2]string{t.name, column}]; ok {
		return hinted
	}
	if seen, ok := s.known.settled[[2]string{t.name, column}]; ok {
		settled, _ := seen.settle()
		return settled
	}
	return s.rules.pins[column]
}

// settle types the new columns, and reports whether what was staged for them can stand.
func (s *schema) settle() (stands bool) {
	stands = true
	for _, t := range s.tables {
		for _, c := range t.columns {
			if hint := c.hint.Load(); hint != nil {
				s.known.hinted[[2]string{t.name, c.Name}], stands = *hint, false
			} else if c.open {
				seen, faithful := class(c.seen.Load()), false
				if c.Name == s.rules.key && seen&(isFraction|isTimestamp) != 0 {
					seen |= isCode // as FLOATs or instants, two keys could be one, and an event would be lost
				}
				if c.Type, faithful = seen.settle(); !faithful {
					s.known.settled[[2]string{t.name, c.Name}], stands = seen, false
				}
			}
		}
	}
	return stands
}
