package lineage

import (
	"cmp"
	"slices"
	"time"
)

// AnyColumn stands for all the columns of an object, whether or not they are known.
const AnyColumn = "*"

// hop is an edge as a search takes it. A column that is carried along keeps its name.
type hop struct {
	*Edge
	from, to Ref
	// origin is the start that it leads from, in distance hops.
	origin   Ref
	distance int
	// forward is set for a rename that is shown in the order of time, whatever the direction.
	forward bool
}

// search goes breadth first from any number of starts, and takes each hop once, so cycles and depth cost nothing.
type search struct {
	*Graph
	direction Direction
	// hops are all that were taken, not only those of shortest paths.
	hops []hop
	// waiting holds, for each name reached, the hops from it that are not yet taken.
	waiting map[Ref][]hop
	// influenced and untraced hold the objects at which a column's trail ends, each with its origin's object.
	influenced, untraced map[[2]string]bool
}

func (g *Graph) search(direction Direction, starts ...Ref) *search {
	s := &search{
		Graph: g, direction: direction, waiting: map[Ref][]hop{},
		influenced: map[[2]string]bool{}, untraced: map[[2]string]bool{},
	}
	for _, start := range starts {
		if _, reached := s.waiting[start]; !reached {
			s.waiting[start] = nil
			s.leave(start, s.hopsFrom(start, start))
		}
	}
	if direction == Downstream {
		s.leaveUnderFormerNames(starts)
	}
	for i := 0; i < len(s.hops); i++ {
		in := s.hops[i]
		next, reached := s.waiting[in.to]
		if !reached {
			next = s.hopsFrom(in.to, in.origin)
			slices.SortStableFunc(next, s.mostOpenFirst)
		}
		for ; len(next) > 0 && s.connects(in.Edge, next[0].Edge); next = next[1:] {
			out := next[0]
			out.origin = in.origin
			out.distance = in.distance + 1
			s.hops = append(s.hops, out)
		}
		s.waiting[in.to] = next
	}
	for _, h := range s.hops {
		delete(s.influenced, [2]string{h.to.Object, h.origin.Object})
		delete(s.untraced, [2]string{h.to.Object, h.origin.Object})
	}
	return s
}

// leave takes the first hops.
func (s *search) leave(start Ref, hops []hop) {
	for _, h := range hops {
		h.from = start
		h.origin = start
		h.distance = 1
		if start.Column == AnyColumn {
			h.origin.Column = cmp.Or(h.Source.Column, AnyColumn)
		}
		s.hops = append(s.hops, h)
	}
}

// leaveUnderFormerNames takes the writes that a table made before it was handed over to a start's name.
func (s *search) leaveUnderFormerNames(starts []Ref) {
	seen := map[Ref]bool{}
	for _, start := range starts {
		seen[start] = true
	}
	for _, start := range starts {
		for names := []Ref{start}; len(names) > 0; names = names[1:] {
			for _, e := range slices.Concat(s.at[Upstream][names[0].whole()], s.at[Upstream][names[0]]) {
				former := Ref{e.Source.Object, cmp.Or(e.Source.Column, names[0].Column)}
				if e.Kind != Rename && e.Kind != Swap || seen[former] {
					continue
				}
				seen[former] = true
				names = append(names, former)
				s.leave(start, slices.DeleteFunc(s.hopsFrom(former, start), func(h hop) bool {
					return h.Kind != Write || h.to == start || !inOrder(h.First, e.Last)
				}))
			}
		}
	}
}

// connects lets a handover or a clone take along only what had arrived by then.
func (s *search) connects(in, out *Edge) bool {
	if s.direction == Upstream {
		in, out = out, in
	}
	return !out.carries() || inOrder(in.since(), out.Last)
}

// mostOpenFirst orders the hops from a name so that those which connect to any hop come before those which do not.
func (s *search) mostOpenFirst(a, b hop) int {
	if s.direction == Upstream {
		return a.since().Compare(b.since())
	}
	closes := func(h hop) time.Time {
		if !h.carries() || h.Last.IsZero() {
			return endOfTime
		}
		return h.Last
	}
	return closes(b).Compare(closes(a))
}

// hopsFrom lists where a name leads. Files and shares have no columns, so a column that is
// unloaded or loaded leads to the whole stage, and from there on to whole objects.
func (s *search) hopsFrom(from, origin Ref) (hops []hop) {
	take := func(e *Edge, to Ref) { hops = append(hops, hop{Edge: e, from: from, to: to}) }
	ends := func(in map[[2]string]bool, at Ref) {
		if at.Object != origin.Object {
			in[[2]string{at.Object, origin.Object}] = true
		}
	}
	for _, e := range s.columnEdges(from) {
		switch to, domain := s.direction.far(e); {
		case to.Column != "" || s.direction == Upstream || holdsFiles(domain):
			take(e, to)
		case s.sourced[to.Object]:
			ends(s.influenced, to)
		default: // read, and nothing says whether it was copied
			ends(s.untraced, to)
		}
	}
	for _, e := range s.at[s.direction][from.whole()] {
		switch to, domain := s.direction.far(e); {
		case to.Column != "":
		case e.carries():
			take(e, s.carried(e, from, to))
		case from.Column == "" || e.Kind == Share || s.direction == Upstream && holdsFiles(domain):
			take(e, to)
		case !s.traced[[2]string{e.Source.Object, e.Target.Object}] || s.direction == Upstream && !s.sourced[from.Object]:
			ends(s.untraced, to)
		}
	}
	if s.direction == Downstream {
		for container := range from.whole().Places {
			for _, e := range s.at[Downstream][container] {
				if e.Kind == Share && isContainer(e.SourceDomain) && container != from.whole() {
					take(e, e.Target)
				}
			}
		}
	}
	return hops
}

func (s *search) columnEdges(from Ref) (edges []*Edge) {
	switch from.Column {
	case "":
		return nil
	case AnyColumn:
		all := s.from(from.Object)
		for i := range all {
			if all[i].Source.Column != "" {
				edges = append(edges, &all[i])
			}
		}
		return edges
	default:
		return s.at[s.direction][from]
	}
}

// carried names a column at the far end of a handover or a clone, which got it under its name of the time.
func (s *search) carried(e *Edge, from, to Ref) Ref {
	to.Column = from.Column
	if e.Kind != Clone || from.Column == "" {
		return to
	}
	for _, alias := range s.Names.Aliases(from) {
		if !e.Last.Before(alias.From) && precedes(e.Last, alias.Until) {
			to.Column = alias.Ref.Column
		}
	}
	return Ref{to.Object, s.Names.Current(to, e.Last).Column}
}
