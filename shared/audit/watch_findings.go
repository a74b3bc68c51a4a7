package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostLines is how many findings an alert spells out.
const mostLines = 20

// line is one finding in an alert.
type line struct {
	text string
	// queryID names the statement behind it, if that is known.
	queryID string
}

// lines describes a query's first rows, and counts the rest.
func (w watcher) lines(ctes, query string, describe func(snowflake.Row) line) (lines []line) {
	var total int64
	first := ctes + sqltext.Fill(`
		SELECT f.*, COUNT(*) OVER () AS TOTAL
		FROM (
		{query}
		) f
		ORDER BY 1, 2
		LIMIT {most}`, sqltext.Parts{"query": indent(query), "most": mostLines})
	w.db.each(first, func(row snowflake.Row) {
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
func (w watcher) detail(lines []line) string {
	var ids []string
	for _, l := range lines {
		if l.queryID != "" {
			ids = append(ids, l.queryID)
		}
	}
	addresses := map[string]string{}
	if ids != nil && w.archive.archived(queryHistory.view) {
		query := with(queriesOf(w.views, "QUERY_ID IN ("+sqltext.List(ids, literal)+")")) + "SELECT QUERY_ID, CLIENT_IP FROM QUERIES"
		w.db.each(query, func(row snowflake.Row) { addresses[row.Text("QUERY_ID")] = row.Text("CLIENT_IP") })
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
	return fmt.Sprintf("See more with `%s --env %s`. If this was meant, add it to the watch's allow.", command, w.archive.env.Name)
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
