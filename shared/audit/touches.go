package audit

import (
	"strings"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

var accessHistory = source{"ACCESS_HISTORY", "QUERY_ID QUERY_START_TIME:TIMESTAMP_LTZ USER_NAME " +
	"DIRECT_OBJECTS_ACCESSED:ARRAY BASE_OBJECTS_ACCESSED:ARRAY OBJECTS_MODIFIED:ARRAY OBJECT_MODIFIED_BY_DDL:OBJECT"}

// touches has a row for each column of each object that a statement named, read underneath or
// wrote. Names lose their quotes, which Snowflake writes in some records and not in others.
var touches = cte("ELEMENTS", `
	SELECT QUERY_ID, QUERY_START_TIME, USER_NAME, 'named' AS SIDE, o.VALUE AS ELEMENT
	FROM ACCESS_HISTORY, LATERAL FLATTEN(INPUT => DIRECT_OBJECTS_ACCESSED) o
	UNION ALL
	SELECT QUERY_ID, QUERY_START_TIME, USER_NAME, 'named', j.VALUE:node
	FROM ACCESS_HISTORY, LATERAL FLATTEN(INPUT => DIRECT_OBJECTS_ACCESSED) o,
	  LATERAL FLATTEN(INPUT => COALESCE(o.VALUE:joinObjects, o.VALUE:joinObject)) j
	UNION ALL
	SELECT QUERY_ID, QUERY_START_TIME, USER_NAME, 'base', o.VALUE
	FROM ACCESS_HISTORY, LATERAL FLATTEN(INPUT => BASE_OBJECTS_ACCESSED) o
	UNION ALL
	SELECT QUERY_ID, QUERY_START_TIME, USER_NAME, 'written', o.VALUE
	FROM ACCESS_HISTORY, LATERAL FLATTEN(INPUT => OBJECTS_MODIFIED) o`, nil) + ",\n" + cte("TOUCHES", `
	SELECT * FROM (
	  SELECT QUERY_ID, QUERY_START_TIME, USER_NAME, SIDE,
	    COALESCE({object}, ELEMENT:location::VARCHAR, ARRAY_TO_STRING(TO_ARRAY(ELEMENT:locations), ', ')) AS OBJECT_NAME,
	    CASE WHEN ELEMENT:objectName::VARCHAR IS NULL THEN 'LOCATION'
	      WHEN ELEMENT:stageKind::VARCHAR IS NOT NULL THEN 'STAGE'
	      ELSE REPLACE(UPPER(ELEMENT:objectDomain::VARCHAR), '_', ' ') END AS DOMAIN,
	    IFF({truncated}, NULL, NULLIF({column}, '')) AS COLUMN_NAME,
	    COALESCE({truncated}, ELEMENT:columns IS NULL OR NOT IS_ARRAY(ELEMENT:columns)) AS COLUMNS_UNKNOWN,
	    {objectID} AS OBJECT_ID,
	    {columnID} AS COLUMN_ID
	  FROM ELEMENTS, LATERAL FLATTEN(INPUT => ELEMENT:columns, OUTER => TRUE) c
	)
	WHERE OBJECT_NAME NOT IN ('', 'TRUNCATED')`, sqltext.Parts{
	"object":    lineage.Unquoted("ELEMENT:objectName::VARCHAR"),
	"column":    unquoted("c.VALUE:columnName"),
	"truncated": truncatedColumn,
	"objectID":  lineage.ID("ELEMENT:objectId"),
	"columnID":  lineage.ID("c.VALUE:columnId"),
})

// A real column can be called TRUNCATED, but its id is not -1.
const truncatedColumn = "c.VALUE:columnName::VARCHAR = 'TRUNCATED' AND COALESCE(c.VALUE:columnId::VARCHAR, '-1') = '-1'"

// statementKey identifies a statement. SWAP has two rows, and a row typed in by hand may have no id.
const statementKey = "QUERY_ID, QUERY_START_TIME, USER_NAME"

// altered has a row for each object that DDL changed. A rename changes both its names.
var altered = cte("ALTERED", `
	SELECT {statement}, UPPER(OBJECT_MODIFIED_BY_DDL:operationType::VARCHAR) AS OPERATION,
	  REPLACE(UPPER(OBJECT_MODIFIED_BY_DDL:objectDomain::VARCHAR), '_', ' ') AS DOMAIN,
	  {object} AS OBJECT_NAME,
	  {newName} AS RENAMED_TO,
	  {swapTarget} AS SWAPPED_WITH,
	  OBJECT_MODIFIED_BY_DDL:properties:columns AS CHANGED_COLUMNS
	FROM ACCESS_HISTORY
	WHERE OBJECT_MODIFIED_BY_DDL:objectName::VARCHAR <> 'TRUNCATED'
	  AND COALESCE(UPPER(OBJECT_MODIFIED_BY_DDL:operationType::VARCHAR), '') NOT IN ('DESCRIBE', 'SHOW', 'GRANT', 'REVOKE')`,
	sqltext.Parts{
		"statement":  statementKey,
		"object":     lineage.Unquoted("OBJECT_MODIFIED_BY_DDL:objectName::VARCHAR"),
		"newName":    namedBy("objectName"),
		"swapTarget": namedBy("swapTargetName"),
	})

// namedBy reads the name in a property of a DDL record.
func namedBy(property string) string {
	return lineage.Unquoted("AS_VARCHAR(" + lineage.Property("OBJECT_MODIFIED_BY_DDL", property) + ")")
}

// dotted writes a name as TOUCHES has it.
func dotted(parts ...sqltext.Ident) string {
	var texts []string
	for _, part := range parts {
		if part != "" {
			texts = append(texts, withoutQuotes(string(part)))
		}
	}
	return strings.Join(texts, ".")
}

func objectOf(path config.Path) string {
	return literal(dotted(path.Name.DB, path.Name.Schema, path.Name.Object))
}
