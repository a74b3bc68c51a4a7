package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Kind says how an edge's target comes from its source.
type Kind string

// The kinds of edge.
const (
	// Write is a statement that read the source and wrote the target.
	Write Kind = "write"
	// Rename and Swap give an object, with all of its columns, another name.
	Rename Kind = "rename"
	Swap   Kind = "swap"
	// Dependency is a target whose definition refers to the source.
	Dependency Kind = "dependency"
	// Load is one of firn's own, from a folder of the landing bucket.
	Load Kind = "load"
)

// The domains that hold files, and so have no columns.
const (
	stageDomain    = "STAGE"
	locationDomain = "LOCATION"
)

// Edge leads from a source to what is made from it. Between objects it has no
// columns. With only a source column, a statement read that column while it wrote
// the target; with only a target column, the source is a function.
type Edge struct {
	Source, Target             Ref
	SourceDomain, TargetDomain string
	Kind                       Kind
	// First and Last are when it was seen, if that is known. For a dependency they
	// are when the archive first had it, and found it gone.
	First, Last time.Time
	// QueryID is the latest statement that showed it.
	QueryID string
}

func (e *Edge) moves() bool { return e.Kind == Rename || e.Kind == Swap }

// since is the earliest time at which data can have crossed the edge. A dependency
// may be much older than the archive's first sight of it.
func (e *Edge) since() (moment time.Time) {
	if e.Kind == Dependency {
		return moment
	}
	return e.First
}

// Graph is all the edges of a period. It is safe for concurrent use.
type Graph struct {
	// Edges are in order of source and target.
	Edges []Edge
	// at indexes the edges that can be followed from a name, for each Direction.
	at [2]map[Ref][]*Edge
	// traced holds the pairs of objects between which some column is known to have been read or written.
	traced map[[2]string]bool
	// sourced holds the objects that have a column whose sources are on record.
	sourced map[string]bool
	// unnamed is set if a dependency was left out, for want of a name at one end.
	unnamed bool
}

func newGraph(edges []Edge) *Graph {
	named := slices.DeleteFunc(edges, func(e Edge) bool { return e.Source.Object == "" || e.Target.Object == "" })
	g := &Graph{
		Edges: append(named, contentsMoved(named)...), at: [2]map[Ref][]*Edge{{}, {}},
		traced: map[[2]string]bool{}, sourced: map[string]bool{}, unnamed: len(named) < len(edges),
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int {
		if a.Source.Object != b.Source.Object {
			return strings.Compare(a.Source.Object, b.Source.Object)
		}
		return cmp.Or(strings.Compare(a.Source.Column, b.Source.Column), strings.Compare(a.Target.Object, b.Target.Object),
			strings.Compare(a.Target.Column, b.Target.Column), cmp.Compare(a.Kind, b.Kind), b.Last.Compare(a.Last))
	})
	for i := range g.Edges {
		e := &g.Edges[i]
		g.at[Downstream][e.Source] = append(g.at[Downstream][e.Source], e)
		g.at[Upstream][e.Target] = append(g.at[Upstream][e.Target], e)
		if e.Source.Column != "" || e.Target.Column != "" {
			g.traced[[2]string{e.Source.Object, e.Target.Object}] = true
		}
		if e.Target.Column != "" {
			g.sourced[e.Target.Object] = true
		}
	}
	return g
}

// contentsMoved gives an edge for each object in a schema or database that was
// renamed or swapped, since Snowflake records only the container.
func contentsMoved(edges []Edge) (moved []Edge) {
	var moves []Edge
	for _, e := range edges {
		if e.moves() && (e.SourceDomain == "SCHEMA" || e.SourceDomain == "DATABASE") {
			moves = append(moves, e)
		}
	}
	if len(moves) == 0 {
		return nil
	}
	type object struct {
		domain string
		since  time.Time
	}
	objects := map[string]object{}
	note := func(e Edge) {
		for name, domain := range map[string]string{e.Source.Object: e.SourceDomain, e.Target.Object: e.TargetDomain} {
			if known, ok := objects[name]; !ok || e.since().Before(known.since) {
				objects[name] = object{domain, e.since()}
			}
		}
	}
	for _, e := range edges {
		if e.Source.Column == "" && e.Target.Column == "" {
			note(e)
		}
	}
	slices.SortFunc(moves, func(a, b Edge) int { return a.Last.Compare(b.Last) })
	for _, move := range moves {
		before, prefix := len(moved), move.Source.Object+"."
		for name, o := range objects {
			if rest, inside := strings.CutPrefix(name, prefix); inside && inOrder(o.since, move.Last) {
				e := move
				e.Source.Object, e.Target.Object, e.SourceDomain, e.TargetDomain = name, move.Target.Object+"."+rest, o.domain, o.domain
				moved = append(moved, e)
			}
		}
		for _, e := range moved[before:] {
			note(e)
		}
	}
	return moved
}

// inOrder reports whether one time is not known to come after another.
func inOrder(first, then time.Time) bool { return then.IsZero() || !first.After(then) }
