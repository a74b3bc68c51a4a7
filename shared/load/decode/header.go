package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"firn/shared/column"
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

	raw      []byte
	size     int   // of the names
	line     int64 // where a row was taken for the header, if nothing shows that it is one; otherwise 0
	endsInLF bool  // the first row does, alone or after a CR
}

var (
	separatorHint = regexp.MustCompile(`^"?sep=([[:punct:]\t ])"?[,;]*[\r\n]`)
	decimalComma  = regexp.MustCompile(`^-?\d[\d.\pZ]*,(\d\d?|\d{4,})$`)
	otherComma    = regexp.MustCompile(`^-?([\d,]+\.(\d\d?|\d{4,})|\d+(,\d+){2,})$`)
)

// readHeader finds the separator and the header, and leaves the window before the first row of data.
func (r *Reader) readHeader(opts Options) (*header, error) {
	in := r.in
	d, rows, err := sampleStart(in, opts)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(rows, func(row sampleRow) bool { return row.filled > 0 })
	if first < 0 {
		return nil, &Error{in.line, "no header was found: " +
			"it must be a row of under 1 MiB near the top, or on the line that header_line names"}
	}
	index, doubt := first, ""
	guessed := opts.HeaderLine == 0 && opts.Header == nil
	if guessed {
		index = findHeader(rows, first)
		doubt = doubtHeader(filledRows(rows[index:]), index > first, d.declared || opts.Format == "csv")
	}
	row := rows[index]
	h := &header{dialect: d.dialect, Names: row.cells, raw: bytes.Clone(in.rest()[row.start:row.end])}
	h.endsInLF = at(in.rest(), row.end) == '\n' || at(in.rest(), row.end+1) == '\n'
	in.skip(row.start)
	isData := opts.Header != nil && opts.HeaderLine == 0 && !slices.EqualFunc(row.cells, opts.Header, sameName)
	switch {
	case !utf8.Valid(h.raw):
		doubt = notUTF8
	case !row.ok && !isData:
		doubt = "the header has a stray quote; if this line is not the header, set header_line"
	}
	if doubt != "" {
		return nil, &Error{in.line, doubt}
	}
	if index > first {
		r.note("line %d was taken for the header and what is above it was skipped; header_line settles this", in.line)
	}
	if guessed && !namesData(filledRows(rows[index:])) {
		h.line = in.line
	}
	if opts.Header != nil {
		h.Names = opts.Header
	}
	h.size = len(strings.Join(h.Names, ","))
	if !d.declared && len(h.Names) == 1 && len(row.cells) == 1 {
		h.Separator = noSeparator
	}
	padding := bytes.Count(h.raw, []byte{h.Separator, ' '})
	h.Padded = padding > 0 && padding >= row.filled-1
	if isData {
		h.raw = nil
	} else {
		index++
	}
	return h, r.checkRows(h, filledRows(rows[index:]), opts)
}

func sameName(a, b string) bool { return column.Name(a) == column.Name(b) }

// checkRows holds the first rows against the header, and moves the window past that.
func (r *Reader) checkRows(h *header, rows []sampleRow, opts Options) error {
	const enough = 3 // rows, to show that the file is at fault
	switch {
	case h.Separator == noSeparator || len(rows) == 0 || !h.noneFits(rows):
	case opts.Header != nil:
		return &Error{r.in.line, fmt.Sprintf(
			"the rows have %d values, and header has %d names; correct header, or set separator", len(rows[0].cells), len(h.Names))}
	case len(rows) >= enough:
		return &Error{r.in.line, fmt.Sprintf(
			"the header has %d names, and none of the first rows has as many values; set separator, header_line or header", len(h.Names))}
	}
	r.in.skip(len(h.raw))
	if opts.DecimalMark == "" && h.Separator == ';' && hasDecimalCommas(rows) {
		h.DecimalComma = true
		r.note("numbers were read with a decimal comma; decimal_mark settles this")
	}
	return nil
}

// startDialect is the dialect of a file's first rows.
type startDialect struct {
	dialect
	declared bool // the file or a setting named the separator
}

// sampleStart moves the window to the line of the header, if that is set, and splits the rows from there on.
func sampleStart(in *window, opts Options) (startDialect, []sampleRow, error) {
	d := startDialect{dialect: dialect{Backslash: opts.Backslash, NoQuotes: opts.NoQuotes}}
	d.Separator = cmp.Or(takeSeparatorHint(in), opts.separator())
	d.declared = d.Separator != 0
	for in.line < int64(opts.HeaderLine) && len(in.peek(1)) > 0 {
		in.skip(min(lineEnd(in.rest())+1, len(in.rest())))
	}
	for bytes.Count(in.rest(), []byte{in.eol}) < 2 && len(in.rest()) < maxHeaderBytes && in.more() {
	}
	head := in.rest()
	if slices.ContainsFunc(head[:lineEnd(head)], func(c byte) bool { return c < '\t' && c != d.Separator }) {
		return d, nil, &Error{in.line, notText}
	}
	if !d.declared {
		best, rival := guessSeparator(d.dialect, head, in.ended, len(opts.Header))
		if rival != 0 {
			return d, nil, &Error{in.line, fmt.Sprintf("both %q and %q could be the separator; set separator", best, rival)}
		}
		d.Separator = best
	}
	return d, sample(d.dialect, head, in.ended), nil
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
