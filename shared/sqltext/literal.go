package sqltext

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// TimeLayout spells a timestamp in a form that is on Snowflake's AUTO list,
// which has "+00:00" but not "Z".
const TimeLayout = "2006-01-02T15:04:05.999999999-07:00"

// A backslash starts an escape in a Snowflake string, so doubling quotes alone
// would let a value that ends in one run past its closing quote.
var escapeString = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\x00`, "\n", `\n`, "\r", `\r`)

// Literal writes a value as SQL. It is for the places that take no bind: DDL,
// COPY, SHOW, and SQL that is printed for a person to run.
func Literal[T string | bool | int | int64 | float64 | time.Time](value T) string {
	switch v := any(value).(type) {
	case string:
		return "'" + escapeString.Replace(v) + "'"
	case float64:
		return "'" + FormatFloat(v) + "'::FLOAT"
	case time.Time:
		return "'" + v.UTC().Format(TimeLayout) + "'::TIMESTAMP_LTZ"
	default:
		return strings.ToUpper(fmt.Sprint(v))
	}
}

// List formats each item and separates them with commas.
func List[T any](items []T, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, ", ")
}

// FormatFloat spells a float with every digit, as Snowflake reads it from text.
func FormatFloat(v float64) string {
	return strings.NewReplacer("+Inf", "inf", "-Inf", "-inf").Replace(strconv.FormatFloat(v, 'g', -1, 64))
}
