package archive_test

import (
	"testing"
	"time"

	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

func TestArchiveEvents(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.change(`INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME) SELECT column1, %s, column2 FROM VALUES
		(18260702004593907, 'twice'), (18260702004593907, 'twice'), (2, 'a'), (2, 'b'), (3, 'named'), (3, NULL), (NULL, 'no key')`, a.ago(1))
	a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, USER_NAME) VALUES (4, 'no time')")
	a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) VALUES (7, '0001-01-01'), (8, '1970-01-01')")
	a.logins(900, 5)
	a.logins(-30, 6)
	first := a.archive()
	if first.Counts != (ledger.Counts{Added: 11, SharedKeys: 2}) {
		t.Errorf("first run: %+v", first.Counts)
	}
	a.mentions(first.Notes, "share a key")

	a.change("UPDATE SRC.LOGIN_HISTORY SET USER_NAME = NULL WHERE USER_NAME IN ('twice', 'a', 'b', 'no key', 'no time')")
	a.change("UPDATE SRC.LOGIN_HISTORY SET CLIENT_IP = '10.0.0.1' WHERE EVENT_ID = 5")
	if again := a.archive(); again.Counts != (ledger.Counts{Updated: 1}) {
		t.Errorf("after names turned NULL: %+v", again.Counts)
	}
	a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME) SELECT 2, %s, 'c'", a.ago(1))
	a.archive()
	a.change("DELETE FROM SRC.LOGIN_HISTORY")
	a.archive()
	a.Expect("SELECT EVENT_ID, USER_NAME, CLIENT_IP, _LAST_BATCH > _BATCH FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1 NULLS LAST, 2 NULLS LAST",
		"2|a|NULL|false", "2|b|NULL|false", "2|c|NULL|false", "3|named|NULL|false", "3|NULL|NULL|false", "4|no time|NULL|false", "5|ANA|10.0.0.1|true", "6|ANA|NULL|false",
		"7|NULL|NULL|false", "8|NULL|NULL|false",
		"18260702004593907|twice|NULL|false", "NULL|no key|NULL|false")
	// Each row names the batch that brought it, and batches leave no number out.
	a.Expect(`SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES b LEFT JOIN (SELECT _BATCH, COUNT(*) AS N FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY GROUP BY 1) a ON a._BATCH = b.BATCH
		WHERE ROWS_ADDED <> COALESCE(N, 0)`, "0")
	a.Expect("SELECT MIN(BATCH), MAX(BATCH) - COUNT(*) FROM FIRN.ARCHIVE.BATCHES", "1|0")
}

func TestArchiveEventsThatChange(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [SESSIONS, COPY_HISTORY, ACCESS_HISTORY, QUERY_HISTORY]}")
	swap := `INSERT INTO SRC.ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME, OBJECT_MODIFIED_BY_DDL) SELECT 'q', %s, PARSE_JSON('{"objectName":"%s"}');`
	at := a.ago(100)
	a.change(swap+`INSERT INTO SRC.SESSIONS (SESSION_ID, CREATED_ON, IS_OPEN) SELECT 1, %s, TRUE;
		INSERT INTO SRC.COPY_HISTORY (TABLE_ID, FILE_NAME, LAST_LOAD_TIME, TABLE_NAME) SELECT 1, 'f', %s, 'OLD';
		INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, START_TIME) SELECT 'q', %s`, at, "A", at, at, at)
	a.archive()
	a.change(swap+`UPDATE SRC.SESSIONS SET IS_OPEN = FALSE, CLOSED_REASON = 'LOGOUT'; UPDATE SRC.COPY_HISTORY SET TABLE_NAME = 'NEW';
		UPDATE SRC.QUERY_HISTORY SET END_TIME = START_TIME`, at, "B")
	a.archive()
	a.change("UPDATE SRC.COPY_HISTORY SET TABLE_NAME = NULL")
	a.archive()
	a.Expect("SELECT IS_OPEN, CLOSED_REASON FROM FIRN.ACCOUNT_USAGE.SESSIONS", "false|LOGOUT")
	a.Expect("SELECT TABLE_NAME FROM FIRN.ACCOUNT_USAGE.COPY_HISTORY", "NEW")
	a.Expect("SELECT END_TIME = START_TIME FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "true")
	a.Expect("SELECT OBJECT_MODIFIED_BY_DDL:objectName::VARCHAR FROM FIRN.ACCOUNT_USAGE.ACCESS_HISTORY ORDER BY 1", "A", "B")
}

func TestArchiveBuckets(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [METERING_HISTORY, STORAGE_USAGE]}")
	hour := a.ago(1)
	show := func(rows string) {
		t.Helper()
		a.change("DELETE FROM SRC.METERING_HISTORY; INSERT INTO SRC.METERING_HISTORY (START_TIME, NAME, CREDITS_USED) SELECT %s, column1, column2 FROM VALUES %s", hour, rows)
		a.archive()
	}
	const query = "SELECT NAME, CREDITS_USED::NUMBER(9,1) FROM FIRN.ACCOUNT_USAGE.METERING_HISTORY ORDER BY 1, 2"
	a.change("INSERT INTO SRC.STORAGE_USAGE (USAGE_DATE, STORAGE_BYTES) SELECT TO_DATE(%s), 5", hour)

	show("('a', 1), ('a', 1), ('b', 2)")
	a.Expect(query, "a|1.0", "a|1.0", "b|2.0")
	a.change("UPDATE SRC.STORAGE_USAGE SET STORAGE_BYTES = 4")
	show("('a', 1), ('a', 2), ('b', 3), ('b', 3)")
	a.Expect(query, "a|1.0", "a|2.0", "b|3.0", "b|3.0")
	a.Expect("SELECT STORAGE_BYTES::INT FROM FIRN.ACCOUNT_USAGE.STORAGE_USAGE", "4")
	show("('a', 3.5), ('b', 3), ('b', 3)") // the source merges two rows
	a.Expect(query, "a|3.5", "b|3.0", "b|3.0")
	show("('renamed', 3.5), (NULL, 3), (NULL, 4)")
	a.Expect(query, "b|3.0", "b|4.0", "renamed|3.5")

	a.Advance(363 * config.Day) // the bucket is about to expire, and shrinks
	show("('renamed', 0.5), (NULL, 3)")
	a.Expect(query, "b|3.0", "b|4.0", "renamed|3.5")
	if outcome := a.verify()[0]; outcome.Status != archive.Verified {
		t.Errorf("verify at the edge: %+v", outcome)
	}
}

func TestArchiveStateVersions(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [USERS, OBJECT_DEPENDENCIES]}")
	day := func(script string) {
		t.Helper()
		a.Advance(config.Day)
		a.change("%s", script)
		a.archive()
	}
	const query = "SELECT NAME, EMAIL, DAY(_VALID_FROM), DAY(_VALID_TO) FROM FIRN.ACCOUNT_USAGE.USERS ORDER BY USER_ID, _VALID_FROM"
	a.SetNow(time.Date(2026, 4, 30, 12, 0, 0, 0, time.UTC))
	day(`INSERT INTO SRC.USERS (USER_ID, NAME) VALUES (1, 'stays'), (1, 'stays'), (2, 'changes'), (3, 'flickers'), (4, 'goes');
		INSERT INTO SRC.OBJECT_DEPENDENCIES (REFERENCED_OBJECT_NAME, REFERENCING_OBJECT_NAME) VALUES ('T', 'V'), ('T', 'W')`)
	day(`UPDATE SRC.USERS SET EMAIL = 'new' WHERE USER_ID = 2; UPDATE SRC.USERS SET LAST_SUCCESS_LOGIN = CURRENT_TIMESTAMP(); DELETE FROM SRC.USERS WHERE USER_ID > 2;
		UPDATE SRC.OBJECT_DEPENDENCIES SET REFERENCING_OBJECT_NAME = 'X' WHERE REFERENCING_OBJECT_NAME = 'W'`)
	a.Expect(query, "stays|NULL|1|NULL", "changes|NULL|1|2", "changes|new|2|NULL", "flickers|NULL|1|NULL", "goes|NULL|1|NULL")
	day("INSERT INTO SRC.USERS (USER_ID, NAME) VALUES (3, 'flickers')")
	day("DELETE FROM SRC.USERS WHERE USER_ID = 3; INSERT INTO SRC.USERS (USER_ID, NAME) VALUES (4, 'goes'); UPDATE SRC.USERS SET EMAIL = NULL")
	a.Expect(query, "stays|NULL|1|NULL", "changes|NULL|1|2", "changes|new|2|4", "changes|NULL|4|NULL", "flickers|NULL|1|NULL", "goes|NULL|1|2", "goes|NULL|4|NULL")
	a.Expect("SELECT DAY(LAST_SUCCESS_LOGIN) FROM FIRN.ACCOUNT_USAGE.USERS WHERE USER_ID = 1", "2")
	a.Expect("SELECT REFERENCING_OBJECT_NAME, DAY(_VALID_FROM), DAY(_VALID_TO) FROM FIRN.ACCOUNT_USAGE.OBJECT_DEPENDENCIES ORDER BY 1", "V|1|NULL", "W|1|2", "X|2|NULL")

	a.archive() // a second run counts, though the clock stands still
	a.Expect("SELECT DAY(_VALID_TO) FROM FIRN.ACCOUNT_USAGE.USERS WHERE USER_ID = 3", "4")
}

func TestArchiveStateSourceThatEmpties(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [ROLES]}")
	a.change("INSERT INTO SRC.ROLES (ROLE_ID) VALUES (1), (2)")
	a.archive()
	a.change("DELETE FROM SRC.ROLES")
	for range 2 {
		a.ends(archive.Empty, archive.Request{})
	}
	a.mentions(a.Alerts(), "suddenly empty")
	a.change("ALTER TABLE SRC.ROLES RENAME TO SRC.HIDDEN")
	for range 2 {
		a.ends(archive.Skipped, archive.Request{})
	}
	a.Expect("SELECT COUNT(_VALID_TO), COUNT(_MISSING_SINCE) FROM FIRN.ACCOUNT_USAGE.ROLES", "0|0")

	a.change("ALTER TABLE SRC.HIDDEN RENAME TO SRC.ROLES")
	a.ends(archive.Archived, archive.Request{ConfirmEmpty: true})
	a.Expect("SELECT COUNT(_VALID_TO) FROM FIRN.ACCOUNT_USAGE.ROLES", "2")
	a.archive()
	a.mentions(a.Alerts(), "RESOLVED")
}
