package table

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/sqltext"
)

// FieldIn returns the field that one of a share's columns holds. It reports false if the share has no such column.
func FieldIn(columns []sqltext.Column, name sqltext.Ident) (batch.Field, bool) {
	i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return c.Name == name })
	if i < 0 {
		return batch.Field{}, false
	}
	c := columns[i]
	return batch.Field{Column: c, New: Exact("r."+ValueName(i), c.Type), Stored: storedValue(c)}, true
}

// Exact gives a value as keys and orders are compared. Empty text is no value, and other text has no collation.
func Exact(value string, t sqltext.Type) string {
	if t.Kind != sqltext.Varchar {
		return value
	}
	return "NULLIF(" + uncollated(value) + ", '')"
}

// storedValue gives a column of a row t of the table. Its value may be in
// _UNMAPPED_DATA, from before the field was the key, or before the column had its present type.
func storedValue(c sqltext.Column) string {
	stored := "t." + c.Name.String()
	if c.Type.Kind == sqltext.Varchar {
		stored = uncollated(stored)
	}
	if Convertible(c.Type) {
		stored = fmt.Sprintf("COALESCE(%s, %s)", stored, Convert(unmappedValue(c.Name), variantType, c.Type))
	}
	return Exact(stored, c.Type)
}

// Marked holds for a row r whose value for a column is the marker's, whether or not that fits the column.
func Marked(columns []sqltext.Column, name sqltext.Ident, marker *config.Marker) string {
	is := sqltext.Literal(marker.Is)
	matches := fmt.Sprintf("GET(r.UNMAPPED, %s)::VARCHAR = %s", sqltext.Literal(string(name)), is)
	switch f, found := FieldIn(columns, name); {
	case !found:
	case f.Type.Kind == sqltext.Varchar || f.Type.Kind == sqltext.Variant || !Convertible(f.Type):
		matches += fmt.Sprintf(" OR %s::VARCHAR = %s", f.New, is)
	default:
		matches += fmt.Sprintf(" OR %s = %s", f.New, Convert(is, textType, f.Type))
	}
	return "COALESCE(" + matches + ", FALSE)"
}

// key writes SQL about all the fields of a key.
type key []batch.Field

// each fills a pattern for each field. It may use {new}, {stored}, and {alias}, which is a name for the field's value.
func (k key) each(pattern, separator string) string {
	filled := make([]string, len(k))
	for i, f := range k {
		filled[i] = sqltext.Fill(pattern, sqltext.Parts{"new": f.New, "stored": f.Stored, "alias": keyAlias(i)})
	}
	return strings.Join(filled, separator)
}

// keyAlias has a $, which the name of no field's column has.
func keyAlias(i int) string { return fmt.Sprint("KEY$", i+1) }

// uncollated takes away a column's collation, under which two different texts can be equal.
func uncollated(text string) string { return "COLLATE(" + text + ", '')" }
