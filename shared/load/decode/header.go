package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

const (
	sampleRows     = 50
	maxHeaderBytes = 1 << 20
	separators     = ",;\t|"
	noSeparator    = 0xff // for a file of one column, since UTF-8 never has this byte
)

type header struct {
	dialect
	Names        []string `json:"names"`
	DecimalComma bool     `json:"decimal_comma,omitempty"`
	raw          []byte
}

var (
	separatorHint = regexp.MustCompile(`^"?sep=([[:punct:]\t ])"?[,;]*[\r\n]`)
	dataCell      = regexp.MustCompile(`^(-?\d+([.,]\d+)?|\d{4}-\d\d-\d\d[T ]\d\d:.*|[^ @]+@[^ @]+\.\w+)$`)
	decimalComma  = regexp.MustCompile(`^-?\d[\d.\pZ]*,(\d\d?|\d{4,})$`)
	otherComma    = regexp.MustCompile(`^-?([\d,]+\.(\d\d?|\d{4,})|\d+(,\d+){2,})$`)
	year          = regexp.MustCompile(`^(19|20)\d\d$`)
	fieldName     = regexp.MustCompile(`^[\pL_][\pL\pM\pN_.-]*$`)
)

// readHeader finds the separator and the header, and leaves the window after the header.
func (r *Reader) readHeader(opts Options) (*header, error) {
	in := r.in
	d := dialect{Separator: cmp.Or(takeSeparatorHint(in), opts.separator())}
	for in.line < int64(opts.HeaderLine) && len(in.peek(1)) > 0 {
		in.skip(min(lineEnd(in.rest())+1, len(in.rest())))
	}
	for bytes.Count(in.rest(), []byte{in.eol}) < 2 && len(in.rest()) < maxHeaderBytes && in.more() {
	}
	head := in.rest()
	if slices.ContainsFunc(head[:lineEnd(head)], func(c byte) bool { return c < '\t' && c != d.Separator }) {
		return nil, &Error{in.line, notText}
	}
	guessed := d.Separator == 0
	if guessed {
		best, rival := guessSeparator(head, in.ended)
		if rival != 0 {
			return nil, &Error{in.line, fmt.Sprintf("both %q and %q could be the separator; set separator", best, rival)}
		}
		d.Separator = best
	}
	rows := sample(d, head, in.ended)
	first := slices.IndexFunc(rows, func(row sampleRow) bool { return row.filled > 0 })
	if first < 0 {
		return nil, &Error{in.line, "no header was found: it must be a row of under 1 MiB near the top, or on the line that header_line names"}
	}
	index, doubt := first, ""
	if opts.HeaderLine == 0 {
		index = findHeader(rows, first)
		doubt = doubtHeader(filledRows(rows[index:]), index > first, !guessed || opts.Format == "csv")
	}
	row := rows[index]
	in.skip(row.start)
	raw := bytes.Clone(in.rest()[:row.end-row.start])
	switch {
	case !utf8.Valid(raw):
		doubt = notUTF8
	case !row.ok:
		doubt = "the header has a stray quote; if this line is not the header, set header_line"
	}
	if doubt != "" {
		return nil, &Error{in.line, doubt}
	}
	if index > first {
		r.note("line %d was taken for the header and what is above it was skipped; header_line settles this", in.line)
	}
	in.skip(len(raw))
	if guessed && len(row.cells) == 1 {
		d.Separator = noSeparator
	}
	padding := bytes.Count(raw, []byte{d.Separator, ' '})
	d.Padded = padding > 0 && padding >= row.filled-1
	h := &header{dialect: d, Names: row.cells, raw: raw}
	if opts.DecimalMark == "" && d.Separator == ';' && hasDecimalCommas(rows[index+1:]) {
		h.DecimalComma = true
		r.note("numbers were read with a decimal comma; decimal_mark settles this")
	}
	return h, nil
}

// takeSeparatorHint reads Excel's line sep=; and returns its separator, or 0 if there is no such line.
func takeSeparatorHint(in *window) byte {
	hint := separatorHint.FindSubmatch(in.rest())
	if hint == nil || hint[1][0] == '"' {
		return 0
	}
	in.skip(len(hint[0]))
	return hint[1][0]
}

// hasDecimalCommas needs a number such as 12,5, since 1,234 could be either. A 1.5 or a 1,2,3 rules them out.
func hasDecimalCommas(rows []sampleRow) bool {
	some := func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(rows, func(row sampleRow) bool { return slices.ContainsFunc(row.cells, pattern.MatchString) })
	}
	return some(decimalComma) && !some(otherComma)
}

// findHeader skips titles, comments, and details that an empty row sets off from a wider table.
func findHeader(rows []sampleRow, first int) int {
	width, count := usualWidth(rows)
	for i := first; i < len(rows); i++ {
		row := rows[i]
		gap := slices.IndexFunc(rows[i:], sampleRow.empty)
		switch {
		case row.filled == 0, row.filled == 1 && row.cells[0] != "":
		case row.comment && row.filled < width-1, row.comment && len(row.cells) != width:
		case gap > 0 && setsOff(rows[i:i+gap], rows[i+gap:]):
		case i > first && 2*count < len(filledRows(rows[i:])):
			return first // one column, in which some values hold a separator
		default:
			return i
		}
	}
	return first
}

// setsOff reports whether the rows above an empty row are details over a wider table.
func setsOff(above, below []sampleRow) bool {
	below = filledRows(below)
	widest := slices.MaxFunc(above, func(a, b sampleRow) int { return cmp.Compare(a.filled, b.filled) })
	return len(below) > 0 && widest.filled < below[0].filled && !holdsData(below[0])
}

// doubtHeader says why rows[0] may not be the header, or nothing if it surely is.
func doubtHeader(rows []sampleRow, titled, declared bool) string {
	head, last := rows[0], len(rows) == 1
	switch {
	case len(head.cells) == 1 && !declared && (last || !fieldName.MatchString(head.cells[0])):
		return "the file is not JSON, and no comma, semicolon, tab or | divides its header; set separator, or format: csv if it has one column"
	case holdsData(head):
		return "this row looks like data, not like column names; add a header, or set header_line if there is one"
	case titled && last:
		return "either this row or one above it could be the header; set header_line"
	case !last && rows[1].filled > head.filled && !holdsData(rows[1]) && hasGap(head, rows[1]):
		return "this row and the next could both be the header; set header_line"
	}
	return ""
}

func holdsData(row sampleRow) bool {
	return slices.ContainsFunc(row.cells, func(text string) bool { return dataCell.MatchString(text) && !year.MatchString(text) })
}

// hasGap reports a column that only the lower row names. The first does not count: data frames leave it unnamed.
func hasGap(upper, lower sampleRow) bool {
	for i := 1; i < min(len(upper.cells), len(lower.cells)); i++ {
		if upper.cells[i] == "" && lower.cells[i] != "" {
			return true
		}
	}
	return false
}
