package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// column is one as ACCESS_HISTORY knows it.
type column struct {
	table   string
	tableID int
	name    string
	id      int
}

func (c column) read() string {
	return fmt.Sprintf(`[{"objectDomain": "Table", "objectName": %q, "objectId": %d, "columns": [{"columnName": %q, "columnId": %d}]}]`,
		c.table, c.tableID, c.name, c.id)
}

func (c column) writtenFrom(source column) string {
	return fmt.Sprintf(`[{"objectDomain": "Table", "objectName": %q, "objectId": %d, "columns": [{"columnName": %q, "columnId": %d,
		"baseSources": [{"objectDomain": "Table", "objectName": %q, "objectId": %d, "columnName": %q}]}]}]`,
		c.table, c.tableID, c.name, c.id, source.table, source.tableID, source.name)
}

// alter is a DDL record with one property, which is JSON.
func alter(domain, name, property, value string) string {
	return fmt.Sprintf(`{"objectDomain": %q, "objectName": %q, "operationType": "ALTER", "properties": {%q: %s}}`, domain, name, property, value)
}

func (a auditing) impact(name string, period ledger.Period) *lineage.Answer {
	a.T.Helper()
	start, err := lineage.ParseRef(name)
	a.Must(err)
	answer, err := lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}.Ask(a.T.Context(), lineage.Question{Start: start, Period: period})
	a.Must(err)
	return answer
}

func namesOf(nodes []lineage.Node) string {
	return sqltext.List(nodes, func(node lineage.Node) string { return node.Name })
}

func TestBothFormsOfDDLAreFollowedAfterAnUpgrade(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY]}")
	a.access("copy", "DBT", "2026-01-01", accessed("D.S.SRC"), accessed("D.S.SRC"), accessed("D.S.A", "C"))
	a.access("rename", "ADMIN", "2026-01-02", "", "", "", alter("Table", "D.S.A", "objectName", `"D.S.B"`))
	a.access("swap", "ADMIN", "2026-01-03", "", "", "", alter("Table", "D.S.LIVE", "swapTargetName", `"D.S.B"`))
	a.access("column", "DBA", "2026-01-04", "", "", "", alter("Table", "D.S.LIVE", "columns", `[{"objectName": "C", "subOperationType": "DROP"}]`))
	a.access("other", "DBA", "2026-01-04", "", "", "", alter("Table", "D.S.LIVE", "columns", `[{"objectName": "X", "subOperationType": "ADD"}]`))
	a.archive()

	// Version 1 had neither table, and made no edge of these records. It did keep a rename whose record has since expired.
	a.Exec(`DROP TABLE FIRN.LINEAGE.NAMES; DROP TABLE FIRN.LINEAGE.CHANGES; DELETE FROM FIRN.LINEAGE._MIGRATIONS WHERE VERSION > 1;
		DELETE FROM FIRN.LINEAGE.EDGES WHERE KIND <> 'write'; DELETE FROM FIRN.LINEAGE.EDGE_DAYS WHERE KIND <> 'write';
		INSERT INTO FIRN.LINEAGE.EDGE_DAYS (SOURCE_NAME, TARGET_NAME, KIND, FIRST_SEEN, LAST_SEEN)
		VALUES ('D.S.SRC', 'D.S.ORIGIN', 'rename', '2026-01-05', '2026-01-05')`)
	before := a.impact("D.S.ORIGIN", ledger.Period{})
	a.Equal(namesOf(before.Nodes), "D.S.A")
	a.Equal(strings.Contains(strings.Join(before.Incomplete, "\n"), "derived by an earlier release"), true)

	a.archive()
	a.Equal(namesOf(a.impact("D.S.ORIGIN", ledger.Period{}).Nodes), "D.S.A, D.S.B, D.S.LIVE")
	a.ask(audit.Writes(a.path("D.S.B")), a.between("", "2026-01-02")).has("writes", "USER_NAME OPERATION", "ADMIN|RENAME", "DBT|WRITE").doubts()
	a.ask(audit.Writes(a.path("D.S.LIVE.C"))).has("writes", "OPERATION LAST_QUERY_ID", "RENAME|rename", "SWAP|swap", "ALTER|column", "WRITE|copy")
}

func TestADDLRecordOfAnUnknownShapeIsNotSilent(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY]}")
	for id, record := range map[string]string{
		"odd value":      alter("Table", "D.S.A", "objectName", `{"text": "D.S.B"}`),
		"odd key":        alter("Table", "D.S.A", "newName", `"D.S.B"`),
		"only an id":     alter("Schema", "D.S", "swapTargetId", "7"),
		"odd columns":    alter("Table", "D.S.A", "columns", "7"),
		"odd properties": `{"objectName": "D.S.A", "operationType": "ALTER", "properties": [{"objectName": "D.S.B"}]}`,
		"odd object":     `{"objectName": {"value": "D.S.A"}, "operationType": "ALTER", "properties": {"objectName": "D.S.B"}}`,
		"comment":        alter("Table", "D.S.A", "comment", `"swap the objectName"`),
		"tags":           alter("Table", "D.S.A", "tags", `[{"objectName": "G.G.PII"}]`),
		"warehouse":      alter("Warehouse", "W", "objectName", "7"),
		"no properties":  `{"objectName": "D.S.A", "operationType": "ALTER", "properties": []}`,
	} {
		a.access(id, "ADMIN", "2026-01-10", "", "", "", record)
	}
	a.archive()
	a.Expect("SELECT QUERY_ID FROM FIRN.LINEAGE.UNKNOWNS WHERE REASON = 'ddl' ORDER BY 1",
		"odd columns", "odd key", "odd object", "odd properties", "odd value", "only an id")
	a.ask(audit.Writes(a.path("D.S.B")), a.between("2026-02-01", "")).doubts("a shape that firn cannot read")
	a.ask(audit.Writes(a.path("D.S.B")), a.between("", "2026-01-09")).doubts()
}

func TestARenamedColumnKeepsItsHistory(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, TAG_REFERENCES]}")
	pan, scratch := column{"D.S.CARDS", 1, "PAN", 11}, column{"D.S.SCRATCH", 2, "PAN", 21}
	a.access("copy", "DEV", "2026-01-10", pan.read(), pan.read(), scratch.writtenFrom(pan))
	a.access("read", "INTERN", "2026-02-20", scratch.read(), scratch.read())
	a.insert("TAG_REFERENCES", "TAG_NAME, DOMAIN, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, OBJECT_ID, COLUMN_NAME, COLUMN_ID",
		"'PII', 'COLUMN', 'D', 'S', 'CARDS', 1, 'CARD_NO', 11")
	a.archive()

	// An exposure that stands is shown, whenever the data flowed.
	pii, february := audit.Tag(sqltext.Name{Object: "PII"}), a.between("2026-02-01", "")
	a.ask(pii, february).has("unprotected", "OBJECT_NAME COLUMN_NAME SOURCE", "D.S.SCRATCH|PAN|D.S.CARDS.CARD_NO")
	a.Expect(a.ask(pii, audit.Options{SQLOnly: true}).Section("unprotected").SQL, "PII|D.S.SCRATCH|PAN|D.S.CARDS.CARD_NO|1|NULL")
	a.ask(audit.Reads(a.path("D.S.CARDS.CARD_NO"))).has("reads", "USER_NAME COLUMN_NAMES", "DEV|PAN").doubts()
	a.ask(audit.Reads(a.path("D.S.CARDS.CARD_NO")), a.between("", "2026-01-31")).doubts("its earlier name, D.S.CARDS.PAN")
	impact := a.impact("D.S.CARDS.CARD_NO", ledger.Period{})
	a.Equal(namesOf(impact.Nodes), "D.S.SCRATCH.PAN")
	a.Equal(impact.Readers[0].User, "INTERN")
}

func TestANameMeansWhatHadItOnTheDay(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY]}")
	read := func(user, when, table string, id int) {
		a.access(user, user, when, column{table, id, "C", id}.read())
	}
	rename := func(when, from, to string) {
		a.access(when, "ADMIN", when, "", "", "", alter("Table", from, "objectName", `"`+to+`"`))
	}

	// Two tables trade places, which only their ids show.
	read("FINANCE", "2026-01-10", "D.S.LEDGER", 1)
	read("DEV", "2026-01-11", "D.S.LEDGER_V2", 2)
	read("AUDITOR", "2026-02-10", "D.S.LEDGER", 2)
	read("ARCHIVIST", "2026-02-11", "D.S.LEDGER_OLD", 1)

	// One table is replaced, one is rebuilt and its old copy dropped, and one makes way for a new table.
	read("MONDAY", "2026-01-05", "D.S.REPLACED", 3)
	read("TUESDAY", "2026-01-06", "D.S.REPLACED", 4)
	read("BEFORE", "2026-01-05", "D.S.BUILT", 5)
	rename("2026-01-06 01:00", "D.S.BUILT", "D.S.BUILT_BACKUP")
	rename("2026-01-06 01:01", "D.S.BUILT_TMP", "D.S.BUILT")
	a.access("drop", "DBT", "2026-01-06 01:02", "", "", "", `{"objectName": "D.S.BUILT_BACKUP", "operationType": "DROP", "properties": {}}`)
	read("AFTER", "2026-01-07", "D.S.BUILT", 6)
	read("OLD", "2026-01-05", "D.S.REUSED", 7)
	rename("2026-01-06 02:00", "D.S.REUSED", "D.S.KEPT")
	read("NEW", "2026-01-07", "D.S.REUSED", 8)

	// Each night a new schema is swapped in.
	for night := 1; night <= 3; night++ {
		day, build := fmt.Sprint("2026-01-0", night), fmt.Sprint("D.BUILD_", night)
		a.access("build"+day, "DBT", day+" 01:00", accessed("D.S.RAW"), "", column{build + ".T", 10 + night, "C", 1}.read())
		a.access("swap"+day, "DBT", day+" 02:00", "", "", "", alter("Schema", "D.PROD", "swapTargetName", `"`+build+`"`))
		read(fmt.Sprint("NIGHT_", night), day+" 09:00", "D.PROD.T", 10+night)
	}
	a.archive()

	readers := func(name, until string, users ...string) {
		t.Helper()
		a.ask(audit.Reads(a.path(name)), a.between("", until)).has("reads", "USER_NAME", users...).doubts()
	}
	readers("D.S.LEDGER", "2026-01-31", "FINANCE")
	readers("D.S.LEDGER", "", "AUDITOR", "DEV")
	readers("D.S.LEDGER_OLD", "", "ARCHIVIST", "FINANCE")
	readers("D.S.REPLACED", "", "MONDAY", "TUESDAY")
	readers("D.S.BUILT", "", "AFTER", "BEFORE")
	readers("D.S.REUSED", "", "NEW")
	readers("D.S.REUSED", "2026-01-06", "OLD")
	readers("D.PROD.T", "", "NIGHT_1", "NIGHT_2", "NIGHT_3")
	a.Equal(namesOf(a.impact("D.S.RAW", ledger.Period{}).Nodes), "D.BUILD_1.T, D.BUILD_2.T, D.BUILD_3.T, D.PROD.T")
}

func TestImpactFollowsClonesAndShares(t *testing.T) {
	a := newAuditing(t, "archive: {views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES, TABLE_STORAGE_METRICS, GRANTS_TO_SHARES, SHARES, TAG_REFERENCES]}")
	a.insert("TABLE_STORAGE_METRICS", "ID, CLONE_GROUP_ID, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, TABLE_CREATED",
		"1, 1, 'PROD', 'S', 'CARDS', '2025-01-01'", "2, 1, 'DEV', 'S', 'CARDS', '2026-01-10'", "3, 1, 'TEST', 'S', 'CARDS', '2026-02-10'",
		"4, 4, 'PROD', 'S', 'OTHER', '2025-01-01'")
	a.insert("TAG_REFERENCES", tagColumns, "'G', 'G', 'PII', 'card', 'COLUMN', 'PROD', 'S', 'CARDS', 'PAN', 'MANUAL'")
	a.insert("GRANTS_TO_SHARES", "PRIVILEGE, GRANTED_ON, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, SHARE_NAME, CREATED_ON",
		"'SELECT', 'TABLE', 'PROD', 'S', 'OTHER', 'LISTED', '2025-01-01'", "'USAGE', 'DATABASE', NULL, NULL, 'PROD', 'LISTED', '2025-01-01'")
	a.insert("SHARES", "NAME, TARGET_ACCOUNTS", "'LISTED', 'ORG.ONE, ORG.TWO'")
	share := func(day, operation, properties string) {
		a.access(day, "ADMIN", day, "", "", "",
			fmt.Sprintf(`{"objectDomain": "Share", "objectName": "S", "operationType": %q, "properties": %s}`, operation, properties))
	}
	const cards = `{"PRIVILEGES": ["SELECT"], "SECURABLE_OBJECT_DOMAIN": "Table", "SECURABLE_OBJECT_NAME": "PROD.S.CARDS"}`
	share("2026-01-20", "GRANT", `{"grant": {"value": `+cards+`}}`)
	share("2026-01-21", "ALTER", `{"accountsToAdd": ["org.partner"]}`)
	share("2026-02-01", "REVOKE", `{"revoke": {"value": `+cards+`}}`)
	share("2026-02-02", "GRANT", `{"grant": {"SECURABLE_OBJECT_DOMAIN": "Table", "SECURABLE_OBJECT_SCOPE": "PROD.M", "SECURABLE_OBJECT_SCOPE_DOMAIN": "Schema"}}`)
	a.archive()

	for _, test := range []struct{ name, since, until, nodes string }{
		{"PROD.S.CARDS", "", "", "DEV.S.CARDS, TEST.S.CARDS"},
		{"PROD.S.CARDS.PAN", "", "2026-01-31", "DEV.S.CARDS.PAN, S, ORG.PARTNER"},
		{"PROD.S.CARDS", "2026-01-25", "", "S, TEST.S.CARDS, ORG.PARTNER"},
		{"PROD.S.OTHER", "", "", "LISTED, ORG.ONE, ORG.TWO"},
		{"PROD.M.ANY", "", "", "S, ORG.PARTNER"},
	} {
		answer := a.impact(test.name, a.between(test.since, test.until).Period)
		a.Equal(namesOf(answer.Nodes), test.nodes)
		if test.until == "" {
			a.Equal(answer.Incomplete, []string{})
		}
	}
	a.Equal(a.impact("DEV.S.CARDS", ledger.Period{}).Incomplete,
		[]string{"Snowflake does not record which table of a clone group was cloned, so these may be downstream too: TEST.S.CARDS"})
	a.ask(audit.Tag(sqltext.Name{})).has("unprotected", "OBJECT_NAME COLUMN_NAME", "DEV.S.CARDS|PAN", "TEST.S.CARDS|PAN")
}

func TestSeveralAccountsAreRefused(t *testing.T) {
	a := newAuditing(t, "archive: {source: ORG.USAGE, views: [LOGIN_HISTORY]}")
	a.Exec(`CREATE DATABASE ORG; CREATE SCHEMA ORG.USAGE;
		CREATE TABLE ORG.USAGE.LOGIN_HISTORY AS SELECT 'AA11' AS ACCOUNT_LOCATOR, * FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY`)
	login := func(account string) {
		a.Exec(`INSERT INTO ORG.USAGE.LOGIN_HISTORY (ACCOUNT_LOCATOR, EVENT_ID, EVENT_TIMESTAMP, USER_NAME, IS_SUCCESS)
			SELECT '` + account + `', 1, CURRENT_TIMESTAMP(), 'ADMIN', 'NO'`)
		a.Advance(config.Day)
		a.archive()
	}
	login("AA11")
	a.ask(audit.Logins()).has("failures", "USER_NAME", "ADMIN")

	login("BB22")
	_, err := audit.Ask(t.Context(), lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}, audit.Logins(), audit.Options{})
	if err == nil || !strings.Contains(err.Error(), "several accounts (AA11, BB22)") {
		t.Errorf("got %v", err)
	}
}
