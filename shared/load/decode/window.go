package decode

import (
	"bytes"
	"errors"
	"io"
)

const (
	headBytes  = 64 << 10 // what the format is told from, and the usual size of a window
	keptBytes  = 4 << 10  // what is kept of a record over the limit
	windowSize = MaxRecordBytes + headBytes
)

// window slides over decoded text, and knows where in the file it is.
type window struct {
	src    io.Reader
	buf    []byte
	pos    int
	line   int64
	offset int64
	eol    byte  // '\n', or '\r' in a file that has no other
	ended  bool  // nothing follows buf
	err    error // why it ended early
}

func windowOn(text []byte, line, offset int64) *window {
	return &window{buf: text, line: line, offset: offset, eol: lineEndOf(text), ended: true}
}

func lineEndOf(head []byte) byte {
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSuffix(head, []byte{'\r'}), '\r') >= 0 {
		return '\r'
	}
	return '\n'
}

func (w *window) rest() []byte { return w.buf[w.pos:] }

// more lengthens rest, and reports whether it could: not at the end of the file, nor once rest fills windowSize.
func (w *window) more() bool {
	rest := w.rest()
	if w.ended || len(rest) >= windowSize {
		return false
	}
	if size := min(max(headBytes, 4*len(rest)), windowSize); 2*len(rest) >= cap(w.buf) && size > cap(w.buf) {
		w.buf = make([]byte, size)
	}
	w.buf = append(w.buf[:0], rest...)
	w.pos = 0
	for len(w.buf) < cap(w.buf) && !w.ended {
		n, err := w.src.Read(w.buf[len(w.buf):cap(w.buf)])
		w.buf = w.buf[:len(w.buf)+n]
		if err != nil {
			w.end(err)
		}
	}
	return len(w.buf) > len(rest)
}

func (w *window) end(err error) {
	w.ended = true
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end of the file
		return
	}
	w.err = err
	if corrupt, ok := errors.AsType[*Error](err); ok {
		corrupt.Line = w.line + int64(bytes.Count(w.rest(), []byte{w.eol}))
	}
}

// peek returns rest, with at least n bytes unless the file ends first.
func (w *window) peek(n int) []byte {
	for len(w.buf)-w.pos < n && w.more() {
	}
	return w.rest()
}

// peekLine returns the first line of rest, from i on, that is not empty. It lasts until the window moves.
func (w *window) peekLine(i int) []byte {
	for {
		text := bytes.TrimLeft(w.rest()[i:], "\r\n")
		n := lineEnd(text)
		if n < len(text) {
			return text[:n]
		}
		if !w.more() {
			return bytes.TrimLeft(w.rest()[i:], "\r\n")
		}
	}
}

func (w *window) skip(n int) {
	w.line += int64(bytes.Count(w.buf[w.pos:w.pos+n], []byte{w.eol}))
	w.pos += n
	w.offset += int64(n)
}

// skipLineEnds reports whether any text follows them.
func (w *window) skipLineEnds() bool {
	for len(w.peek(1)) > 0 && isLineEnd(w.rest()[0]) {
		w.skip(1)
	}
	return len(w.rest()) > 0
}

// take makes a record of the next n bytes.
func (w *window) take(n int) Record {
	rec := Record{Data: w.rest()[:n], Line: w.line, Offset: w.offset, cut: n > MaxRecordBytes}
	if rec.cut {
		rec.Data = bytes.Clone(rec.Data[:keptBytes])
	}
	w.skip(n)
	return rec
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }
func isSpace(c byte) bool   { return c == ' ' || c == '\t' || isLineEnd(c) }
func isDigit(c byte) bool   { return c-'0' < 10 }

func skipSpace(text []byte, i int) int {
	for uint(i) < uint(len(text)) && text[i] <= ' ' && isSpace(text[i]) {
		i++
	}
	return i
}

// at is text[i], or 0 past the end.
func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}
