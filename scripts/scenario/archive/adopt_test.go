package archive_test

import (
	"strings"
	"testing"

	"firn/shared/archive"
	"firn/shared/config"
)

func TestArchiveAdoptsTheRecipesTables(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {target: PRD_AUDIT.ACCOUNT_USAGE, keep: 1y, views: [LOGIN_HISTORY, METERING_HISTORY, ROLES]}")
	a.change(`CREATE TABLE PRD_AUDIT.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID NUMBER NOT NULL, EVENT_TIMESTAMP TIMESTAMP_LTZ(3), EVENT_TYPE VARCHAR(5), USER_NAME VARCHAR(3), LOADED_BY VARCHAR);
		CREATE TABLE PRD_AUDIT.ACCOUNT_USAGE.METERING_HISTORY (START_TIME TIMESTAMP_LTZ, CREDITS_USED NUMBER(38,0));
		CREATE TABLE PRD_AUDIT.ACCOUNT_USAGE.ROLES (ROLE_ID NUMBER, NAME VARCHAR);
		INSERT INTO SRC.METERING_HISTORY (START_TIME, CREDITS_USED) SELECT %s, column1 FROM VALUES (1.25), (0.5);
		INSERT INTO SRC.ROLES (ROLE_ID, NAME, OWNER) VALUES (1, 'same', 'O'), (2, 'before', 'O');
		INSERT INTO SRC.TASK_HISTORY (DATABASE_NAME, SCHEMA_NAME, NAME, COMPLETED_TIME, QUERY_TEXT) SELECT 'PRD_AUDIT', 'TASKS', column1, %s, column2 FROM VALUES
			('LOGINS', 'merge into prd_audit.account_usage.login_history t\nusing …'), ('REPORT', 'insert into report select * from login_history h')`, a.ago(2), a.ago(2))
	a.logins(700, 1)
	a.logins(10, 2, 2)
	a.Exec(recipeMerge("PRD_AUDIT.ACCOUNT_USAGE", "LOGIN_HISTORY", "EVENT_ID EVENT_TIMESTAMP EVENT_TYPE", "USER_NAME") + ";" +
		recipeMerge("PRD_AUDIT.ACCOUNT_USAGE", "METERING_HISTORY", "START_TIME", "CREDITS_USED") + ";" +
		recipeMerge("PRD_AUDIT.ACCOUNT_USAGE", "ROLES", "ROLE_ID", "NAME"))
	a.change(`DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_ID = 1; UPDATE SRC.LOGIN_HISTORY SET CLIENT_IP = '10.0.0.1'; UPDATE SRC.ROLES SET NAME = 'after' WHERE ROLE_ID = 2;
		INSERT INTO SRC.LOGIN_HISTORY (EVENT_TIMESTAMP, USER_NAME) SELECT %s, 'A LONGER NAME'`, a.ago(1))

	// Their rows were kept forever until now, so keep needs confirming.
	outcome := a.ends(archive.Unconfirmed, archive.Request{})
	want := []string{`ALTER TASK "PRD_AUDIT"."TASKS"."LOGINS" SUSPEND;`, `GRANT OWNERSHIP ON TABLE "PRD_AUDIT"."ACCOUNT_USAGE"."LOGIN_HISTORY" TO ROLE "FIRN_ARCHIVER" COPY CURRENT GRANTS;`}
	a.mentions(outcome.SQL, want...)
	a.mentions(a.Alerts(), want...)
	if len(outcome.SQL) != 4 || outcome.Added != 1 || outcome.SharedKeys != 0 || len(outcome.Gaps) > 0 {
		t.Errorf("%+v", outcome)
	}
	a.Expect("SELECT EVENT_ID, USER_NAME, CLIENT_IP, _BATCH IS NULL FROM PRD_AUDIT.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1 NULLS LAST",
		"1|ANA|NULL|true", "2|ANA|10.0.0.1|true", "2|ANA|10.0.0.1|true", "NULL|A LONGER NAME|NULL|false")
	a.Expect("SELECT COUNT(*), SUM(CREDITS_USED) = 1.75 FROM PRD_AUDIT.ACCOUNT_USAGE.METERING_HISTORY", "2|true")
	a.Expect("SELECT NAME, OWNER, _VALID_FROM IS NULL, _VALID_TO IS NULL FROM PRD_AUDIT.ACCOUNT_USAGE.ROLES ORDER BY 1",
		"after|O|false|true", "before|NULL|true|false", "same|O|true|true")
	a.finds(a.verify()[0], archive.Verified, archive.Day{Day: "2026-02-20", Inherited: 1})
}

func TestArchiveAdoptsTimesWithNoZone(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1, 2)
	a.change(`CREATE TABLE ARC.LOGIN_HISTORY (EVENT_ID NUMBER, EVENT_TIMESTAMP TIMESTAMP_NTZ, EVENT_TYPE VARCHAR);
		INSERT INTO ARC.LOGIN_HISTORY VALUES (1, '2026-03-01 06:00:00', 'LOGIN'), (2, '2026-03-01 06:00:00', 'LOGIN');
		UPDATE SRC.LOGIN_HISTORY SET EVENT_TIMESTAMP = '2026-03-01T12:00:00+00:00'`)
	a.mentions([]string{a.ends(archive.Failed, archive.Request{}).Reason}, "adopted_zone")
	a.Reconfigure("archive: {adopted_zone: America/Chicago, views: [LOGIN_HISTORY]}")
	a.archive()
	a.Expect("SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1|2026-03-01T12:00:00Z|ANA", "2|2026-03-01T12:00:00Z|ANA")
}

func TestArchiveAdoptsATableWhoseTaskDiedLongAgo(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.change("CREATE TABLE ARC.LOGIN_HISTORY AS SELECT 1 AS EVENT_ID, %s AS EVENT_TIMESTAMP", a.ago(400))
	if gaps := a.archive().Gaps; len(gaps) != 1 || gaps[0].To.Sub(gaps[0].From) != 35*config.Day {
		t.Errorf("gaps: %v", gaps)
	}
}

func TestArchiveAdoptsPastAStrayLastRow(t *testing.T) {
	t.Parallel()
	for name, stray := range map[string]string{"a month later": "2026-04-01 00:00:00", "at the end of time": "9999-12-31 00:00:00"} {
		t.Run("the zone, with a row "+name, func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
			a.change(`INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) VALUES (1, '2026-03-01T12:00:00+00:00');
				CREATE TABLE ARC.LOGIN_HISTORY (EVENT_ID NUMBER, EVENT_TIMESTAMP TIMESTAMP_NTZ);
				INSERT INTO ARC.LOGIN_HISTORY VALUES (1, '2026-03-01 06:00:00'), (9, '%s')`, stray)
			a.mentions([]string{a.ends(archive.Failed, archive.Request{}).Reason}, "adopted_zone")
		})
	}
	t.Run("the gap", func(t *testing.T) {
		t.Parallel()
		a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
		a.change("CREATE TABLE ARC.LOGIN_HISTORY AS SELECT 1 AS EVENT_ID, %s AS EVENT_TIMESTAMP UNION ALL SELECT 9, %s", a.ago(400), a.ago(-400))
		if gaps := a.archive().Gaps; len(gaps) != 1 || gaps[0].To.Sub(gaps[0].From) != 35*config.Day {
			t.Errorf("gaps: %v", gaps)
		}
	})
}

func TestArchiveAsksForATableThatItDoesNotOwn(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {target: PRD_AUDIT.ACCOUNT_USAGE, views: [LOGIN_HISTORY]}")
	a.logins(1, 2)
	a.change("USE ROLE SYSADMIN; CREATE TABLE PRD_AUDIT.ACCOUNT_USAGE.LOGIN_HISTORY AS SELECT 1 AS EVENT_ID, %s AS EVENT_TIMESTAMP; USE ROLE PUBLIC", a.ago(300))
	a.Exec(strings.Join(a.ends(archive.Failed, archive.Request{}).SQL, "\n"))
	a.archive()
	a.Expect("SELECT EVENT_ID FROM PRD_AUDIT.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1", "2")
}
