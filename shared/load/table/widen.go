package table

import (
	"context"
	"fmt"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Widening is a change of type that firn has decided on. The load's run record holds it until it is done.
type Widening struct {
	Table  sqltext.Name  `json:"table"`
	Column sqltext.Ident `json:"column"`
	// From is zero for a new column, whose null markers have waited in _UNMAPPED_DATA.
	From sqltext.Type `json:"from,omitzero"`
	To   sqltext.Type `json:"to"`
	// SliceRows is set once a statement has run out of time, and bounds the next ones.
	SliceRows int64 `json:"slice_rows,omitempty"`
}

// IsNew reports whether the column is only to be made.
func (w *Widening) IsNew() bool { return w.From == sqltext.Type{} }

// Widen does what is left of a widening, and returns how many of the column's values are still unmapped. Batches may
// load between two calls, whatever became of the first. A [Mistake] means that it must not be done.
func (r Retyper) Widen(ctx context.Context, runID string, w *Widening, hasTime func() bool) (unmapped int64, _ error) {
	columns, err := r.Conn.describe(ctx, r.Table)
	if err != nil {
		return 0, err
	}
	types := typesOf(columns)
	now := types[w.Column]
	if _, loaded := types[ColumnUnmapped]; !loaded || now != w.From && now != w.To {
		return 0, mistakef("somebody else changed %s meanwhile", w.Column.Display())
	}
	if err := r.prepare(ctx, runID, w.Column); err != nil {
		return 0, err
	}
	wanted := sqltext.Column{Name: w.Column, Type: w.To}
	switch {
	case now == w.To:
	case w.IsNew():
		err = r.addColumn(ctx, wanted)
	default:
		err = r.replaceInSlices(ctx, columns, w, hasTime)
	}
	if err != nil {
		return 0, err
	}
	return r.bringBack(ctx, wanted, w, hasTime)
}

// Abandon takes away what an unfinished widening has added to the table.
func (r Retyper) Abandon(ctx context.Context, w *Widening) error {
	columns, err := r.Conn.describe(ctx, r.Table)
	if err != nil {
		return err
	}
	return r.replacer().DropScratch(ctx, columns, w.Column)
}

// replaceInSlices keeps what earlier runs have filled in. It compares every row, since batches have added and changed some.
func (r Retyper) replaceInSlices(ctx context.Context, columns []sqltext.Column, w *Widening, hasTime func() bool) error {
	converted := convertIn(r.Load.Zone(), w.Column.String(), w.From, w.To)
	if err := r.checkLossless(ctx, w, converted); err != nil {
		return err
	}
	replacer := r.replacer()
	scratch := replacer.Scratch(w.Column)
	if typesOf(columns)[scratch] != w.To {
		if err := replacer.AddScratch(ctx, columns, sqltext.Column{Name: w.Column, Type: w.To}); err != nil {
			return err
		}
	}
	fill := change{set: fmt.Sprintf("%s = %s", scratch, converted), where: fmt.Sprintf("NOT EQUAL_NULL(%s, %s)", scratch, converted)}
	if err := r.applyInSlices(ctx, fill, w, hasTime); err != nil {
		return err
	}
	_, err := replacer.Swap(ctx, columns, w.Column)
	return asMistake(err)
}

func (r Retyper) checkLossless(ctx context.Context, w *Widening, converted string) error {
	lost := converted + " IS NULL"
	if w.From.Scale > 0 && w.To.Kind == sqltext.Float { // a FLOAT takes any fraction, and rounds it
		lost = fmt.Sprintf("NOT EQUAL_NULL(%s, %s)", w.Column, Convert(converted, w.To, w.From))
	}
	query := sqltext.Fill(`
		SELECT COUNT(*) AS N
		FROM {table}
		WHERE {column} IS NOT NULL AND {lost}`, sqltext.Parts{"table": r.Table, "column": w.Column, "lost": lost})
	count, err := snowflake.One(ctx, r.Conn.Session, readCount, query)
	if err == nil && count > 0 {
		return mistakef("%s would not hold %d of its values exactly", w.To, count)
	}
	return err
}

// bringBack moves the misfits that now fit into the column, and counts the rest.
func (r Retyper) bringBack(ctx context.Context, c sqltext.Column, w *Widening, hasTime func() bool) (int64, error) {
	if unmapped, err := r.CountUnmapped(ctx, c.Name); err != nil || unmapped == 0 {
		return 0, err
	}
	if err := r.applyInSlices(ctx, r.restore(c), w, hasTime); err != nil {
		return 0, err
	}
	if _, err := r.restoreRead(ctx, c, false); err != nil {
		return 0, err
	}
	if w.IsNew() {
		if err := r.applyInSlices(ctx, dropMarkers(c.Name), w, hasTime); err != nil {
			return 0, err
		}
	}
	return r.CountUnmapped(ctx, c.Name)
}
