package audit

import (
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// History and grants name users and roles, and only USERS and ROLES have their ids.
// The tables in this file say who had a name at any time.

var (
	userVersions = source{"USERS", "USER_ID:NUMBER NAME LOGIN_NAME EMAIL TYPE CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ " +
		"DISABLED:VARIANT SNOWFLAKE_LOCK:VARIANT EXPIRES_AT:TIMESTAMP_LTZ HAS_PASSWORD:BOOLEAN HAS_MFA:BOOLEAN EXT_AUTHN_DUO:VARIANT " +
		"BYPASS_MFA_UNTIL:TIMESTAMP_LTZ LAST_SUCCESS_LOGIN:TIMESTAMP_LTZ" + versions}
	roleVersions = source{"ROLES", "ROLE_ID:NUMBER NAME ROLE_TYPE CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ" + versions}
)

// adminRoles are the system roles that administer an account.
var adminRoles = []sqltext.Ident{"ACCOUNTADMIN", "SECURITYADMIN", "SYSADMIN", "USERADMIN", "ORGADMIN", "GLOBALORGADMIN"}

// dormancy is how long a user must go without a login to be dormant.
const dormancy = 90 * config.Day

// dormant is the condition that a user was dormant at a time. One with no last login counts from createdOn.
func dormant(lastLogin, createdOn, at string) string {
	return sqltext.Fill("COALESCE(DATEADD(DAY, {days}, COALESCE({lastLogin}, {createdOn})) <= {at}, FALSE)",
		sqltext.Parts{"days": int(dormancy / config.Day), "lastLogin": lastLogin, "createdOn": createdOn, "at": at})
}

// usersOf writes USERS, USER_NAMES and PEOPLE.
func usersOf(views *viewReader) string {
	instant := views.period.instant()
	return together(views.read(userVersions), namesOf("USER_NAMES", "USERS", "USER_ID", instant), people(instant))
}

// rolesOf writes ROLES and ROLE_NAMES, for the account's own roles.
func rolesOf(views *viewReader) string {
	accountRoles := views.read(roleVersions, "COALESCE("+kindOf("ROLE_TYPE")+", 'ROLE') = 'ROLE'")
	return together(accountRoles, namesOf("ROLE_NAMES", "ROLES", "ROLE_ID", views.period.instant()))
}

// namesOf cuts each name's timeline among those who had it, with no gap or overlap. A rename is seen
// only at the next run, so a name stays with its holder until another takes it.
//
// KNOWN_AS is the holder's name at the instant. HANDED_OVER is set if the holder took the name from
// another by a rename, so that NAMED_FROM is only the run that saw it.
func namesOf(name, view, idColumn string, instant time.Time) string {
	return cte(name, `
		SELECT ID, NAME, KNOWN_AS, NAMED_FROM, RENAMED AND TURN > 1 AS HANDED_OVER,
		  COALESCE(LEAD(NAMED_FROM) OVER (PARTITION BY NAME ORDER BY TURN), {maxTime}) AS NAMED_UNTIL
		FROM (
		  SELECT ID, NAME, RENAMED, ROW_NUMBER() OVER ({inTurn}) AS TURN,
		    IFF(ROW_NUMBER() OVER ({inTurn}) = 1, {minTime}, GREATEST(
		      MAX(IFF(RENAMED, SEEN, COALESCE(CREATED_ON, SEEN))) OVER ({inTurn} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
		      COALESCE(MAX(DELETED_ON) OVER ({inTurn} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), {minTime}))) AS NAMED_FROM,
		    FIRST_VALUE(NAME) OVER (PARTITION BY ID ORDER BY {nearestFirst}) AS KNOWN_AS
		  FROM (
		    SELECT ID, NAME, CREATED_ON, DELETED_ON, SEEN, LAG(NAME) OVER (PARTITION BY ID ORDER BY SEEN) IS NOT NULL AS RENAMED
		    FROM (SELECT v.*, {id} AS ID, COALESCE(_VALID_FROM, {minTime}) AS SEEN FROM {view} v)
		    QUALIFY NOT EQUAL_NULL(NAME, LAG(NAME) OVER (PARTITION BY ID ORDER BY SEEN))
		  )
		)`, openEnds.With(sqltext.Parts{
		"view":         view,
		"id":           idOr(idColumn+"::VARCHAR", "NAME"),
		"inTurn":       "PARTITION BY NAME ORDER BY SEEN, DELETED_ON NULLS LAST, ID",
		"nearestFirst": nearestFirst(instant),
	}))
}

// nearestFirst orders versions so that the one which held at the instant comes first, or else the earliest.
func nearestFirst(instant time.Time) string {
	return "IFF(SEEN <= " + sqltext.Literal(instant) + ", SEEN, NULL) DESC NULLS LAST, SEEN"
}

// hadName joins USER_NAMES or ROLE_NAMES, under an alias, to a name at a time. At most one row matches.
func hadName(alias, name, at string) string {
	return sqltext.Fill("{names}.NAME = {name} AND {at} >= {names}.NAMED_FROM AND {at} < {names}.NAMED_UNTIL",
		sqltext.Parts{"names": alias, "name": name, "at": at})
}

// userID is the id that hadName found.
func userID(alias, name string) string { return idOr(alias+".ID", name) }

// idOr lets a name stand in for an id that is not known.
func idOr(id, name string) string { return "COALESCE(" + id + ", 'name:' || " + name + ")" }

// people has a row for each user that was ever archived, as of the instant.
func people(instant time.Time) string {
	return cte("PEOPLE", `
		SELECT u.*,
		  CASE WHEN DROPPED_ON <= {instant} THEN 'dropped'
		    WHEN {disabled} THEN 'disabled'
		    WHEN EXPIRES_AT <= {instant} THEN 'expired'
		    WHEN {locked} THEN 'locked'
		    ELSE 'active' END AS STATUS
		FROM (
		  SELECT v.*, FIRST_VALUE(COALESCE(DELETED_ON, {vanished})) OVER (PARTITION BY ID ORDER BY SEEN DESC) AS DROPPED_ON
		  FROM (SELECT USERS.*, {id} AS ID, COALESCE(_VALID_FROM, {minTime}) AS SEEN FROM USERS) v
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY {nearestFirst}) = 1
		) u`, openEnds.With(sqltext.Parts{
		"instant":      sqltext.Literal(instant),
		"disabled":     isTrue("DISABLED"),
		"locked":       isTrue("SNOWFLAKE_LOCK"),
		"vanished":     vanished,
		"id":           idOr("USER_ID::VARCHAR", "NAME"),
		"nearestFirst": nearestFirst(instant),
	}))
}

// isTrue reads a flag that Snowflake gives as a boolean, or as a VARIANT with the text "true".
func isTrue(column string) string { return "COALESCE(LOWER(" + column + "::VARCHAR) = 'true', FALSE)" }
