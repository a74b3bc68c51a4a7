package audit

import (
	"strings"

	"firn/shared/sqltext"
)

// cte fills a query, and names it as a common table expression.
func cte(name, query string, parts sqltext.Parts) string {
	return named(name, sqltext.Fill(query, parts))
}

// named is like cte, for a query that is already filled.
func named(name, query string) string { return name + " AS (\n" + indent(query) + "\n)" }

// with is the WITH clause that a query follows.
func with(ctes ...string) string { return "WITH " + together(ctes...) + "\n" }

// together joins common table expressions that build on each other, so that they can be passed on as one.
func together(ctes ...string) string { return strings.Join(ctes, ",\n") }

// indent changes no value, since a literal spells its line breaks as \n.
func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func literal[T ~string](text T) string { return sqltext.Literal(string(text)) }

// listed joins the distinct values of an expression, and is NULL if there are none.
func listed(expression string) string {
	return sqltext.Fill("NULLIF(LISTAGG(DISTINCT {value}, ', ') WITHIN GROUP (ORDER BY {value}), '')", sqltext.Parts{"value": expression})
}

// joined puts dots between the parts that are not NULL.
func joined(parts ...string) string {
	return "SUBSTR(COALESCE('.' || " + strings.Join(parts, ", '') || COALESCE('.' || ") + ", ''), 2)"
}

func unquoted(value string) string { return "REPLACE(" + value + `::VARCHAR, '"', '')` }
