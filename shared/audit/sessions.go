package audit

import (
	"net/netip"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	queryHistory = source{"QUERY_HISTORY",
		"QUERY_ID START_TIME:TIMESTAMP_LTZ END_TIME:TIMESTAMP_LTZ USER_NAME ROLE_NAME QUERY_TYPE EXECUTION_STATUS QUERY_TEXT"}
	sessions = source{"SESSIONS", "SESSION_ID:NUMBER LOGIN_EVENT_ID:NUMBER"}
)

const queryStart = "COALESCE(START_TIME, END_TIME)"

// INFORMATION_SCHEMA spells the statuses in its own way.
const queryStatus = "CASE UPPER(EXECUTION_STATUS) WHEN 'FAILED_WITH_ERROR' THEN 'FAIL' " +
	"WHEN 'FAILED_WITH_INCIDENT' THEN 'INCIDENT' ELSE UPPER(EXECUTION_STATUS) END"

// queries writes QUERIES: rows of QUERY_HISTORY, each with CLIENT_IP and ROWS_RETURNED.
// A query has no address of its own, so it gets that of the login which opened its session.
func (q *inquiry) queries(where ...string) string {
	history := queryHistory
	history.columns += " SESSION_ID:NUMBER AUTHN_EVENT_ID:NUMBER ROWS_WRITTEN_TO_RESULT:NUMBER ROWS_PRODUCED:NUMBER"
	return together(q.read(history, where...), q.read(sessions), q.read(loginHistory), cte("QUERIES", `
		SELECT h.*, CLIENT_IP, COALESCE(ROWS_WRITTEN_TO_RESULT, ROWS_PRODUCED) AS ROWS_RETURNED
		FROM QUERY_HISTORY h
		LEFT JOIN (SELECT SESSION_ID, MAX(LOGIN_EVENT_ID) AS OPENED_BY FROM SESSIONS GROUP BY 1) s ON s.SESSION_ID = h.SESSION_ID
		LEFT JOIN (SELECT EVENT_ID, MAX(CLIENT_IP) AS CLIENT_IP FROM LOGIN_HISTORY GROUP BY 1) l
		  ON EVENT_ID = COALESCE(OPENED_BY, AUTHN_EVENT_ID)`, nil))
}

// Origin narrows logins and queries to an address, a session or both. Its zero value keeps them all.
type Origin struct {
	Address netip.Addr
	Session uint64
}

func (o Origin) narrows() bool { return o != Origin{} }

// keepsLogin is the condition for a row of LOGINS. It needs SESSIONS.
func (o Origin) keepsLogin() string {
	return o.keeps("EVENT_ID IN (SELECT LOGIN_EVENT_ID FROM SESSIONS WHERE SESSION_ID = {session})")
}

// keepsQuery is the condition for a row of QUERIES.
func (o Origin) keepsQuery() string { return o.keeps("SESSION_ID = {session}") }

func (o Origin) keeps(inSession string) string {
	var conditions []string
	if o.Address.IsValid() {
		conditions = append(conditions, "LOWER(CLIENT_IP) IN ("+sqltext.List(spellingsOf(o.Address), literal)+")")
	}
	if o.Session != 0 {
		conditions = append(conditions, sqltext.Fill(inSession, sqltext.Parts{"session": o.Session}))
	}
	if conditions == nil {
		return "TRUE"
	}
	return strings.Join(conditions, " AND ")
}

// spellingsOf lists the ways to write an address. IPv6 may shorten its zeros wholly, in part or not at all.
func spellingsOf(address netip.Addr) []string {
	if address.Is4() {
		return []string{address.String()}
	}
	groups := strings.Split(address.StringExpanded(), ":")
	for i, group := range groups {
		groups[i] = strings.TrimLeft(group[:3], "0") + group[3:]
	}
	return []string{address.String(), address.StringExpanded(), strings.Join(groups, ":")}
}

// checkSession tells if the session that was asked for cannot be tied to a login.
func (q *inquiry) checkSession() {
	if q.Origin.Session == 0 {
		return
	}
	query := with(q.need(sessions)) + sqltext.Fill(
		"SELECT COUNT(LOGIN_EVENT_ID) AS KNOWN FROM SESSIONS WHERE SESSION_ID = {session}", sqltext.Parts{"session": q.Origin.Session})
	q.each(query, func(row snowflake.Row) {
		if row.Int("KNOWN") == 0 {
			q.lacks("SESSIONS does not say which login opened the session %d", q.Origin.Session)
		}
	})
}

// checkAddresses tells of the queries that narrowing to an address leaves out because theirs is not known.
func (q *inquiry) checkAddresses(queries string) {
	if !q.Origin.Address.IsValid() {
		return
	}
	q.each(with(queries)+"SELECT COUNT(*) AS UNTRACED FROM QUERIES WHERE CLIENT_IP IS NULL", func(row snowflake.Row) {
		if untraced := row.Int("UNTRACED"); untraced > 0 {
			q.lacks("the archive has no login, and so no address, for %d of the user's queries: ask without --address to see them", untraced)
		}
	})
}
