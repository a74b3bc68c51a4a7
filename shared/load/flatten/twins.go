package flatten

import (
	"context"
	"encoding/binary"
	"slices"

	"firn/shared/load/decode"
)

// Bounds on what is remembered about names. Fields past them share a column, and the one that loses it goes to _UNMAPPED_DATA.
const (
	maxTwins = 100     // with one name
	maxNames = 100_000 // in a table's pass
	maxSets  = 4096    // of twins, that a worker knows to be apart
)

// namesakes is the paths that a worker has met, by the name of their column.
type namesakes struct {
	byName map[string][]*decode.Path
	shared []string // the names that have several paths; usually none
}

func (n *namesakes) add(name string, path *decode.Path) {
	if n.byName == nil {
		n.byName = map[string][]*decode.Path{}
	}
	n.byName[name] = append(n.byName[name], path)
	if len(n.byName[name]) == 2 {
		n.shared = append(n.shared, name)
	}
}

// sideBySide appends the paths with a name that stand in the current record or its header, with or without a value.
func (w *worker) sideBySide(paths []*decode.Path, name string) []*decode.Path {
	for _, path := range w.namesakes.byName[name] {
		if w.parser.Has(path) && len(paths) < maxTwins {
			paths = append(paths, path)
		}
	}
	return paths
}

// idsOf returns the paths' fields, in the order in which they get columns.
func (w *worker) idsOf(paths []*decode.Path) (ids []string) {
	for _, path := range slices.SortedFunc(slices.Values(paths), precedence) {
		ids = append(ids, w.fields[path.ID].id)
	}
	return slices.Compact(ids)
}

// separateTwins gives a column each to the current record's fields that have one name.
func (w *worker) separateTwins(ctx context.Context, t *table, view *view) error {
	for _, name := range w.namesakes.shared {
		w.twins = w.sideBySide(w.twins[:0], name)
		w.scratch = w.scratch[:0]
		for _, path := range w.twins {
			w.scratch = binary.AppendVarint(w.scratch, int64(path.ID))
		}
		if len(w.twins) < 2 || view.apart[string(w.scratch)] {
			continue
		}
		if err := await(ctx, w.chunk.turn); err != nil {
			return err
		}
		if view.apart == nil || len(view.apart) == maxSets {
			view.apart = map[string]bool{}
		}
		view.apart[string(w.scratch)] = true
		t.separate(name, w.idsOf(w.twins))
	}
	return nil
}

func (t *table) separate(name string, ids []string) {
	full := len(t.names.Remembered()) > 2*t.rules.MaxColumns || len(t.names.Twins(ids[0])) >= maxTwins
	if !full && t.names.Separate(ids) && (t.asked[name] || len(t.asked) == maxNames) {
		t.renamed = true
	}
}
