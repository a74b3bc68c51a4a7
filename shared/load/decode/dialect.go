package decode

import (
	"bytes"
	"strings"
)

// dialect is how a CSV file writes its rows.
type dialect struct {
	Separator byte `json:"separator"`
	Padded    bool `json:"padded,omitempty"`    // blanks after a separator belong to it
	Backslash bool `json:"backslash,omitempty"` // a backslash escapes the character after it
	NoQuotes  bool `json:"no_quotes,omitempty"` // a quote is text

	crIsText bool // a carriage return ends no row, unless a line feed follows
}

type cell struct {
	text   []byte // without the enclosing quotes, but with its escapes
	quoted bool
	end    int // where in the row its separator is
}

// isNull reports an empty value, and \N where a backslash of the value's own would be doubled.
func (d dialect) isNull(c cell) bool {
	return !c.quoted && (len(c.text) == 0 || d.Backslash && string(c.text) == `\N`)
}

func (d dialect) value(c cell) []byte {
	switch {
	case d.Backslash && bytes.IndexByte(c.text, '\\') >= 0:
		return unescapeCell(c)
	case c.quoted && bytes.IndexByte(c.text, '"') >= 0:
		return bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
	}
	return c.text
}

// unescapeCell reads the escapes of MySQL, PostgreSQL and Redshift.
func unescapeCell(c cell) []byte {
	value := make([]byte, 0, len(c.text))
	for i := 0; i < len(c.text); i++ {
		char := c.text[i]
		if i+1 < len(c.text) && (char == '\\' || char == '"' && c.quoted) {
			i++
			char = c.text[i]
			if n := strings.IndexByte("0bfnrtvZ", char); n >= 0 {
				char = "\x00\b\f\n\r\t\v\x1a"[n]
			}
		}
		value = append(value, char)
	}
	return value
}

// cell reads the cell at i. ok is false if its quote never closes, or is followed by more text.
func (d dialect) cell(text []byte, i int) (c cell, ok bool) {
	open := d.skipPadding(text, i)
	if at(text, open) != '"' || d.NoQuotes {
		if d.Padded {
			i = open
		}
		end := d.cellEnd(text, i)
		return cell{text: text[i:end], end: end}, true
	}
	for i = open + 1; ; i += 2 {
		i = d.nextQuote(text, i)
		if i == len(text) {
			return cell{text: text[open+1:], quoted: true, end: len(text)}, false
		}
		if at(text, i+1) != '"' {
			end := d.cellEnd(text, i+1)
			return cell{text: text[open+1 : i], quoted: true, end: end}, end == d.skipPadding(text, i+1)
		}
	}
}

// nextQuote returns the position of the first quote from i on that has no backslash to escape it, or len(text).
func (d dialect) nextQuote(text []byte, i int) int {
	for {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		if !d.Backslash || (n-len(bytes.TrimRight(text[i:i+n], `\`)))%2 == 0 {
			return i + n
		}
		i += n + 1
	}
}

// quotes counts those that are not text.
func (d dialect) quotes(text []byte) (n int) {
	for i := d.nextQuote(text, 0); i < len(text) && !d.NoQuotes; i = d.nextQuote(text, i+1) {
		n++
	}
	return n
}

func (d dialect) skipPadding(text []byte, i int) int {
	for at(text, i) == ' ' && d.Separator != ' ' {
		i++
	}
	return i
}

func (d dialect) cellEnd(text []byte, i int) int {
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case c == d.Separator, c == '\n', c == '\r' && (!d.crIsText || at(text, i+1) == '\n'):
			return i
		case c == '\\' && d.Backslash:
			i++
		}
	}
	return len(text)
}

// row calls visit with each cell of a row that has been cut from its file. It reports whether the quotes match.
func (d dialect) row(text []byte, visit func(cell)) (ok bool) {
	d.crIsText = true
	ok = true
	for i := 0; ; i++ {
		c, closed := d.cell(text, i)
		visit(c)
		i = c.end
		ok = ok && closed
		if i == len(text) || text[i] != d.Separator {
			return ok
		}
	}
}

// width counts a row's cells, or returns 0 if its quotes do not match.
func (d dialect) width(row []byte) (cells int) {
	if !d.row(row, func(cell) { cells++ }) {
		return 0
	}
	return cells
}

// rowEnd is the length of the row that starts text; whole is false if more text could change it. A stray quote spoils
// only its own line. It shows in text after the closing quote, or in far more cells than the file's width.
func (d dialect) rowEnd(text []byte, width int) (n int, whole bool) {
	line := lineEnd(text)
	if bytes.IndexByte(text[:line], '"') < 0 && !d.Backslash && !d.crIsText {
		return line, line < len(text)
	}
	for i, cells := 0, 0; ; i, cells = i+1, cells+1 {
		c, ok := d.cell(text, i)
		i = c.end
		switch {
		case !ok || cells > 2*width+8:
			return line, max(i, line) < len(text)
		case i == len(text) || text[i] != d.Separator:
			return i, i < len(text)
		}
	}
}

// blank reports a row of nothing but separators, as spreadsheets leave below the data.
func (d dialect) blank(row []byte) bool {
	for _, c := range row {
		if c != d.Separator && c != ' ' && c != '\t' && c != '"' && c != '\x1a' {
			return false
		}
	}
	empty := true
	ok := d.row(row, func(c cell) { empty = empty && len(bytes.Trim(c.text, " \t\x1a")) == 0 })
	return ok && empty
}

func lineEnd(text []byte) int {
	const stride = 512 // a file may have only one kind of line end, so neither search may run far ahead
	for from := 0; from < len(text); from += stride {
		part := text[from:min(len(text), from+stride)]
		n := bytes.IndexByte(part, '\n')
		if n >= 0 {
			part = part[:n]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if n >= 0 {
			return from + n
		}
	}
	return len(text)
}
