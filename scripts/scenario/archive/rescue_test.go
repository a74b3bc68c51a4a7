package archive_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
)

func TestArchiveRescuesWhatAWiderSettingWants(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, keep: 180d, views: [{name: LOGIN_HISTORY, exclude: EVENT_TYPE}]}")
	a.year(0)
	a.TickAfter(0, config.Archiver)
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "180")

	// Neither change waits for the schedule.
	a.Reconfigure("archive: {small_view: 0, keep: 7y, views: [{name: LOGIN_HISTORY, exclude: EVENT_TYPE}]}")
	a.TickAfter(job.Tick, config.Archiver)
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "365")
	a.Expect("SELECT DATEDIFF(DAY, COVERED_FROM, COVERED_TO) FROM FIRN.ARCHIVE.BATCHES ORDER BY BATCH DESC LIMIT 1", "365")
	a.Reconfigure("archive: {small_view: 0, keep: 7y, views: [LOGIN_HISTORY]}")
	a.TickAfter(job.Tick, config.Archiver)
	a.Expect("SELECT COUNT(*), COUNT(EVENT_TYPE) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "365|365")
}

// incomplete returns why answers from the first view lack something.
func (a archiving) incomplete() []string {
	a.T.Helper()
	holdings, err := ledger.Of(a.Env).Holdings(a.T.Context(), a.Session, a.Now())
	a.Must(err)
	return holdings.Cover(ledger.Period{}, a.Env.Archive.Views[0].Name).Incomplete
}

func TestAnUnsealedArchiveKeepsLostRowsOnRecord(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, unsealed+"archive: {small_view: 0, views: [LOGIN_HISTORY, ROLES]}")
	a.logins(300, 1)
	a.logins(1, 2)
	a.logins(0, 3)
	a.change("INSERT INTO SRC.ROLES (ROLE_ID) VALUES (1), (2)")
	a.archive()
	a.change("DELETE FROM ARC.LOGIN_HISTORY WHERE EVENT_ID = 3")
	a.Equal(a.archive().Lost, int64(1))
	a.Equal(a.archive().Lost, int64(0))
	a.ExpectAlerts("rows were deleted from FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", 1)
	a.Equal(a.incomplete(), []string{})

	a.Advance(100 * config.Day)
	a.change("DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_ID = 1")
	a.change("DELETE FROM ARC.LOGIN_HISTORY WHERE EVENT_ID IN (1, 2); DELETE FROM ARC.ROLES WHERE ROLE_ID = 1")
	a.archive()
	a.mentions(a.incomplete(), "deleted rows from the archive (2)")
	a.Expect("SELECT VIEW_NAME, "+a.ago(400)+" BETWEEN GAP_FROM AND GAP_TO FROM FIRN.ARCHIVE.GAPS ORDER BY 1", "LOGIN_HISTORY|true", "ROLES|false")
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "2", "3")

	for _, loss := range [][2]string{{"TRUNCATE", "emptied"}, {"DROP", "dropped"}} {
		a.change("%s TABLE ARC.LOGIN_HISTORY", loss[0])
		if o := a.archive(); o.Lost != 2 || !strings.Contains(o.Gaps[len(o.Gaps)-1].Reason, loss[1]) {
			t.Errorf("after a %s: %+v", loss[0], o)
		}
		a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "2", "3")
	}
}

func TestArchiveWhenFirnsClockJumpsAhead(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {keep: 2y, views: [LOGIN_HISTORY]}")
	a.logins(10, 1)
	a.TickAfter(0, config.Archiver)
	_, err := handler.Function().Invoke(t.Context(), job.Host{
		Env: a.Env, AWS: a.Cloud.Config(string(config.Archiver)), Output: io.Discard,
		Now: func() time.Time { return a.Now().AddDate(10, 0, 0) },
	}, []byte(`{"action": "tick"}`))
	a.Must(err)
	a.ExpectAlerts("clock is ahead", 1)

	// Once the clock is right again, the archiver does not wait ten years.
	a.logins(0, 2)
	a.TickAfter(config.Day, config.Archiver)
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1", "2")
	a.Equal(a.incomplete(), []string{})
}

func TestArchiveKeepsTheNameOfADroppedUser(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, driftingViews)
	const columns = "ID NUMBER, X VARCHAR, LAST_DDL_BY VARCHAR, SIZE NUMBER"
	a.drift(columns, "1, 'ANA', 'ANA', 1")
	a.archive()
	a.drift(columns, "1, 'DROPPED_USER(7)', 'DROPPED_USER(7)', 1", "2, 'x', 'DROPPED_USER(8)', 1")
	a.archive()
	a.archive()
	for _, view := range []string{"E", "B", "S"} {
		a.Expect("SELECT X, LAST_DDL_BY, _LAST_BATCH = _BATCH FROM FIRN.ACCOUNT_USAGE."+view+" ORDER BY ID", "ANA|ANA|true", "x|DROPPED_USER(8)|true")
	}
	a.change("UPDATE SRC.S SET SIZE = 2 WHERE ID = 1")
	a.archive()
	a.Expect("SELECT LAST_DDL_BY, SIZE FROM FIRN.ACCOUNT_USAGE.S WHERE ID = 1 ORDER BY 2", "ANA|1", "ANA|2")
	for _, outcome := range a.verify() {
		a.finds(outcome, archive.Verified)
	}
}

func TestArchiveGivesEveryRowAnIDThatLasts(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [SESSIONS, ROLES]}")
	a.change(`CREATE TABLE ARC.SESSIONS AS SELECT 1 AS SESSION_ID, %s AS CREATED_ON FROM VALUES (1), (2);
		CREATE TABLE ARC.ROLES AS SELECT 1 AS ROLE_ID; INSERT INTO SRC.ROLES (ROLE_ID) VALUES (1), (2);
		INSERT INTO SRC.SESSIONS (SESSION_ID, CREATED_ON, IS_OPEN) SELECT 2, %s, TRUE`, a.ago(300), a.ago(1))
	a.archive()
	a.Expect("SELECT COUNT(DISTINCT _ROW_ID), COUNT(_LAST_BATCH) FROM FIRN.ACCOUNT_USAGE.SESSIONS", "3|1")
	a.Expect("SELECT COUNT(DISTINCT _ROW_ID) FROM FIRN.ACCOUNT_USAGE.ROLES", "2")
	const ids = "SELECT _ROW_ID FROM FIRN.ACCOUNT_USAGE.SESSIONS ORDER BY 1"
	before := a.Rows(ids)
	a.change("UPDATE SRC.SESSIONS SET IS_OPEN = FALSE")
	a.Equal(a.archive().Counts, ledger.Counts{Updated: 1})
	a.Equal(a.Rows(ids), before)
}

func TestArchiveLeavesOutValuesThatErrorsQuote(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [QUERY_HISTORY, COPY_HISTORY, LOGIN_HISTORY]}")
	const insert = `
		INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME, USER_NAME, ERROR_MESSAGE) SELECT column1, %s, column1, 'ana@example.com'
		FROM VALUES ('FIRN_LOADER'), ('ANA');
		INSERT INTO SRC.COPY_HISTORY (LAST_LOAD_TIME, TABLE_CATALOG_NAME, FIRST_ERROR_MESSAGE) SELECT %s, column1, 'ana@example.com'
		FROM VALUES ('FIRN'), ('SHOP')`
	a.change(insert, a.ago(2), a.ago(2))
	a.change(`CREATE TABLE ARC.QUERY_HISTORY AS SELECT * FROM SRC.QUERY_HISTORY; CREATE TABLE ARC.COPY_HISTORY AS SELECT * FROM SRC.COPY_HISTORY;
		INSERT INTO SRC.LOGIN_HISTORY (USER_NAME, ERROR_MESSAGE) VALUES ('FIRN_LOADER', 'INCORRECT_USERNAME_PASSWORD')`)
	a.change(insert, a.ago(1), a.ago(1))
	a.archive()
	a.archive()
	a.Expect("SELECT USER_NAME, COUNT(*), COUNT(ERROR_MESSAGE) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY GROUP BY 1 ORDER BY 1", "ANA|2|2", "FIRN_LOADER|2|0")
	a.Expect("SELECT TABLE_CATALOG_NAME, COUNT(*), COUNT(FIRST_ERROR_MESSAGE) FROM FIRN.ACCOUNT_USAGE.COPY_HISTORY GROUP BY 1 ORDER BY 1",
		"FIRN|2|0", "SHOP|2|2")
	a.Expect("SELECT COUNT(ERROR_MESSAGE) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
}

func TestArchiveVerifyCountsADayOnceThoughAColumnGoes(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(360, 1)
	a.logins(1, 2)
	slices := 0
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "TEMPORARY TABLE") {
			slices++
			if slices == 2 {
				a.change("ALTER TABLE SRC.LOGIN_HISTORY DROP COLUMN CLIENT_IP")
			}
		}
		return wire.Fault{}
	})
	a.finds(a.verify()[0], archive.Differs, archive.Day{Day: "2025-03-07", Missing: 1}, archive.Day{Day: "2026-03-01", Missing: 1})
}

func TestArchiveDoesNotTakeAQuietWeekForStandardEdition(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [ACCESS_HISTORY, QUERY_HISTORY]}")
	a.change(`INSERT INTO SRC.ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME) SELECT 'q', %s;
		INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'q', %s`, a.ago(20), a.ago(1))
	a.archive()
	a.archive()
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'unseen', %s", a.ago(0.5))
	a.ends(archive.Unavailable, archive.Request{})
}
