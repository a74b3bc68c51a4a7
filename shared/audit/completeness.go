package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// targetCheck looks for reasons why an answer about one object may be incomplete.
type targetCheck struct {
	*inquiry
	target target
}

// checkColumns names those who touched a column's table in a record that does not list the columns.
func (c targetCheck) checkColumns(history, side string) {
	if c.target.Column == "" {
		return
	}
	query := with(history, touches, c.target.matches()) + sqltext.Fill(`
		SELECT {users} AS WHO
		FROM (
		  SELECT {statement}
		  FROM MATCHES
		  WHERE {side} AND OF_OBJECT
		  GROUP BY 1, 2, 3
		  HAVING BOOLAND_AGG(COLUMNS_UNKNOWN))`, sqltext.Parts{
		"users": listed("COALESCE(USER_NAME, 'an unnamed user')"), "statement": statementKey, "side": side,
	})
	c.db.each(query, func(row snowflake.Row) {
		if !row.Null("WHO") {
			c.answer.Lacks("the columns are truncated or missing in statements on %s by %s: ask about the whole object to see them",
				c.target.Name.Display(), row.Text("WHO"))
		}
	})
}

var dependencies = source{"OBJECT_DEPENDENCIES", "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME " +
	"REFERENCED_OBJECT_DOMAIN REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME" + versions}

// checkOuterViews warns that ACCESS_HISTORY leaves out a view that lies between another view and its tables.
func (c targetCheck) checkOuterViews() {
	query := with(c.views.read(dependencies), aliasRows("ALIASES", c.target.aliases)) + sqltext.Fill(`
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
			"since":      sqltext.Literal(c.period.Since),
			"inner":      c.target.part(unquoted(joined("REFERENCED_DATABASE", "REFERENCED_SCHEMA", "REFERENCED_OBJECT_NAME"))),
			"outer":      c.target.part(unquoted(joined("REFERENCING_DATABASE", "REFERENCING_SCHEMA", "REFERENCING_OBJECT_NAME"))),
		})
	c.db.each(query, func(row snowflake.Row) {
		if !row.Null("OUTER_VIEWS") {
			what := "the view"
			if c.target.isContainer() {
				what = "a view in"
			}
			c.answer.Lacks("Snowflake does not record reads of %s %s through what is built on it: ask about %s too",
				what, c.target.Name.Display(), row.Text("OUTER_VIEWS"))
		}
	})
}

// checkSpelling looks into an empty answer, whose name may be mistyped or in the wrong case.
func (c targetCheck) checkSpelling() {
	wanted := lineage.RefOf(c.target.Name, c.target.Column)
	c.checkLaterName()
	spellings := c.spellings()
	switch {
	case slices.Contains(spellings, wanted) || len(c.target.aliases) > 1:
	case len(spellings) > 0:
		c.answer.Lacks("the archive knows %s only in another case: ask about %s", wanted, spellings[0])
	default:
		c.noteUnlisted()
	}
}

// checkLaterName tells if the name is known only from after the period. A column's rename has no date
// of its own, so it may be older than firn's first sight of it.
func (c targetCheck) checkLaterName() {
	if c.period.Until.IsZero() || len(c.target.aliases) > 1 {
		return
	}
	today := fetch(c.db, func(ctx context.Context, r lineage.Reader) (*lineage.Names, error) {
		return r.Names(ctx, ledger.Period{})
	})
	asked := lineage.RefOf(c.target.Name, c.target.Column)
	if c.db.err != nil || today.Rotates(asked) {
		return
	}
	aliases := today.Aliases(asked)
	if others := lineage.OtherNames(aliases, asked); others != nil && aliases[0].From.IsZero() {
		c.answer.Lacks("nothing is known to have been called %s by then: ask about its earlier name, %s", asked, lineage.Some(others))
	}
}

// spellings lists the names that were read or written, and equal the target's in all but case.
func (c targetCheck) spellings() (refs []lineage.Ref) {
	alike := fmt.Sprintf("UPPER(%s) = UPPER(%s)", c.target.part(unquoted("OBJECT_NAME")), objectOf(c.target.Path))
	column := "NULL"
	if c.target.Column != "" {
		column = unquoted("COLUMN_NAME")
		alike += fmt.Sprintf(" AND UPPER(%s) = UPPER(%s)", column, literal(dotted(c.target.Column)))
	}
	query := sqltext.Fill(`
		SELECT DISTINCT OBJECT_NAME, {column} AS SPELLED
		FROM (
		  SELECT OBJECT_NAME, COLUMN_NAME FROM {reads}
		  UNION ALL
		  SELECT TARGET_NAME, TARGET_COLUMN FROM {edges}
		)
		WHERE {alike}
		ORDER BY 1, 2`,
		sqltext.Parts{"reads": c.archive.derived("READS"), "edges": c.archive.derived("EDGES"), "column": column, "alike": alike})
	c.db.eachDerived(query, func(row snowflake.Row) {
		path := sqltext.SplitPath(lineage.Canonical(row.Text("OBJECT_NAME")))
		object := strings.Join(path[:min(len(path), len(sqltext.SplitPath(c.target.Name.Display())))], ".")
		refs = append(refs, lineage.Ref{Object: object, Column: sqltext.Ident(row.Text("SPELLED")).Display()})
	})
	return refs
}

// noteUnlisted tells if TABLES or COLUMNS has rows, and none for the target.
func (c targetCheck) noteUnlisted() {
	listing := source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"}
	same := c.target.part(unquoted(joined("TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"))) + " = " + objectOf(c.target.Path)
	if c.target.Column != "" {
		listing = columns
		same += " AND COLUMN_NAME = " + literal(c.target.Column)
	}
	query := with(c.views.read(listing)) + sqltext.Fill("SELECT MAX(IFF({same}, 1, 0)) AS KNOWN FROM {listing}",
		sqltext.Parts{"same": same, "listing": listing.view.Display()})
	c.db.each(query, func(row snowflake.Row) {
		if row.Text("KNOWN") == "0" {
			c.answer.note("%s has never listed %s. Check its spelling and case.",
				listing.view.Display(), lineage.RefOf(c.target.Name, c.target.Column))
		}
	})
}
