package decode

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"firn/shared/column"
)

var errOpenQuote = errors.New(`a quoted value is not closed, or has text after its closing quote; a quote within one is written as ""`)

// Columns returns the paths of the last CSV record's header. The slice is another one whenever the header is.
func (p *Parser) Columns() []*Path { return p.columns }

func (p *Parser) readColumns(h *header) {
	if h != p.header {
		p.header = h
		p.columns = nil
		times := map[string]int{}
		for i, name := range h.Names[:min(len(h.Names), maxFields)] {
			if name == "" {
				name = "column_" + strconv.Itoa(i+1)
			}
			times[name]++
			path := p.child(p.root, []byte(name))
			if times[name] > 1 {
				path = p.register(&Path{Name: name, Field: column.Repeated(path.Field, times[name]), Depth: 1})
			}
			p.columns = append(p.columns, path)
		}
	}
	for _, path := range p.columns {
		path.seen = p.records
	}
}

func (p *Parser) row(h *header) {
	if len(h.Names) > maxFields {
		p.err = errTooWide
		return
	}
	count, surplus := 0, false
	ok := h.row(p.text, func(c cell) {
		count++
		switch {
		case count > len(p.columns):
			surplus = surplus || len(c.text) > 0
		case !h.isNull(c) && p.columns[count-1].treatment != Drop:
			p.add(p.columns[count-1], h.value(c), column.Cell, false)
		}
	})
	var fault error
	switch {
	case !ok:
		fault = errOpenQuote
	case surplus:
		fault = fmt.Errorf("the row has %d values and the header %d; a value that holds %q needs quotes", count, len(h.Names), h.Separator)
	case count < h.named():
		fault = fmt.Errorf("the row has only %d of the header's %d values", count, h.named())
	default:
		return
	}
	// The rest of the file loads, so the way out is never to upload it again.
	remedy := "mend its RAW and replay it"
	if !h.Backslash && bytes.IndexByte(p.text, '\\') >= 0 {
		remedy = `if the file escapes as in \", set escape: backslash and replay, or else ` + remedy
	}
	p.err = fmt.Errorf("%w; %s", fault, remedy)
}

// named is the header's width without the empty cells at its end.
func (h *header) named() int {
	n := len(h.Names)
	for n > 0 && h.Names[n-1] == "" {
		n--
	}
	return n
}
