package lineage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

func TestLineageAsOfAndSince(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	a.record(copied("A", "B", "2025-06-01"), copied("A", "B", "2025-12-01"), copied("B", "C", "2025-09-30 23:59:59.999"), copied("B", "D", "2025-10-01"))
	a.depend("A", "OLD_VIEW")
	a.depend("A", "VIEW")
	a.archive()
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY WHERE QUERY_START_TIME < '2025-11-01'; DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.OBJECT_DEPENDENCIES WHERE REFERENCING_OBJECT_NAME = 'OLD_VIEW'")
	a.depend("A", "NEW_VIEW")
	for range 2 {
		a.Advance(2 * config.Day)
		a.archive()
	}

	a.wantReasons(a.want("impact A", "B 1, NEW_VIEW 1, VIEW 1, C 2, D 2"))
	a.wantReasons(a.want("impact A @..2026-03-03", "B 1, OLD_VIEW 1, VIEW 1, C 2, D 2"))
	a.want("impact A @..2026-03-04", "B 1, NEW_VIEW 1, VIEW 1, C 2, D 2")
	a.want("impact A @2025-10-01..", "B 1, NEW_VIEW 1, OLD_VIEW 1, VIEW 1, D 2")
	a.want("impact A @2025-07-01..2025-11-30", "")
	a.wantReasons(a.ask("impact A @2024-01-01.."), "ACCESS_HISTORY is archived only from 2025-03-02")
	then := a.want("impact A @..2025-09-30", "B 1, C 2")
	a.wantReasons(then, "OBJECT_DEPENDENCIES is archived only from 2026-03-02")
	if b := then.Nodes[0]; b.QueryID != "A>B@2025-06-01" || b.LastSeen.Month() != time.June {
		t.Errorf("an answer as of September shows what came later: %+v", b)
	}
	if got, want := then.Covers.String(), "Covers 2025-03-02T12:00:00Z to 2025-10-01T00:00:00Z."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	a.Expect("SELECT FIRST_SEEN, LAST_SEEN, QUERY_ID FROM FIRN.LINEAGE.EDGES WHERE TARGET_NAME = 'D.S.B' AND TARGET_COLUMN = 'C'",
		"2025-06-01T00:00:00Z|2025-12-01T00:00:00Z|A>B@2025-12-01")

	// A dropped archive table must not leave its dependencies standing for ever.
	a.Exec("DROP TABLE FIRN.ACCOUNT_USAGE.OBJECT_DEPENDENCIES; DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.OBJECT_DEPENDENCIES WHERE REFERENCING_OBJECT_NAME = 'VIEW'")
	a.Advance(config.Day)
	a.archive()
	a.want("impact A", "B 1, NEW_VIEW 1, C 2, D 2")
}

func TestLineageSaysWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	never := a.ask("impact A")
	a.wantReasons(never, "ACCESS_HISTORY has never been archived", "OBJECT_DEPENDENCIES has never been archived", "mentions D.S.A")
	if text := strings.Join(never.Lines(), "\n"); !strings.Contains(text, "covers none of this period") {
		t.Errorf("an answer from no archive reads:\n%s", text)
	}

	a.depend("ORDERS", "V")
	a.archive()
	a.wantReasons(a.want("impact ORDERS", "V 1"), "ACCESS_HISTORY has never had a row")
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID) VALUES ('q')")
	a.archive()
	a.wantReasons(a.ask("impact ORDERS"), "as on Standard Edition")
	a.record(copied("ORDERS", "B", "2026-03-02 12:00:00"))
	a.Advance(time.Hour)
	a.archive()
	a.wantReasons(a.ask("impact ORDERS"))
	a.wantReasons(a.ask("impact ORDRES"), "did you mean D.S.ORDERS?")

	a.Advance(400 * config.Day)
	a.wantReasons(a.ask("impact ORDERS"), "behind: ACCESS_HISTORY", "behind: OBJECT_DEPENDENCIES")
	a.wantReasons(a.ask("impact ORDERS @..2026-03-02T12:30:00Z"))
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY")
	a.record(copied("ORDERS", "B", "2027-04-01"))
	a.archive()
	a.wantReasons(a.ask("impact ORDERS"), "ACCESS_HISTORY has a gap from 2026-03-02")
	a.wantReasons(a.ask("impact ORDERS @2027-01-01.."))

	a.Reconfigure(sandboxtest.Unsealed("archive: {views: [{name: ACCESS_HISTORY, exclude: [OBJECTS_MODIFIED, POLICIES_REFERENCED]}]}"))
	a.wantReasons(a.ask("impact ORDERS @2027-01-01.."), "OBJECT_DEPENDENCIES is not archived", "archived without OBJECTS_MODIFIED")
}

func TestLineageSaysWhereATrailIsLost(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	sourceless := copied("A", "B", "2026-02-01")
	sourceless.modified = `[{"objectName":"D.S.B","columns":[{"columnName":"C"}]}]`
	a.record(sourceless, copied("B", "C", "2026-02-02"))
	a.archive()
	down := a.want("impact A.C", "")
	a.wantReasons(down, "downstream objects: D.S.B")
	if len(down.Influenced) > 0 {
		t.Errorf("a column that may have been copied is said only to influence %q", down.Influenced)
	}
	a.wantReasons(a.want("lineage C.C", "B.C 1"), "upstream objects: D.S.A")
	a.wantReasons(a.want("impact A", "B 1, C 2"))

	a.Advance(config.Day)
	a.depend("", "V")
	a.record(accessRow{day: "2026-03-03", modified: `[{"objectName":"TRUNCATED"}]`})
	a.archive()
	a.wantReasons(a.want("impact A", "B 1, C 2"), "truncated 1 of the period's ACCESS_HISTORY rows;", "lacks an object's name")
	a.wantReasons(a.ask("impact A @..2026-03-02"))
}

func TestImpactNamesRecentReaders(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "archive: {keep: 400d, views: [ACCESS_HISTORY]}")
	read := func(user, day, table, column string) accessRow {
		return accessRow{user: user, day: day, base: fmt.Sprintf(`[{"objectName":"D.S.%s","columns":[{"columnName":%q}]}]`, table, column)}
	}
	a.record(copied("A", "B", "2025-04-01"), read("ANALYST", "2026-02-27", "B", "C"), read("ANALYST", "2026-02-10", "A", "C"),
		read("OTHER_COLUMN", "2026-02-28", "B", "X"), read("ELSEWHERE", "2026-02-28", "Z", "C"), read("LONG_AGO", "2025-12-01", "B", "C"),
		read("FIRN_CHECKER", "2026-02-28", "B", "C"))
	a.archive()
	for question, want := range map[string]string{
		"impact A":               "OTHER_COLUMN 02-28 [D.S.B], ANALYST 02-27 [D.S.A D.S.B]",
		"impact A.C":             "ANALYST 02-27 [D.S.A.C D.S.B.C]",
		"impact A @..2025-12-15": "LONG_AGO 12-01 [D.S.B]",
		"lineage B":              "",
	} {
		got := sqltext.List(a.ask(question).Readers, func(c lineage.Consumer) string {
			return fmt.Sprint(c.User, " ", c.LastRead.Format("01-02"), " ", c.Names)
		})
		if got != want {
			t.Errorf("%s\n got: %s\nwant: %s", question, got, want)
		}
	}

	a.Advance(100 * config.Day)
	a.archive()
	a.Expect("SELECT COUNT_IF(USER_NAME = 'ETL'), COUNT(*) FROM FIRN.LINEAGE.READS", "NULL|5")
	a.want("impact A", "B 1")
}

func TestLineageReachesTheLandingBucket(t *testing.T) {
	t.Parallel()
	a := newTracing(t, "loads: [{name: web, table: EVENTS}]")
	a.Drop("web/1.json", `{"a":1}`)
	a.Call(config.Loader, handler.Request{Action: handler.ActionSweep, Load: "web"}, nil)
	folder := "s3://" + a.Env.LandingBucket() + "/web/"
	a.want("lineage =FIRN.PUBLIC.EVENTS.A", folder+" 1")
	a.want("impact ="+folder+" @..2026-03-02", "FIRN.PUBLIC.EVENTS 1")
	a.want("lineage =FIRN.PUBLIC.EVENTS @..2026-03-01", "")
}
