package flatten

import (
	"context"
	"fmt"
)

// checkRanking refuses a record whose key or order would go to _UNMAPPED_DATA, where
// no later record could be compared with it. In a merge it also refuses one that lacks either.
func (w *worker) checkRanking(ctx context.Context, t *table, view *view) error {
	if len(view.ranking) < len(w.ranking) {
		if err := await(ctx, w.chunk.turn); err != nil {
			return err
		}
		for _, f := range w.ranking {
			view.ranking = append(view.ranking, t.describeField(f))
		}
	}
	for i, f := range w.ranking {
		present, err := w.checkFits(ctx, t, view, i)
		if err != nil {
			return err
		}
		if w.Merge && !present {
			return refusal{fmt.Errorf("the record has no %s, which a merge needs as its %s", f.id, w.roleOf(i))}
		}
	}
	return nil
}

// checkFits reports whether the record has a value for the ith field of w.ranking.
func (w *worker) checkFits(ctx context.Context, t *table, view *view, i int) (present bool, _ error) {
	c := view.ranking[i]
	for _, v := range w.notable {
		if w.fields[v.Path.ID].name != w.ranking[i].name || len(v.Text) == 0 {
			continue
		}
		b, err := w.bind(ctx, t, view, v.Path.ID)
		if err != nil {
			return false, err
		}
		if b.column.Name != c.Name {
			continue
		}
		if w.takes(c, v.Value) {
			present = present || c.untyped || len(w.scratch) > 0 // a null marker fits, as no text
			continue
		}
		if name := (ColumnName{t.name, c.Name}); i < len(w.Key) {
			w.misfitKeys = addColumnName(w.misfitKeys, name)
		} else {
			w.misfitOrders[name] |= w.conventions.Classify(v.Value)
		}
		return false, refusal{fmt.Errorf("the %s does not fit its column, %s; "+
			"change the column's type with firn retype, or pin it under columns, and replay", w.roleOf(i), c.Name)}
	}
	return present, nil
}

// roleOf names the setting of the ith field of r.ranking.
func (r *rules) roleOf(i int) string {
	if i < len(r.Key) {
		return "key"
	}
	return "order_by"
}
