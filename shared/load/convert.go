package load

import (
	"fmt"
	"slices"

	"firn/shared/sqltext"
)

// convertible reports whether exactly knows the type.
func convertible(t sqltext.Type) bool {
	return t.IsTimestamp() || slices.Contains([]sqltext.Kind{
		sqltext.Varchar, sqltext.Number, sqltext.Float, sqltext.Boolean, sqltext.Date, sqltext.Variant,
	}, t.Kind)
}

const (
	wholePattern = `-?(0|[1-9][0-9]*)`
	datePattern  = `[0-9]{4}-[0-9]{2}-[0-9]{2}`
	timePattern  = `[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?(Z|[+-][0-9]{2}:[0-9]{2})?`
)

// exactly converts a value, given as text and as a VARIANT, or gives NULL. Snowflake's
// own conversions round, and read 007 as 7 and 12 as a date, so a pattern stands before each.
func exactly(text, variant string, to sqltext.Type) string {
	matches := func(pattern string) string { return fmt.Sprintf("REGEXP_LIKE(%s, '%s')", text, pattern) }
	var fits, value string
	switch to.Kind {
	case sqltext.Number:
		fits = matches(fmt.Sprintf(`%s([.][0-9]{0,%d}0*)?`, wholePattern, to.Scale))
		value = fmt.Sprintf("TRY_TO_NUMBER(%s, %d, %d)", text, to.Size, to.Scale)
	case sqltext.Float:
		// A fraction may become its nearest FLOAT, unless that is zero or infinity. An integer must be one that FLOAT holds.
		value = "TRY_TO_DOUBLE(" + text + ")"
		fits = fmt.Sprintf("%[1]s AND (%[2]s <> 0 AND ABS(%[2]s) < 'inf'::FLOAT OR %[3]s) OR %[4]s AND ABS(TRY_TO_NUMBER(%[5]s, 38, 0)) <= %[6]d",
			matches(wholePattern+`([.][0-9]+|([.][0-9]+)?[eE][+-]?[0-9]+)`), value, matches(`[-0.]+([eE].*)?`),
			matches(wholePattern), text, int64(1)<<53)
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

// spell writes a value as text.
func spell(value string, from sqltext.Type) string {
	switch from.Kind {
	case sqltext.Varchar:
		return value
	case sqltext.Date:
		return fmt.Sprintf("TO_VARCHAR(%s, 'YYYY-MM-DD')", value)
	case sqltext.TimestampNTZ:
		return fmt.Sprintf(`TO_VARCHAR(%s, 'YYYY-MM-DD"T"HH24:MI:SS.FF9')`, value)
	case sqltext.TimestampTZ, sqltext.TimestampLTZ:
		return fmt.Sprintf(`TO_VARCHAR(%s, 'YYYY-MM-DD"T"HH24:MI:SS.FF9TZH:TZM')`, value)
	default:
		return value + "::VARCHAR"
	}
}

// convert is exactly for a value of any type. Snowflake prints a FLOAT with fewer
// digits than it has, so one goes by way of text only if that text reads back the same.
func convert(value string, from, to sqltext.Type) string {
	converted := exactly(spell(value, from), asVariant(value, from), to)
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
	default:
		return fmt.Sprintf("IFF(TRY_TO_DOUBLE(%s::VARCHAR) <> %s, NULL, %s)", value, float, converted)
	}
}

// asVariant gives a value as it would have come in JSON.
func asVariant(value string, from sqltext.Type) string {
	if from.Kind == sqltext.Date || from.IsTimestamp() {
		value = spell(value, from)
	}
	return "TO_VARIANT(" + value + ")"
}

// floatIn is the FLOAT that a VARIANT holds, or NULL if it holds anything else.
func floatIn(variant string) string {
	return fmt.Sprintf("IFF(TYPEOF(%[1]s) = 'DOUBLE', %[1]s, NULL)::FLOAT", variant)
}

func unmappedValue(column sqltext.Ident) string {
	return fmt.Sprintf("GET(%s, %s)", columnUnmapped, sqltext.Literal(string(column)))
}

// convertSQL fills the new column from the old, and copies what does not fit to _UNMAPPED_DATA.
func convertSQL(table sqltext.Name, old, scratch sqltext.Ident, from, to sqltext.Type) string {
	return fmt.Sprintf(`UPDATE %[1]s SET %[2]s = %[3]s,
		%[4]s = IFF(%[3]s IS NULL, TO_VARIANT(OBJECT_INSERT(COALESCE(%[4]s::OBJECT, OBJECT_CONSTRUCT()), %[5]s, %[6]s, TRUE)), %[4]s)
		WHERE %[7]s IS NOT NULL`,
		table, scratch, convert(old.String(), from, to), columnUnmapped, sqltext.Literal(string(old)), asVariant(old.String(), from), old)
}

// restoreSQL moves into the column each unmapped value that now fits it.
func restoreSQL(table sqltext.Name, column sqltext.Ident, to sqltext.Type) string {
	return fmt.Sprintf(`UPDATE %[1]s SET %[2]s = %[3]s,
		%[4]s = IFF(ARRAY_SIZE(OBJECT_KEYS(%[4]s)) = 1, NULL, TO_VARIANT(OBJECT_DELETE(%[4]s::OBJECT, %[5]s)))
		WHERE %[3]s IS NOT NULL`,
		table, column, convert(unmappedValue(column), sqltext.TypeOf(sqltext.Variant), to), columnUnmapped, sqltext.Literal(string(column)))
}
