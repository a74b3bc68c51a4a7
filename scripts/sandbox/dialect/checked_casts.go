package dialect

import (
	"fmt"

	"firn/shared/sqltext"
)

// heldKinds gives, for each function AS_KIND, what TYPEOF calls the values that it takes.
var heldKinds = map[string]string{
	"INTEGER": "'INTEGER'", "DOUBLE": "'DOUBLE', 'DECIMAL', 'INTEGER'", "BOOLEAN": "'BOOLEAN'", "BINARY": "'BINARY'",
	"DATE": "'DATE'", "TIME": "'TIME'", "OBJECT": "'OBJECT'", "ARRAY": "'ARRAY'",
	"TIMESTAMP_NTZ": "'TIMESTAMP_NTZ'", "TIMESTAMP_LTZ": "'TIMESTAMP_LTZ'", "TIMESTAMP_TZ": "'TIMESTAMP_TZ'",
}

// held is AS_KIND: the value of a VARIANT that holds that kind, and otherwise NULL.
func held(variant term, kind sqltext.Kind) term {
	json := asVariant(variant)
	only := fmt.Sprintf("CASE WHEN sf_typeof(%s::VARCHAR) IN (%s) THEN %s END", json, heldKinds[string(kind)], json)
	return cast(term{sql: only, kind: sqltext.Variant}, sqltext.TypeOf(kind), false)
}

// checkTryCast refuses what docs.snowflake.com/en/sql-reference/functions/try_cast does not list.
func checkTryCast(value term, to sqltext.Type) {
	fromText := value.kind == "" || value.kind == nullKind || value.kind == sqltext.Varchar
	if !fromText || to.IsSemiStructured() || to.Kind == sqltext.Binary {
		Fail(Errorf(1065, "22023", "SQL compilation error: Function TRY_CAST cannot be used with arguments of types %s and %s", value.kind, to))
	}
}

// uncollated is COLLATE with an empty specification. In DuckDB a round trip through bytes sheds a collation.
func uncollated(text, specification term) term {
	if specification.constant == nil || *specification.constant != "" {
		Fail(Unsupported("the function COLLATE with any collation but ''"))
	}
	return term{sql: "decode(encode(" + asText(text) + "))", kind: sqltext.Varchar}
}
