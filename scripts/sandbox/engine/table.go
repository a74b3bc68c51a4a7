package engine

import (
	"fmt"
	"slices"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// unusableNames fail as column names even in quotes.
var unusableNames = []sqltext.Ident{"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP"}

// readColumns reads the list in CREATE TABLE. Keys are accepted and, as in
// Snowflake, not enforced.
func (s definer) readColumns(nodes []dialect.Node) (columns []dialect.Column) {
	for _, definition := range dialect.Split(nodes) {
		if c := dialect.Over(definition); !c.At("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY") {
			columns = append(columns, s.readColumn(c))
		}
	}
	return columns
}

func (s definer) readColumn(c *dialect.Cursor) (column dialect.Column) {
	column.Name = c.Ident()
	if c.Done() {
		return column // its type comes from the query
	}
	for column.Type = c.Type(); !c.Done(); {
		switch c.Choose("NOT NULL", "NULL", "PRIMARY KEY", "UNIQUE", "DEFAULT", "COMMENT", "REFERENCES", "COLLATE",
			"WITH TAG", "TAG", "WITH MASKING POLICY", "MASKING POLICY") {
		case "WITH TAG", "TAG":
			column.Tags = s.tagger().readTags(dialect.Over(c.Take(dialect.Parens).Children), nil)
		case "WITH MASKING POLICY", "MASKING POLICY":
			column.Policy = s.tagger().readApplied(c, kindMaskingPolicy)
		case "NOT NULL":
			column.NotNull = true
		case "DEFAULT":
			column.Default = dialect.Source(append([]dialect.Node{c.Next()}, c.Until("NOT NULL", "PRIMARY KEY", "UNIQUE", "COMMENT")...))
		case "COMMENT":
			column.Comment = c.Take(dialect.String).Text
		case "COLLATE":
			column.Collation = new(c.Take(dialect.String).Text)
		case "REFERENCES":
			c.Name()
			c.Idents()
		case "":
			c.Unexpected()
		}
	}
	return column
}

func checkNames(columns []dialect.Column) {
	seen := map[sqltext.Ident]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			dialect.Fail(dialect.Errorf(2025, "42S21", "SQL compilation error: duplicate column name '%s'", column.Name.Display()))
		}
		seen[column.Name] = true
		if column.Name == "" || slices.Contains(unusableNames, column.Name) {
			dialect.Fail(dialect.Errorf(1104, "42601", "SQL compilation error: invalid column definition name '%s' (ANSI reserved)", column.Name.Display()))
		}
	}
}

func (s definer) defineTable(table *object, c *dialect.Cursor) {
	var query string
	if c.Peek(0).Kind == dialect.Parens {
		table.Columns = s.readColumns(c.Next().Children)
	} else if verb := c.Choose("LIKE", "CLONE"); verb != "" {
		source := s.need(kindTable, s.qualify(kindTable, c.Name()), "SELECT")
		table.Columns = source.Columns
		if verb == "CLONE" {
			query = "SELECT * FROM " + s.rowsOf(source)
		}
	}
	readOptions(table, c)
	if c.Accept("AS") {
		s.useWarehouse()
		query = s.translator().Query(c.Until())
	}
	c.End()
	if query == "" {
		s.createStorage(table)
		return
	}
	given := s.Describe(query)
	completeColumns(table, given)
	s.createStorage(table)
	s.exec(s.translator().InsertQuery(dialect.Target{SQL: table.storage(), Columns: table.Columns}, table.Columns, query, given))
}

func (s definer) defineView(view *object, c *dialect.Cursor) {
	if c.Peek(0).Kind == dialect.Parens {
		for _, column := range dialect.Split(c.Next().Children) {
			view.Columns = append(view.Columns, dialect.Column{Column: sqltext.Column{Name: dialect.Over(column).Ident()}})
		}
	}
	readOptions(view, c)
	c.Expect("AS")
	view.Query = dialect.Source(c.Rest)
	s.owner = view
	used := s.usedWarehouse
	s.usedWarehouse = true // it is only compiled, which takes no warehouse
	completeColumns(view, s.Describe(s.translator().Query(c.Rest)))
	s.owner, s.usedWarehouse = nil, used
	checkNames(view.Columns)
}

func readOptions(o *object, c *dialect.Cursor) {
	for before := -1; before != len(c.Rest); {
		before = len(c.Rest)
		c.Accept("COPY GRANTS")
		if c.Accept("CLUSTER BY") {
			c.Take(dialect.Parens)
		}
		for name, value := range readProperties(c) {
			o.Properties[name] = value
		}
	}
}

// completeColumns takes from a query's columns the names and types that were not given.
func completeColumns(o *object, found []sqltext.Column) {
	if o.Columns != nil && len(o.Columns) != len(found) {
		dialect.Fail(dialect.Errorf(2026, "42601", "SQL compilation error: Invalid column definition list"))
	}
	for i, column := range found {
		if i == len(o.Columns) {
			o.Columns = append(o.Columns, dialect.Column{Column: column})
		} else if o.Columns[i].Type.Kind == "" {
			o.Columns[i].Type = column.Type
		}
	}
}

func (s definer) createStorage(table *object) {
	checkNames(table.Columns)
	table.Columns = slices.Clone(table.Columns)
	for i := range table.Columns {
		s.collate(table, &table.Columns[i])
	}
	verb := "CREATE TABLE"
	if table.temporary {
		verb = "CREATE TEMPORARY TABLE"
	}
	columns := sqltext.List(table.Columns, func(column dialect.Column) string {
		if column.NotNull {
			return storedColumn(column) + " NOT NULL"
		}
		return storedColumn(column)
	})
	s.exec(fmt.Sprintf("%s %s (%s)", verb, table.storage(), columns))
	s.touch(table)
}

func storedColumn(column dialect.Column) string {
	return dialect.Quote(column.Name) + " " + storedType(column)
}

func storedType(column dialect.Column) string {
	switch column.Type {
	case sqltext.Type{}:
		dialect.Fail(dialect.Syntax("column %s has no type", column.Name.Display()))
	case snowflakeType("BIGINT"):
		return "BIGINT" // DuckDB is slow at decimals of over 18 digits
	}
	return dialect.DuckType(column.Type) + duckCollation(column)
}
