package flatten

import (
	"firn/shared/load/decode"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// addValues adds a cell for each of w.slots. Values that do not fit go to w.unmapped.
func (w *worker) addValues(columns []*slotColumn) {
	cells := w.cells
	for slot, v := range w.slots {
		switch c := columns[slot]; {
		case v == nil:
			cells = append(cells, cell{})
		case v.Plain && c.takesText(v.Text), v.Kind == decode.Integer && c.takesInteger(v.Text):
			cells = append(cells, plainCell(v.Text))
		default:
			cells = append(cells, w.cellFor(c, v))
		}
	}
	w.cells = cells
}

func (w *worker) cellFor(c *slotColumn, v *decode.Field) cell {
	start := len(w.spelled)
	var fits bool
	if c.open {
		var seen class
		if w.spelled, seen, fits = w.appendOpen(w.spelled, v); class(c.seen.Load())&seen != seen {
			c.seen.Or(uint32(seen))
		}
	} else {
		w.spelled, fits = w.appendAs(w.spelled, c.Type, v)
	}
	if !fits {
		if w.Naming == column.Jitsu && !c.open {
			w.spelled = w.appendCutTime(w.spelled, c.Type, v)
		}
		w.respell(v)
		w.unmapped = append(w.unmapped, misfit{name: c.Name, value: v})
	}
	text := w.spelled[start:]
	if len(text) == 0 && !(fits && (c.open || c.Type.Kind == sqltext.Varchar)) {
		return cell{}
	}
	return textCell(text)
}

// takesText is a short cut for most strings: the column is text, or will be whatever this one holds.
func (c *slotColumn) takesText(text []byte) bool {
	if c.open {
		return class(c.seen.Load())&isText != 0 && !mayBeDate(text)
	}
	return c.Type.Kind == sqltext.Varchar && len(text) <= c.Type.Size
}

// takesInteger is the same for most integers.
func (c *slotColumn) takesInteger(digits []byte) bool {
	if c.open {
		return class(c.seen.Load())&isInteger != 0 && len(digits) < len(largestExact)
	}
	return c.Type.Kind == sqltext.Number && len(digits) <= c.Type.Size-c.Type.Scale
}
