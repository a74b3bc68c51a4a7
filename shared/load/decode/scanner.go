package decode

import "bytes"

type ending int

const (
	endsLater   ending = iota // more text is needed
	endsWhole                 // its brackets match
	endsBroken                // it stops where the next record seems to start
	endsAtBatch               // it is a wrapper, read up to its first record
)

// lookahead is how far past a closing bracket the scanner looks for text that does not belong there.
const lookahead = 256

// scanner finds where one JSON value ends. If the value is malformed, it ends where the next record most likely
// starts, so that one bad record costs no other, and no nested object is taken for a record.
type scanner struct {
	eol     byte
	indent  int      // of the line on which the value starts
	listed  bool     // the value is an element of an array
	wrapper []string // the keys that lead to a wrapper's array

	i             int
	depth, arrays int
	last          byte // the last character outside a string that is not blank
	quoted        bool
	key, keyEnd   int // the last string
	matched       int // how much of wrapper is open
	blanks        int // since the line began; -1 after anything else
	lines         int
	lineEnd       int
	spread        bool // the first line holds nothing but the bracket
	broken        bool
	loose         bool // not a bracketed value: it runs to the end of its line, or of its element
	fallback      int  // the end of the last line before one that could start a record; 0 if there is none
}

// scan goes on where it stopped, in a text that may have grown since.
func (s *scanner) scan(text []byte, final bool) (int, ending) {
	stop := len(text)
	if !final {
		stop -= lookahead
	}
	for ; s.i < stop; s.i++ {
		if s.quoted {
			s.i = plainEnd(text[:stop], s.i)
			if s.i == stop {
				break
			}
		}
		switch c := text[s.i]; {
		case c == s.eol:
			if s.depth == 0 || s.loose && !s.listed {
				return s.i, endsBroken
			}
			s.endLine()
		case s.quoted && c == '"':
			s.quoted, s.keyEnd = false, s.i
		case s.quoted:
			if c == '\\' && at(text, s.i+1) != s.eol {
				s.i++
			}
		case isSpace(c):
			if s.blanks >= 0 {
				s.blanks++
			}
		case s.loose && !s.listed:
		default:
			if n, end := s.token(text, c); end != endsLater {
				return n, end
			}
			s.last, s.blanks = c, -1
		}
	}
	if final {
		return s.breakAt(len(text))
	}
	return 0, endsLater
}

// resumeAfterBatch sets s to read the rest of a wrapper, from the bracket that closes its array.
func (s *scanner) resumeAfterBatch() {
	s.i = len("]")
	s.last = ']'
	s.depth = len(s.wrapper)
	s.matched = len(s.wrapper) - 1
}

func (s *scanner) endLine() {
	s.lines++
	if s.lines == 1 {
		s.spread = s.depth == 1 && s.last == '{'
	}
	s.broken = s.broken || s.quoted
	s.quoted = false
	s.blanks = 0
	s.lineEnd = s.i
}

func (s *scanner) token(text []byte, c byte) (int, ending) {
	outdented := s.blanks >= 0 && s.blanks <= s.indent
	if outdented && s.fallback == 0 && (c == '{' || !s.spread && c != '}' && c != ']') {
		s.fallback = s.lineEnd
	}
	if s.fallback > 0 && (s.broken || s.depth > MaxDepth) {
		return s.breakAt(s.i)
	}
	s.loose = s.loose || s.depth == 0 && c != '{'
	switch c {
	case '"':
		s.quoted, s.key = true, s.i+1
	case ',':
		if s.depth == 0 && s.listed {
			return s.i, endsBroken
		}
	case '{':
		belongs := s.last == ':' || s.arrays > 0 && (s.last == '[' || s.last == ',')
		if s.depth > 0 && !belongs && (outdented || s.lines == 0 && s.arrays == 0 && s.last == '}') {
			return s.breakAt(s.i)
		}
		if s.atWrapperKey(text) && s.depth < len(s.wrapper) {
			s.matched++
		}
		s.depth++
	case '[':
		if s.atWrapperKey(text) && s.depth == len(s.wrapper) {
			return s.i + 1, endsAtBatch
		}
		s.depth++
		s.arrays++
	case ']', '}':
		return s.closer(text, c)
	}
	return 0, endsLater
}

func (s *scanner) closer(text []byte, c byte) (int, ending) {
	switch {
	case c == ']' && s.arrays == 0 && s.listed:
		return s.breakAt(s.i)
	case c == ']' && s.arrays == 0, s.depth == 0:
		return 0, endsLater
	case c == ']':
		s.arrays--
	}
	s.depth--
	s.matched = max(0, min(s.matched, s.depth-1))
	if s.depth == 0 && s.mayFollow(text[s.i+1:min(len(text), s.i+lookahead)]) {
		return s.i + 1, endsWhole
	}
	s.loose = s.loose || s.depth == 0
	return 0, endsLater
}

// mayFollow keeps {"a":1},"b":2} from loading as {"a":1}.
func (s *scanner) mayFollow(after []byte) bool {
	after = bytes.TrimLeft(after, " \t,\x1e\ufeff")
	c := at(after, 0)
	return len(after) == 0 || isLineEnd(c) || c == '{' || c == '[' || s.listed && (c != '"' || !isKey(after))
}

func isKey(text []byte) bool {
	return at(text, skipSpace(text, stringEnd(text, 0))) == ':'
}

func (s *scanner) atWrapperKey(text []byte) bool {
	return s.matched < len(s.wrapper) && s.depth == s.matched+1 && s.arrays == 0 && s.last == ':' &&
		s.key <= s.keyEnd && string(text[s.key:s.keyEnd]) == s.wrapper[s.matched]
}

func (s *scanner) breakAt(i int) (int, ending) {
	if s.fallback > 0 {
		return s.fallback, endsBroken
	}
	return i, endsBroken
}

// forget returns how much has been scanned, and goes on as if the text began there.
func (s *scanner) forget() (n int) {
	n = s.i
	s.i, s.lineEnd, s.fallback = 0, 0, 0
	s.wrapper = nil
	return n
}

// stringEnd returns the position after the string that opens at i. If it is never closed, it ends with its line.
func stringEnd(text []byte, i int) int {
	for i++; i < len(text) && !isLineEnd(text[i]); i++ {
		if text[i] == '"' {
			return i + 1
		}
		if text[i] == '\\' {
			i++
		}
	}
	return min(i, len(text))
}
