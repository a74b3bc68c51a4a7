package lineage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// These limits keep the cost of an alert the same however large the graph is.
const (
	maxExplained = 25  // tables in a run
	maxRounds    = 4   // queries for a table
	maxAsked     = 30  // names in a query
	maxEdges     = 300 // rows from a query
)

// Explainer returns a function that tells, for an alert, what lies downstream of a table. It reads only
// the table's neighbourhood, whatever the size of the graph. Where no edges have been derived it says nothing.
func Explainer(env *config.Env) func(context.Context, *snowflake.Session, sqltext.Name) string {
	var explained atomic.Int64
	return func(ctx context.Context, session *snowflake.Session, table sqltext.Name) string {
		command := fmt.Sprintf("`firn impact %s --env %s`", table.Display(), env.Name)
		pointer := command + " tells what lies downstream."
		count := explained.Add(1)
		if count > maxExplained {
			return pointer
		}
		f := Reader{Session: session, Env: env}.newFetch(ctx, ledger.Period{})
		near := neighbourhood{start: RefOf(table, ""), asked: map[Ref]bool{}, seen: map[Edge]bool{}}
		derived := near.explore(f)
		switch {
		case f.err != nil:
			return fmt.Sprintf("What lies downstream could not be read (%v). Try %s.", f.err, command)
		case !derived:
			return ""
		case len(near.names) == 0 && near.partial:
			return pointer
		case len(near.names) == 0:
			return fmt.Sprintf("Nothing downstream is on record; %s also looks for clones and shares, and tells what may be missing.", command)
		}
		names := strings.Join(near.names[:min(len(near.names), maxNamed)], ", ")
		if near.partial || len(near.names) > maxNamed {
			names += " and perhaps more"
		}
		return fmt.Sprintf("Downstream, nearest first: %s. %s tells who reads them, and what may be missing.", names, command)
	}
}

// neighbourhood is the part of the graph around a table that has been read so far.
type neighbourhood struct {
	start Ref
	asked map[Ref]bool
	seen  map[Edge]bool
	edges []Edge
	moves []change
	// names are those found downstream, nearest first. partial is set if there was more to read.
	names   []string
	partial bool
}

// explore reads outwards until it has enough names, and reports whether edges have been derived at all.
func (n *neighbourhood) explore(f *fetch) bool {
	frontier := []Ref{n.start}
	for round := 0; round < maxRounds && len(frontier) > 0 && len(n.names) <= maxNamed; round++ {
		rows := 0
		derived := f.each(n.edgesSQL(f.tables, frontier), func(row snowflake.Row) {
			rows++
			n.add(readEdge(row))
		})
		if !derived {
			return false
		}
		frontier = n.walk()
		n.partial = n.partial || rows == maxEdges || len(frontier) > maxAsked
		frontier = frontier[:min(len(frontier), maxAsked)]
	}
	n.partial = n.partial || len(frontier) > 0
	return true
}

func (n *neighbourhood) add(e Edge) {
	switch {
	case n.seen[e]:
	case !e.carries():
		n.edges = append(n.edges, e)
	case e.First.Equal(e.Last):
		n.moves = append(n.moves, change{Edge: e, times: 1})
	default:
		n.moves = append(n.moves, change{Edge: e, times: routine})
	}
	n.seen[e] = true
}

// walk lists what lies downstream by the edges so far, and returns the names whose edges are still unread.
func (n *neighbourhood) walk() (frontier []Ref) {
	b := newBuilder(newNames(n.moves, nil))
	for _, e := range n.edges {
		b.add(e)
	}
	graph := b.graph(time.Time{})
	things := []Ref{n.start}
	n.names = nil
	// The check has just read the table, so it has its name now.
	for _, node := range graph.Walk(n.start, endOfTime, Downstream).Nodes {
		things = append(things, node.Ref)
		if node.Now == "" {
			n.names = append(n.names, node.Name)
		}
	}
	for _, thing := range things[:min(len(things), maxAsked)] {
		for _, alias := range graph.Names.Aliases(thing) {
			if !n.asked[alias.Ref] && !slices.Contains(frontier, alias.Ref) && len(frontier) <= maxAsked {
				frontier = append(frontier, alias.Ref)
			}
		}
	}
	return frontier
}

// edgesSQL selects the latest edges from some names, and the renames and swaps of them and their containers.
func (n *neighbourhood) edgesSQL(t tables, refs []Ref) string {
	var places []string
	for _, ref := range refs {
		n.asked[ref] = true
		for place := range ref.Places {
			places = append(places, withoutQuotes(place.Object))
		}
	}
	slices.Sort(places)
	return sqltext.Fill(`
		SELECT * FROM (
		  SELECT {key}, FIRST_SEEN AS EARLIEST, LAST_SEEN AS LATEST, QUERY_ID AS EXAMPLE
		  FROM {edges}
		  WHERE SOURCE_COLUMN IS NULL AND TARGET_COLUMN IS NULL AND ({source} IN ({places}) OR KIND <> 'write' AND {target} IN ({places}))
		  UNION ALL
		  SELECT SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, 'dependency', VALID_FROM, NULL, NULL
		  FROM {dependencies}
		  WHERE VALID_TO IS NULL AND {source} IN ({places})
		)
		ORDER BY ROW_NUMBER() OVER (PARTITION BY KIND ORDER BY LATEST DESC, SOURCE_NAME, TARGET_NAME), KIND
		LIMIT {most}`, sqltext.Parts{
		"key": edgeKey, "edges": t.edges, "dependencies": t.dependencies, "most": maxEdges,
		"source": Unquoted("SOURCE_NAME"), "target": Unquoted("TARGET_NAME"),
		"places": sqltext.List(slices.Compact(places), sqltext.Literal[string]),
	})
}
