package archive_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/engine"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/job"
)

func (a archiving) finds(outcome archive.Outcome, status archive.Status, days ...archive.Day) {
	a.T.Helper()
	if diff := cmp.Diff(days, outcome.Days); diff != "" || outcome.Status != status {
		a.T.Errorf("%s is %s (%s), want %s; days (-want +got):\n%s", outcome.View, outcome.Status, outcome.Reason, status, diff)
	}
}

func TestArchiveVerify(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, unsealed+"archive: {small_view: 0, views: [LOGIN_HISTORY, METERING_HISTORY, ROLES]}")
	a.logins(100, 1, 2, 3)
	a.logins(400, 4)
	a.change("INSERT INTO SRC.METERING_HISTORY (START_TIME, CREDITS_USED) SELECT %s, 1 FROM VALUES (1), (2); INSERT INTO SRC.ROLES (ROLE_ID) VALUES (1)", a.ago(100))
	a.finds(a.verify()[0], archive.Differs, archive.Day{Day: "2025-01-26", Missing: 1}, archive.Day{Day: "2025-11-22", Missing: 3})
	for _, statement := range a.Sent(config.Archiver) {
		if verb := strings.Fields(statement.SQL)[0]; verb != "SELECT" && verb != "DESCRIBE" && !strings.Contains(statement.SQL, "TEMPORARY") && !strings.Contains(statement.SQL, "_DIFFERENCE") {
			t.Errorf("verify sent %s", statement.SQL)
		}
	}
	a.archive()
	for _, outcome := range a.verify() {
		a.finds(outcome, archive.Verified)
	}

	// On one day a row is lost, one is late and one has expired: the counts agree.
	a.change(`DELETE FROM ARC.LOGIN_HISTORY WHERE EVENT_ID = 1; DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_ID IN (2, 4);
		UPDATE SRC.METERING_HISTORY SET CREDITS_USED = 2; INSERT INTO SRC.ROLES (ROLE_ID) VALUES (2); ALTER TABLE SRC.ROLES ADD COLUMN ADDED VARCHAR`)
	a.logins(100, 5, 5)
	for _, repair := range []bool{false, true} {
		status := map[bool]archive.Status{false: archive.Differs, true: archive.Verified}[repair]
		outcomes := a.ask(handler.ActionVerify, archive.Request{Repair: repair})
		a.finds(outcomes[0], status, archive.Day{Day: "2025-11-22", Missing: 2})
		a.finds(outcomes[1], status, archive.Day{Day: "2025-11-22", Outdated: 2})
		a.finds(outcomes[2], status, archive.Day{Missing: 1})
	}
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1", "2", "3", "4", "5")

	a.change(`INSERT INTO ARC.LOGIN_HISTORY SELECT * FROM ARC.LOGIN_HISTORY WHERE EVENT_ID = 4;
		INSERT INTO ARC.METERING_HISTORY SELECT * FROM ARC.METERING_HISTORY LIMIT 1; INSERT INTO ARC.ROLES (ROLE_ID) VALUES (2)`)
	outcomes := a.ask(handler.ActionVerify, archive.Request{Repair: true})
	a.finds(outcomes[0], archive.Differs, archive.Day{Day: "2025-01-26", Doubled: 1})
	a.finds(outcomes[1], archive.Differs, archive.Day{Day: "2025-11-22", Doubled: 1})
	a.finds(outcomes[2], archive.Differs, archive.Day{Doubled: 1})
}

func TestArchiveVerifyGoesOnWhereTimeRanOut(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(360, 1)
	a.logins(1, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	slices := 0
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "TEMPORARY TABLE") {
			if slices++; slices == 2 {
				cancel()
				return wire.Fault{Before: wire.Timeout}
			}
		}
		return wire.Fault{}
	})
	var response handler.Response
	a.Must(a.Invoke(ctx, config.Archiver, handler.Request{Action: handler.ActionVerify}, &response))
	first, oldest := response.Views[0], archive.Day{Day: "2025-03-07", Missing: 1}
	a.finds(first, archive.Unfinished, oldest)
	rest := a.ask(handler.ActionVerify, archive.Request{Resume: map[string]time.Time{first.View.Display(): first.Resume}})[0]
	a.finds(rest.After(first, false), archive.Differs, oldest, archive.Day{Day: "2026-03-01", Missing: 1})
}

func TestArchiveVerifySlicesTheYearsThatTheSourceForgot(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(2000, 1)
	a.logins(500, 2)
	a.archive()
	a.change("DELETE FROM SRC.LOGIN_HISTORY; INSERT INTO ARC.LOGIN_HISTORY SELECT * FROM ARC.LOGIN_HISTORY")
	// A warehouse on which a search of all the past at once takes too long.
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "DOUBLED") && (!strings.Contains(statement.SQL, ">= '") || strings.Contains(statement.SQL, ">= '2020-") && strings.Contains(statement.SQL, "< '2025-")) {
			return wire.Fault{Before: wire.Timeout}
		}
		return wire.Fault{}
	})
	a.finds(a.verify()[0], archive.Differs, archive.Day{Day: "2020-09-09", Doubled: 1}, archive.Day{Day: "2024-10-18", Doubled: 1})
}

func TestArchiveViewsThatCannotBeRead(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY, ACCESS_HISTORY, DATA_CLASSIFICATION_LATEST, QUERY_HISTORY]}")
	a.change(`REVOKE DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER FROM ROLE FIRN_ARCHIVER; DROP TABLE SRC.DATA_CLASSIFICATION_LATEST;
		INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'q', %s`, a.ago(1))
	outcomes := a.ask(handler.ActionArchive, archive.Request{})
	for i, want := range []archive.Status{archive.Skipped, archive.Unavailable, archive.Skipped, archive.Archived} {
		if o := outcomes[i]; o.Status != want || o.Incomplete() != (i == 0) {
			t.Errorf("want %s, got %+v", want, o)
		}
	}
	a.mentions(a.Alerts(), `GRANT DATABASE ROLE "SNOWFLAKE"."SECURITY_VIEWER" TO ROLE "FIRN_ARCHIVER";`, "Standard Edition")
	a.Expect("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "q")
	a.Expect("SELECT PURPOSE, COVERED_FROM = COVERED_TO FROM FIRN.ARCHIVE.BATCHES WHERE VIEW_NAME = 'ACCESS_HISTORY' ORDER BY BATCH DESC LIMIT 1", "unavailable|true")
}

func TestArchiveWhereSnowflakeRefusesOtherwise(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [METERING_HISTORY, ACCESS_HISTORY]}")
	a.change("INSERT INTO SRC.METERING_HISTORY (CREDITS_USED) VALUES (0.123456789)")
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		switch {
		case strings.HasPrefix(statement.SQL, `DESCRIBE TABLE "SNOWFLAKE"`):
			return wire.Fault{Before: &engine.Error{Code: 3001, State: "42501", Message: "Insufficient privileges"}}
		case strings.Contains(statement.SQL, `"SNOWFLAKE"."ACCOUNT_USAGE"."ACCESS_HISTORY"`):
			return wire.Fault{Before: &engine.Error{Code: 2, State: "0A000", Message: "Unsupported feature"}}
		}
		return wire.Fault{}
	})
	if o := a.ask(handler.ActionArchive, archive.Request{})[1]; o.Status != archive.Skipped || !o.Optional {
		t.Errorf("%+v", o)
	}
	a.Expect("SELECT CREDITS_USED FROM FIRN.ACCOUNT_USAGE.METERING_HISTORY", "0.123456789")
}

func TestArchiveWithASuspendedWarehouse(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1)
	a.Exec("ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = FALSE; ALTER WAREHOUSE FIRN_WH SUSPEND")
	a.TickAfter(0, config.Archiver)
	a.mentions(a.Alerts(), "resume the warehouse")
	a.Exec("ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = TRUE")
	a.TickAfter(job.Tick, config.Archiver)
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
}
