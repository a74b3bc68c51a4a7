package dialect

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Insert translates what follows INSERT INTO.
func (t *Translator) Insert(c *Cursor) string {
	target := t.Catalog.Write(c.Name(), "INSERT")
	columns := target.Pick(c.Idents())
	if !c.At("VALUES") {
		query := t.Query(c.Rest)
		return t.InsertQuery(target, columns, query, t.Catalog.Describe(query))
	}
	rows := t.rows(c)
	c.End()
	names, defaults := t.withDefaults(target, columns)
	t.inValues = true
	return fmt.Sprintf("INSERT INTO %s %s VALUES %s", target.SQL, names, sqltext.List(rows, func(row [][]Node) string {
		return "(" + t.assignAll(row, columns) + defaults + ")"
	}))
}

// InsertQuery stores the rows of a translated query, which has the given columns,
// in some of a table's.
func (t *Translator) InsertQuery(target Target, columns []Column, query string, given []sqltext.Column) string {
	checkCount(len(columns), len(given))
	aliases := numbered(len(given))
	values := make([]string, len(given))
	for i, column := range columns {
		values[i] = Quote(aliases[i])
		if given[i].Type != column.Type {
			values[i] = assign(term{sql: values[i], kind: given[i].Type.Kind}, column.Column)
		}
	}
	names, defaults := t.withDefaults(target, columns)
	return fmt.Sprintf("INSERT INTO %s %s SELECT %s%s FROM (%s) AS given%s",
		target.SQL, names, strings.Join(values, ", "), defaults, query, columnList(aliases))
}

// Pick finds columns by name. No names mean all.
func (target Target) Pick(names []sqltext.Ident) []Column {
	if names == nil {
		return target.Columns
	}
	picked := make([]Column, len(names))
	for i, name := range names {
		at := slices.IndexFunc(target.Columns, func(column Column) bool { return column.Name == name })
		if at < 0 {
			Fail(Errorf(904, "42000", "SQL compilation error: invalid identifier '%s'", name.Display()))
		}
		picked[i] = target.Columns[at]
	}
	return picked
}

// withDefaults lists the columns and those left out that have a default, and
// returns the values to append for the latter.
func (t *Translator) withDefaults(target Target, columns []Column) (list, defaults string) {
	var names []sqltext.Ident
	for _, column := range columns {
		names = append(names, column.Name)
	}
	for _, column := range target.Columns {
		if column.Default != "" && !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
			defaults += ", " + t.Default(column)
		}
	}
	return columnList(names), defaults
}

// Default translates a column's default.
func (t *Translator) Default(column Column) string {
	if column.Default == "" {
		return "NULL"
	}
	return assign(t.operand(Parse(column.Default)), column.Column)
}

func (t *Translator) assignAll(values [][]Node, columns []Column) string {
	checkCount(len(columns), len(values))
	assigned := make([]string, len(values))
	for i, value := range values {
		if len(value) == 1 && value[0].Is("DEFAULT") {
			assigned[i] = t.Default(columns[i])
		} else {
			assigned[i] = assign(t.operand(value), columns[i].Column)
		}
	}
	return strings.Join(assigned, ", ")
}

func checkCount(columns, values int) {
	if columns != values {
		Fail(Errorf(2020, "21S01", "SQL compilation error: Insert value list does not match column list expecting %d but got %d", columns, values))
	}
}

// target takes the table that UPDATE, DELETE or MERGE changes, and its alias.
func (t *Translator) target(c *Cursor, privileges ...string) (target Target, alias string) {
	name := c.Name()
	alias = t.alias(c)
	if alias == "" {
		alias = Quote(name.Object)
	}
	return t.Catalog.Write(name, privileges...), alias
}

// Update translates what follows UPDATE.
func (t *Translator) Update(c *Cursor) string {
	target, alias := t.target(c, "UPDATE")
	c.Expect("SET")
	return fmt.Sprintf("UPDATE %s AS %s SET %s%s", target.SQL, alias, t.assignments(target, c.Until("FROM", "WHERE")), t.filter(c, "FROM"))
}

// Delete translates what follows DELETE FROM.
func (t *Translator) Delete(c *Cursor) string {
	target, alias := t.target(c, "DELETE")
	return fmt.Sprintf("DELETE FROM %s AS %s%s", target.SQL, alias, t.filter(c, "USING"))
}

func (t *Translator) assignments(target Target, nodes []Node) string {
	return sqltext.List(Split(nodes), func(assignment []Node) string {
		c := Over(assignment)
		column := target.Pick([]sqltext.Ident{c.Name().Object})
		c.Expect("=")
		return Quote(column[0].Name) + " = " + t.assignAll([][]Node{c.Rest}, column)
	})
}

func (t *Translator) filter(c *Cursor, others string) (sql string) {
	if c.Accept(others) {
		sql = " " + others + " " + t.from(c.Until("WHERE"))
	}
	if c.Accept("WHERE") {
		return sql + " WHERE " + t.Expression(c.Rest)
	}
	c.End()
	return sql
}
