package engine

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// queryParquet has DuckDB read a file, on a connection that is not the session's: a failure would end its transaction.
func (s copier) queryParquet(file io.Reader, use func(*sql.Rows, []*sql.ColumnType) error) error {
	local, err := os.CreateTemp("", "firn-parquet-")
	dialect.Check(err)
	defer os.Remove(local.Name())
	_, err = io.Copy(local, file)
	dialect.Check(errors.Join(err, local.Close()))

	rows, err := s.engine.db.QueryContext(s.ctx, "SELECT * FROM read_parquet("+dialect.Literal(local.Name())+", hive_partitioning = false)")
	if err != nil {
		dialect.Check(s.ctx.Err())
		cause, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), " '"+local.Name()+"'", ""), "\n")
		return dialect.Errorf(100152, "22000", "Error parsing the parquet file: %s", cause)
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	dialect.Check(err)
	return cmp.Or(use(rows, columns), rows.Err())
}

// readParquet gives each row as one object, as the vectorized scanner does: with its NULLs, maps and logical types.
func (s copier) readParquet(file io.Reader) (records []string, err error) {
	err = s.queryParquet(file, func(rows *sql.Rows, columns []*sql.ColumnType) error {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			members := map[string]string{}
			for i, column := range columns {
				members[column.Name()] = parquetValue(values[i], column.DatabaseTypeName())
			}
			records = append(records, objectText(members))
		}
		return nil
	})
	return records, err
}

// parquetValue writes a VARIANT. DuckDB's type is known only at the top level, so a nested date reads as a timestamp.
func parquetValue(value any, duck string) string {
	typed := func(kind sqltext.Kind, text string) string { return quoteJSON(dialect.Typed(kind, text)) }
	members := map[string]string{}
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return quoteJSON(v)
	case float32:
		return parquetValue(float64(v), duck)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return typed("DOUBLE", fmt.Sprint(v))
		}
		return doubleText(fmt.Sprint(v))
	case duckdb.Decimal:
		return canonicalNumber(v.String())
	case []byte:
		return typed(sqltext.Binary, fmt.Sprintf("%X", v))
	case time.Time:
		const wall = time.DateTime + ".999999999"
		v = v.UTC()
		switch duck {
		case "DATE":
			return typed(sqltext.Date, v.Format(time.DateOnly))
		case "TIME", "TIMETZ":
			return typed(sqltext.Time, v.Format(time.TimeOnly+".999999999"))
		case "TIMESTAMPTZ":
			return typed(sqltext.TimestampLTZ, v.Format(wall+" Z"))
		}
		return typed(sqltext.TimestampNTZ, v.Format(wall))
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = parquetValue(item, "")
		}
		return "[" + strings.Join(items, ",") + "]"
	case map[string]any:
		for key, member := range v {
			members[key] = parquetValue(member, "")
		}
	case duckdb.OrderedMap:
		for i, key := range v.Keys() {
			members[fmt.Sprint(key)] = parquetValue(v.Values()[i], "")
		}
	case duckdb.Interval, duckdb.Union:
		dialect.Fail(dialect.Unsupported("a Parquet column of DuckDB's type %T", v))
	default:
		return fmt.Sprint(v)
	}
	return objectText(members)
}

// inferSchema stands for INFER_SCHEMA over Parquet. Where files differ it gives a row for each type.
func (s copier) inferSchema(arguments []dialect.Node) string {
	named := dialect.Named(arguments)
	text := func(name string) string { return dialect.Over(named[name]).Take(dialect.String).Text }
	format := s.need(kindFileFormat, s.qualify(kindFileFormat, dialect.Over(dialect.Parse(text("FILE_FORMAT"))).Name()), "USAGE")
	if format.Properties["TYPE"] != "PARQUET" || len(named) != 3 {
		dialect.Fail(dialect.Unsupported("INFER_SCHEMA with anything but LOCATION, FILES and a FILE_FORMAT for Parquet"))
	}
	checkSemiFormat(format.Properties)
	s.useWarehouse()
	var found []string
	for _, file := range s.selectFiles(s.locate(text("LOCATION")), dialect.Source(dialect.Over(named["FILES"]).Take(dialect.Parens).Children), true) {
		dialect.Check(s.withFile(file, func(body io.Reader) error {
			return s.queryParquet(body, func(_ *sql.Rows, columns []*sql.ColumnType) error {
				for _, column := range columns {
					found = append(found, fmt.Sprintf("(%s, '%s')", sqltext.Literal(column.Name()), inferredType(column.DatabaseTypeName())))
				}
				return nil
			})
		}))
	}
	return "SELECT DISTINCT COLUMN1 AS COLUMN_NAME, COLUMN2 AS TYPE FROM VALUES " + strings.Join(found, ", ")
}

func inferredType(duck string) string {
	switch {
	case strings.HasSuffix(duck, "]") || strings.HasPrefix(duck, "STRUCT") || strings.HasPrefix(duck, "MAP"):
		return "VARIANT"
	case strings.HasPrefix(duck, "DECIMAL"):
		return strings.NewReplacer("DECIMAL", "NUMBER", ",", ", ").Replace(duck)
	case strings.Contains(duck, "INT"):
		return "NUMBER(38, 0)"
	case strings.HasPrefix(duck, "TIMESTAMP"):
		return "TIMESTAMP_NTZ"
	}
	return cmp.Or(map[string]string{"VARCHAR": "TEXT", "FLOAT": "REAL", "DOUBLE": "REAL", "BLOB": "BINARY"}[duck], duck)
}
