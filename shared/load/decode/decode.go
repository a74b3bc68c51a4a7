// Package decode reads event files as people and programs really write them.
//
// A [Reader] undoes compression and encoding, tells the format from the content, and cuts the file into records. A [Parser]
// turns one record into fields. They are separate so that one Reader can feed a Parser on every core.
package decode

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// The stated limits.
const (
	MaxRecordBytes  = 16 << 20
	MaxDepth        = 100
	DefaultMaxBytes = 4 << 30
)

// Options decide what the content leaves open. With the zero value, everything is told from the content.
type Options struct {
	Format      string   // "json" or "csv"
	Records     string   // dotted path of the array that holds the records in a JSON wrapper
	Encoding    string   // of files that have no byte-order mark; the default is UTF-8
	Separator   string   // one ASCII character, or "tab"
	HeaderLine  int      // from 1
	Header      []string // names for a CSV file that has none, or in place of those at HeaderLine
	Backslash   bool     // CSV values have escapes such as \" and \t
	NoQuotes    bool     // a quote in CSV is text
	DecimalMark string   // "," or "."; either also allows grouped digits
	DateOrder   string   // "dmy" or "mdy"
	MaxBytes    int64    // a file's uncompressed size; 0 means DefaultMaxBytes
}

func (o Options) separator() byte {
	switch s := o.Separator; {
	case s == "tab" || s == `\t`:
		return '\t'
	case len(s) == 1 && s[0] < utf8.RuneSelf && s != `"` && !isLineEnd(s[0]):
		return s[0]
	}
	return 0
}

// Error says why a whole file cannot be read: it is corrupt, ambiguous or over a limit. It quotes no data.
type Error struct {
	Line   int64
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Record is the text of one event.
type Record struct {
	Data   []byte
	Line   int64 // where it starts, from 1
	Offset int64 // in the decoded file; unlike Line, no two records share it

	header  *header // nil for JSON
	cut     bool    // over MaxRecordBytes, so Data is only its start
	line    bool    // it is a whole line that was not scanned, and may hold several objects
	totals  bool    // the last row of a CSV file, which seems to sum the others
	wrapped bool    // found in the array that Options.Records names
}

// Wrapped reports whether the record came out of the array that [Options.Records] names.
func (r *Record) Wrapped() bool { return r.wrapped }

// DecimalComma reports whether the record is from a CSV file that was seen to write 12,5 for 12.5.
func (r *Record) DecimalComma() bool { return r.header != nil && r.header.DecimalComma }

// HeaderBytes is about the size of the record's CSV header, or 0 for JSON.
func (r *Record) HeaderBytes() int {
	if r.header == nil {
		return 0
	}
	return r.header.size
}

// GuessedHeaderLine is the line that was taken for the record's CSV header, or 0 if that is surely the header.
func (r *Record) GuessedHeaderLine() int64 {
	if r.header == nil {
		return 0
	}
	return r.header.line
}

// Reader cuts a file into records.
type Reader struct {
	in    *window
	next  func() (Record, error)
	close func() // nil if there is nothing to release
	notes []string
}

// NewReader looks at the start of src to learn what it holds. Its errors are those of [Reader.Next].
func NewReader(src io.Reader, opts Options) (*Reader, error) {
	buffered := bufio.NewReader(&source{Reader: src}) // a source repeats the error that Peek takes
	if start, _ := buffered.Peek(4); zipMagic.Match(start) {
		return newZipReader(buffered, opts)
	}
	return newTextReader(buffered, opts)
}

func newTextReader(src io.Reader, opts Options) (*Reader, error) {
	in, err := openText(src, opts)
	if err != nil {
		return nil, err
	}
	r := &Reader{in: in}
	switch head := in.rest(); {
	case in.ended && len(bytes.TrimSpace(head)) == 0:
		r.note("the file is empty")
		r.next = func() (Record, error) { return Record{}, io.EOF }
	case opts.Format == "json" || opts.Format == "" && looksLikeJSON(head):
		r.next = newJSONReader(r, opts.Records).next
	default:
		head, err := r.readHeader(opts)
		if in.err != nil {
			return nil, in.err
		}
		if err != nil {
			return nil, err
		}
		r.next = newCSVReader(r, head).next
	}
	r.next = (&fileCheck{records: r.next}).next
	return r, nil
}

// Next returns the next record, whose Data lasts until the next call. A malformed record is returned like any other,
// and fails in [Parser.Parse]. The error is io.EOF, an [*Error], or exactly what the source returned.
func (r *Reader) Next() (Record, error) {
	rec, err := r.next()
	if r.in.err != nil {
		return Record{}, r.in.err
	}
	return rec, err
}

// Close releases the copy of a ZIP archive. It does not close the source.
func (r *Reader) Close() {
	if r.close != nil {
		r.close()
	}
}

// Notes are warnings about what was skipped or assumed so far. They quote no data.
func (r *Reader) Notes() []string { return r.notes }

func (r *Reader) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}
