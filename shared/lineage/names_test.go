package lineage

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Tables move within and between schemas, and schemas are swapped. A thing's aliases are just the names
// that it had, when it had them, unless a name has come to rotate. Then they are those and more.
func TestNamesFollowEveryThing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		schemas := []string{"D.A", `D."b.c"`}
		type table struct{ schema, name int }
		tables := []table{{0, 0}, {0, 1}, {1, 0}, {1, 2}}
		ref := func(t table) Ref { return Ref{Object: fmt.Sprint(schemas[t.schema], ".T", t.name)} }

		type sight struct {
			table int
			name  Ref
			at    time.Time
		}
		var sights []sight
		var changes []change
		now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		record := func(kind Kind, from, to Ref) {
			changes = append(changes, change{Edge: Edge{Source: from, Target: to, Kind: kind, First: now, Last: now}, times: 1})
		}
		swap := func(one, other Ref) {
			record(Swap, one, other)
			record(Swap, other, one)
		}
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			for i, table := range tables {
				sights = append(sights, sight{i, ref(table), now.Add(time.Minute)})
			}
			now = now.Add(time.Hour)
			i := rapid.IntRange(0, len(tables)-1).Draw(t, "table")
			to := table{rapid.IntRange(0, 1).Draw(t, "schema"), rapid.IntRange(0, 3).Draw(t, "name")}
			switch other := slices.Index(tables, to); other {
			case -1:
				record(Rename, ref(tables[i]), ref(to))
				tables[i] = to
			case i:
				swap(Ref{Object: schemas[0]}, Ref{Object: schemas[1]})
				schemas[0], schemas[1] = schemas[1], schemas[0]
			default:
				swap(ref(tables[i]), ref(to))
				tables[i], tables[other] = to, tables[i]
			}
		}

		names := newNames(changes, nil)
		for i, table := range tables {
			aliases := names.Aliases(ref(table))
			for _, s := range sights {
				listed := slices.ContainsFunc(aliases, func(a Alias) bool { return a.Ref == s.name && !s.at.Before(a.From) && precedes(s.at, a.Until) })
				if own := s.table == i; own && !listed || !own && listed && len(names.handovers) == 0 {
					t.Fatalf("%s at %s is table %d, and %s has the aliases %v", s.name, s.at, s.table, ref(table), aliases)
				}
				if current := names.Current(s.name, s.at); s.table == i && current != ref(table) && len(names.handovers) == 0 {
					t.Fatalf("%s at %s is now %s, not %s", s.name, s.at, ref(table), current)
				}
			}
		}
	})
}
