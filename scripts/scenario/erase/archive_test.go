package erase_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	archiver "firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/erasure"
)

const (
	queries     = "archive: {views: [QUERY_HISTORY]}\n"
	someQueries = `
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID, END_TIME, USER_NAME, QUERY_TEXT, ERROR_MESSAGE, BIND_VALUES)
		SELECT COLUMN1, DATEADD(DAY, -COLUMN2, CURRENT_TIMESTAMP()), COLUMN3, COLUMN4, COLUMN5, PARSE_JSON(COLUMN6)
		FROM VALUES
		  ('q1', 300, 'BOB', 'SELECT * FROM C WHERE E = ''Ada@Example.com''', 'no ada@example.com', NULL),
		  ('q2', 1, 'BOB', 'SELECT ?', NULL, '[{"value": "ada@example.com"}]'),
		  ('q3', 1, 'ADA@EXAMPLE.COM', 'SELECT 1', NULL, NULL),
		  ('q4', 1, 'BOB', 'SELECT ''adaXexample.com''', NULL, NULL)`
	archivedQueries = "SELECT QUERY_ID, USER_NAME, QUERY_TEXT, ERROR_MESSAGE, BIND_VALUES FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY ORDER BY 1"
)

var erasedQueries = []string{
	"q1|BOB|NULL|NULL|NULL", "q2|BOB|SELECT ?|NULL|NULL", "q3|ADA@EXAMPLE.COM|SELECT 1|NULL|NULL", "q4|BOB|SELECT 'adaXexample.com'|NULL|NULL",
}

func TestEraseBlanksFreeTextForGood(t *testing.T) {
	a := newAccount(t, queries)
	a.Exec(someQueries)
	a.archiveNow()
	found := []string{"QUERY_HISTORY.BIND_VALUES 1 blank", "QUERY_HISTORY.ERROR_MESSAGE 1 blank", "QUERY_HISTORY.QUERY_TEXT 1 blank"}
	a.Equal(a.find(erasure.Request{Values: []string{ada}}), append(found, "QUERY_HISTORY.USER_NAME 1 keep"))
	a.Expect("SELECT COUNT(QUERY_TEXT) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "4")

	a.Equal(a.erase(ada), found)
	a.Expect(archivedQueries, erasedQueries...)
	a.Expect("SELECT SUM(ROWS_UPDATED), SUM(ROWS_ADDED + ROWS_REMOVED) FROM FIRN.ARCHIVE.BATCHES WHERE PURPOSE = 'erase'", "2|0")
	a.Expect(`SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY JOIN FIRN.ARCHIVE.BATCHES ON BATCH = _LAST_BATCH
		WHERE PURPOSE = 'erase' ORDER BY 1`, "q1", "q2")

	a.compareAll()
	a.TickAfter(29*config.Day, config.Archiver)
	a.Expect(archivedQueries, erasedQueries...)
	a.expectNotSealed("no " + ada)
	a.Equal(a.erase(ada), []string(nil))
	a.Equal(a.Alerts(), []string(nil))
}

func TestRowsThatAreNotArchivedYetBringNothingIn(t *testing.T) {
	for name, archived := range map[string]bool{"late rows": true, "no table yet": false} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, sandboxtest.Unsealed(queries))
			if archived {
				a.archiveNow()
			}
			a.Exec(someQueries + "; DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY WHERE QUERY_ID = 'q3'")
			a.erase(ada)
			// Snowflake lists the erasure's own statements later, with their binds.
			a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID, END_TIME, USER_NAME, BIND_VALUES)
				SELECT 'q5', CURRENT_TIMESTAMP(), 'FIRN_ARCHIVER', PARSE_JSON('["ada@example.com"]')`)
			a.compareAll()
			a.Expect(archivedQueries, erasedQueries[0], erasedQueries[1], erasedQueries[3], "q5|FIRN_ARCHIVER|NULL|NULL|NULL")
			a.expectNowhere(ada)
		})
	}
}

func TestAStateViewLosesTheValueInEveryVersion(t *testing.T) {
	a := newAccount(t, "archive: {views: [ROLES]}")
	comment := func(id, text string) {
		a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE.ROLES SET COMMENT = '" + text + "' WHERE ROLE_ID = " + id)
	}
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.ROLES (ROLE_ID, NAME, COMMENT)
		VALUES (1, 'STILL', 'ask ada@example.com'), (2, 'FORMERLY', 'ask ada@example.com'), (3, 'JUST_MENDED', 'ask ada@example.com')`)
	a.archiveNow()
	comment("2", "ask bob")
	a.archiveNow()
	comment("3", "ask eve")
	a.Equal(a.erase(ada), []string{"ROLES.COMMENT 3 blank"})
	a.compareAll()
	a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE.ROLES SET OWNER = 'X' WHERE ROLE_ID = 1")
	a.compareAll()
	a.Expect("SELECT NAME, COMMENT, _VALID_TO IS NULL FROM FIRN.ACCOUNT_USAGE.ROLES ORDER BY ROLE_ID, _VALID_FROM",
		"STILL|NULL|false", "STILL|NULL|true", "FORMERLY|NULL|false", "FORMERLY|ask bob|true", "JUST_MENDED|NULL|false", "JUST_MENDED|ask eve|true")
	a.expectNowhere(ada)
}

// The two rows of one day differ only in what is erased, and the source then drifts in every way.
func TestOwnViewsOfEachKindKeepAnErasureThroughDrift(t *testing.T) {
	for _, settings := range []string{
		"kind: event, time: AT, key: [ID]", "kind: event, time: AT", "kind: bucket, time: AT, key: [ID]", "kind: state, key: [ID]", "kind: state",
	} {
		t.Run(settings, func(t *testing.T) {
			a := newAccount(t, noArchive)
			a.Exec(`CREATE SCHEMA FIRN.APP; CREATE TABLE FIRN.APP.NOTES (ID NUMBER, AT TIMESTAMP_NTZ, AUTHOR_NAME VARCHAR, NOTE VARCHAR);
				INSERT INTO FIRN.APP.NOTES VALUES (1, '2026-02-01', 'BOB', 'call ada@example.com'), (1, '2026-02-01', 'BOB', 'mail ada@example.com'),
				  (2, '2026-02-02', 'BOB', 'call eve')`)
			a.Reconfigure(sandboxtest.Unsealed("archive: {views: [{name: NOTES, from: FIRN.APP.NOTES, " + settings + "}]}"))
			a.archiveNow()
			retype := func(columns string) {
				a.Exec(`CREATE TABLE FIRN.APP.NEXT (` + columns + `); INSERT INTO FIRN.APP.NEXT
					SELECT ID, AT, AUTHOR_NAME, TO_VARIANT(NOTE) FROM FIRN.APP.NOTES;
					DROP TABLE FIRN.APP.NOTES; ALTER TABLE FIRN.APP.NEXT RENAME TO FIRN.APP.NOTES`)
			}
			retype("ID NUMBER, AT TIMESTAMP_NTZ, AUTHOR_NAME VARCHAR, NOTE VARIANT")
			a.archiveNow()
			a.Equal(a.erase(ada), []string{"NOTES.NOTE 2 blank"})
			a.compareAll()
			retype("ID NUMBER(20,2), AT TIMESTAMP_LTZ, AUTHOR_NAME VARCHAR, NOTE VARIANT")
			a.compareAll()
			a.Expect("SELECT AUTHOR_NAME, NOTE::VARCHAR, _FORMER_1_NOTE FROM FIRN.ACCOUNT_USAGE.NOTES ORDER BY ID",
				"BOB|NULL|NULL", "BOB|NULL|NULL", "BOB|call eve|call eve")
		})
	}
}

func TestRowsThatARepairSetAsideAreDeleted(t *testing.T) {
	a := newSmallAccount(t, notes)
	a.Exec("INSERT INTO NOTES SELECT COLUMN1, CURRENT_TIMESTAMP(), 'hello' FROM VALUES ('1'), ('2')")
	a.archiveNow()
	a.Exec("UPDATE ACCOUNT_USAGE.NOTES SET NOTE = IFF(ID = '1', 'call Ada@example.com', 'call eve')")
	refused := a.apply(erasure.Request{Values: []string{ada}})
	a.Equal([]any{refused.Complete, strings.Contains(fmt.Sprint(refused.Failures), "firn verify --repair")}, []any{false, true})

	a.archive(archiver.Request{Action: archiver.ActionVerify, Request: archive.Request{Repair: true}}, archive.Verified)
	a.Equal(a.find(erasure.Request{Values: []string{ada}}), []string{"SET_ASIDE.DATA 1 delete"})
	a.Equal(a.erase(ada), []string{"SET_ASIDE.DATA 1 delete"})
	a.Expect("SELECT DATA:NOTE::VARCHAR FROM ARCHIVE.SET_ASIDE", "call eve")
	a.expectNowhere(ada)
}

// Only the evidence still has the earlier text, so no search finds it.
func TestEarlierVersionsLeaveTheEvidenceOfTheViewsThatAreSearched(t *testing.T) {
	a := newSmallAccount(t, strings.Replace(notes, "key: [ID]", "key: [ID], changing: [NOTE]", 1))
	a.Exec("INSERT INTO NOTES SELECT '1', CURRENT_TIMESTAMP(), 'call ada@example.com'")
	a.archiveNow()
	a.Exec("UPDATE NOTES SET NOTE = 'done'")
	a.archiveNow()
	a.load("1.json", `{"id": 1}`)

	a.apply(erasure.Request{Values: []string{ada}, In: []string{"EVENTS"}})
	a.Equal(strings.Contains(a.sealed(), ada), true)
	a.Equal(a.erase(ada), []string(nil))
	a.expectNowhere(ada)
}

func TestAValueIsTextInAnySpelling(t *testing.T) {
	a := newAccount(t, sandboxtest.Unsealed(queries))
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID, END_TIME, QUERY_TEXT)
		SELECT COLUMN1, CURRENT_TIMESTAMP(), COLUMN2 FROM VALUES
		  ('doubled', $$WHERE N = 'O''Néill'$$), ('escaped', $$WHERE N = 'o\'néill'$$), ('json', $$"O'N\u00e9ill"$$), ('url', '?n=O%27N%C3%A9ill'),
		  ('other', 'O''Neal and a1b2'), ('percent', 'a%b_')`)
	a.archiveNow()
	a.Equal(a.erase("O'Néill", "a%b_", ".*.*", `x'); DROP TABLE T; --\`, "{id}", "? ? ?"), []string{"QUERY_HISTORY.QUERY_TEXT 5 blank"})
	a.Expect("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY WHERE QUERY_TEXT IS NOT NULL", "other")
}

func TestMistakenRequestsAreRefusedBeforeAnythingChanges(t *testing.T) {
	a := newAccount(t, sandboxtest.Unsealed(queries+"loads: [{name: web, table: EVENTS}]"))
	a.Exec(someQueries)
	a.archiveNow()
	a.load("1.json", `{"user_id": 42}`)
	refused := func(request erasure.Request, reason, want string) {
		t.Helper()
		request.Apply = true
		asked := a.request(request)
		asked.Reason = reason
		if err := asked.Check(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), ada) {
			t.Errorf("%v: got %v, want %q", request, err, want)
		}
	}
	refused(erasure.Request{Values: []string{ada, " "}}, "why", "value 2 is empty")
	refused(erasure.Request{Values: []string{"42"}}, "why", "fewer than 4")
	refused(erasure.Request{Values: []string{"42"}, In: []string{"EVENTS"}}, "why", "fewer than 4")
	refused(erasure.Request{Values: []string{"42"}, In: []string{"QUERY_HISTORY.QUERY_TEXT"}}, "why", "fewer than 4")
	refused(erasure.Request{Values: []string{ada}}, "", "give --reason")
	refused(erasure.Request{Values: []string{ada}}, "for ADA@example.com", "the reason holds a value")
	refused(erasure.Request{Values: []string{ada}, In: []string{"EVENTS.USERID"}}, "why", "names no table or column")
	refused(erasure.Request{Values: []string{ada}, In: []string{"query_history.user_name"}}, "why", "is never erased")

	a.Reconfigure("archive: {views: [QUERY_HISTORY], hold: case 12}\nloads: [{name: web, table: EVENTS}]")
	refused(erasure.Request{Values: []string{ada}}, "why", "archive.hold stands (case 12)")
	for function, payload := range map[config.Function]string{config.Archiver: "", config.Checker: "", config.Loader: "web"} {
		request := map[string]any{"action": "erase", "erase": erasure.Request{ID: "E", Values: []string{ada}, Apply: true}}
		if payload != "" {
			request["load"] = payload
		}
		var response struct{ Error string }
		if err := a.Invoke(t.Context(), function, request, &response); err != nil {
			response.Error = err.Error()
		}
		a.Equal(strings.Contains(response.Error, "archive.hold stands"), true)
	}
	a.Equal(a.find(erasure.Request{Values: []string{ada}, In: []string{"ACCOUNT_USAGE.QUERY_HISTORY.QUERY_TEXT"}}),
		[]string{"QUERY_HISTORY.QUERY_TEXT 1 blank"})
}

func TestTheReceiptSaysWhatRemains(t *testing.T) {
	a := newAccount(t, queries+"aws: {expire_landing: 30d}\nevidence: {lock: {mode: compliance, period: 730d}}\nloads: [{name: web, table: EVENTS}]")
	a.load("broken.json.gz", "\x1f\x8b\x08 not gzip")
	receipt := a.apply(erasure.Request{Values: []string{ada}})
	a.Equal([]any{receipt.Reason, receipt.AskedBy, receipt.Complete}, []any{"request 7", "the test", true})
	a.Equal(receipt.Unsearched, []string{"the load web has files in quarantine that it could not read (1): erase again if one of them loads"})
	until := map[string]string{}
	for _, remnant := range receipt.Remains {
		for _, word := range []string{"ACCOUNT_USAGE", "Time Travel", "evidence bucket", "Object Lock", "landing files"} {
			if strings.Contains(remnant.What, word) {
				until[word] = remnant.Until.Format(time.DateOnly)
			}
		}
	}
	a.Equal(until, map[string]string{
		"ACCOUNT_USAGE": "2027-03-02", "Time Travel": "2026-06-07", "evidence bucket": "2028-03-02", "Object Lock": "2028-03-02",
		"landing files": "2026-04-03",
	})
}
