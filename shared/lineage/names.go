package lineage

import (
	"slices"
	"sort"
	"time"

	"firn/shared/config"
)

// Names knows what each object and column has been called, up to the end of a period.
//
// A thing is identified by its current name: the one that it has at that end. A table that is
// replaced under its name is therefore one thing with its successor, whatever their ids.
type Names struct {
	// leaving and arriving hold the moves from and to each name, in order of time. The move of
	// a database, schema or table takes along all that is in it.
	leaving, arriving map[Ref][]*move
	// rotating holds the names that change hands routinely, such as that of a table which is rebuilt
	// and swapped in each night. Such a name is one thing, whatever holds it.
	rotating map[Ref]bool
	// handovers holds the renames and swaps of rotating names, by target. They are edges, not moves.
	handovers map[Ref][]Edge
}

// move gives a thing another name. Between leaves and arrives, its name is not known.
type move struct {
	from, to        Ref
	kind            Kind
	queryID         string
	leaves, arrives time.Time
}

// Alias is a name that a thing had, from one time until just before another. A zero end is open.
type Alias struct {
	Ref         Ref
	From, Until time.Time
}

// Current returns the current name of what had a name at some time.
func (n *Names) Current(ref Ref, at time.Time) Ref { return n.follow(ref, at, time.Time{}) }

// follow is like Current, but takes no move that leaves after until, unless that is zero.
func (n *Names) follow(ref Ref, at, until time.Time) Ref {
	for m := n.next(ref, at); m != nil && inOrder(m.leaves, until); m = n.next(ref, m.arrives) {
		ref = ref.moved(m.from, m.to)
	}
	return ref
}

// trail lists the renames and swaps that what had a name at some time has been through since.
func (n *Names) trail(ref Ref, at time.Time) (trail []Edge) {
	for m := n.next(ref, at); m != nil; m = n.next(ref, m.arrives) {
		renamed := ref.moved(m.from, m.to)
		when := m.arrives.Truncate(time.Millisecond)
		trail = append(trail, Edge{Source: ref, Target: renamed, Kind: m.kind, First: when, Last: when, QueryID: m.queryID})
		ref = renamed
	}
	return trail
}

// next returns the first move after a time that takes a name away. In a tie the innermost wins,
// since it gives the whole new name.
func (n *Names) next(ref Ref, after time.Time) (first *move) {
	if len(n.leaving) == 0 {
		return nil
	}
	for place := range ref.Places {
		moves := n.leaving[place]
		i := sort.Search(len(moves), func(i int) bool { return moves[i].leaves.After(after) })
		if i < len(moves) && (first == nil || moves[i].leaves.Before(first.leaves)) {
			first = moves[i]
		}
	}
	return first
}

// lastLeft returns when a name was last taken away before a time, which may be open.
func (n *Names) lastLeft(ref Ref, before time.Time) (last time.Time) {
	for place := range ref.Places {
		moves := n.leaving[place]
		i := sort.Search(len(moves), func(i int) bool { return !precedes(moves[i].leaves, before) })
		if i > 0 {
			last = config.Later(last, moves[i-1].leaves)
		}
	}
	return last
}

// movedSince reports whether anything was given another name after a time.
func (n *Names) movedSince(moment time.Time) bool {
	for _, moves := range n.leaving {
		if moves[len(moves)-1].leaves.After(moment) {
			return true
		}
	}
	return false
}

// lastHeld returns the last time at which the moves show that something had a name.
func (n *Names) lastHeld(ref Ref) (last time.Time) {
	for place := range ref.Places {
		if moves := n.arriving[place]; len(moves) > 0 {
			last = config.Later(last, moves[len(moves)-1].arrives)
		}
	}
	if moves := n.leaving[ref]; len(moves) > 0 {
		last = config.Later(last, moves[len(moves)-1].leaves.Add(-instant))
	}
	return last
}

// Aliases lists the names that a thing has had, given its current one, which comes first.
// A rotating name takes in whatever was handed over to it.
func (n *Names) Aliases(current Ref) []Alias {
	var aliases []Alias
	var waiting []int
	positions := map[Alias]int{}
	add := func(ref Ref, until time.Time) {
		key := Alias{Ref: ref, From: n.lastLeft(ref, until)}
		i, known := positions[key]
		switch {
		case !known:
			i = len(aliases)
			positions[key] = i
			aliases = append(aliases, key)
		case !until.IsZero() && inOrder(until, aliases[i].Until):
			return
		}
		aliases[i].Until = until
		waiting = append(waiting, i)
	}

	add(current, time.Time{})
	for ; len(waiting) > 0; waiting = waiting[1:] {
		a := aliases[waiting[0]]
		for place := range a.Ref.Places {
			for _, m := range n.arriving[place] {
				if !m.arrives.Before(a.From) && precedes(m.arrives, a.Until) {
					add(a.Ref.moved(m.to, m.from), m.leaves)
				}
			}
			for _, e := range slices.Backward(n.handovers[place]) {
				if inOrder(a.From, e.Last) && precedes(e.First, a.Until) {
					add(a.Ref.moved(e.Target, e.Source), handedOverBy(e, a.Until))
				}
			}
		}
	}
	return aliases
}

// handedOverBy returns the end of the time whose history a handover brought along before until.
func handedOverBy(e Edge, until time.Time) time.Time {
	if e.Last.IsZero() {
		return endOfTime
	}
	if precedes(e.Last, until) {
		return e.Last.Add(instant)
	}
	return until
}

// Predecessors lists the other things that gave up a name after some time, by their current names.
// Each Alias says until when it had the name.
func (n *Names) Predecessors(name, holder Ref, since time.Time) (others []Alias) {
	for m := n.next(name, since); m != nil; m = n.next(name, m.leaves) {
		other := n.Current(name.moved(m.from, m.to), m.arrives)
		if other != holder {
			others = append(others, Alias{Ref: other, Until: m.leaves})
		}
	}
	return others
}

// Rotates reports whether a name changes hands routinely, or lies in one that does.
func (n *Names) Rotates(ref Ref) bool {
	for place := range ref.Places {
		if n.rotating[place] {
			return true
		}
	}
	return false
}
