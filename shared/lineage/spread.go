package lineage

import (
	"time"

	"firn/shared/config"
)

// Flow is something that data reached, with the nearest start that it came from.
type Flow struct {
	Ref, Origin Ref
	Distance    int
	// Last is when data was last seen to reach it, if that is known.
	Last time.Time
}

// Spread finds all that lies downstream of any of the starts, short of shares, and why it may have missed some.
// It costs as much as one walk.
func (g *Graph) Spread(starts []Ref) (flows []Flow, doubts []string) {
	s := g.search(Downstream, starts...)
	positions := map[Ref]int{}
	for _, h := range s.hops {
		if h.Kind == Share {
			continue
		}
		i, seen := positions[h.to]
		if !seen {
			i = len(flows)
			positions[h.to] = i
			flows = append(flows, Flow{Ref: h.to, Origin: h.origin, Distance: h.distance})
		}
		flows[i].Last = config.Later(flows[i].Last, h.Last)
	}
	return flows, s.doubts()
}
