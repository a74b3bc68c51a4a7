package lineage

import (
	"context"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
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
