package audit

import (
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var loginHistory = source{"LOGIN_HISTORY", "EVENT_ID:NUMBER EVENT_TIMESTAMP:TIMESTAMP_LTZ USER_NAME CLIENT_IP REPORTED_CLIENT_TYPE " +
	"FIRST_AUTHENTICATION_FACTOR SECOND_AUTHENTICATION_FACTOR IS_SUCCESS ERROR_CODE:NUMBER ERROR_MESSAGE"}

// IS_SUCCESS is the text YES or NO.
var logins = cte("LOGINS", `SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, REPORTED_CLIENT_TYPE AS CLIENT,
  FIRST_AUTHENTICATION_FACTOR AS FIRST_FACTOR, NULLIF(SECOND_AUTHENTICATION_FACTOR, '') AS SECOND_FACTOR,
  COALESCE(UPPER(IS_SUCCESS) IN ('YES', 'TRUE'), ERROR_CODE IS NULL AND ERROR_MESSAGE IS NULL) AS SUCCEEDED,
  COALESCE(ERROR_MESSAGE, ERROR_CODE::VARCHAR) AS ERROR
FROM LOGIN_HISTORY`)

// Snowsight's worksheets and container services sign in from inside Snowflake, on a person's earlier login.
const fromOutside = "NOT COALESCE(STARTSWITH(CLIENT_IP, 'INTERNAL_SNOWFLAKE_IP'), FALSE)"

// Logins asks for failed logins, logins from a new address, and passwords that had no second factor.
func Logins() Question {
	return Question{"logins", "", func(q *inquiry) {
		// An address is new by all of the archive, not by the period alone.
		history, during := with(q.need(loginHistory), logins), q.during("EVENT_TIMESTAMP")
		q.logins("failures", "Failed logins", history, "USER_NAME, CLIENT_IP, ERROR", "LOGINS WHERE NOT SUCCEEDED AND "+during)
		q.logins("new_addresses", "Logins from an address that was new for the user", history, "USER_NAME, CLIENT_IP", `(
  SELECT LOGINS.*, MIN(EVENT_TIMESTAMP) OVER (PARTITION BY USER_NAME, CLIENT_IP) AS ADDRESS_SINCE,
    MIN(EVENT_TIMESTAMP) OVER (PARTITION BY USER_NAME) AS USER_SINCE
  FROM LOGINS WHERE SUCCEEDED AND CLIENT_IP IS NOT NULL AND `+fromOutside+`
) WHERE ADDRESS_SINCE > USER_SINCE AND `+q.during("ADDRESS_SINCE")+" AND "+during)

		// Without the column, every login would seem to have had no second factor.
		known := sqltext.Literal(!q.has(loginHistory.view, "_BATCH") || q.keeps(loginHistory.view, "SECOND_AUTHENTICATION_FACTOR"))
		q.logins("no_second_factor", "Logins by password with no second factor", history, "USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR",
			"LOGINS WHERE SUCCEEDED AND SECOND_FACTOR IS NULL AND COALESCE(UPPER(FIRST_FACTOR), 'PASSWORD') = 'PASSWORD'\n  AND "+fromOutside+" AND "+during+" AND "+known)
	}}
}

// logins adds a section that lists logins, or sums them up by some of their columns.
func (q *inquiry) logins(name, title, history, by, from string) {
	if q.Each {
		q.section(name, title, history+"SELECT EVENT_TIMESTAMP, "+by+", EVENT_ID\nFROM "+from+"\nORDER BY 1 DESC, EVENT_ID")
		return
	}
	q.section(name, title, history+"SELECT "+by+", COUNT(*) AS LOGINS, MIN(EVENT_TIMESTAMP) AS FIRST_SEEN, MAX(EVENT_TIMESTAMP) AS LAST_SEEN\nFROM "+
		from+"\nGROUP BY "+by+" ORDER BY "+by)
}

var queryHistory = source{"QUERY_HISTORY", "QUERY_ID START_TIME:TIMESTAMP_LTZ END_TIME:TIMESTAMP_LTZ USER_NAME ROLE_NAME QUERY_TYPE EXECUTION_STATUS QUERY_TEXT"}

const queryStart = "COALESCE(START_TIME, END_TIME)"

// INFORMATION_SCHEMA spells the statuses in its own way.
const queryStatus = "CASE UPPER(EXECUTION_STATUS) WHEN 'FAILED_WITH_ERROR' THEN 'FAIL' WHEN 'FAILED_WITH_INCIDENT' THEN 'INCIDENT' ELSE UPPER(EXECUTION_STATUS) END"

// User asks for one person's logins, queries and objects. A name in double quotes must match in case.
func User(name string) Question {
	is := "UPPER(USER_NAME) = UPPER(" + literal(name) + ")"
	if exact, err := sqltext.ParseIdent(name); err == nil && strings.HasPrefix(name, `"`) {
		is = "USER_NAME = " + literal(exact)
	}
	return Question{"user", name, func(q *inquiry) {
		q.logins("logins", "Logins of "+name, with(q.need(loginHistory, is, q.during("EVENT_TIMESTAMP")), logins),
			"USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR, SECOND_FACTOR, SUCCEEDED", "LOGINS")

		q.section("queries", "Queries of "+name, with(q.need(queryHistory, is, q.during(queryStart)))+
			"SELECT "+queryStart+" AS STARTED, USER_NAME, ROLE_NAME, QUERY_TYPE, "+queryStatus+" AS STATUS, QUERY_ID, QUERY_TEXT\nFROM QUERY_HISTORY ORDER BY 1 DESC, QUERY_ID")

		q.section("objects", "Objects that "+name+" read or changed", with(q.need(accessHistory, is, q.during("QUERY_START_TIME")), touches, changes, cte("USES", `SELECT `+statement+`, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN,
  CASE WHEN SIDE = 'written' THEN 'write' WHEN BOOLOR_AGG(NAMED) THEN 'direct' ELSE 'view' END AS ACCESS
FROM (SELECT `+statement+`, OBJECT_NAME, DOMAIN, SIDE = 'named' AS NAMED, IFF(SIDE = 'written', SIDE, 'read') AS SIDE FROM TOUCHES)
GROUP BY 1, 2, 3, 4, SIDE
UNION ALL SELECT DISTINCT `+statement+`, OBJECT_NAME, DOMAIN, 'ddl' FROM ALTERED`))+
			`SELECT USER_NAME, OBJECT_NAME, MAX(DOMAIN) AS DOMAIN, ACCESS, COUNT(*) AS QUERIES, MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN
FROM USES GROUP BY 1, 2, 4 ORDER BY 1, 2, 4`)

		q.each(with(q.read(source{"USERS", "NAME LOGIN_NAME EMAIL"}))+`SELECT MAX(IFF(`+strings.Replace(is, "USER_NAME", "NAME", 1)+`, 1, 0)) AS KNOWN,
  MAX(IFF(UPPER(`+literal(name)+`) IN (UPPER(LOGIN_NAME), UPPER(EMAIL)), NAME, NULL)) AS MEANT FROM USERS`, func(row snowflake.Row) {
			switch {
			case row.Text("KNOWN") != "0":
			case row.Null("MEANT"):
				q.note("USERS has never listed a user called %s. Check the spelling.", name)
			default:
				q.doubt("%s is the login name or address of the user %s, under whose name history is kept: ask about that", name, row.Text("MEANT"))
			}
		})
	}}
}
