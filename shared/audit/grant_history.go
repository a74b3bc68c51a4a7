package audit

import (
	"firn/shared/sqltext"
)

// A grant has no id. When its object, grantee or grantor is renamed, Snowflake rewrites its row in place,
// so one run finds a row gone and another come with the same CREATED_ON. This file turns those rows back into grants.

var (
	grantsToRoles = source{"GRANTS_TO_ROLES", "PRIVILEGE GRANTED_ON NAME TABLE_CATALOG TABLE_SCHEMA GRANTED_TO GRANTEE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ _BATCH:NUMBER " +
		"IS_INHERITED?:BOOLEAN INHERITED_FROM? INHERITED_FROM_DATABASE? INHERITED_FROM_SCHEMA?" + versions}
	grantsToUsers = source{"GRANTS_TO_USERS", "ROLE GRANTEE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ EXPIRES_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
	grantsToShares = source{"GRANTS_TO_SHARES", "PRIVILEGE GRANTED_ON OBJECT_NAME OBJECT_DATABASE OBJECT_SCHEMA SHARE_NAME GRANTED_BY " +
		"CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ _BATCH:NUMBER" + versions}
)

// grantVersions puts the grants to roles and to users into one shape, in which a role is held as USAGE on it.
// An inherited grant has no NAME. SCOPE is the kind of its container, which TABLE_CATALOG and TABLE_SCHEMA name.
var grantVersions = cte("VERSIONS", `
	SELECT COALESCE(UPPER(PRIVILEGE), 'USAGE') AS PRIVILEGE, {objectKind} AS GRANTED_ON, IFF(SCOPE IS NULL, NAME, NULL) AS NAME,
	  IFF(SCOPE = 'ACCOUNT', NULL, IN_DATABASE) AS TABLE_CATALOG, IFF(SCOPE IN ('ACCOUNT', 'DATABASE'), NULL, IN_SCHEMA) AS TABLE_SCHEMA,
	  SCOPE, COALESCE({granteeKind}, 'ROLE') AS GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON,
	  DELETED_ON, NULL::TIMESTAMP_LTZ AS EXPIRES_ON, _VALID_FROM, {vanished} AS VANISHED, _BATCH, 'GRANTS_TO_ROLES' AS LISTED_IN
	FROM (
	  SELECT g.*,
	    IFF({inherited}, COALESCE(NULLIF(UPPER(INHERITED_FROM), ''),
	      CASE WHEN IN_SCHEMA IS NOT NULL THEN 'SCHEMA' WHEN IN_DATABASE IS NOT NULL THEN 'DATABASE' ELSE 'ACCOUNT' END), NULL) AS SCOPE
	  FROM (
	    SELECT GRANTS_TO_ROLES.*,
	      COALESCE(NULLIF(INHERITED_FROM_DATABASE, ''), NULLIF(TABLE_CATALOG, '')) AS IN_DATABASE,
	      COALESCE(NULLIF(INHERITED_FROM_SCHEMA, ''), NULLIF(TABLE_SCHEMA, '')) AS IN_SCHEMA
	    FROM GRANTS_TO_ROLES
	  ) g
	)
	UNION ALL
	SELECT 'USAGE', 'ROLE', ROLE, NULL, NULL, NULL, 'USER', GRANTEE_NAME, GRANTED_BY, CREATED_ON,
	  DELETED_ON, EXPIRES_ON, _VALID_FROM, {vanished}, _BATCH, 'GRANTS_TO_USERS'
	FROM GRANTS_TO_USERS`, sqltext.Parts{
	"objectKind": kindOf("GRANTED_ON"), "granteeKind": kindOf("GRANTED_TO"), "inherited": isTrue("IS_INHERITED"), "vanished": vanished,
})

// grantKey is what the versions of one grant share, until a rename.
const grantKey = "PRIVILEGE, GRANTED_ON, NAME, TABLE_CATALOG, TABLE_SCHEMA, SCOPE, GRANTED_TO, GRANTEE_NAME, GRANTED_BY, CREATED_ON"

// kindOf spells a kind of object in one way. Snowflake writes an account role as ROLE or as ACCOUNT ROLE.
func kindOf(column string) string {
	return "REPLACE(REPLACE(UPPER(" + column + "), ' ', '_'), 'ACCOUNT_ROLE', 'ROLE')"
}

// grantHistory writes GRANTS, which has a row for each unbroken time in which a grant was listed under the same names.
// RENAMED_IN and RENAMED_OUT say that this time began or ended with a rename, and not with the grant.
//
// If a rename is undone by the next run, the archive forgets that the first row was ever missing. The second is then
// known only as a latecomer with the first one's CREATED_ON. LATER_NAME is set for those too.
//
// where narrows the rows of GRANTS_TO_ROLES.
func grantHistory(views *viewReader, where ...string) string {
	sources := together(views.read(grantsToRoles, where...), views.read(grantsToUsers), views.read(grantsToShares))
	return together(sources, grantVersions, listings, renames, cte("GRANTS", `
		SELECT l.*, came.FAMILY IS NOT NULL AS RENAMED_IN, came.FAMILY IS NOT NULL OR LATECOMER AS LATER_NAME,
		  COALESCE(went.ALL_KEPT, came.FAMILY IS NULL AND LATECOMER AND LISTED_UNTIL < FAMILY_UNTIL) AS RENAMED_OUT
		FROM (
		  SELECT LISTINGS.*, MAX(LISTED_UNTIL) OVER (PARTITION BY FAMILY) AS FAMILY_UNTIL,
		    FAMILY IS NOT NULL AND NOT RELISTED AND LISTED_FROM > MIN(LISTED_FROM) OVER (PARTITION BY FAMILY) AS LATECOMER
		  FROM LISTINGS
		) l
		LEFT JOIN GRANT_RENAMES came ON came.FAMILY = l.FAMILY AND came.RUN_AT = LISTED_FROM
		LEFT JOIN GRANT_RENAMES went ON went.FAMILY = l.FAMILY AND went.RUN_AT = LISTED_UNTIL`, nil))
}

// listings joins the versions that follow each other. RELISTED is set if the row had vanished before,
// as when a table is undropped. FAMILY is what a rename leaves alone, which several grants may share.
var listings = cte("LISTINGS", `
	SELECT {grant}, LISTED_IN, LISTING > 0 AS RELISTED, MIN(COALESCE(_BATCH, 0)) AS FIRST_BATCH, MAX(COALESCE(_BATCH, 0)) AS LAST_BATCH,
	  CONCAT_WS('|', PRIVILEGE, COALESCE(GRANTED_ON, ''), GRANTED_TO, DATE_PART(EPOCH_MILLISECOND, CREATED_ON)::VARCHAR) AS FAMILY,
	  MIN(SEEN) AS LISTED_FROM, MAX(COALESCE(VANISHED, {maxTime})) AS LISTED_UNTIL, MAX(COALESCE(EXPIRES_ON, {maxTime})) AS EXPIRES_ON,
	  IFF(MAX(IFF(DELETED_ON IS NULL, SEEN, NULL)) >= MAX(IFF(DELETED_ON IS NULL, NULL, SEEN)), NULL, MAX(DELETED_ON)) AS REVOKED_ON
	FROM (
	  SELECT v.*, SUM(IFF(SEEN > EARLIER_UNTIL, 1, 0)) OVER ({inOrder} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS LISTING
	  FROM (
	    SELECT v.*, MAX(COALESCE(VANISHED, {maxTime})) OVER ({inOrder} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS EARLIER_UNTIL
	    FROM (
	      SELECT VERSIONS.*, COALESCE(_VALID_FROM, {minTime}) AS SEEN FROM VERSIONS
	      UNION ALL
	      SELECT COALESCE(UPPER(PRIVILEGE), 'USAGE'), {objectKind}, OBJECT_NAME, OBJECT_DATABASE, OBJECT_SCHEMA, NULL, 'SHARE', SHARE_NAME,
	        GRANTED_BY, CREATED_ON, DELETED_ON, NULL, _VALID_FROM, {vanished}, _BATCH, 'GRANTS_TO_SHARES', COALESCE(_VALID_FROM, {minTime})
	      FROM GRANTS_TO_SHARES
	    ) v
	  ) v
	)
	GROUP BY {grant}, LISTED_IN, LISTING`, openEnds.With(sqltext.Parts{
	"grant":      grantKey,
	"inOrder":    "PARTITION BY " + grantKey + ", LISTED_IN ORDER BY SEEN, VANISHED, DELETED_ON",
	"objectKind": kindOf("GRANTED_ON"),
	"vanished":   vanished,
}))

// renames has a row for each run that found rows of a family both gone and come. If more went than came, some
// were dropped and nothing says which, so none counts as renamed away: an answer may then list too much, but not too little.
var renames = cte("GRANT_RENAMES", `
	SELECT FAMILY, RUN_AT, SUM(CAME) >= SUM(WENT) AS ALL_KEPT
	FROM (
	  SELECT FAMILY, LISTED_FROM AS RUN_AT, 1 AS CAME, 0 AS WENT FROM LISTINGS
	  UNION ALL
	  SELECT FAMILY, LISTED_UNTIL, 0, 1 FROM LISTINGS
	)
	GROUP BY 1, 2
	HAVING SUM(CAME) > 0 AND SUM(WENT) > 0`, nil)

// heldGrants writes HELD: the grants that held at some time in a window, each once, under its names at the window's end.
// CREATED_ON and DELETED_ON date them, and reach back before the archive. The grants of a dropped object vanish
// with no DELETED_ON, so they end at the run that missed them.
func heldGrants(views *viewReader, w window) string {
	dated := cte("DATED", `
		SELECT g.*,
		  CASE WHEN RELISTED AND NOT RENAMED_IN THEN LISTED_FROM ELSE COALESCE(CREATED_ON, LISTED_FROM) END AS HELD_FROM,
		  LEAST(EXPIRES_ON, COALESCE(REVOKED_ON, {maxTime}), IFF(RENAMED_OUT, COALESCE(FAMILY_ENDS, {maxTime}), LISTED_UNTIL)) AS HELD_UNTIL,
		  IFF(LISTED_FROM <= {instant} AND LISTED_UNTIL > {instant}, {instant}, LISTED_FROM) AS NAMED_AT
		FROM (
		  SELECT GRANTS.*,
		    MAX(IFF(RENAMED_IN AND NOT RENAMED_OUT, LEAST(LISTED_UNTIL, COALESCE(REVOKED_ON, {maxTime})), NULL))
		      OVER (PARTITION BY FAMILY) AS FAMILY_ENDS
		  FROM GRANTS
		) g
		WHERE {underNamesOfInstant}`, w.parts().With(sqltext.Parts{"underNamesOfInstant": w.namesInForce()}))
	held := cte("HELD", `
		SELECT h.*,
		  CASE WHEN SCOPE IS NOT NULL THEN {anyInScope}
		    WHEN GRANTED_ON = 'DATABASE' THEN NAME
		    WHEN GRANTED_ON = 'SCHEMA' THEN {schema}
		    ELSE {object} END AS OBJECT_NAME,
		  SCOPE || COALESCE(' ' || NULLIF({container}, ''), '') AS INHERITED_FROM,
		  -- A role of a database or application comes without its database, but holds only what lies in that.
		  IFF(ENDSWITH(GRANTED_TO, '_ROLE'), COALESCE(TABLE_CATALOG, IFF(GRANTED_ON = 'DATABASE', NAME, NULL)), NULL) AS GRANTEE_DATABASE
		FROM (
		  SELECT PRIVILEGE, GRANTED_ON, COALESCE(of_role.KNOWN_AS, d.NAME) AS NAME, TABLE_CATALOG, TABLE_SCHEMA, SCOPE, GRANTED_TO,
		    COALESCE(to_user.KNOWN_AS, to_role.KNOWN_AS, GRANTEE_NAME) AS GRANTEE_NAME, GRANTED_BY, HELD_FROM, HELD_UNTIL,
		    CASE WHEN HELD_UNTIL = EXPIRES_ON THEN 'expired'
		      WHEN HELD_UNTIL = LISTED_UNTIL AND REVOKED_ON IS NULL THEN 'dropped'
		      ELSE 'revoked' END AS ENDED_AS
		  FROM DATED d
		  LEFT JOIN ROLE_NAMES of_role ON GRANTED_ON = 'ROLE' AND {roleHadName}
		  LEFT JOIN USER_NAMES to_user ON GRANTED_TO = 'USER' AND {userHadGranteeName}
		  LEFT JOIN ROLE_NAMES to_role ON GRANTED_TO = 'ROLE' AND {roleHadGranteeName}
		  WHERE HELD_FROM <= {instant} AND HELD_UNTIL > {opening}
		) h`, w.parts().With(sqltext.Parts{
		"anyInScope":         joined("TABLE_CATALOG", "TABLE_SCHEMA", "'*'"),
		"container":          joined("TABLE_CATALOG", "TABLE_SCHEMA"),
		"schema":             joined("TABLE_CATALOG", "NAME"),
		"object":             joined("TABLE_CATALOG", "TABLE_SCHEMA", "NAME"),
		"roleHadName":        hadName("of_role", "d.NAME", "NAMED_AT"),
		"userHadGranteeName": hadName("to_user", "GRANTEE_NAME", "NAMED_AT"),
		"roleHadGranteeName": hadName("to_role", "GRANTEE_NAME", "NAMED_AT"),
	}))
	return together(usersOf(views), rolesOf(views), grantHistory(views), dated, held)
}

// needGrants makes an answer rest on all three views of grants, and says what they cannot tell of the time before the archive.
func needGrants(q *inquiry) {
	for _, view := range []source{grantsToRoles, grantsToUsers, grantsToShares} {
		q.views.need(view)
	}
	if first := q.archive.summary(grantsToRoles.view).FirstThrough; first.After(q.period.window().opening) {
		q.answer.Lacks("before %s, grants are known only by CREATED_ON and DELETED_ON, under the names that they had then, "+
			"and not at all on objects that were dropped by then", stamp(first))
		q.answer.reachesBack = true
	}
}
