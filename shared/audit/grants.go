package audit

import (
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	grantsToRoles = source{"GRANTS_TO_ROLES", "PRIVILEGE GRANTED_ON NAME TABLE_CATALOG TABLE_SCHEMA GRANTED_TO GRANTEE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
	grantsToUsers = source{"GRANTS_TO_USERS", "ROLE GRANTEE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ EXPIRES_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
	userLifetimes = source{"USERS", "NAME CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ" + versions}
)

// grantVersions puts both views into one shape, in which a role is held as USAGE on it.
// Snowflake writes an account role as ROLE or as ACCOUNT ROLE.
var grantVersions = cte("VERSIONS", `
	SELECT COALESCE(UPPER(PRIVILEGE), 'USAGE') AS PRIVILEGE, {objectKind} AS GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA,
	  COALESCE({granteeKind}, 'ROLE') AS GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON,
	  DELETED_ON, NULL::TIMESTAMP_LTZ AS EXPIRES_ON, _VALID_FROM, {vanished} AS VANISHED, _BATCH, 'GRANTS_TO_ROLES' AS LISTED_IN
	FROM GRANTS_TO_ROLES
	UNION ALL
	SELECT 'USAGE', 'ROLE', ROLE, NULL, NULL, 'USER', GRANTEE_NAME, GRANTED_BY, CREATED_ON,
	  DELETED_ON, EXPIRES_ON, _VALID_FROM, {vanished}, _BATCH, 'GRANTS_TO_USERS'
	FROM GRANTS_TO_USERS`, sqltext.Parts{"objectKind": kindOf("GRANTED_ON"), "granteeKind": kindOf("GRANTED_TO"), "vanished": vanished})

// grantKey is what the versions of one grant share.
const grantKey = "PRIVILEGE, GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA, GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON"

func kindOf(column string) string {
	return "REPLACE(REPLACE(UPPER(" + column + "), ' ', '_'), 'ACCOUNT_ROLE', 'ROLE')"
}

// openEnds holds the times that stand for an open start and an open end.
var openEnds = sqltext.Parts{
	"minTime": sqltext.Literal(time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)),
	"maxTime": sqltext.Literal(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)),
}

// Grants asks who could reach an object through the role hierarchy: at the period's end or, if it
// has a start, at any time in it. A name of one part is a database, or an object of the account.
func Grants(target config.Path) Question {
	return Question{"grants", target.String(), func(q *inquiry) {
		base := []string{
			q.need(grantsToRoles), q.need(grantsToUsers), q.read(userLifetimes),
			grantVersions, q.heldGrants(), directGrants(target.Name), memberships(target.Name.DB),
		}
		if first := q.summary(grantsToRoles.view).FirstThrough; first.After(q.opening()) {
			q.lacks("before %s, grants are known only by CREATED_ON and DELETED_ON, and not at all on objects that were dropped by then",
				stamp(first))
			q.reachesBack = true
		}
		q.each(with(base...)+"SELECT COUNT(*) AS KNOWN FROM VERSIONS WHERE "+grantedOn(target.Name), func(row snowflake.Row) {
			if row.Int("KNOWN") == 0 {
				q.lacks("the archive has never listed a grant on %s, not even its ownership: check the name, and give it in full", target)
			}
		})
		steps := q.steps(q.depth(base))
		q.section("grants", "Who could reach "+target.String(), with(append(base, steps...)...)+holdersSQL(target.Name))
	}}
}

// holdersSQL lists who reached an object, and whether they or PUBLIC also had USAGE of its database and schema.
func holdersSQL(name sqltext.Name) string {
	hasUsage := "IFF(everyone.KNOWN, own.ON_DATABASE + everyone.ON_DATABASE > 0 AND own.ON_SCHEMA + everyone.ON_SCHEMA > 0, NULL)"
	if name.Schema == "" {
		hasUsage = "NULL::BOOLEAN"
	}
	return sqltext.Fill(`
		SELECT r.HOLDER_KIND AS GRANTEE_TYPE, r.HOLDER AS GRANTEE_NAME, PRIVILEGE, GRANTED_ON, VIA,
		  NULLIF(HELD_FROM, {minTime}) AS HELD_FROM, NULLIF(HELD_UNTIL, {maxTime}) AS HELD_UNTIL,
		  {hasUsage} AS HAS_USAGE
		FROM REACHED r
		LEFT JOIN (
		  SELECT HOLDER_KIND, HOLDER, MAX(IFF(PART = 'database', 1, 0)) AS ON_DATABASE, MAX(IFF(PART = 'schema', 1, 0)) AS ON_SCHEMA
		  FROM REACHED
		  GROUP BY 1, 2
		) own ON own.HOLDER_KIND = r.HOLDER_KIND AND own.HOLDER = r.HOLDER
		CROSS JOIN (
		  SELECT MAX(IFF(PART = 'database' AND HOLDER = 'PUBLIC', 1, 0)) AS ON_DATABASE,
		    MAX(IFF(PART = 'schema' AND HOLDER = 'PUBLIC', 1, 0)) AS ON_SCHEMA,
		    BOOLOR_AGG(PART <> 'object') AS KNOWN
		  FROM REACHED
		) everyone
		WHERE PART = 'object'
		ORDER BY r.HOLDER_KIND <> 'USER', 1, 2, 3, 6`, openEnds.With(sqltext.Parts{"hasUsage": hasUsage}))
}

// heldGrants dates each grant by CREATED_ON and DELETED_ON, which reach back before the archive,
// and by its versions, since the grants of a dropped object vanish with no DELETED_ON.
func (q *inquiry) heldGrants() string {
	return cte("HELD", `
		SELECT * FROM (
		  SELECT {grant}, COALESCE(CREATED_ON, MIN(_VALID_FROM), {minTime}) AS HELD_FROM,
		    LEAST(
		      MAX(COALESCE(EXPIRES_ON, {maxTime})),
		      MAX(COALESCE(VANISHED, {maxTime})),
		      IFF(MAX(IFF(DELETED_ON IS NULL, _VALID_FROM, NULL)) BETWEEN MAX(IFF(DELETED_ON IS NULL, NULL, _VALID_FROM)) AND {instant},
		        {maxTime}, COALESCE(MAX(DELETED_ON), {maxTime}))) AS HELD_UNTIL
		  FROM VERSIONS
		  GROUP BY {grant}
		)
		WHERE HELD_FROM <= {instant} AND HELD_UNTIL > {opening}`, q.periodParts().With(sqltext.Parts{"grant": grantKey}))
}

// periodParts holds the period's first and last moments, and the open ends.
func (q *inquiry) periodParts() sqltext.Parts {
	return openEnds.With(sqltext.Parts{"opening": sqltext.Literal(q.opening()), "instant": sqltext.Literal(q.instant())})
}

// opening is the first moment of a period that, with no start, is an instant.
func (q *inquiry) opening() time.Time {
	if q.Period.Since.IsZero() {
		return q.instant()
	}
	return q.Period.Since
}

// grantedOn is the condition that a grant is on an object, a schema, or something with a name of one part.
func grantedOn(name sqltext.Name) string {
	parts := sqltext.Parts{
		"database": literal(name.DB), "schema": literal(name.Schema), "object": literal(name.Object),
		"function": literal(name.Object + "("), // a function's name ends in its signature
	}
	switch {
	case name.Object != "":
		return sqltext.Fill(`
			(NAME = {object} OR STARTSWITH(NAME, {function})) AND TABLE_CATALOG = {database} AND TABLE_SCHEMA = {schema}
			  AND COALESCE(GRANTED_ON, '') <> 'SCHEMA'`, parts)
	case name.Schema != "":
		return sqltext.Fill("GRANTED_ON = 'SCHEMA' AND NAME = {schema} AND TABLE_CATALOG = {database}", parts)
	default:
		return sqltext.Fill("NAME = {database} AND (GRANTED_ON = 'DATABASE' OR NULLIF(TABLE_CATALOG, '') IS NULL)", parts)
	}
}

// directGrants has the grants on an object, and the USAGE of its database and schema that they need.
func directGrants(name sqltext.Name) string {
	const holder = "GRANTED_TO AS HOLDER_KIND, GRANTEE_NAME AS HOLDER, NULL::VARCHAR AS VIA, 0 AS STEPS"
	query := sqltext.Fill(`
		SELECT 'object' AS PART, PRIVILEGE, GRANTED_ON, {holder}, HELD_FROM, HELD_UNTIL
		FROM HELD
		WHERE {onObject}`, sqltext.Parts{"holder": holder, "onObject": grantedOn(name)})
	if name.Schema != "" {
		query += "\nUNION ALL\n" + sqltext.Fill(`
			SELECT LOWER(GRANTED_ON), PRIVILEGE, GRANTED_ON, {holder}, HELD_FROM, HELD_UNTIL
			FROM HELD
			WHERE PRIVILEGE IN ('USAGE', 'OWNERSHIP') AND (GRANTED_ON = 'DATABASE' AND NAME = {database} OR {onSchema})`,
			sqltext.Parts{"holder": holder, "database": literal(name.DB), "onSchema": grantedOn(name.With(""))})
	}
	return named("STEP_0", query)
}
