package audit

import (
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	grantsToRoles = source{"GRANTS_TO_ROLES", "PRIVILEGE GRANTED_ON NAME TABLE_CATALOG TABLE_SCHEMA GRANTED_TO GRANTEE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
	grantsToUsers = source{"GRANTS_TO_USERS", "ROLE GRANTEE_NAME GRANTED_BY CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ EXPIRES_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
)

// grantVersions puts both views into one shape, in which a role is held as USAGE on it.
// Snowflake writes an account role as ROLE or as ACCOUNT ROLE.
var grantVersions = cte("VERSIONS", `SELECT COALESCE(UPPER(PRIVILEGE), 'USAGE') AS PRIVILEGE, `+kindOf("GRANTED_ON")+` AS GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA,
  COALESCE(`+kindOf("GRANTED_TO")+`, 'ROLE') AS GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON,
  DELETED_ON, NULL::TIMESTAMP_LTZ AS EXPIRES_ON, _VALID_FROM, `+vanished+` AS VANISHED, _BATCH, 'GRANTS_TO_ROLES' AS LISTED_IN
FROM GRANTS_TO_ROLES
UNION ALL SELECT 'USAGE', 'ROLE', ROLE, NULL, NULL, 'USER', GRANTEE_NAME, GRANTED_BY, CREATED_ON,
  DELETED_ON, EXPIRES_ON, _VALID_FROM, `+vanished+`, _BATCH, 'GRANTS_TO_USERS'
FROM GRANTS_TO_USERS`)

// grantKey is what the versions of one grant share.
const grantKey = "PRIVILEGE, GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA, GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON"

func kindOf(column string) string {
	return "REPLACE(REPLACE(UPPER(" + column + "), ' ', '_'), 'ACCOUNT_ROLE', 'ROLE')"
}

// These stand for an open start and an open end.
var (
	always  = sqltext.Literal(time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC))
	forever = sqltext.Literal(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
)

// Grants asks who could reach an object through the role hierarchy: at the period's end or, if it
// has a start, at any time in it. A name of one part is a database, or an object of the account.
func Grants(target config.Path) Question {
	return Question{"grants", target.String(), func(q *inquiry) {
		base := []string{q.need(grantsToRoles), q.need(grantsToUsers), q.read(source{"USERS", "NAME CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ" + versions}),
			grantVersions, q.heldGrants(), seeds(target.Name), q.memberships(target.Name.DB)}
		if first := q.runs(grantsToRoles.view).first; first.After(q.opening()) {
			q.doubt("before %s, grants are known only by CREATED_ON and DELETED_ON, and not at all on objects that were dropped by then", stamp(first))
			q.reachesBack = true
		}
		q.each(with(base...)+"SELECT COUNT(*) AS KNOWN FROM VERSIONS WHERE "+grantedOn(target.Name), func(row snowflake.Row) {
			if row.Int("KNOWN") == 0 {
				q.doubt("the archive has never listed a grant on %s, not even its ownership: check the name, and give it in full", target)
			}
		})

		q.section("grants", "Who could reach "+target.String(), with(append(base, q.steps(q.depth(base))...)...)+`SELECT r.HOLDER_KIND AS GRANTEE_TYPE, r.HOLDER AS GRANTEE_NAME, PRIVILEGE, GRANTED_ON, VIA,
  NULLIF(HELD_FROM, `+always+`) AS HELD_FROM, NULLIF(HELD_UNTIL, `+forever+`) AS HELD_UNTIL,
  `+hasUsage(target.Name)+` AS HAS_USAGE
FROM REACHED r LEFT JOIN (
  SELECT HOLDER_KIND, HOLDER, MAX(IFF(PART = 'database', 1, 0)) AS ON_DATABASE, MAX(IFF(PART = 'schema', 1, 0)) AS ON_SCHEMA FROM REACHED GROUP BY 1, 2
) own ON own.HOLDER_KIND = r.HOLDER_KIND AND own.HOLDER = r.HOLDER CROSS JOIN (
  SELECT MAX(IFF(PART = 'database' AND HOLDER = 'PUBLIC', 1, 0)) AS ON_DATABASE, MAX(IFF(PART = 'schema' AND HOLDER = 'PUBLIC', 1, 0)) AS ON_SCHEMA,
    BOOLOR_AGG(PART <> 'object') AS KNOWN FROM REACHED
) everyone
WHERE PART = 'object' ORDER BY r.HOLDER_KIND <> 'USER', 1, 2, 3, 6`)
	}}
}

// heldGrants dates each grant by CREATED_ON and DELETED_ON, which reach back before the archive,
// and by its versions, since the grants of a dropped object vanish with no DELETED_ON.
func (q *inquiry) heldGrants() string {
	return cte("HELD", `SELECT * FROM (
  SELECT `+grantKey+`, COALESCE(CREATED_ON, MIN(_VALID_FROM), `+always+`) AS HELD_FROM,
    LEAST(MAX(COALESCE(EXPIRES_ON, `+forever+`)), MAX(COALESCE(VANISHED, `+forever+`)),
      IFF(MAX(IFF(DELETED_ON IS NULL, _VALID_FROM, NULL)) BETWEEN MAX(IFF(DELETED_ON IS NULL, NULL, _VALID_FROM)) AND `+sqltext.Literal(q.instant())+`,
        `+forever+`, COALESCE(MAX(DELETED_ON), `+forever+`))) AS HELD_UNTIL
  FROM VERSIONS GROUP BY `+grantKey+`
) WHERE `+q.overlaps("HELD_FROM", "HELD_UNTIL"))
}

func (q *inquiry) overlaps(from, until string) string {
	return fmt.Sprintf("%s <= %s AND %s > %s", from, sqltext.Literal(q.instant()), until, sqltext.Literal(q.opening()))
}

// opening is the first moment of a period that, with no start, is an instant.
func (q *inquiry) opening() time.Time {
	if q.Period.Since.IsZero() {
		return q.instant()
	}
	return q.Period.Since
}

func grantedOn(name sqltext.Name) string {
	switch {
	case name.Object != "":
		// A function's name ends in its signature.
		return fmt.Sprintf("(NAME = %s OR STARTSWITH(NAME, %s)) AND TABLE_CATALOG = %s AND TABLE_SCHEMA = %s AND COALESCE(GRANTED_ON, '') <> 'SCHEMA'",
			literal(name.Object), literal(name.Object+"("), literal(name.DB), literal(name.Schema))
	case name.Schema != "":
		return "GRANTED_ON = 'SCHEMA' AND NAME = " + literal(name.Schema) + " AND TABLE_CATALOG = " + literal(name.DB)
	default:
		return "NAME = " + literal(name.DB) + " AND (GRANTED_ON = 'DATABASE' OR NULLIF(TABLE_CATALOG, '') IS NULL)"
	}
}

// seeds are the grants on the object, and the USAGE of its database and schema that they need.
func seeds(name sqltext.Name) string {
	const columns = "PRIVILEGE, GRANTED_ON, GRANTED_TO AS HOLDER_KIND, GRANTEE_NAME AS HOLDER, NULL::VARCHAR AS VIA, 0 AS STEPS, HELD_FROM, HELD_UNTIL\nFROM HELD WHERE "
	query := "SELECT 'object' AS PART, " + columns + grantedOn(name)
	if name.Schema != "" {
		query += "\nUNION ALL SELECT LOWER(GRANTED_ON), " + columns + "PRIVILEGE IN ('USAGE', 'OWNERSHIP') AND (GRANTED_ON = 'DATABASE' AND NAME = " +
			literal(name.DB) + " OR " + grantedOn(name.With("")) + ")"
	}
	return cte("STEP_0", query)
}

func hasUsage(name sqltext.Name) string {
	if name.Schema == "" {
		return "NULL::BOOLEAN"
	}
	return "IFF(everyone.KNOWN, own.ON_DATABASE + everyone.ON_DATABASE > 0 AND own.ON_SCHEMA + everyone.ON_SCHEMA > 0, NULL)"
}
