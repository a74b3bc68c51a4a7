package diff

import (
	"fmt"

	"firn/shared/sqltext"
)

// roomy is the type that a new column gets: the source's own, but text at full
// length, which costs nothing and spares an ALTER when the view outgrows its own.
func roomy(t sqltext.Type) sqltext.Type {
	if t.Kind == sqltext.Varchar {
		t.Size = max(t.Size, sqltext.TypeOf(sqltext.Varchar).Size)
	}
	return t
}

// Wider returns a type that holds both what the archive has and what the source
// now sends. That is the archive's own, wherever it will do.
func Wider(have, source sqltext.Type) sqltext.Type {
	text := sqltext.TypeOf(sqltext.Varchar)
	switch {
	case have.Kind == sqltext.Number && source.Kind == sqltext.Number:
		scale, digits := max(have.Scale, source.Scale), max(have.Size-have.Scale, source.Size-source.Scale)
		// 38 digits rarely hold both in theory. Twenty whole ones hold any 64-bit id.
		if 38-scale < min(digits, 20) {
			return text
		}
		return sqltext.Type{Kind: sqltext.Number, Size: min(38, digits+scale), Scale: scale}
	case have.Kind == source.Kind:
		have.Size = max(have.Size, source.Size)
		return have
	case have.IsSemiStructured() || source.IsSemiStructured():
		return sqltext.TypeOf(sqltext.Variant)
	case TimeRank(have) > 0 && TimeRank(source) > 0:
		if TimeRank(source) > TimeRank(have) {
			have.Kind = source.Kind
		}
		have.Size = max(have.Size, source.Size)
		return have
	case have.Kind == sqltext.Number && source.Kind == sqltext.Float:
		return source
	case source.Kind == sqltext.Float:
		// Not text, since Snowflake prints a FLOAT with fewer digits than it has.
		return sqltext.TypeOf(sqltext.Variant)
	case have.Kind == sqltext.Float && source.Kind == sqltext.Number:
		return Wider(sqltext.Type{Kind: sqltext.Number, Size: 38, Scale: 18}, source)
	default:
		text.Size = max(text.Size, have.Size, source.Size)
		return text
	}
}

// TimeRank orders dates and timestamps by what they can hold, in a session whose
// zone is UTC. It is zero for other types.
func TimeRank(t sqltext.Type) int {
	return map[sqltext.Kind]int{sqltext.Date: 1, sqltext.TimestampNTZ: 2, sqltext.TimestampLTZ: 3, sqltext.TimestampTZ: 4}[t.Kind]
}

// Alike reports whether two types differ at most in their length or precision,
// which is all that Snowflake can change in place.
func Alike(a, b sqltext.Type) bool {
	return a == b || a.Kind == b.Kind && a.Scale == b.Scale && (a.Kind == sqltext.Varchar || a.Kind == sqltext.Number)
}

// Convert reads a column as a wider type.
func Convert(c sqltext.Column, to sqltext.Type) string {
	return ConvertValue(c.Name.String(), c.Type, to)
}

// ConvertValue is Convert for an expression.
func ConvertValue(value string, from, to sqltext.Type) string {
	switch {
	case Alike(from, to):
		return value
	case to.Kind == sqltext.Variant:
		return fmt.Sprintf("TO_VARIANT(%s)", value)
	case from.Kind == sqltext.Float && to.Kind == sqltext.Number:
		return sqltext.Fill("IFF(ABS({value}) < 1e19, {value}, NULL)::{type}", sqltext.Parts{"value": value, "type": to})
	case from.IsTimestamp() && to.Kind == sqltext.Varchar:
		// A cast would follow the account's output format, which drops digits by default.
		format := `YYYY-MM-DD"T"HH24:MI:SS.FF9`
		if from.Kind != sqltext.TimestampNTZ {
			format += "TZH:TZM"
		}
		return fmt.Sprintf("TO_VARCHAR(%s, '%s')::%s", value, format, to)
	default:
		return fmt.Sprintf("%s::%s", value, to)
	}
}
