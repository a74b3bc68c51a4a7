package flatten

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"firn/shared/column"
)

// schema is the tables and columns that a pass has met. Only the worker with the earliest unfinished chunk may use it and
// its tables. So it needs no lock, and which column or table is the last under a limit does not depend on timing.
type schema struct {
	rules  *rules
	known  *findings
	tables []*table // by number, less one
	named  map[string]*table

	made    int      // tables that count towards MaxTables
	counted bool     // each of Options.Tables has been looked for
	gone    []string // those that were not found

	refused map[int]error // the files that do not suit their table, by index
}

func newSchema(rules *rules, known *findings) *schema {
	return &schema{rules: rules, known: known, named: map[string]*table{}, made: len(rules.Tables), refused: map[int]error{}}
}

// refusal is why a record goes to quarantine, as opposed to an error that ends the batch.
type refusal struct{ error }

func (s *schema) table(ctx context.Context, name string) (*table, error) {
	if t := s.named[name]; t != nil {
		return t, nil
	}
	counts := len(s.rules.template.columns) > 0 && (!slices.Contains(s.rules.Tables, name) || slices.Contains(s.gone, name))
	if counts {
		if err := s.checkRoom(ctx); err != nil {
			return nil, err
		}
	}
	d := s.describe(ctx, name)
	if d.err == nil && s.rules.Naming == column.Jitsu {
		d.err = s.rules.checkOwnColumns(name, d.columns)
	}
	if errors.Is(d.err, ErrTableRefused) {
		return nil, refusal{d.err}
	}
	if d.err != nil {
		return nil, fmt.Errorf("describing %s: %w", name, d.err)
	}
	if counts {
		s.made++
		s.gone = slices.DeleteFunc(s.gone, func(gone string) bool { return gone == name })
	}
	t := newTable(s.rules, name, d)
	t.number = len(s.tables) + 1
	s.tables = append(s.tables, t)
	s.named[name] = t
	return t, nil
}

func (s *schema) describe(ctx context.Context, name string) *description {
	d := s.known.described[name]
	if d == nil {
		d = &description{}
		d.columns, d.err = s.rules.Describe(ctx, name)
		if d.columns != nil && s.rules.Recall != nil {
			d.Memory = s.rules.Recall(name)
		}
		s.known.described[name] = d
	}
	return d
}

// checkRoom refuses one more table than MaxTables. Only at that limit does it look which of the earlier ones still exist.
func (s *schema) checkRoom(ctx context.Context) error {
	if s.made >= s.rules.MaxTables && !s.counted {
		s.counted = true
		for _, name := range s.rules.Tables {
			d := s.describe(ctx, name)
			if d.err != nil && !errors.Is(d.err, ErrTableRefused) {
				return fmt.Errorf("describing %s: %w", name, d.err)
			}
			if d.err == nil && d.columns == nil && s.named[name] == nil {
				s.gone = append(s.gone, name)
				s.made--
			}
		}
	}
	if s.made >= s.rules.MaxTables {
		return refusal{fmt.Errorf(
			"the record names one more table than max_tables (%d) allows; raise it or drop old tables, and replay", s.rules.MaxTables)}
	}
	return nil
}

// settle reports whether the rows of a finished pass are right as they were written.
// If they are not, it leaves what the next pass needs in p.known.
func (p *pass) settle() (rowsAreRight bool) {
	s := p.schema
	maps.Copy(p.known.failed, s.refused)
	if p.abandoned || len(s.refused) > 0 {
		return false
	}
	if slices.ContainsFunc(s.tables, func(t *table) bool { return t.renamed }) {
		for _, t := range s.tables {
			t.Fields = t.names.Remembered()
			clear(t.types)
		}
		return false
	}
	rowsAreRight = true
	for _, t := range s.tables {
		if !t.assignTypes(p.tableTotal(t).censuses) {
			rowsAreRight = false
		}
	}
	return rowsAreRight
}
