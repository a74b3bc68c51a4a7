package lineage

import (
	"cmp"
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
	// Now is set if Name is only a former name, and is what the thing is called at the period's end.
	Now string `json:"now,omitempty"`
	// Distance is how many edges lead to it, on the shortest path.
	Distance int    `json:"distance"`
	Domain   string `json:"domain,omitempty"`
	// Via is the node before it on that path. The rest describes the edge between them.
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
	// Incomplete tells where the trail was lost.
	Incomplete []string `json:"incomplete"`

	// hops are all that were taken, between names as Nodes has them.
	hops []hop
	// reached holds the current names of the start and of all that it led to.
	reached map[Ref]bool
}

// Walk goes from what had a name at some time. The search knows only current names, so each hop
// is then spelled out: it leads to the name of its day, and on through each rename since.
func (g *Graph) Walk(name Ref, at time.Time, direction Direction) *Walk {
	start := g.Names.Current(name, at)
	s := g.search(direction, start)
	l := nodeList{
		Walk:  &Walk{Nodes: []Node{}, Influenced: objectsIn(s.influenced), Incomplete: s.doubts(), reached: map[Ref]bool{start: true}},
		nodes: []Node{{Ref: name}}, positions: map[Ref]int{name: 0}, things: map[Ref]Ref{name: start},
	}
	l.addTrail(g.Names.trail(name, at), start, "")
	for _, h := range s.hops {
		l.reached[h.to] = true
		l.addHop(g.Names, h, direction)
	}
	for _, node := range l.nodes[1:] {
		if !l.reached[node.Ref] {
			node.Now = l.things[node.Ref].String()
		}
		l.Nodes = append(l.Nodes, node)
	}
	slices.SortFunc(l.Nodes, func(a, b Node) int { return cmp.Or(a.Distance-b.Distance, strings.Compare(a.Name, b.Name)) })
	return l.Walk
}

// nodeList lists each name once, under the name that first led to it.
type nodeList struct {
	*Walk
	nodes     []Node
	positions map[Ref]int
	// things holds the current name of what each name was listed for.
	things map[Ref]Ref
}

func (l *nodeList) addHop(names *Names, h hop, direction Direction) {
	_, domain := direction.far(h.Edge)
	if h.then == nil {
		l.add(h.Edge, h.from, h.to, h.to, domain)
		return
	}
	near, far, nearDomain := h.then.source, h.then.target, h.SourceDomain
	if direction == Upstream {
		near, far, nearDomain = far, near, h.TargetDomain
	}
	if direction == Upstream && (near.Column == "") == (h.from.Column == "") {
		trail := names.trail(near, h.then.at)
		for i, e := range slices.Backward(trail) {
			l.add(&trail[i], e.Target, e.Source, h.from, nearDomain)
		}
	}
	if l.things[near] != h.from {
		near = h.from
	}
	l.add(h.Edge, near, far, h.to, domain)
	l.addTrail(names.trail(far, h.then.at), h.to, domain)
}

func (l *nodeList) addTrail(trail []Edge, thing Ref, domain string) {
	for i, e := range trail {
		l.add(&trail[i], e.Source, e.Target, thing, domain)
		l.hops[len(l.hops)-1].forward = true
	}
}

func (l *nodeList) add(e *Edge, from, to, thing Ref, domain string) {
	l.hops = append(l.hops, hop{Edge: e, from: from, to: to})
	if _, listed := l.positions[to]; listed {
		return
	}
	l.positions[to] = len(l.nodes)
	l.things[to] = thing
	l.nodes = append(l.nodes, Node{
		Ref: to, Name: to.String(), Distance: l.nodes[l.positions[from]].Distance + 1, Domain: domain,
		Via: from.String(), Kind: e.Kind, FirstSeen: e.First, LastSeen: e.Last, QueryID: e.QueryID,
	})
}
