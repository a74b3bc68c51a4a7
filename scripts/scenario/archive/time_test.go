package archive_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

const largeLogins = "archive: {small_view: 0, views: [LOGIN_HISTORY]}"

// year gives LOGIN_HISTORY a row for each of the last 365 days, with its age as its id.
func (a archiving) year(firstID int) {
	a.T.Helper()
	a.change(`INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE)
		SELECT %d + N, DATEADD(DAY, -N, %s), 'LOGIN' FROM (SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 365)))`, firstID, a.ago(0.25))
}

func TestArchiveSchedule(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {schedule: 0 1 * * * America/Chicago, views: [LOGIN_HISTORY]}")
	a.TickAfter(0, config.Archiver)
	a.logins(0, 1)
	a.Sent(config.Archiver)
	logins := a.Snowflake.Logins()
	a.SetNow(time.Date(2026, 3, 3, 6, 55, 0, 0, time.UTC))
	a.TickAfter(0, config.Archiver)
	if len(a.Sent(config.Archiver)) > 0 || a.Snowflake.Logins() > logins {
		t.Error("an idle tick reached Snowflake")
	}
	a.TickAfter(5*time.Minute, config.Archiver)
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
	for _, statement := range a.Sent(config.Archiver) {
		if !strings.Contains(statement.Tag, "archiver") {
			t.Errorf("tag %q on %s", statement.Tag, statement.SQL)
		}
	}
}

func TestArchiveBackfillResumes(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, largeLogins)
	a.year(0)
	slices := 0
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.HasPrefix(statement.SQL, `INSERT INTO "FIRN"."ACCOUNT_USAGE"`) {
			switch slices++; slices {
			case 1: // too slow, so it is cut smaller
				return wire.Fault{Before: wire.Timeout}
			case 3:
				return wire.Fault{After: wire.Internal}
			}
		}
		return wire.Fault{}
	})
	a.TickAfter(0, config.Archiver)
	// What was about to expire came first.
	a.Expect("SELECT MIN(EVENT_ID), MAX(EVENT_ID) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "362|364")
	a.TickAfter(5*time.Minute, config.Archiver)
	a.Expect("SELECT COUNT(*), COUNT(DISTINCT EVENT_ID) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "365|365")
	a.Expect("SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES a JOIN FIRN.ARCHIVE.BATCHES b ON b.BATCH = a.BATCH + 1 WHERE b.READ_FROM <> a.READ_TO", "0")
	if alerts := a.Alerts(); len(alerts) > 0 {
		t.Errorf("a failure that healed was alerted: %q", alerts)
	}
}

func TestArchiveReconcilesTheYearMonthly(t *testing.T) {
	t.Parallel()
	for _, every := range []int{4, 14} {
		a := newArchiving(t, largeLogins)
		a.year(0)
		a.TickAfter(0, config.Archiver)
		a.year(1000) // late by up to a year
		for day := every; day <= 29; day += every {
			a.TickAfter(time.Duration(every)*config.Day, config.Archiver)
		}
		// Those of the oldest month may have passed the horizon before their turn.
		a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID BETWEEN 1000 AND 1334", "335")
		longest := a.Int("SELECT MAX(DATEDIFF(DAY, READ_FROM, READ_TO)) FROM FIRN.ARCHIVE.BATCHES WHERE PURPOSE = 'reconcile' AND BATCH > 4")
		if longest > 14*every {
			t.Errorf("a run every %d days reconciled %d days at once", every, longest)
		}
	}
}

func TestArchiveGaps(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1)
	a.archive()
	a.Advance(400 * config.Day)
	if outcome := a.archive(); len(outcome.Gaps) > 0 {
		t.Errorf("a gap, though the source has forgotten nothing: %v", outcome.Gaps)
	}

	last := a.Now()
	a.Advance(400 * config.Day)
	a.change("DELETE FROM SRC.LOGIN_HISTORY")
	a.logins(364, 2)
	a.archive()
	a.mentions(a.Alerts(), "has a gap")
	a.Advance(config.Day)
	for _, outcome := range []archive.Outcome{a.archive(), a.verify()[0]} {
		// Rows of the last two hours may not have appeared by the last run.
		if len(outcome.Gaps) != 1 || !outcome.Gaps[0].From.Equal(last.Add(-2*time.Hour)) || !outcome.Gaps[0].To.Equal(last.Add(35*config.Day)) {
			t.Errorf("gaps: %v", outcome.Gaps)
		}
	}
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1", "2")
}

func TestArchiveKeep(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {keep: 300d, views: [LOGIN_HISTORY, ROLES, {name: SESSIONS, keep: forever}]}")
	a.logins(310, 1)
	a.logins(250, 2)
	a.logins(50, 3)
	a.logins(1, 4)
	a.change("INSERT INTO SRC.ROLES (ROLE_ID, NAME) VALUES (1, 'old'), (2, 'current'); INSERT INTO SRC.SESSIONS (CREATED_ON) SELECT %s", a.ago(310))
	a.archive()
	a.change("UPDATE SRC.ROLES SET NAME = 'new' WHERE ROLE_ID = 1")
	a.archive()
	const ids = "SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1"
	a.Expect(ids, "2", "3", "4")
	a.Advance(60 * config.Day)
	a.archive()
	a.Expect(ids, "3", "4")

	a.Reconfigure("archive: {keep: 30d, views: [LOGIN_HISTORY, ROLES]}")
	a.logins(1, 5)
	a.mentions([]string{a.ends(archive.Unconfirmed, archive.Request{}).Action}, "--confirm-keep")
	a.mentions(a.Alerts(), "from 300d to 30d")
	a.Expect(ids, "3", "4", "5")
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.ROLES", "3")

	a.ends(archive.Archived, archive.Request{ConfirmKeep: true})
	a.Advance(config.Day)
	a.archive()
	if outcome := a.ask("verify", archive.Request{Repair: true})[0]; outcome.Status != archive.Verified || len(outcome.Days) > 0 {
		t.Errorf("verify misses what keep deleted: %+v", outcome)
	}
	a.Expect(ids, "5")
	a.Expect("SELECT NAME FROM FIRN.ACCOUNT_USAGE.ROLES ORDER BY 1", "current", "new")
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.SESSIONS", "1")
}

func TestArchiveReconcilesEveryColumn(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, largeLogins)
	month := func() {
		for range 2 {
			a.TickAfter(14*config.Day, config.Archiver)
		}
	}
	a.logins(100, 1)
	a.logins(310, 2)
	a.TickAfter(0, config.Archiver)
	a.change("UPDATE SRC.LOGIN_HISTORY SET CLIENT_IP = 'late' WHERE EVENT_ID = 2")
	month()
	month()
	a.Expect("SELECT CLIENT_IP FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID = 2", "late")

	a.change("ALTER TABLE SRC.LOGIN_HISTORY ADD COLUMN ADDED VARCHAR; UPDATE SRC.LOGIN_HISTORY SET ADDED = 'filled'")
	month()
	a.Expect("SELECT ADDED FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID = 1", "filled")
}

func TestArchiveStopsBeforeItsDeadline(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, largeLogins)
	a.year(0)
	// Three seconds allow slices of hours, and only a few of them.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "TEMPORARY TABLE") {
			return wire.Fault{Delay: time.Second}
		}
		return wire.Fault{}
	})
	_ = a.Tick(ctx, config.Archiver) // on a slow machine the deadline can fall anywhere
	a.Snowflake.Intercept(nil)
	if a.caughtUp() {
		t.Fatal("a year fitted into three seconds")
	}
	a.TickAfter(time.Hour, config.Archiver)
	a.Expect("SELECT COUNT(*), COUNT(DISTINCT EVENT_ID) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "365|365")
}

func TestArchiveWhenTheClockGoesBack(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [LOGIN_HISTORY, ROLES]}")
	a.change("INSERT INTO SRC.ROLES (ROLE_ID, NAME) VALUES (1, 'first')")
	for id, days := range []time.Duration{0, -100, 100} {
		a.Advance(days * config.Day)
		a.logins(0.5, id)
		a.change("UPDATE SRC.ROLES SET NAME = '%d'", id)
		a.archive()
	}
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "0", "1", "2")
	a.Expect("SELECT COUNT(*), COUNT_IF(_VALID_TO = _VALID_FROM) FROM FIRN.ACCOUNT_USAGE.ROLES", "3|2")
}

func TestArchiveLooksCloserAtFreshRowsThatRepeatAKey(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, keep: 400d, views: [QUERY_HISTORY]}")
	const insert = "INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT column1, %s FROM VALUES %s"
	a.change(insert, a.ago(399.5), "('old')")
	a.change(insert, a.ago(1), "('a')")
	a.archive()

	a.Advance(config.Day)
	a.change(insert, a.ago(0.5), "('b'), ('b'), ('c')")
	if o := a.archive(); o.Added != 2 || o.Removed != 1 || o.SharedKeys != 0 {
		t.Errorf("with an identical duplicate: %+v", o.Counts)
	}
	a.Advance(config.Day)
	a.change(insert, a.ago(0.5), "('a'), ('d')")
	if o := a.archive(); o.Added != 2 || o.SharedKeys != 1 {
		t.Errorf("with an earlier row's key: %+v", o.Counts)
	}
	a.Expect("SELECT LISTAGG(QUERY_ID) WITHIN GROUP (ORDER BY QUERY_ID) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "aabcd")
}

func TestArchiveKeepsLoginsThatDifferOnlyInType(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, largeLogins)
	const insert = "INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE) SELECT 1, %s, '%s'"
	at := a.ago(100)
	a.change(insert, at, "LOGIN")
	a.archive()
	a.change(insert, at, "LOGOUT")
	a.Advance(28 * config.Day)
	if o := a.archive(); o.Counts != (ledger.Counts{Added: 1, SharedKeys: 1}) {
		t.Errorf("%+v", o.Counts)
	}
	a.Expect("SELECT EVENT_TYPE FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "LOGIN", "LOGOUT")
}

func TestArchiveEventThatGetsItsTimeLater(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [QUERY_HISTORY]}")
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'done', %s UNION ALL SELECT 'running', NULL", a.ago(1))
	a.archive()
	a.Advance(config.Day)
	a.archive()
	a.Advance(config.Day)
	a.change("UPDATE SRC.QUERY_HISTORY SET END_TIME = %s WHERE END_TIME IS NULL", a.ago(0.5))
	if o := a.archive(); o.Counts != (ledger.Counts{Updated: 1}) {
		t.Errorf("%+v", o.Counts)
	}
	a.Expect("SELECT QUERY_ID, DAY(END_TIME) FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY ORDER BY 1", "done|1", "running|4")
}

func TestArchiveComparesWholeRowsOnceTheKeyIsGone(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [{name: LOGIN_HISTORY, key: [GONE]}]}")
	a.logins(0.5, 1)
	a.archive()
	a.change("UPDATE SRC.LOGIN_HISTORY SET EVENT_ID = 2")
	a.archive()
	a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "1", "2")
}

// The window and reconciliation read side by side, and both have a reason to read undated rows.
func TestArchiveAddsAnUndatedEventOnce(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [QUERY_HISTORY]}")
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID) VALUES ('first')")
	a.archive()
	a.Advance(config.Day)
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID) VALUES ('second')")
	a.Snowflake.Intercept(slowBegin)
	a.archive()
	a.Expect("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY ORDER BY 1", "first", "second")
}

func TestArchiveAddsAnUndatedEventOnceUnderAnyRetention(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {small_view: 0, views: [{name: QUERY_HISTORY, retention: 100y}]}")
	a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID) VALUES ('running')")
	a.archive()
	a.Snowflake.Intercept(slowBegin)
	for id := range 4 {
		a.change("INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) VALUES ('%d', '1970-12-31T23:30:00+00:00')", id)
		a.Advance(5 * config.Day)
		a.archive()
	}
	a.Expect("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY ORDER BY 1", "0", "1", "2", "3", "running")
}

// slowBegin lets both of a run's sessions read before either writes.
func slowBegin(statement wire.Statement) wire.Fault {
	if statement.SQL == "BEGIN" {
		return wire.Fault{Delay: 300 * time.Millisecond}
	}
	return wire.Fault{}
}

func TestArchiveBeginsWithARowOfTheYear10000(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(archiving){
		"repaired": func(a archiving) { a.ask("verify", archive.Request{Repair: true}) },
		"adopted": func(a archiving) {
			a.change("CREATE TABLE ARC.LOGIN_HISTORY AS SELECT * FROM SRC.LOGIN_HISTORY")
			a.archive()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
			a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT 1, '9999-12-31T23:59:59-08:00'::TIMESTAMP_LTZ")
			begin(a)
			a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", "1")
		})
	}
}

func TestArchiveFindsLateRowsAtAnyTime(t *testing.T) {
	t.Parallel()
	const period = 1 << 32 // microseconds that one digest covers
	for name, at := range map[string]func(now time.Time) time.Time{
		"first of a period": func(now time.Time) time.Time { return time.UnixMicro((now.UnixMicro()/period - 900) * period) },
		"last of a period":  func(now time.Time) time.Time { return time.UnixMicro((now.UnixMicro()/period-900)*period - 1) },
		"the year 1":        func(time.Time) time.Time { return time.Time{} },
		"the epoch":         func(time.Time) time.Time { return time.Unix(0, 0) },
		"the end of time":   func(time.Time) time.Time { return time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArchiving(t, largeLogins)
			a.logins(1, 0)
			a.archive()
			moment := sqltext.Literal(at(a.Now()))
			for id := range 2 {
				a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT %d, %s", id+1, moment)
				a.Advance(28 * config.Day)
				a.archive()
			}
			a.Expect("SELECT EVENT_ID FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 1", "0", "1", "2")
		})
	}
}
