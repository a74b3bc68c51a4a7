package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Direction is the way in which edges are followed.
type Direction int

// The directions.
const (
	Downstream Direction = iota
	Upstream
)

func (d Direction) String() string { return [...]string{"downstream", "upstream"}[d] }

// far returns the end of an edge that the direction leads to.
func (d Direction) far(e *Edge) (ref Ref, domain string) {
	if d == Downstream {
		return e.Target, e.TargetDomain
	}
	return e.Source, e.SourceDomain
}

// Node is something that a walk reached.
type Node struct {
	Ref  Ref    `json:"-"`
	Name string `json:"name"`
	// Distance is the fewest edges that lead to it.
	Distance int    `json:"distance"`
	Domain   string `json:"domain,omitempty"`
	// Via is the node before it on such a path. The rest describes the edge between them.
	Via       string    `json:"via"`
	Kind      Kind      `json:"kind"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	QueryID   string    `json:"query_id,omitempty"`
}

// Walk is all that lies in one direction from a name.
type Walk struct {
	// Nodes are in order of distance and name. The start is not among them.
	Nodes []Node `json:"nodes"`
	// Influenced names the objects whose rows a column may have helped to choose,
	// as in a filter or join, without being copied into them.
	Influenced []string `json:"influenced,omitempty"`
	// Incomplete tells where the trail was lost, as Doubts has it.
	Incomplete []string `json:"incomplete"`
	Doubts     Doubts   `json:"-"`

	// hops are all that were taken, not only those of shortest paths.
	hops []hop
}

// hop is an edge as a walk takes it. A column that crosses a rename keeps its name.
type hop struct {
	*Edge
	from, to Ref
	distance int
}

type walker struct {
	*Graph
	direction Direction
	// influenced and untraced hold objects at which a column's trail ends.
	influenced, untraced map[string]bool
}

// Walk searches breadth first, and takes each hop once, so cycles and depth cost nothing.
func (g *Graph) Walk(start Ref, direction Direction) *Walk {
	w := walker{g, direction, map[string]bool{}, map[string]bool{}}
	walk := &Walk{Nodes: []Node{}, hops: w.firstHops(start)}
	// waiting holds, for each name reached, the hops from it that are not yet taken.
	waiting := map[Ref][]hop{start: nil}
	for i := 0; i < len(walk.hops); i++ {
		in := walk.hops[i]
		next, reached := waiting[in.to]
		if !reached {
			_, domain := direction.far(in.Edge)
			walk.Nodes = append(walk.Nodes, Node{
				Ref: in.to, Name: in.to.String(), Distance: in.distance, Domain: domain,
				Via: in.from.String(), Kind: in.Kind, FirstSeen: in.First, LastSeen: in.Last, QueryID: in.QueryID,
			})
			next = w.hopsFrom(in.to)
		}
		waiting[in.to] = slices.DeleteFunc(next, func(out hop) bool {
			open := w.connects(in.Edge, out.Edge)
			if open {
				out.distance = in.distance + 1
				walk.hops = append(walk.hops, out)
			}
			return open
		})
	}
	slices.SortFunc(walk.Nodes, func(a, b Node) int { return cmp.Or(a.Distance-b.Distance, strings.Compare(a.Name, b.Name)) })

	if start.Column != "" {
		for ref := range waiting {
			delete(w.influenced, ref.Object)
			delete(w.untraced, ref.Object)
		}
	}
	walk.Influenced = slices.Sorted(maps.Keys(w.influenced))
	walk.Doubts = Doubts{w.untraced, g.unnamed}
	walk.Incomplete = walk.Doubts.Reasons(direction)
	return walk
}

// Doubts are where walks lost the trail. The zero value is none.
type Doubts struct {
	untraced map[string]bool
	unnamed  bool
}

// Add takes in those of another walk.
func (d *Doubts) Add(other Doubts) {
	if d.untraced == nil {
		d.untraced = map[string]bool{}
	}
	maps.Copy(d.untraced, other.untraced)
	d.unnamed = d.unnamed || other.unnamed
}

// Reasons tells of each kind of doubt once. It is never nil.
func (d *Doubts) Reasons(direction Direction) []string {
	reasons := []string{}
	if len(d.untraced) > 0 {
		reasons = append(reasons, fmt.Sprintf("Snowflake does not record which columns link to these %s objects: %s",
			direction, some(slices.Sorted(maps.Keys(d.untraced)))))
	}
	if d.unnamed {
		reasons = append(reasons, "a row of OBJECT_DEPENDENCIES lacks an object's name, so it could not be followed")
	}
	return reasons
}

// connects keeps apart the objects that have had one name: a rename or swap takes
// along only what had arrived by then.
func (w walker) connects(in, out *Edge) bool {
	if w.direction == Upstream {
		in, out = out, in
	}
	return !out.moves() || inOrder(in.since(), out.Last)
}

// firstHops leave the start. Downstream they include what it fed under earlier names.
func (w walker) firstHops(start Ref) []hop {
	hops := w.hopsFrom(start)
	if w.direction == Downstream {
		for _, rename := range w.renamesTo(start.Object) {
			for _, h := range w.hopsFrom(Ref{rename.Source.Object, start.Column}) {
				h.from = start
				if h.Kind == Write && h.to != start && inOrder(h.First, rename.Last) {
					hops = append(hops, h)
				}
			}
		}
	}
	for i := range hops {
		hops[i].distance = 1
	}
	return hops
}

// renamesTo lists the renames that have led to a name, directly or by way of others.
func (g *Graph) renamesTo(object string) (renames []*Edge) {
	for names, i := []string{object}, 0; i < len(names); i++ {
		for _, e := range g.at[Upstream][Ref{Object: names[i]}] {
			if e.Kind != Rename || e.Source.Object == object {
				continue
			}
			renames = append(renames, e)
			if !slices.Contains(names, e.Source.Object) {
				names = append(names, e.Source.Object)
			}
		}
	}
	return renames
}

// FormerNames lists the names that an object had before it was renamed.
func (g *Graph) FormerNames(object string) (names []string) {
	for _, rename := range g.renamesTo(object) {
		names = append(names, rename.Source.Object)
	}
	return names
}

// hopsFrom lists where a name leads. Files have no columns, so a column that is
// unloaded or loaded leads to the whole stage, and from there on to whole objects.
func (w walker) hopsFrom(from Ref) (hops []hop) {
	take := func(e *Edge, to Ref) { hops = append(hops, hop{Edge: e, from: from, to: to}) }
	if from.Column != "" {
		for _, e := range w.at[w.direction][from] {
			switch to, domain := w.direction.far(e); {
			case to.Column != "" || w.direction == Upstream || holdsFiles(domain):
				take(e, to)
			case w.sourced[to.Object]:
				w.influenced[to.Object] = true
			default: // read, and nothing says whether it was copied
				w.untraced[to.Object] = true
			}
		}
	}
	for _, e := range w.at[w.direction][from.whole()] {
		switch to, domain := w.direction.far(e); {
		case to.Column != "":
		case e.moves():
			take(e, Ref{to.Object, from.Column})
		case from.Column == "" || w.direction == Upstream && holdsFiles(domain):
			take(e, to)
		case !w.traced[[2]string{e.Source.Object, e.Target.Object}] || w.direction == Upstream && !w.sourced[from.Object]:
			w.untraced[to.Object] = true
		}
	}
	return hops
}

func holdsFiles(domain string) bool { return domain == stageDomain || domain == locationDomain }

// some lists the first few names.
func some(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
