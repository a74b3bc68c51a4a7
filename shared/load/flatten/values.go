package flatten

import (
	"firn/shared/load/decode"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// appendValues stages w.slots, and adds those that do not fit to w.unmapped.
func (w *worker) appendValues(rows []byte, columns []*slotColumn) []byte {
	columns = columns[:len(w.slots)]
	for slot, v := range w.slots {
		rows = append(rows, ',')
		switch {
		case v == nil:
		case v.Plain && columns[slot].takesText(v.Text):
			rows = append(appendShort(append(rows, '"'), v.Text), '"')
		case v.Kind == decode.Integer && columns[slot].takesInteger(v.Text):
			rows = appendShort(rows, v.Text)
		default:
			rows = w.appendValue(rows, columns[slot], v)
		}
	}
	return rows
}

func (w *worker) appendValue(rows []byte, c *slotColumn, v *decode.Field) []byte {
	var fits bool
	if c.open {
		var seen class
		if rows, seen, fits = w.appendOpen(rows, v); class(c.seen.Load())&seen != seen {
			c.seen.Or(uint32(seen))
		}
	} else {
		rows, fits = w.appendAs(rows, c.Type, v)
	}
	if !fits {
		if w.Naming == column.Jitsu && !c.open {
			rows = w.appendCutTime(rows, c.Type, v)
		}
		w.respell(v)
		w.unmapped = append(w.unmapped, misfit{name: c.Name, value: v})
	}
	return rows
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

// appendShort is append, but moves a block of one size if both sides have the room. That takes no call, and no branch
// on the length for the processor to mispredict. It overwrites some of dst's spare capacity.
func appendShort(dst, text []byte) []byte {
	const size = 48
	n := len(dst)
	if len(text) > size || cap(text) < size || cap(dst)-n < size {
		return append(dst, text...)
	}
	block := [size]byte(text[:size])
	*(*[size]byte)(dst[n : n+size]) = block
	return dst[:n+len(text)]
}
