package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// watchedSources lists the columns that the built-in watches read. Those that the archive lacks read as NULL.
var watchedSources = []source{
	accessHistory, queryHistory, loginHistory, shares, userVersions,
	{"NETWORK_POLICIES", "NAME DELETED:TIMESTAMP_LTZ"},
	{"POLICY_REFERENCES", "POLICY_NAME POLICY_KIND REF_ENTITY_NAME REF_ENTITY_DOMAIN" + versions},
}

// stateDates are the columns that say when a state view's row last changed, the most telling first.
var stateDates = []sqltext.Ident{"DELETED_ON", "DELETED", "MODIFIED_ON", "LAST_ALTERED", "CREATED_ON", "CREATED"}

// queryWatch is a watch with the setting query.
type queryWatch struct{ watcher }

// examine tells of the rows that the watch's query finds.
func (w queryWatch) examine() alert.Alert {
	query := w.watch.Query.Fill(w.relation)
	if !w.watch.Query.IsQuery() {
		query = "SELECT * FROM " + w.relation("table") + " WHERE " + query
	}
	found := alert.Alert{Title: cmp.Or(w.watch.Title, "its query returned rows"), Action: "See them with:\n" + query}
	if w.watch.Message == "" {
		w.db.each("SELECT COUNT(*) AS FOUND FROM ("+query+")", func(row snowflake.Row) {
			if count := row.Int("FOUND"); count > 0 {
				found.Detail = fmt.Sprintf("Rows: %d.", count)
			}
		})
		return found
	}

	conditions := []string{"TRUE"}
	for _, column := range w.watch.Message.Columns() {
		conditions = append(conditions, notAllowed(sqltext.Ident(column).String()+"::VARCHAR", w.watch))
	}
	// The constant gives lines a second column to sort by.
	query = fmt.Sprintf("SELECT q.*, 0 AS _ORDER FROM (%s) q\nWHERE %s", query, strings.Join(slices.Compact(conditions), " AND "))
	command := ""
	found.Detail = w.detail(w.lines("", query, func(row snowflake.Row) line {
		command = cmp.Or(command, commandFor(w.watch.Command, row))
		l := line{text: w.watch.Message.Fill(func(column string) string { return cmp.Or(row.Text(column), "(unknown)") })}
		if row.Has("QUERY_ID") {
			l.queryID = row.Text("QUERY_ID")
		}
		return l
	}))
	switch {
	case command != "":
		found.Action = w.seeMore(command)
	case w.watch.BuiltIn:
		found.Action = w.seeMore("firn audit logins")
	}
	return found
}

// commandFor fills a command with a row's values. It is empty if one of them is NULL.
func commandFor(command config.Phrase, row snowflake.Row) string {
	if slices.ContainsFunc(command.Columns(), row.Null) {
		return ""
	}
	return command.Fill(func(column string) string {
		if strings.HasSuffix(column, "_NAME") { // the commands read names as SQL does
			return argument(sqltext.Ident(row.Text(column)).Display())
		}
		return argument(row.Text(column))
	})
}

// relation writes what a {name} in the query stands for.
func (w queryWatch) relation(name string) string {
	switch name {
	case "table":
		view := w.watch.View[0]
		return fmt.Sprintf("(SELECT * FROM %s WHERE %s)", w.archive.view(view).Table, w.isNew(view))
	case "logins":
		return w.loginsByUser()
	default:
		return w.allRows(sqltext.Ident(name))
	}
}

// isNew is the condition for the rows that the fresh batches added. The first snapshot of a state view
// adds rows of any age, so there the row's own dates decide.
func (w queryWatch) isNew(name sqltext.Ident) string {
	batches, watched := w.fresh[name]
	view := w.archive.view(name)
	switch {
	case !watched:
		return "FALSE"
	case w.floor.IsZero():
		return batches.Added()
	case view.Kind != config.StateView:
		return batches.Added() + " AND " + w.sinceFloor(view.Time.String())
	}
	recent := "_VALID_FROM > " + sqltext.Literal(w.archive.summary(name).FirstThrough)
	for _, column := range stateDates {
		if w.archive.has(name, column) {
			recent += fmt.Sprintf(" OR %s >= %s", column, sqltext.Literal(w.floor))
		}
	}
	return batches.Added() + " AND (" + recent + ")"
}

// allRows gives every archived row of a view, with _NEW. _VANISHED marks the rows of a state view that the fresh batches first missed.
func (w queryWatch) allRows(name sqltext.Ident) string {
	columns := []string{"v.*"}
	for _, s := range watchedSources {
		for column, kind := range s.each {
			if s.view == name && !w.archive.has(name, column) {
				columns = append(columns, fmt.Sprintf("NULL::%s AS %s", kind, column))
			}
		}
	}
	parts := sqltext.Parts{"from": "(SELECT * FROM (SELECT 1 AS _NONE) WHERE FALSE)", "isNew": "FALSE", "vanished": "FALSE"}
	if w.archive.archived(name) {
		parts["from"] = w.archive.view(name).Table
		parts["isNew"] = w.isNew(name)
		if batches, watched := w.fresh[name]; watched && w.archive.view(name).Kind == config.StateView {
			parts["vanished"] = batches.Changed() + " AND _MISSING_SINCE IS NOT NULL AND _VALID_TO IS NULL"
		}
	}
	parts["columns"] = strings.Join(columns, ", ")
	return sqltext.Fill("(SELECT {columns}, COALESCE({isNew}, FALSE) AS _NEW, COALESCE({vanished}, FALSE) AS _VANISHED FROM {from} v)", parts)
}

// loginsByUser gives each attempt to sign in with its user's id, which outlasts a rename.
// KNOWN_SINCE is the time from which the archive would have that user's logins.
func (w queryWatch) loginsByUser() string {
	return "(" + with(usersOf(w.views)) + sqltext.Fill(`
		SELECT l.EVENT_TIMESTAMP, l.USER_NAME, l.CLIENT_IP, l._NEW, {succeeded} AS SUCCEEDED, {id} AS USER_ID, {since} AS KNOWN_SINCE
		FROM {logins} l
		LEFT JOIN USER_NAMES n ON {hadName}
		LEFT JOIN PEOPLE p ON p.ID = n.ID)`, sqltext.Parts{
		"logins":    w.allRows(loginHistory.view),
		"succeeded": loginSucceeded,
		"id":        userID("n", "l.USER_NAME"),
		"since":     w.archive.loginsKnownSince("p.CREATED_ON"),
		"hadName":   hadName("n", "l.USER_NAME", "l.EVENT_TIMESTAMP"),
	})
}
