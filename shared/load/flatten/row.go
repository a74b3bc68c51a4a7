package flatten

import (
	"cmp"
	"context"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
)

// view is a worker's copy of what it has asked about one table.
type view struct {
	byPath  []binding // by Path.ID
	bySlot  []*stagedColumn
	ranking []*stagedColumn // the columns of rules.ranking
	apart   map[string]bool // the sets of twins that have been separated
}

// binding is where the values at one path go.
type binding struct {
	column *stagedColumn // nil until it has been asked for
	slot   int
	placed bool // slot is known
}

// precedence orders fields that want one column, whatever the order of their keys: a_b goes before a.b.
func precedence(a, b *decode.Path) int {
	return cmp.Or(cmp.Compare(a.Depth, b.Depth), strings.Compare(a.Name, b.Name), strings.Compare(a.Field, b.Field))
}

// row writes a record as a row of t.
func (w *worker) row(ctx context.Context, rec *decode.Record, t *table, values []decode.Field) error {
	w.views = extend(w.views, t.number)
	view := &w.views[t.number]
	if err := w.checkHeader(ctx, t, rec); err != nil {
		return err
	}
	if err := w.separateTwins(ctx, t, view); err != nil {
		return err
	}
	if err := w.checkRanking(ctx, t, view); err != nil {
		return err
	}
	if err := w.place(ctx, t, view, values); err != nil {
		return err
	}
	if len(w.hints) > 0 {
		if err := w.followHints(ctx, view); err != nil {
			return err
		}
	}
	w.begin(t.number, rec)
	w.cells = append(w.cells, cell{}) // FieldUnmapped is known only after the columns
	w.addValues(view.bySlot, w.tallyOf(t, len(w.slots)))
	if len(w.unmapped) > 0 {
		w.scratch = appendUnmapped(w.scratch[:0], w.unmapped)
		if len(w.scratch) > column.MaxValueBytes {
			return refusal{errTooMuchUnmapped}
		}
		w.cells[FieldUnmapped-1] = textCell(w.scratch)
	}
	w.chunk.out.add(w.cells)
	w.countRow(t, w.unmapped)
	return nil
}

// place puts each value in w.slots or w.unmapped.
func (w *worker) place(ctx context.Context, t *table, view *view, values []decode.Field) error {
	clear(w.slots)
	slots := w.slots[:0]
	w.unmapped = w.unmapped[:0]
	for i := range values {
		v := &values[i]
		id := v.Path.ID
		if id >= len(view.byPath) || !view.byPath[id].placed || view.byPath[id].slot == deferred && !v.IsBlank() {
			if err := w.lookUp(ctx, t, view, v); err != nil {
				return err
			}
		}
		b := &view.byPath[id]
		if b.slot < 0 {
			w.placeWithoutSlot(b, v)
			continue
		}
		slots = extend(slots, b.slot)
		if rival := slots[b.slot]; rival != nil {
			if precedence(rival.Path, v.Path) < 0 {
				rival, v = v, rival
			}
			w.unmapped = append(w.unmapped, misfit{name: b.column.Name, value: rival, displaced: true})
		}
		slots[b.slot] = v
	}
	w.slots = slots
	return nil
}

func (w *worker) placeWithoutSlot(b *binding, v *decode.Field) {
	switch {
	case b.slot == noColumn:
		w.setAside(b.column.Name, v)
	case b.slot == deferred && column.IsNullMarker(v.Text): // it is a word if the column turns out to be text
		w.unmapped = append(w.unmapped, misfit{name: b.column.Name, value: v, waiting: true})
	}
}

// bind finds the column of a path, without adding it to the table.
func (w *worker) bind(ctx context.Context, t *table, view *view, id int) (*binding, error) {
	view.byPath = extend(view.byPath, id)
	b := &view.byPath[id]
	if b.column == nil {
		if err := await(ctx, w.chunk.turn); err != nil {
			return nil, err
		}
		b.column = t.describeField(w.fields[id])
		b.column.firstFile = w.file.index
	}
	return b, nil
}

// lookUp asks the table for the slot of a value's path, and notes the answer in view.
func (w *worker) lookUp(ctx context.Context, t *table, view *view, v *decode.Field) error {
	if err := await(ctx, w.chunk.turn); err != nil {
		return err
	}
	b, err := w.bind(ctx, t, view, v.Path.ID)
	if err != nil {
		return err
	}
	b.slot = t.slot(b.column, v.IsBlank())
	b.placed = true
	view.bySlot = t.staged
	return nil
}

// extend makes room for s[i]. The elements between len(s) and cap(s) must be zero.
func extend[T any](s []T, i int) []T {
	if i < len(s) {
		return s
	}
	if i < cap(s) {
		return s[:i+1]
	}
	return append(s, make([]T, i+1-len(s))...)
}
