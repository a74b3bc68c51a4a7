package diff

import (
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Column is one that the source has now, under the type that the archive gives it.
type Column struct {
	sqltext.Column
	SourceType sqltext.Type
	// Key columns identify a row, and Changing ones follow the source.
	Key, Changing bool
	// retyped ones have had another type, so equal values may no longer compare equal.
	retyped bool
	// fresh ones were not in a state view at its last snapshot.
	fresh bool
}

// converted reads the column from the source, as the archive's type.
func (c Column) converted() string {
	return Convert(sqltext.Column{Name: c.Name, Type: c.SourceType}, c.Type)
}

// isDropped is the condition that Snowflake has rewritten the name of a dropped user in a value.
func isDropped(value string) string { return "STARTSWITH(" + value + ", 'DROPPED_USER(')" }

// known is a value of the column, or NULL if it only says that a user was dropped.
func (c Column) known(value string) string {
	if c.Type.Kind != sqltext.Varchar {
		return value
	}
	return "IFF(" + isDropped(value) + ", NULL, " + value + ")"
}

// Columns writes SQL a column at a time. In a pattern, # stands for its name.
type Columns []Column

// Where returns the columns that keep accepts.
func (cs Columns) Where(keep func(Column) bool) Columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return !keep(c) })
}

func (cs Columns) keys() Columns { return cs.Where(func(c Column) bool { return c.Key }) }

// each leaves out a column whose pattern is empty.
func (cs Columns) each(pattern func(Column) string) []string {
	var parts []string
	for _, c := range cs {
		if text := pattern(c); text != "" {
			parts = append(parts, strings.ReplaceAll(text, "#", c.Name.String()))
		}
	}
	return parts
}

// With applies one pattern to each column.
func (cs Columns) With(pattern string) []string {
	return cs.each(func(Column) string { return pattern })
}

// List is With, separated by commas.
func (cs Columns) List(pattern string) string { return strings.Join(cs.With(pattern), ", ") }

// named lists an expression for each column, under that column's name.
func (cs Columns) named(pattern func(Column) string) string {
	return strings.Join(cs.each(func(c Column) string { return pattern(c) + " AS #" }), ", ")
}

// Names returns the columns' names, in order.
func (cs Columns) Names() (names []sqltext.Ident) {
	for _, c := range cs {
		names = append(names, c.Name)
	}
	return names
}

// Find looks for a column by name.
func Find(columns []sqltext.Column, name sqltext.Ident) (sqltext.Column, bool) {
	if i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return c.Name == name }); i >= 0 {
		return columns[i], true
	}
	return sqltext.Column{}, false
}

// All is the condition that each of some holds.
func All(conditions ...string) string { return chain(conditions, " AND ", "TRUE") }

// Either is the condition that at least one of some holds.
func Either(conditions ...string) string { return chain(conditions, " OR ", "FALSE") }

func chain(terms []string, operator, none string) string {
	if len(terms) == 0 {
		return none
	}
	return "(" + strings.Join(terms, operator) + ")"
}
