package audit

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostLines is how many findings an alert spells out.
const mostLines = 20

// examine returns a watch's alert for some batches, or none. It names users, roles and objects,
// and holds nothing else of the rows.
func (q *inquiry) examine(watch config.Watch, fresh map[sqltext.Ident]batchRange) (found alert.Alert) {
	switch {
	case watch.Query != "":
		found = q.ownQuery(watch, fresh[watch.View])
	case len(watch.Granted) > 0:
		found = q.newGrants(watch, fresh)
	default:
		found = q.forbiddenReads(watch, fresh[accessHistory.view])
	}
	if found.Title != "" {
		found.Severity, found.Title = alert.Severity(watch.Severity), "watch "+watch.Name+": "+found.Title
	}
	return found
}

// require fails a watch that, for want of a column, would find nothing.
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
	q.each(fmt.Sprintf("%sSELECT f.*, COUNT(*) OVER () AS TOTAL FROM (\n%s\n) f ORDER BY 1, 2 LIMIT %d", ctes, indent(query), mostLines), func(row snowflake.Row) {
		lines, total = append(lines, strings.Join(strings.Fields(describe(row)), " ")), row.Int("TOTAL")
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

func (q *inquiry) forbiddenReads(watch config.Watch, fresh batchRange) alert.Alert {
	q.require(accessHistory.view, "USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED")
	q.batches = map[sqltext.Ident]batchRange{accessHistory.view: fresh}
	ctes, watched := []string{q.read(accessHistory, notAllowed("USER_NAME", watch)), touches}, []string{}
	for _, path := range watch.Reads {
		watched = append(watched, fmt.Sprintf("SELECT %s AS CONTAINER, NULLIF(%s, '') AS ONLY_COLUMN, NULL::TIMESTAMP_LTZ AS VANISHED", objectOf(path), literal(dotted(path.Column))))
	}
	if len(watch.Tag) > 0 {
		q.require(tagReferences.view, "OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME", "COLUMN_NAME")
		ctes = append(ctes, q.read(tagReferences), tagsSet)
	}
	for _, tag := range watch.Tag {
		watched = append(watched, "SELECT IFF(LEVEL = 0, '', "+unquoted(joined("P1", "P2", "P3"))+") AS CONTAINER, "+unquoted("P4")+" AS ONLY_COLUMN, VANISHED\nFROM TAGS_SET WHERE (LEVEL < 5 OR P2 IS NOT NULL) AND "+isTag(tag))
	}
	// A tag counts from before it was first seen, since the run that finds it comes after it was set.
	ctes = append(ctes, cte("WATCHED", strings.Join(watched, "\nUNION ALL ")), cte("HITS", `SELECT `+statement+`, OBJECT_NAME || COALESCE('.' || ONLY_COLUMN, '') AS WHAT,
  BOOLOR_AGG(ONLY_COLUMN IS NULL OR NOT COLUMNS_UNKNOWN) AS CERTAIN
FROM (
  SELECT TOUCHES.*, CASE UP WHEN 0 THEN '' WHEN 1 THEN SPLIT_PART(OBJECT_NAME, '.', 1)
    WHEN 2 THEN SPLIT_PART(OBJECT_NAME, '.', 1) || '.' || SPLIT_PART(OBJECT_NAME, '.', 2) ELSE OBJECT_NAME END AS WITHIN_PLACE,
    BOOLAND_AGG(COLUMNS_UNKNOWN) OVER (PARTITION BY `+statement+`, OBJECT_NAME) AS NO_COLUMNS
  FROM TOUCHES CROSS JOIN (VALUES (0), (1), (2), (3)) levels (UP) WHERE SIDE <> 'written'
) JOIN WATCHED ON CONTAINER = WITHIN_PLACE
WHERE (ONLY_COLUMN IS NULL OR ONLY_COLUMN = COLUMN_NAME OR NO_COLUMNS) AND COALESCE(VANISHED > QUERY_START_TIME, TRUE) GROUP BY 1, 2, 3, 4
UNION ALL SELECT `+statement+`, 'what is watched', FALSE FROM ELEMENTS WHERE SIDE = 'base' AND ELEMENT:objectName::VARCHAR = 'TRUNCATED'`))

	found := alert.Alert{Title: "read by someone who is not allowed", Action: "See the statements with `firn audit reads NAME --each --env " + q.Env.Name + "`. If the reader is welcome, add them to the watch's allow."}
	found.Detail = q.lines(with(ctes...), "SELECT COALESCE(USER_NAME, 'An unnamed user') AS WHO, WHAT, CERTAIN, COUNT(*) AS TIMES FROM HITS GROUP BY 1, 2, 3", func(row snowflake.Row) string {
		if !row.Bool("CERTAIN") {
			return fmt.Sprintf("%s may have read %s: the record is truncated (statements: %d)", row.Text("WHO"), row.Text("WHAT"), row.Int("TIMES"))
		}
		return fmt.Sprintf("%s read %s (statements: %d)", row.Text("WHO"), row.Text("WHAT"), row.Int("TIMES"))
	})
	return ifAny(found)
}

// newGrants finds the grants whose first version is new, so a revocation raises nothing, and a
// grant that was revoked before the archiver saw it does.
func (q *inquiry) newGrants(watch config.Watch, fresh map[sqltext.Ident]batchRange) alert.Alert {
	ctes := with(q.read(grantsToRoles), q.read(grantsToUsers), grantVersions, cte("ROLE_GRANTS", `SELECT NAME, GRANTED_TO, GRANTEE_NAME, LISTED_IN,
  MIN(COALESCE(_BATCH, 0)) AS FIRST_BATCH, MAX(COALESCE(_BATCH, 0)) AS LAST_BATCH, BOOLOR_AGG(DELETED_ON IS NULL AND VANISHED IS NULL) AS STANDS
FROM VERSIONS WHERE PRIVILEGE = 'USAGE' AND GRANTED_ON = 'ROLE' GROUP BY LISTED_IN, `+grantKey))

	holders := map[string][]string{}
	q.each(ctes+fmt.Sprintf("SELECT NAME, GRANTEE_NAME FROM ROLE_GRANTS WHERE GRANTED_TO = 'ROLE' AND (STANDS OR LAST_BATCH > %d) ORDER BY 1, 2", fresh[grantsToRoles.view].after), func(row snowflake.Row) {
		holders[row.Text("NAME")] = append(holders[row.Text("NAME")], row.Text("GRANTEE_NAME"))
	})
	var powerful []string
	holds := map[string]string{}
	reach := func(role, watched string) {
		if holds[role] == "" {
			holds[role], powerful = watched, append(powerful, role)
		}
	}
	for _, role := range watch.Granted {
		reach(string(role), string(role))
	}
	for i := 0; i < len(powerful); i++ {
		for _, holder := range holders[powerful[i]] {
			reach(holder, holds[powerful[i]])
		}
	}

	var isNew []string
	for _, view := range watch.Views() {
		isNew = append(isNew, fmt.Sprintf("LISTED_IN = %s AND FIRST_BATCH > %d AND FIRST_BATCH <= %d", literal(view), fresh[view].after, fresh[view].through))
	}
	found := alert.Alert{Title: "a powerful role was granted", Action: "See who holds it with `firn audit grants ROLE --env " + q.Env.Name + "`, and revoke it if it was not meant."}
	found.Detail = q.lines(ctes, "SELECT DISTINCT NAME, GRANTEE_NAME, GRANTED_TO, STANDS FROM ROLE_GRANTS\nWHERE NAME IN ("+sqltext.List(powerful, literal)+") AND ("+
		strings.Join(isNew, " OR ")+") AND "+notAllowed("GRANTEE_NAME", watch), func(row snowflake.Row) string {
		line := row.Text("NAME")
		if holds[line] != line {
			line += ", which holds " + holds[line] + ","
		}
		line += " was granted to " + strings.ToLower(row.Text("GRANTED_TO")) + " " + row.Text("GRANTEE_NAME")
		if !row.Bool("STANDS") {
			line += ", and has been revoked"
		}
		return line
	})
	return ifAny(found)
}

func (q *inquiry) ownQuery(watch config.Watch, fresh batchRange) (found alert.Alert) {
	view, _ := q.view(watch.View)
	rows := fmt.Sprintf("(SELECT * FROM %s WHERE %s)", view.Table, fresh.holds())
	query := watch.Query.On(rows)
	if !watch.Query.IsQuery() {
		query = "SELECT * FROM " + rows + " WHERE " + query
	}
	q.each("SELECT COUNT(*) AS FOUND FROM ("+query+")", func(row snowflake.Row) {
		if count := row.Int("FOUND"); count > 0 {
			found = alert.Alert{Title: "its query returned rows", Detail: fmt.Sprintf("Rows: %d.", count), Action: "See them with:\n" + query}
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
