package audit

import (
	"firn/shared/sqltext"
)

var loginHistory = source{"LOGIN_HISTORY", "EVENT_ID:NUMBER EVENT_TIMESTAMP:TIMESTAMP_LTZ USER_NAME CLIENT_IP REPORTED_CLIENT_TYPE " +
	"FIRST_AUTHENTICATION_FACTOR SECOND_AUTHENTICATION_FACTOR IS_SUCCESS ERROR_CODE:NUMBER ERROR_MESSAGE"}

// IS_SUCCESS is the text YES or NO.
const loginSucceeded = "COALESCE(UPPER(IS_SUCCESS) IN ('YES', 'TRUE'), ERROR_CODE IS NULL AND ERROR_MESSAGE IS NULL)"

// logins has a row for each attempt.
var logins = cte("LOGINS", `
	SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, REPORTED_CLIENT_TYPE AS CLIENT,
	  FIRST_AUTHENTICATION_FACTOR AS FIRST_FACTOR, NULLIF(SECOND_AUTHENTICATION_FACTOR, '') AS SECOND_FACTOR,
	  {succeeded} AS SUCCEEDED,
	  COALESCE(ERROR_MESSAGE, ERROR_CODE::VARCHAR) AS ERROR
	FROM LOGIN_HISTORY`, sqltext.Parts{"succeeded": loginSucceeded})

// loginKinds are the columns by which a plain list of logins is summed up.
const loginKinds = "USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR, SECOND_FACTOR, SUCCEEDED"

// Snowsight's worksheets and container services sign in from inside Snowflake, on a person's earlier login.
const fromOutside = "NOT COALESCE(STARTSWITH(CLIENT_IP, 'INTERNAL_SNOWFLAKE_IP'), FALSE)"

// Logins asks for failed logins, logins from a new address, and passwords that had no second factor.
// If it is narrowed to an origin, it also lists every login from there.
func Logins() Question {
	return Question{"logins", "", func(q *inquiry) {
		// An address is new by all of the archive, not by the period alone.
		ctes := []string{q.views.need(loginHistory), logins}
		wanted := q.period.during("EVENT_TIMESTAMP")
		if q.options.Origin.narrows() {
			ctes = append(ctes, q.views.read(sessions))
			wanted += " AND " + q.options.Origin.keepsLogin()
		}
		history := with(ctes...)

		addLogins(q, "failures", "Failed logins", history, "USER_NAME, CLIENT_IP, ERROR", "LOGINS WHERE NOT SUCCEEDED AND "+wanted)
		addLogins(q, "new_addresses", "Logins from an address that was new for the user",
			with(append(ctes, usersOf(q.views), newAddresses(q.views))...), "USER_NAME, CLIENT_IP", "NEW_ADDRESSES WHERE "+wanted)

		// Without the column, every login would seem to have had no second factor.
		factorKnown := !q.archive.archived(loginHistory.view) || q.archive.keeps(loginHistory.view, "SECOND_AUTHENTICATION_FACTOR")
		passwordOnly := sqltext.Fill(`
			LOGINS
			WHERE SUCCEEDED AND SECOND_FACTOR IS NULL AND COALESCE(UPPER(FIRST_FACTOR), 'PASSWORD') = 'PASSWORD'
			  AND {fromOutside} AND {wanted} AND {factorKnown}`, sqltext.Parts{
			"fromOutside": fromOutside,
			"wanted":      wanted,
			"factorKnown": sqltext.Literal(factorKnown),
		})
		addLogins(q, "no_second_factor", "Logins by password with no second factor", history,
			"USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR", passwordOnly)

		if q.options.Origin.narrows() {
			addLogins(q, "logins", "All logins", history, loginKinds, "LOGINS WHERE "+wanted)
		}
		if !q.archive.archived(userVersions.view) {
			q.answer.note("USERS is not archived, so a renamed user counts as a new one, and nobody's first address is new.")
		}
		checkSession(q)
	}}
}

// newAddresses has the logins from each address that a user first got in from during the period.
// A user's very first address counts only if they had lain unused for long enough to be dormant.
func newAddresses(views *viewReader) string {
	return cte("NEW_ADDRESSES", `
		SELECT * FROM (
		  SELECT l.*, p.CREATED_ON, MIN(EVENT_TIMESTAMP) OVER (PARTITION BY {user}, CLIENT_IP) AS ADDRESS_SINCE,
		    MIN(EVENT_TIMESTAMP) OVER (PARTITION BY {user}) AS USER_SINCE
		  FROM LOGINS l
		  LEFT JOIN USER_NAMES n ON {hadName}
		  LEFT JOIN PEOPLE p ON p.ID = n.ID
		  WHERE SUCCEEDED AND CLIENT_IP IS NOT NULL AND {fromOutside}
		)
		WHERE {newInPeriod} AND (ADDRESS_SINCE > USER_SINCE OR {neverUsed})`, sqltext.Parts{
		"user":        userID("n", "USER_NAME"),
		"hadName":     hadName("n", "USER_NAME", "EVENT_TIMESTAMP"),
		"fromOutside": fromOutside,
		"newInPeriod": views.period.during("ADDRESS_SINCE"),
		"neverUsed":   dormant("NULL", views.archive.loginsKnownSince("CREATED_ON"), "USER_SINCE"),
	})
}

// addLogins adds a section that lists logins, or sums them up by some of their columns.
func addLogins(q *inquiry, name, title, history, by, from string) {
	query := `
		SELECT {by}, COUNT(*) AS LOGINS, MIN(EVENT_TIMESTAMP) AS FIRST_SEEN, MAX(EVENT_TIMESTAMP) AS LAST_SEEN
		FROM {logins}
		GROUP BY {by}
		ORDER BY {by}`
	if q.options.Each {
		query = `
			SELECT EVENT_TIMESTAMP, {by}, EVENT_ID
			FROM {logins}
			ORDER BY 1 DESC, EVENT_ID`
	}
	q.answer.section(name, title, history+sqltext.Fill(query, sqltext.Parts{"by": by, "logins": from}))
}
