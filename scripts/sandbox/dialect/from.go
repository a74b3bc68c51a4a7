package dialect

import (
	"fmt"
	"strings"

	"firn/shared/sqltext"
)

var joins = []string{
	",", "JOIN", "INNER JOIN", "CROSS JOIN", "NATURAL JOIN", "LEFT JOIN", "LEFT OUTER JOIN",
	"RIGHT JOIN", "RIGHT OUTER JOIN", "FULL JOIN", "FULL OUTER JOIN",
}

func (t *Translator) from(nodes []Node) string {
	c := Over(nodes)
	sql := t.source(c)
	for !c.Done() {
		kind := c.Choose(joins...)
		if kind == "" {
			c.Unexpected()
		}
		sql += " " + kind + " " + t.source(c)
		switch {
		case c.Accept("ON"):
			sql += " ON " + t.Expression(c.Until(joins...))
		case c.Accept("USING"):
			sql += " USING " + columnList(c.Idents())
		case kind != "," && kind != "CROSS JOIN" && kind != "NATURAL JOIN":
			sql += " ON TRUE"
		}
	}
	return sql
}

// source translates one table, subquery or table function, with its alias.
func (t *Translator) source(c *Cursor) string {
	c.Accept("LATERAL") // DuckDB finds that out by itself
	var sql, alias string
	var columns []sqltext.Ident
	switch next := c.Peek(0); {
	case next.Kind == Parens && IsQuery(next.Children):
		sql = "(" + t.Query(c.Next().Children) + ")"
	case next.Kind == Parens && Over(next.Children).At("VALUES"):
		inner := Over(c.Next().Children)
		sql, columns = t.values(inner)
		inner.End()
	case next.Kind == Parens:
		return "(" + t.from(c.Next().Children) + ")"
	case c.At("VALUES"):
		sql, columns = t.values(c)
	case c.Accept("TABLE"):
		sql = t.tableFunction(Over(c.Take(Parens).Children))
	case c.At("FLATTEN"):
		sql = t.tableFunction(c)
	default:
		name := c.Name()
		alias = Quote(name.Object)
		if used := t.ctes[name.Object]; used != nil && name.Schema == "" {
			sql, *used = alias, true
		} else {
			sql = t.Catalog.Read(name)
		}
	}
	if given := t.alias(c); given != "" {
		alias = given
		if named := c.Idents(); named != nil {
			columns = named
		}
	} else if alias == "" {
		alias = t.newAlias()
	}
	return sql + " AS " + alias + columnList(columns)
}

func (t *Translator) alias(c *Cursor) string {
	if c.Accept("AS") || c.Peek(0).IsName() && !c.At(joins...) && !c.At("USING") {
		return Quote(c.Ident())
	}
	return ""
}

// rows takes the lists that follow VALUES.
func (t *Translator) rows(c *Cursor) (rows [][][]Node) {
	c.Expect("VALUES")
	for {
		rows = append(rows, Split(c.Take(Parens).Children))
		if len(rows[len(rows)-1]) != len(rows[0]) {
			Fail(Syntax("the rows of VALUES differ in length"))
		}
		if c.Peek(1).Kind != Parens || !c.Accept(",") {
			return rows
		}
	}
}

func (t *Translator) values(c *Cursor) (sql string, columns []sqltext.Ident) {
	t.inValues = true
	defer func() { t.inValues = false }()
	rows := t.rows(c)
	return "(VALUES " + sqltext.List(rows, func(row [][]Node) string {
		return "(" + sqltext.List(row, t.Expression) + ")"
	}) + ")", numbered(len(rows[0]))
}

func (t *Translator) tableFunction(c *Cursor) string {
	name := c.Name()
	arguments := c.Take(Parens).Children
	if sql, known := t.Catalog.Call(name, arguments); known {
		return "(" + t.Query(Parse(sql)) + ")"
	}
	switch named := Named(arguments); name.Display() {
	case "GENERATOR":
		count := t.Expression(named["ROWCOUNT"])
		t.generator = true
		return "(SELECT range AS generator_row FROM range(CAST(" + count + " AS BIGINT)))"
	case "FLATTEN":
		return t.flatten(named)
	default:
		Fail(Unsupported("the table function %s", name.Display()))
		return ""
	}
}

// Named sorts arguments by their NAME =>. One without a name is the INPUT.
func Named(arguments []Node) map[string][]Node {
	named := map[string][]Node{}
	for _, argument := range Split(arguments) {
		if len(argument) > 2 && argument[1].Is("=>") {
			named[argument[0].Text] = argument[2:]
		} else {
			named["INPUT"] = argument
		}
	}
	return named
}

func (t *Translator) flatten(named map[string][]Node) string {
	if Over(named["RECURSIVE"]).At("TRUE") {
		Fail(Unsupported("a recursive FLATTEN"))
	}
	input := t.operand(named["INPUT"])
	prefix := Over(named["PATH"]).Peek(0).Text
	if prefix != "" {
		input = expand(functions["GET_PATH/2"], []term{input, stringTerm(prefix)}, modifiers{})
	}
	openers := map[string]string{"ARRAY": "'['", "OBJECT": "'{'"}[strings.ToUpper(Over(named["MODE"]).Peek(0).Text)]
	if openers == "" {
		openers = "'[', '{'"
	}
	// With OUTER, an input that would give no row gives one of NULLs.
	instead := "NULL"
	if Over(named["OUTER"]).At("TRUE") {
		instead = "'[null]'"
	}
	return fmt.Sprintf(`(SELECT 1 AS "SEQ",
		CASE WHEN filled AND this[1] = '{' THEN e.key END AS "KEY",
		%s || CASE WHEN NOT filled THEN '' WHEN this[1] = '[' THEN '[' || e.key || ']' ELSE %s || e.key END AS "PATH",
		CASE WHEN filled AND this[1] = '[' THEN CAST(e.key AS BIGINT) END AS "INDEX",
		CASE WHEN filled THEN e.value END AS "VALUE", this::JSON AS "THIS"
		FROM (SELECT this, coalesce(this[1] IN (%s) AND length(this) > 2, false) AS filled FROM (SELECT %s::VARCHAR AS this)),
		json_each(CASE WHEN filled THEN this ELSE %s END) e)`,
		Literal(prefix), Literal(strings.Repeat(".", min(len(prefix), 1))), openers, asVariant(input), instead)
}
