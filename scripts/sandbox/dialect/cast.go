package dialect

import (
	"fmt"

	"firn/shared/sqltext"
)

// DuckType returns the type in which DuckDB holds a Snowflake type. VARIANT is
// JSON text with sorted keys, since DuckDB's own VARIANT loses digits.
func DuckType(t sqltext.Type) string {
	if t.Kind == sqltext.Number {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Size, t.Scale)
	}
	return duckTypes[t.Kind]
}

var duckTypes = map[sqltext.Kind]string{
	sqltext.Float: "DOUBLE", sqltext.Varchar: "VARCHAR", sqltext.Binary: "BLOB", sqltext.Boolean: "BOOLEAN",
	sqltext.Date: "DATE", sqltext.Time: "TIME", sqltext.TimestampNTZ: "TIMESTAMP",
	sqltext.TimestampLTZ: "TIMESTAMPTZ", sqltext.TimestampTZ: "TIMESTAMPTZ",
	sqltext.Variant: "JSON", sqltext.Object: "JSON", sqltext.Array: "JSON",
}

// The sf_ functions are written in Go. Those that convert take the value as
// DuckDB's name for its type and its text.
func tagged(value term) string { return typeOf(value) + ", CAST(" + value.sql + " AS VARCHAR)" }

func typeOf(value term) string {
	if known := duckTypes[value.kind]; known != "" {
		return Literal(known)
	}
	return "typeof(" + value.sql + ")"
}

// byType chooses special for a value of one of the kinds, and plain for any other.
func byType(value term, special, plain string, kinds ...sqltext.Kind) string {
	if value.kind == "" {
		names := sqltext.List(kinds, func(kind sqltext.Kind) string {
			if kind == sqltext.TimestampLTZ {
				return "'TIMESTAMP WITH TIME ZONE'"
			}
			return Literal(duckTypes[kind])
		})
		return fmt.Sprintf("CASE WHEN typeof(%s) IN (%s) THEN %s ELSE %s END", value.sql, names, special, plain)
	}
	for _, kind := range kinds {
		if duckTypes[kind] == duckTypes[value.kind] {
			return special
		}
	}
	return plain
}

func asText(value term) string {
	if value.kind == sqltext.Varchar {
		return value.sql
	}
	return byType(value, "sf_text("+tagged(value)+")", "CAST("+value.sql+" AS VARCHAR)",
		sqltext.Variant, sqltext.Float, sqltext.TimestampNTZ, sqltext.TimestampLTZ)
}

func asVariant(value term) string {
	return byType(value, "CAST("+value.sql+" AS JSON)", "sf_variant("+tagged(value)+")::JSON", sqltext.Variant)
}

// asMicroseconds counts from the epoch, which spares DuckDB its slow calendar.
// Text is read in Snowflake's formats; with wall set, its offset is ignored.
func asMicroseconds(value term, wall, try bool) string {
	if value.constant != nil {
		if moment, err := ParseTime(*value.constant, wall); err == nil {
			return fmt.Sprintf("%d::BIGINT", moment.UnixMicro())
		}
	}
	parsed := fmt.Sprintf("sf_time(%s, %t, %t)", tagged(value), wall, try)
	return byType(value, fmt.Sprintf("epoch_us(CAST(%s AS TIMESTAMPTZ))", value.sql), parsed,
		sqltext.Date, sqltext.TimestampNTZ, sqltext.TimestampLTZ)
}

func cast(value term, to sqltext.Type, try bool) term {
	duck, operator := DuckType(to), "CAST"
	if try {
		operator = "TRY_CAST"
	}
	result := term{kind: to.Kind}
	switch {
	case value.kind == nullKind:
		result.sql = "CAST(NULL AS " + duck + ")"
	case to.Kind == sqltext.Varchar:
		result.sql = withinLength(asText(value), to, try)
	case to.IsSemiStructured():
		result.sql = asVariant(value)
	case to.Kind == sqltext.Binary:
		result.sql = byType(value, "unhex(sf_text("+tagged(value)+"))", fmt.Sprintf("%s(%s AS BLOB)", operator, value.sql), sqltext.Variant)
	case to.Kind == sqltext.Date:
		result.sql = "CAST(make_timestamp(" + asMicroseconds(value, true, try) + ") AS DATE)"
	case to.Kind == sqltext.TimestampNTZ:
		result.sql = "make_timestamp(" + toPrecision(asMicroseconds(value, true, try), to) + ")"
	case to.IsTimestamp():
		result.sql = "make_timestamptz(" + toPrecision(asMicroseconds(value, false, try), to) + ")"
	case to.Kind == sqltext.Number && value.kind == sqltext.Varchar && to.Size > 18 && to.Scale < 18:
		// DuckDB reads text a hundred times slower into a DECIMAL of over 18 digits.
		result.sql = sqltext.Fill("coalesce(CAST(TRY_CAST({value} AS DECIMAL(18,{scale})) AS {type}), {cast}({value} AS {type}))",
			sqltext.Parts{"value": value.sql, "scale": to.Scale, "type": duck, "cast": operator})
	default:
		unwrapped := fmt.Sprintf("%s(sf_text(%s) AS %s)", operator, tagged(value), duck)
		result.sql = byType(value, unwrapped, fmt.Sprintf("%s(%s AS %s)", operator, value.sql, duck), sqltext.Variant)
	}
	if to.IsSemiStructured() {
		result.kind = sqltext.Variant
	}
	return result
}

func toPrecision(microseconds string, to sqltext.Type) string {
	if to.Size >= 6 {
		return microseconds
	}
	step := []int{1e6, 1e5, 1e4, 1e3, 100, 10}[to.Size]
	return fmt.Sprintf("(%s) // %d * %d", microseconds, step, step)
}

func withinLength(text string, to sqltext.Type, try bool) string {
	if to.Size >= sqltext.TypeOf(sqltext.Varchar).Size {
		return text
	}
	tooLong := raise(100078, "22000", "'String ''' || "+text+" || ''' is too long and would be truncated'")
	if try {
		tooLong = "NULL"
	}
	return sqltext.Fill("CASE WHEN length({text}) > {size} THEN {tooLong} ELSE {text} END",
		sqltext.Parts{"text": text, "size": to.Size, "tooLong": tooLong})
}

// assign converts a value for a column. Unlike a cast, it does not turn text
// into a VARIANT.
func assign(value term, to sqltext.Column) string {
	converted := cast(value, to.Type, false).sql
	if !to.Type.IsSemiStructured() {
		return converted
	}
	mismatch := raise(2023, "22000", Literal(fmt.Sprintf(
		"SQL compilation error: Expression type does not match column data type, expecting %s but got VARCHAR for column %s", to.Type, to.Name.Display())))
	return byType(value, fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END::JSON", value.sql, mismatch), converted, sqltext.Varchar)
}
