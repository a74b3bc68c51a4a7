package audit_test

import (
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

// finds archives, and compares the lines of the alerts that watches raise.
func (a auditing) finds(want ...string) {
	a.T.Helper()
	var got []string
	for _, finding := range a.archive() {
		for line := range strings.SplitSeq(finding.Detail, "\n") {
			got = append(got, finding.Watch+": "+line)
		}
	}
	a.Equal(got, want)
}

// told counts how often a text stands in the alerts. One message can hold several.
func (a auditing) told(text string) int { return strings.Count(strings.Join(a.Alerts(), "\n"), text) }

func TestWatchReads(t *testing.T) {
	const archive = "archive: {views: [ACCESS_HISTORY, TAG_REFERENCES]}\n"
	a := newAuditing(t, archive)
	email := accessed("D.S.T", "EMAIL")
	a.access("before", "EARLY", "2026-03-01", email, email)
	a.finds()

	a.Reconfigure(sandboxtest.Unsealed(archive + "watch: [{name: named, reads: [D.S.T.EMAIL, D.VAULT], allow: [dbt, ana@example.com]}, {name: tagged, tag: PII, allow: DBT}]"))
	a.insert("TAG_REFERENCES", tagColumns, "'G', 'G', 'PII', 'v', 'SCHEMA', 'D', NULL, 'HR', NULL, NULL", "'G', 'G', 'PII', 'v', 'COLUMN', 'D', 'S', 'U', 'PHONE', NULL")
	a.access("1", "DBT", "2026-03-02", email, email)
	a.access("2", "ANA@EXAMPLE.COM", "2026-03-02", email, email)
	a.access("3", "BO", "2026-03-02", accessed("D.S.V", "CONTACT"), email)
	a.access("4", "BO", "2026-03-02", email, email)
	a.access("5", "CY", "2026-03-02", accessed("D.S.T", "ID"), accessed("D.S.U", "ID"), email)
	a.access("6", "DI", "2026-03-02", accessed("D.VAULT.KEYS", "K"), accessed("D.HR.STAFF", "PAY"))
	a.access("7", "ED", "2026-03-02", accessed("D.S.U", "PHONE"), `[{"objectName": "D.S.T", "columns": [{"columnId": -1, "columnName": "TRUNCATED"}]}]`)
	a.finds("named: BO read D.S.T.EMAIL (statements: 2)", "named: DI read D.VAULT.KEYS (statements: 1)",
		"named: ED may have read D.S.T.EMAIL: the record is truncated (statements: 1)",
		"tagged: DI read D.HR.STAFF (statements: 1)", "tagged: ED read D.S.U.PHONE (statements: 1)")
	a.finds()

	a.access("late", "LATE", "2025-08-01", email, email)
	a.finds("named: LATE read D.S.T.EMAIL (statements: 1)")
	if a.told("BO read") != 1 || a.told("LATE read") != 1 || a.told("EARLY") != 0 {
		t.Errorf("alerts: %v", a.Alerts())
	}
}

func TestWatchGrants(t *testing.T) {
	a := newAuditing(t, "archive: {views: [GRANTS_TO_USERS, GRANTS_TO_ROLES]}\nwatch: [{name: admins, granted: ACCOUNTADMIN, allow: BOSS}, {name: admin-grant, enabled: false}]")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'ACCOUNTADMIN', 'BOSS', '2026-01-01', NULL, NULL", "'ACCOUNTADMIN', 'ANA', '2026-03-01', NULL, NULL", "'ANALYST', 'BO', '2026-03-01', NULL, NULL")
	a.finds("admins: ACCOUNTADMIN was granted to user ANA")

	a.Advance(config.Day)
	a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_USERS SET DELETED_ON = '2026-03-03' WHERE GRANTEE_NAME = 'ANA'")
	a.finds()

	a.insert("GRANTS_TO_ROLES", grantColumns, "'USAGE', 'ROLE', NULL, NULL, 'ACCOUNTADMIN', 'ROLE', 'HELPER', '2026-03-03', NULL", "'OWNERSHIP', 'ROLE', NULL, NULL, 'HELPER', 'ROLE', 'USERADMIN', '2026-03-03', NULL")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'HELPER', 'CY', '2026-03-03', '2026-03-03 01:00', NULL", "'ACCOUNTADMIN', 'ANA', '2026-03-03 02:00', NULL, NULL")
	a.finds("admins: ACCOUNTADMIN was granted to user ANA", "admins: ACCOUNTADMIN was granted to role HELPER",
		"admins: HELPER, which holds ACCOUNTADMIN, was granted to user CY, and has been revoked")
	a.finds()
}

func TestWatchQueryOutlastsFaults(t *testing.T) {
	settings := func(column string) string {
		return "archive: {views: [LOGIN_HISTORY]}\nwatch:\n- {name: failures, view: LOGIN_HISTORY, query: \"IS_SUCCESS = 'NO'\"}\n" +
			"- {name: all, view: LOGIN_HISTORY, query: 'SELECT " + column + " FROM {table}'}"
	}
	a := newAuditing(t, settings("MISTYPED"))
	login := func(id string) {
		a.insert("LOGIN_HISTORY", "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, IS_SUCCESS", id+", '2026-03-02', 'PRIVATE', 'NO'")
	}
	login("1")
	if findings := a.archive(); len(findings) != 2 || findings[0].Detail != "Rows: 1." || !findings[1].Failed || a.told("watch all cannot look") != 1 {
		t.Fatalf("findings: %+v", findings)
	}
	a.Reconfigure(sandboxtest.Unsealed(settings("USER_NAME")))
	login("2")
	a.finds("failures: Rows: 1.", "all: Rows: 2.")

	login("3")
	a.Snowflake.Intercept(func(s wire.Statement) (fault wire.Fault) {
		if strings.Contains(s.Tag, "watch:failures") {
			fault.Before = wire.Internal
		}
		return fault
	})
	a.archive()
	a.Snowflake.Intercept(nil)
	a.TickAfter(10*time.Minute, config.Archiver)
	a.Sent(config.Archiver)
	a.TickAfter(10*time.Minute, config.Archiver)
	if sent := a.Sent(config.Archiver); len(sent) > 0 {
		t.Errorf("an idle tick sent %v", sent)
	}
	if a.told("watch failures: its query") != 3 || a.told("watch all: its query") != 2 || a.told("RESOLVED: watch all") != 1 || a.told("PRIVATE") != 0 {
		t.Errorf("alerts: %v", a.Alerts())
	}
}

func TestWatchSaysWhenItIsBlind(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, QUERY_HISTORY]}\nwatch: [{name: w, reads: D.S.T}]")
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME", "'q', '2026-03-01'")
	a.finds("w: ACCESS_HISTORY is empty, as on Standard Edition")
}
