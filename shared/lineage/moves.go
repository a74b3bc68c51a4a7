package lineage

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"firn/shared/config"
)

// routine is how many times a name must be given or given up to count as rotating.
const routine = 3

// change is evidence that a name changed hands: a DDL record, or an id that turned up under a new name.
// A swap is two changes. Those that are routine between two names come as one, from First to Last.
type change struct {
	Edge
	times int64
	// For an id, seen is when it last had the old name, and left is when it had surely lost it.
	seen, left time.Time
}

// newNames works out the moves. DDL dates them exactly, and the ids add those that no DDL explains.
func newNames(recorded, implied []change) *Names {
	n := &Names{leaving: map[Ref][]*move{}, arriving: map[Ref][]*move{}, rotating: map[Ref]bool{}, handovers: map[Ref][]Edge{}}
	// Tables come before columns, whose moves are found under their tables' names of the time.
	inTurn := func(a, b change) int {
		return cmp.Or(cmp.Compare(min(len(a.Source.Column), 1), min(len(b.Source.Column), 1)), a.Last.Compare(b.Last))
	}
	slices.SortStableFunc(recorded, inTurn)
	slices.SortStableFunc(implied, inTurn)

	var drops, renames []change
	for _, c := range recorded {
		if c.Kind == drop {
			drops = append(drops, c)
		} else if c.Source != c.Target {
			renames = append(renames, c)
		}
	}
	n.findRotating(renames)
	for _, c := range renames {
		// A statement of the same instant still knew the old name.
		n.add(c, c.Source, c.Last.Add(instant), c.Last.Add(instant))
	}

	implied = slices.DeleteFunc(implied, n.explains)
	n.findRotating(implied)
	for _, c := range implied {
		if !n.explains(c) {
			leaves := config.Later(c.left, c.seen.Add(instant))
			n.add(c, n.follow(c.Source, c.seen, leaves.Add(-instant)), leaves, c.Last)
		}
	}
	for _, c := range drops {
		n.retire(c)
	}
	return n
}

// explains reports whether the moves so far already lead an id from its old name to its new one.
func (n *Names) explains(c change) bool {
	return c.Source == c.Target || c.times < routine && n.follow(c.Source, c.seen, c.Last) == c.Target
}

// findRotating marks the names that often change hands. One that tables only pass through,
// as in a swap by three renames, is not among them.
func (n *Names) findRotating(changes []change) {
	type use struct {
		given, givenUp         int64
		lastGiven, lastGivenUp time.Time
	}
	uses := map[Ref]use{}
	for _, c := range changes {
		source := uses[c.Source]
		source.givenUp += c.times
		source.lastGivenUp = c.Last
		uses[c.Source] = source

		target := uses[c.Target]
		target.given += c.times
		target.lastGiven = c.Last
		uses[c.Target] = target
	}
	for name, u := range uses {
		passedThrough := u.given >= u.givenUp && u.lastGivenUp.After(u.lastGiven)
		if max(u.given, u.givenUp) >= routine && !passedThrough {
			n.rotating[name] = true
		}
	}
}

// add records a change as a move or, if it is routine or undated, as a handover.
func (n *Names) add(c change, from Ref, leaves, arrives time.Time) {
	if c.times >= routine || c.Last.IsZero() || n.Rotates(c.Source) || n.Rotates(c.Target) {
		n.handovers[c.Target] = append(n.handovers[c.Target], c.Edge)
		return
	}
	n.insert(&move{from: from, to: c.Target, kind: c.Kind, queryID: c.QueryID, leaves: leaves, arrives: arrives})
}

func (n *Names) insert(m *move) {
	leaving, arriving := n.leaving[m.from], n.arriving[m.to]
	i := sort.Search(len(leaving), func(i int) bool { return leaving[i].leaves.After(m.leaves) })
	n.leaving[m.from] = slices.Insert(leaving, i, m)
	j := sort.Search(len(arriving), func(j int) bool { return arriving[j].arrives.After(m.arrives) })
	n.arriving[m.to] = slices.Insert(arriving, j, m)
}

// retire deals with a drop. If the object had made way for another, it was replaced, and so
// becomes one with its successor.
func (n *Names) retire(c change) {
	dropped := c.Last.Add(instant)
	for _, m := range slices.Backward(n.arriving[c.Source]) {
		if m.arrives.After(dropped) {
			continue
		}
		stayed := !n.lastLeft(c.Source, dropped).After(m.arrives)
		succeeded := n.next(m.from, n.lastHeld(m.from)) == nil
		if stayed && succeeded && m.kind != Replace {
			n.insert(&move{from: c.Source, to: m.from, kind: Replace, queryID: c.QueryID, leaves: dropped, arrives: dropped})
		}
		return
	}
}
