package engine

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

var (
	errCannotPerform = dialect.Errorf(2043, "02000", "SQL compilation error: Object does not exist, or operation cannot be performed.")
	errAborted       = dialect.Errorf(649, "57014", "The transaction was aborted by an earlier error: send ROLLBACK.")

	raised        = regexp.MustCompile(dialect.Raised + `(\d+) (\w+) (?s:(.*))`)
	unknownColumn = regexp.MustCompile(`(?:Referenced (?:update )?column|column named|Referenced table|Column|column) "?(.+?)"?(?: not found| does not exist|$)`)
)

func notFound(kind string, name sqltext.Name) *Error {
	state := "02000"
	if kind == kindTable || kind == kindView {
		kind, state = "OBJECT", "42S02"
	}
	return dialect.Errorf(2003, state, "SQL compilation error: %s '%s' does not exist or not authorized.", title(kind), name.Display())
}

func title(kind string) string { return kind[:1] + strings.ToLower(kind[1:]) }

// asSnowflakeError gives DuckDB's errors the numbers that Snowflake has for them.
func asSnowflakeError(ctx context.Context, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return dialect.Errorf(630, "57014", "Statement reached its statement or warehouse timeout and was canceled.")
	}
	if ctx.Err() != nil {
		return dialect.Errorf(604, "57014", "SQL execution canceled")
	}
	text, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
	if match := raised.FindStringSubmatch(text); match != nil {
		code, _ := strconv.Atoi(match[1])
		return &Error{Code: code, State: match[2], Message: match[3]}
	}
	duck, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return dialect.Errorf(603, "XX000", "%s", text)
	}
	text, _, _ = strings.Cut(text, "\n")
	_, text, _ = strings.Cut(text, "Error: ")
	switch duck.Type {
	case duckdb.ErrorTypeParser:
		return dialect.Errorf(1003, "42000", "SQL compilation error: %s", text)
	case duckdb.ErrorTypeBinder, duckdb.ErrorTypeCatalog:
		if match := unknownColumn.FindStringSubmatch(text); match != nil && !strings.Contains(text, "GROUP BY") {
			return dialect.Errorf(904, "42000", "SQL compilation error: invalid identifier '%s'", dialect.Unquote(match[1]).Display())
		}
		return dialect.Errorf(1044, "42P13", "SQL compilation error: %s", text)
	case duckdb.ErrorTypeConversion, duckdb.ErrorTypeInvalidInput:
		return dialect.Errorf(100038, "22018", "%s", text)
	case duckdb.ErrorTypeOutOfRange:
		return dialect.Errorf(100039, "22003", "%s", text)
	case duckdb.ErrorTypeConstraint:
		return dialect.Errorf(100072, "22000", "NULL result in a non-nullable column")
	case duckdb.ErrorTypeTransaction:
		return dialect.Errorf(625, "57014", "The statement conflicted with another transaction: %s", text)
	default:
		return dialect.Errorf(603, "XX000", "%s", text)
	}
}
