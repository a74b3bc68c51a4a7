package archive_test

import (
	"fmt"
	"strings"
	"testing"

	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
)

const driftingViews = `
archive:
  parallel: 1
  views:
    - {name: E, kind: event, time: AT, key: [ID, X]}
    - {name: B, kind: bucket, time: AT, key: [ID]}
    - {name: S, kind: state, key: [ID]}`

// drift gives a view of each kind these columns and rows.
func (a archiving) drift(columns string, rows ...string) {
	a.T.Helper()
	for _, view := range []string{"E", "B", "S"} {
		a.change("CREATE OR REPLACE TABLE SRC.%s (%s, AT TIMESTAMP_LTZ)", view, columns)
		a.change("INSERT INTO SRC.%s SELECT %s, %s", view, strings.Join(rows, ", "+a.ago(1)+" UNION ALL SELECT "), a.ago(1))
	}
}

func TestArchiveColumnComesGoesAndReturns(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, driftingViews)
	a.drift("ID NUMBER", "1")
	a.archive()
	a.drift(`X VARCHAR, "odd ""name"" #" VARCHAR, ID NUMBER`, "'one', 'odd', 1", "'two', NULL, 2")
	a.mentions(a.archive().Notes, "new columns: X")
	a.drift("ID NUMBER", "1", "2", "3")
	a.archive()
	a.drift("ID NUMBER, X VARCHAR", "1, 'one'", "2, 'two'", "3, 'three'")
	a.archive()
	for _, view := range []string{"E", "B", "S"} {
		a.Expect(`SELECT ID, X, "odd ""name"" #" FROM FIRN.ACCOUNT_USAGE.`+view+" ORDER BY 1", "1|one|odd", "2|two|NULL", "3|three|NULL")
	}
}

func TestArchiveColumnRetyped(t *testing.T) {
	t.Parallel()
	type column struct{ kind, old, added string }
	for _, c := range []struct {
		before, after column
		want          [2]string
	}{
		{column{kind: "NUMBER", old: "7"}, column{"VARCHAR", "'007'", "'abc'"}, [2]string{"7", "abc"}},
		{column{kind: "VARCHAR", old: "'abc'"}, column{"NUMBER", "NULL", "8"}, [2]string{"abc", "8"}},
		{column{kind: "NUMBER(38,0)", old: "18260702004593907"}, column{"NUMBER(38,2)", "18260702004593907", "0.25"}, [2]string{"18260702004593907.00", "0.25"}},
		{column{kind: "NUMBER(38,2)", old: "0.25"}, column{"NUMBER(38,0)", "0", "3"}, [2]string{"0.25", "3.00"}},
		{column{kind: "NUMBER(3,0)", old: "7"}, column{"NUMBER(9,0)", "7", "123456"}, [2]string{"7", "123456"}},
		{column{kind: "NUMBER", old: "7"}, column{"FLOAT", "7", "0.5"}, [2]string{"7", "0.5"}},
		{column{kind: "VARCHAR", old: "'abc'"}, column{"FLOAT", "NULL", "0.1234567890123456"}, [2]string{`"abc"`, "1.234567890123456e-01"}},
		{column{kind: "TIMESTAMP_NTZ", old: "'2026-01-01 10:00:00.123456'"}, column{"VARCHAR", "NULL", "'soon'"}, [2]string{"2026-01-01T10:00:00.123456000", "soon"}},
		{column{kind: "BOOLEAN", old: "TRUE"}, column{"VARIANT", "TO_VARIANT(TRUE)", "PARSE_JSON('5')"}, [2]string{"true", "5"}},
	} {
		t.Run(c.before.kind+" to "+c.after.kind, func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, "archive: {views: [{name: E, kind: event, time: AT, key: ID}]}")
			a.drift("ID NUMBER, X "+c.before.kind, "1, "+c.before.old)
			a.archive()
			a.drift("ID NUMBER, X "+c.after.kind, "1, "+c.after.old, "2, "+c.after.added)
			a.archive()
			a.archive()
			a.Expect("SELECT X FROM FIRN.ACCOUNT_USAGE.E ORDER BY ID", c.want[:]...)
		})
	}
}

// A change of type takes four statements, each of which commits.
func TestArchiveRetypeInterrupted(t *testing.T) {
	t.Parallel()
	for _, step := range []string{`ADD COLUMN "_NEXT_X"`, `SET "_NEXT_X"`, `TO "_FORMER_1_X"`, `"_NEXT_X" TO "X"`} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, driftingViews)
			a.drift("ID NUMBER, X NUMBER", "1, 10", "2, 20")
			a.archive()
			a.drift("ID NUMBER, X VARCHAR", "2, '20'", "3, 'abc'")
			a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
				if strings.Contains(statement.SQL, step) {
					return wire.Fault{After: wire.Internal}
				}
				return wire.Fault{}
			})
			a.ends(archive.Failed, archive.Request{})
			a.Snowflake.Intercept(nil)
			a.archive()
			for _, view := range []string{"E", "B", "S"} {
				a.Expect("SELECT ID, X, _FORMER_1_X FROM FIRN.ACCOUNT_USAGE."+view+" ORDER BY 1", "1|10|10", "2|20|20", "3|abc|NULL")
			}
		})
	}
}

func TestArchiveLeavesATaggedColumnAndKeepsAComment(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [{name: E, kind: event, time: AT, key: ID}]}")
	a.SandboxOnly()
	a.drift("ID NUMBER, X NUMBER", "1, 10")
	a.archive()
	const alter = "ALTER TABLE FIRN.ACCOUNT_USAGE.E MODIFY COLUMN X "
	a.Exec("CREATE TAG PII; " + alter + "SET TAG PII = 'pay'; " + alter + "COMMENT 'kept'")
	a.drift("ID NUMBER, X VARCHAR", "2, 'abc'")
	a.mentions([]string{a.ends(archive.Failed, archive.Request{}).Reason}, "X has the tag FIRN.PUBLIC.PII")

	a.Exec(alter + "UNSET TAG PII")
	a.archive()
	described := a.Rows("DESCRIBE TABLE FIRN.ACCOUNT_USAGE.E")
	a.Equal(described[len(described)-1], []string{"X", "VARCHAR(16777216)", "COLUMN", "Y", "NULL", "kept", "NULL"})
}

func TestArchiveColumnGoesDuringRun(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1)
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "TEMPORARY TABLE") {
			a.Snowflake.Intercept(nil)
			a.change("ALTER TABLE SRC.LOGIN_HISTORY DROP COLUMN CLIENT_IP")
		}
		return wire.Fault{}
	})
	a.archive()
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
}

func TestArchiveOwnViewsAndExclusions(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, `
archive:
  views:
    - {name: QUERY_HISTORY, exclude: [QUERY_TEXT, QUERY_TXT]}
    - {name: ORG_CREDITS, from: SNOWFLAKE.ACCOUNT_USAGE.METERING_DAILY_HISTORY, kind: bucket, time: USAGE_DATE}
    - {name: SESSIONS, time: NO_SUCH_COLUMN}`)
	a.change(`INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, QUERY_TEXT) VALUES ('q', 'secret');
		INSERT INTO SRC.METERING_DAILY_HISTORY (USAGE_DATE, CREDITS_USED) VALUES ('2026-03-01', 0.123456789)`)
	outcomes := a.ask(handler.ActionArchive, archive.Request{})
	a.mentions(outcomes[0].Notes, "no column QUERY_TXT")
	a.mentions([]string{outcomes[2].Reason}, "no date or timestamp column NO_SUCH_COLUMN")
	a.Expect("SELECT CREDITS_USED FROM FIRN.ACCOUNT_USAGE.ORG_CREDITS", "0.123456789")
	if row := fmt.Sprint(a.Rows("SELECT * FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY")); !strings.Contains(row, "[q ") || strings.Contains(row, "secret") {
		t.Errorf("archived %s", row)
	}

	// A failure that will last waits for the schedule, and does not wake the warehouse every tick.
	a.mentions(a.Alerts(), "archive of SESSIONS: failed")
	a.Sent(config.Archiver)
	a.TickAfter(2*time.Hour, config.Archiver)
	if len(a.Sent(config.Archiver)) > 0 {
		t.Error("the failing view was tried again before its time")
	}
}
