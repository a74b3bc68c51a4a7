package lineage

import (
	"cmp"
	"slices"
	"sort"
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
	// Replace leads from a table that was moved aside and dropped to the one that took its name.
	Replace Kind = "replace"
	// Clone leads from the oldest table of a clone group to another.
	Clone Kind = "clone"
	// Dependency is a target whose definition refers to the source.
	Dependency Kind = "dependency"
	// Share leads from an object to a share that holds it, and from there to each account.
	Share Kind = "share"
	// Load is one of firn's own, from a folder of the landing bucket.
	Load Kind = "load"
)

const (
	tableDomain = "TABLE"
	// Stages and locations hold files, and so have no columns.
	stageDomain    = "STAGE"
	locationDomain = "LOCATION"
)

func holdsFiles(domain string) bool { return domain == stageDomain || domain == locationDomain }

func isContainer(domain string) bool { return domain == "SCHEMA" || domain == "DATABASE" }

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

	// then is set if an end may have had another name at the time.
	then *sighting
}

// sighting is an edge under the names of its time. It is unsure if the edge was seen
// only before and after these things had those names.
type sighting struct {
	source, target Ref
	at             time.Time
	unsure         bool
}

// carries reports whether the target got all that the source held at the time, column for column.
func (e *Edge) carries() bool { return e.Kind == Rename || e.Kind == Swap || e.Kind == Clone }

// since is the earliest time at which data can have crossed the edge. A dependency
// may be much older than the archive's first sight of it.
func (e *Edge) since() (moment time.Time) {
	if e.Kind == Dependency {
		return moment
	}
	return e.First
}

// Graph is all the edges of a period, between things under their current names. It is safe for concurrent use.
type Graph struct {
	// Edges are in order of source and target.
	Edges []Edge
	Names *Names
	// at indexes the edges that can be followed from a name, for each Direction.
	at [2]map[Ref][]*Edge
	// traced holds the pairs of objects between which some column is known to have been read or written.
	traced map[[2]string]bool
	// sourced holds the objects that have a column whose sources are on record.
	sourced map[string]bool
	// reasons tell of the edges that could not be read.
	reasons []string
}

func newGraph(edges []Edge, names *Names, reasons []string) *Graph {
	g := &Graph{
		Edges: edges, Names: names, at: [2]map[Ref][]*Edge{{}, {}},
		traced: map[[2]string]bool{}, sourced: map[string]bool{}, reasons: reasons,
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int {
		if a.Source.Object != b.Source.Object {
			return strings.Compare(a.Source.Object, b.Source.Object)
		}
		return cmp.Or(strings.Compare(a.Source.Column, b.Source.Column), strings.Compare(a.Target.Object, b.Target.Object),
			strings.Compare(a.Target.Column, b.Target.Column), cmp.Compare(a.Kind, b.Kind), b.Last.Compare(a.Last), a.First.Compare(b.First))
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

// leading returns the edges whose source's name starts with a text.
func (g *Graph) leading(prefix string) []Edge {
	rest := g.Edges[sort.Search(len(g.Edges), func(i int) bool { return g.Edges[i].Source.Object >= prefix }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Source.Object, prefix) })]
}

// from returns the edges from an object and from its columns.
func (g *Graph) from(object string) []Edge {
	rest := g.leading(object)
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Source.Object != object })]
}

// Sources lists the objects that lead anywhere, within a database or schema or, with no name, the account.
func (g *Graph) Sources(container string) (objects []string) {
	if container != "" {
		container += "."
	}
	for _, e := range g.leading(container) {
		if len(objects) == 0 || objects[len(objects)-1] != e.Source.Object {
			objects = append(objects, e.Source.Object)
		}
	}
	return objects
}
