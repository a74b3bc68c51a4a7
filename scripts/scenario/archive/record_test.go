package archive_test

import (
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/config"
)

func TestArchiveCoversNoMoreTimeForANewColumn(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [ACCESS_HISTORY]}")
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'q', %s", a.ago(1))
	a.ends(archive.Unavailable, archive.Request{})
	a.Advance(config.Day)
	a.change("INSERT INTO SRC.ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME) SELECT 'on Enterprise', %s", a.ago(0.5))
	a.archive()
	a.change("ALTER TABLE SRC.ACCESS_HISTORY ADD COLUMN NOVEL VARCHAR")
	a.archive()
	a.Expect("SELECT DATEDIFF(DAY, COVERED_FROM, COVERED_TO) FROM FIRN.ARCHIVE.BATCHES ORDER BY BATCH DESC LIMIT 1", "1")
}

func TestArchiveTellsASwapThatWasUndoneFromAFlicker(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [GRANTS_TO_ROLES]}")
	a.SetNow(time.Date(2026, 4, 30, 12, 0, 0, 0, time.UTC))
	for _, grants := range []string{
		"('A', '2026-01-01'), ('flickers', '2026-01-02')",
		"('B', '2026-01-01'), ('brief', '2026-05-02')",
		"('A', '2026-01-01'), ('flickers', '2026-01-02')",
		"('B', '2026-01-01'), ('flickers', '2026-01-02')",
	} {
		a.Advance(config.Day)
		a.change(`DELETE FROM SRC.GRANTS_TO_ROLES;
			INSERT INTO SRC.GRANTS_TO_ROLES (NAME, CREATED_ON) SELECT column1, column2::TIMESTAMP_LTZ FROM VALUES %s`, grants)
		a.archive()
	}
	a.Expect("SELECT NAME, DAY(_VALID_FROM), DAY(COALESCE(_VALID_TO, _MISSING_SINCE)) FROM FIRN.ACCOUNT_USAGE.GRANTS_TO_ROLES ORDER BY 2, 1",
		"A|1|2", "flickers|1|NULL", "B|2|3", "brief|2|3", "A|3|4", "B|4|NULL")
}

func TestArchiveSnapshotInPartsIsOfOneNight(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [GRANTS_TO_USERS]}")
	a.change(`INSERT INTO SRC.GRANTS_TO_USERS (ROLE, GRANTEE_NAME) SELECT 'R' || SEQ4(), 'ANA' FROM TABLE(GENERATOR(ROWCOUNT => 100))`)
	a.archive()
	a.slowSource(func(sql string) time.Duration {
		if !strings.Contains(sql, "BETWEEN") {
			return time.Hour
		}
		return 8 * time.Minute
	})
	const versions = "SELECT COUNT(*), COUNT(_VALID_TO), COUNT(_MISSING_SINCE) FROM FIRN.ACCOUNT_USAGE.GRANTS_TO_USERS"

	// A row stays in its part when its user is dropped.
	a.change("UPDATE SRC.GRANTS_TO_USERS SET GRANTEE_NAME = 'DROPPED_USER(7)'")
	a.ends(archive.Unfinished, archive.Request{})
	a.ends(archive.Unfinished, archive.Request{})
	a.Expect("SELECT PURPOSE FROM FIRN.ARCHIVE.BATCHES ORDER BY BATCH", "snapshot", "part")
	a.Expect(versions, "100|0|0")

	a.Advance(config.Day)
	a.change("UPDATE SRC.GRANTS_TO_USERS SET DELETED_ON = CURRENT_TIMESTAMP(), GRANTEE_NAME = 'ANA'")
	a.tickUntilCaughtUp()
	a.Expect(versions, "200|100|0")
}

func TestArchiveRepairCompletesAnUndatedEvent(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [QUERY_HISTORY]}")
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID) VALUES ('running')")
	a.ask(handler.ActionVerify, archive.Request{Repair: true})
	a.Must(a.State().Delete(t.Context(), "runs/archiver.json")) // so that the year is read in slices again
	a.change("UPDATE SRC.QUERY_HISTORY SET END_TIME = %s", a.ago(1))
	a.ask(handler.ActionVerify, archive.Request{Repair: true})
	a.Expect("SELECT COUNT(*), COUNT(END_TIME) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "1|1")
}
