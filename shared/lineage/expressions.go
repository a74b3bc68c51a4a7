package lineage

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// pick reads a column that exclude may have left out, or an adopted table holds as text.
func pick(columns []sqltext.Column, name sqltext.Ident, as sqltext.Kind) string {
	i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return c.Name == name })
	switch {
	case i < 0:
		return "NULL::" + string(as)
	case as == sqltext.Variant && columns[i].Type.Kind != sqltext.Array && columns[i].Type.Kind != sqltext.Object:
		return sqltext.Fill("COALESCE(TRY_PARSE_JSON(AS_VARCHAR({column}::VARIANT)), {column}::VARIANT)", sqltext.Parts{"column": name})
	default:
		return fmt.Sprintf("%s::%s", name, as)
	}
}

// nameOf, columnOf and domainOf read an element of ACCESS_HISTORY's JSON.
func nameOf(element string) string {
	return sqltext.Fill("COALESCE(NULLIF(AS_VARCHAR({element}:objectName), ''), NULLIF(AS_VARCHAR({element}:location), ''))",
		sqltext.Parts{"element": element})
}

func columnOf(element string) string {
	return fmt.Sprintf("NULLIF(%s:columnName::VARCHAR, '')", element)
}

func domainOf(element string) string {
	return sqltext.Fill(`
		COALESCE({stated}, CASE
		  WHEN {element}:location IS NOT NULL THEN {location}
		  WHEN {element}:stageKind IS NOT NULL THEN {stage} END)`, sqltext.Parts{
		"element":  element,
		"stated":   canonicalDomain(element + ":objectDomain::VARCHAR"),
		"location": sqltext.Literal(locationDomain),
		"stage":    sqltext.Literal(stageDomain),
	})
}

// ID is the SQL for an object's or a column's id as text. Snowflake writes ids as numbers or as text,
// and -1 for one that it cut.
func ID(value string) string {
	return sqltext.Fill("IFF(REGEXP_LIKE({value}::VARCHAR, '[1-9][0-9]*'), {value}::VARCHAR, NULL)", sqltext.Parts{"value": value})
}

// idDomain names the domain within which an id is unique, and is NULL where ids are not followed.
// A table's stage, for one, has the table's id.
func idDomain(domain string) string {
	return sqltext.Fill("CASE WHEN ENDSWITH({domain}, 'VIEW') THEN 'VIEW' WHEN COALESCE(ENDSWITH({domain}, 'TABLE'), TRUE) THEN 'TABLE' END",
		sqltext.Parts{"domain": domain})
}

// Unquoted is the SQL that reads an objectName as SQL would if it has no quotes, and otherwise drops them.
func Unquoted(name string) string {
	return sqltext.Fill(`IFF(CONTAINS({name}, '"'), REPLACE({name}, '"', ''), UPPER({name}))`, sqltext.Parts{"name": name})
}

// fullName joins the columns that hold the parts of a name, as Display would. Only the last is required.
func fullName(columns ...string) string {
	var text string
	for _, column := range columns[:len(columns)-1] {
		text += "COALESCE(" + quoted(column) + " || '.', '') || "
	}
	return text + quoted(columns[len(columns)-1])
}

// canonicalDomain gives DYNAMIC_TABLE, DYNAMIC TABLE and Dynamic table one spelling.
func canonicalDomain(domain string) string {
	return fmt.Sprintf("UPPER(REPLACE(%s, '_', ' '))", domain)
}

// usable drops the names that stand for no object: the mark of truncation, and
// the hidden view behind a stream.
func usable(name string) string {
	return sqltext.Fill("IFF({name} = 'TRUNCATED' OR CONTAINS({name}, '$SYS_VIEW_'), NULL, {name})", sqltext.Parts{"name": name})
}

// quoted is Ident.Display in SQL, and NULL for an empty name.
func quoted(name string) string {
	return sqltext.Fill(`IFF(REGEXP_LIKE({name}, '[A-Z_][A-Z0-9_$]*'), {name}, '"' || REPLACE(NULLIF({name}, ''), '"', '""') || '"')`,
		sqltext.Parts{"name": name})
}

// mergeKey gives a MERGE of s into t three parts for a list of columns: key, the
// condition sameKey, and newKey, which lists the values of s.
func mergeKey(key string) sqltext.Parts {
	var same, values []string
	for name := range strings.SplitSeq(key, ", ") {
		same = append(same, fmt.Sprintf("EQUAL_NULL(t.%s, s.%s)", name, name))
		values = append(values, "s."+name)
	}
	return sqltext.Parts{"key": key, "sameKey": strings.Join(same, " AND "), "newKey": strings.Join(values, ", ")}
}
