package lineage

import (
	"context"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Names reads what each object and column has been called. It uses nothing from after the period's
// end, so that the answer for a past day stays as it is.
func (r Reader) Names(ctx context.Context, period ledger.Period) (*Names, error) {
	f := r.newFetch(ctx, period)
	names := f.names()
	return names, f.err
}

func (f *fetch) names() *Names {
	read := func(query string) (changes []change, found bool) {
		found = f.each(query, func(row snowflake.Row) {
			c := change{Edge: readEdge(row), times: row.Int("TIMES"), seen: row.Time("SEEN"), left: row.Time("LEFT_BY")}
			changes = append(changes, c)
		})
		return changes, found
	}
	recorded, migrated := read(f.recordedSQL(f.changes.String()))
	if !migrated {
		recorded, _ = read(f.recordedSQL("(" + f.changesInEdgesSQL() + ")"))
		return newNames(recorded, nil)
	}
	implied, _ := read(f.impliedSQL())
	return newNames(recorded, implied)
}

// recordedSQL selects the renames and swaps that DDL records tell of, and the drops of what was renamed.
func (f *fetch) recordedSQL(changes string) string {
	return condensed(sqltext.Fill(`
		SELECT OBJECT_NAME AS SOURCE_NAME, NULL::VARCHAR AS SOURCE_COLUMN, DETAIL AS TARGET_NAME, NULL::VARCHAR AS TARGET_COLUMN,
		  DOMAIN, KIND, QUERY_ID, SEEN AS ARRIVED, SEEN, SEEN AS LEFT_BY
		FROM {changes}
		WHERE {known}
		  AND (KIND IN ('rename', 'swap') OR KIND = 'drop' AND OBJECT_NAME IN (SELECT DETAIL FROM {changes}))
		  AND COALESCE(CONTAINS(OBJECT_NAME, '.') OR DOMAIN = 'DATABASE', TRUE)`,
		sqltext.Parts{"changes": changes, "known": f.known("SEEN")}))
}

// impliedSQL finds the ids that turned up under a new name. An id had lost its old name by then, or
// sooner if another id was seen with it. The tables of a schema that DDL moved are left out, since
// there would be a row for each table and swap.
func (f *fetch) impliedSQL() string {
	return condensed(sqltext.Fill(`
		WITH KEYED AS (
		  SELECT DOMAIN, OBJECT_NAME, COLUMN_NAME, SEEN,
		    DOMAIN || OBJECT_ID || COALESCE('.' || COLUMN_ID, '') AS ID,
		    IFF(COLUMN_ID IS NULL, {object}, OBJECT_ID || '.' || REPLACE(COLUMN_NAME, '"', '')) AS PLACE
		  FROM ({uses})
		  WHERE OBJECT_ID IS NOT NULL
		), RENAMED AS (
		  SELECT ID FROM KEYED GROUP BY ID HAVING MIN(PLACE) <> MAX(PLACE)
		), STEPS AS (
		  SELECT DOMAIN, OBJECT_NAME, COLUMN_NAME, PLACE, SEEN,
		    LEAD(PLACE) OVER (PARTITION BY ID ORDER BY SEEN, PLACE) AS NEW_PLACE,
		    LEAD(OBJECT_NAME) OVER (PARTITION BY ID ORDER BY SEEN, PLACE) AS NEW_NAME,
		    LEAD(COLUMN_NAME) OVER (PARTITION BY ID ORDER BY SEEN, PLACE) AS NEW_COLUMN,
		    LEAD(SEEN) OVER (PARTITION BY ID ORDER BY SEEN, PLACE) AS ARRIVED,
		    LEAD(SEEN) OVER (PARTITION BY PLACE ORDER BY SEEN, ID) AS TAKEN
		  FROM KEYED
		  WHERE PLACE IN (SELECT PLACE FROM KEYED WHERE ID IN (SELECT ID FROM RENAMED))
		), CONTAINERS AS (
		  SELECT OBJECT_NAME AS OLD_SCHEMA, DETAIL AS NEW_SCHEMA, MIN(SEEN) AS FIRST_MOVED, MAX(SEEN) AS LAST_MOVED
		  FROM {changes}
		  WHERE DOMAIN = 'SCHEMA' AND {known}
		  GROUP BY 1, 2
		)
		SELECT OBJECT_NAME AS SOURCE_NAME, COLUMN_NAME AS SOURCE_COLUMN, NEW_NAME AS TARGET_NAME, NEW_COLUMN AS TARGET_COLUMN,
		  DOMAIN, 'rename' AS KIND, NULL::VARCHAR AS QUERY_ID, ARRIVED, SEEN, LEAST(ARRIVED, COALESCE(TAKEN, ARRIVED)) AS LEFT_BY
		FROM STEPS
		LEFT JOIN CONTAINERS ON OLD_SCHEMA = SPLIT_PART(PLACE, '.', 1) || '.' || SPLIT_PART(PLACE, '.', 2)
		  AND NEW_SCHEMA = SPLIT_PART(NEW_PLACE, '.', 1) || '.' || SPLIT_PART(NEW_PLACE, '.', 2)
		WHERE NEW_PLACE <> PLACE AND ARRIVED > SEEN
		  AND NOT COALESCE(SPLIT_PART(PLACE, '.', 3) = SPLIT_PART(NEW_PLACE, '.', 3) AND FIRST_MOVED < ARRIVED AND LAST_MOVED >= SEEN, FALSE)`,
		sqltext.Parts{"uses": f.nameUsesSQL(), "object": Unquoted("OBJECT_NAME"), "changes": f.changes, "known": f.known("SEEN")}))
}

// condensed selects a row for each change. Changes that are routine between the same two names share one row.
func condensed(changes string) string {
	return sqltext.Fill(`
		SELECT {names}, KIND, MAX(DOMAIN) AS SOURCE_DOMAIN, MAX(DOMAIN) AS TARGET_DOMAIN,
		  MIN(ARRIVED) AS EARLIEST, MAX(ARRIVED) AS LATEST, MAX_BY(QUERY_ID, ARRIVED) AS EXAMPLE,
		  COUNT(DISTINCT ARRIVED) AS TIMES, MIN(SEEN) AS SEEN, MIN(LEFT_BY) AS LEFT_BY
		FROM (
		  SELECT c.*, IFF(COUNT(*) OVER (PARTITION BY {names}, KIND) < {routine}, ARRIVED, NULL) AS OCCASION
		  FROM (
		{changes}
		  ) c
		)
		GROUP BY {names}, KIND, OCCASION
		ORDER BY 1, 2, 3, 4`,
		sqltext.Parts{"names": "SOURCE_NAME, SOURCE_COLUMN, TARGET_NAME, TARGET_COLUMN", "changes": changes, "routine": routine})
}
