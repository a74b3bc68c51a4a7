package decode_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"firn/shared/load/decode"
)

// outcome is a file as read: "line: path=value …" for each good record, and "line! raw" for each bad one.
type outcome struct {
	records []string
	reasons []string
	notes   string
	err     error
}

func flattenAll(*decode.Path) decode.Treatment { return decode.Flatten }

func read(src io.Reader, opts decode.Options) (o outcome) {
	r, err := decode.NewReader(src, opts)
	parser := decode.NewParser(flattenAll)
	for err == nil {
		var rec decode.Record
		if rec, err = r.Next(); err == nil {
			o.add(parser, &rec)
		}
	}
	if r != nil {
		r.Close()
	}
	if err != io.EOF { //nolint:errorlint // only a bare EOF is the end
		return outcome{err: err}
	}
	o.notes = strings.Join(r.Notes(), "; ")
	return o
}

func (o *outcome) add(parser *decode.Parser, rec *decode.Record) {
	for part := range rec.Split() {
		fields, err := parser.Parse(&part)
		if err != nil {
			o.records, o.reasons = append(o.records, fmt.Sprintf("%d! %s", part.Line, part.Data)), append(o.reasons, err.Error())
			continue
		}
		text := fmt.Sprint(part.Line, ":")
		for _, f := range fields {
			text += fmt.Sprintf(" %s=%s", f.Path.Name, f.Text)
		}
		o.records = append(o.records, text)
	}
}

// fileCase gives the records of a file, joined with " | ", or a part of its error.
type fileCase struct {
	name, file string
	opts       decode.Options
	want       string
	says       string // a part of a note or of a bad record's reason; without it there may be no note
	refused    string
}

func run(t *testing.T, cases []fileCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := read(iotest.HalfReader(strings.NewReader(c.file)), c.opts)
			if corrupt, _ := errors.AsType[*decode.Error](got.err); c.refused != "" || got.err != nil {
				if corrupt == nil || c.refused == "" || !strings.Contains(corrupt.Error(), c.refused) {
					t.Fatalf("got %.200q and the error %v, want %q", got.records, got.err, c.refused)
				}
				return
			}
			if diff := cmp.Diff(c.want, strings.Join(got.records, " | ")); diff != "" {
				t.Errorf("records (-want +got):\n%.2000s", diff)
			}
			if said := got.notes + strings.Join(got.reasons, "; "); !strings.Contains(said, c.says) || c.says == "" && got.notes != "" {
				t.Errorf("it said %q, want %q", said, c.says)
			}
		})
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func zstded(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func encoded(e encoding.Encoding, text string) string {
	out, _ := e.NewEncoder().String(text)
	return out
}

func TestCompressionAndEncoding(t *testing.T) {
	const one, two, both = "{\"a\":\"é😀\"}\n", "{\"a\":2}\n", "1: a=é😀 | 2: a=2"
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	windows := decode.Options{Encoding: "windows-1252"}
	damaged := []byte(gzipped(one + two))
	damaged[len(damaged)-6]++
	run(t, []fileCase{
		{name: "gzip", file: gzipped(one + two), want: both},
		{name: "gzip members", file: gzipped(one) + gzipped("") + gzipped(two), want: both},
		{name: "gzip padded with zeros", file: gzipped(one) + "\x00" + gzipped(two) + strings.Repeat("\x00", 10_000), want: both},
		{name: "text after padding", file: gzipped(one) + "\x00\x00" + two + two, refused: "corrupt"},
		{name: "gzip twice", file: gzipped(gzipped(one) + gzipped(two)), want: both},
		{name: "zstd frames", file: zstded(one) + zstded(two), want: both},
		{name: "BOMs", file: "\ufeff" + one + "\ufeff" + two, want: both},
		{name: "UTF-16LE", file: encoded(little, one+two), want: both},
		{name: "UTF-16BE in gzip", file: gzipped(encoded(big, one+two)), want: both},
		{name: "UTF-16LE without a BOM", file: encoded(little, one+two)[2:], refused: "encoding: utf-16le"},
		{name: "UTF-16BE without a BOM", file: encoded(big, "a,b\n1,2\n")[2:], refused: "encoding: utf-16le"},
		{name: "UTF-16LE by the setting", file: encoded(little, one+two)[2:], opts: decode.Options{Encoding: "utf-16le"}, want: both},
		{name: "UTF-32", file: "\xff\xfe\x00\x00{\x00\x00\x00", refused: "not text"},
		{name: "Excel's Unicode text", file: encoded(little, "名前\tb\r\n東京\t2\r\n"), want: "2: 名前=東京 b=2"},
		{name: "half a UTF-16 pair", file: encoded(little, "a,b\n1,") + "\x3d\xd8\n\x00", refused: "line 2: this line has a character"},
		{name: "UTF-16 cut within a character", file: encoded(little, "a,b\n1,2") + "3", refused: "set encoding"},
		{name: "legacy, unset", file: "id,name\n1,Plain\n2,Caf\xe9\n", refused: "line 3: the text is not UTF-8; set encoding"},
		{name: "legacy, unset, far down", file: "a,b\n" + strings.Repeat("1,x\n", 20_000) + "2,\xe9\n", refused: "line 20002: the text is not"},
		{name: "legacy header, unset", file: "caf\xe9,b\n1,2\n", refused: "set encoding"},
		{name: "legacy JSON, unset", file: two + "{\"a\":\"\xe9\"}\n", refused: "line 2: the text is not UTF-8; set encoding"},
		{name: "legacy, set", file: encoded(charmap.Windows1252, "a,b\ncafé,€\n"), opts: windows, want: "2: a=café b=€"},
		{name: "Shift JIS holds a backslash byte", file: encoded(japanese.ShiftJIS, `{"a":"表"}`), opts: decode.Options{Encoding: "shift_jis"}, want: "1: a=表"},
		{name: "a byte that the encoding lacks", file: "a,b\n\x81,1\n", opts: windows, refused: "line 2: this line has a character"},
		{name: "the setting wins over UTF-8", file: `{"a":"ü"}`, opts: windows, want: "1: a=Ã¼"},
		{name: "a BOM wins over the setting", file: "\ufeff" + one + two, opts: windows, want: both},
		{name: "a UTF-16 BOM wins too", file: encoded(big, one+two), opts: windows, want: both},
		{name: "U+FFFD of the file's own", file: "\ufeff{\"a\":\"\ufffd\"}", want: "1: a=\ufffd"},
		{name: "UTF-8 by name alters nothing", file: "a,b\n\xe9,1\n", opts: decode.Options{Encoding: "utf8"}, refused: "not UTF-8"},
		{name: "empty", says: "empty"},
		{name: "empty gzip", file: gzipped(" \n"), says: "empty"},
		{name: "cut gzip", file: gzipped(one + two)[:30], refused: "cut short"},
		{name: "gzip cut in its header", file: gzipped(one)[:5], refused: "cut short"},
		{name: "gzip cut in a later header", file: gzipped(one) + gzipped(two)[:5], refused: "cut short"},
		{name: "cut zstd", file: zstded(one + two)[:20], refused: "cut short"},
		{name: "wrong checksum", file: string(damaged), refused: "corrupt"},
		{name: "text after gzip", file: gzipped(one) + two + two, refused: "corrupt"},
		{name: "workbook", file: zipped("[Content_Types].xml", "<?xml"), refused: "Excel workbook"},
		{name: "Parquet", file: "PAR1\x15\x04", refused: "mode: direct"},
		{name: "error page", file: "<!DOCTYPE html>\n<p>a, b", refused: "HTML"},
		{name: "binary", file: "\x89\x01\x02\x00,\x05", refused: "not text"},
		{name: "too large", file: gzipped(strings.Repeat(two, 100_000)), opts: decode.Options{MaxBytes: 100_000}, refused: "max_file_size"},
	})
}

func zipped(namesAndTexts ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: pair[0]}) // a Builder cannot fail
		_, _ = io.WriteString(file, pair[1])
	}
	_ = w.Close()
	return archive.String()
}

func TestZIP(t *testing.T) {
	const table = "a,b\n1,2\n"
	one := zipped("a.csv", table)
	run(t, []fileCase{
		{name: "several files", file: zipped("a.csv", table, "b/c.json.gz", gzipped(`{"a":3}`)), want: "2: a=1 b=2 | 1: a=3"},
		{name: "from macOS", file: zipped("d/", "", "d/.DS_Store", "\x00", "d/a.csv", table, "__MACOSX/d/._a.csv", "\x00\x05"), want: "2: a=1 b=2"},
		{name: "from a vendor", file: zipped("README.txt", "Hello there", "a.csv", table, "terms.pdf", "%PDF-"), want: "2: a=1 b=2", says: "README"},
		{name: "a file that is not data", file: zipped("a.csv", table, "logo.png", "\x89\x01"), refused: `in "logo.png": the file is not text`},
		{name: "no data", file: zipped(), refused: "holds no data"},
		{name: "cut", file: one[:len(one)-10], refused: "cannot be read"},
		{name: "damaged", file: strings.Replace(one, "1,2", "1,3", 1), refused: "checksum"},
		{name: "nested", file: zipped("in.zip", one), refused: "compressed again"},
		{name: "too large in all", file: zipped("a", table, "b", table), opts: decode.Options{MaxBytes: 12}, refused: "max_file_size"},
		{name: "too long a list", file: zipped(slices.Repeat([]string{strings.Repeat("x", 60_000), table}, 40)...), refused: "list of files"},
	})
}

func TestAStrayByteCostsOneJSONRecordInAHundred(t *testing.T) {
	const good, stray = "{\"a\":1}\n", "{\"a\":\"\xe9\"}\n"
	got := read(strings.NewReader(stray+strings.Repeat(good, 99)), decode.Options{})
	if got.err != nil || len(got.records) != 100 || len(got.reasons) != 1 || !strings.Contains(got.reasons[0], "encoding") {
		t.Errorf("1 in 100 gave %d records, the reasons %q and the error %v", len(got.records), got.reasons, got.err)
	}
	got = read(strings.NewReader(stray+strings.Repeat(good, 98)), decode.Options{})
	if got.err == nil || !strings.Contains(got.err.Error(), "encoding") {
		t.Errorf("1 in 99 gave the error %v", got.err)
	}
}

func TestEveryCutOfACompressedFileIsRefused(t *testing.T) {
	text := strings.Repeat("{\"a\":1}\n", 20)
	for _, file := range []string{gzipped(text), zstded(text)} {
		for n := 1; n < len(file); n++ {
			if got := read(strings.NewReader(file[:n]), decode.Options{}); got.err == nil {
				t.Errorf("%q gave %q", file[:n], got.records)
			}
		}
	}
}

func TestAnOutageIsNotCorruption(t *testing.T) {
	text := strings.Repeat("{\"a\":1}\n", 9000)
	for _, outage := range []error{io.ErrUnexpectedEOF, fmt.Errorf("connection: %w", io.EOF), errors.New("seen before")} {
		for _, file := range []string{text, gzipped(text), zstded(text), zipped("a", text), "a,b\n1,2\n", encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text)} {
			for _, n := range []int{0, 5, len(file) * 3 / 4, len(file)} {
				got := read(io.MultiReader(strings.NewReader(file[:n]), iotest.ErrReader(outage)), decode.Options{})
				if got.err != outage { //nolint:errorlint // it must be the very error
					t.Errorf("%.8q failing after %d bytes gave %v, want %v", file, n, got.err, outage)
				}
			}
		}
	}
}
