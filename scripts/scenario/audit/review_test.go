package audit_test

import (
	"os"
	"regexp"
	"testing"

	"firn/shared/audit"
)

func TestAuditLeavesAClosedQuarterAlone(t *testing.T) {
	a := newAuditing(t, grantViews)
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "1, 'JSMITH', '2025-01-01'")
	a.insert("ROLES", "ROLE_ID, NAME", "1, 'FINANCE'", "2, 'DEV'")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'FINANCE', 'JSMITH', '2025-01-01', NULL, NULL")
	a.insert("GRANTS_TO_ROLES", grantColumns,
		"'SELECT', 'TABLE', 'D', 'S', 'LEDGER', 'ROLE', 'FINANCE', '2025-01-01', NULL",
		"'UPDATE', 'TABLE', 'D', 'S', 'LEDGER_V2', 'ROLE', 'DEV', '2025-01-01', NULL",
		"'INSERT', 'TABLE', 'D', 'S', 'SCRATCH', 'ROLE', 'FINANCE', '2025-01-01', NULL")
	a.archive()
	a.archiveOn("2026-04-02")
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_ROLES WHERE NAME = 'SCRATCH'")
	a.archiveOn("2026-05-04")

	a.update("GRANTS_TO_ROLES", "NAME = IFF(NAME = 'LEDGER', 'LEDGER_OLD', 'LEDGER'), GRANTEE_NAME = REPLACE(GRANTEE_NAME, 'FINANCE', 'FIN')")
	a.update("GRANTS_TO_USERS", "GRANTEE_NAME = 'JDOE', ROLE = 'FIN'")
	a.update("USERS", "NAME = 'JDOE'")
	a.update("ROLES", "NAME = 'FIN' WHERE ROLE_ID = 1")
	a.archiveOn("2026-05-05")

	const holders = "GRANTEE_NAME PRIVILEGE VIA HELD_FROM HELD_UNTIL"
	ledger := audit.Grants(a.path("D.S.LEDGER"))
	a.ask(ledger, a.between("", "2026-03-31")).has("grants", holders, "JSMITH|SELECT|FINANCE|2025-01-01|NULL", "FINANCE|SELECT|NULL|2025-01-01|NULL").doubts()
	a.ask(ledger, a.between("2026-03-03", "")).has("grants", holders, "DEV|UPDATE|NULL|2025-01-01|NULL").doubts()
	a.ask(ledger, a.between("", "2026-05-04")).doubts("between the runs of 2026-05-04 and 2026-05-05")

	// The old name still finds the user. The dropped table's row was never renamed, so the role's id ties it to them.
	a.ask(audit.Grants(a.path("JSMITH")), a.between("2026-03-03", "")).has("reach", "GRANTEE_NAME PRIVILEGE OBJECT_NAME VIA",
		"JDOE|SELECT|D.S.LEDGER_OLD|FIN", "JDOE|INSERT|D.S.SCRATCH|FIN", "JDOE|USAGE|FIN|NULL").doubts()
	a.ask(audit.Review(), a.between("2026-04-01", "")).has("users", "USER_NAME", "JDOE").has("changes", "CHANGE GRANTEE_NAME OBJECT_NAME", "dropped|FIN|D.S.SCRATCH")
}

func TestAuditGrantsAfterASwapThatWasUndone(t *testing.T) {
	a := newAuditing(t, grantViews)
	a.insert("GRANTS_TO_ROLES", grantColumns,
		"'SELECT', 'TABLE', 'D', 'S', 'BLUE', 'ROLE', 'FINANCE', '2025-01-01', NULL",
		"'UPDATE', 'TABLE', 'D', 'S', 'GREEN', 'ROLE', 'DEV', '2025-01-01', NULL")
	a.archive()
	a.archiveOn("2026-03-04")
	for _, day := range []string{"2026-03-05", "2026-03-06"} {
		a.update("GRANTS_TO_ROLES", "NAME = IFF(NAME = 'BLUE', 'GREEN', 'BLUE')")
		a.archiveOn(day)
	}
	blue := audit.Grants(a.path("D.S.BLUE"))
	a.ask(blue, a.between("", "2026-03-03")).has("grants", "GRANTEE_NAME", "FINANCE").doubts()
	a.ask(blue, a.between("", "2026-03-05")).has("grants", "GRANTEE_NAME", "DEV").doubts("between the runs")
	a.ask(blue, a.between("2026-03-03", "")).has("grants", "GRANTEE_NAME", "FINANCE").doubts()

	// The first release kept no trace of a row that only one run missed.
	a.Exec(`DELETE FROM FIRN.ACCOUNT_USAGE.GRANTS_TO_ROLES WHERE _VALID_FROM >= '2026-03-06';
		UPDATE FIRN.ACCOUNT_USAGE.GRANTS_TO_ROLES SET _VALID_TO = NULL, _MISSING_SINCE = NULL WHERE _VALID_FROM < '2026-03-05'`)
	a.ask(blue, a.between("", "2026-03-05")).doubts("back and forth")
	a.ask(blue, a.between("2026-03-03", "")).has("grants", "GRANTEE_NAME", "FINANCE").doubts()
}

func TestAuditNamesSharesAndInheritedGrants(t *testing.T) {
	a := newAuditing(t, grantViews)
	a.insert("TABLES", "TABLE_ID, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE",
		"1, 'D', 'S', 'CARDS', 'BASE TABLE'", "2, 'D', 'S', 'V', 'VIEW'", "3, 'E', 'S', 'CARDS', 'BASE TABLE'")
	a.insert("GRANTS_TO_ROLES", "PRIVILEGE, GRANTED_ON, NAME, GRANTEE_NAME, CREATED_ON, IS_INHERITED, INHERITED_FROM, INHERITED_FROM_DATABASE, INHERITED_FROM_SCHEMA",
		"'SELECT', 'TABLE', '', 'ANALYST', '2026-01-01', TRUE, 'DATABASE', 'D', ''",
		"'INSERT', 'TABLE', '', 'ANALYST', '2026-01-01', TRUE, 'SCHEMA', 'D', 'OTHER'",
		"'REFERENCES', 'VIEW', '', 'SCANNER', '2026-01-01', TRUE, 'ACCOUNT', '', ''")
	a.insert("GRANTS_TO_ROLES", grantColumns, "'SELECT', 'VIEW', 'D', 'S', 'V', 'DATABASE_ROLE', 'PARTNERS', '2026-01-01', NULL")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'ANALYST', 'ANA', '2026-01-01', NULL, NULL")
	a.insert("USERS", "USER_ID, NAME, DISABLED", "1, 'ANA', TO_VARIANT('true')")
	a.insert("GRANTS_TO_SHARES", "PRIVILEGE, GRANTED_ON, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, SHARE_NAME, CREATED_ON",
		"'SELECT', 'TABLE', 'D', 'S', 'CARDS', 'OUT', '2026-02-01'", "'USAGE', 'DATABASE_ROLE', 'D', NULL, 'PARTNERS', 'OUT', '2026-02-01'")
	a.insert("SHARES", "NAME, CREATED_ON, TARGET_ACCOUNTS", "'OUT', '2026-02-01', 'ORG.FIRST'")
	a.archive()
	a.update("SHARES", "TARGET_ACCOUNTS = 'ORG.FIRST,ORG.SECOND', MODIFIED_ON = '2026-03-04'")
	a.archiveOn("2026-03-06")

	a.ask(audit.Grants(a.path("D.S.CARDS"))).has("grants", "GRANTEE_TYPE GRANTEE_NAME PRIVILEGE STATUS INHERITED_FROM ACCOUNTS",
		"USER|ANA|SELECT|disabled|DATABASE D|NULL", "ROLE|ANALYST|SELECT|NULL|DATABASE D|NULL", "SHARE|OUT|SELECT|NULL|NULL|ORG.FIRST, ORG.SECOND").doubts()
	a.ask(audit.Grants(a.path("D.S.V")), a.between("", "2026-03-03")).has("grants", "GRANTEE_NAME VIA INHERITED_FROM ACCOUNTS",
		"PARTNERS|NULL|NULL|NULL", "SCANNER|NULL|ACCOUNT|NULL", "OUT|PARTNERS|NULL|ORG.FIRST").doubts()
	a.ask(audit.Grants(a.path("ANALYST"))).has("grants", "GRANTEE_NAME", "ANA").
		has("reach", "PRIVILEGE OBJECT_NAME", "SELECT|D.*", "INSERT|D.OTHER.*", "SELECT|D.S.CARDS").doubts()
	a.ask(audit.Exports()).has("shares", "SHARE_NAME ACCOUNTS OBJECT_NAME VIA",
		"OUT|ORG.FIRST, ORG.SECOND|D.PARTNERS|NULL", "OUT|ORG.FIRST, ORG.SECOND|D.S.CARDS|NULL", "OUT|ORG.FIRST, ORG.SECOND|D.S.V|PARTNERS")
}

func TestAuditReview(t *testing.T) {
	a := newAuditing(t, grantViews)
	a.insert("USERS", "USER_ID, NAME, TYPE, CREATED_ON, DELETED_ON, HAS_PASSWORD, HAS_MFA, DISABLED, LAST_SUCCESS_LOGIN",
		"1, 'BOSS', 'PERSON', '2024-01-01', NULL, TRUE, TRUE, TO_VARIANT('false'), '2026-03-01'",
		"2, 'SLEEPER', NULL, '2024-01-01', NULL, TRUE, FALSE, NULL, '2025-06-01'",
		"3, 'ETL', 'LEGACY_SERVICE', '2024-01-01', NULL, TRUE, FALSE, NULL, '2026-03-01'",
		"4, 'LEFT', 'PERSON', '2024-01-01', NULL, FALSE, FALSE, TO_VARIANT(TRUE), NULL",
		"5, 'HIRED', 'PERSON', '2026-02-20', NULL, FALSE, FALSE, NULL, NULL",
		"6, 'GONE', 'PERSON', '2024-01-01', '2026-01-01', TRUE, FALSE, NULL, NULL")
	a.insert("LOGIN_HISTORY", loginColumns, "1, '2026-03-01', 'BOSS', NULL, 'YES'", "2, '2025-06-01', 'SLEEPER', NULL, 'YES'",
		"3, '2026-03-01', 'SLEEPER', NULL, 'NO'", "4, '2026-03-01', 'ETL', NULL, 'YES'")
	a.insert("GRANTS_TO_ROLES", grantColumns,
		"'USAGE', 'ROLE', NULL, NULL, 'ACCOUNTADMIN', 'ROLE', 'PLATFORM', '2024-01-01', NULL",
		"'MANAGE GRANTS', 'ACCOUNT', NULL, NULL, 'ACME', 'ROLE', 'LOADER', '2024-01-01', NULL",
		"'USAGE', 'DATABASE_ROLE', 'D', NULL, 'READER', 'ROLE', 'PUBLIC', '2024-01-01', '2026-03-10'",
		"'SELECT', 'TABLE', 'D', 'S', 'T', 'DATABASE_ROLE', 'READER', '2026-03-03', NULL")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'PLATFORM', 'BOSS', '2024-01-01', NULL, NULL", "'LOADER', 'ETL', '2024-01-01', NULL, NULL",
		"'LOADER', 'GONE', '2025-06-01', NULL, NULL", "'ACCOUNTADMIN', 'SLEEPER', '2026-01-10', NULL, '2026-03-20'")
	a.archive()

	// Nothing of April may show in the review of March.
	a.archiveOn("2026-04-01")
	a.insert("LOGIN_HISTORY", loginColumns, "5, '2026-04-02', 'SLEEPER', NULL, 'YES'")
	a.update("USERS", "LAST_SUCCESS_LOGIN = '2026-04-02', HAS_MFA = TRUE WHERE USER_ID = 2")
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "7, 'LATER', '2026-04-02'")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'PLATFORM', 'HIRED', '2026-04-02', NULL, NULL")
	a.archiveOn("2026-04-03")

	a.ask(audit.Review(), a.between("2026-03-03", "2026-03-31")).
		has("users", "USER_NAME STATUS FLAGS LAST_LOGIN ADMIN_ROLES",
			`BOSS|active|["admin"]|2026-03-01|ACCOUNTADMIN`, `ETL|active|["admin","service_password"]|2026-03-01|LOADER`, `HIRED|active|[]|NULL|NULL`,
			`LEFT|disabled|["dormant","disabled"]|NULL|NULL`, `SLEEPER|active|["dormant","no_mfa"]|2025-06-01|NULL`).
		has("roles", "USER_NAME ROLE_NAME VIA", "BOSS|PLATFORM|PLATFORM", "BOSS|ACCOUNTADMIN|PLATFORM > ACCOUNTADMIN", "ETL|LOADER|LOADER").
		has("privileges", "GRANTEE_NAME PRIVILEGE OBJECT_NAME", "D.READER|SELECT|D.S.T", "LOADER|MANAGE GRANTS|ACME", "PLATFORM|USAGE|ACCOUNTADMIN").
		has("changes", "CHANGED_ON CHANGE GRANTEE_NAME OBJECT_NAME",
			"2026-03-20|expired|SLEEPER|ACCOUNTADMIN", "2026-03-10|revoked|PUBLIC|D.READER", "2026-03-03|granted|D.READER|D.S.T").doubts()

	// Before the archive of logins has 90 days, nobody can be called dormant.
	a.ask(audit.ReviewUsers(), a.between("", "2025-04-01")).has("users", "USER_NAME FLAGS",
		`BOSS|["admin"]`, `ETL|["admin","service_password"]`, `GONE|["no_mfa"]`, `LEFT|["disabled"]`, `SLEEPER|["no_mfa"]`).doubts("LOGIN_HISTORY is archived only from")
}

func TestTheManualsAsOfQueryListsOnlyTheGrantsThatHeld(t *testing.T) {
	a := newAuditing(t, "archive: {views: [GRANTS_TO_USERS]}")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'R', 'STANDS', '2026-01-01', NULL, NULL", "'R', 'EXPIRED', '2026-01-01', NULL, '2026-01-20'",
		"'R', 'REVOKED', '2026-01-01', '2026-02-01', NULL", "'R', 'EXPIRES_LATER', '2026-01-01', NULL, '2026-12-01'")
	a.archive()

	page, err := os.ReadFile("../../../docs/archive.md")
	a.Must(err)
	query := regexp.MustCompile("SELECT ROLE, GRANTEE_NAME[^`]*").Find(page)
	a.Expect(string(query)+" ORDER BY 2", "R|EXPIRES_LATER", "R|STANDS")
}
