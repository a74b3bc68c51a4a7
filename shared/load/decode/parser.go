package decode

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"firn/shared/column"
)

// Field is one value of a record. A null, an empty object and an empty unquoted cell give no field.
type Field struct {
	column.Value
	Path  *Path
	Plain bool // the text is known to hold no double quote
}

// Treatment is what becomes of the values at a path.
type Treatment uint8

// The treatments.
const (
	Flatten Treatment = iota // an object gives a field for each member
	Whole                    // an object is one field
	Drop                     // no field
)

// Path is a place in a record. A Parser makes one for each place, and uses it again.
type Path struct {
	Name  string // keys joined with dots
	Field string // Name, in a form that no other path has: see [column.FieldKey]
	Depth int    // 1 at the top
	ID    int    // from 0, in the order of making; it starts again when the Parser forgets its paths

	treatment   Treatment
	cost        int
	seen        int // the last record that had it
	key         keyText
	children    map[string]*Path
	first, next *Path // the child and the sibling that came next last time, and probably will again
}

// Each path counts as its name and a fixed cost, which bounds memory whatever the keys are.
const (
	pathCost       = 256
	maxRecordPaths = 16 << 20
	maxFields      = maxRecordPaths / pathCost
	maxKnownPaths  = 2 << 20
)

var (
	errEncoding = errors.New("the record is not UTF-8; mend its RAW, or set encoding (such as windows-1252), and replay it")
	errTooLong  = fmt.Errorf(
		"the record is longer than %d MiB, so this is only its start, and its file stays in the bucket", MaxRecordBytes>>20)
	errTotals  = errors.New("the last row looks like totals; if it is data, firn replay loads it")
	errTooDeep = fmt.Errorf("the record nests deeper than %d levels", MaxDepth)
	errTooWide = errors.New("the record has too many fields (about 60,000 at most, and fewer with very long names)")
)

// Parser turns records into fields. It is not safe for concurrent use.
type Parser struct {
	treat   func(*Path) Treatment
	root    *Path
	paths   int
	records int // how many have been parsed
	known   int // the cost of all paths
	budget  int // the cost that this record may still incur

	header  *header
	columns []*Path // the paths of the header's names

	text    []byte
	fields  []Field
	scratch []byte   // strings with their escapes undone
	keys    [][]byte // of the objects that are open within a Nested value
	unsound bool
	err     error
}

// NewParser returns a Parser that asks treat about each path when it first meets it.
func NewParser(treat func(*Path) Treatment) *Parser {
	return &Parser{treat: treat, root: &Path{}}
}

// Parse returns rec's fields, which last until the next call. Its errors quote no data.
func (p *Parser) Parse(rec *Record) ([]Field, error) {
	if p.known > maxKnownPaths || cap(p.scratch) > maxKnownPaths {
		*p = *NewParser(p.treat)
	}
	p.records++
	p.text = rec.Data
	p.fields, p.scratch, p.keys = p.fields[:0], p.scratch[:0], p.keys[:0]
	p.budget = maxRecordPaths
	p.err = nil
	if rec.header != nil {
		p.readColumns(rec.header)
	}
	switch {
	case rec.cut:
		p.err = errTooLong
	case rec.totals:
		p.err = errTotals
	case !utf8.Valid(rec.Data):
		p.err = errEncoding
	case rec.header != nil:
		p.row(rec.header)
	default:
		p.record()
	}
	return p.fields, p.err
}

// Has reports whether the last record has a key for the path, or its header a column. Its value may be null, or dropped.
func (p *Parser) Has(path *Path) bool { return path.seen == p.records }

// Supply adds a text to the last record's fields, as if a CSV column had it, and returns them.
func (p *Parser) Supply(key, text []byte) []Field {
	if path := p.child(p.root, key); path.treatment != Drop {
		p.add(path, text, column.Cell, false)
	}
	return p.fields
}

func (p *Parser) child(parent *Path, key []byte) *Path {
	if path := parent.children[string(key)]; path != nil {
		return path
	}
	path := &Path{Name: string(key), Field: column.FieldKey(string(key)), Depth: parent.Depth + 1}
	if parent.children == nil {
		parent.children = map[string]*Path{}
	}
	parent.children[path.Name] = path
	if parent != p.root {
		path.Name = parent.Name + "." + path.Name
		path.Field = parent.Field + "." + path.Field
	}
	return p.register(path)
}

func (p *Parser) register(path *Path) *Path {
	path.ID = p.paths
	path.cost = len(path.Name) + pathCost
	p.paths++
	p.known += path.cost
	path.treatment = p.treat(path)
	return path
}

// add fills the field in place: appending a literal would write it twice, and stall the processor.
func (p *Parser) add(path *Path, text []byte, kind column.Kind, plain bool) {
	n := len(p.fields)
	if n == cap(p.fields) {
		p.fields = append(p.fields, Field{})
	}
	p.fields = p.fields[:n+1]
	f := &p.fields[n]
	f.Path, f.Text, f.Kind, f.Plain = path, text, kind, plain
}
