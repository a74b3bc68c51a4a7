package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func TestAuditReadsInEveryShape(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, QUERY_HISTORY, OBJECT_DEPENDENCIES, TABLES]}")
	people := accessed("D.S.PEOPLE", "ID", "EMAIL")
	a.access("q1", "ANA", "2026-01-10", people, people)
	a.access("q2", "ANA", "2026-01-20", accessed("D.S.PEOPLE", "NAME"), accessed("D.S.PEOPLE", "NAME"))
	a.access("q3", "BO", "2026-01-11", accessed("D.S.OUTER", "CONTACT"), people)
	a.access("q4", "FILTER", "2026-01-12", accessed("D.S.PEOPLE", "ID"), people)
	a.access("q5", "JOINER", "2026-01-13", `[{"objectName": "D.S.X", "joinObjects": [{"joinType": "INNER_JOIN", "node": {"objectName": "D.S.PEOPLE"}}]}]`,
		`[{"objectName": "D.S.X"}, {"objectName": "D.S.PEOPLE", "columns": [{"columnName": "ID"}, {"columnName": ""}]}]`)
	a.access("q6", "QUOTES", "2026-01-14", `[{"objectDomain": "TABLE", "objectId": "7", "objectName": "\"D\".S.\"PEOPLE\"", "columns": []}]`)
	a.access("q7", "OTHER", "2026-01-15", accessed("D.S.PEOPLE_2", "EMAIL"), accessed(`D.S."people"`, "EMAIL"), people)
	a.access("q8", "BASE_ONLY", "2026-01-16", "", people)
	a.access("q9", "ODD", "2026-02-17", `[null, 7, "D.S.PEOPLE", {}, {"objectName": "PEOPLE", "columns": "TRUNCATED"}, {"objectName": "$SYS_VIEW_1"}]`)
	a.access("q10", "CUT", "2026-02-01", `[{"objectName": "D.S.PEOPLE", "columns": [{"columnId": -1, "columnName": "TRUNCATED"}]}]`)
	a.access("q11", "LOST", "2026-02-02", accessed("D.S.OUTER"), `[{"objectDomain": "TRUNCATED", "objectId": -1, "objectName": "TRUNCATED"}]`)
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, ROLE_NAME, QUERY_TEXT", "'q1', '2026-01-10', 'ANALYST', 'SELECT 1'")
	a.insert("OBJECT_DEPENDENCIES", "REFERENCED_DATABASE, REFERENCED_SCHEMA, REFERENCED_OBJECT_NAME, REFERENCED_OBJECT_DOMAIN, REFERENCING_DATABASE, REFERENCING_SCHEMA, REFERENCING_OBJECT_NAME",
		"'D', 'S', 'INNER', 'VIEW', 'D', 'S', 'OUTER'")
	a.insert("TABLES", "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME", "'D', 'S', 'PEOPLE'")
	a.archive()

	january := a.between("2026-01-01", "2026-01-31")
	a.ask(audit.Reads(a.path("d.s.people")), january).has("reads", "USER_NAME ACCESS THROUGH COLUMN_NAMES QUERIES FIRST_SEEN LAST_QUERY_ID",
		"ANA|direct|NULL|EMAIL, ID, NAME|2|2026-01-10|q2", "BASE_ONLY|unknown|NULL|EMAIL, ID|1|2026-01-16|q8", "BO|view|D.S.OUTER|EMAIL, ID|1|2026-01-11|q3",
		"FILTER|direct|NULL|EMAIL, ID|1|2026-01-12|q4", "JOINER|direct|NULL|ID|1|2026-01-13|q5", "QUOTES|direct|NULL|NULL|1|2026-01-14|q6").doubts()
	a.ask(audit.Reads(a.path("D.S.PEOPLE.EMAIL"))).has("reads", "USER_NAME ACCESS QUERIES", "ANA|direct|1", "BASE_ONLY|unknown|1", "BO|view|1", "FILTER|direct|1").
		doubts("by CUT:", "Snowflake truncated")
	a.ask(audit.Reads(a.path(`D.S."people"`))).has("reads", "USER_NAME", "OTHER")
	a.ask(audit.Reads(a.path("D.S.PEOPLE.TRUNCATED"))).has("reads", "USER_NAME")
	a.ask(audit.Reads(a.path("D.S.INNER")), january).has("reads", "USER_NAME").doubts("ask about D.S.OUTER")
	a.ask(audit.User("lost")).has("objects", "OBJECT_NAME ACCESS", "D.S.OUTER|direct").doubts("Snowflake truncated", "LOGIN_HISTORY is not archived")

	oneDay := a.between("2026-01-10", "2026-01-10")
	oneDay.Each = true
	a.ask(audit.Reads(a.path("D.S.PEOPLE")), oneDay).has("reads", "QUERY_ID ROLE_NAME QUERY_TEXT", "q1|ANALYST|SELECT 1")
	a.ask(audit.Reads(a.path("D.S.PEOPLE")), audit.Options{Limit: 1}).has("reads", "USER_NAME", "ANA").doubts("more than the 1 rows")
	a.ask(audit.Reads(a.path("D.S.PEOPLE")), a.between("2020-01-01", "2020-12-31")).has("reads", "USER_NAME").doubts("archived only from")
	if mistyped := a.ask(audit.Reads(a.path(`D.S."it's \"`))); !strings.Contains(strings.Join(mistyped.Notes, ""), "spelling") {
		t.Errorf("a name that the archive never saw has the notes %q", mistyped.Notes)
	}
}

func TestAuditWritesAndExports(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, QUERY_HISTORY, DATA_TRANSFER_HISTORY, GRANTS_TO_SHARES, SHARES]}")
	const stage = `[{"objectDomain": "Stage", "objectName": "D.S.OUT", "stageKind": "External Named"}]`
	a.access("w1", "DBT", "2026-01-01", accessed("D.S.V"), accessed("D.S.RAW"), `[{"objectName": "D.S.OTHER"}, {"objectName": "D.S.T", "columns": [{"columnName": "A"}]}]`)
	a.access("w2", "LOADER", "2026-01-02", stage, stage, accessed("D.S.T", "B"))
	a.access("w3", "ADMIN", "2026-01-03", "", "", "", `{"objectName": "D.S.T", "operationType": "ALTER", "properties": {"columns": {"B": {"subOperationType": "DROP"}}}}`)
	a.access("w4", "SWAPPER", "2026-01-04", "", "", "", `{"objectName": "D.S.T", "operationType": "ALTER", "properties": {"swapTargetName": {"value": "D.S.NEXT"}}}`)
	a.access("w4", "SWAPPER", "2026-01-04", "", "", "", `{"objectName": "D.S.NEXT", "operationType": "ALTER", "properties": {"swapTargetName": {"value": "D.S.T"}}}`)
	a.access("w5", "RENAMER", "2026-01-05", "", "", "", `{"objectName": "D.S.T__DBT_TMP", "operationType": "ALTER", "properties": {"objectName": {"value": "D.S.T"}}}`)
	a.access("w6", "LOOKER", "2026-01-06", "", "", "", `{"objectName": "D.S.T", "operationType": "DESCRIBE"}`)

	a.access("e1", "ANA", "2026-02-01", accessed("D.S.T"), accessed("D.S.T"), stage)
	a.access("e2", "BO", "2026-02-02", accessed("D.S.T"), "", `[{"location": "s3://elsewhere/"}]`)
	a.access("e3", "CY", "2026-02-03", stage, "", `[{"locations": ["file:///tmp/"]}]`)
	a.access("put", "DI", "2026-02-04", `[{"location": "file:///tmp/in.csv"}]`, "", stage)
	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, USER_NAME, QUERY_TYPE, ROWS_UNLOADED, EXECUTION_STATUS",
		"'e1', '2026-02-01', 'ANA', 'UNLOAD', 40, 'SUCCESS'", "'e4', '2026-02-05', 'ED', 'UNLOAD', NULL, 'FAIL'", "'s', '2026-02-06', 'ED', 'SELECT', 0, 'SUCCESS'")
	a.insert("DATA_TRANSFER_HISTORY", "START_TIME, TARGET_REGION, BYTES_TRANSFERRED",
		"'2026-02-01 01:00', 'eu-west-1', TO_VARIANT(9007199254740993)", "'2026-02-01 02:00', 'eu-west-1', TO_VARIANT(2)")
	a.archive()

	a.ask(audit.Writes(a.path("D.S.NEXT"))).has("writes", "USER_NAME OPERATION SOURCES THROUGH_VIEWS COLUMN_NAMES QUERIES", "ADMIN|ALTER|NULL|NULL|NULL|1",
		"DBT|WRITE|D.S.V|D.S.RAW|A|1", "LOADER|WRITE|D.S.OUT|NULL|B|1", "SWAPPER|SWAP|NULL|NULL|NULL|1").doubts()
	a.ask(audit.Writes(a.path("D.S.T"))).has("writes", "USER_NAME OPERATION", "RENAMER|RENAME", "SWAPPER|SWAP").
		notes("was the name of what is now D.S.NEXT").doubts()
	a.ask(audit.Writes(a.path("D.S.T.A")), a.between("", "2026-01-03")).has("writes", "USER_NAME", "DBT")
	a.ask(audit.Writes(a.path("D.S.T.B")), a.between("", "2026-01-03")).has("writes", "USER_NAME", "ADMIN", "LOADER")
	a.ask(audit.User("DBT")).has("objects", "OBJECT_NAME ACCESS", "D.S.OTHER|write", "D.S.RAW|view", "D.S.T|write", "D.S.V|direct")
	a.ask(audit.Exports()).has("unloads", "QUERY_ID USER_NAME STATUS SOURCES DESTINATION ROWS_UNLOADED",
		"e4|ED|FAIL|NULL|NULL|NULL", "e3|CY|NULL|D.S.OUT|file:///tmp/|NULL", "e2|BO|NULL|D.S.T|s3://elsewhere/|NULL", "e1|ANA|SUCCESS|D.S.T|D.S.OUT|40").
		has("transfers", "DAY TARGET_REGION BYTES", "2026-02-01|eu-west-1|9007199254740995").doubts()
}

func TestAuditPointsToTheNameThatHasTheHistory(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES, COLUMNS]}")
	const rename = `{"objectDomain": %q, "objectName": %q, "operationType": "ALTER", "properties": {"objectName": {"value": %q}}}`
	a.access("q1", "ANA", "2026-01-10", accessed("D.OLD.T", "C"))
	a.access("q2", "ADMIN", "2026-01-20", "", "", "", fmt.Sprintf(rename, "Schema", "D.OLD", "D.NEW"))
	a.access("q3", "ADMIN", "2026-01-21", "", "", "", fmt.Sprintf(rename, "Database", "WAS", "E"))
	a.access("q4", "ADMIN", "2026-01-22", "", "", "", fmt.Sprintf(rename, "Network policy", "D", "OFFICE"))
	a.access("q5", "BO", "2026-01-23", accessed(`D.S."people"`, "email"))
	a.insert("COLUMNS", "TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME", "'D', 'S', 'people', 'email'")
	a.insert("OBJECT_DEPENDENCIES", "REFERENCED_DATABASE, REFERENCED_SCHEMA, REFERENCED_OBJECT_NAME, REFERENCED_OBJECT_DOMAIN, REFERENCING_DATABASE, REFERENCING_SCHEMA, REFERENCING_OBJECT_NAME",
		"'D', 'S', 'INNER', 'SECURE VIEW', 'D', 'S', 'OUTER'")
	a.archive()

	a.ask(audit.Reads(a.path("D.NEW.T"))).has("reads", "USER_NAME", "ANA").notes("has had: D.OLD.T").doubts()
	a.ask(audit.Reads(a.path("D.NEW.T")), a.between("2026-01-21", "")).doubts()
	a.ask(audit.Reads(a.path("D.OLD.T"))).has("reads", "USER_NAME", "ANA").notes("has had: D.NEW.T").doubts()
	a.ask(audit.Reads(a.path("D.OLD.T")), a.between("", "2026-01-19")).doubts()
	a.ask(audit.Writes(a.path("E.S.T"))).notes("has had: WAS.S.T").doubts()
	a.ask(audit.Reads(a.path("D.NEW"))).has("reads", "USER_NAME OBJECT_NAME ACCESS", "ANA|D.OLD.T|direct").doubts()
	a.ask(audit.Reads(a.path("D"))).has("reads", "USER_NAME OBJECT_NAME", "ANA|D.OLD.T", "BO|D.S.people").doubts()
	a.ask(audit.Reads(a.path("D.S.INNER"))).doubts("ask about D.S.OUTER")

	a.ask(audit.Reads(a.path("d.s.people"))).doubts(`ask about D.S."people"`)
	a.ask(audit.Reads(a.path(`D.S."people".email`))).doubts(`ask about D.S."people"."email"`)
	a.ask(audit.Reads(a.path(`D.S."people"."email"`)), a.between("2026-02-01", "")).has("reads", "USER_NAME").doubts()
	if mistyped := a.ask(audit.Reads(a.path(`D.S."people".EMIAL`))); !strings.Contains(strings.Join(mistyped.Notes, ""), "spelling") {
		t.Errorf("a column that the archive never saw has the notes %q", mistyped.Notes)
	}
}

func TestAuditSaysWhatIsUnknown(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, {name: QUERY_HISTORY, exclude: QUERY_TEXT}, {name: LOGIN_HISTORY, exclude: SECOND_AUTHENTICATION_FACTOR}]}")
	table := a.path("D.S.T")
	for _, question := range []audit.Question{
		audit.Reads(table), audit.Writes(table), audit.User("ANA"), audit.Logins(), audit.Grants(table), audit.Tag(sqltext.Name{}), audit.Exports(), audit.Spend(),
	} {
		if answer := a.ask(question); len(answer.Incomplete) == 0 || !answer.Through.IsZero() {
			t.Errorf("with no archive, %s covers up to %s, and is incomplete for %q", answer.Question, answer.Through, answer.Incomplete)
		}
	}

	a.insert("QUERY_HISTORY", "QUERY_ID, END_TIME, USER_NAME, QUERY_TEXT", "'q', '2026-03-01', 'ANA', 'secret'")
	a.insert("LOGIN_HISTORY", "EVENT_TIMESTAMP, USER_NAME, FIRST_AUTHENTICATION_FACTOR, SECOND_AUTHENTICATION_FACTOR", "'2026-03-01', 'ANA', 'PASSWORD', 'TOTP'")
	a.archive()
	a.ask(audit.Reads(table)).doubts("Standard Edition")
	a.ask(audit.User("ANA")).has("queries", "QUERY_ID QUERY_TEXT", "q|NULL").doubts("without QUERY_TEXT")
	a.ask(audit.Logins()).has("no_second_factor", "USER_NAME").doubts("without SECOND_AUTHENTICATION_FACTOR")

	a.Advance(400 * config.Day)
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY")
	a.ask(audit.Logins()).doubts("the archive is behind")
	a.archive()
	a.ask(audit.Logins()).doubts("has a gap")
}

// notes wants a note with the text.
func (a audited) notes(text string) audited {
	a.t.Helper()
	if !strings.Contains(strings.Join(a.Notes, "\n"), text) {
		a.t.Errorf("%s %s has the notes %q, want %q", a.Question, a.Subject, a.Notes, text)
	}
	return a
}
