package audit_test

import (
	"fmt"
	"testing"

	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/sqltext"
)

const (
	grantColumns     = "PRIVILEGE, GRANTED_ON, TABLE_CATALOG, TABLE_SCHEMA, NAME, GRANTED_TO, GRANTEE_NAME, CREATED_ON, DELETED_ON"
	userGrantColumns = "ROLE, GRANTEE_NAME, CREATED_ON, DELETED_ON, EXPIRES_ON"
	grantViews       = "archive: {views: [GRANTS_TO_ROLES, GRANTS_TO_USERS, GRANTS_TO_SHARES, SHARES, USERS, ROLES, TABLES, LOGIN_HISTORY]}"
)

func TestAuditGrantsAsOf(t *testing.T) {
	a := newAuditing(t, grantViews)
	a.insert("GRANTS_TO_ROLES", grantColumns,
		"'SELECT', 'TABLE', 'D', 'S', 'T', 'DATABASE_ROLE', 'READER', '2024-01-01', NULL",
		"'USAGE', 'DATABASE_ROLE', 'D', NULL, 'READER', 'ACCOUNT ROLE', 'ANALYST', '2024-01-01', NULL",
		"'USAGE', 'DATABASE_ROLE', 'ELSEWHERE', NULL, 'READER', 'ROLE', 'STRANGER', '2024-01-01', NULL",
		"'USAGE', 'ROLE', NULL, NULL, 'READER', 'ROLE', 'STRANGER', '2024-01-01', NULL",
		"'OWNERSHIP', 'ROLE', NULL, NULL, 'ANALYST', 'ROLE', 'USERADMIN', '2024-01-01', NULL",
		"'USAGE', 'ROLE', NULL, NULL, 'ANALYST', 'ROLE', 'LEAD', '2024-06-01', '2024-07-01'",
		"'USAGE', 'ROLE', NULL, NULL, 'LEAD', 'ROLE', 'ANALYST', '2024-06-01', '2024-07-01'",
		"'INSERT', 'TABLE', 'D', 'S', 'T', 'USER', 'SOLO', '2025-01-01', NULL",
		"'USAGE', 'DATABASE', 'D', NULL, 'D', 'ROLE', 'PUBLIC', '2024-01-01', NULL",
		"'USAGE', 'SCHEMA', 'D', 'S', 'S', 'ROLE', 'ANALYST', '2024-01-01', NULL",
		"'SELECT', 'VIEW', 'D', 'S', 'OPEN', 'ROLE', 'PUBLIC', '2024-01-01', NULL")
	a.insert("GRANTS_TO_USERS", userGrantColumns, "'ANALYST', 'ANA', '2024-02-01', NULL, NULL", "'LEAD', 'BO', '2024-06-15', NULL, NULL",
		"'LEAD', 'LATE', '2024-08-01', NULL, NULL", "'ANALYST', 'TEMP', '2024-06-20', NULL, '2024-06-25'",
		"'ANALYST', 'BRIEF', '2024-06-21 09:00', '2024-06-21 10:00', NULL")
	a.insert("USERS", "USER_ID, NAME, CREATED_ON, DELETED_ON", "1, 'NO_ROLES', '2024-01-01', NULL", "2, 'GONE', '2024-01-01', '2024-01-15'")
	a.archive()
	table := audit.Grants(a.path("D.S.T"))

	a.ask(table, a.between("", "2024-06-21")).has("grants", "GRANTEE_TYPE GRANTEE_NAME VIA HELD_FROM HELD_UNTIL HAS_USAGE",
		"USER|ANA|ANALYST > READER|2024-02-01|NULL|true", "USER|BO|LEAD > ANALYST > READER|2024-06-15|2024-07-01|true",
		"USER|TEMP|ANALYST > READER|2024-06-20|2024-06-25|true", "DATABASE_ROLE|READER|NULL|2024-01-01|NULL|false",
		"ROLE|ANALYST|READER|2024-01-01|NULL|true", "ROLE|LEAD|ANALYST > READER|2024-06-01|2024-07-01|true").doubts("archived only from")
	a.ask(table, a.between("2024-06-21", "2024-12-31")).has("grants", "GRANTEE_NAME", "ANA", "BO", "BRIEF", "TEMP", "READER", "ANALYST", "LEAD")
	early := a.ask(table, a.between("", "2023-12-31")).has("grants", "GRANTEE_NAME")
	if got, want := early.String(), "Covers 2023-12-31T23:59:59Z to 2023-12-31T23:59:59Z."; got != want {
		t.Errorf("an answer by CREATED_ON and DELETED_ON says %q, want %q", got, want)
	}
	a.ask(table).has("grants", "GRANTEE_NAME PRIVILEGE HAS_USAGE", "ANA|SELECT|true", "SOLO|INSERT|false", "READER|SELECT|false", "ANALYST|SELECT|true").doubts()
	a.ask(audit.Grants(a.path("D.S.OPEN")), a.between("", "2024-03-01")).has("grants", "GRANTEE_NAME", "ANA", "NO_ROLES", "PUBLIC")
	a.ask(audit.Grants(a.path("S.T"))).doubts("never listed a grant")
	a.ask(audit.Grants(a.path("LEAD"))).has("grants", "GRANTEE_NAME", "BO", "LATE")

	// A revocation is seen a day late, and then the table is dropped, which takes its grants out of the view.
	a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_USERS SET DELETED_ON = '2026-03-03 08:00' WHERE GRANTEE_NAME = 'ANA'")
	a.Advance(2 * config.Day)
	a.archive()
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_ROLES WHERE NAME = 'T'")
	for range 2 {
		a.Advance(2 * config.Day)
		a.archive()
		a.ask(table).has("grants", "GRANTEE_NAME")
	}
	a.ask(table, a.between("", "2026-03-02")).has("grants", "GRANTEE_NAME", "ANA", "SOLO", "READER", "ANALYST").doubts()
	a.ask(table, a.between("", "2026-03-03")).has("grants", "GRANTEE_NAME", "SOLO", "READER", "ANALYST")
}

func TestAuditGrantsWhereWaysMultiply(t *testing.T) {
	a := newAuditing(t, "archive: {views: [GRANTS_TO_ROLES, GRANTS_TO_USERS]}")
	// Each of a layer's five roles is granted to all five of the next: 5^12 ways to the top.
	a.insert("GRANTS_TO_ROLES", "PRIVILEGE, GRANTED_ON, NAME, GRANTEE_NAME",
		"'USAGE', 'ROLE', 'R' || FLOOR(N / 25)::INT || '_' || N % 5, 'R' || (FLOOR(N / 25)::INT + 1) || '_' || FLOOR(N % 25 / 5)::INT FROM (SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 325)))")
	a.insert("GRANTS_TO_USERS", "ROLE, GRANTEE_NAME", "'R13_4', 'TOP'")
	a.archive()
	if rows := a.ask(audit.Grants(a.path("R0_0"))).Sections[0].Rows; len(rows) != 13*5+1 || rows[0][1] != "TOP" {
		t.Errorf("%d holders, want every role above and TOP: %v", len(rows), rows)
	}
}

const tagColumns = "TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, DOMAIN, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, COLUMN_NAME, APPLY_METHOD"

func TestAuditTagsMasksAndFlows(t *testing.T) {
	a := newAuditing(t, "archive: {views: [TAG_REFERENCES, POLICY_REFERENCES, MASKING_POLICIES, SCHEMATA, TABLES, COLUMNS, ACCESS_HISTORY, OBJECT_DEPENDENCIES]}")
	a.insert("TAG_REFERENCES", tagColumns,
		"'G', 'G', 'PII', 'staff', 'SCHEMA', 'D', NULL, 'HR', NULL, 'MANUAL'",
		"'G', 'G', 'PII', 'email', 'COLUMN', 'D', 'HR', 'STAFF', 'EMAIL', NULL",
		"'G', 'G', 'PII', 'email', 'COLUMN', 'D', 'S', 'TAGGED', 'C', 'PROPAGATED'",
		"'G', 'G', 'PII', 'all', 'TABLE', 'D', 'S', 'UNLISTED', NULL, 'NONE'",
		"'G', 'G', 'COST', 'x', 'WAREHOUSE', '', '', 'D', NULL, 'MANUAL'",
		"'G', 'G', 'SECRET', 'x', 'COLUMN', 'D', 'S', 'BY_TAG', 'C', 'MANUAL'")
	a.insert("TAG_REFERENCES", "TAG_NAME, OBJECT_NAME, OBJECT_DELETED", "'PII', 'DROPPED', '2026-01-01'")
	a.insert("TABLES", "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, DELETED", "'D', 'HR', 'STAFF', NULL", "'D', 'S', 'TMP', '2026-02-01'", "'D', 'S', 'LEAK', NULL")
	a.insert("COLUMNS", "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE",
		"'D', 'HR', 'STAFF', 'EMAIL', 'TEXT'", "'D', 'HR', 'STAFF', 'NAME', 'TEXT'", "'D', 'HR', 'STAFF', 'PAY', 'NUMBER'")
	a.insert("MASKING_POLICIES", "POLICY_NAME, POLICY_RETURN_TYPE", "'STARS', 'VARCHAR(16777216)'")
	a.insert("POLICY_REFERENCES", "POLICY_NAME, POLICY_KIND, REF_ENTITY_DOMAIN, REF_DATABASE_NAME, REF_SCHEMA_NAME, REF_ENTITY_NAME, REF_COLUMN_NAME, POLICY_STATUS",
		"'STARS', 'MASKING_POLICY', 'TAG', 'G', 'G', 'PII', NULL, NULL", "'STARS', 'MASKING_POLICY', 'TAG', 'G', 'G', 'SECRET', NULL, NULL",
		"'DOMAIN_ONLY', 'MASKING_POLICY', 'TABLE', 'D', 'HR', 'STAFF', 'EMAIL', 'ACTIVE'", "'OWN', 'MASKING_POLICY', 'TABLE', 'D', 'S', 'MASKED', 'C', 'ACTIVE'",
		"'NO_MASK', 'PROJECTION_POLICY', 'TABLE', 'D', 'S', 'LEAK', 'C', 'ACTIVE'", "'BROKEN', 'MASKING_POLICY', 'TABLE', 'D', 'S', 'LEAK', 'C', 'COLUMN_IS_MISSING_FOR_SECONDARY_ARG'")
	for i, flow := range [][3]string{
		{"D.HR.STAFF", "EMAIL", "D.S.TMP"}, {"D.S.TMP", "C", "D.S.LEAK"}, {"D.S.TMP", "C", "D.S.MASKED"}, {"D.S.TMP", "C", "D.S.BY_TAG"},
		{"D.HR.STAFF", "PAY", "D.S.TAGGED"}, {"D.HR.STAFF", "PAY", "D.HR.INHERITS"}, {"D.S.UNLISTED", "X", "D.S.COPY"}, {"D.HR_2.HARMLESS", "C", "D.S.FINE"},
		{"D.HR.DROPPED", "C", "D.S.HEIR"},
	} {
		a.access(fmt.Sprint(i), "DBT", fmt.Sprintf("2026-01-%02d", i+1), accessed(flow[0], flow[1]), accessed(flow[0], flow[1]),
			fmt.Sprintf(`[{"objectName": %q, "columns": [{"columnName": "C", "directSources": [{"objectName": %q, "columnName": %q}]}]}]`, flow[2], flow[0], flow[1]))
	}
	a.archive()

	pii := audit.Tag(sqltext.Name{Object: "PII"})
	a.ask(pii).has("tagged", "OBJECT_NAME COLUMN_NAME TAG_VALUE APPLIED INHERITED_FROM MASKING_POLICY MASKED_ON",
		"D.HR|NULL|staff|direct|NULL|NULL|NULL", "D.HR.STAFF|NULL|staff|inherited|D.HR|NULL|NULL", "D.HR.STAFF|EMAIL|email|direct|NULL|DOMAIN_ONLY|column",
		"D.HR.STAFF|NAME|staff|inherited|D.HR|STARS|tag", "D.HR.STAFF|PAY|staff|inherited|D.HR|NULL|NULL",
		"D.S.TAGGED|C|email|propagated|NULL|STARS|tag", "D.S.UNLISTED|NULL|all|direct|NULL|NULL|NULL").
		has("unprotected", "OBJECT_NAME COLUMN_NAME SOURCE DISTANCE DROPPED",
			"D.S.COPY|C|D.S.UNLISTED.X|1|NULL", "D.S.HEIR|C|D.HR.DROPPED.C|1|NULL", "D.S.TMP|C|D.HR.STAFF.EMAIL|1|true", "D.S.LEAK|C|D.HR.STAFF.EMAIL|2|false").doubts()
	a.ask(audit.Tag(sqltext.Name{DB: "G", Schema: "G", Object: "COST"})).has("tagged", "DOMAIN OBJECT_NAME", "WAREHOUSE|D")

	a.Advance(2 * config.Day)
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.TAG_REFERENCES WHERE TAG_NAME = 'SECRET'")
	a.access("untraced", "DBT", "2026-03-04", accessed("D.S.UNLISTED"), accessed("D.S.UNLISTED"), accessed("D.S.SOMEWHERE"))
	a.archive()
	a.ask(pii).doubts("D.S.SOMEWHERE")
	secret := audit.Tag(sqltext.Name{Object: "SECRET"})
	a.ask(secret).has("tagged", "OBJECT_NAME")
	a.ask(secret, a.between("", "2026-03-03")).has("tagged", "OBJECT_NAME", "D.S.BY_TAG").doubts()
	a.ask(secret, a.between("", "2026-01-01")).has("tagged", "OBJECT_NAME", "D.S.BY_TAG").doubts("TAG_REFERENCES is archived only from")
}

func TestAuditTagFollowsWhatATableFedUnderItsOldName(t *testing.T) {
	a := newAuditing(t, "archive: {views: [TAG_REFERENCES, ACCESS_HISTORY]}")
	a.insert("TAG_REFERENCES", tagColumns, "'G', 'G', 'PII', 'all', 'TABLE', 'D', 'S', 'NEW', NULL, 'MANUAL'")
	a.access("copy", "DBT", "2026-01-01", "", "", `[{"objectName": "D.S.LEAK", "columns": [{"columnName": "C", "baseSources": [{"objectName": "D.S.OLD", "columnName": "X"}]}]}]`)
	a.access("rename", "DBT", "2026-01-02", "", "", "", `{"objectName": "D.S.OLD", "operationType": "ALTER", "properties": {"objectName": {"value": "D.S.NEW"}}}`)
	a.archive()
	a.ask(audit.Tag(sqltext.Name{Object: "PII"})).has("unprotected", "OBJECT_NAME COLUMN_NAME SOURCE", "D.S.LEAK|C|D.S.NEW.X")
}
