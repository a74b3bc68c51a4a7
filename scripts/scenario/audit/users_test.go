package audit_test

import (
	"net/netip"
	"testing"

	"firn/shared/audit"
)

const (
	userViews    = "archive: {views: [USERS, LOGIN_HISTORY, SESSIONS, QUERY_HISTORY, ACCESS_HISTORY]}"
	loginColumns = "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, IS_SUCCESS"
)

func TestAuditFollowsARenamedUser(t *testing.T) {
	a := newAuditing(t, userViews)
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "1, 'JSMITH', '2026-01-01'")
	a.insert("LOGIN_HISTORY", loginColumns, "1, '2026-01-02', 'JSMITH', '192.0.2.1', 'YES'")
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, USER_NAME", "'as smith', '2026-01-02', 'JSMITH'")
	a.access("as smith", "JSMITH", "2026-01-02", accessed("D.S.T"))
	a.archive()

	// The next run sees the rename only after the new name has been used, and the old one given to a new user.
	a.update("USERS", "NAME = 'JDOE'")
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "2, 'JSMITH', '2026-03-04'")
	a.insert("LOGIN_HISTORY", loginColumns, "2, '2026-03-03', 'JDOE', '203.0.113.9', 'YES'", "3, '2026-03-03 01:00', 'JDOE', '192.0.2.1', 'YES'",
		"4, '2026-03-04 12:00', 'JSMITH', '198.51.100.4', 'YES'")
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, USER_NAME", "'as doe', '2026-03-03', 'JDOE'", "'newcomer', '2026-03-04 12:00', 'JSMITH'")
	a.archiveOn("2026-03-05")

	a.ask(audit.User("jdoe")).has("queries", "QUERY_ID USER_NAME", "as doe|JDOE", "as smith|JSMITH").has("objects", "OBJECT_NAME", "D.S.T").doubts()
	a.ask(audit.User("JSMITH")).has("queries", "QUERY_ID", "newcomer").has("objects", "OBJECT_NAME").doubts()
	a.ask(audit.User("JSMITH"), a.between("", "2026-02-28")).has("queries", "QUERY_ID", "as smith").doubts()
	a.ask(audit.Logins()).has("new_addresses", "USER_NAME CLIENT_IP", "JDOE|203.0.113.9").doubts()

	// When two users trade names, only the runs say when.
	a.archiveOn("2026-03-09")
	a.update("USERS", "NAME = IFF(USER_ID = 1, 'JSMITH', 'JDOE')")
	a.archiveOn("2026-03-10")
	a.ask(audit.User("JDOE")).has("queries", "QUERY_ID", "newcomer").doubts("between the runs of 2026-03-09 and 2026-03-10")
	a.ask(audit.User("JDOE"), a.between("", "2026-03-08")).has("queries", "QUERY_ID", "as doe", "as smith").doubts()

	a.ask(audit.User("JDEO")).has("logins", "USER_NAME").doubts("never listed a user called JDEO: the nearest name is JDOE")
}

func TestAuditSuspectsARenameBeforeTheArchive(t *testing.T) {
	a := newAuditing(t, userViews)
	a.insert("USERS", "USER_ID, NAME, LOGIN_NAME", "1, 'JDOE', 'JSMITH'")
	a.insert("LOGIN_HISTORY", loginColumns, "1, '2026-01-02', 'JSMITH', '192.0.2.1', 'YES'")
	a.archive()
	a.ask(audit.User("JDOE")).has("logins", "USER_NAME").doubts("may have been called JSMITH")
}

func TestAuditFlagsTheFirstLoginOfAnOldUser(t *testing.T) {
	a := newAuditing(t, userViews)
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "1, 'FORGOTTEN', '2021-01-01'", "2, 'HIRED', '2026-02-20'", "3, 'REGULAR', '2021-01-01'")
	// REGULAR's first login on record comes just after the archive's start, so earlier ones are likely.
	a.insert("LOGIN_HISTORY", loginColumns, "1, '2026-03-01', 'FORGOTTEN', '203.0.113.9', 'YES'", "2, '2026-03-01', 'HIRED', '192.0.2.2', 'YES'",
		"3, '2025-03-10', 'REGULAR', '192.0.2.3', 'YES'")
	a.archive()
	a.ask(audit.Logins()).has("new_addresses", "USER_NAME CLIENT_IP", "FORGOTTEN|203.0.113.9").doubts()
}

func TestAuditNarrowsToAnAddressOrASession(t *testing.T) {
	a := newAuditing(t, userViews)
	a.insert("USERS", "USER_ID, NAME", "1, 'ANA'")
	a.insert("LOGIN_HISTORY", loginColumns, "1, '2026-02-01', 'ANA', '192.0.2.1', 'YES'", "2, '2026-02-02', 'ANA', '2001:db8:0:0:0:0:0:9', 'YES'",
		"3, '2026-02-02', 'BO', '2001:db8::9', 'NO'")
	a.insert("SESSIONS", "SESSION_ID, CREATED_ON, LOGIN_EVENT_ID", "10, '2026-02-01', 1", "20, '2026-02-02', 2")
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, USER_NAME, SESSION_ID, ROWS_WRITTEN_TO_RESULT",
		"'usual', '2026-02-01', 'ANA', 10, 1", "'odd', '2026-02-03', 'ANA', 20, 90000", "'untraced', '2026-02-04', 'ANA', 30, 5")
	a.access("usual", "ANA", "2026-02-01", accessed("D.S.ORDERS"))
	a.access("odd", "ANA", "2026-02-03", accessed("D.S.CARDS"))
	a.archive()

	address := audit.Options{Origin: audit.Origin{Address: netip.MustParseAddr("2001:DB8::9")}}
	a.ask(audit.User("ANA"), address).has("logins", "LOGINS", "1").has("queries", "QUERY_ID SESSION_ID ROWS_RETURNED", "odd|20|90000").
		has("objects", "OBJECT_NAME", "D.S.CARDS").doubts("no address, for 1 of the user's queries")
	a.ask(audit.Logins(), address).has("failures", "USER_NAME", "BO").has("logins", "USER_NAME SUCCEEDED", "ANA|true", "BO|false").doubts()

	a.ask(audit.User("ANA"), audit.Options{Origin: audit.Origin{Session: 10}}).has("logins", "CLIENT_IP", "192.0.2.1").
		has("queries", "QUERY_ID CLIENT_IP", "usual|192.0.2.1").has("objects", "OBJECT_NAME", "D.S.ORDERS").doubts()
	a.ask(audit.Logins(), audit.Options{Origin: audit.Origin{Session: 30}}).has("logins", "USER_NAME").doubts("the session 30")
}
