package engine

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// Result is what a statement returns.
type Result struct {
	// Type is the protocol's id for the kind of statement.
	Type    int
	Columns []sqltext.Column
	// Rows holds DuckDB's Go values, with VARIANT as JSON text.
	Rows          [][]any
	UsedWarehouse bool
}

const (
	typeSelect      = 0x1000
	typeInsert      = 0x3100
	typeUpdate      = 0x3200
	typeDelete      = 0x3300
	typeMerge       = 0x3400
	typeCopy        = 0x3600
	typeShow        = 0x4400
	typeTransaction = 0x5000
	typeDDL         = 0x6000
)

// listing makes a result from a list of column names, each of which may be
// followed by a colon and its type. The others are VARCHAR.
func listing(statementType int, columns string, rows ...[]any) Result {
	result := Result{Type: statementType, Rows: rows}
	for column := range strings.SplitSeq(columns, ", ") {
		name, kind, typed := strings.Cut(column, ":")
		if !typed {
			kind = "VARCHAR"
		}
		result.Columns = append(result.Columns, sqltext.Column{Name: sqltext.Ident(name), Type: sqltext.TypeOf(sqltext.Kind(kind))})
	}
	return result
}

func status(format string, args ...any) Result {
	return listing(typeDDL, "status", []any{fmt.Sprintf(format, args...)})
}

func done() Result { return status("Statement executed successfully.") }

// exec runs DuckDB SQL, and returns the number of rows that it changed.
func (s *statement) exec(sql string) int64 {
	result, err := s.conn.ExecContext(s.ctx, sql)
	dialect.Check(err)
	changed, err := result.RowsAffected()
	dialect.Check(err)
	return changed
}

// rows runs DuckDB SQL, and returns its rows.
func (s *statement) rows(sql string) [][]any {
	rows, err := s.conn.QueryContext(s.ctx, sql)
	dialect.Check(err)
	defer rows.Close()
	return scanAll(rows)
}

func scanAll(rows *sql.Rows) (all [][]any) {
	names, err := rows.Columns()
	dialect.Check(err)
	targets := make([]any, len(names))
	for rows.Next() {
		row := make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		dialect.Check(rows.Scan(targets...))
		all = append(all, row)
	}
	dialect.Check(rows.Err())
	return all
}

func integer(value any) int64 {
	number, _ := value.(int64)
	return number
}

// query runs a translated query. It takes the types from the result, which spares DuckDB a second compilation.
func (s *statement) query(sql string) Result {
	columns, rows, hasJSON := s.queryUnlessJSON(sql)
	if !hasJSON {
		return Result{Type: typeSelect, Columns: columns, Rows: rows}
	}
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = fmt.Sprintf("#%d", i+1)
		if column.Type.IsSemiStructured() {
			items[i] = dialect.WithoutTypesSQL(items[i] + "::VARCHAR")
		}
	}
	return Result{Type: typeSelect, Columns: columns, Rows: s.rows("SELECT " + strings.Join(items, ", ") + " FROM (" + sql + ")")}
}

// queryUnlessJSON reads no row if a column is JSON, which the driver would decode with a loss of digits.
func (s *statement) queryUnlessJSON(query string) (columns []sqltext.Column, _ [][]any, hasJSON bool) {
	rows, err := s.conn.QueryContext(s.ctx, query)
	dialect.Check(err)
	defer rows.Close()
	types, err := rows.ColumnTypes()
	dialect.Check(err)
	for _, each := range types {
		columns = append(columns, sqltext.Column{Name: dialect.Unquote(each.Name()), Type: snowflakeType(each.DatabaseTypeName())})
	}
	if slices.ContainsFunc(columns, func(column sqltext.Column) bool { return column.Type.IsSemiStructured() }) {
		return columns, nil, true
	}
	return columns, scanAll(rows), false
}

// Describe implements dialect.Catalog.
func (s *statement) Describe(query string) (columns []sqltext.Column) {
	for _, row := range s.rows("DESCRIBE " + query) {
		columns = append(columns, sqltext.Column{Name: dialect.Unquote(fmt.Sprint(row[0])), Type: snowflakeType(fmt.Sprint(row[1]))})
	}
	return columns
}

func snowflakeType(duck string) sqltext.Type {
	if other, ok := map[string]string{
		"BIGINT": "NUMBER(19,0)", "UBIGINT": "NUMBER", "HUGEINT": "NUMBER", "JSON": "VARIANT", "BLOB": "BINARY",
		"TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ", "TIMESTAMPTZ": "TIMESTAMP_LTZ", `"NULL"`: "VARCHAR",
	}[duck]; ok {
		duck = other
	}
	t, err := sqltext.ParseType(duck)
	if err != nil {
		dialect.Fail(dialect.Unsupported("an expression of DuckDB's type %s", duck))
	}
	return t
}
