package lineage

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// accessSQL derives a step of ACCESS_HISTORY. The archive is read once, and the
// JSON is taken apart before the transaction, since temporary tables are DDL. No
// expression casts to anything but text, so no row can fail it.
func (d deriver) accessSQL(s step, columns []sqltext.Column) (prepare, writes []string) {
	rows, objects, sightings := d.schema.With("_ROWS"), d.schema.With("_OBJECTS"), d.schema.With("_SIGHTINGS")
	temporary := func(table sqltext.Name, query string) string {
		return fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s AS\n%s", table, query)
	}
	get := func(name sqltext.Ident, as sqltext.Kind) string { return pick(columns, name, as) }
	// firn's own users would add only their working tables, and count as readers of all that they check.
	own := sqltext.List(config.Functions(), func(f config.Function) string { return sqltext.Literal(string(d.env.Role(f))) })

	// N ties a row's reads to its writes. QUERY_ID would not: it need not be unique, or set.
	prepare = []string{
		temporary(rows, fmt.Sprintf(`SELECT ROW_NUMBER() OVER (ORDER BY NULL) AS N, %s AS QUERY_ID, %s AS SEEN, %s AS USER_NAME,
  %s AS DIRECT, %s AS BASE, %s AS MODIFIED, %s AS DDL
FROM %s WHERE %s AND COALESCE(%[3]s, '') NOT IN (%[10]s)`,
			get("QUERY_ID", sqltext.Varchar), get("QUERY_START_TIME", sqltext.TimestampLTZ), get("USER_NAME", sqltext.Varchar),
			get("DIRECT_OBJECTS_ACCESSED", sqltext.Variant), get("BASE_OBJECTS_ACCESSED", sqltext.Variant),
			get("OBJECTS_MODIFIED", sqltext.Variant), get("OBJECT_MODIFIED_BY_DDL", sqltext.Variant), d.view.Table, s.where(), own)),
		temporary(objects, objectsSQL(rows)),
		temporary(sightings, sightingsSQL(rows, objects)),
	}
	return prepare, []string{
		mergeSQL(d.edges, edgeKey, sightings.String()),
		mergeSQL(d.edgeDays, edgeKey+", SEEN_ON", sightings.String()),
		mergeSQL(d.reads, "OBJECT_NAME, COLUMN_NAME, USER_NAME, SEEN_ON", fmt.Sprintf(
			"(SELECT OBJECT_NAME, COLUMN_NAME, USER_NAME, SEEN::DATE AS SEEN_ON, SIDE, SEEN, QUERY_ID FROM %s WHERE SIDE <> 'modified' AND OBJECT_NAME IS NOT NULL)", objects)),
		fmt.Sprintf(`MERGE INTO %s t USING (
  SELECT QUERY_ID, SEEN, FLAW FROM %s WHERE FLAW IS NOT NULL
  UNION SELECT QUERY_ID, SEEN, 'truncated' FROM %s WHERE AS_VARCHAR(DDL:properties:columns) = 'TRUNCATED'
) s ON EQUAL_NULL(t.QUERY_ID, s.QUERY_ID) AND EQUAL_NULL(t.QUERY_START_TIME, s.SEEN) AND t.REASON = s.FLAW
WHEN NOT MATCHED THEN INSERT (QUERY_ID, QUERY_START_TIME, REASON) VALUES (s.QUERY_ID, s.SEEN, s.FLAW)`, d.unknowns, objects, rows),
	}
}

// pick reads a column that exclude may have left out, or an adopted table holds as text.
func pick(columns []sqltext.Column, name sqltext.Ident, as sqltext.Kind) string {
	i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return c.Name == name })
	switch {
	case i < 0:
		return "NULL::" + string(as)
	case as == sqltext.Variant && columns[i].Type.Kind != sqltext.Array && columns[i].Type.Kind != sqltext.Object:
		return fmt.Sprintf("COALESCE(TRY_PARSE_JSON(AS_VARCHAR(%[1]s::VARIANT)), %[1]s::VARIANT)", name)
	default:
		return fmt.Sprintf("%s::%s", name, as)
	}
}

// objectsSQL gives a row for each column of each object that a statement read or
// wrote. A FLAW says that Snowflake cut the entry short, or that it names nothing.
func objectsSQL(rows sqltext.Name) string {
	return fmt.Sprintf(`WITH LISTED AS (
  SELECT N, QUERY_ID, SEEN, USER_NAME, 'direct' AS SIDE, e.VALUE AS ELEMENT FROM %[1]s r, LATERAL FLATTEN(INPUT => r.DIRECT) e
  UNION ALL SELECT N, QUERY_ID, SEEN, USER_NAME, 'base', e.VALUE FROM %[1]s r, LATERAL FLATTEN(INPUT => r.BASE) e
  UNION ALL SELECT N, QUERY_ID, SEEN, USER_NAME, 'modified', e.VALUE FROM %[1]s r, LATERAL FLATTEN(INPUT => r.MODIFIED) e
), ELEMENTS AS (
  SELECT * FROM LISTED WHERE NOT COALESCE(ARRAY_SIZE(ELEMENT:locations) > 0, FALSE)
  UNION ALL SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, OBJECT_CONSTRUCT('location', p.VALUE)::VARIANT
    FROM LISTED l, LATERAL FLATTEN(INPUT => l.ELEMENT:locations) p
  UNION ALL SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, j.VALUE:node
    FROM LISTED l, LATERAL FLATTEN(INPUT => COALESCE(l.ELEMENT:joinObjects, l.ELEMENT:joinObject)) j WHERE j.VALUE:node IS NOT NULL
), CELLS AS (
  SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, %[2]s AS GIVEN_NAME, %[3]s AS DOMAIN, c.VALUE AS CELL,
    COALESCE(AS_VARCHAR(c.VALUE:columnName) = 'TRUNCATED' AND COALESCE(c.VALUE:columnId::VARCHAR, '-1') = '-1'
      OR AS_VARCHAR(e.ELEMENT:columns) = 'TRUNCATED', FALSE) AS CUT
  FROM ELEMENTS e, LATERAL FLATTEN(INPUT => e.ELEMENT:columns, OUTER => TRUE) c
)
SELECT N, QUERY_ID, SEEN, USER_NAME, SIDE, DOMAIN, CELL, %[4]s AS OBJECT_NAME, IFF(CUT, NULL, %[5]s) AS COLUMN_NAME,
  CASE WHEN CUT OR GIVEN_NAME = 'TRUNCATED' THEN 'truncated' WHEN GIVEN_NAME IS NULL THEN 'unreadable' END AS FLAW
FROM CELLS`, rows, nameOf("e.ELEMENT"), domainOf("e.ELEMENT"), usable("GIVEN_NAME"), columnOf("CELL"))
}

// sightingsSQL gives a row for each edge of each statement. Whatever a statement
// read leads to whatever it wrote, which takes in filters, joins and stages: the
// columns' own sources name none of those.
func sightingsSQL(rows, objects sqltext.Name) string {
	sources := func(side string) string {
		return fmt.Sprintf(`SELECT QUERY_ID, SEEN, '%[1]s' AS SIDE, %[2]s AS SOURCE_NAME, %[3]s AS SOURCE_COLUMN, %[4]s AS SOURCE_DOMAIN,
    OBJECT_NAME AS TARGET_NAME, COLUMN_NAME AS TARGET_COLUMN, DOMAIN AS TARGET_DOMAIN
  FROM WRITTEN w, LATERAL FLATTEN(INPUT => COALESCE(w.CELL:%[1]sSources, w.CELL:%[1]sSourceColumns)) s`,
			side, usable(nameOf("s.VALUE")), columnOf("s.VALUE"), domainOf("s.VALUE"))
	}
	// A swap has a row for each direction, but one of them may be late.
	return fmt.Sprintf(`WITH WRITTEN AS (
  SELECT * FROM %[2]s WHERE SIDE = 'modified' AND OBJECT_NAME IS NOT NULL
), PAIRS AS (
  %[3]s
  UNION ALL %[4]s
  UNION ALL SELECT r.QUERY_ID, r.SEEN, r.SIDE, r.OBJECT_NAME, r.COLUMN_NAME, r.DOMAIN, w.OBJECT_NAME, NULL, w.DOMAIN
  FROM %[2]s r JOIN (SELECT DISTINCT N, OBJECT_NAME, DOMAIN FROM WRITTEN) w ON w.N = r.N WHERE r.SIDE <> 'modified'
), MOVES AS (
  SELECT QUERY_ID, SEEN, %[5]s AS OLD_NAME, %[6]s AS DOMAIN,
    AS_VARCHAR(DDL:properties:objectName:value) AS NEW_NAME, AS_VARCHAR(DDL:properties:swapTargetName:value) AS SWAPPED
  FROM %[1]s WHERE COALESCE(UPPER(DDL:operationType::VARCHAR), 'ALTER') = 'ALTER'
    AND COALESCE(%[6]s, '') NOT IN ('USER', 'ROLE', 'DATABASE ROLE', 'WAREHOUSE')
), SIGHTINGS AS (
  SELECT *, 'write' AS KIND FROM PAIRS WHERE COALESCE(SOURCE_COLUMN, TARGET_COLUMN) IS NOT NULL
  UNION ALL SELECT QUERY_ID, SEEN, SIDE, SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, 'write' FROM PAIRS
  UNION ALL SELECT QUERY_ID, SEEN, 'direct', OLD_NAME, NULL, DOMAIN, NEW_NAME, NULL, DOMAIN, 'rename' FROM MOVES
  UNION ALL SELECT QUERY_ID, SEEN, 'direct', OLD_NAME, NULL, DOMAIN, SWAPPED, NULL, DOMAIN, 'swap' FROM MOVES
  UNION ALL SELECT QUERY_ID, SEEN, 'direct', SWAPPED, NULL, DOMAIN, OLD_NAME, NULL, DOMAIN, 'swap' FROM MOVES
)
SELECT *, SEEN::DATE AS SEEN_ON FROM SIGHTINGS
WHERE SOURCE_NAME <> '' AND TARGET_NAME <> '' AND (SOURCE_NAME <> TARGET_NAME OR SOURCE_COLUMN <> TARGET_COLUMN)`,
		rows, objects, sources("direct"), sources("base"), usable(nameOf("DDL")), domainOf("DDL"))
}

func nameOf(element string) string {
	return fmt.Sprintf("COALESCE(NULLIF(AS_VARCHAR(%[1]s:objectName), ''), NULLIF(AS_VARCHAR(%[1]s:location), ''))", element)
}

// usable drops the names that stand for no object: the mark of truncation, and
// the hidden view behind a stream.
func usable(name string) string {
	return fmt.Sprintf("IFF(%[1]s = 'TRUNCATED' OR CONTAINS(%[1]s, '$SYS_VIEW_'), NULL, %[1]s)", name)
}

func columnOf(element string) string {
	return fmt.Sprintf("NULLIF(%s:columnName::VARCHAR, '')", element)
}

func domainOf(element string) string {
	return fmt.Sprintf("COALESCE(%[2]s, CASE WHEN %[1]s:location IS NOT NULL THEN '%[3]s' WHEN %[1]s:stageKind IS NOT NULL THEN '%[4]s' END)",
		element, oneSpelling(element+":objectDomain::VARCHAR"), locationDomain, stageDomain)
}

// oneSpelling evens out DYNAMIC_TABLE, DYNAMIC TABLE and Dynamic table.
func oneSpelling(domain string) string { return fmt.Sprintf("UPPER(REPLACE(%s, '_', ' '))", domain) }

// mergeSQL folds sightings into a table that has a row for each key. It keeps only
// minima and maxima, so a sighting may come late, or twice. Its time may be NULL.
func mergeSQL(table sqltext.Name, key, sightings string) string {
	columns := key + ", IS_DIRECT, IS_BASE, FIRST_SEEN, LAST_SEEN, QUERY_ID"
	return fmt.Sprintf(`MERGE INTO %[1]s t USING (
  SELECT %[2]s, BOOLOR_AGG(SIDE = 'direct') AS IS_DIRECT, BOOLOR_AGG(SIDE = 'base') AS IS_BASE,
    MIN(SEEN) AS FIRST_SEEN, MAX(SEEN) AS LAST_SEEN, COALESCE(MAX_BY(QUERY_ID, SEEN), MAX(QUERY_ID)) AS EXAMPLE
  FROM %[3]s GROUP BY %[2]s
) s ON %[4]s
WHEN MATCHED THEN UPDATE SET IS_DIRECT = (t.IS_DIRECT OR s.IS_DIRECT), IS_BASE = (t.IS_BASE OR s.IS_BASE),
  FIRST_SEEN = COALESCE(LEAST(t.FIRST_SEEN, s.FIRST_SEEN), t.FIRST_SEEN, s.FIRST_SEEN),
  LAST_SEEN = COALESCE(GREATEST(t.LAST_SEEN, s.LAST_SEEN), t.LAST_SEEN, s.LAST_SEEN),
  QUERY_ID = IFF(t.LAST_SEEN IS NULL OR s.LAST_SEEN > t.LAST_SEEN, s.EXAMPLE, t.QUERY_ID)
WHEN NOT MATCHED THEN INSERT (%[5]s) VALUES (%[6]s, s.IS_DIRECT, s.IS_BASE, s.FIRST_SEEN, s.LAST_SEEN, s.EXAMPLE)`,
		table, key, sightings, each(key, "EQUAL_NULL(t.#, s.#)", " AND "), columns, each(key, "s.#", ", "))
}

// each writes a pattern for each column of a list, with # for its name.
func each(columns, pattern, separator string) string {
	var parts []string
	for name := range strings.SplitSeq(columns, ", ") {
		parts = append(parts, strings.ReplaceAll(pattern, "#", name))
	}
	return strings.Join(parts, separator)
}
