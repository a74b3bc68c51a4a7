package audit

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostLines is how many findings an alert spells out.
const mostLines = 20

// examine returns a watch's alert for some batches, or none. It names users, roles and objects,
// and holds nothing else of the rows.
func (q *inquiry) examine(watch config.Watch, fresh map[sqltext.Ident]ledger.Cursor) (found alert.Alert) {
	switch {
	case watch.Query != "":
		found = q.ownQuery(watch, fresh[watch.View])
	case len(watch.Granted) > 0:
		found = q.newGrants(watch, fresh)
	default:
		found = q.forbiddenReads(watch, fresh[accessHistory.view])
	}
	if found.Title != "" {
		found.Severity = alert.Severity(watch.Severity)
		found.Title = "watch " + watch.Name + ": " + found.Title
	}
	return found
}

// require fails a watch that would find nothing because a column is not archived.
func (q *inquiry) require(view sqltext.Ident, columns ...sqltext.Ident) {
	for _, column := range columns {
		if !q.keeps(view, column) && q.err == nil {
			q.err = fmt.Errorf("the column %s of %s is not archived", column.Display(), view.Display())
		}
	}
}

// lines describes a query's first rows, and counts the rest.
func (q *inquiry) lines(ctes, query string, describe func(snowflake.Row) string) (text string) {
	var lines []string
	var total int64
	first := ctes + sqltext.Fill(`
		SELECT f.*, COUNT(*) OVER () AS TOTAL
		FROM (
		{query}
		) f
		ORDER BY 1, 2
		LIMIT {most}`, sqltext.Parts{"query": indent(query), "most": mostLines})
	q.each(first, func(row snowflake.Row) {
		lines = append(lines, strings.Join(strings.Fields(describe(row)), " "))
		total = row.Int("TOTAL")
	})
	if total > mostLines {
		lines = append(lines, fmt.Sprintf("and %d more", total-mostLines))
	}
	return strings.Join(lines, "\n")
}

// notAllowed reads a name as SQL would, and one that SQL would need quotes for, such as an
// e-mail address, as it is written or in upper case.
func notAllowed(column string, watch config.Watch) string {
	var names []string
	for _, text := range watch.Allow {
		if name, err := sqltext.ParseIdent(text); err == nil {
			names = append(names, string(name))
		}
		names = append(names, text, strings.ToUpper(text))
	}
	if names == nil {
		return "TRUE"
	}
	return "COALESCE(" + column + " NOT IN (" + sqltext.List(slices.Compact(names), literal) + "), TRUE)"
}

func (q *inquiry) ownQuery(watch config.Watch, fresh ledger.Cursor) (found alert.Alert) {
	rows := fmt.Sprintf("(SELECT * FROM %s WHERE %s)", q.view(watch.View).Table, fresh.Added())
	query := watch.Query.On(rows)
	if !watch.Query.IsQuery() {
		query = "SELECT * FROM " + rows + " WHERE " + query
	}
	q.each("SELECT COUNT(*) AS FOUND FROM ("+query+")", func(row snowflake.Row) {
		if count := row.Int("FOUND"); count > 0 {
			found = alert.Alert{
				Title:  "its query returned rows",
				Detail: fmt.Sprintf("Rows: %d.", count),
				Action: "See them with:\n" + query,
			}
		}
	})
	return found
}

func ifAny(found alert.Alert) alert.Alert {
	if found.Detail == "" {
		return alert.Alert{}
	}
	return found
}
