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

// addNamesSQL notes, for each day, the names that were in use and the ids that had them.
func (t tables) addNamesSQL(objects, records sqltext.Name) string {
	return sqltext.Fill(`
		MERGE INTO {table} t USING (
		  SELECT {key}, MIN(SEEN) AS FIRST_SEEN, MAX(SEEN) AS LAST_SEEN
		  FROM (
		    SELECT {domain} AS DOMAIN, IFF({domain} IS NULL, NULL, OBJECT_ID) AS OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME,
		      SEEN::DATE AS SEEN_ON, SEEN
		    FROM (
		      SELECT DOMAIN, OBJECT_ID, NULL AS COLUMN_ID, OBJECT_NAME, NULL AS COLUMN_NAME, SEEN FROM {objects}
		      UNION ALL
		      SELECT DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, SEEN FROM {objects}
		      WHERE COLUMN_ID IS NOT NULL AND COLUMN_NAME IS NOT NULL
		      UNION ALL
		      SELECT DOMAIN, OBJECT_ID, NULL, OBJECT_NAME, NULL, SEEN FROM {records}
		      WHERE FOLLOWED AND (OPERATION IN ('CREATE', 'REPLACE', 'UNDROP') OR MAY_MOVE AND NEW_NAME IS NOT NULL)
		    )
		    WHERE OBJECT_NAME IS NOT NULL AND SEEN IS NOT NULL AND COALESCE(DOMAIN, '') <> 'LOCATION'
		  )
		  GROUP BY {key}
		) s ON {sameKey}
		WHEN MATCHED THEN UPDATE SET FIRST_SEEN = LEAST(t.FIRST_SEEN, s.FIRST_SEEN), LAST_SEEN = GREATEST(t.LAST_SEEN, s.LAST_SEEN)
		WHEN NOT MATCHED THEN INSERT ({key}, FIRST_SEEN, LAST_SEEN) VALUES ({newKey}, s.FIRST_SEEN, s.LAST_SEEN)`,
		mergeKey("DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, SEEN_ON").With(sqltext.Parts{
			"table": t.sightings, "objects": objects, "records": records, "domain": idDomain("DOMAIN"),
		}))
}
