package flatten

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// Under the naming Jitsu, "__sql_type_price": "numeric(12,2)" asks for the type of the field price beside it.
// The text never reaches SQL: it only chooses a Type of one of the hintable kinds.
const (
	hintMark     = "__sql_type_"
	maxHintBytes = 128
	maxHintTexts = 256 // bounds what a worker remembers
)

var hintable = []sqltext.Kind{
	sqltext.Number, sqltext.Float, sqltext.Varchar, sqltext.Boolean, sqltext.Date, sqltext.Time,
	sqltext.TimestampLTZ, sqltext.TimestampNTZ, sqltext.TimestampTZ, sqltext.Variant, sqltext.Object, sqltext.Array,
}

// hinted returns the column that a path is a hint for, or nothing.
func (r *rules) hinted(path string) string {
	if name := column.PlainName(path); strings.Contains(name, hintMark) {
		return r.columnOf(strings.ReplaceAll(name, hintMark, ""))
	}
	return ""
}

// setHintsAside moves a record's hints to w.hints, and returns its other values.
func (w *worker) setHintsAside(values []decode.Field) []decode.Field {
	w.hints = w.hints[:0]
	kept := values[:0]
	for _, v := range values {
		compact(&v)
		if w.fields[v.Path.ID].hintFor == "" {
			kept = append(kept, v)
		} else {
			w.hints = append(w.hints, v)
		}
	}
	return kept
}

// followHints notes the first hint that comes with a value of each new column. One that names no type is kept as data.
func (w *worker) followHints(ctx context.Context, view *view) error {
	for i := range w.hints {
		hint := &w.hints[i]
		f := w.fields[hint.Path.ID]
		wanted := w.hintedType(hint)
		if wanted == nil {
			w.unmapped = append(w.unmapped, misfit{name: f.name, value: hint})
			continue
		}
		// An event may not choose the key's type: as FLOATs or instants, two keys could be one.
		if w.ranks(f.hintFor) {
			continue
		}
		for slot, v := range w.slots {
			if c := view.bySlot[slot]; v != nil && c.untyped && c.Name == f.hintFor && c.hint.Load() == nil {
				if err := await(ctx, w.chunk.turn); err != nil {
					return err
				}
				c.hint.CompareAndSwap(nil, wanted)
			}
		}
	}
	return nil
}

// hintedType reads "type" or ["type to cast to", "type of the column"]. It returns nil for anything else.
func (w *worker) hintedType(hint *decode.Field) *sqltext.Type {
	if len(hint.Text) > maxHintBytes {
		return nil
	}
	if known, ok := w.hintTexts[string(hint.Text)]; ok {
		return known
	}
	var types []string
	if json.Unmarshal(hint.Text, &types) != nil || len(types) == 0 || len(types) > 2 {
		types = []string{string(hint.Text)}
	}
	var wanted *sqltext.Type
	if t, err := sqltext.ParseType(types[len(types)-1]); err == nil && slices.Contains(hintable, t.Kind) {
		wanted = &t
	}
	if w.hintTexts == nil || len(w.hintTexts) == maxHintTexts {
		w.hintTexts = map[string]*sqltext.Type{}
	}
	w.hintTexts[string(hint.Text)] = wanted
	return wanted
}
