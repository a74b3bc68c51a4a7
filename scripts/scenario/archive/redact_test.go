package archive_test

import (
	"strings"
	"testing"

	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

const withBinds = "SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY WHERE BIND_VALUES IS NOT NULL ORDER BY 1"

// bound adds a statement that has a bound value, and the tag of firn's loader.
func (a archiving) bound(days float64, id, user, role string) {
	a.T.Helper()
	a.change(`INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME, USER_NAME, ROLE_NAME, QUERY_TAG, BIND_VALUES)
		SELECT '%s', %s, '%s', '%s', 'firn:local:loader:web', PARSE_JSON('{"1": {"type": "TEXT", "value": "ana@example.com"}}')`,
		id, a.ago(days), user, role)
}

func TestArchiveLeavesOutFirnsOwnBoundValues(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, peers: [STAGING], views: [QUERY_HISTORY]}")
	a.bound(100, "own", "FIRN_LOADER", "FIRN_LOADER")
	a.bound(100, "peer", "STAGING_LOADER", "STAGING_LOADER")
	a.bound(100, "like name", "OTHER_LOADER", "OTHER_LOADER")
	a.bound(100, "same role", "ADMIN", "FIRN_LOADER")
	a.archive()

	// A fresh row and a late one each take another way into the archive.
	a.Advance(28 * config.Day)
	a.bound(0.5, "fresh", "FIRN_LOADER", "FIRN_LOADER")
	a.bound(200, "late", "FIRN_CHECKER", "FIRN_CHECKER")
	a.archive()
	a.Expect(withBinds, "like name", "same role")

	// The values stay out once the peer is forgotten and the users are dropped.
	a.Reconfigure("archive: {views: [QUERY_HISTORY]}")
	a.change("UPDATE SRC.QUERY_HISTORY SET USER_NAME = NULL WHERE QUERY_ID = 'own'")
	a.change(`INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, USER_NAME, ROLE_NAME, BIND_VALUES)
		SELECT 'dropped', 'DROPPED_USER(7)', 'FIRN_LOADER', TO_VARIANT(1)`)
	a.Equal(a.archive().Counts, ledger.Counts{Added: 1})
	a.finds(a.verify()[0], archive.Verified)
	a.Expect(withBinds, "like name", "same role")
	a.Expect("SELECT COUNT(*), COUNT(DISTINCT QUERY_ID) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "7|7")
}

func TestArchiveRemovesBoundValuesThatItAlreadyHolds(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [QUERY_HISTORY]}")
	a.bound(900, "forgotten", "FIRN_LOADER", "FIRN_LOADER")
	a.bound(10, "own", "FIRN_LOADER", "FIRN_LOADER")
	a.bound(10, "peer", "STAGING_LOADER", "STAGING_LOADER")
	a.bound(10, "person", "ANA", "ANALYST")
	a.change(`CREATE TABLE ARC.QUERY_HISTORY AS SELECT *, BIND_VALUES AS _FORMER_1_BIND_VALUES FROM SRC.QUERY_HISTORY;
		DELETE FROM SRC.QUERY_HISTORY WHERE QUERY_ID = 'forgotten'`)
	a.finds(a.verify()[0], archive.Verified)

	a.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
		if strings.Contains(statement.SQL, `"BIND_VALUES" = NULL`) {
			fault.After = wire.Internal
		}
		return fault
	})
	a.ends(archive.Failed, archive.Request{})
	a.Snowflake.Intercept(nil)
	a.Equal(a.archive().Counts, ledger.Counts{Updated: 2})
	a.Expect(withBinds, "peer", "person")

	// A peer that is named later is caught up with, even if the column is no longer archived.
	a.Reconfigure("archive: {peers: [STAGING], views: [{name: QUERY_HISTORY, exclude: [BIND_VALUES]}]}")
	a.Equal(a.archive().Counts, ledger.Counts{Updated: 1})
	a.Expect(withBinds, "person")
	a.Expect("SELECT COUNT(*), COUNT(_FORMER_1_BIND_VALUES) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "4|1")
	a.finds(a.verify()[0], archive.Verified)

	const redactions = "SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES WHERE PURPOSE = 'redact'"
	before := a.Int(redactions)
	a.archive()
	a.Equal(a.Int(redactions), before)
}
