package dialect

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is what a Node is.
type Kind int

// The kinds. None is the kind of what lies past the end.
const (
	None Kind = iota
	Word
	Quoted
	String
	Number
	Symbol
	Stage
	Parens
	Brackets
	Braces
)

// Node is a token, or a pair of brackets and what they hold.
type Node struct {
	Kind Kind
	// Text is a Word in upper case, or the value of anything in quotes.
	Text     string
	Children []Node
	// Source is the node as it was written, and Spaced whether a gap came before.
	Source string
	Spaced bool
}

// Is reports whether the node is this keyword or symbol.
func (n Node) Is(text string) bool { return (n.Kind == Word || n.Kind == Symbol) && n.Text == text }

// IsName reports whether the node could be an identifier.
func (n Node) IsName() bool { return n.Kind == Quoted || n.Kind == Word && !reserved[n.Text] }

// Source writes nodes as they were written, less comments.
func Source(nodes []Node) string {
	var text strings.Builder
	for i, node := range nodes {
		if i > 0 && node.Spaced {
			text.WriteByte(' ')
		}
		text.WriteString(node.Source)
	}
	return text.String()
}

// Parse reads one statement. Each ? or :1 is replaced by the bound value.
func Parse(statement string, binds ...Node) []Node {
	s := scanner{text: statement, binds: binds}
	nodes := s.sequence(0, 0)
	for i, node := range nodes {
		if !node.Is(";") {
			continue
		}
		if i < len(nodes)-1 {
			Fail(Errorf(8, "0A000", "Actual statement count 2 did not match the desired statement count 1."))
		}
		nodes = nodes[:i]
	}
	return nodes
}

const maxDepth = 500

var (
	numberToken = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
	escapeToken = regexp.MustCompile(`^(?:[0-7]{3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})`)

	brackets = map[byte]struct {
		kind   Kind
		closer byte
	}{'(': {Parens, ')'}, '[': {Brackets, ']'}, '{': {Braces, '}'}}
)

type scanner struct {
	text  string
	at    int
	binds []Node
	bound int
}

func (s *scanner) sequence(closer byte, depth int) (nodes []Node) {
	if depth > maxDepth {
		Fail(Unsupported("brackets nested over %d deep", maxDepth))
	}
	for {
		end := s.at
		s.skipGap()
		switch {
		case s.at == len(s.text) && closer != 0:
			Fail(Syntax("missing '%c'", closer))
		case s.at == len(s.text):
			return nodes
		case closer != 0 && s.text[s.at] == closer:
			s.at++
			return nodes
		}
		start := s.at
		node := s.token(depth)
		node.Source = s.text[start:s.at]
		node.Spaced = start > end
		nodes = append(nodes, node)
	}
}

func (s *scanner) skipGap() {
	for s.at < len(s.text) {
		rest := s.text[s.at:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case unicode.IsSpace(r):
			s.at += size
		case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			s.at += len(line)
		case strings.HasPrefix(rest, "/*"):
			s.enclosed("/*", "*/")
		default:
			return
		}
	}
}

func (s *scanner) token(depth int) Node {
	rest := s.text[s.at:]
	c := rest[0]
	if bracket, ok := brackets[c]; ok {
		s.at++
		return Node{Kind: bracket.kind, Children: s.sequence(bracket.closer, depth+1)}
	}
	switch {
	case c == '\'':
		return Node{Kind: String, Text: s.string()}
	case c == '"':
		return Node{Kind: Quoted, Text: s.quoted()}
	case strings.HasPrefix(rest, "$$"):
		return Node{Kind: String, Text: s.enclosed("$$", "$$")}
	case c == '?':
		s.at++
		s.bound++
		return s.bind(s.bound)
	case c == ':' && len(rest) > 1 && isDigit(rest[1]) && s.at > 0 && strings.ContainsRune(" \t\n(,=", rune(s.text[s.at-1])):
		s.at++
		position, _ := strconv.Atoi(s.while(isDigit))
		return s.bind(position)
	case c == '@':
		return Node{Kind: Stage, Text: s.stage()}
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		text := numberToken.FindString(rest[:min(len(rest), 400)])
		s.at += len(text)
		return Node{Kind: Number, Text: text}
	case isWordPart(c):
		return Node{Kind: Word, Text: strings.ToUpper(s.while(isWordPart))}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			s.at += len(symbol)
			return Node{Kind: Symbol, Text: symbol}
		}
	}
	Fail(Syntax("unexpected '%.1s'", rest))
	return Node{}
}

var symbols = strings.Fields(":: => -> <= >= <> != || : , . ; = < > + - * / %")

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
func isWordPart(c byte) bool {
	return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == '$'
}

func (s *scanner) while(match func(byte) bool) string {
	start := s.at
	for s.at < len(s.text) && match(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

func (s *scanner) bind(position int) Node {
	if position < 1 || position > len(s.binds) {
		Fail(Errorf(2049, "42601", "SQL compilation error: bind variable %d not set.", position))
	}
	return s.binds[position-1]
}

func (s *scanner) enclosed(opener, closer string) string {
	inside, _, closed := strings.Cut(s.text[s.at+len(opener):], closer)
	if !closed {
		Fail(Syntax("%s is never closed", opener))
	}
	s.at += len(opener) + len(inside) + len(closer)
	return inside
}

func (s *scanner) quoted() string {
	name := s.enclosed(`"`, `"`)
	for strings.HasPrefix(s.text[s.at:], `"`) {
		name += `"` + s.enclosed(`"`, `"`)
	}
	if utf8.RuneCountInString(name) > 255 {
		Fail(Syntax("an identifier is longer than 255 characters"))
	}
	return name
}

func (s *scanner) stage() string {
	quoted := false
	return s.while(func(c byte) bool {
		quoted = quoted != (c == '"')
		return quoted || !strings.ContainsRune(" \t\r\n(),;", rune(c))
	})
}

var escapes = map[byte]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '0': 0}

// string reads backslash escapes. Before a character that has none, the
// backslash is dropped.
func (s *scanner) string() string {
	var value strings.Builder
	for s.at++; s.at < len(s.text); s.at++ {
		c, rest := s.text[s.at], s.text[s.at+1:]
		switch {
		case c == '\'' && !strings.HasPrefix(rest, "'"):
			s.at++
			return value.String()
		case c == '\'':
			s.at++
		case c == '\\' && rest != "":
			if code := escapeToken.FindString(rest[:min(len(rest), 5)]); code != "" {
				r, _, _, _ := strconv.UnquoteChar(`\`+code, 0)
				value.WriteRune(r)
				s.at += len(code)
				continue
			}
			s.at++
			c = rest[0]
			if escaped, ok := escapes[c]; ok {
				c = escaped
			}
		}
		value.WriteByte(c)
	}
	Fail(Syntax("a string is never closed"))
	return ""
}

// reserved holds the words that cannot be an unquoted column name or alias.
var reserved = set(`ALL ALTER AND ANY AS ASC BETWEEN BY CASE CHECK COLUMN CONNECT CREATE CURRENT DELETE DESC
	DISTINCT DROP ELSE EXISTS FALSE FOLLOWING FOR FROM GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO
	IS LIKE MINUS NOT NULL OF ON OR ORDER QUALIFY REGEXP REVOKE RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE
	TABLESAMPLE THEN TO TRIGGER TRUE UNION UNIQUE UPDATE VALUES WHEN WHENEVER WHERE WITH`)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
