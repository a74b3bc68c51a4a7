package engine

import (
	"slices"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// alterTable changes a table or view, which is already a copy.
func (s definer) alterTable(table *object, c *dialect.Cursor, changes change) {
	s.store(table)
	s.touch(table)
	switch {
	case c.Accept("RENAME TO"):
		name := s.qualify(kindTable, c.Name())
		if s.lookUp(kindTable, name) != nil {
			dialect.Fail(dialect.Errorf(2002, "42710", "SQL compilation error: Object '%s' already exists.", name.Display()))
		}
		changes[table.key()] = nil
		table.Name = storedName(name)
		changes.put(table)
	case table.Kind == kindView:
	case c.Accept("SWAP WITH"):
		other := changes.edit(s.need(kindTable, s.qualify(kindTable, c.Name()), ownership))
		s.store(other)
		table.Name, other.Name = other.Name, table.Name
		changes.put(table)
		changes.put(other)
		s.touch(other)
	case c.Accept("CLUSTER BY"):
		c.Take(dialect.Parens)
	case c.Accept("RENAME COLUMN"):
		column := &table.Columns[columnIndex(table, c.Ident())]
		c.Expect("TO")
		old := column.Name
		column.Name = c.Ident()
		checkNames(table.Columns)
		s.alterStorage(table, "RENAME COLUMN "+dialect.Quote(old)+" TO "+dialect.Quote(column.Name))
	case c.Accept("ADD"):
		eachColumn(c, func(c *dialect.Cursor) { s.addColumn(table, c) })
	case c.Accept("DROP"):
		optional := c.Choose("COLUMN IF EXISTS", "IF EXISTS") != ""
		eachColumn(c, func(c *dialect.Cursor) { s.dropColumn(table, c.Ident(), optional) })
	case c.Choose("ALTER", "MODIFY") != "":
		eachColumn(c, func(c *dialect.Cursor) { s.alterColumn(table, c) })
	}
}

func eachColumn(c *dialect.Cursor, read func(*dialect.Cursor)) {
	list := c.Until()
	if len(list) == 1 && list[0].Kind == dialect.Parens {
		list = list[0].Children
	}
	for _, nodes := range dialect.Split(list) {
		column := dialect.Over(nodes)
		column.Accept("COLUMN")
		read(column)
		column.End()
	}
}

func (s definer) alterStorage(table *object, action string) {
	s.exec("ALTER TABLE " + table.storage() + " " + action)
}

func hasColumn(table *object, name sqltext.Ident) bool {
	return slices.ContainsFunc(table.Columns, func(column dialect.Column) bool { return column.Name == name })
}

func columnIndex(table *object, name sqltext.Ident) int {
	dialect.Target{Columns: table.Columns}.Pick([]sqltext.Ident{name}) // fails if there is none
	return slices.IndexFunc(table.Columns, func(column dialect.Column) bool { return column.Name == name })
}

func (s definer) addColumn(table *object, c *dialect.Cursor) {
	optional, column := c.Accept("IF NOT EXISTS"), s.readColumn(c)
	if hasColumn(table, column.Name) {
		if optional {
			return
		}
		dialect.Fail(dialect.Errorf(1430, "42601", "SQL compilation error: column '%s' already exists", column.Name.Display()))
	}
	s.collate(table, &column)
	table.Columns = append(table.Columns, column)
	checkNames(table.Columns)
	if column.Default == "" {
		s.alterStorage(table, "ADD COLUMN "+storedColumn(column))
	} else {
		s.alterStorage(table, "ADD COLUMN "+storedColumn(column)+" DEFAULT ("+s.translator().Default(column)+")")
	}
	if column.NotNull {
		s.alterStorage(table, "ALTER COLUMN "+dialect.Quote(column.Name)+" SET NOT NULL")
	}
}

func (s definer) dropColumn(table *object, name sqltext.Ident, optional bool) {
	if !optional || hasColumn(table, name) {
		at := columnIndex(table, name)
		table.Columns = slices.Delete(table.Columns, at, at+1)
		s.alterStorage(table, "DROP COLUMN "+dialect.Quote(name))
	}
}

// alterColumn can widen a VARCHAR or change a NUMBER's precision. Snowflake
// allows no other change of type.
func (s definer) alterColumn(table *object, c *dialect.Cursor) {
	column := &table.Columns[columnIndex(table, c.Ident())]
	action := "ALTER COLUMN " + dialect.Quote(column.Name) + " "
	if nullability := c.Choose("DROP NOT NULL", "SET NOT NULL"); nullability != "" {
		column.NotNull = nullability == "SET NOT NULL"
		s.alterStorage(table, action+nullability)
		return
	}
	if c.Accept("COMMENT") {
		column.Comment = c.Take(dialect.String).Text
		return
	}
	if s.tagger().alterTags(c, &column.Tags) || s.tagger().alterPolicy(c, column) {
		return
	}
	c.Choose("SET DATA TYPE", "TYPE")
	switch from, to := column.Type, c.Type(); {
	case from == to, from.Kind == sqltext.Varchar && to.Kind == from.Kind && to.Size > from.Size:
		column.Type = to
	case from.Kind == sqltext.Number && to.Kind == from.Kind && to.Scale == from.Scale:
		column.Type = to
		s.alterStorage(table, action+"SET DATA TYPE "+dialect.DuckType(to))
	default:
		dialect.Fail(dialect.Errorf(2108, "22000", "SQL compilation error: cannot change column %s from type %s to %s", column.Name.Display(), from, to))
	}
}
