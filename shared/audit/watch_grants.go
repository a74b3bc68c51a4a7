package audit

import (
	"strings"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// roleGrants has a row for each grant of a role, with the batches of its first and last versions.
var roleGrants = cte("ROLE_GRANTS", `
	SELECT NAME, GRANTED_TO, GRANTEE_NAME, LISTED_IN,
	  MIN(COALESCE(_BATCH, 0)) AS FIRST_BATCH, MAX(COALESCE(_BATCH, 0)) AS LAST_BATCH,
	  BOOLOR_AGG(DELETED_ON IS NULL AND VANISHED IS NULL) AS STANDS
	FROM VERSIONS
	WHERE PRIVILEGE = 'USAGE' AND GRANTED_ON = 'ROLE'
	GROUP BY LISTED_IN, {grant}`, sqltext.Parts{"grant": grantKey})

// newGrants finds the grants whose first version is new, so a revocation raises nothing, and a
// grant that was revoked before the archiver saw it does.
func (q *inquiry) newGrants(watch config.Watch, fresh map[sqltext.Ident]ledger.Cursor) alert.Alert {
	ctes := with(q.read(grantsToRoles), q.read(grantsToUsers), grantVersions, roleGrants)
	powerful, holds := holdersOf(watch.Granted, q.roleHolders(ctes, fresh[grantsToRoles.view]))

	var isNew []string
	for _, view := range watch.Views() {
		isNew = append(isNew, sqltext.Fill("LISTED_IN = {view} AND FIRST_BATCH > {after} AND FIRST_BATCH <= {through}",
			sqltext.Parts{"view": literal(view), "after": fresh[view].After, "through": fresh[view].Through}))
	}
	query := sqltext.Fill(`
		SELECT DISTINCT NAME, GRANTEE_NAME, GRANTED_TO, STANDS
		FROM ROLE_GRANTS
		WHERE NAME IN ({powerful}) AND ({isNew}) AND {notAllowed}`, sqltext.Parts{
		"powerful":   sqltext.List(powerful, literal),
		"isNew":      strings.Join(isNew, " OR "),
		"notAllowed": notAllowed("GRANTEE_NAME", watch),
	})
	detail := q.lines(ctes, query, func(row snowflake.Row) string {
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
	return ifAny(alert.Alert{
		Title:  "a powerful role was granted",
		Detail: detail,
		Action: "See who holds it with `firn audit grants ROLE --env " + q.Env.Name + "`, and revoke it if it was not meant.",
	})
}

// roleHolders lists, for each role, the roles that it is granted to, or was during the fresh batches.
func (q *inquiry) roleHolders(ctes string, fresh ledger.Cursor) map[string][]string {
	query := ctes + sqltext.Fill(`
		SELECT NAME, GRANTEE_NAME
		FROM ROLE_GRANTS
		WHERE GRANTED_TO = 'ROLE' AND (STANDS OR LAST_BATCH > {after})
		ORDER BY 1, 2`, sqltext.Parts{"after": fresh.After})
	holders := map[string][]string{}
	q.each(query, func(row snowflake.Row) {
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
