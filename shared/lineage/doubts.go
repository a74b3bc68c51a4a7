package lineage

import (
	"fmt"
	"maps"
	"slices"
)

// doubts tells where the trail was lost, or may have been taken wrongly. It is never nil.
func (s *search) doubts() []string {
	unsure, siblings, reached := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, h := range s.hops {
		if h.then != nil && h.then.unsure {
			unsure[h.to.Object] = true
		}
	}
	for ref := range s.waiting {
		reached[ref.Object] = true
	}
	for object := range reached {
		// The siblings of a clone whose original was reached are among its clones.
		if s.direction == Downstream && slices.ContainsFunc(s.at[Upstream][Ref{Object: object}], func(e *Edge) bool {
			return e.Kind == Clone && reached[e.Source.Object]
		}) {
			continue
		}
		for _, sibling := range s.siblings(object, s.direction) {
			if !reached[sibling] {
				siblings[sibling] = true
			}
		}
	}

	reasons := []string{}
	tell := func(format string, objects []string) {
		if len(objects) > 0 {
			reasons = append(reasons, fmt.Sprintf(format, s.direction, Some(objects)))
		}
	}
	tell("Snowflake does not record which columns link to these %s objects: %s", objectsIn(s.untraced))
	tell("Snowflake does not record which table of a clone group was cloned, so these may be %s too: %s", slices.Sorted(maps.Keys(siblings)))
	tell("names changed hands between the first and the last of some writes, so these may not be %s: %s; narrow the period to tell",
		slices.Sorted(maps.Keys(unsure)))
	return append(reasons, s.reasons...)
}

func objectsIn(ends map[[2]string]bool) (objects []string) {
	for end := range ends {
		objects = append(objects, end[0])
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}
