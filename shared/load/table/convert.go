package table

import (
	"fmt"
	"slices"
	"time"

	"firn/shared/sqltext"
)

// Convertible reports whether Convert can give a value of the type.
func Convertible(t sqltext.Type) bool {
	return t.IsTimestamp() || slices.Contains([]sqltext.Kind{
		sqltext.Varchar, sqltext.Number, sqltext.Float, sqltext.Boolean, sqltext.Date, sqltext.Variant,
	}, t.Kind)
}

const (
	wholePattern = `-?(0|[1-9][0-9]*)`
	datePattern  = `[0-9]{4}-[0-9]{2}-[0-9]{2}`
	timePattern  = `[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?(Z|[+-][0-9]{2}:[0-9]{2})?`
)

// convertText converts a value, given as text and as a VARIANT, or gives NULL. Snowflake's
// own conversions round, and read 007 as 7 and 12 as a date, so a pattern stands before each.
func convertText(text, variant string, to sqltext.Type) string {
	matches := func(pattern string) string { return fmt.Sprintf("REGEXP_LIKE(%s, '%s')", text, pattern) }
	var fits, value string
	switch to.Kind {
	case sqltext.Number:
		fits = matches(fmt.Sprintf(`%s([.][0-9]{0,%d}0*)?`, wholePattern, to.Scale))
		value = fmt.Sprintf("TRY_TO_NUMBER(%s, %d, %d)", text, to.Size, to.Scale)
	case sqltext.Float:
		// A fraction may become its nearest FLOAT, unless that is zero or infinity. An integer must be one that FLOAT holds.
		value = "TRY_TO_DOUBLE(" + text + ")"
		fits = sqltext.Fill(`
			{isFraction} AND ({float} <> 0 AND ABS({float}) < 'inf'::FLOAT OR {isZero})
			  OR {isInteger} AND ABS(TRY_TO_NUMBER({text}, 38, 0)) <= {largestExact}`, sqltext.Parts{
			"isFraction":   matches(wholePattern + `([.][0-9]+|([.][0-9]+)?[eE][+-]?[0-9]+)`),
			"isZero":       matches(`[-0.]+([eE].*)?`),
			"isInteger":    matches(wholePattern),
			"float":        value,
			"text":         text,
			"largestExact": int64(1) << 53,
		})
	case sqltext.Boolean:
		fits, value = matches("(true|false|True|False|TRUE|FALSE)"), "TRY_TO_BOOLEAN("+text+")"
	case sqltext.Date:
		fits, value = matches(datePattern), "TRY_TO_DATE("+text+")"
	case sqltext.TimestampTZ, sqltext.TimestampLTZ, sqltext.TimestampNTZ:
		fits = matches(datePattern + "([T ]" + timePattern + ")?")
		value = fmt.Sprintf("TRY_TO_TIMESTAMP_TZ(REPLACE(%s, 'Z', '+00:00'))", text)
		if to.Kind != sqltext.TimestampTZ {
			value += "::TIMESTAMP_LTZ::" + to.String() // by way of the session's zone, UTC, or NTZ would just lose the offset
		}
		if to.Size < 9 {
			fits += " AND NOT " + matches(fmt.Sprintf(".*[.][0-9]{%d}0*[1-9].*", to.Size))
		}
	case sqltext.Varchar:
		fits, value = fmt.Sprintf("LENGTH(%s) <= %d", text, to.Size), text
	default:
		return variant
	}
	return fmt.Sprintf("IFF(%s, %s, NULL)", fits, value)
}

// asText writes a value as text.
func asText(value string, from sqltext.Type) string {
	switch from.Kind {
	case sqltext.Varchar:
		return uncollated(value) // REGEXP_LIKE takes no collation
	case sqltext.Date:
		return fmt.Sprintf("TO_VARCHAR(%s, 'YYYY-MM-DD')", value)
	case sqltext.TimestampNTZ:
		return fmt.Sprintf(`TO_VARCHAR(%s, 'YYYY-MM-DD"T"HH24:MI:SS.FF9')`, value)
	case sqltext.TimestampTZ, sqltext.TimestampLTZ:
		// Without needless zeros, and with Z, it is most likely spelled as its file spelled it.
		return sqltext.Fill(`
			(TO_VARCHAR({value}, 'YYYY-MM-DD"T"HH24:MI:SS') || RTRIM(RTRIM(TO_VARCHAR({value}, '.FF9'), '0'), '.')
			  || REPLACE(TO_VARCHAR({value}, 'TZH:TZM'), '+00:00', 'Z'))`, sqltext.Parts{"value": value})
	default:
		return value + "::VARCHAR"
	}
}

// Convert gives a value in another type, or NULL if it does not fit exactly. Snowflake prints a FLOAT
// with fewer digits than it has, so one goes by way of text only if that text reads back the same.
func Convert(value string, from, to sqltext.Type) string {
	converted := convertText(asText(value, from), AsVariant(value, from), to)
	float := value
	switch {
	case from.Kind == sqltext.Variant:
		float = floatIn(value)
	case from.Kind != sqltext.Float:
		return converted
	}
	switch to.Kind {
	case sqltext.Variant:
		return converted
	case sqltext.Float:
		return fmt.Sprintf("COALESCE(%s, %s)", float, converted)
	case sqltext.Number:
		if from.Kind == sqltext.Float { // whose text may have an exponent
			number := fmt.Sprintf("TRY_TO_NUMBER(%s::VARCHAR, %d, %d)", value, to.Size, to.Scale)
			return fmt.Sprintf("IFF(TRY_TO_DOUBLE(%s::VARCHAR) = %s, %s, NULL)", number, value, number)
		}
		fallthrough
	default:
		return fmt.Sprintf("IFF(TRY_TO_DOUBLE(%s::VARCHAR) <> %s, NULL, %s)", value, float, converted)
	}
}

// convertIn is Convert for a load with a time zone, in which it takes a date, or a time that has no offset.
func convertIn(zone *time.Location, value string, from, to sqltext.Type) string {
	if zone == nil || zone == time.UTC || !to.IsTimestamp() || from.IsTimestamp() {
		return Convert(value, from, to)
	}
	local := sqltext.Fill(`CONVERT_TIMEZONE({zone}, 'UTC', {wall})::TIMESTAMP_LTZ`, sqltext.Parts{
		"zone": sqltext.Literal(zone.String()), "wall": Convert(value, from, sqltext.Type{Kind: sqltext.TimestampNTZ, Size: to.Size}),
	})
	if to.Kind == sqltext.TimestampTZ {
		local = fmt.Sprintf("CONVERT_TIMEZONE(%s, %s)", sqltext.Literal(zone.String()), local)
	}
	return sqltext.Fill(`IFF(REGEXP_LIKE({text}, '.*(Z|[+-][0-9]{2}:[0-9]{2})'), {zoned}, {local}::{type})`,
		sqltext.Parts{"text": asText(value, from), "zoned": Convert(value, from, to), "local": local, "type": to})
}

// AsVariant gives a value as it would have come in JSON.
func AsVariant(value string, from sqltext.Type) string {
	if from.Kind == sqltext.Date || from.IsTimestamp() {
		value = asText(value, from)
	}
	return "TO_VARIANT(" + value + ")"
}

// floatIn is the FLOAT that a VARIANT holds, or NULL if it holds anything else.
func floatIn(variant string) string { return OfKind(variant, "DOUBLE") }

// OfKind is what a VARIANT holds if TYPEOF calls that kind, and otherwise NULL. Unlike a cast, it cannot fail.
func OfKind(variant string, kind sqltext.Kind) string {
	return sqltext.Fill(`IFF(TYPEOF({variant}) = '{kind}', AS_{kind}({variant}), NULL)`, sqltext.Parts{"variant": variant, "kind": kind})
}
