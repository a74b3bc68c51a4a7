package lineage

import (
	"cmp"
	"slices"
	"time"

	"firn/shared/config"
)

// builder makes a Graph, in which everything stands under its current name.
type builder struct {
	names   *Names
	edges   []Edge
	reasons []string
}

func newBuilder(names *Names) *builder { return &builder{names: names} }

func (b *builder) lacks(reason string) {
	if !slices.Contains(b.reasons, reason) {
		b.reasons = append(b.reasons, reason)
	}
}

// keep takes an edge whose ends have their current names.
func (b *builder) keep(e Edge) {
	if e.Source != e.Target {
		b.edges = append(b.edges, e)
	}
}

// add takes an edge whose ends have the names of its time.
func (b *builder) add(e Edge) {
	switch {
	case e.Source.Object == "" || e.Target.Object == "":
		b.lacks("a row of OBJECT_DEPENDENCIES lacks an object's name, so it could not be followed")
	case e.Kind == Dependency:
		b.addDependency(e)
	case b.names.next(e.Source, e.First) == nil && b.names.next(e.Target, e.First) == nil:
		b.keep(e)
	default:
		b.addAcrossMoves(e)
	}
}

// addDependency gives a dependency to whatever has the names now, since a definition refers by name.
// A name that was given up stands for its last holder too, as the next snapshot may show.
func (b *builder) addDependency(e Edge) {
	holder := func(ref Ref) Ref { return b.names.Current(ref, config.Later(e.First, b.names.lastHeld(ref))) }
	e.Target = holder(e.Target)
	b.keep(e)
	if last := holder(e.Source); last != e.Source {
		e.Source = last
		b.keep(e)
	}
}

// addAcrossMoves gives an edge to each pair of things that had its names between its first and last
// sightings. Only those two are known to be real, so a pair in between is unsure.
func (b *builder) addAcrossMoves(e Edge) {
	at := func(moment time.Time) Edge {
		placed := e
		placed.Source, placed.Target = b.names.Current(e.Source, moment), b.names.Current(e.Target, moment)
		placed.then = &sighting{source: e.Source, target: e.Target, at: moment}
		return placed
	}
	same := func(a, b Edge) bool { return a.Source == b.Source && a.Target == b.Target }

	first, last := at(e.First), at(e.Last)
	if !same(first, last) {
		first.Last = first.First
		first.QueryID = ""
		last.First = last.Last
		b.keep(last)
	}
	b.keep(first)
	for _, end := range []Ref{e.Source, e.Target} {
		for m := b.names.next(end, e.First); m != nil && m.leaves.Before(e.Last); m = b.names.next(end, m.leaves) {
			between := at(m.leaves)
			between.then.unsure = true
			if !same(between, first) && !same(between, last) {
				b.keep(between)
			}
		}
	}
}

// graph adds the handovers since some time, and indexes the edges.
func (b *builder) graph(since time.Time) *Graph {
	var ofContainers []Edge
	for _, handovers := range b.names.handovers {
		for _, e := range handovers {
			if !inOrder(since, e.Last) {
				continue
			}
			e.Source, e.Target = b.names.Current(e.Source, e.Last), b.names.Current(e.Target, e.Last.Add(instant))
			if isContainer(e.SourceDomain) {
				ofContainers = append(ofContainers, e)
			} else {
				b.keep(e)
			}
		}
	}
	b.handOverContents(ofContainers)
	return newGraph(b.edges, b.names, b.reasons)
}

// handOverContents gives an edge for each object in a schema or database that was handed over, since
// Snowflake records only the container. Where each night's old copy gets a name of its own, only the
// latest is given all the contents, and the others just what is known to have been in them.
func (b *builder) handOverContents(handovers []Edge) {
	if handovers == nil {
		return
	}
	slices.SortFunc(handovers, func(a, b Edge) int {
		return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Source.Object, b.Source.Object), cmp.Compare(a.Target.Object, b.Target.Object))
	})
	held := contents{}
	latest := map[Ref]Ref{}
	for _, e := range handovers {
		held[e.Source], held[e.Target] = map[string]content{}, map[string]content{}
		latest[e.Source] = e.Target
	}
	for _, e := range b.edges {
		held.note(e.Source, e.SourceDomain, e.since())
		held.note(e.Target, e.TargetDomain, e.since())
	}
	handOver := func(handover Edge, keep func(Edge)) {
		listed := held[handover.Target]
		if b.names.Rotates(handover.Target) || latest[handover.Source] == handover.Target {
			listed = held[handover.Source]
		}
		for rest := range listed {
			object, known := held[handover.Source][rest]
			if known && inOrder(object.since, handover.Last) {
				e := handover
				e.Source.Object, e.SourceDomain = handover.Source.Object+rest, object.domain
				e.Target.Object, e.TargetDomain = handover.Target.Object+rest, object.domain
				keep(e)
			}
		}
	}
	// The first pass finds what the rotating names have come to hold.
	for _, handover := range handovers {
		if b.names.Rotates(handover.Target) {
			handOver(handover, func(e Edge) { held.note(e.Target, e.TargetDomain, e.First) })
		}
	}
	for _, handover := range handovers {
		handOver(handover, b.keep)
	}
}

// contents holds the objects known to be in some containers, by the rest of their names.
type contents map[Ref]map[string]content

type content struct {
	domain string
	since  time.Time
}

func (c contents) note(ref Ref, domain string, since time.Time) {
	for place := range ref.whole().Places {
		objects := c[place]
		if objects == nil || place.Object == ref.Object {
			continue
		}
		rest := ref.Object[len(place.Object):]
		known, ok := objects[rest]
		if !ok || since.Before(known.since) {
			objects[rest] = content{domain, since}
		}
	}
}
