package lineage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// readersWindow is how far back readers are looked for, in a period that has no start.
const readersWindow = 30 * config.Day

// Question asks what lies in one direction from a name.
type Question struct {
	Start     Ref
	Direction Direction
	Period    ledger.Period
	// Columns also fetches the column flows between objects, for Events.
	Columns bool
}

// Answer is the answer to a Question.
type Answer struct {
	Name Ref `json:"name"`
	*Walk
	// Readers read the start, or something downstream of it, since ReadSince. The latest come first.
	Readers   []Consumer      `json:"readers,omitzero"`
	ReadSince time.Time       `json:"read_since,omitzero"`
	Covers    ledger.Coverage `json:"covers"`

	direction Direction
	graph     *Graph
}

// Consumer is a user who read some of what an answer names.
type Consumer struct {
	User     string    `json:"user"`
	LastRead time.Time `json:"last_read,omitzero"`
	Names    []string  `json:"names"`
}

// Ask answers a question, in a number of statements that the graph does not affect.
func (r Reader) Ask(ctx context.Context, q Question) (*Answer, error) {
	coverage, err := r.Coverage(ctx, q.Period, accessHistory, objectDependencies)
	if err != nil {
		return nil, err
	}
	graph, err := r.Graph(ctx, q.Period, q.Columns || q.Start.Column != "")
	if err != nil {
		return nil, err
	}
	start, known, nearest := graph.find(q.Start)
	if !known && !isLocation(start.Object) && len(sqltext.SplitPath(start.Object)) < 3 {
		return nil, fmt.Errorf("%s is not a full name: write DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN%s", start, nearest)
	}
	a := &Answer{Name: start, Walk: graph.Walk(start, q.Direction), Covers: coverage, direction: q.Direction, graph: graph}
	if q.Direction == Downstream {
		a.ReadSince = cmp.Or(q.Period.Since, q.Period.End(r.Now).Add(-readersWindow).Truncate(config.Day))
		a.Readers, err = r.consumers(ctx, a, ledger.Period{Since: a.ReadSince, Until: q.Period.Until})
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", tablesOf(r.Env).reads.Display(), err)
		}
	}
	a.Incomplete = append(slices.Clone(coverage.Incomplete), a.Incomplete...)
	if !known && len(a.Nodes)+len(a.Readers) == 0 {
		a.Incomplete = append(a.Incomplete, fmt.Sprintf("no flow or dependency of this period mentions %s%s", start, nearest))
	}
	return a, nil
}

// find looks a name up, in another case if only that is known. For an unknown one
// it suggests the nearest.
func (g *Graph) find(ref Ref) (_ Ref, known bool, suggestion string) {
	if len(g.at[Downstream][ref])+len(g.at[Upstream][ref]) > 0 {
		return ref, true, ""
	}
	fold := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, `"`, "")) }
	wanted, names := fold(ref.String()), map[string]Ref{}
	for _, index := range g.at {
		for other := range index {
			if (other.Column == "") == (ref.Column == "") {
				names[other.String()] = other
			}
		}
	}
	sorted := slices.Sorted(maps.Keys(names))
	alike := slices.DeleteFunc(slices.Clone(sorted), func(name string) bool { return fold(name) != wanted })
	if len(alike) == 1 && !strings.Contains(ref.String(), `"`) {
		return names[alike[0]], true, ""
	}
	if i := slices.IndexFunc(sorted, func(name string) bool { return strings.HasSuffix("."+fold(name), "."+wanted) }); i >= 0 {
		return ref, false, "; did you mean " + sorted[i] + "?"
	}
	if nearest, ok := config.Nearest(ref.String(), sorted); ok {
		suggestion = "; did you mean " + nearest + "?"
	}
	return ref, false, suggestion
}

// consumers finds who read what an answer names.
func (r Reader) consumers(ctx context.Context, a *Answer, period ledger.Period) ([]Consumer, error) {
	affected, columns := map[Ref]bool{}, map[string]bool{}
	for _, node := range append([]Node{{Ref: a.Name}}, a.Nodes...) {
		affected[node.Ref] = true
		if node.Ref.Column != "" {
			columns[stored(node.Ref.Column)], columns[node.Ref.Column] = true, true
		}
	}
	column := "NULL"
	if len(columns) > 0 {
		names := sqltext.List(slices.Sorted(maps.Keys(columns)), sqltext.Literal[string])
		column = fmt.Sprintf("IFF(COLUMN_NAME IN (%s), COLUMN_NAME, NULL)", names)
	}

	query := sqltext.Fill(`
		SELECT OBJECT_NAME, {column} AS WANTED, USER_NAME, MAX(LAST_SEEN) AS LATEST
		FROM {reads}
		WHERE {inPeriod} AND USER_NAME IS NOT NULL
		GROUP BY 1, 2, 3`,
		sqltext.Parts{"reads": tablesOf(r.Env).reads, "column": column, "inPeriod": period.Overlaps("FIRST_SEEN", "LAST_SEEN")})
	found := map[string]*Consumer{}
	err := r.Session.Each(ctx, func(row snowflake.Row) error {
		ref, user := refIn(row, "OBJECT_NAME", "WANTED"), row.Text("USER_NAME")
		if !affected[ref] {
			ref = ref.whole()
		}
		if !affected[ref] {
			return nil
		}
		if found[user] == nil {
			found[user] = &Consumer{User: user}
		}
		c := found[user]
		c.Names = append(c.Names, ref.String())
		if row.Time("LATEST").After(c.LastRead) {
			c.LastRead = row.Time("LATEST")
		}
		return nil
	}, query)
	if err != nil && !snowflake.NotFound(err) {
		return nil, err
	}
	consumers := []Consumer{}
	for _, c := range found {
		slices.Sort(c.Names)
		c.Names = slices.Compact(c.Names)
		consumers = append(consumers, *c)
	}
	slices.SortFunc(consumers, func(a, b Consumer) int {
		return cmp.Or(b.LastRead.Compare(a.LastRead), strings.Compare(a.User, b.User))
	})
	return consumers, nil
}
