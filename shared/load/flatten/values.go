package flatten

import (
	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// addValues adds a cell for each of w.slots. Values that do not fit go to w.unmapped.
func (w *worker) addValues(columns []*stagedColumn, counts *tableTally) {
	cells := w.cells
	for slot, v := range w.slots {
		switch c := columns[slot]; {
		case v == nil:
			cells = append(cells, cell{})
		case (c.untyped || column.FitsAsWritten(c.Type, v.Value)) && counts.censuses[slot].AddCommon(&v.Value):
			cells = append(cells, cell{text: v.Text, valid: true, plain: v.Plain})
		default:
			written, fits := w.cellFor(c, v.Value, &counts.censuses[slot])
			cells = append(cells, written)
			if !fits {
				w.setAside(c.Name, v)
			}
		}
	}
	w.cells = cells
}

// cellFor counts a value in census, and writes it for its column.
func (w *worker) cellFor(c *stagedColumn, v column.Value, census *column.Census) (_ cell, fits bool) {
	start := len(w.cellText)
	var profile column.Profile
	w.cellText, profile, fits = w.conventions.Infer(w.cellText, v)
	census.Add(profile)
	if !c.untyped {
		w.cellText, fits = w.fit(w.cellText[:start], c, v)
	}
	if !fits { // a NULL would hide the row from a sum, or from every query by time
		w.cellText = w.conventions.Nearest(w.cellText, c.Type, v)
	}
	text := w.cellText[start:]
	isEmptyString := fits && (c.untyped || c.Type.Kind == sqltext.Varchar)
	return cell{text: text, valid: len(text) > 0 || isEmptyString}, fits
}

// takes reports whether a value would go to a column.
func (w *worker) takes(c *stagedColumn, v column.Value) (fits bool) {
	if c.untyped {
		w.scratch, _, fits = w.conventions.Infer(w.scratch[:0], v)
	} else {
		w.scratch, fits = w.fit(w.scratch[:0], c, v)
	}
	return fits
}

// fit is [column.Conventions.Fit], but lets a CSV value that holds JSON into a column for JSON.
func (w *worker) fit(dst []byte, c *stagedColumn, v column.Value) (_ []byte, fits bool) {
	if v.Kind == column.Cell && c.Type.IsSemiStructured() {
		if kind := decode.Classify(v.Text); kind.IsJSON() {
			v.Kind = kind
		}
	}
	conventions := w.conventions
	conventions.Chosen = c.chosen
	return conventions.Fit(dst, c.Type, v)
}

// setAside sends a value that the named column cannot take to _UNMAPPED_DATA.
func (w *worker) setAside(name string, v *decode.Field) {
	v.Value = w.conventions.Delocalize(v.Value)
	w.unmapped = append(w.unmapped, misfit{name: name, value: v})
}
