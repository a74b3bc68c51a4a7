package lineage

import (
	"strings"

	"firn/shared/sqltext"
)

// listing is a state view that gives ids their names. Each field but view is SQL over its columns.
type listing struct {
	view                                     sqltext.Ident
	columns                                  string
	domain, id, name, columnID, column, live string
}

var listings = []listing{
	{
		view: "TABLES", columns: "TABLE_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE DELETED",
		domain: idDomain("UPPER(TABLE_TYPE)"), id: "TABLE_ID", name: tableName, columnID: "NULL", column: "NULL", live: "DELETED IS NULL",
	},
	{
		view: storageMetrics, columns: "ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME DELETED",
		domain: "'TABLE'", id: "ID", name: tableName, columnID: "NULL", column: "NULL", live: "COALESCE(UPPER(DELETED), '') <> 'TRUE'",
	},
	{
		view: "COLUMNS", columns: "TABLE_ID COLUMN_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME DELETED",
		domain: "'TABLE'", id: "TABLE_ID", name: tableName, columnID: "COLUMN_ID", column: "COLUMN_NAME", live: "DELETED IS NULL",
	},
	{
		view: "TAG_REFERENCES", columns: "OBJECT_ID COLUMN_ID OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME COLUMN_NAME DOMAIN OBJECT_DELETED",
		domain: "'TABLE'", id: "OBJECT_ID", name: fullName("OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME"),
		columnID: "COLUMN_ID", column: "COLUMN_NAME", live: "OBJECT_DELETED IS NULL AND UPPER(DOMAIN) IN ('TABLE', 'COLUMN')",
	},
}

var tableName = fullName("TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME")

// nameUsesSQL selects the times at which a name is known to have been in use, with its ids if those are
// known. A state view counts only when it first gives a name, since it may lag behind a later rename.
func (f *fetch) nameUsesSQL() string {
	queries := []string{sqltext.Fill(`
		SELECT DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, FIRST_SEEN AS SEEN FROM {names}
		UNION ALL
		SELECT DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, LAST_SEEN FROM {names} WHERE LAST_SEEN > FIRST_SEEN`,
		sqltext.Parts{"names": f.nameUses})}
	for _, l := range listings {
		rows, archived := f.archived(l.view, l.columns+" _VALID_FROM:TIMESTAMP_LTZ")
		if !archived {
			continue
		}
		queries = append(queries, sqltext.Fill(`
			SELECT DISTINCT ID_DOMAIN, ID, IFF(OF_COLUMN, PART_ID, NULL), FULL_NAME, IFF(OF_COLUMN, PART, NULL), _VALID_FROM
			FROM (
			  SELECT * FROM (
			    SELECT {domain} AS ID_DOMAIN, {id} AS ID, {columnID}::VARCHAR AS PART_ID, {column}::VARCHAR AS PART, _VALID_FROM,
			      {name} AS FULL_NAME
			    FROM {rows}
			    WHERE {live}
			  )
			  QUALIFY NOT EQUAL_NULL(FULL_NAME || COALESCE(PART, ''),
			    LAG(FULL_NAME || COALESCE(PART, '')) OVER (PARTITION BY ID, PART_ID ORDER BY _VALID_FROM))
			)
			JOIN (VALUES (FALSE), (TRUE)) levels (OF_COLUMN) ON NOT OF_COLUMN OR PART_ID IS NOT NULL`, sqltext.Parts{
			"rows": rows, "domain": l.domain, "id": ID(l.id), "name": l.name, "columnID": l.columnID, "column": l.column, "live": l.live,
		}))
	}
	return sqltext.Fill(`
		SELECT * FROM (
		{uses}
		)
		WHERE OBJECT_NAME IS NOT NULL AND SEEN IS NOT NULL AND {known}`,
		sqltext.Parts{"uses": strings.Join(queries, "\nUNION ALL\n"), "known": f.known("SEEN")})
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
			"table": t.nameUses, "objects": objects, "records": records, "domain": idDomain("DOMAIN"),
		}))
}
