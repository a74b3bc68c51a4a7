package flatten

import (
	"firn/shared/load/decode"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// addValues adds a cell for each of w.slots. Values that do not fit go to w.unmapped.
func (w *worker) addValues(columns []*stagedColumn) {
	cells := w.cells
	for slot, v := range w.slots {
		switch c := columns[slot]; {
		case v == nil:
			cells = append(cells, cell{})
		case c.takesAsWritten(v):
			cells = append(cells, cell{text: v.Text, valid: true, plain: v.Plain})
		default:
			cells = append(cells, w.cellFor(c, v))
		}
	}
	w.cells = cells
}

func (w *worker) cellFor(c *stagedColumn, v *decode.Field) cell {
	start := len(w.cellText)
	var fits bool
	if c.untyped {
		var facts column.Profile
		w.cellText, facts, fits = w.conventions.Infer(w.cellText, v.Value)
		c.learn(facts)
	} else {
		w.cellText, fits = w.fit(w.cellText, c.Type, v.Value)
	}
	if !fits {
		if w.Naming == column.Jitsu {
			// Jitsu's columns keep microseconds, and a NULL there would hide the event from every query by time.
			w.cellText = w.conventions.TruncateTime(w.cellText, c.Type, v.Value)
		}
		w.setAside(c.Name, v)
	}
	text := w.cellText[start:]
	isEmptyString := fits && (c.untyped || c.Type.Kind == sqltext.Varchar)
	return cell{text: text, valid: len(text) > 0 || isEmptyString}
}

// fit is [column.Conventions.Fit], but lets a CSV value that holds JSON into a column for JSON.
func (w *worker) fit(dst []byte, t sqltext.Type, v column.Value) (_ []byte, fits bool) {
	if v.Kind == column.Cell && len(v.Text) > 0 && t.IsSemiStructured() {
		v.Kind = decode.Classify(v.Text)
	}
	return w.conventions.Fit(dst, t, v)
}

// setAside sends a value that the named column cannot take to _UNMAPPED_DATA.
func (w *worker) setAside(name string, v *decode.Field) {
	v.Value = w.conventions.Delocalize(v.Value)
	w.unmapped = append(w.unmapped, misfit{name: name, value: v})
}
