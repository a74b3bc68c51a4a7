package audit

import (
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// User asks for one person's logins, queries and objects, under all the names that they have had.
// The name means whoever had it at the period's end. One in double quotes must match in case.
func User(name string) Question {
	return Question{"user", name, func(q *inquiry) {
		owns := q.findUser(parseAskedName(name))
		q.need(queryHistory)
		queries := q.queries(owns(queryStart), q.during(queryStart))

		history := with(q.need(loginHistory, owns("EVENT_TIMESTAMP"), q.during("EVENT_TIMESTAMP")), q.read(sessions), logins)
		q.logins("logins", "Logins of "+name, history, loginKinds, "LOGINS WHERE "+q.Origin.keepsLogin())
		q.section("queries", "Queries of "+name, with(queries)+queriesSQL(q.Origin))
		q.section("objects", "Objects that "+name+" read or changed", q.usesSQL(owns("QUERY_START_TIME"), queries))
		q.checkSession()
		q.checkAddresses(queries)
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

func (q *inquiry) usesSQL(byUser, queries string) string {
	var ctes []string
	fromOrigin := "TRUE"
	if q.Origin.narrows() {
		ctes = append(ctes, queries)
		fromOrigin = "QUERY_ID IN (SELECT QUERY_ID FROM QUERIES WHERE " + q.Origin.keepsQuery() + ")"
	}
	uses := cte("USES", `
		SELECT {statement}, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN,
		  CASE WHEN SIDE = 'written' THEN 'write' WHEN BOOLOR_AGG(NAMED) THEN 'direct' ELSE 'view' END AS ACCESS
		FROM (SELECT {statement}, OBJECT_NAME, DOMAIN, SIDE = 'named' AS NAMED, IFF(SIDE = 'written', SIDE, 'read') AS SIDE FROM TOUCHES)
		GROUP BY 1, 2, 3, 4, SIDE
		UNION ALL
		SELECT DISTINCT {statement}, OBJECT_NAME, DOMAIN, 'ddl'
		FROM ALTERED`, sqltext.Parts{"statement": statementKey})
	ctes = append(ctes, q.need(accessHistory, byUser, q.during("QUERY_START_TIME"), fromOrigin), touches, altered, uses)
	return with(ctes...) + sqltext.Fill(`
		SELECT USER_NAME, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN, ACCESS, COUNT(*) AS QUERIES,
		  MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN
		FROM USES
		GROUP BY 1, 2, 4
		ORDER BY 1, 2, 4`, nil)
}

// findUser works out whom a name means. It returns the condition that a row of history, dated by a column, is theirs.
func (q *inquiry) findUser(asked askedName) (owns func(moment string) string) {
	all := q.directory()
	meant := all.meantBy(asked, q.instant())
	if !q.archived(userVersions.view) {
		q.lacks("USERS is not archived, so any other name that %s has had is unknown", asked.text)
	}
	if len(meant) == 0 {
		q.checkUnlistedUser(asked, all)
		return func(string) string { return asked.condition() }
	}
	q.checkSharedNames(meant, all)
	q.checkEarlierName(meant[0], all)

	// USERS forgets a user a year after they are dropped, so history may have a spelling that it lacks.
	listed := all.where(func(n userName) bool { return asked.matches(n.name) }).names()
	unlisted := asked.condition() + " AND USER_NAME NOT IN (" + sqltext.List(listed, literal) + ")"
	return func(moment string) string { return "(" + meant.owns(moment) + " OR " + unlisted + ")" }
}

// checkUnlistedUser looks into a name that USERS has never had.
func (q *inquiry) checkUnlistedUser(asked askedName, all directory) {
	aliased := all.where(func(n userName) bool {
		return strings.EqualFold(n.loginName, asked.text) || strings.EqualFold(n.email, asked.text)
	})
	if len(aliased) > 0 {
		q.lacks("%s is the login name or address of the user %s, under whose name history is kept: ask about that",
			asked.text, aliased[0].name)
		return
	}
	q.ifEmpty = func() {
		if nearest, _ := config.Nearest(asked.text, all.names()); nearest != "" {
			q.lacks("USERS has never listed a user called %s: the nearest name is %s", asked.text, nearest)
		} else {
			q.lacks("USERS has never listed a user called %s", asked.text)
		}
	}
}

// checkEarlierName looks for a rename before the archive began. A rename leaves the login name alone,
// so logins under that name are a sign of one.
func (q *inquiry) checkEarlierName(user userName, all directory) {
	former := askedName{text: user.loginName}
	if former.text == "" || slices.ContainsFunc(all.names(), former.matches) {
		return
	}
	query := with(q.read(loginHistory, former.condition(), q.during("EVENT_TIMESTAMP")), logins) +
		"SELECT DISTINCT USER_NAME FROM LOGINS WHERE SUCCEEDED"
	q.each(query, func(row snowflake.Row) {
		q.lacks("%s may have been called %s before USERS was first archived: ask about that name too", user.name, row.Text("USER_NAME"))
	})
}

// checkSharedNames tells of a user's other names, and of others who had one of them in the period.
func (q *inquiry) checkSharedNames(meant, all directory) {
	names := meant.names()
	if len(names) > 1 {
		q.note("This takes in the rows under the names %s.", strings.Join(names, ", "))
	}
	for _, n := range all.where(func(n userName) bool { return slices.Contains(names, n.name) }) {
		if !meant.hasUser(n.id) && n.until.After(q.Period.Since) && !n.until.After(q.instant()) {
			q.note("Another user was called %s until %s. Ask with an earlier --until for their rows.", n.name, stamp(n.until))
		}
		if !n.handedOver || !n.from.After(q.Period.Since) {
			continue
		}
		if before := q.runBefore(userVersions.view, n.from); !before.After(q.instant()) {
			q.lacks("the name %s passed to another user between the runs of %s and %s, so rows of that time may be either's",
				n.name, day(before), day(n.from))
		}
	}
}
