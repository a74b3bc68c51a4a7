package audit

import (
	"context"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// Review asks for the access review as of the period's end: the users, their roles and each role's privileges.
// If the period has a start, it also asks what was granted and revoked in it.
func Review() Question {
	return Question{"review", "", func(q *inquiry) {
		needGrants(q)
		roles := review{q}.addUsers()
		q.answer.section("roles", "Each user's roles", with(roles)+userRolesSQL)
		q.answer.section("privileges", "Each role's privileges", with(heldGrants(q.views, q.period.lastMoment()))+privilegesSQL)
		q.answer.section("changes", "What was granted and revoked", review{q}.changesSQL())
		if q.period.Since.IsZero() {
			q.answer.Sections[len(q.answer.Sections)-1].Unasked = "give --since to see it"
		}
	}}
}

// ReviewUsers asks for the review's first section alone.
func ReviewUsers() Question {
	return Question{"review", "", func(q *inquiry) {
		q.views.need(grantsToRoles)
		q.views.need(grantsToUsers)
		review{q}.addUsers()
	}}
}

// review writes the sections of the access review.
type review struct{ *inquiry }

// addUsers adds the section of users. It returns the climb that says which roles they hold.
func (r review) addUsers() (roles string) {
	r.views.need(source{userVersions.view, "USER_ID NAME TYPE DISABLED HAS_PASSWORD HAS_MFA"})
	r.checkLoginsBefore()
	roles = hierarchy(r).reached(rolesHeld(r.period.lastMoment(), "TRUE"))
	r.answer.section("users", "Users", with(roles, admins, r.lastLogins())+r.usersSQL())
	return roles
}

// checkLoginsBefore tells if the archive lacks some of the logins that decide who was dormant at the instant.
func (r review) checkLoginsBefore() {
	before := ledger.Period{Since: r.period.instant().Add(-dormancy), Until: r.period.Until}
	coverage := fetch(r.db, func(ctx context.Context, reader lineage.Reader) (ledger.Coverage, error) {
		return reader.Coverage(ctx, before, loginHistory.view)
	})
	for _, reason := range coverage.Incomplete {
		r.answer.Lacks("%s", reason)
	}
}

// admins has the administrative roles of each user.
// MANAGE GRANTS on the account makes a role one, since it can grant itself any other.
var admins = cte("ADMINS", `
	SELECT HOLDER, {roles} AS ADMIN_ROLES
	FROM REACHED
	WHERE HOLDER_KIND = 'USER' AND ROLE_KIND = 'ROLE' AND (ROLE_NAME IN ({adminRoles}) OR ROLE_NAME IN (
	  SELECT GRANTEE_NAME FROM HELD WHERE PRIVILEGE = 'MANAGE GRANTS' AND GRANTED_ON = 'ACCOUNT' AND GRANTED_TO = 'ROLE'))
	GROUP BY 1`, sqltext.Parts{"roles": listed("ROLE_NAME"), "adminRoles": sqltext.List(adminRoles, literal)})

// lastLogins writes LAST_LOGINS. USERS.LAST_SUCCESS_LOGIN is overwritten by each login, so it speaks only for the present.
func (r review) lastLogins() string {
	return together(r.views.read(loginHistory, "EVENT_TIMESTAMP <= "+sqltext.Literal(r.period.instant())), logins, cte("LAST_LOGINS", `
		SELECT ID, MAX(SIGNED_IN) AS LAST_LOGIN
		FROM (
		  SELECT ID, EVENT_TIMESTAMP AS SIGNED_IN FROM LOGINS JOIN USER_NAMES n ON {hadName} WHERE SUCCEEDED
		  UNION ALL
		  SELECT ID, LAST_SUCCESS_LOGIN FROM PEOPLE WHERE {atPresent}
		)
		GROUP BY 1`, sqltext.Parts{
		"hadName":   hadName("n", "USER_NAME", "EVENT_TIMESTAMP"),
		"atPresent": sqltext.Literal(r.period.instant().Equal(r.period.now)),
	}))
}

func (r review) usersSQL() string {
	instant := sqltext.Literal(r.period.instant())
	return sqltext.Fill(`
		SELECT NAME AS USER_NAME, STATUS, TYPE,
		  ARRAY_CONSTRUCT_COMPACT(
		    IFF(ADMIN_ROLES IS NOT NULL, 'admin', NULL),
		    IFF({dormant}, 'dormant', NULL),
		    IFF(NOT {isService} AND COALESCE(HAS_PASSWORD, NOT HAS_MFA) AND NOT {hasMFA}, 'no_mfa', NULL),
		    IFF({isService} AND HAS_PASSWORD, 'service_password', NULL),
		    IFF(STATUS = 'disabled', 'disabled', NULL)) AS FLAGS,
		  LAST_LOGIN, CREATED_ON, ADMIN_ROLES
		FROM PEOPLE p
		LEFT JOIN ADMINS ON HOLDER = NAME
		LEFT JOIN LAST_LOGINS l ON l.ID = p.ID
		WHERE STATUS <> 'dropped' AND COALESCE(CREATED_ON, SEEN) <= {instant}
		ORDER BY 1`, sqltext.Parts{
		"instant":   instant,
		"dormant":   dormant("LAST_LOGIN", r.archive.loginsKnownSince("COALESCE(CREATED_ON, "+sqltext.Literal(minTime)+")"), instant),
		"isService": "COALESCE(CONTAINS(UPPER(TYPE), 'SERVICE'), FALSE)",
		"hasMFA": sqltext.Fill("(({mfa} OR {duo}) AND COALESCE(BYPASS_MFA_UNTIL <= {instant}, TRUE))",
			sqltext.Parts{"mfa": isTrue("HAS_MFA"), "duo": isTrue("EXT_AUTHN_DUO"), "instant": instant}),
	})
}

// userRolesSQL leaves out PUBLIC, which everybody holds, but not the roles that come with it.
var userRolesSQL = sqltext.Fill(`
	SELECT HOLDER AS USER_NAME, {role} AS ROLE_NAME, ROLE_KIND AS ROLE_TYPE, VIA, NULLIF(HELD_FROM, {minTime}) AS HELD_FROM
	FROM REACHED
	WHERE HOLDER_KIND = 'USER' AND NOT (ROLE_KIND = 'ROLE' AND ROLE_NAME = 'PUBLIC')
	  AND HOLDER NOT IN (SELECT NAME FROM PEOPLE WHERE NAME IS NOT NULL GROUP BY 1 HAVING BOOLAND_AGG(STATUS = 'dropped'))
	ORDER BY 1, STEPS, 2`, openEnds.With(sqltext.Parts{"role": joined("ROLE_DATABASE", "ROLE_NAME")}))

// grantColumns describe a row of HELD.
var grantColumns = "GRANTED_TO AS GRANTEE_TYPE, " + joined("GRANTEE_DATABASE", "GRANTEE_NAME") +
	" AS GRANTEE_NAME,\n  PRIVILEGE, GRANTED_ON, OBJECT_NAME, INHERITED_FROM, GRANTED_BY"

// privilegesSQL lists every grant that is not in the section of roles, so those to shares and straight to users too.
var privilegesSQL = sqltext.Fill(`
	SELECT {grant}, NULLIF(HELD_FROM, {minTime}) AS HELD_FROM
	FROM HELD
	WHERE NOT (GRANTED_TO = 'USER' AND {isMembership})
	ORDER BY 1, 2, 5, 3, 7, 8`, openEnds.With(sqltext.Parts{"grant": grantColumns, "isMembership": isMembership}))

func (r review) changesSQL() string {
	// A grant that ended at the period's very first moment did not hold in it, but is one of its changes.
	w := window{r.period.window().opening.Add(-time.Microsecond), r.period.instant()}
	return with(heldGrants(r.views, w)) + sqltext.Fill(`
		SELECT CHANGED_ON, CHANGE, {grant}
		FROM (
		  SELECT HELD_FROM AS CHANGED_ON, 'granted' AS CHANGE, HELD.* FROM HELD
		  UNION ALL
		  SELECT HELD_UNTIL, ENDED_AS, HELD.* FROM HELD
		)
		WHERE {asked} AND CHANGED_ON > {opening} AND CHANGED_ON <= {instant}
		ORDER BY 1 DESC, 3, 4, 7, 5, 2`,
		w.parts().With(sqltext.Parts{"grant": grantColumns, "asked": sqltext.Literal(!r.period.Since.IsZero())}))
}
