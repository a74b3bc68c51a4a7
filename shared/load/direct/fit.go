package direct

import (
	"fmt"
	"strings"

	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// fit converts a VARIANT for the column, or gives NULL. It is sure if every value of the batch fits.
func (c *fileColumn) fit(variant string) (value string, sure bool) {
	if c.Type.Kind == sqltext.Variant {
		return c.forVariant(variant), true
	}
	var arms []string
	sure = true
	for _, kind := range c.kinds() {
		arm, always := fitKind(variant, c.only(kind, variant), kind, c.Type)
		sure = sure && always
		if arm != "" {
			arms = append(arms, arm)
		}
	}
	if len(arms) == 0 {
		return "NULL::" + c.Type.String(), false
	}
	return firstOf(arms), sure
}

// only gives NULL for a value of another kind.
func (c *fileColumn) only(kind sqltext.Kind, variant string) string {
	if len(c.examples) == 1 {
		return variant
	}
	return sqltext.Fill(`IFF(TYPEOF({variant}) = {kind}, {variant}, NULL)`,
		sqltext.Parts{"variant": variant, "kind": sqltext.Literal(string(kind))})
}

// forVariant turns a timestamp that is to stay in a VARIANT into text. A retype would read it with fewer digits otherwise.
func (c *fileColumn) forVariant(variant string) string {
	var arms []string
	for _, kind := range c.kinds() {
		if from := sqltext.TypeOf(kind); from.IsTimestamp() {
			arms = append(arms, table.AsVariant(table.OfKind(variant, kind), from))
		}
	}
	return firstOf(append(arms, variant))
}

func firstOf(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return "COALESCE(" + strings.Join(values, ", ") + ")"
}

// fitKind converts the values of one kind, which only picks out of variant. It gives nothing if none of them can fit.
func fitKind(variant, only string, kind sqltext.Kind, to sqltext.Type) (value string, always bool) {
	from := sqltext.TypeOf(kind)
	typed := table.OfKind(variant, kind)
	isTime := from.IsTimestamp() || kind == sqltext.Date
	if isTime { // Snowflake advises against other years, and few clients can read them
		typed = fmt.Sprintf("IFF(YEAR(%s) BETWEEN 1 AND 9999, %s, NULL)", typed, typed)
	}
	switch {
	case from == to && kind != kindDecimal: // whose scale TYPEOF does not give
		return typed + "::" + to.String(), !isTime
	case from.IsTimestamp() && to.IsTimestamp() && to.Size == from.Size:
		return fmt.Sprintf("%s::TIMESTAMP_LTZ::%s", typed, to), false // by way of the session's zone, UTC
	case !table.Convertible(to) || !table.Convertible(from) && !from.IsSemiStructured():
		return "", false
	case isTime: // which a VARIANT would spell in the session's format, with fewer digits
		return table.Convert(typed, from, to), false
	default:
		return table.Convert(only, sqltext.TypeOf(sqltext.Variant), to), false
	}
}
