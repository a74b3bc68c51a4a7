package lineage

import (
	"fmt"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// accessSQL derives a step of ACCESS_HISTORY. The archive is read once, and the
// JSON is taken apart before the transaction, since temporary tables are DDL. No
// expression casts to anything but text, so no row can fail it.
func (d deriver) accessSQL(s step, columns []sqltext.Column) (prepare, writes []string) {
	rows, objects, sightings := d.schema.With("_ROWS"), d.schema.With("_OBJECTS"), d.schema.With("_SIGHTINGS")
	records := d.schema.With("_DDL")
	temporary := func(table sqltext.Name, query string) string {
		return fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s AS\n%s", table, query)
	}
	prepare = []string{
		temporary(rows, d.rowsSQL(s, columns)),
		temporary(objects, objectsSQL(rows)),
		temporary(records, recordsSQL(rows)),
		temporary(sightings, sightingsSQL(objects, records)),
	}

	parts := sqltext.Parts{"records": records, "objects": objects, "unknowns": d.unknowns}
	reads := sqltext.Fill(`
		(SELECT OBJECT_NAME, COLUMN_NAME, USER_NAME, SEEN::DATE AS SEEN_ON, SIDE, SEEN, QUERY_ID
		 FROM {objects}
		 WHERE SIDE <> 'modified' AND OBJECT_NAME IS NOT NULL)`, parts)
	return prepare, []string{
		mergeSQL(d.edges, edgeKey, sightings.String()),
		mergeSQL(d.edgeDays, edgeKey+", SEEN_ON", sightings.String()),
		mergeSQL(d.reads, "OBJECT_NAME, COLUMN_NAME, USER_NAME, SEEN_ON", reads),
		d.addNamesSQL(objects, records),
		d.addChangesSQL(changesSQL(records)),
		sqltext.Fill(`
			MERGE INTO {unknowns} t USING (
			  SELECT QUERY_ID, SEEN, FLAW FROM {objects} WHERE FLAW IS NOT NULL
			  UNION
			  SELECT QUERY_ID, SEEN, 'truncated' FROM {records} WHERE CUT
			  UNION
			  SELECT QUERY_ID, SEEN, 'ddl' FROM {records} WHERE UNREADABLE
			) s ON EQUAL_NULL(t.QUERY_ID, s.QUERY_ID) AND EQUAL_NULL(t.QUERY_START_TIME, s.SEEN) AND t.REASON = s.FLAW
			WHEN NOT MATCHED THEN INSERT (QUERY_ID, QUERY_START_TIME, REASON) VALUES (s.QUERY_ID, s.SEEN, s.FLAW)`, parts),
	}
}

// rowsSQL selects a step's rows. N ties a row's reads to its writes, since QUERY_ID may be
// repeated or NULL. firn's own users are left out: they would add only their working
// tables, and count as readers of all that they check.
func (d deriver) rowsSQL(s step, columns []sqltext.Column) string {
	return sqltext.Fill(`
		SELECT ROW_NUMBER() OVER (ORDER BY NULL) AS N, {id} AS QUERY_ID, {time} AS SEEN, {user} AS USER_NAME,
		  {direct} AS DIRECT, {base} AS BASE, {modified} AS MODIFIED, {ddl} AS DDL
		FROM {archive}
		WHERE {inStep} AND COALESCE({user}, '') NOT IN ({firnUsers})`, sqltext.Parts{
		"archive":   d.view.Table,
		"inStep":    s.where(),
		"id":        pick(columns, "QUERY_ID", sqltext.Varchar),
		"time":      pick(columns, "QUERY_START_TIME", sqltext.TimestampLTZ),
		"user":      pick(columns, "USER_NAME", sqltext.Varchar),
		"direct":    pick(columns, "DIRECT_OBJECTS_ACCESSED", sqltext.Variant),
		"base":      pick(columns, "BASE_OBJECTS_ACCESSED", sqltext.Variant),
		"modified":  pick(columns, "OBJECTS_MODIFIED", sqltext.Variant),
		"ddl":       pick(columns, "OBJECT_MODIFIED_BY_DDL", sqltext.Variant),
		"firnUsers": sqltext.List(config.Functions(), func(f config.Function) string { return sqltext.Literal(string(d.env.Role(f))) }),
	})
}

// objectsSQL gives a row for each column of each object that a statement read or
// wrote. A FLAW says that Snowflake cut the entry short, or that it names nothing.
func objectsSQL(rows sqltext.Name) string {
	return sqltext.Fill(`
		WITH LISTED AS (
		  SELECT N, QUERY_ID, SEEN, USER_NAME, 'direct' AS SIDE, e.VALUE AS ELEMENT
		  FROM {rows} r, LATERAL FLATTEN(INPUT => r.DIRECT) e
		  UNION ALL
		  SELECT N, QUERY_ID, SEEN, USER_NAME, 'base', e.VALUE
		  FROM {rows} r, LATERAL FLATTEN(INPUT => r.BASE) e
		  UNION ALL
		  SELECT N, QUERY_ID, SEEN, USER_NAME, 'modified', e.VALUE
		  FROM {rows} r, LATERAL FLATTEN(INPUT => r.MODIFIED) e
		), ELEMENTS AS (
		  SELECT * FROM LISTED WHERE NOT COALESCE(ARRAY_SIZE(ELEMENT:locations) > 0, FALSE)
		  UNION ALL
		  SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, OBJECT_CONSTRUCT('location', p.VALUE)::VARIANT
		  FROM LISTED l, LATERAL FLATTEN(INPUT => l.ELEMENT:locations) p
		  UNION ALL
		  SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, j.VALUE:node
		  FROM LISTED l, LATERAL FLATTEN(INPUT => COALESCE(l.ELEMENT:joinObjects, l.ELEMENT:joinObject)) j
		  WHERE j.VALUE:node IS NOT NULL
		), CELLS AS (
		  SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, {givenName} AS GIVEN_NAME, {domain} AS DOMAIN, c.VALUE AS CELL,
		    {objectID} AS OBJECT_ID,
		    {columnID} AS COLUMN_ID,
		    COALESCE(AS_VARCHAR(c.VALUE:columnName) = 'TRUNCATED' AND COALESCE(c.VALUE:columnId::VARCHAR, '-1') = '-1'
		      OR AS_VARCHAR(e.ELEMENT:columns) = 'TRUNCATED', FALSE) AS CUT
		  FROM ELEMENTS e, LATERAL FLATTEN(INPUT => e.ELEMENT:columns, OUTER => TRUE) c
		)
		SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, DOMAIN, CELL, {object} AS OBJECT_NAME, IFF(CUT, NULL, {column}) AS COLUMN_NAME,
		  OBJECT_ID, COLUMN_ID, CASE WHEN CUT OR GIVEN_NAME = 'TRUNCATED' THEN 'truncated' WHEN GIVEN_NAME IS NULL THEN 'unreadable' END AS FLAW
		FROM CELLS`, sqltext.Parts{
		"rows":      rows,
		"givenName": nameOf("e.ELEMENT"),
		"domain":    domainOf("e.ELEMENT"),
		"objectID":  ID("e.ELEMENT:objectId"),
		"columnID":  ID("c.VALUE:columnId"),
		"object":    usable("GIVEN_NAME"),
		"column":    columnOf("CELL"),
	})
}

// sightingsSQL gives a row for each edge of each statement. Whatever a statement
// read leads to whatever it wrote, which takes in filters, joins and stages: the
// columns' own sources name none of those.
func sightingsSQL(objects, records sqltext.Name) string {
	return sqltext.Fill(`
		WITH WRITTEN AS (
		  SELECT * FROM {objects} WHERE SIDE = 'modified' AND OBJECT_NAME IS NOT NULL
		), PAIRS AS (
		  {directSources}
		  UNION ALL
		  {baseSources}
		  UNION ALL
		  SELECT r.QUERY_ID, r.SEEN, r.SIDE, r.OBJECT_NAME, r.COLUMN_NAME, r.DOMAIN, w.OBJECT_NAME, NULL, w.DOMAIN
		  FROM {objects} r
		  JOIN (SELECT DISTINCT N, OBJECT_NAME, DOMAIN FROM WRITTEN) w ON w.N = r.N
		  WHERE r.SIDE <> 'modified'
		), MOVES AS (
		{changes}
		), SIGHTINGS AS (
		  SELECT *, 'write' AS KIND FROM PAIRS WHERE COALESCE(SOURCE_COLUMN, TARGET_COLUMN) IS NOT NULL
		  UNION ALL SELECT QUERY_ID, SEEN, SIDE, SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, 'write' FROM PAIRS
		  UNION ALL SELECT QUERY_ID, SEEN, 'direct', OBJECT_NAME, NULL, DOMAIN, DETAIL, NULL, DOMAIN, KIND FROM MOVES
		    WHERE KIND IN ('rename', 'swap')
		)
		SELECT *, SEEN::DATE AS SEEN_ON
		FROM SIGHTINGS
		WHERE SOURCE_NAME <> '' AND TARGET_NAME <> '' AND (SOURCE_NAME <> TARGET_NAME OR SOURCE_COLUMN <> TARGET_COLUMN)`,
		sqltext.Parts{
			"changes":       changesSQL(records),
			"objects":       objects,
			"directSources": columnSourcesSQL("direct"),
			"baseSources":   columnSourcesSQL("base"),
		})
}

// columnSourcesSQL pairs each written column with its direct or its base sources.
func columnSourcesSQL(side string) string {
	return sqltext.Fill(`
		SELECT QUERY_ID, SEEN, '{side}' AS SIDE, {name} AS SOURCE_NAME, {column} AS SOURCE_COLUMN, {domain} AS SOURCE_DOMAIN,
		  OBJECT_NAME AS TARGET_NAME, COLUMN_NAME AS TARGET_COLUMN, DOMAIN AS TARGET_DOMAIN
		FROM WRITTEN w, LATERAL FLATTEN(INPUT => COALESCE(w.CELL:{side}Sources, w.CELL:{side}SourceColumns)) s`,
		sqltext.Parts{"side": side, "name": usable(nameOf("s.VALUE")), "column": columnOf("s.VALUE"), "domain": domainOf("s.VALUE")})
}

// mergeSQL folds sightings into a table that has a row for each key. It keeps only
// minima and maxima, so a sighting may come late, or twice. Its time may be NULL.
func mergeSQL(table sqltext.Name, key, sightings string) string {
	return sqltext.Fill(`
		MERGE INTO {table} t USING (
		  SELECT {key}, BOOLOR_AGG(SIDE = 'direct') AS IS_DIRECT, BOOLOR_AGG(SIDE = 'base') AS IS_BASE,
		    MIN(SEEN) AS FIRST_SEEN, MAX(SEEN) AS LAST_SEEN, COALESCE(MAX_BY(QUERY_ID, SEEN), MAX(QUERY_ID)) AS EXAMPLE
		  FROM {sightings}
		  GROUP BY {key}
		) s ON {sameKey}
		WHEN MATCHED THEN UPDATE SET
		  IS_DIRECT = (t.IS_DIRECT OR s.IS_DIRECT),
		  IS_BASE = (t.IS_BASE OR s.IS_BASE),
		  FIRST_SEEN = COALESCE(LEAST(t.FIRST_SEEN, s.FIRST_SEEN), t.FIRST_SEEN, s.FIRST_SEEN),
		  LAST_SEEN = COALESCE(GREATEST(t.LAST_SEEN, s.LAST_SEEN), t.LAST_SEEN, s.LAST_SEEN),
		  QUERY_ID = IFF(t.LAST_SEEN IS NULL OR s.LAST_SEEN > t.LAST_SEEN, s.EXAMPLE, t.QUERY_ID)
		WHEN NOT MATCHED THEN INSERT ({key}, IS_DIRECT, IS_BASE, FIRST_SEEN, LAST_SEEN, QUERY_ID)
		  VALUES ({newKey}, s.IS_DIRECT, s.IS_BASE, s.FIRST_SEEN, s.LAST_SEEN, s.EXAMPLE)`,
		mergeKey(key).With(sqltext.Parts{"table": table, "sightings": sightings}))
}
