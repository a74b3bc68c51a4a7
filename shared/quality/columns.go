package quality

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"firn/shared/sqltext"
)

// columnMemory is what SCHEMA_CHANGE_COUNT keeps of a column.
type columnMemory struct {
	Position int    `json:"position"`
	Type     string `json:"type"`
}

func rememberColumns(columns []sqltext.Column) map[sqltext.Ident]columnMemory {
	remembered := map[sqltext.Ident]columnMemory{}
	for i, column := range columns {
		remembered[column.Name] = columnMemory{Position: i + 1, Type: column.Type.String()}
	}
	return remembered
}

// schemaChanges describes each column that was added, dropped, renamed or retyped. A new name with the old type in
// the old place counts as a rename. Without an earlier schema there are no changes.
func schemaChanges(before, after map[sqltext.Ident]columnMemory) []string {
	if before == nil {
		return nil
	}
	newcomers := map[columnMemory]sqltext.Ident{}
	for name, column := range after {
		if _, known := before[name]; !known {
			newcomers[column] = name
		}
	}

	var changes []string
	for _, name := range byPosition(before) {
		old := before[name]
		now, kept := after[name]
		successor, replaced := newcomers[old]
		switch {
		case kept && now.Type != old.Type:
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", name.Display(), old.Type, now.Type))
		case kept:
		case replaced:
			changes = append(changes, fmt.Sprintf("%s was renamed to %s, or dropped for it", name.Display(), successor.Display()))
			delete(newcomers, old)
		default:
			changes = append(changes, name.Display()+" was dropped")
		}
	}
	for _, name := range byPosition(after) {
		if newcomers[after[name]] == name {
			changes = append(changes, fmt.Sprintf("%s was added as %s", name.Display(), after[name].Type))
		}
	}
	return changes
}

func byPosition(columns map[sqltext.Ident]columnMemory) []sqltext.Ident {
	return slices.SortedFunc(maps.Keys(columns), func(a, b sqltext.Ident) int {
		return cmp.Compare(columns[a].Position, columns[b].Position)
	})
}
