package audit

import (
	"net/netip"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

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
func checkSession(q *inquiry) {
	if q.options.Origin.Session == 0 {
		return
	}
	query := with(q.views.need(sessions)) + sqltext.Fill(`
		SELECT COUNT(LOGIN_EVENT_ID) AS KNOWN
		FROM SESSIONS
		WHERE SESSION_ID = {session}`, sqltext.Parts{"session": q.options.Origin.Session})
	q.db.each(query, func(row snowflake.Row) {
		if row.Int("KNOWN") == 0 {
			q.answer.Lacks("SESSIONS does not say which login opened the session %d", q.options.Origin.Session)
		}
	})
}

// checkAddresses tells of the queries that narrowing to an address leaves out because theirs is not known.
func checkAddresses(q *inquiry, queries string) {
	if !q.options.Origin.Address.IsValid() {
		return
	}
	q.db.each(with(queries)+"SELECT COUNT(*) AS UNTRACED FROM QUERIES WHERE CLIENT_IP IS NULL", func(row snowflake.Row) {
		if untraced := row.Int("UNTRACED"); untraced > 0 {
			q.answer.Lacks("the archive has no login, and so no address, for %d of the user's queries: ask without --address to see them",
				untraced)
		}
	})
}
