package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// The most that one INSERT holds. Snowflake cannot retry a statement of over
// 1 MB, values included, and takes at most 16,384 rows in VALUES.
const (
	maxInsertValues = 10_000
	maxInsertBytes  = 800_000
)

// Insert adds rows to a table with as few bound statements as will hold them,
// and returns how many it added. A cell is nil, text, a number, a bool or a time,
// and for a VARIANT column it is JSON text. A short row ends in NULLs.
func (s *Session) Insert(ctx context.Context, table sqltext.Name, columns []sqltext.Column, rows [][]any) (int64, error) {
	var inserted int64
	for len(rows) > 0 {
		tuples, values := bindRows(rows, len(columns))
		added, err := s.Exec(ctx, insertSQL(table, columns, tuples), values...)
		if err != nil {
			return inserted, err
		}
		inserted += added
		rows = rows[len(tuples):]
	}
	return inserted, nil
}

// bindRows writes as many of the first rows as fit in a statement, and at least one.
func bindRows(rows [][]any, width int) (tuples []string, values []any) {
	size := 0
	for _, row := range rows {
		marks := slices.Repeat([]string{"NULL"}, width)
		var bound []any
		size += len(", NULL") * width
		for i, cell := range row {
			if cell != nil {
				marks[i] = "?"
				bound = append(bound, cell)
				size += len(fmt.Sprint(cell))
			}
		}
		full := size > maxInsertBytes || max(len(tuples)+1, len(values)+len(bound)) > maxInsertValues
		if full && len(tuples) > 0 {
			break
		}
		tuples = append(tuples, "("+strings.Join(marks, ", ")+")")
		values = append(values, bound...)
	}
	return tuples, values
}

// insertSQL selects from VALUES, since an INSERT's own VALUES cannot call PARSE_JSON.
func insertSQL(table sqltext.Name, columns []sqltext.Column, tuples []string) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cell := fmt.Sprint("COLUMN", i+1)
		switch kind := column.Type.Kind; {
		case kind == sqltext.Variant:
			cells[i] = "PARSE_JSON(" + cell + ")"
		case kind == sqltext.Float || column.Type.IsTimestamp(): // bound as text
			cells[i] = cell + "::" + string(kind)
		default:
			cells[i] = cell
		}
	}
	return sqltext.Fill(`
		INSERT INTO {table} ({names})
		SELECT {cells}
		FROM VALUES {tuples}`, sqltext.Parts{
		"table":  table,
		"names":  sqltext.List(columns, func(c sqltext.Column) string { return c.Name.String() }),
		"cells":  strings.Join(cells, ", "),
		"tuples": strings.Join(tuples, ", "),
	})
}
