package lineage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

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

// Ask answers a question, in a number of statements that the graph does not affect.
func (r Reader) Ask(ctx context.Context, q Question) (*Answer, error) {
	r = r.Cached()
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
