package audit

import (
	"fmt"
	"strings"

	"slices"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The checks in this file look for reasons why an answer about one object may be incomplete.

// checkColumns names those who touched a column's table in a record that does not list the columns.
func (q *inquiry) checkColumns(target config.Path, history, side string) {
	if target.Column == "" {
		return
	}
	query := with(history, touches) + sqltext.Fill(`
		SELECT {users} AS WHO
		FROM (
		  SELECT {statement}
		  FROM TOUCHES
		  WHERE {side} AND OBJECT_NAME = {object}
		  GROUP BY 1, 2, 3
		  HAVING BOOLAND_AGG(COLUMNS_UNKNOWN))`, sqltext.Parts{
		"users": listed("COALESCE(USER_NAME, 'an unnamed user')"), "statement": statementKey, "side": side, "object": objectOf(target),
	})
	q.each(query, func(row snowflake.Row) {
		if !row.Null("WHO") {
			q.lacks("the columns are truncated or missing in statements on %s by %s: ask about the whole object to see them",
				target.Name.Display(), row.Text("WHO"))
		}
	})
}

var dependencies = source{"OBJECT_DEPENDENCIES", "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME " +
	"REFERENCED_OBJECT_DOMAIN REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME" + versions}

// checkOuterViews warns that ACCESS_HISTORY leaves out a view that lies between another view and its tables.
func (q *inquiry) checkOuterViews(target config.Path) {
	query := with(q.read(dependencies)) + sqltext.Fill(`
		SELECT {outerViews} AS OUTER_VIEWS
		FROM OBJECT_DEPENDENCIES
		WHERE {kind} IN ('VIEW', 'SECURE_VIEW')
		  AND COALESCE({vanished} > {since}, TRUE)
		  AND REPLACE(REFERENCED_DATABASE || '.' || REFERENCED_SCHEMA || '.' || REFERENCED_OBJECT_NAME, '"', '') = {object}`,
		sqltext.Parts{
			"outerViews": listed("REFERENCING_DATABASE || '.' || REFERENCING_SCHEMA || '.' || REFERENCING_OBJECT_NAME"),
			"kind":       kindOf("REFERENCED_OBJECT_DOMAIN"),
			"vanished":   vanished,
			"since":      sqltext.Literal(q.Period.Since),
			"object":     objectOf(target),
		})
	q.each(query, func(row snowflake.Row) {
		if !row.Null("OUTER_VIEWS") {
			q.lacks("Snowflake does not record reads of the view %s through what is built on it: ask about %s too",
				target.Name.Display(), row.Text("OUTER_VIEWS"))
		}
	})
}

// checkRenames tells of the other names under which an object's history stands. When a schema
// or database is renamed or swapped, Snowflake records only the container.
func (q *inquiry) checkRenames(target config.Path) {
	name := target.Name
	places := []string{dotted(name.DB), dotted(name.DB, name.Schema), dotted(name.DB, name.Schema, name.Object)}
	query := sqltext.Fill(`
		WITH MOVES AS (
		  SELECT * FROM {edges} WHERE KIND IN ('rename', 'swap') AND (CONTAINS(SOURCE_NAME, '.') OR SOURCE_DOMAIN = 'DATABASE')
		)
		SELECT OTHER, MAX(LAST_SEEN) AS LATEST
		FROM (
		  SELECT TARGET_NAME AS OTHER, LAST_SEEN FROM MOVES WHERE {oldName} IN ({places}) AND COALESCE(FIRST_SEEN <= {instant}, TRUE)
		  UNION ALL
		  SELECT SOURCE_NAME, LAST_SEEN FROM MOVES WHERE {newName} IN ({places}) AND COALESCE(LAST_SEEN >= {since}, TRUE)
		)
		GROUP BY 1
		ORDER BY 2 DESC, 1
		LIMIT 10`, sqltext.Parts{
		"edges":   q.derived("EDGES"),
		"oldName": objectName("SOURCE_NAME"),
		"newName": objectName("TARGET_NAME"),
		"places":  sqltext.List(places, literal),
		"instant": sqltext.Literal(q.instant()),
		"since":   sqltext.Literal(q.Period.Since),
	})
	q.eachDerived(query, func(row snowflake.Row) {
		other := sqltext.SplitPath(lineage.Canonical(row.Text("OTHER")))
		if own := sqltext.SplitPath(name.Display()); len(other) < len(own) {
			other = append(other, own[len(other):]...)
		}
		q.lacks("%s has also been called %s (last renamed or swapped %s): ask about that name too",
			name.Display(), strings.Join(other, "."), stamp(row.Time("LATEST")))
	})
}

// checkSpelling looks into an empty answer, whose name may be mistyped or in the wrong case.
func (q *inquiry) checkSpelling(target config.Path) {
	wanted := lineage.RefOf(target.Name, target.Column)
	spellings := q.spellings(target)
	switch {
	case slices.Contains(spellings, wanted):
	case len(spellings) > 0:
		q.lacks("the archive knows %s only in another case: ask about %s", wanted, spellings[0])
	default:
		q.noteUnlisted(target)
	}
}

// spellings lists the names that were read or written, and equal the target's in all but case.
func (q *inquiry) spellings(target config.Path) (refs []lineage.Ref) {
	alike := fmt.Sprintf("UPPER(%s) = UPPER(%s)", unquoted("OBJECT_NAME"), objectOf(target))
	column := "NULL"
	if target.Column != "" {
		column = unquoted("COLUMN_NAME")
		alike += fmt.Sprintf(" AND UPPER(%s) = UPPER(%s)", column, literal(dotted(target.Column)))
	}
	query := sqltext.Fill(`
		SELECT DISTINCT OBJECT_NAME, {column} AS SPELLED
		FROM (
		  SELECT OBJECT_NAME, COLUMN_NAME FROM {reads}
		  UNION ALL
		  SELECT TARGET_NAME, TARGET_COLUMN FROM {edges}
		)
		WHERE {alike}
		ORDER BY 1, 2`, sqltext.Parts{"reads": q.derived("READS"), "edges": q.derived("EDGES"), "column": column, "alike": alike})
	q.eachDerived(query, func(row snowflake.Row) {
		object := lineage.Canonical(row.Text("OBJECT_NAME"))
		refs = append(refs, lineage.Ref{Object: object, Column: sqltext.Ident(row.Text("SPELLED")).Display()})
	})
	return refs
}

// noteUnlisted tells if TABLES or COLUMNS has rows, and none for the target.
func (q *inquiry) noteUnlisted(target config.Path) {
	listing := source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"}
	same := unquoted(joined("TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME")) + " = " + objectOf(target)
	if target.Column != "" {
		listing = columns
		same += " AND COLUMN_NAME = " + literal(target.Column)
	}
	query := with(q.read(listing)) + sqltext.Fill("SELECT MAX(IFF({same}, 1, 0)) AS KNOWN FROM {listing}",
		sqltext.Parts{"same": same, "listing": listing.view.Display()})
	q.each(query, func(row snowflake.Row) {
		if row.Text("KNOWN") == "0" {
			q.note("%s has never listed %s. Check its spelling and case.",
				listing.view.Display(), lineage.RefOf(target.Name, target.Column))
		}
	})
}

// derived names one of lineage's tables, which cost far less to read than ACCESS_HISTORY.
func (q *inquiry) derived(table sqltext.Ident) sqltext.Name {
	return q.Env.Schema("LINEAGE").With(table)
}

// eachDerived is each for those tables. If they do not exist yet, the answer's coverage says so.
func (q *inquiry) eachDerived(query string, visit func(snowflake.Row)) {
	if q.err != nil {
		return
	}
	q.each(query, visit)
	if snowflake.NotFound(q.err) {
		q.err = nil
	}
}
