package audit

import (
	"fmt"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var queryHistory = source{"QUERY_HISTORY",
	"QUERY_ID START_TIME:TIMESTAMP_LTZ END_TIME:TIMESTAMP_LTZ USER_NAME ROLE_NAME QUERY_TYPE EXECUTION_STATUS QUERY_TEXT"}

const queryStart = "COALESCE(START_TIME, END_TIME)"

// INFORMATION_SCHEMA spells the statuses in its own way.
const queryStatus = "CASE UPPER(EXECUTION_STATUS) WHEN 'FAILED_WITH_ERROR' THEN 'FAIL' " +
	"WHEN 'FAILED_WITH_INCIDENT' THEN 'INCIDENT' ELSE UPPER(EXECUTION_STATUS) END"

// User asks for one person's logins, queries and objects. A name in double quotes must match in case.
func User(name string) Question {
	byUser := isUser("USER_NAME", name)
	return Question{"user", name, func(q *inquiry) {
		history := with(q.need(loginHistory, byUser, q.during("EVENT_TIMESTAMP")), logins)
		q.logins("logins", "Logins of "+name, history, "USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR, SECOND_FACTOR, SUCCEEDED", "LOGINS")
		q.section("queries", "Queries of "+name, q.queriesSQL(byUser))
		q.section("objects", "Objects that "+name+" read or changed", q.usesSQL(byUser))
		q.checkUserName(name)
	}}
}

// isUser is the condition that a column holds a user's name.
func isUser(column, name string) string {
	exact, err := sqltext.ParseIdent(name)
	if err == nil && strings.HasPrefix(name, `"`) {
		return column + " = " + literal(exact)
	}
	return fmt.Sprintf("UPPER(%s) = UPPER(%s)", column, literal(name))
}

func (q *inquiry) queriesSQL(byUser string) string {
	return with(q.need(queryHistory, byUser, q.during(queryStart))) + sqltext.Fill(`
		SELECT {started} AS STARTED, USER_NAME, ROLE_NAME, QUERY_TYPE, {status} AS STATUS, QUERY_ID, QUERY_TEXT
		FROM QUERY_HISTORY
		ORDER BY 1 DESC, QUERY_ID`, sqltext.Parts{"started": queryStart, "status": queryStatus})
}

func (q *inquiry) usesSQL(byUser string) string {
	uses := cte("USES", `
		SELECT {statement}, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN,
		  CASE WHEN SIDE = 'written' THEN 'write' WHEN BOOLOR_AGG(NAMED) THEN 'direct' ELSE 'view' END AS ACCESS
		FROM (SELECT {statement}, OBJECT_NAME, DOMAIN, SIDE = 'named' AS NAMED, IFF(SIDE = 'written', SIDE, 'read') AS SIDE FROM TOUCHES)
		GROUP BY 1, 2, 3, 4, SIDE
		UNION ALL
		SELECT DISTINCT {statement}, OBJECT_NAME, DOMAIN, 'ddl'
		FROM ALTERED`, sqltext.Parts{"statement": statementKey})
	return with(q.need(accessHistory, byUser, q.during("QUERY_START_TIME")), touches, altered, uses) + sqltext.Fill(`
		SELECT USER_NAME, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN, ACCESS, COUNT(*) AS QUERIES,
		  MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN
		FROM USES
		GROUP BY 1, 2, 4
		ORDER BY 1, 2, 4`, nil)
}

// checkUserName tells if a name is no user's, or is only a user's login name or address.
func (q *inquiry) checkUserName(name string) {
	query := with(q.read(source{"USERS", "NAME LOGIN_NAME EMAIL"})) + sqltext.Fill(`
		SELECT MAX(IFF({isUser}, 1, 0)) AS KNOWN,
		  MAX(IFF(UPPER({name}) IN (UPPER(LOGIN_NAME), UPPER(EMAIL)), NAME, NULL)) AS MEANT
		FROM USERS`, sqltext.Parts{"isUser": isUser("NAME", name), "name": literal(name)})
	q.each(query, func(row snowflake.Row) {
		switch {
		case row.Text("KNOWN") != "0":
		case row.Null("MEANT"):
			q.note("USERS has never listed a user called %s. Check the spelling.", name)
		default:
			q.lacks("%s is the login name or address of the user %s, under whose name history is kept: ask about that",
				name, row.Text("MEANT"))
		}
	})
}
