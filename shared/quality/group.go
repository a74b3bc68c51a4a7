package quality

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Group is the values that some rows have in a rule's group_by columns, as the text of a JSON object such as
// {"COUNTRY":"DE"}. It is empty for a rule without groups.
type Group string

// groupKinds are the types whose values compare exactly, and read as labels.
var groupKinds = []sqltext.Kind{sqltext.Varchar, sqltext.Number, sqltext.Boolean, sqltext.Date}

// maxGroupBytes keeps free text out of results and alerts.
const maxGroupBytes = 500

// newGroup reads a group from a row of a result.
func newGroup(columns []sqltext.Ident, cell func(sqltext.Ident) any) Group {
	if len(columns) == 0 {
		return ""
	}
	values := map[string]any{}
	for _, column := range columns {
		switch value := cell(column).(type) {
		case time.Time:
			values[string(column)] = value.Format(time.DateOnly)
		case json.Number:
			values[string(column)] = withoutTrailingZeros(value)
		default:
			values[string(column)] = value
		}
	}
	text, _ := json.Marshal(values) // text, numbers, booleans and nil cannot fail
	return Group(text)
}

// MarshalJSON writes the group as an object.
func (g Group) MarshalJSON() ([]byte, error) {
	if g == "" {
		return []byte("null"), nil
	}
	return []byte(g), nil
}

// UnmarshalJSON keeps the object's text.
func (g *Group) UnmarshalJSON(text []byte) error {
	var compact bytes.Buffer
	err := json.Compact(&compact, text)
	*g = Group(strings.TrimPrefix(compact.String(), "null"))
	return err
}

// Display writes the group for people, as in COUNTRY = 'DE', TIER IS NULL.
func (g Group) Display() string { return strings.Join(g.comparisons(sqltext.Ident.Display), ", ") }

// condition selects the group's rows.
func (g Group) condition() string { return strings.Join(g.comparisons(sqltext.Ident.String), " AND ") }

func (g Group) values() (values map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(string(g)))
	decoder.UseNumber()
	_ = decoder.Decode(&values) // the empty group has no values
	return values
}

func (g Group) comparisons(spell func(sqltext.Ident) string) []string {
	values := g.values()
	var comparisons []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		column := spell(sqltext.Ident(name))
		switch value := values[name].(type) {
		case nil:
			comparisons = append(comparisons, column+" IS NULL")
		case string:
			comparisons = append(comparisons, column+" = "+sqltext.Literal(value))
		default:
			comparisons = append(comparisons, column+" = "+strings.ToUpper(fmt.Sprint(value)))
		}
	}
	return comparisons
}
