package decode

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
)

type csvReader struct {
	*Reader
	header   *header
	unquoted *header // the same, for rows whose quotes are text; nil if the file may not have such rows
	rows     int64
	numbered bool // the row before began with a digit, as an id or a date does
}

func newCSVReader(r *Reader, h *header) *csvReader {
	c := &csvReader{Reader: r, header: h}
	// Values seldom hold tabs or bars, so many programs that write those never quote anything.
	if (h.Separator == '\t' || h.Separator == '|') && bytes.IndexByte(h.raw, '"') < 0 {
		c.unquoted = new(*h)
		c.unquoted.NoQuotes = true
	}
	return c
}

func (r *csvReader) next() (Record, error) {
	for r.in.skipLineEnds() {
		h := r.header
		if r.unquoted != nil && r.quotesAreText() {
			h = r.unquoted
		}
		rec, err := h.takeRow(r.in, len(h.Names), h.endsInLF)
		switch wide := len(h.Names) > 1; {
		case err != nil:
			return Record{}, err
		case wide && bytes.Equal(bytes.TrimPrefix(rec.Data, bom), h.raw):
			r.note("rows that repeat the header were skipped")
		case rec.cut || !h.blank(rec.Data) || !wide && rec.Data[0] == '"':
			rec.header = h
			r.noteSwallowedRows(&rec)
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

// quotesAreText reports whether the next line is a whole row if its quotes are text, and starts none if they are not.
// A value that is quoted over several lines is taken for rows only if its second line is a whole row too.
func (r *csvReader) quotesAreText() bool {
	width := len(r.header.Names)
	line := r.in.peekLine(0)
	if bytes.IndexByte(line, '"') < 0 || bytes.Contains(line, []byte(`\"`)) { // the second calls for escape
		return false
	}
	if r.unquoted.width(line) != width || r.header.width(line) == width {
		return false
	}
	if r.unquoted.width(r.in.peekLine(len(line))) == width {
		return true
	}
	n, _ := r.header.findRowEnd(r.in, width)
	return r.header.width(r.in.rest()[:n]) != width
}

// noteSwallowedRows warns of a quoted value that RFC 4180 allows, but that two stray quotes explain as well.
func (r *csvReader) noteSwallowedRows(rec *Record) {
	if r.in.line-rec.Line < 2 || len(r.header.Names) == 1 {
		return
	}
	for line := range bytes.Lines(rec.Data) {
		if bytes.Count(line, []byte{r.header.Separator}) != len(r.header.Names)-1 {
			return
		}
	}
	r.note("a quoted value spans lines that each look like a row; if this load's quotes are text, set quote: none")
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

// findRowEnd is rowEnd with as much of the file as it needs. whole is false only if the row is over the limit.
func (d dialect) findRowEnd(in *window, width int) (n int, whole bool) {
	n, whole = d.rowEnd(in.rest(), width)
	for !whole && in.more() {
		n, whole = d.rowEnd(in.rest(), width)
	}
	return n, whole || in.ended
}

// takeRow takes the next row out of a file that has about width columns.
// Where lines end in LF, a bare CR is part of a value, unless the row would then have too many.
func (d dialect) takeRow(in *window, width int, endsInLF bool) (Record, error) {
	n, whole := d.findRowEnd(in, width)
	if !whole {
		return takeLongRow(in)
	}
	if text := in.peek(n + 2); endsInLF && at(text, n) == '\r' && at(text, n+1) != '\n' {
		d.crIsText = true
		end, whole := d.findRowEnd(in, width)
		row := bytes.TrimRight(in.rest()[:end], "\r\x1a")
		if cells := d.width(row); whole && cells > 0 && cells <= width {
			n = max(n, len(row))
		}
	}
	return in.take(n), nil
}

// takeLongRow takes a row that is over the limit. If it is one line with matching quotes, it is safe to go on after it.
func takeLongRow(in *window) (Record, error) {
	n := lineEnd(in.rest())
	if n < len(in.rest()) && !bytes.ContainsAny(bytes.TrimLeft(in.rest()[n:], "\r\n"), "\r\n") {
		return in.take(n), nil // a row that was cut within a quoted value, before a line that is too long by itself
	}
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
