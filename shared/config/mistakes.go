package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Mistake is one broken rule.
type Mistake struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Key  string `json:"key"`
	Rule string `json:"rule"`
}

func (m Mistake) String() string {
	if m.Key == "" {
		return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Rule)
	}
	return fmt.Sprintf("%s:%d: %s: %s", m.File, m.Line, m.Key, m.Rule)
}

// Mistakes is everything that is wrong with a file, by line.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.String()
	}
	return strings.Join(lines, "\n")
}

// position is where a key stands in the file, or would stand.
type position struct {
	line int
	path string
}

func (p position) child(key string) position {
	return position{p.line, strings.TrimPrefix(p.path+"."+key, ".")}
}

func (p position) index(i int) position {
	return position{p.line, fmt.Sprintf("%s[%d]", p.path, i)}
}

// report gathers mistakes. Each environment finds those of the shared top level
// again, so it keeps each once.
type report struct {
	file     string
	mistakes Mistakes
	// unread holds the keys whose values could not be read. Rules about them
	// would only repeat that.
	unread []string
}

func (r *report) add(at position, rule string) {
	mistake := Mistake{File: r.file, Line: at.line, Key: at.path, Rule: rule}
	if !slices.Contains(r.mistakes, mistake) {
		r.mistakes = append(r.mistakes, mistake)
	}
}

func (r *report) err() error {
	if len(r.mistakes) == 0 {
		return nil
	}
	slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	return r.mistakes
}

// place is a key that a section's rules can walk down from and complain at. The
// key need not be in the file.
type place struct {
	position
	node  *node
	found *report
}

func (p place) key(name string) place {
	return p.step(p.node.field(name), p.child(name))
}

func (p place) item(i int) place {
	switch {
	case p.node.isNull():
		return p.step(nil, p.index(i))
	case p.node.kind != sequence:
		return p // one value, given in place of a list
	case i < len(p.node.children):
		return p.step(p.node.children[i], position{})
	default:
		return p.step(nil, p.index(i))
	}
}

func (p place) step(to *node, absent position) place {
	p.node, p.position = to, absent
	if to != nil {
		p.position = to.position
	}
	return p
}

// given reports whether the file has a value here.
func (p place) given() bool { return !p.node.isNull() }

// mistake reports a broken rule, unless the value here could not even be read.
func (p place) mistake(format string, args ...any) {
	for _, unread := range p.found.unread {
		if rest, within := strings.CutPrefix(p.path, unread); within && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return
		}
	}
	p.found.add(p.position, fmt.Sprintf(format, args...))
}

// unreadable reports a value that is not of its key's type.
func (p place) unreadable(format string, args ...any) {
	p.mistake(format, args...)
	p.found.unread = append(p.found.unread, p.path)
}

// Nearest returns the known word that is closest to a mistyped one, and whether
// it is close enough to be what was meant.
func Nearest(word string, known []string) (string, bool) {
	if len(known) == 0 {
		return "", false
	}
	distance := func(candidate string) int {
		return levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest) <= max(2, len(nearest)/3)
}

// suggest ends a message about a word that is not among the known ones.
func suggest(word string, known []string) string {
	nearest, close := Nearest(word, known)
	switch {
	case close:
		return fmt.Sprintf("did you mean %s?", nearest)
	case len(known) > 24:
		return fmt.Sprintf("the nearest is %s", nearest)
	default:
		return "use one of " + strings.Join(known, ", ")
	}
}
