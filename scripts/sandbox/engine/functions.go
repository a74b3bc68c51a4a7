package engine

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
)

// goFunction is a function that translated SQL calls where DuckDB's own differs
// from Snowflake's. Each takes any arguments, NULLs included.
type goFunction struct {
	returns duckdb.Type
	// strict is how many leading arguments make the result NULL when they are.
	strict int
	call   func(arguments) (any, error)
}

type arguments []driver.Value

func (a arguments) text(i int) string {
	text, _ := a[i].(string)
	return text
}

func (a arguments) flag(i int) bool { return a[i] == true }

func registerFunctions(conn *sql.Conn) error {
	for name, function := range map[string]goFunction{
		"sf_text":    {duckdb.TYPE_VARCHAR, 2, toText},
		"sf_time":    {duckdb.TYPE_BIGINT, 2, toMicroseconds},
		"sf_variant": {duckdb.TYPE_VARCHAR, 2, toVariant},
		"sf_parse":   {duckdb.TYPE_VARCHAR, 1, parseJSON},
		"sf_get":     {duckdb.TYPE_VARCHAR, 2, getMember},
		"sf_typeof":  {duckdb.TYPE_VARCHAR, 1, variantType},
		"sf_object":  {duckdb.TYPE_VARCHAR, 0, constructObject},
		"sf_record":  {duckdb.TYPE_VARCHAR, 2, constructRecord},
		"sf_insert":  {duckdb.TYPE_VARCHAR, 1, insertMember},
		"sf_delete":  {duckdb.TYPE_VARCHAR, 1, deleteMembers},
	} {
		if err := duckdb.RegisterScalarUDF(conn, name, function); err != nil {
			return err
		}
	}
	return nil
}

// Config implements duckdb.ScalarFunc.
func (f goFunction) Config() duckdb.ScalarFuncConfig {
	// These fail only for nested types.
	result, _ := duckdb.NewTypeInfo(f.returns)
	anything, _ := duckdb.NewTypeInfo(duckdb.TYPE_ANY)
	return duckdb.ScalarFuncConfig{ResultTypeInfo: result, VariadicTypeInfo: anything, SpecialNullHandling: true}
}

// Executor implements duckdb.ScalarFunc.
func (f goFunction) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		for _, value := range values[:f.strict] {
			if value == nil {
				return nil, nil
			}
		}
		result, err := f.call(values)
		if known, ok := errors.AsType[*Error](err); ok {
			err = fmt.Errorf("%s%d %s %s", dialect.Raised, known.Code, known.State, known.Message)
		}
		return result, err
	}}
}

// toText converts as a cast to VARCHAR does, given DuckDB's type and text.
func toText(a arguments) (any, error) {
	switch text := a.text(1); a.text(0) {
	case "JSON":
		return variantText(text)
	case "DOUBLE":
		return floatText(text), nil
	case "TIMESTAMP":
		return reformatTime(text, "2006-01-02 15:04:05.000")
	case "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE":
		return reformatTime(text, "2006-01-02 15:04:05.000 Z")
	default:
		return text, nil
	}
}

func floatText(text string) string {
	number, _ := strconv.ParseFloat(text, 64)
	switch size := math.Abs(number); {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 0):
		return text
	case size == 0 || size >= 1e-4 && size < 1e15:
		return strconv.FormatFloat(number, 'f', -1, 64)
	default:
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
}

func reformatTime(text, layout string) (string, error) {
	moment, err := dialect.ParseTime(text, false)
	return moment.Format(layout), err
}

func toMicroseconds(a arguments) (any, error) {
	text, err := toText(a)
	if kind, exact := dialect.CutType(a.text(1)); kind != "" {
		text = exact
	}
	if text, ok := text.(string); ok && err == nil {
		var moment time.Time
		if moment, err = dialect.ParseTime(text, a.flag(2)); err == nil {
			return moment.UnixMicro(), nil
		}
	}
	if a.flag(3) {
		err = nil
	}
	return nil, err
}
