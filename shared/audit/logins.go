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
		ctes := []string{q.need(loginHistory), logins}
		wanted := q.during("EVENT_TIMESTAMP")
		if q.Origin.narrows() {
			ctes = append(ctes, q.read(sessions))
			wanted += " AND " + q.Origin.keepsLogin()
		}
		history := with(ctes...)

		q.logins("failures", "Failed logins", history, "USER_NAME, CLIENT_IP, ERROR", "LOGINS WHERE NOT SUCCEEDED AND "+wanted)
		q.logins("new_addresses", "Logins from an address that was new for the user",
			with(append(ctes, q.users(), q.newAddresses())...), "USER_NAME, CLIENT_IP", "NEW_ADDRESSES WHERE "+wanted)

		passwordOnly := sqltext.Fill(`
			LOGINS
			WHERE SUCCEEDED AND SECOND_FACTOR IS NULL AND COALESCE(UPPER(FIRST_FACTOR), 'PASSWORD') = 'PASSWORD'
			  AND {fromOutside} AND {wanted} AND {factorKnown}`, sqltext.Parts{
			"fromOutside": fromOutside,
			"wanted":      wanted,
			// Without the column, every login would seem to have had no second factor.
			"factorKnown": sqltext.Literal(!q.archived(loginHistory.view) || q.keeps(loginHistory.view, "SECOND_AUTHENTICATION_FACTOR")),
		})
		q.logins("no_second_factor", "Logins by password with no second factor", history,
			"USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR", passwordOnly)

		if q.Origin.narrows() {
			q.logins("logins", "All logins", history, loginKinds, "LOGINS WHERE "+wanted)
		}
		if !q.archived(userVersions.view) {
			q.note("USERS is not archived, so a renamed user counts as a new one, and nobody's first address is new.")
		}
		q.checkSession()
	}}
}

// newAddresses has the logins from each address that a user first got in from during the period.
// A user's very first address counts only if they had lain unused for long enough to be dormant.
func (q *inquiry) newAddresses() string {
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
		"newInPeriod": q.during("ADDRESS_SINCE"),
		"neverUsed":   dormant("NULL", q.watchedSince("CREATED_ON"), "USER_SINCE"),
	})
}

// logins adds a section that lists logins, or sums them up by some of their columns.
func (q *inquiry) logins(name, title, history, by, from string) {
	query := `
		SELECT {by}, COUNT(*) AS LOGINS, MIN(EVENT_TIMESTAMP) AS FIRST_SEEN, MAX(EVENT_TIMESTAMP) AS LAST_SEEN
		FROM {logins}
		GROUP BY {by}
		ORDER BY {by}`
	if q.Each {
		query = `
			SELECT EVENT_TIMESTAMP, {by}, EVENT_ID
			FROM {logins}
			ORDER BY 1 DESC, EVENT_ID`
	}
	q.section(name, title, history+sqltext.Fill(query, sqltext.Parts{"by": by, "logins": from}))
}
