package audit

import (
	"fmt"
	"strings"

	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The checks in this file look for reasons why an answer about one object may be incomplete.

// checkColumns names those who touched a column's table in a record that does not list the columns.
func (q *inquiry) checkColumns(t target, history, side string) {
	if t.Column == "" {
		return
	}
	query := with(history, touches, t.matches()) + sqltext.Fill(`
		SELECT {users} AS WHO
		FROM (
		  SELECT {statement}
		  FROM MATCHES
		  WHERE {side} AND OF_OBJECT
		  GROUP BY 1, 2, 3
		  HAVING BOOLAND_AGG(COLUMNS_UNKNOWN))`, sqltext.Parts{
		"users": listed("COALESCE(USER_NAME, 'an unnamed user')"), "statement": statementKey, "side": side,
	})
	q.each(query, func(row snowflake.Row) {
		if !row.Null("WHO") {
			q.lacks("the columns are truncated or missing in statements on %s by %s: ask about the whole object to see them",
				t.Name.Display(), row.Text("WHO"))
		}
	})
}

var dependencies = source{"OBJECT_DEPENDENCIES", "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME " +
	"REFERENCED_OBJECT_DOMAIN REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME" + versions}

// checkOuterViews warns that ACCESS_HISTORY leaves out a view that lies between another view and its tables.
func (q *inquiry) checkOuterViews(t target) {
	query := with(q.read(dependencies), aliasRows("ALIASES", t.aliases)) + sqltext.Fill(`
		SELECT {outerViews} AS OUTER_VIEWS
		FROM OBJECT_DEPENDENCIES
		WHERE {kind} IN ('VIEW', 'SECURE_VIEW')
		  AND COALESCE({vanished} > {since}, TRUE)
		  AND {inner} IN (SELECT ALIAS_OBJECT FROM ALIASES)
		  AND {outer} NOT IN (SELECT ALIAS_OBJECT FROM ALIASES)`,
		sqltext.Parts{
			"outerViews": listed("REFERENCING_DATABASE || '.' || REFERENCING_SCHEMA || '.' || REFERENCING_OBJECT_NAME"),
			"kind":       kindOf("REFERENCED_OBJECT_DOMAIN"),
			"vanished":   vanished,
			"since":      sqltext.Literal(q.Period.Since),
			"inner":      t.part(unquoted(joined("REFERENCED_DATABASE", "REFERENCED_SCHEMA", "REFERENCED_OBJECT_NAME"))),
			"outer":      t.part(unquoted(joined("REFERENCING_DATABASE", "REFERENCING_SCHEMA", "REFERENCING_OBJECT_NAME"))),
		})
	q.each(query, func(row snowflake.Row) {
		if !row.Null("OUTER_VIEWS") {
			what := "the view"
			if t.isContainer() {
				what = "a view in"
			}
			q.lacks("Snowflake does not record reads of %s %s through what is built on it: ask about %s too",
				what, t.Name.Display(), row.Text("OUTER_VIEWS"))
		}
	})
}

// checkSpelling looks into an empty answer, whose name may be mistyped or in the wrong case.
func (q *inquiry) checkSpelling(t target) {
	wanted := lineage.RefOf(t.Name, t.Column)
	q.checkLaterName(t)
	spellings := q.spellings(t)
	switch {
	case slices.Contains(spellings, wanted) || len(t.aliases) > 1:
	case len(spellings) > 0:
		q.lacks("the archive knows %s only in another case: ask about %s", wanted, spellings[0])
	default:
		q.noteUnlisted(t)
	}
}

// checkLaterName tells if the name is known only from after the period. A column's rename has no date
// of its own, so it may be older than firn's first sight of it.
func (q *inquiry) checkLaterName(t target) {
	if q.Period.Until.IsZero() || len(t.aliases) > 1 || q.err != nil {
		return
	}
	var today *lineage.Names
	today, q.err = q.Names(q.ctx, ledger.Period{})
	asked := lineage.RefOf(t.Name, t.Column)
	if q.err != nil || today.Rotates(asked) {
		return
	}
	aliases := today.Aliases(asked)
	if others := lineage.OtherNames(aliases, asked); others != nil && aliases[0].From.IsZero() {
		q.lacks("nothing is known to have been called %s by then: ask about its earlier name, %s", asked, lineage.Some(others))
	}
}

// spellings lists the names that were read or written, and equal the target's in all but case.
func (q *inquiry) spellings(t target) (refs []lineage.Ref) {
	alike := fmt.Sprintf("UPPER(%s) = UPPER(%s)", t.part(unquoted("OBJECT_NAME")), objectOf(t.Path))
	column := "NULL"
	if t.Column != "" {
		column = unquoted("COLUMN_NAME")
		alike += fmt.Sprintf(" AND UPPER(%s) = UPPER(%s)", column, literal(dotted(t.Column)))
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
		path := sqltext.SplitPath(lineage.Canonical(row.Text("OBJECT_NAME")))
		object := strings.Join(path[:min(len(path), len(sqltext.SplitPath(t.Name.Display())))], ".")
		refs = append(refs, lineage.Ref{Object: object, Column: sqltext.Ident(row.Text("SPELLED")).Display()})
	})
	return refs
}

// noteUnlisted tells if TABLES or COLUMNS has rows, and none for the target.
func (q *inquiry) noteUnlisted(t target) {
	listing := source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"}
	same := t.part(unquoted(joined("TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"))) + " = " + objectOf(t.Path)
	if t.Column != "" {
		listing = columns
		same += " AND COLUMN_NAME = " + literal(t.Column)
	}
	query := with(q.read(listing)) + sqltext.Fill("SELECT MAX(IFF({same}, 1, 0)) AS KNOWN FROM {listing}",
		sqltext.Parts{"same": same, "listing": listing.view.Display()})
	q.each(query, func(row snowflake.Row) {
		if row.Text("KNOWN") == "0" {
			q.note("%s has never listed %s. Check its spelling and case.",
				listing.view.Display(), lineage.RefOf(t.Name, t.Column))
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
