package evidence

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// shape is a table's columns as the evidence knows them.
type shape struct{ chain.Shape }

func (s shape) columns() []sqltext.Column {
	columns := make([]sqltext.Column, len(s.Columns))
	for i, c := range s.Columns {
		t, err := sqltext.ParseType(c.Type)
		if err != nil {
			t = sqltext.Type{Kind: sqltext.Kind(c.Type)} // as Describe gives a type that it does not know
		}
		columns[i] = sqltext.Column{Name: c.Name, Type: t}
	}
	return columns
}

// absorb takes in what the archiver may have done to a table: columns that were added, made longer or retyped.
// It believes no value. A comparison still expects NULL in a new column, and the converted value in a retyped one.
func (s shape) absorb(table []sqltext.Column) shape {
	known := s.columns()
	s.Retyped = slices.Clone(s.Retyped)
	for i := range known {
		for {
			former, now, retyped := nextRetype(known[i], known, table)
			if !retyped {
				break
			}
			known = append(known, sqltext.Column{Name: former, Type: known[i].Type})
			known[i].Type = now
			s.Retyped = append(s.Retyped, former)
		}
	}
	for _, c := range table {
		switch i := slices.IndexFunc(known, func(k sqltext.Column) bool { return k.Name == c.Name }); {
		case i < 0:
			known = append(known, c)
		case diff.Alike(known[i].Type, c.Type):
			known[i].Type.Size = max(known[i].Type.Size, c.Type.Size)
		}
	}
	s.Columns = make([]chain.Column, len(known))
	for i, c := range known {
		s.Columns[i] = chain.Column{Name: c.Name, Type: c.Type.String()}
	}
	return s
}

// nextRetype looks in a table for the first change of a column's type that is not known yet, and that the archiver could have made.
func nextRetype(c sqltext.Column, known, table []sqltext.Column) (former sqltext.Ident, now sqltext.Type, found bool) {
	n := 1
	for hasColumn(known, formerName(c.Name, n)) {
		n++
	}
	old, kept := diff.Find(table, formerName(c.Name, n))
	next, exists := diff.Find(table, formerName(c.Name, n+1))
	if !exists {
		next, exists = diff.Find(table, c.Name)
	}
	widened := exists && diff.Alike(diff.Wider(c.Type, next.Type), next.Type)
	return old.Name, next.Type, kept && widened && diff.Alike(old.Type, c.Type)
}

func formerName(name sqltext.Ident, n int) sqltext.Ident {
	return sqltext.Ident(fmt.Sprintf("_FORMER_%d_%s", n, string(name)))
}

func hasColumn(columns []sqltext.Column, name sqltext.Ident) bool {
	_, found := diff.Find(columns, name)
	return found
}

// stored is a table as it stands, which may be far from its shape, or gone.
type stored struct {
	name sqltext.Name
	// columns is nil if the table does not exist.
	columns []sqltext.Column
	// renamed holds the real name of each column whose change of type was cut short before its last step.
	renamed map[sqltext.Ident]sqltext.Ident
}

// storedAs leaves out the scratch column of a change of type, unless the old column has already made way for it.
func storedAs(name sqltext.Name, described []sqltext.Column) stored {
	t := stored{name: name, renamed: map[sqltext.Ident]sqltext.Ident{}}
	for _, c := range described {
		target, isScratch := strings.CutPrefix(string(c.Name), diff.ScratchPrefix)
		if isScratch && hasColumn(described, sqltext.Ident(target)) {
			continue
		}
		if isScratch {
			t.renamed[sqltext.Ident(target)] = c.Name
			c.Name = sqltext.Ident(target)
		}
		t.columns = append(t.columns, c)
	}
	return t
}

// value reads a column, or NULL if the table lacks it or has given it a type of another kind.
func (t stored) value(s shape, name sqltext.Ident) string {
	want, _ := diff.Find(s.columns(), name)
	if have, found := diff.Find(t.columns, name); found && have.Type.Kind == want.Type.Kind {
		return name.String()
	}
	return "NULL::" + want.Type.String()
}

// relation is what follows FROM.
func (t stored) relation() string {
	switch {
	case t.columns == nil:
		return "(SELECT 1 WHERE FALSE)"
	case len(t.renamed) == 0:
		return t.name.String()
	}
	values := sqltext.List(t.columns, func(c sqltext.Column) string {
		if scratch, found := t.renamed[c.Name]; found {
			return scratch.String() + " AS " + c.Name.String()
		}
		return c.Name.String()
	})
	return sqltext.Fill("(SELECT {values} FROM {table})", sqltext.Parts{"values": values, "table": t.name})
}
