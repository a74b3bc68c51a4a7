package audit

import (
	"firn/shared/sqltext"
)

// User asks for one person's logins, queries and objects, under all the names that they have had.
// The name means whoever had it at the period's end. One in double quotes must match in case.
func User(name string) Question {
	return Question{"user", name, func(q *inquiry) {
		owns := userLookup{q, parseAskedName(name), readDirectory(q)}.find()
		q.views.need(queryHistory)
		queries := queriesOf(q.views, owns(queryStart), q.period.during(queryStart))

		own := q.views.need(loginHistory, owns("EVENT_TIMESTAMP"), q.period.during("EVENT_TIMESTAMP"))
		history := with(own, q.views.read(sessions), logins)
		addLogins(q, "logins", "Logins of "+name, history, loginKinds, "LOGINS WHERE "+q.options.Origin.keepsLogin())
		q.answer.section("queries", "Queries of "+name, with(queries)+queriesSQL(q.options.Origin))
		q.answer.section("objects", "Objects that "+name+" read or changed", usesSQL(q, owns("QUERY_START_TIME"), queries))
		checkSession(q)
		checkAddresses(q, queries)
	}}
}

func queriesSQL(origin Origin) string {
	return sqltext.Fill(`
		SELECT {started} AS STARTED, USER_NAME, ROLE_NAME, QUERY_TYPE, {status} AS STATUS, QUERY_ID, QUERY_TEXT,
		  SESSION_ID, CLIENT_IP, ROWS_RETURNED
		FROM QUERIES
		WHERE {fromOrigin}
		ORDER BY 1 DESC, QUERY_ID`, sqltext.Parts{"started": queryStart, "status": queryStatus, "fromOrigin": origin.keepsQuery()})
}

func usesSQL(q *inquiry, byUser, queries string) string {
	var ctes []string
	fromOrigin := "TRUE"
	if q.options.Origin.narrows() {
		ctes = append(ctes, queries)
		fromOrigin = "QUERY_ID IN (SELECT QUERY_ID FROM QUERIES WHERE " + q.options.Origin.keepsQuery() + ")"
	}
	uses := cte("USES", `
		SELECT {statement}, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN,
		  CASE WHEN SIDE = 'written' THEN 'write' WHEN BOOLOR_AGG(NAMED) THEN 'direct' ELSE 'view' END AS ACCESS
		FROM (SELECT {statement}, OBJECT_NAME, DOMAIN, SIDE = 'named' AS NAMED, IFF(SIDE = 'written', SIDE, 'read') AS SIDE FROM TOUCHES)
		GROUP BY 1, 2, 3, 4, SIDE
		UNION ALL
		SELECT DISTINCT {statement}, OBJECT_NAME, DOMAIN, 'ddl'
		FROM ALTERED`, sqltext.Parts{"statement": statementKey})
	ctes = append(ctes, q.views.need(accessHistory, byUser, q.period.during("QUERY_START_TIME"), fromOrigin), touches, altered, uses)
	return with(ctes...) + sqltext.Fill(`
		SELECT USER_NAME, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN, ACCESS, COUNT(*) AS QUERIES,
		  MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN
		FROM USES
		GROUP BY 1, 2, 4
		ORDER BY 1, 2, 4`, nil)
}
