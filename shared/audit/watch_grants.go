package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// roleGrants has a row for each grant of a role.
var roleGrants = cte("ROLE_GRANTS", `
	SELECT GRANTS.*, REVOKED_ON IS NULL AND LISTED_UNTIL = {maxTime} AS STANDS
	FROM GRANTS
	WHERE PRIVILEGE = 'USAGE' AND GRANTED_ON = 'ROLE'`, openEnds)

// grant is a grant of a role, as an alert tells of it.
type grant struct {
	role, grantee string
	at            time.Time
}

// grantWatch is a watch with the setting granted.
type grantWatch struct{ watcher }

// examine finds the grants whose first version is new. So a revocation or a rename raises nothing,
// and a grant that was revoked before the archiver saw it does.
func (w grantWatch) examine() alert.Alert {
	ctes := with(grantHistory(w.views, kindOf("GRANTED_ON")+" = 'ROLE'"), roleGrants)
	var isNew []string
	for _, view := range w.watch.Views() {
		isNew = append(isNew, sqltext.Fill("LISTED_IN = {view} AND FIRST_BATCH > {after} AND FIRST_BATCH <= {through}",
			sqltext.Parts{"view": literal(view), "after": w.fresh[view].After, "through": w.fresh[view].Through}))
	}
	news := fmt.Sprintf("(%s) AND NOT RENAMED_IN AND %s", strings.Join(isNew, " OR "), w.sinceFloor("CREATED_ON"))
	powerful, holds := holdersOf(w.watch.Granted, w.roleHolders(ctes))

	query := sqltext.Fill(`
		SELECT NAME, GRANTEE_NAME, GRANTED_TO, STANDS, MAX(CREATED_ON) AS GRANTED_AT
		FROM ROLE_GRANTS
		WHERE NAME IN ({powerful}) AND {news} AND {notAllowed}
		GROUP BY 1, 2, 3, 4`, sqltext.Parts{
		"powerful":   sqltext.List(powerful, literal),
		"news":       news,
		"notAllowed": notAllowed("GRANTEE_NAME", w.watch),
	})
	var grants []grant
	lines := w.lines(ctes, query, func(row snowflake.Row) line {
		g := grant{role: row.Text("NAME"), grantee: row.Text("GRANTEE_NAME"), at: row.Time("GRANTED_AT")}
		grants = append(grants, g)
		text := g.role
		if holds[g.role] != g.role {
			text += ", which holds " + holds[g.role] + ","
		}
		text += " was granted to " + strings.ToLower(row.Text("GRANTED_TO")) + " " + g.grantee
		if !row.Bool("STANDS") {
			text += ", and has been revoked"
		}
		return line{text: text}
	})
	if grants == nil {
		return alert.Alert{}
	}
	w.nameGrantors(grants, lines)
	return alert.Alert{
		Title:  "a powerful role was granted",
		Detail: w.detail(lines),
		Action: w.seeMore("firn audit grants " + argument(sqltext.Ident(grants[0].role).Display())),
	}
}

// nameGrantors adds to each grant's line the user who made it. The views of grants name only a role,
// so it looks for a statement of that hour which names both sides.
func (w grantWatch) nameGrantors(grants []grant, lines []line) {
	if !w.archive.archived(queryHistory.view) {
		return
	}
	rows := make([]string, len(grants))
	for i, g := range grants {
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s)", i, literal(g.role), literal(g.grantee), sqltext.Literal(g.at))
	}
	earliest := slices.MinFunc(grants, func(a, b grant) int { return a.at.Compare(b.at) }).at
	history := w.views.read(queryHistory, "END_TIME >= "+sqltext.Literal(earliest.Add(-time.Hour)), "UPPER(QUERY_TYPE) = 'GRANT'")
	w.db.each(with(history)+sqltext.Fill(`
		SELECT PLACE, USER_NAME, QUERY_ID
		FROM QUERY_HISTORY
		JOIN (VALUES {grants}) g (PLACE, GRANTED, GRANTEE, GRANTED_AT) ON ABS(DATEDIFF(MINUTE, END_TIME, GRANTED_AT)) <= 30
		WHERE CONTAINS(UPPER(QUERY_TEXT), UPPER(GRANTED)) AND CONTAINS(UPPER(QUERY_TEXT), UPPER(GRANTEE))
		  AND COALESCE(UPPER(EXECUTION_STATUS), 'SUCCESS') = 'SUCCESS'
		QUALIFY ROW_NUMBER() OVER (PARTITION BY PLACE ORDER BY ABS(DATEDIFF(MILLISECOND, END_TIME, GRANTED_AT)), QUERY_ID) = 1`,
		sqltext.Parts{"grants": strings.Join(rows, ", ")}), func(row snowflake.Row) {
		l := &lines[row.Int("PLACE")]
		l.text += ". The grant was made by " + row.Text("USER_NAME")
		l.queryID = row.Text("QUERY_ID")
	})
}

// roleHolders lists, for each role, the roles that it is granted to, or was since the last look.
func (w grantWatch) roleHolders(ctes string) map[string][]string {
	query := ctes + sqltext.Fill(`
		SELECT NAME, GRANTEE_NAME
		FROM ROLE_GRANTS
		WHERE GRANTED_TO = 'ROLE' AND (STANDS OR LAST_BATCH > {after})
		ORDER BY 1, 2`, sqltext.Parts{"after": w.fresh[grantsToRoles.view].After})
	holders := map[string][]string{}
	w.db.each(query, func(row snowflake.Row) {
		holders[row.Text("NAME")] = append(holders[row.Text("NAME")], row.Text("GRANTEE_NAME"))
	})
	return holders
}

// holdersOf lists the watched roles and every role above them, and says which watched role each holds.
func holdersOf(watched []sqltext.Ident, holders map[string][]string) (roles []string, holds map[string]string) {
	holds = map[string]string{}
	reach := func(role, held string) {
		if holds[role] == "" {
			holds[role] = held
			roles = append(roles, role)
		}
	}
	for _, role := range watched {
		reach(string(role), string(role))
	}
	for i := 0; i < len(roles); i++ {
		for _, holder := range holders[roles[i]] {
			reach(holder, holds[roles[i]])
		}
	}
	return roles, holds
}
