package dialect

import (
	"maps"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

var (
	setOperators = []string{"UNION ALL", "UNION", "INTERSECT", "EXCEPT", "MINUS"}
	afterFrom    = []string{"WHERE", "GROUP BY", "HAVING", "QUALIFY", "ORDER BY"}
)

// Query translates a SELECT, with its WITH and set operators.
func (t *Translator) Query(nodes []Node) string {
	outerCTEs, outerGenerator := t.ctes, t.generator
	defer func() { t.ctes, t.generator = outerCTEs, outerGenerator }()

	nodes, limit := splitLimit(nodes)
	c := Over(nodes)
	sql := t.with(c) + t.block(c.Until(setOperators...), &limit)
	for !c.Done() {
		operator := strings.Replace(c.Choose(setOperators...), "MINUS", "EXCEPT", 1)
		sql += " " + operator + " " + t.block(c.Until(setOperators...), &limit)
	}
	return sql + limit
}

// splitLimit takes LIMIT and OFFSET off the end. Anywhere else they are names.
func splitLimit(nodes []Node) (rest []Node, limit string) {
	for _, word := range []string{"OFFSET", "LIMIT"} {
		if n := len(nodes); n > 2 && nodes[n-2].Is(word) && (nodes[n-1].Kind == Number || nodes[n-1].Is("NULL")) {
			nodes, limit = nodes[:n-2], " "+word+" "+nodes[n-1].Text+limit
		}
	}
	return nodes, limit
}

func (t *Translator) with(c *Cursor) string {
	if !c.Accept("WITH") {
		return ""
	}
	c.Accept("RECURSIVE") // optional in Snowflake
	scope := map[sqltext.Ident]*bool{}
	maps.Copy(scope, t.ctes)
	t.ctes = scope

	keyword := "WITH "
	var definitions []string
	for more := true; more; more = c.Accept(",") {
		name, columns := c.Ident(), c.Idents()
		c.Expect("AS")
		body := c.Take(Parens).Children
		used := new(bool)
		union := Over(body)
		union.Until("UNION")
		if !union.Done() {
			scope[name] = used
		}
		definitions = append(definitions, Quote(name)+columnList(columns)+" AS ("+t.Query(body)+")")
		if *used && !union.At("UNION ALL") {
			Fail(Errorf(2, "0A000", "SQL compilation error: a recursive CTE must use UNION ALL, not UNION."))
		}
		scope[name] = used
		if *used {
			keyword = "WITH RECURSIVE "
		}
	}
	return keyword + strings.Join(definitions, ", ") + " "
}

// block translates one SELECT between set operators.
func (t *Translator) block(nodes []Node, limit *string) string {
	c := Over(nodes)
	if c.Peek(0).Kind == Parens {
		return "(" + t.Query(c.Next().Children) + ") " + join(t.terms(c.Rest)).sql
	}
	c.Expect("SELECT")
	sql := "SELECT " + c.Choose("DISTINCT", "ALL") + " "
	if c.Peek(1).Kind == Number && c.Accept("TOP") {
		*limit = " LIMIT " + c.Next().Text
	}
	items := Split(c.Until(append([]string{"FROM"}, afterFrom...)...))
	from := ""
	t.generator = false
	if c.Accept("FROM") {
		from = " FROM " + t.from(c.Until(afterFrom...))
		if n := len(items); n > 1 && len(items[n-1]) == 0 {
			items = items[:n-1] // Snowflake allows a comma before FROM
		}
	}
	return sql + sqltext.List(items, t.selectItem) + from + " " + join(t.terms(c.Rest)).sql
}

func (t *Translator) selectItem(nodes []Node) string {
	if star := slices.IndexFunc(nodes, func(n Node) bool { return n.Is("EXCLUDE") }); star > 0 && nodes[star-1].Is("*") {
		c := Over(nodes[star+1:])
		excluded := c.Idents()
		if excluded == nil {
			excluded = []sqltext.Ident{c.Ident()}
		}
		c.End()
		return t.Expression(nodes[:star]) + " EXCLUDE " + columnList(excluded)
	}
	c := Over(nodes)
	if value := c.Until("AS"); c.Accept("AS") {
		alias := c.Ident()
		c.End()
		return t.Expression(value) + " AS " + Quote(alias)
	}
	terms := t.terms(nodes)
	switch last := len(terms) - 1; {
	case last < 0:
		Fail(Syntax("an expression is missing"))
	case last == 0 && (terms[0].name || terms[0].sql == "*"):
		return terms[0].sql
	case last > 0 && terms[last].name && !terms[last-1].operator:
		return join(terms[:last]).sql + " AS " + terms[last].sql
	}
	// Snowflake names the column after its text.
	return join(terms).sql + " AS " + Quote(sqltext.Ident(strings.ReplaceAll(strings.ToUpper(Source(nodes)), "\x00", "")))
}
