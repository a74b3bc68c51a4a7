package flatten

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// view is a worker's copy of what it has asked the schema about one table.
type view struct {
	byPath []int32 // by Path.ID: a slot plus one, or one of the constants
	bySlot []*stagedColumn
}

const (
	unknown  = 0
	noColumn = -1
)

// precedence orders fields that want one column, whatever the order of their keys: a_b goes before a.b.
func precedence(a, b *decode.Field) int {
	return cmp.Or(cmp.Compare(a.Path.Depth, b.Path.Depth), strings.Compare(a.Path.Name, b.Path.Name))
}

// row writes a record as a row of t.
func (w *worker) row(ctx context.Context, rec *decode.Record, t *table, values []decode.Field) error {
	w.views = extend(w.views, t.number)
	view := &w.views[t.number]
	if err := w.checkKey(t); err != nil {
		return refusal{err}
	}
	if err := w.place(ctx, t, view, values); err != nil {
		return err
	}
	if len(w.hints) > 0 {
		if err := w.followHints(ctx, t, view); err != nil {
			return err
		}
	}
	w.begin(t.number, rec)
	w.cells = append(w.cells, cell{}) // FieldUnmapped is known only after the columns
	w.addValues(view.bySlot)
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

// checkKey refuses a record whose key would go to _UNMAPPED_DATA, where no later copy could be matched with it.
func (w *worker) checkKey(t *table) error {
	if w.key == "" {
		return nil
	}
	v := w.winner(w.key)
	if v == nil || len(v.Text) == 0 {
		return nil
	}
	var fits bool
	if keyType := w.schema.typeOf(t, w.key); keyType != (sqltext.Type{}) {
		w.scratch, fits = w.fit(w.scratch[:0], keyType, v.Value)
	} else {
		w.scratch, _, fits = w.conventions.Infer(w.scratch[:0], v.Value)
	}
	if !fits {
		return fmt.Errorf("the key does not fit its column, %s; "+
			"change the column's type with firn retype, or pin it under columns, and replay", w.key)
	}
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
		if id >= len(view.byPath) || view.byPath[id] == unknown {
			if err := w.lookUp(ctx, t, view, id); err != nil {
				return err
			}
		}
		slot := int(view.byPath[id]) - 1
		if slot < 0 {
			w.setAside(w.fields[id].name, v)
			continue
		}
		slots = extend(slots, slot)
		if rival := slots[slot]; rival != nil {
			if precedence(rival, v) < 0 {
				rival, v = v, rival
			}
			w.unmapped = append(w.unmapped, misfit{name: w.fields[id].name, value: rival, displaced: true})
		}
		slots[slot] = v
	}
	w.slots = slots
	return nil
}

// lookUp asks the schema for the column of a path, and notes the answer in view.
func (w *worker) lookUp(ctx context.Context, t *table, view *view, id int) error {
	if err := await(ctx, w.chunk.turn); err != nil {
		return err
	}
	view.byPath = extend(view.byPath, id)
	view.byPath[id] = noColumn
	if slot, ok := w.schema.slot(t, w.fields[id].name, w.file); ok {
		view.byPath[id] = int32(slot) + 1 //nolint:gosec // far fewer columns fit in memory
	}
	view.bySlot = t.columns
	return nil
}

// mask takes dropped fields out of a value that is stored as JSON.
func (w *worker) mask(v *decode.Field) {
	if v.Kind.IsJSON() || v.Kind == column.Cell && decode.Classify(v.Text).IsJSON() {
		v.Text = decode.Mask(v.Text, v.Path.Name, w.hide(false))
	}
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
