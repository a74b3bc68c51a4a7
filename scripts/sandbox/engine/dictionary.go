package engine

import (
	"fmt"
	"strings"

	"firn/shared/sqltext"
)

// dictionaryView stands for INFORMATION_SCHEMA.TABLES and COLUMNS, with their
// most used columns. firn never reads them, since they need a warehouse; people do.
func (s lister) dictionaryView(name sqltext.Name) (string, bool) {
	columns := map[sqltext.Ident]string{
		"TABLES":  "TABLE_TYPE, TABLE_OWNER",
		"COLUMNS": "COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE, IS_NULLABLE, NUMERIC_PRECISION, NUMERIC_SCALE",
	}[name.Object]
	if name.Schema != "INFORMATION_SCHEMA" || columns == "" {
		return "", false
	}
	db := s.container(kindSchema, s.qualify(kindTable, name).With("")).name()
	text := func(name sqltext.Ident) string { return sqltext.Literal(string(name)) }
	// VALUES cannot be empty, so it starts with a row that is left out.
	rows := []string{"NULL, '', '', '', ''"}
	if name.Object == "COLUMNS" {
		rows = []string{"NULL, '', '', '', 0, '', '', 0, 0"}
	}
	for _, o := range s.engine.catalog.where(func(o *object) bool { return o.Columns != nil && o.within(db) && s.may(o, "") }) {
		table := text(o.Name.DB) + ", " + text(o.Name.Schema) + ", " + text(o.Name.Object)
		if name.Object == "TABLES" {
			rows = append(rows, fmt.Sprintf("%s, '%s', %s", table, strings.Replace(o.Kind, kindTable, "BASE TABLE", 1), sqltext.Literal(o.Owner)))
			continue
		}
		for i, column := range o.Columns {
			kind := strings.Replace(string(column.Type.Kind), "VARCHAR", "TEXT", 1)
			nullable := "YES"
			size := "NULL, NULL"
			if column.NotNull {
				nullable = "NO"
			}
			if column.Type.Kind == sqltext.Number {
				size = fmt.Sprintf("%d, %d", column.Type.Size, column.Type.Scale)
			}
			rows = append(rows, fmt.Sprintf("%s, %s, %d, '%s', '%s', %s", table, text(column.Name), i+1, kind, nullable, size))
		}
	}
	s.useWarehouse()
	return fmt.Sprintf("SELECT * FROM VALUES (%s) AS v (TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, %s) WHERE TABLE_CATALOG IS NOT NULL",
		strings.Join(rows, "), ("), columns), true
}
