package dialect

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Merge is a translated MERGE.
type Merge struct {
	SQL string
	// Actions lists which of INSERT, UPDATE and DELETE it has, in that order.
	Actions []string
	// Ambiguous, if set, is a query that gives a row when several source rows
	// would update one target row. DuckDB would let one of them win.
	Ambiguous string
}

// Merge translates what follows MERGE INTO.
func (t *Translator) Merge(c *Cursor) Merge {
	var merge Merge
	for _, action := range []string{"INSERT", "UPDATE", "DELETE"} {
		if slices.ContainsFunc(c.Rest, func(n Node) bool { return n.Is(action) }) {
			merge.Actions = append(merge.Actions, action)
		}
	}
	target, alias := t.target(c, merge.Actions...)
	c.Expect("USING")
	source := t.source(c)
	c.Expect("ON")
	on := t.Expression(c.Until("WHEN"))
	merge.SQL = fmt.Sprintf("MERGE INTO %s AS %s USING %s ON %s", target.SQL, alias, source, on)

	var matched []string // the action that a matched row gets, as arms of a CASE
	closed := map[string]bool{}
	for first := true; first || !c.Done(); first = false {
		when := c.Choose("WHEN MATCHED", "WHEN NOT MATCHED")
		if when == "" {
			c.Unexpected()
		}
		if closed[when] {
			Fail(Syntax("an unreachable %s follows one that has no condition", when))
		}
		condition := "TRUE"
		closed[when] = !c.Accept("AND")
		if !closed[when] {
			condition = t.Expression(c.Until("THEN"))
			when += " AND (" + condition + ")"
		}
		c.Expect("THEN")
		if strings.HasPrefix(when, "WHEN MATCHED") {
			matched = append(matched, fmt.Sprintf("WHEN %s THEN '%s'", condition, c.Peek(0).Text))
		}
		merge.SQL += " " + when + " THEN " + t.mergeAction(target, Over(c.Until("WHEN")))
	}
	if slices.Contains(merge.Actions, "UPDATE") {
		merge.Ambiguous = sqltext.Fill(`
			SELECT 1
			FROM (
			  SELECT {alias}.rowid AS target_row, CASE {actions} END AS action
			  FROM {target} AS {alias}
			  JOIN {source} ON {on})
			GROUP BY target_row
			HAVING count(action) > 1 AND bool_or(action = 'UPDATE')
			LIMIT 1`,
			sqltext.Parts{"target": target.SQL, "alias": alias, "source": source, "on": on, "actions": strings.Join(matched, " ")})
	}
	return merge
}

func (t *Translator) mergeAction(target Target, c *Cursor) string {
	if c.Accept("UPDATE SET") {
		return "UPDATE SET " + t.assignments(target, c.Rest)
	}
	if c.Accept("DELETE") {
		c.End()
		return "DELETE"
	}
	c.Expect("INSERT")
	var names []sqltext.Ident
	if c.Peek(0).Kind == Parens {
		for _, column := range Split(c.Next().Children) {
			names = append(names, Over(column).Name().Object)
		}
	}
	columns := target.Pick(names)
	c.Expect("VALUES")
	values := t.assignAll(Split(c.Take(Parens).Children), columns)
	c.End()
	list, defaults := t.withDefaults(target, columns)
	return fmt.Sprintf("INSERT %s VALUES (%s%s)", list, values, defaults)
}
