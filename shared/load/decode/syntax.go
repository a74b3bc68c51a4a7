package decode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"firn/shared/column"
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
	parent.seen = 0 // an object that is flattened has no column
	if end := skipSpace(text, i+1); at(text, end) == '}' {
		return end + 1
	}
	for guess := &parent.first; ; {
		path := *guess
		i++
		if path != nil && (path.key.isShortAndAt(text, i) || path.key.isAt(text, i)) {
			i += len(path.key.text)
		} else {
			path, i = p.lookUp(parent, i, guess)
		}
		if i == failed {
			return failed
		}
		guess = &path.next
		path.seen = p.records
		p.budget -= path.cost
		if p.budget < 0 {
			return p.fail(errTooWide)
		}
		// The usual values are read here, as a call to member costs as much as they do.
		switch c := at(text, i); {
		case path.treatment != Flatten:
			i = p.member(path, i)
		case c == '"':
			if end := plainWords(text, i+1); at(text, end) == '"' {
				p.add(path, text[i+1:end], column.String, true)
				i = end + 1
			} else {
				i = p.member(path, i)
			}
		case isDigit(c):
			number := column.LeadingNumber(text[i:])
			p.add(path, number.Text, number.Kind, true)
			i += len(number.Text)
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
		i = skipSpace(text, i)
		switch at(text, i) {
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
		*guess = path
		if string(written) != path.key.text {
			path.key = newKeyText(written)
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
	p.unsound = p.unsound || kind == column.Broken
	end = skipSpace(p.text, end)
	if at(p.text, end) != ':' {
		return nil, p.expected("a colon", end)
	}
	return key, end + 1
}

func (p *Parser) member(path *Path, i int) (end int) {
	text := p.text
	kind := column.Nested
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
		end = p.value(i, path.Depth)
		if p.unsound {
			kind = column.Unsound
		}
	case c == 't' || c == 'f':
		kind = column.Boolean
		end = p.value(i, path.Depth)
	default:
		number, end := p.number(i)
		p.add(path, number.Text, number.Kind, true)
		return end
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
		p.unsound = p.unsound || kind == column.Broken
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
	number, end := p.number(i)
	p.unsound = p.unsound || end != failed && !column.VariantHolds(number)
	return end
}

func (p *Parser) list(i, depth int, closer byte) int {
	if depth > MaxDepth {
		return p.fail(errTooDeep)
	}
	i = skipSpace(p.text, i+1)
	if at(p.text, i) == closer {
		return i + 1
	}
	for ; ; i = skipSpace(p.text, i+1) {
		if closer == '}' {
			key, end := p.key(i)
			if end == failed {
				return failed
			}
			p.keys = append(p.keys, key)
			if len(p.keys) > maxFields {
				return p.fail(errTooWide)
			}
			i = skipSpace(p.text, end)
		}
		i = p.value(i, depth)
		if i == failed {
			return failed
		}
		i = skipSpace(p.text, i)
		switch at(p.text, i) {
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

func (p *Parser) number(i int) (column.Value, int) {
	rest := p.text[min(i, len(p.text)):]
	number := column.LeadingNumber(rest)
	switch {
	case len(number.Text) > 0:
		return number, i + len(number.Text)
	case notFinite.Match(rest):
		return number, p.expected("a value (JSON has no NaN or Infinity; write null)", i)
	}
	return number, p.expected("a value", i)
}

func repeats(keys [][]byte) bool {
	slices.SortFunc(keys, bytes.Compare)
	return len(slices.CompactFunc(keys, bytes.Equal)) < len(keys)
}

// Classify returns Nested or Unsound if text is a JSON array or object, and otherwise String.
func Classify(text []byte) column.Kind {
	p := Parser{text: text}
	switch c := at(text, 0); {
	case c != '[' && c != '{', p.value(0, 1) != len(text):
		return column.String
	case p.unsound:
		return column.Unsound
	}
	return column.Nested
}
