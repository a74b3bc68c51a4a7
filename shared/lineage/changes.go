package lineage

import (
	"context"
	"strings"
	"time"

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
			c := change{Edge: edgeIn(row), times: row.Int("TIMES"), seen: row.Time("SEEN"), left: row.Time("LEFT_BY")}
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
		  FROM ({sightings})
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
		sqltext.Parts{"sightings": f.sightingsSQL(), "object": Unquoted("OBJECT_NAME"), "changes": f.changes, "known": f.known("SEEN")}))
}

// condensed gives changes a row each, and those that are routine between two names one for all.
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

// sightingsSQL selects the times at which a name is known to have been in use, with its ids if those are
// known. A state view counts only when it first gives a name, since it may lag behind a later rename.
func (f *fetch) sightingsSQL() string {
	queries := []string{sqltext.Fill(`
		SELECT DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, FIRST_SEEN AS SEEN FROM {names}
		UNION ALL
		SELECT DOMAIN, OBJECT_ID, COLUMN_ID, OBJECT_NAME, COLUMN_NAME, LAST_SEEN FROM {names} WHERE LAST_SEEN > FIRST_SEEN`,
		sqltext.Parts{"names": f.sightings})}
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
		{sightings}
		)
		WHERE OBJECT_NAME IS NOT NULL AND SEEN IS NOT NULL AND {known}`,
		sqltext.Parts{"sightings": strings.Join(queries, "\nUNION ALL\n"), "known": f.known("SEEN")})
}

// Holder returns the current name of what a name means: what has it at the period's end or, if
// nothing does, what had it last.
func (r Reader) Holder(ctx context.Context, names *Names, ref Ref, period ledger.Period) (Ref, error) {
	f := r.newFetch(ctx, period)
	holder, _ := f.holder(names, ref)
	return holder, f.err
}

// holder also returns a time at which that thing had the name.
func (f *fetch) holder(names *Names, ref Ref) (_ Ref, at time.Time) {
	at = names.lastHeld(ref)
	if names.next(ref, at) == nil {
		return ref, at
	}

	// The name was given up, but something new may have been created under it.
	query := sqltext.Fill(`
		SELECT MAX(SEEN) AS OBJECT_SEEN, MAX(IFF(REPLACE(COLUMN_NAME, '"', '') = {column}, SEEN, NULL)) AS COLUMN_SEEN
		FROM ({sightings})
		WHERE STARTSWITH({name} || '.', {object})`, sqltext.Parts{
		"sightings": f.sightingsSQL(),
		"name":      Unquoted("OBJECT_NAME"),
		"object":    sqltext.Literal(withoutQuotes(ref.Object) + "."),
		"column":    sqltext.Literal(withoutQuotes(ref.Column)),
	})
	objectAt := names.lastHeld(ref.whole())
	f.each(query, func(row snowflake.Row) {
		objectAt = later(objectAt, row.Time("OBJECT_SEEN"))
		at = later(at, row.Time("COLUMN_SEEN"))
	})
	if ref.Column == "" || names.Current(ref, at).Object != names.Current(ref.whole(), objectAt).Object {
		at = objectAt
	}
	return names.Current(ref, at), at
}
