package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostLines is how many findings an alert spells out.
const mostLines = 20

// examine returns the watch's alert for its fresh batches, or none.
func (w watcher) examine() (found alert.Alert) {
	switch {
	case w.watch.Query != "":
		found = w.runQuery()
	case len(w.watch.Granted) > 0:
		found = w.newGrants()
	default:
		found = w.forbiddenAccess()
	}
	if found.Detail == "" {
		return alert.Alert{}
	}
	found.Severity = alert.Severity(w.watch.Severity)
	found.Title = "watch " + w.watch.Name + ": " + found.Title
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

// line is one finding in an alert.
type line struct {
	text string
	// queryID names the statement behind it, if that is known.
	queryID string
}

// lines describes a query's first rows, and counts the rest.
func (q *inquiry) lines(ctes, query string, describe func(snowflake.Row) line) (lines []line) {
	var total int64
	first := ctes + sqltext.Fill(`
		SELECT f.*, COUNT(*) OVER () AS TOTAL
		FROM (
		{query}
		) f
		ORDER BY 1, 2
		LIMIT {most}`, sqltext.Parts{"query": indent(query), "most": mostLines})
	q.each(first, func(row snowflake.Row) {
		lines = append(lines, describe(row))
		total = row.Int("TOTAL")
	})
	if total > mostLines {
		lines = append(lines, line{text: fmt.Sprintf("and %d more", total-mostLines)})
	}
	return lines
}

// detail joins lines, and ends each with the address that its statement came from.
// Finding those takes a statement, which a night with no finding does not pay for.
func (q *inquiry) detail(lines []line) string {
	var ids []string
	for _, l := range lines {
		if l.queryID != "" {
			ids = append(ids, l.queryID)
		}
	}
	addresses := map[string]string{}
	if ids != nil && q.archived(queryHistory.view) {
		query := with(q.queries("QUERY_ID IN ("+sqltext.List(ids, literal)+")")) + "SELECT QUERY_ID, CLIENT_IP FROM QUERIES"
		q.each(query, func(row snowflake.Row) { addresses[row.Text("QUERY_ID")] = row.Text("CLIENT_IP") })
	}
	texts := make([]string, len(lines))
	for i, l := range lines {
		if address := addresses[l.queryID]; address != "" {
			l.text += ", from " + address
		}
		texts[i] = strings.Join(strings.Fields(l.text), " ")
	}
	return strings.Join(texts, "\n")
}

var plainArgument = regexp.MustCompile(`^\w[\w@.:/-]*$`)

// argument writes a value for a shell. Whoever chose a name must not choose what a pasted command does.
func argument(value string) string {
	if plainArgument.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(strings.Join(strings.Fields(value), " "), "'", `'\''`) + "'"
}

// seeMore is an alert's action: the command that shows more, and how to stop a false alarm.
func (w watcher) seeMore(command string) string {
	return fmt.Sprintf("See more with `%s --env %s`. If this was meant, add it to the watch's allow.", command, w.Env.Name)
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
