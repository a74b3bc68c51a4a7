package diff

import (
	"firn/shared/sqltext"
)

// Source is a view as the archiver may see it. Every read of a view's rows selects from its Relation.
type Source struct {
	Name    sqltext.Name
	Columns []sqltext.Column
	Blanks  []Blank

	// WithErasures sets the joins that its blanks need, and the query for the ids of the erased rows.
	joins, erasedIDs string
}

// Blank makes a column NULL in some rows. NULL never overwrites an archived value and never
// fills one in, so a cell that is blank on both sides stays blank through every comparison.
type Blank struct {
	Column sqltext.Ident
	// When is a condition on the view's columns, by their bare names.
	When string
}

// Relation is what follows FROM.
func (s Source) Relation() string {
	if len(s.Blanks) == 0 {
		return s.Name.String()
	}
	return sqltext.Fill("(SELECT {values} FROM {view}{joins})",
		sqltext.Parts{"values": sqltext.List(s.Columns, s.value), "view": s.Name, "joins": s.joins})
}

func (s Source) value(c sqltext.Column) string {
	var conditions []string
	for _, blank := range s.Blanks {
		if blank.Column == c.Name {
			conditions = append(conditions, blank.When)
		}
	}
	if conditions == nil {
		return c.Name.String()
	}
	return sqltext.Fill("IFF({blank}, NULL, {column}) AS {column}", sqltext.Parts{"blank": Either(conditions...), "column": c.Name})
}
