package lineage

import "firn/shared/sqltext"

// The kinds of row in CHANGES, besides Rename and Swap.
const (
	drop         Kind = "drop"
	shareAltered Kind = "share"
)

// Property is the SQL for a property of a DDL record. Snowflake used to wrap each in {"value": …},
// and since 2026 gives some bare, so an archive holds both forms.
func Property(record, name string) string {
	return sqltext.Fill("COALESCE({record}:properties:{name}:value, {record}:properties:{name})",
		sqltext.Parts{"record": record, "name": name})
}

// recordsSQL takes apart each DDL record. One is UNREADABLE if it may be a rename or a swap, but lacks
// a name where firn looks for it, or if its columns come in neither known form.
func recordsSQL(rows sqltext.Name) string {
	return sqltext.Fill(`
		SELECT r.*,
		  FOLLOWED AND OPERATION = 'ALTER' AS MAY_MOVE,
		  FOLLOWED AND COALESCE(
		    OBJECT_NAME IS NULL AND NOT CUT AND OPERATION = 'ALTER'
		    OR OPERATION IN ('RENAME', 'SWAP')
		    OR OPERATION = 'ALTER' AND NEW_NAME IS NULL AND SWAPPED IS NULL
		      AND REGEXP_LIKE({keys}, '.*"(OBJECTNAME"|NAME"|NEW[A-Z_]*NAME|RENAME|SWAP).*')
		    OR OPERATION = 'ALTER' AND NOT IS_OBJECT(PROPERTIES) AND TO_JSON(PROPERTIES) NOT IN ('[]', 'null')
		    OR TYPEOF(PROPERTIES:columns) NOT IN ('OBJECT', 'ARRAY', 'NULL_VALUE') AND NOT CUT, FALSE) AS UNREADABLE
		FROM (
		  SELECT QUERY_ID, SEEN, DDL:properties AS PROPERTIES, {name} AS OBJECT_NAME, {id} AS OBJECT_ID, {domain} AS DOMAIN,
		    COALESCE(UPPER(DDL:operationType::VARCHAR), 'ALTER') AS OPERATION,
		    NULLIF(AS_VARCHAR({newName}), '') AS NEW_NAME,
		    NULLIF(AS_VARCHAR({swapped}), '') AS SWAPPED,
		    COALESCE({domain}, '') NOT IN ('USER', 'ROLE', 'DATABASE ROLE', 'WAREHOUSE', 'SHARE') AS FOLLOWED,
		    COALESCE('TRUNCATED' IN (AS_VARCHAR(DDL:properties:columns), AS_VARCHAR(DDL:objectName)), FALSE) AS CUT
		  FROM {rows}
		  WHERE TO_JSON(DDL) NOT IN ('null', '{}', '[]')
		) r`, sqltext.Parts{
		"rows":    rows,
		"name":    usable(nameOf("DDL")),
		"id":      ID("DDL:objectId"),
		"domain":  domainOf("DDL"),
		"newName": Property("DDL", "objectName"),
		"swapped": Property("DDL", "swapTargetName"),
		"keys":    "UPPER(TO_JSON(OBJECT_KEYS(IFF(IS_OBJECT(PROPERTIES), PROPERTIES, NULL))))",
	})
}

// changesSQL gives a row for each rename, drop and change to a share. A swap gives both directions,
// since Snowflake's row for the other one may be late.
func changesSQL(records sqltext.Name) string {
	return sqltext.Fill(`
		SELECT * FROM (
		  SELECT 'rename' AS KIND, DOMAIN, OBJECT_NAME, NEW_NAME AS DETAIL, SEEN, QUERY_ID FROM {records} WHERE MAY_MOVE
		  UNION SELECT 'swap', DOMAIN, OBJECT_NAME, SWAPPED, SEEN, QUERY_ID FROM {records} WHERE MAY_MOVE
		  UNION SELECT 'swap', DOMAIN, SWAPPED, OBJECT_NAME, SEEN, QUERY_ID FROM {records} WHERE MAY_MOVE
		  UNION SELECT 'drop', DOMAIN, OBJECT_NAME, '', SEEN, QUERY_ID FROM {records} WHERE OPERATION = 'DROP' AND FOLLOWED
		  UNION SELECT 'share', DOMAIN, OBJECT_NAME,
		    TO_JSON(OBJECT_CONSTRUCT('operation', OPERATION, 'properties', PROPERTIES)), SEEN, QUERY_ID
		  FROM {records} WHERE DOMAIN = 'SHARE' AND OPERATION NOT IN ('DESCRIBE', 'SHOW')
		)
		WHERE OBJECT_NAME <> DETAIL`, sqltext.Parts{"records": records})
}

// changesInEdgesSQL selects, in the shape of CHANGES, the renames and swaps that version 1 kept as edges.
// It keeps those whose records have since left the archive.
func (t tables) changesInEdgesSQL() string {
	return sqltext.Fill(`
		SELECT KIND, SOURCE_DOMAIN AS DOMAIN, SOURCE_NAME AS OBJECT_NAME, TARGET_NAME AS DETAIL, LAST_SEEN AS SEEN, QUERY_ID
		FROM {edgeDays} WHERE KIND IN ('rename', 'swap')
		UNION ALL
		SELECT KIND, SOURCE_DOMAIN, SOURCE_NAME, TARGET_NAME, FIRST_SEEN, NULL
		FROM {edgeDays} WHERE KIND IN ('rename', 'swap') AND FIRST_SEEN < LAST_SEEN`, sqltext.Parts{"edgeDays": t.edgeDays})
}

// addChangesSQL adds the changes that are not there yet.
func (t tables) addChangesSQL(changes string) string {
	return sqltext.Fill(`
		MERGE INTO {table} t USING (
		  SELECT {key}, MAX(QUERY_ID) AS QUERY_ID
		  FROM (
		{changes}
		  )
		  GROUP BY {key}
		) s ON {sameKey}
		WHEN NOT MATCHED THEN INSERT ({key}, QUERY_ID) VALUES ({newKey}, s.QUERY_ID)`,
		mergeKey("KIND, DOMAIN, OBJECT_NAME, DETAIL, SEEN").With(sqltext.Parts{"table": t.changes, "changes": changes}))
}
