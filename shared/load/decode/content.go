package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/zstd"
)

const (
	maxLayers     = 3 // Firehose compresses what CloudWatch has already compressed
	maxZstdWindow = 32 << 20
)

// foreign are the formats that are most often dropped by mistake, by their first bytes.
var foreign = []struct{ magic, name string }{
	{"PAR1\x15", "Parquet, which needs a load with mode: direct"},
	{"Obj\x01", "Avro"},
	{"PK\x03\x04", "a ZIP archive or an Excel workbook that was compressed again"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"BZh91AY", "compressed with bzip2"},
	{"\xfd7zXZ", "compressed with xz"},
	{"\x04\x22\x4d\x18", "compressed with LZ4"},
	{"\xff\x06\x00\x00sNaPpY", "compressed with Snappy"},
	{"%PDF-", "a PDF"},
	{"<?xml", "XML"},
	{"<!DOCTYPE", "HTML"},
	{"<!doctype", "HTML"},
	{"<html", "HTML"},
}

const whatIsRead = "firn reads JSON and CSV text, plain or compressed with gzip, zstd or ZIP"

const notText = "the file is not text, or is UTF-16 without a byte-order mark, which needs encoding: utf-16le or utf-16be; " + whatIsRead

// openText undoes compression and encoding, and returns a window on the start of the text.
func openText(src io.Reader, opts Options) (*window, error) {
	plain := &content{source: source{Reader: src}, limit: cmp.Or(opts.MaxBytes, DefaultMaxBytes)}
	if err := plain.decompress(); err != nil {
		return nil, plain.explain(err)
	}
	buffered := bufio.NewReaderSize(plain, headBytes)
	if err := refuseForeign(buffered); err != nil {
		return nil, err
	}
	in := &window{src: asText(buffered, opts.Encoding), line: 1, eol: '\n'}
	in.more()
	if in.err != nil {
		return nil, in.err
	}
	head := in.rest()
	if bytes.IndexByte(head[:min(len(head), 2)], 0) >= 0 {
		return nil, &Error{1, notText}
	}
	in.eol = lineEndOf(head)
	return in, nil
}

func refuseForeign(file *bufio.Reader) error {
	const longestMagic = 16
	start, err := file.Peek(longestMagic)
	if err != nil && err != io.EOF { //nolint:errorlint // as in window.end
		return err
	}
	for _, f := range foreign {
		if bytes.HasPrefix(start, []byte(f.magic)) {
			return &Error{1, "the file is " + f.name + "; " + whatIsRead}
		}
	}
	return nil
}

// source remembers how the caller's reader ended, so that an outage is never taken for a corrupt file.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

// content is a file's uncompressed bytes.
type content struct {
	source      source
	plain       io.Reader
	compression string
	read, limit int64
}

func (c *content) decompress() (err error) {
	c.plain = &c.source
	for range maxLayers {
		buffered := bufio.NewReader(c.plain)
		magic, peekErr := buffered.Peek(4)
		switch {
		case peekErr != nil && peekErr != io.EOF: //nolint:errorlint // as in window.end
			return peekErr
		case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
			c.compression = "gzip"
			c.plain = &gzipMembers{packed: buffered}
		case string(magic) == "\x28\xb5\x2f\xfd" || string(magic) == "\x50\x2a\x4d\x18": // pzstd starts with a skippable frame
			c.compression = "zstd"
			c.plain, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		default:
			c.plain = buffered
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.plain.Read(p)
	c.read += int64(n)
	if c.read > c.limit {
		return 0, &Error{1, tooLarge(c.limit)}
	}
	if err != nil {
		err = c.explain(err)
	}
	return n, err
}

func tooLarge(limit int64) string {
	return fmt.Sprintf("the file holds more than %d bytes uncompressed; split it, or raise max_file_size", limit)
}

// explain returns the source's own error if it failed, and otherwise says what is wrong with the file.
//
//nolint:errorlint // as in window.end
func (c *content) explain(err error) error {
	switch {
	case c.source.err != nil && c.source.err != io.EOF:
		return c.source.err
	case err == io.EOF && c.source.err == io.EOF:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{1, "the " + c.compression + " data ends too soon: the file was cut short; upload it again"}
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return &Error{1, "the zstd window is over 32 MiB; compress the file without --long or --ultra"}
	}
	return &Error{1, fmt.Sprintf("the %s data is corrupt (%v); upload the file again", c.compression, err)}
}

var (
	// A first bracket, perhaps under comments or a code fence. "[id],[name]" is a CSV header.
	jsonStart = regexp.MustCompile("^(\\s*(//|#|```)[^\r\n]*)*[\\s\x1e]*(\\{|\\[\\s*([-{\\[\\]\"0-9]|null|true|false|$))")
	// A whole object on a line, for a file whose first lines are damaged.
	jsonLine = regexp.MustCompile(`^([^\r\n]*[\r\n]+){1,20}\{\s*"[^"\r\n]+"\s*:[^\t\r\n]*\}([\r\n]|$)`)
)

func looksLikeJSON(head []byte) bool {
	return at(head, 0) == '{' || jsonStart.Match(head) || jsonLine.Match(head)
}
