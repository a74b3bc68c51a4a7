package dialect

import (
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Cursor walks one level of a tree. A copy of it remembers the place.
type Cursor struct{ Rest []Node }

// Over starts a Cursor.
func Over(nodes []Node) *Cursor { return &Cursor{Rest: nodes} }

// Done reports whether nothing is left.
func (c *Cursor) Done() bool { return len(c.Rest) == 0 }

// Peek looks ahead by a number of nodes.
func (c *Cursor) Peek(ahead int) Node {
	if ahead < len(c.Rest) {
		return c.Rest[ahead]
	}
	return Node{}
}

// Next takes any node.
func (c *Cursor) Next() Node {
	if c.Done() {
		c.Unexpected()
	}
	node := c.Rest[0]
	c.Rest = c.Rest[1:]
	return node
}

// Take takes a node of one kind.
func (c *Cursor) Take(kind Kind) Node {
	if c.Peek(0).Kind != kind {
		c.Unexpected()
	}
	return c.Next()
}

// At reports whether any of the phrases comes next. A phrase is keywords and
// symbols, separated by spaces.
func (c *Cursor) At(phrases ...string) bool {
	ahead := *c
	return ahead.Choose(phrases...) != ""
}

// Accept takes a phrase if it comes next.
func (c *Cursor) Accept(phrase string) bool { return c.Choose(phrase) != "" }

// Choose takes and returns the first of the phrases that comes next, if any does.
func (c *Cursor) Choose(phrases ...string) string {
next:
	for _, phrase := range phrases {
		length := 0
		for word := range strings.SplitSeq(phrase, " ") {
			if !c.Peek(length).Is(word) {
				continue next
			}
			length++
		}
		c.Rest = c.Rest[length:]
		return phrase
	}
	return ""
}

// Expect takes a phrase that must come next.
func (c *Cursor) Expect(phrase string) {
	if !c.Accept(phrase) {
		c.Unexpected()
	}
}

// End fails unless nothing is left.
func (c *Cursor) End() {
	if !c.Done() {
		c.Unexpected()
	}
}

// Unexpected fails at the next node.
func (c *Cursor) Unexpected() {
	if c.Done() {
		Fail(Syntax("unexpected end of the statement"))
	}
	Fail(Syntax("unexpected '%.40s', or the sandbox does not know this form", c.Rest[0].Source))
}

// Until takes the nodes before the first of the phrases that stands outside
// CASE … END, or all that are left.
func (c *Cursor) Until(phrases ...string) []Node {
	all, cases := c.Rest, 0
	for !c.Done() && (cases > 0 || !c.At(phrases...)) {
		switch node := c.Next(); {
		case node.Is("CASE"):
			cases++
		case node.Is("END") && cases > 0:
			cases--
		case node.Is("DISTINCT"):
			c.Accept("FROM") // IS DISTINCT FROM starts no clause
		case node.Is("WITHIN"):
			c.Accept("GROUP")
		case (node.Is(".") || node.Is(":")) && c.Peek(0).Kind == Word:
			c.Next() // a column or key may be named like a keyword
		}
	}
	return all[:len(all)-len(c.Rest)]
}

// Ident takes an identifier.
func (c *Cursor) Ident() sqltext.Ident {
	if !c.Peek(0).IsName() {
		c.Unexpected()
	}
	return sqltext.Ident(c.Next().Text)
}

// Name takes an object's name, of up to three parts.
func (c *Cursor) Name() sqltext.Name {
	if c.Peek(0).Is("IDENTIFIER") && c.Peek(1).Kind == Parens {
		c.Next()
		return Over(Parse(Over(c.Next().Children).Take(String).Text)).Name()
	}
	name := sqltext.Name{Object: c.Ident()}
	for name.DB == "" && c.Accept(".") {
		name.DB, name.Schema = name.Schema, name.Object
		if c.Accept(".") {
			name.DB, name.Schema = name.Schema, "PUBLIC"
		}
		name.Object = c.Ident()
	}
	return name
}

// Idents takes a list of identifiers in parentheses, if one comes next.
func (c *Cursor) Idents() (names []sqltext.Ident) {
	if c.Peek(0).Kind != Parens || IsQuery(c.Peek(0).Children) {
		return nil
	}
	for _, item := range Split(c.Next().Children) {
		name := Over(item)
		names = append(names, name.Ident())
		name.End()
	}
	return names
}

// Type takes a data type.
func (c *Cursor) Type() sqltext.Type {
	text := map[string]string{
		"DOUBLE PRECISION": "FLOAT", "CHARACTER VARYING": "VARCHAR", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ",
		"TIMESTAMP WITH LOCAL TIME ZONE": "TIMESTAMP_LTZ", "TIMESTAMP WITHOUT TIME ZONE": "TIMESTAMP_NTZ",
	}[c.Choose("DOUBLE PRECISION", "CHARACTER VARYING", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMP WITHOUT TIME ZONE")]
	if text == "" {
		text = c.Take(Word).Text
	}
	if c.Peek(0).Kind == Parens {
		text += c.Next().Source
	}
	t, err := sqltext.ParseType(text)
	if err != nil {
		Fail(Errorf(2040, "42601", "SQL compilation error: Unsupported data type '%s'.", text))
	}
	return t
}

// Split cuts nodes at their commas.
func Split(nodes []Node) (parts [][]Node) {
	if len(nodes) == 0 {
		return nil
	}
	for {
		comma := slices.IndexFunc(nodes, func(n Node) bool { return n.Is(",") })
		if comma < 0 {
			return append(parts, nodes)
		}
		parts = append(parts, nodes[:comma])
		nodes = nodes[comma+1:]
	}
}

// IsQuery reports whether nodes are a query.
func IsQuery(nodes []Node) bool {
	c := Over(nodes)
	if first := c.Peek(0); first.Kind == Parens && IsQuery(first.Children) {
		c.Next()
		return c.Done() || c.At(setOperators...) || c.At("ORDER BY", "LIMIT")
	}
	return c.At("SELECT", "WITH")
}
