package table

import (
	"fmt"

	"firn/shared/sqltext"
)

// Key gives a value as a key. Empty text is no key, and other text compares exactly.
func Key(value string, t sqltext.Type) string {
	if t.Kind != sqltext.Varchar {
		return value
	}
	return "NULLIF(" + uncollated(value) + ", '')"
}

// StoredKey gives the key of a row t of the table. It may be in _UNMAPPED_DATA,
// from before the field was the key, or before the column had its present type.
func StoredKey(c sqltext.Column) string {
	stored := "t." + c.Name.String()
	if c.Type.Kind == sqltext.Varchar {
		stored = uncollated(stored)
	}
	if Convertible(c.Type) {
		stored = fmt.Sprintf("COALESCE(%s, %s)", stored, Convert(unmappedValue(c.Name), sqltext.TypeOf(sqltext.Variant), c.Type))
	}
	return Key(stored, c.Type)
}

// uncollated takes away a column's collation, under which two different texts can be equal.
func uncollated(text string) string { return "COLLATE(" + text + ", '')" }
