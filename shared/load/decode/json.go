package decode

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"strings"
)

// jsonReader finds the records in any run of JSON values: one a line, back to back, spread over lines, in arrays or in
// wrappers. It only matches brackets and quotes; the Parser judges what is between them.
type jsonReader struct {
	*Reader
	wrapper []string // Options.Records, in parts

	array    opening // the top-level array that is open
	batch    opening // the wrapper's array that is open
	started  bool    // a value has been read
	margin   int     // the indentation of the current line
	newLine  bool    // nothing but blanks precedes on this line
	expected bool    // a comma or bracket announced another element
}

// opening is where an array began. Its zero value means that none is open.
type opening struct {
	line  int64
	first bool // it began the file, so if it never closes the file was cut short
}

func newJSONReader(r *Reader, records string) *jsonReader {
	j := &jsonReader{Reader: r, newLine: true}
	if records != "" {
		j.wrapper = strings.Split(records, ".")
	}
	return j
}

func (j *jsonReader) next() (Record, error) {
	for j.skipGap() {
		if rec, ok := j.wholeLine(); ok {
			return rec, nil
		}
		c := j.in.rest()[0]
		if j.batch.line > 0 && c == '{' && j.newLine && j.margin == 0 && !j.expected {
			j.note("a wrapper breaks off before its end, so records may be missing from the file")
			j.batch = opening{}
		}
		s := scanner{eol: j.in.eol, indent: j.margin, blanks: -1, wrapper: j.wrapper, listed: j.array.line > 0}
		tail := false // the value is the rest of a wrapper, which counts as a record only if it is broken
		switch {
		case j.batch.line > 0 && c == ']':
			j.batch = opening{}
			tail = true
			s.resumeAfterBatch()
		case j.batch.line > 0:
			s.wrapper = nil
			s.listed = true
		case j.array.line > 0 && c == ']':
			j.array = opening{}
			j.in.skip(1)
			continue
		case j.array.line == 0 && c == '[' && j.opensRecords():
			j.array = opening{j.in.line, !j.started}
			j.in.skip(1)
			continue
		}
		rec, end, err := j.scan(&s)
		rec.wrapped = j.batch.line > 0
		first := !j.started
		j.started = j.started || c == '{'
		j.newLine = false
		j.expected = end == endsAtBatch
		switch {
		case err != nil:
			return Record{}, err
		case end == endsAtBatch:
			j.batch = opening{j.in.line, first}
		case tail && end == endsWhole:
		default:
			return rec, nil
		}
	}
	return Record{}, j.finish()
}

func (j *jsonReader) finish() error {
	for _, open := range []opening{j.array, j.batch} {
		if open.first {
			return &Error{open.line, "the array that opens here never closes: " +
				"the file was cut short, or a quote or bracket is missing; upload it again"}
		}
		if open.line > 0 {
			j.note("the array that opens on line %d never closes, so records may be missing from the file", open.line)
		}
	}
	return io.EOF
}

// skipGap passes what may stand between records, and reports whether anything follows.
func (j *jsonReader) skipGap() bool {
	in := j.in
	for len(in.peek(len(bom))) > 0 {
		size := 1
		switch c := in.buf[in.pos]; {
		case c == in.eol:
			in.line++
			j.newLine, j.margin = true, 0
		case c == ',':
			j.expected = true
		case isSpace(c):
			if j.newLine {
				j.margin++
			}
		case c == '\x1e': // RFC 7464 puts one before each record
		case c == bom[0] && bytes.HasPrefix(in.rest(), bom): // files joined with cat keep theirs
			size = len(bom)
		default:
			return true
		}
		in.pos += size
		in.offset += int64(size)
	}
	return false
}

// wholeLine is the fast path for NDJSON. No valid value holds "}", a line end and "{" in a row, so a line that stands
// between such pairs needs no scan.
func (j *jsonReader) wholeLine() (Record, bool) {
	in := j.in
	if j.wrapper != nil || j.array.line > 0 || !j.newLine {
		return Record{}, false
	}
	rest := in.rest()
	n := bytes.IndexByte(rest, in.eol)
	if n < 2 || n > headBytes || rest[0] != '{' || at(rest, n+1) != '{' {
		return Record{}, false
	}
	if rest[n-1] == '\r' {
		n--
	}
	if rest[n-1] != '}' {
		return Record{}, false
	}
	rec := Record{Data: rest[:n], Line: in.line, Offset: in.offset, line: true}
	in.pos += n
	in.offset += int64(n)
	j.started = true
	return rec, true
}

// opensRecords tells an array of records from a stray line such as "[INFO] started" or "[1,2]".
func (j *jsonReader) opensRecords() bool {
	rest := j.in.peek(keptBytes)
	if c := at(rest, skipSpace(rest, 1)); c == '{' || c == ']' {
		return true
	}
	n := bytes.IndexByte(rest, j.in.eol)
	return !j.started && (n < 0 || at(rest, n+1) != '{')
}

// scan runs s to the end of its value. Past the limit it keeps the start and forgets the rest as it goes.
func (j *jsonReader) scan(s *scanner) (Record, ending, error) {
	in := j.in
	var start Record
	for {
		n, end := s.scan(in.rest(), in.ended)
		switch {
		case end == endsLater && len(in.rest()) < windowSize:
			in.more()
		case end == endsLater && !start.cut && s.fallback > 0 && s.i-s.lineEnd > MaxRecordBytes/2:
			// A record was cut short, and a line after it is far too long to be its rest.
			return in.take(len(bytes.TrimRight(in.rest()[:s.fallback], " \t\r\n"))), endsBroken, nil
		case end == endsLater:
			if rec := in.take(s.forget()); !start.cut {
				start = rec
			}
		case !start.cut:
			return in.take(len(bytes.TrimRight(in.rest()[:n], " \t\r\n"))), end, nil
		default:
			in.skip(n)
			if end != endsWhole && in.line > start.Line {
				return Record{}, end, &Error{start.Line, fmt.Sprintf(
					"the record that starts here is still open after %d MiB; a quote or bracket is missing", MaxRecordBytes>>20)}
			}
			return start, end, nil
		}
	}
}

// Split yields the records in one that failed to parse: itself, unless it is a line that holds several.
func (r *Record) Split() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if !r.line {
			yield(*r)
			return
		}
		in := windowOn(r.Data, r.Line, r.Offset)
		in.eol = '\n'
		j := &jsonReader{Reader: &Reader{in: in}, started: true}
		for rec, err := j.next(); err == nil && yield(rec); rec, err = j.next() {
		}
	}
}
