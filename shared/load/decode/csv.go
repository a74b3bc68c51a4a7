package decode

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
)

// dialect is how a CSV file writes its rows.
type dialect struct {
	Separator byte `json:"separator"`
	Padded    bool `json:"padded,omitempty"` // blanks after a separator belong to it
}

type cell struct {
	text   []byte // without the enclosing quotes, but with inner ones still doubled
	quoted bool
	end    int // where in the row its separator is
}

func (c cell) value() []byte {
	if c.quoted && bytes.IndexByte(c.text, '"') >= 0 {
		return bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
	}
	return c.text
}

// cell reads the cell at i. ok is false if its quote never closes, or is followed by more text.
func (d dialect) cell(text []byte, i int) (c cell, ok bool) {
	open := d.skipPadding(text, i)
	if at(text, open) != '"' {
		if d.Padded {
			i = open
		}
		end := d.cellEnd(text, i)
		return cell{text: text[i:end], end: end}, true
	}
	for i = open + 1; ; i += 2 {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return cell{text: text[open+1:], quoted: true, end: len(text)}, false
		}
		i += n
		if at(text, i+1) != '"' {
			end := d.cellEnd(text, i+1)
			return cell{text: text[open+1 : i], quoted: true, end: end}, end == d.skipPadding(text, i+1)
		}
	}
}

func (d dialect) skipPadding(text []byte, i int) int {
	for at(text, i) == ' ' && d.Separator != ' ' {
		i++
	}
	return i
}

func (d dialect) cellEnd(text []byte, i int) int {
	for i < len(text) && text[i] != d.Separator && !isLineEnd(text[i]) {
		i++
	}
	return i
}

// row calls visit with each cell of the row that starts text. It reports whether the quotes match.
func (d dialect) row(text []byte, visit func(cell)) (ok bool) {
	ok = true
	for i := 0; ; i++ {
		c, closed := d.cell(text, i)
		visit(c)
		i = c.end
		ok = ok && closed
		if i == len(text) || text[i] != d.Separator {
			return ok
		}
	}
}

// rowEnd is the length of the row that starts text; whole is false if more text could change it. A stray quote spoils
// only its own line. It shows in text after the closing quote, or in far more cells than the file's width.
func (d dialect) rowEnd(text []byte, width int) (n int, whole bool) {
	line := lineEnd(text)
	if bytes.IndexByte(text[:line], '"') < 0 {
		return line, line < len(text)
	}
	for i, cells := 0, 0; ; i, cells = i+1, cells+1 {
		c, ok := d.cell(text, i)
		i = c.end
		switch {
		case !ok || cells > 2*width+8:
			return line, max(i, line) < len(text)
		case i == len(text) || text[i] != d.Separator:
			return i, i < len(text)
		}
	}
}

func lineEnd(text []byte) int {
	const stride = 512 // a file may have only one kind of line end, so neither search may run far ahead
	for from := 0; from < len(text); from += stride {
		part := text[from:min(len(text), from+stride)]
		n := bytes.IndexByte(part, '\n')
		if n >= 0 {
			part = part[:n]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if n >= 0 {
			return from + n
		}
	}
	return len(text)
}

// blank reports a row of nothing but separators, as spreadsheets leave below the data.
func (d dialect) blank(row []byte) bool {
	for _, c := range row {
		if c != d.Separator && c != ' ' && c != '\t' && c != '"' && c != '\x1a' {
			return false
		}
	}
	empty := true
	ok := d.row(row, func(c cell) { empty = empty && len(bytes.Trim(c.text, " \t\x1a")) == 0 })
	return ok && empty
}

type csvReader struct {
	*Reader
	header   *header
	rows     int64
	numbered bool // the row before began with a digit, as an id or a date does
}

func (r *csvReader) next() (Record, error) {
	for r.in.skipLineEnds() {
		rec, err := r.header.takeRow(r.in, len(r.header.Names))
		switch wide := len(r.header.Names) > 1; {
		case err != nil:
			return Record{}, err
		case wide && bytes.Equal(bytes.TrimPrefix(rec.Data, bom), r.header.raw):
			r.note("rows that repeat the header were skipped")
		case rec.cut || !r.header.blank(rec.Data) || !wide && rec.Data[0] == '"':
			rec.header = r.header
			r.markTotals(&rec)
			r.rows++
			return rec, nil
		}
	}
	if r.rows == 0 {
		r.note("the file has a header and no rows")
	}
	return Record{}, io.EOF
}

var totalLabel = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)

// markTotals sets aside the sums below a spreadsheet's table, which would double every figure and turn its first
// column into text. A row that is merely named Total has no gaps, and the rows above it have names too.
func (r *csvReader) markTotals(rec *Record) {
	first, _ := r.header.cell(rec.Data, 0)
	if c := at(first.text, 0) | 0x20; (c == 't' || c == 'g') && r.rows > 0 && totalLabel.Match(first.text) {
		gaps := false
		r.header.row(rec.Data, func(c cell) { gaps = gaps || len(c.text) == 0 })
		rec.Data = bytes.Clone(rec.Data) // the window may move
		rest := r.in.peek(keptBytes)
		rec.totals = (gaps || r.numbered) && r.in.ended && len(bytes.Trim(rest, "\r\n \""+separators)) == 0
	}
	r.numbered = isDigit(at(first.text, 0))
}

// takeRow takes the next row out of a file that has about width columns.
func (d dialect) takeRow(in *window, width int) (Record, error) {
	n, whole := d.rowEnd(in.rest(), width)
	for !whole && in.more() {
		n, whole = d.rowEnd(in.rest(), width)
	}
	if whole || in.ended {
		return in.take(n), nil
	}
	// The row is over the limit. If it is one line with matching quotes, it is safe to go on after it.
	line, quotes := in.line, 0
	var start Record
	for done := false; !done && len(in.peek(1)) > 0; {
		n = lineEnd(in.rest())
		done = n < len(in.rest())
		quotes += bytes.Count(in.rest()[:n], []byte{'"'})
		if rec := in.take(n); !start.cut {
			start = rec
		}
	}
	if !start.cut || quotes%2 != 0 {
		return Record{}, &Error{line, fmt.Sprintf(
			"the quoted value that starts here is still open after %d MiB; it is too long, or a quote is missing", MaxRecordBytes>>20)}
	}
	return start, nil
}
