package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"firn/scripts/sandbox/dialect"
)

// csvFormat is FILE_FORMAT = (TYPE = CSV …). It keeps Snowflake's defaults, traps
// and all: no quoting, a backslash that escapes, and \N for NULL.
type csvFormat struct {
	delimiter, quote, escape int // a byte, or none
	skipHeader               int
	nullIf                   []string
	emptyIsNull, strictWidth bool
}

const none = -1

func readCSVFormat(options map[string]string) csvFormat {
	format := csvFormat{delimiter: ',', quote: none, escape: '\\', nullIf: []string{`\N`}, emptyIsNull: true, strictWidth: true}
	for option, value := range options {
		character := none
		if len(value) == 1 {
			character = int(value[0])
		}
		switch option {
		case "FIELD_DELIMITER":
			format.delimiter = character
		case "FIELD_OPTIONALLY_ENCLOSED_BY":
			format.quote = character
		case "ESCAPE_UNENCLOSED_FIELD":
			format.escape = character
		case "SKIP_HEADER":
			format.skipHeader, _ = strconv.Atoi(value)
		case "EMPTY_FIELD_AS_NULL":
			format.emptyIsNull = value == "TRUE"
		case "ERROR_ON_COLUMN_COUNT_MISMATCH":
			format.strictWidth = value == "TRUE"
		case "NULL_IF":
			format.nullIf = nil
			for _, text := range dialect.Split(dialect.Parse(value)) {
				format.nullIf = append(format.nullIf, dialect.Over(text).Take(dialect.String).Text)
			}
		default:
			if !slices.Contains([]string{"TYPE=CSV", "COMPRESSION=AUTO", "COMPRESSION=GZIP", "COMPRESSION=ZSTD", "MULTI_LINE=TRUE"}, option+"="+value) {
				dialect.Fail(dialect.Unsupported("a file format with %s = %s", option, value))
			}
		}
	}
	return format
}

// reader parses as JSON a field for a VARIANT column.
func (f csvFormat) reader(columns []dialect.Column) fileReader {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = "f" + strconv.Itoa(i)
		if column.Type.IsSemiStructured() {
			values[i] = "sf_parse(" + values[i] + ", false)::JSON"
		}
	}
	return f.readerOf(len(columns), values)
}

// selecting is the reader for a transform, in which a file need not have as many fields as are selected.
func (f csvFormat) selecting(t transform) fileReader {
	f.strictWidth = false
	width := 0
	var values []string
	for _, value := range t.values {
		position, err := strconv.Atoi(strings.TrimPrefix(dialect.Source(value), "$"))
		if err != nil || value[0].Kind != dialect.Word || position < 1 {
			dialect.Fail(dialect.Unsupported("a transform of CSV that selects anything but $1, $2 and so on"))
		}
		width = max(width, position)
		values = append(values, "f"+strconv.Itoa(position-1))
	}
	return f.readerOf(width, values)
}

func (f csvFormat) readerOf(width int, values []string) fileReader {
	read := func(_ File, body io.Reader, rows *duckdb.Appender) (count int, err error) {
		text, err := decompress(body)
		if err != nil {
			return 0, err
		}
		defer text.Close()
		err = f.read(text, width, func(fields []driver.Value) error {
			count++
			return rows.AppendRow(fields...)
		})
		return count, err
	}
	return fileReader{width: width, read: read, query: "SELECT " + strings.Join(values, ", ") + " FROM copied"}
}

func decompress(file io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(file)
	switch magic, _ := buffered.Peek(4); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		reader, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		return reader.IOReadCloser(), err
	default:
		return io.NopCloser(buffered), nil
	}
}

// read hands each record to visit, as width strings and nils.
func (f csvFormat) read(file io.Reader, width int, visit func([]driver.Value) error) (err error) {
	defer dialect.Catch(&err)
	text := csvReader{Reader: bufio.NewReader(file), csvFormat: f}
	if mark, _ := text.Peek(3); string(mark) == "\ufeff" {
		_, _ = text.Discard(3)
	}
	for range f.skipHeader {
		_, _ = text.ReadString('\n')
	}
	first := 0 // the length of the first record
	for fields := make([]driver.Value, 0, width); text.peek() != none; fields = fields[:0] {
		if next := text.peek(); next == '\n' && width > 1 {
			return dialect.Errorf(100068, "22000", "End of record reached while expected to parse column")
		}
		for more := true; more; {
			var field driver.Value
			field, more = text.field()
			fields = append(fields, field)
		}
		first = cmp.Or(first, len(fields))
		if len(fields) != first { // whatever ERROR_ON_COLUMN_COUNT_MISMATCH says
			return dialect.Errorf(100080, "22000", "Number of columns in a record (%d) does not match that of the first (%d)", len(fields), first)
		}
		if len(fields) != width && f.strictWidth {
			return dialect.Errorf(100080, "22000", "Number of columns in file (%d) does not match that of the corresponding table (%d)", len(fields), width)
		}
		fields = append(fields, make([]driver.Value, max(0, width-len(fields)))...)
		dialect.Check(visit(fields[:width]))
	}
	return nil
}

type csvReader struct {
	*bufio.Reader
	csvFormat
	value []byte
}

func (r *csvReader) next() int {
	c, err := r.ReadByte()
	if err == nil {
		return int(c)
	}
	if !errors.Is(err, io.EOF) {
		dialect.Fail(err)
	}
	return none
}

func (r *csvReader) peek() int {
	c := r.next()
	if c != none {
		_ = r.UnreadByte()
	}
	return c
}

// field reads one field, and reports whether its record has more.
func (r *csvReader) field() (value driver.Value, more bool) {
	r.value = r.value[:0]
	enclosed := r.quote != none && r.peek() == r.quote
	if enclosed {
		r.readEnclosed()
	}
	c := r.next()
	for ; c != none && c != r.delimiter && c != '\n'; c = r.next() {
		switch {
		case c == '\r' && r.peek() == '\n':
			continue
		case enclosed:
			dialect.Fail(dialect.Errorf(100065, "22000", "Found character '%c' instead of field delimiter", c))
		case c == r.escape && (r.peek() == r.delimiter || r.peek() == '\n' || r.peek() == r.escape):
			c = r.next()
		}
		r.value = append(r.value, byte(c))
	}
	if !utf8.Valid(r.value) {
		dialect.Fail(dialect.Errorf(100069, "22000", "Invalid UTF8 detected in string"))
	}
	if text := string(r.value); !slices.Contains(r.nullIf, text) && (enclosed || text != "" || !r.emptyIsNull) {
		value = text
	}
	return value, c == r.delimiter
}

func (r *csvReader) readEnclosed() {
	for r.next(); ; {
		c := r.next()
		switch {
		case c == none:
			dialect.Fail(dialect.Errorf(100067, "22000", "Matching enclosing character not found before end of file"))
		case c == r.quote && r.peek() != r.quote:
			return
		case c == r.quote:
			r.next()
		}
		r.value = append(r.value, byte(c))
	}
}
