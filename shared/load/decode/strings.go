package decode

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"firn/shared/column"
)

// plainEnd returns the position of the first quote, backslash or control character from i on, or len(text).
func plainEnd(text []byte, i int) int {
	for i = plainWords(text, i); i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' '; {
		i++
	}
	return i
}

// plainWords is plainEnd, except that it may stop within the last eight bytes of text. That keeps it small enough to
// be inlined. It tests eight bytes at once: subtracting sets the top bit of a byte that was below what is subtracted.
func plainWords(text []byte, i int) int {
	const each = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		word := wordAt(text, i)
		low := (word ^ (each * 2)) - each*'!' // flipping this bit swaps the quote with the space, next to the control characters
		if found := (low | ((word ^ (each * '\\')) - each)) &^ word & (each * 0x80); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}

// string reads the string at start. Its kind is String, or Broken.
func (p *Parser) string(start int) (value []byte, kind column.Kind, end int) {
	text, mark := p.text, len(p.scratch)
	for i := start + 1; ; {
		stop := plainEnd(text, i)
		switch c := at(text, stop); {
		case c == '"' && i == start+1:
			return text[i:stop], column.String, stop + 1
		case c == '"' && kind == column.Broken:
			return text[start : stop+1], column.Broken, stop + 1
		case c == '"':
			p.scratch = append(p.scratch, text[i:stop]...)
			return p.scratch[mark:], column.String, stop + 1
		case c != '\\' && stop < len(text):
			return nil, kind, p.fail(fmt.Errorf(
				"invalid JSON: a string is not closed, or holds a raw control character, at byte %d of the record", stop+1))
		}
		r, size := unescape(text[stop:])
		if size == 0 {
			return nil, kind, p.expected(`an escape such as \\ or \n`, stop)
		}
		if utf16.IsSurrogate(r) {
			kind = column.Broken
		}
		p.scratch = utf8.AppendRune(append(p.scratch, text[i:stop]...), r)
		i = stop + size
	}
}

// unescape reads the escape that starts text; size is 0 if there is none.
func unescape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(`"\/bfnrt`, at(text, 1)); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	r, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(text[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || string(text[:2]) != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
