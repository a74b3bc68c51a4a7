package audit

import (
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Grants asks who could reach an object through the role hierarchy: at the period's end or, if it has a start, at any
// time in it. A name of one part is a database, or an object of the account. If that is a user, a role or a share,
// the answer also says what it could reach.
func Grants(target config.Path) Question {
	return Question{"grants", target.String(), func(q *inquiry) {
		needGrants(q)
		q.views.need(shares)
		object := securableLookup{q, target.Name}.find()
		w := q.period.window()
		holders := climb{window: w, start: object.grants(), what: "PART, PRIVILEGE, GRANTED_ON, INHERITED_FROM", members: "TRUE"}
		q.answer.section("grants", "Who could reach "+target.String(),
			with(hierarchy{q}.reached(holders), shareAccounts(q.views, w))+holdersSQL(target.Name, w))
		if len(object.grantees) > 0 {
			q.answer.section("reach", "What "+target.String()+" could reach", reachSQL(q, object.grantees))
		}
	}}
}

// holdersSQL lists who reached an object, and whether they or PUBLIC could also use its database and schema.
func holdersSQL(name sqltext.Name, w window) string {
	hasUsage := "IFF(everyone.KNOWN, own.ON_DATABASE + everyone.ON_DATABASE > 0 AND own.ON_SCHEMA + everyone.ON_SCHEMA > 0, NULL)"
	if name.Schema == "" {
		hasUsage = "NULL::BOOLEAN"
	}
	return sqltext.Fill(`
		SELECT r.HOLDER_KIND AS GRANTEE_TYPE, r.HOLDER AS GRANTEE_NAME, PRIVILEGE, GRANTED_ON, VIA,
		  NULLIF(HELD_FROM, {minTime}) AS HELD_FROM, NULLIF(HELD_UNTIL, {maxTime}) AS HELD_UNTIL,
		  {hasUsage} AS HAS_USAGE,
		  STATUS, INHERITED_FROM, ACCOUNTS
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
		LEFT JOIN (
		  SELECT NAME, MAX_BY(STATUS, COALESCE(DROPPED_ON, {maxTime})) AS STATUS
		  FROM PEOPLE
		  WHERE COALESCE(CREATED_ON <= {instant}, TRUE)
		  GROUP BY 1
		) p ON r.HOLDER_KIND = 'USER' AND p.NAME = r.HOLDER
		LEFT JOIN SHARE_ACCOUNTS ON r.HOLDER_KIND = 'SHARE' AND SHARE_NAME = r.HOLDER
		WHERE PART = 'object'
		ORDER BY r.HOLDER_KIND <> 'USER', 1, 2, 3, 6, INHERITED_FROM`, w.parts().With(sqltext.Parts{"hasUsage": hasUsage}))
}

// grantee is a user, a role or a share, by the name that it had at the instant.
type grantee struct{ kind, name string }

// isAny is the condition that two columns name one of the grantees.
func isAny(grantees []grantee, kind, name string) string {
	var conditions []string
	for _, g := range grantees {
		conditions = append(conditions, kind+" = "+literal(g.kind)+" AND "+name+" = "+literal(g.name))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// reachSQL lists the privileges that some grantees held, themselves or through roles.
func reachSQL(q *inquiry, grantees []grantee) string {
	reach := hierarchy{q}.reach(q.period.window(), func(kind, name string) string { return isAny(grantees, kind, name) })
	return with(reach, listedTables(q.views)) + sqltext.Fill(`
		SELECT HOLDER_KIND AS GRANTEE_TYPE, HOLDER AS GRANTEE_NAME, PRIVILEGE, GRANTED_ON, OBJECT_NAME, VIA,
		  NULLIF(HELD_FROM, {minTime}) AS HELD_FROM, NULLIF(HELD_UNTIL, {maxTime}) AS HELD_UNTIL, INHERITED_FROM
		FROM (
		  SELECT HOLDER_KIND, HOLDER, PRIVILEGE, GRANTED_ON, OBJECT_NAME, VIA, HELD_FROM, HELD_UNTIL, INHERITED_FROM FROM REACH
		  UNION ALL
		  SELECT HOLDER_KIND, HOLDER, PRIVILEGE, KIND, {table}, VIA,
		    GREATEST(HELD_FROM, COALESCE(CREATED, {minTime})), HELD_UNTIL, INHERITED_FROM
		  FROM REACH r
		  JOIN LISTED_TABLES t ON GRANTED_ON IN (KIND, SCOPE)
		    AND COALESCE(r.TABLE_CATALOG = t.TABLE_CATALOG, TRUE) AND COALESCE(r.TABLE_SCHEMA = t.TABLE_SCHEMA, TRUE)
		  WHERE SCOPE IS NOT NULL AND {stood}
		)
		ORDER BY 1, 2, OBJECT_NAME, PRIVILEGE, VIA, 7`, openEnds.With(sqltext.Parts{
		"table": joined("t.TABLE_CATALOG", "t.TABLE_SCHEMA", "TABLE_NAME"),
		"stood": q.views.validAtInstant(tableKinds.view) + " AND " + q.period.existedAtInstant(),
	}))
}
