package decode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// The methods here take a position in p.text and return the one after what they read, or failed.
const failed = -1

func (p *Parser) fail(err error) int {
	p.err = err
	return failed
}

func (p *Parser) expected(what string, i int) int {
	if i >= len(p.text) {
		return p.fail(errors.New("invalid JSON: the record ends too soon"))
	}
	return p.fail(fmt.Errorf("invalid JSON: expected %s at byte %d of the record", what, i+1))
}

func (p *Parser) record() {
	if at(p.text, 0) != '{' {
		p.err = errors.New("the record is not a JSON object, as it does not start with {")
	} else if i := p.object(p.root, 0); i != failed && skipSpace(p.text, i) < len(p.text) {
		p.expected("nothing more", i)
	}
}

// object adds a field for each value in the object at i. Events mostly repeat their keys in one order, so each key
// is first compared with the one that came here last time, which spares scanning and hashing it.
func (p *Parser) object(parent *Path, i int) int {
	text := p.text
	if parent.Depth >= MaxDepth {
		return p.fail(errTooDeep)
	}
	if end := skipSpace(text, i+1); at(text, end) == '}' {
		return end + 1
	}
	for guess := &parent.first; ; {
		path := *guess
		if i++; path != nil && (path.spelling.isShortAndAt(text, i) || path.spelling.isAt(text, i)) {
			i += len(path.spelling.text)
		} else if path, i = p.lookUp(parent, i, guess); i == failed {
			return failed
		}
		guess = &path.next
		if p.budget -= path.cost; p.budget < 0 {
			return p.fail(errTooWide)
		}
		// The usual values are read here, as a call to member costs as much as they do.
		switch c := at(text, i); {
		case path.treatment != Flatten:
			i = p.member(path, i)
		case c == '"':
			if end := plainWords(text, i+1); at(text, end) == '"' {
				p.add(path, text[i+1:end], String, true)
				i = end + 1
			} else {
				i = p.member(path, i)
			}
		case isDigit(c):
			kind, end := numberEnd(text, i)
			p.add(path, text[i:end], kind, false)
			i = end
		case c == '{':
			i = p.object(path, i)
		default:
			i = p.member(path, i)
		}
		if at(text, i) == ',' {
			continue
		}
		if i == failed {
			return failed
		}
		switch i = skipSpace(text, i); at(text, i) {
		case ',':
		case '}':
			return i + 1
		default:
			return p.expected("a comma or }", i)
		}
	}
}

// lookUp reads a key that was not the one guessed, and makes it the guess.
func (p *Parser) lookUp(parent *Path, i int, guess **Path) (path *Path, end int) {
	key, end := p.key(skipSpace(p.text, i))
	if end == failed {
		return nil, failed
	}
	path = p.child(parent, key)
	end = skipSpace(p.text, end)
	if written := p.text[i:end]; len(written) <= path.cost {
		if *guess = path; string(written) != path.spelling.text {
			path.spelling = spell(written)
		}
	}
	return path, end
}

// key reads a key and its colon.
func (p *Parser) key(i int) (key []byte, end int) {
	if at(p.text, i) != '"' {
		return nil, p.expected("a key in double quotes (no comma may follow the last value)", i)
	}
	key, kind, end := p.string(i)
	if end == failed {
		return nil, failed
	}
	p.unsound = p.unsound || kind == Broken
	if end = skipSpace(p.text, end); at(p.text, end) != ':' {
		return nil, p.expected("a colon", end)
	}
	return key, end + 1
}

func (p *Parser) member(path *Path, i int) (end int) {
	text, kind := p.text, Nested
	i = skipSpace(text, i)
	switch c := at(text, i); {
	case path.treatment == Drop, c == 'n':
		return p.value(i, path.Depth)
	case c == '"':
		value, kind, end := p.string(i)
		p.add(path, value, kind, false)
		return end
	case c == '{' && path.treatment == Flatten:
		return p.object(path, i)
	case c == '{' || c == '[':
		p.unsound = false
		if end = p.value(i, path.Depth); p.unsound {
			kind = Unsound
		}
	case c == 't' || c == 'f':
		kind, end = Boolean, p.value(i, path.Depth)
	default:
		kind, end = p.number(i)
	}
	if end != failed {
		p.add(path, text[i:end], kind, false)
	}
	return end
}

// value checks any value, within depth brackets, and notes in p.unsound whether VARIANT would refuse or alter it.
func (p *Parser) value(i, depth int) int {
	switch at(p.text, i) {
	case '"':
		_, kind, end := p.string(i)
		p.unsound = p.unsound || kind == Broken
		return end
	case '[':
		return p.list(i, depth+1, ']')
	case '{':
		outer := len(p.keys)
		end := p.list(i, depth+1, '}')
		p.unsound = p.unsound || repeats(p.keys[outer:])
		p.keys = p.keys[:outer]
		return end
	case 't':
		return p.word(i, "true")
	case 'f':
		return p.word(i, "false")
	case 'n':
		return p.word(i, "null")
	}
	kind, end := p.number(i)
	p.unsound = p.unsound || end != failed && !variantHolds(kind, p.text[i:end])
	return end
}

func (p *Parser) list(i, depth int, closer byte) int {
	if depth > MaxDepth {
		return p.fail(errTooDeep)
	}
	if i = skipSpace(p.text, i+1); at(p.text, i) == closer {
		return i + 1
	}
	for ; ; i = skipSpace(p.text, i+1) {
		if closer == '}' {
			key, end := p.key(i)
			if end == failed {
				return failed
			}
			if p.keys = append(p.keys, key); len(p.keys) > maxFields {
				return p.fail(errTooWide)
			}
			i = skipSpace(p.text, end)
		}
		if i = p.value(i, depth); i == failed {
			return failed
		}
		switch i = skipSpace(p.text, i); at(p.text, i) {
		case ',':
		case closer:
			return i + 1
		default:
			return p.expected("a comma or "+string(closer), i)
		}
	}
}

func (p *Parser) word(i int, word string) int {
	if end := i + len(word); end <= len(p.text) && string(p.text[i:end]) == word {
		return end
	}
	return p.expected("a value", i)
}

var notFinite = regexp.MustCompile(`^-?(NaN|Infinity)`)

func (p *Parser) number(i int) (Kind, int) {
	kind, n := Number(p.text[min(i, len(p.text)):])
	if n > 0 {
		return kind, i + n
	}
	if notFinite.Match(p.text[min(i, len(p.text)):]) {
		return kind, p.expected("a value (JSON has no NaN or Infinity; write null)", i)
	}
	return kind, p.expected("a value", i)
}

// Number returns the kind and length of the JSON number that starts text; the length is 0 if none does.
func Number(text []byte) (kind Kind, n int) {
	if at(text, 0) == '-' {
		n = 1
	}
	if !isDigit(at(text, n)) {
		return Integer, 0
	}
	return numberEnd(text, n)
}

// numberEnd reads a number from its first digit.
func numberEnd(text []byte, i int) (kind Kind, end int) {
	if kind, end = Integer, i+1; text[i] != '0' {
		end = digitsEnd(text, end)
	}
	if at(text, end) == '.' && isDigit(at(text, end+1)) {
		kind, end = Fraction, digitsEnd(text, end+2)
	}
	if at(text, end)|0x20 == 'e' {
		i = end + 1
		if c := at(text, i); c == '+' || c == '-' {
			i++
		}
		if isDigit(at(text, i)) {
			kind, end = Fraction, digitsEnd(text, i)
		}
	}
	return kind, end
}

func digitsEnd(text []byte, i int) int {
	for isDigit(at(text, i)) {
		i++
	}
	return i
}

func variantHolds(kind Kind, number []byte) bool {
	if kind == Integer {
		return len(bytes.TrimPrefix(number, []byte{'-'})) <= 38
	}
	return FloatHolds(number)
}

// FloatHolds reports whether a JSON number has a nearest FLOAT that is neither infinite nor wrongly zero.
func FloatHolds(number []byte) bool {
	exponent := 0
	for exponent < len(number) && number[exponent] <= '9' {
		exponent++
	}
	if exponent == len(number) && exponent < 300 {
		return true
	}
	f, err := strconv.ParseFloat(string(number), 64)
	return err == nil && (f != 0 || !bytes.ContainsAny(number[:exponent], "123456789"))
}

func repeats(keys [][]byte) bool {
	slices.SortFunc(keys, bytes.Compare)
	return len(slices.CompactFunc(keys, bytes.Equal)) < len(keys)
}

// Classify returns Nested or Unsound if text is a JSON array or object, and otherwise String.
func Classify(text []byte) Kind {
	p := Parser{text: text}
	switch c := at(text, 0); {
	case c != '[' && c != '{', p.value(0, 1) != len(text):
		return String
	case p.unsound:
		return Unsound
	}
	return Nested
}
