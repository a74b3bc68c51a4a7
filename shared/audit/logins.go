package audit

import (
	"firn/shared/sqltext"
)

var loginHistory = source{"LOGIN_HISTORY", "EVENT_ID:NUMBER EVENT_TIMESTAMP:TIMESTAMP_LTZ USER_NAME CLIENT_IP REPORTED_CLIENT_TYPE " +
	"FIRST_AUTHENTICATION_FACTOR SECOND_AUTHENTICATION_FACTOR IS_SUCCESS ERROR_CODE:NUMBER ERROR_MESSAGE"}

// logins has a row for each attempt. IS_SUCCESS is the text YES or NO.
var logins = cte("LOGINS", `
	SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, REPORTED_CLIENT_TYPE AS CLIENT,
	  FIRST_AUTHENTICATION_FACTOR AS FIRST_FACTOR, NULLIF(SECOND_AUTHENTICATION_FACTOR, '') AS SECOND_FACTOR,
	  COALESCE(UPPER(IS_SUCCESS) IN ('YES', 'TRUE'), ERROR_CODE IS NULL AND ERROR_MESSAGE IS NULL) AS SUCCEEDED,
	  COALESCE(ERROR_MESSAGE, ERROR_CODE::VARCHAR) AS ERROR
	FROM LOGIN_HISTORY`, nil)

// Snowsight's worksheets and container services sign in from inside Snowflake, on a person's earlier login.
const fromOutside = "NOT COALESCE(STARTSWITH(CLIENT_IP, 'INTERNAL_SNOWFLAKE_IP'), FALSE)"

// Logins asks for failed logins, logins from a new address, and passwords that had no second factor.
func Logins() Question {
	return Question{"logins", "", func(q *inquiry) {
		// An address is new by all of the archive, not by the period alone.
		history := with(q.need(loginHistory), logins)
		parts := sqltext.Parts{
			"inPeriod":    q.during("EVENT_TIMESTAMP"),
			"newInPeriod": q.during("ADDRESS_SINCE"),
			"fromOutside": fromOutside,
			// Without the column, every login would seem to have had no second factor.
			"factorKnown": sqltext.Literal(!q.archived(loginHistory.view) || q.keeps(loginHistory.view, "SECOND_AUTHENTICATION_FACTOR")),
		}
		failures := sqltext.Fill("LOGINS WHERE NOT SUCCEEDED AND {inPeriod}", parts)
		q.logins("failures", "Failed logins", history, "USER_NAME, CLIENT_IP, ERROR", failures)

		newAddresses := sqltext.Fill(`
			(
			  SELECT LOGINS.*, MIN(EVENT_TIMESTAMP) OVER (PARTITION BY USER_NAME, CLIENT_IP) AS ADDRESS_SINCE,
			    MIN(EVENT_TIMESTAMP) OVER (PARTITION BY USER_NAME) AS USER_SINCE
			  FROM LOGINS
			  WHERE SUCCEEDED AND CLIENT_IP IS NOT NULL AND {fromOutside}
			)
			WHERE ADDRESS_SINCE > USER_SINCE AND {newInPeriod} AND {inPeriod}`, parts)
		q.logins("new_addresses", "Logins from an address that was new for the user", history, "USER_NAME, CLIENT_IP", newAddresses)

		passwordOnly := sqltext.Fill(`
			LOGINS
			WHERE SUCCEEDED AND SECOND_FACTOR IS NULL AND COALESCE(UPPER(FIRST_FACTOR), 'PASSWORD') = 'PASSWORD'
			  AND {fromOutside} AND {inPeriod} AND {factorKnown}`, parts)
		q.logins("no_second_factor", "Logins by password with no second factor", history,
			"USER_NAME, CLIENT_IP, CLIENT, FIRST_FACTOR", passwordOnly)
	}}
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
