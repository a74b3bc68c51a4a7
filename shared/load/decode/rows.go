package decode

import (
	"bytes"
	"cmp"
	"io"
)

// Row is a row of a CSV file.
type Row struct {
	Line, Offset int64
	Cells        []string // without the spaces around them
}

// RowReader reads a CSV file that may have no header, for a caller that knows its columns by what they hold.
// It reads compression, byte-order marks, line ends, separators and quotes as a [Reader] does.
type RowReader struct {
	in *window
	dialect
}

// NewRowReader looks at the start of src to learn its separator.
func NewRowReader(src io.Reader) (*RowReader, error) {
	in, err := openText(src, Options{})
	if err != nil {
		return nil, err
	}
	separator := takeSeparatorHint(in)
	if separator == 0 {
		// Of two that fit equally, the later is never the comma, which is then more likely part of a number.
		best, rival := guessSeparator(dialect{}, in.rest(), in.ended, 0)
		separator = cmp.Or(rival, best)
	}
	return &RowReader{in: in, dialect: dialect{Separator: separator}}, nil
}

// Next returns the next row that is not blank. The error is io.EOF, an [*Error], or what the source returned.
func (r *RowReader) Next() (Row, error) {
	for r.in.skipLineEnds() {
		rec, err := r.takeRow(r.in, maxFields, false)
		if err := cmp.Or(r.in.err, err); err != nil {
			return Row{}, err
		}
		if rec.cut {
			return Row{}, &Error{rec.Line, "the row is too long"}
		}
		if r.blank(rec.Data) {
			continue
		}
		row := Row{Line: rec.Line, Offset: rec.Offset}
		closed := r.row(rec.Data, func(c cell) { row.Cells = append(row.Cells, string(bytes.TrimSpace(r.value(c)))) })
		if !closed {
			return Row{}, &Error{rec.Line, errOpenQuote.Error()}
		}
		return row, nil
	}
	return Row{}, cmp.Or(r.in.err, io.EOF)
}
