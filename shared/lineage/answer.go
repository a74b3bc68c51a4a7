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
	// OtherNames are those that the same thing has had.
	OtherNames []string `json:"other_names,omitempty"`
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
	f := r.newFetch(ctx, q.Period)
	graph := f.graph(q.Columns || q.Start.Column != "")
	start, known, nearest := graph.find(q.Start)
	holder, held := f.holder(graph.Names, start)
	if f.err != nil {
		return nil, f.err
	}
	if !known && !isLocation(start.Object) && len(sqltext.SplitPath(start.Object)) < 3 {
		return nil, fmt.Errorf("%s is not a full name: write DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN%s", start, nearest)
	}
	a := &Answer{
		Name: start, OtherNames: OtherNames(graph.Names.Aliases(holder), start),
		Walk: graph.Walk(start, held, q.Direction), Covers: coverage, direction: q.Direction, graph: graph,
	}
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

// OtherNames lists the names among some aliases, but for one.
func OtherNames(aliases []Alias, own Ref) (names []string) {
	listed := map[Ref]bool{own: true}
	for _, alias := range aliases {
		if !listed[alias.Ref] {
			names = append(names, alias.Ref.String())
		}
		listed[alias.Ref] = true
	}
	return names
}

// find looks a name up, in another case if only that is known. For an unknown one
// it suggests the nearest.
func (g *Graph) find(ref Ref) (_ Ref, known bool, suggestion string) {
	renamed := len(g.Names.leaving[ref])+len(g.Names.arriving[ref]) > 0
	last := g.Names.Current(ref, g.Names.lastHeld(ref))
	if len(g.at[Downstream][ref])+len(g.at[Upstream][ref])+len(g.at[Downstream][last])+len(g.at[Upstream][last]) > 0 ||
		renamed && len(sqltext.SplitPath(ref.Object)) == 3 {
		return ref, true, ""
	}
	fold := func(name string) string { return strings.ToUpper(withoutQuotes(name)) }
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

// consumers finds who read what an answer names, under whichever name it had then.
func (r Reader) consumers(ctx context.Context, a *Answer, period ledger.Period) ([]Consumer, error) {
	names := a.graph.Names
	parts := sqltext.Parts{
		"reads": tablesOf(r.Env).reads, "inPeriod": period.Overlaps("FIRST_SEEN", "LAST_SEEN"), "column": "NULL", "day": "NULL",
	}
	if a.Name.Column != "" {
		parts["column"] = "COLUMN_NAME"
	}
	if names.movedSince(period.Since) {
		parts["day"] = "SEEN_ON"
	}
	query := sqltext.Fill(`
		SELECT OBJECT_NAME, {column} AS WANTED, USER_NAME, {day} AS DAY_READ, MIN(FIRST_SEEN) AS EARLIEST, MAX(LAST_SEEN) AS LATEST
		FROM {reads}
		WHERE {inPeriod} AND USER_NAME IS NOT NULL
		GROUP BY 1, 2, 3, 4`, parts)
	found := map[string]*Consumer{}
	err := r.Session.Each(ctx, func(row snowflake.Row) error {
		name, user := refIn(row, "OBJECT_NAME", "WANTED"), row.Text("USER_NAME")
		for _, at := range []time.Time{row.Time("EARLIEST"), row.Time("LATEST")} {
			ref := names.Current(name, at)
			if !a.reached[ref] {
				ref = ref.whole()
			}
			if !a.reached[ref] || !precedes(at, period.Until) {
				continue
			}
			c := cmp.Or(found[user], &Consumer{User: user})
			c.Names = append(c.Names, ref.String())
			c.LastRead = later(c.LastRead, at)
			found[user] = c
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
