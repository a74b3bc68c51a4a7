package audit

var (
	queryHistory = source{"QUERY_HISTORY",
		"QUERY_ID START_TIME:TIMESTAMP_LTZ END_TIME:TIMESTAMP_LTZ USER_NAME ROLE_NAME QUERY_TYPE EXECUTION_STATUS QUERY_TEXT"}
	sessions = source{"SESSIONS", "SESSION_ID:NUMBER LOGIN_EVENT_ID:NUMBER"}
)

const queryStart = "COALESCE(START_TIME, END_TIME)"

// INFORMATION_SCHEMA spells the statuses in its own way.
const queryStatus = "CASE UPPER(EXECUTION_STATUS) WHEN 'FAILED_WITH_ERROR' THEN 'FAIL' " +
	"WHEN 'FAILED_WITH_INCIDENT' THEN 'INCIDENT' ELSE UPPER(EXECUTION_STATUS) END"

// queriesOf writes QUERIES: rows of QUERY_HISTORY, each with CLIENT_IP and ROWS_RETURNED.
// A query has no address of its own, so it gets that of the login which opened its session.
func queriesOf(views *viewReader, where ...string) string {
	history := queryHistory
	history.columns += " SESSION_ID:NUMBER AUTHN_EVENT_ID:NUMBER ROWS_WRITTEN_TO_RESULT:NUMBER ROWS_PRODUCED:NUMBER"
	return together(views.read(history, where...), views.read(sessions), views.read(loginHistory), cte("QUERIES", `
		SELECT h.*, CLIENT_IP, COALESCE(ROWS_WRITTEN_TO_RESULT, ROWS_PRODUCED) AS ROWS_RETURNED
		FROM QUERY_HISTORY h
		LEFT JOIN (SELECT SESSION_ID, MAX(LOGIN_EVENT_ID) AS OPENED_BY FROM SESSIONS GROUP BY 1) s ON s.SESSION_ID = h.SESSION_ID
		LEFT JOIN (SELECT EVENT_ID, MAX(CLIENT_IP) AS CLIENT_IP FROM LOGIN_HISTORY GROUP BY 1) l
		  ON EVENT_ID = COALESCE(OPENED_BY, AUTHN_EVENT_ID)`, nil))
}
