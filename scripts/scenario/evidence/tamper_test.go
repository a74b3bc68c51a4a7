package evidence_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
)

// withHistory has an event that the source has forgotten, one that it still holds, and a thing.
func withHistory(t *testing.T) sealing {
	t.Helper()
	s := newSealing(t, "")
	s.happen(50, 1)
	s.Exec("INSERT INTO SRC.PUBLIC.THINGS VALUES ('A', 1, NULL)")
	s.night(0)
	s.Advance(30 * config.Day)
	s.happen(1, 2)
	s.night(0)
	return s
}

func TestTamperingIsFoundByTheNextNightAndUndone(t *testing.T) {
	t.Parallel()
	const old, recent = "EVENTS 2026-01-11: ", "EVENTS 2026-03-31: "
	s := withHistory(t)
	for _, c := range []struct {
		name, script string
		found        []string
	}{
		{"an edit", "UPDATE # SET NOTE = 'note 1 ' WHERE ID = 1", []string{old + "1 edited"}},
		{"an edit of firn's own column", "UPDATE # SET _BATCH = 77 WHERE ID = 1", []string{old + "1 edited"}},
		{"a deletion", "DELETE FROM # WHERE ID = 1", []string{old + "1 deleted"}},
		{"a deletion of what the source holds", "DELETE FROM # WHERE ID = 2", []string{recent + "1 deleted"}},
		{"a copy", "INSERT INTO # SELECT * FROM # WHERE ID = 1", []string{old + "1 forged"}},
		{"a row in place of another", "UPDATE # SET _ROW_ID = NULL, ID = 9 WHERE ID = 1", []string{old + "1 deleted, 1 forged"}},
		{"another time", "UPDATE # SET HAPPENED = NULL WHERE ID = 1", []string{old + "1 deleted", "EVENTS undated: 1 forged"}},
		{"rows under the next batches' numbers", `
			INSERT INTO # (ID, HAPPENED, _ROW_ID, _BATCH, _LAST_BATCH)
			SELECT 9, '2026-01-11', 'id' || N, N, N FROM (SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 200)))`,
			[]string{old + "200 forged"}},
		{"a dropped column", "ALTER TABLE # DROP COLUMN CODE; UPDATE # SET NOTE = NULL WHERE ID = 1", []string{old + "1 edited"}},
		{"an added column", "ALTER TABLE # ADD COLUMN EXTRA NUMBER; UPDATE # SET EXTRA = 1 WHERE ID = 1", []string{old + "1 edited"}},
		{"a dropped table", "DROP TABLE #", []string{old + "1 deleted", recent + "1 deleted"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sealing{s.In(t)}
			before := s.snapshot(events)
			s.Exec(strings.ReplaceAll(c.script, "#", events))
			s.Equal(s.verify(), c.found)
			s.night(1)
			s.expectTampered(events)
			s.Equal(s.verify(), c.found)
			s.repair()
			s.expectTampered()
			s.Equal(s.snapshot(events), before)
		})
	}
	s.Expect("SELECT REASON, DATA:NOTE::VARCHAR FROM FIRN.ARCHIVE.SET_ASIDE ORDER BY SET_ASIDE_AT LIMIT 1", "edited|note 1 ")
	s.expectIn(s.sealed(), false, `"ID":9`, `"EXTRA":1`)
}

func TestTheAlertStandsAndAnswersAreIncompleteUntilItIsMended(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.Exec("CREATE TABLE FIRN.PUBLIC.BACKUP CLONE " + events + "; DELETE FROM " + events + " WHERE ID = 1")
	for id := 3; id < 6; id++ {
		s.happen(0, id)
		s.night(1)
		s.expectTampered(events)
	}
	s.Expect("SELECT COUNT(*) FROM "+events, "4")
	s.Equal(s.incomplete(83), []string{"EVENTS differs from its evidence (2026-01-11: 1 deleted): `firn verify --repair` restores it"})
	s.Equal(s.incomplete(5), []string(nil))

	// Putting the row back by hand mends it too.
	s.Exec("INSERT INTO " + events + " SELECT * FROM FIRN.PUBLIC.BACKUP WHERE ID = 1")
	s.night(1)
	s.expectTampered()
	s.Equal(s.incomplete(84), []string(nil))
}

func TestAnEditIsNotCarriedIntoTheEvidence(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.Exec("UPDATE " + things + " SET SIZE = 666; UPDATE " + events + " SET CODE = 666 WHERE ID = 2")
	s.Exec("UPDATE SRC.PUBLIC.THINGS SET COMMENT = 'changed'; UPDATE SRC.PUBLIC.EVENTS SET STATE = 'done'")
	s.night(1)
	s.expectTampered(events, things)
	s.repair()
	s.expectIn(s.sealed(), false, ":666")
	s.Expect("SELECT SIZE, COMMENT, _VALID_FROM::DATE, _VALID_TO::DATE FROM "+things+" ORDER BY 3",
		"1|NULL|2026-03-02T00:00:00Z|2026-04-02T00:00:00Z", "1|changed|2026-04-02T00:00:00Z|NULL")
	s.Expect("SELECT CODE, STATE FROM "+events+" WHERE ID = 2", "NULL|done")
}

func TestAWriteDuringTheRunIsFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, script string }{
		"while the source is read": {"_DIFFERENCE\" AS", "UPDATE " + events + " SET CODE = 666 WHERE ID = 2"},
		"into the batch":           {"BEGIN", "INSERT INTO " + events + " (ID, CODE, _ROW_ID, _LAST_BATCH) SELECT 9, 666, 'x' || SEQ4(), SEQ4() FROM TABLE(GENERATOR(ROWCOUNT => 50))"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := withHistory(t)
			s.Exec("UPDATE SRC.PUBLIC.EVENTS SET STATE = 'done'")
			var once sync.Once
			s.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
				if strings.HasSuffix(statement.Tag, ":EVENTS") && strings.Contains(statement.SQL, c.before) {
					once.Do(func() { s.Exec(c.script) })
				}
				return wire.Fault{}
			})
			s.night(1)
			s.expectTampered(events)
			s.expectIn(s.sealed(), false, ":666")
			s.repair()
			s.Expect("SELECT ID, CODE, STATE FROM "+events+" ORDER BY 1", "1|NULL|NULL", "2|NULL|done")
		})
	}
}

func TestTheLedgerIsSealedToo(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.night(70) // longer than the source remembers, which leaves gaps
	const gaps = "FIRN.ARCHIVE.GAPS"
	for _, c := range []struct{ table, script string }{
		{gaps, "DELETE FROM " + gaps},
		{batches, "UPDATE " + batches + " SET COVERED_FROM = '2001-01-01'"},
		{batches, "DELETE FROM " + batches + " WHERE RUN_AT > '2026-04-01'"},
		{batches, "INSERT INTO " + batches + " (TABLE_NAME, BATCH, RUN_AT, PROGRESS) SELECT '" + events + "', 500, CURRENT_TIMESTAMP(), '{}'"},
		{batches, "DROP TABLE " + batches},
	} {
		before, archived := s.snapshot(c.table), s.snapshot(events)
		s.Exec(c.script)
		if s.verify() == nil {
			t.Errorf("verify misses %s", c.script)
		}
		s.night(1)
		s.expectTampered(c.table)
		s.Equal(len(s.incomplete(1)), 1)
		s.repair()
		s.expectTampered()
		s.Equal(len(s.incomplete(1)), 0)
		s.Equal(s.snapshot(events), archived)
		s.expectIn(strings.Join(s.snapshot(c.table), "\n"), true, before...)
	}
	s.Expect("SELECT COUNT(*) FROM "+batches+" WHERE COVERED_FROM < '2025-01-01' OR PURPOSE = 'adopt'", "0")
	s.Expect("SELECT COUNT(*) FROM "+gaps, "2")
}

func TestAnErasureOutlastsTampering(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.Exec("CREATE TABLE FIRN.PUBLIC.BACKUP CLONE " + events)
	s.Equal(s.erase("E1", "note 2"), true)
	s.Exec("DELETE FROM FIRN.ARCHIVE.ERASED")
	s.night(1)
	s.ExpectAlerts("FIRN.ARCHIVE.ERASED differed from its evidence, and has been restored", 1)
	s.Expect("SELECT NOTE FROM "+events+" WHERE ID = 2", "NULL")

	s.Exec("INSERT OVERWRITE INTO " + events + " SELECT * FROM FIRN.PUBLIC.BACKUP")
	s.repair()
	s.Expect("SELECT NOTE FROM "+events+" WHERE ID = 2", "NULL")
	s.Expect("SELECT REASON, DATA FROM FIRN.ARCHIVE.SET_ASIDE", "edited|NULL")
	s.expectIn(s.sealed(), false, "note 2")
}

// Snowflake does not promise that DDL moves a change token. Here the token is made to stand still.
func TestSwappedColumnsAreFoundWithoutTheToken(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	token := regexp.MustCompile(`SYSTEM\$LAST_CHANGE_COMMIT_TIME\('[^']*"EVENTS"'\)`)
	frozen := s.Text("SELECT SYSTEM$LAST_CHANGE_COMMIT_TIME('" + events + "')")
	s.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if !token.MatchString(statement.SQL) {
			return wire.Fault{}
		}
		return wire.Fault{Instead: token.ReplaceAllString(statement.SQL, frozen)}
	})
	s.Exec(strings.ReplaceAll("# NOTE TO X; # STATE TO NOTE; # X TO STATE", "#", "ALTER TABLE "+events+" RENAME COLUMN"))
	s.night(1)
	s.expectTampered(events)
}

func TestHarmlessWritesAreNoTampering(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.Exec("UPDATE " + events + " SET NOTE = NOTE; ALTER TABLE " + things + " ADD COLUMN SPARE VARCHAR; ALTER TABLE " + usage + " SET COMMENT = 'ours'")
	s.night(1)
	s.Equal(s.Alerts(), []string(nil))

	// The task that filled an adopted table may run once more. Its row gives way to firn's.
	s.happen(0, 3)
	s.Exec("INSERT INTO " + events + " (ID, HAPPENED, NOTE) SELECT ID, HAPPENED, NOTE FROM SRC.PUBLIC.EVENTS WHERE ID = 3")
	s.night(1)
	s.Expect("SELECT COUNT(*), COUNT(_ROW_ID) FROM "+events, "3|3")
	s.Equal(s.Alerts(), []string(nil))
}

func TestAnUntouchedTableIsComparedOnceAQuarter(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	var compared []bool
	for range 4 {
		s.Sent(config.Archiver)
		s.night(25)
		var text strings.Builder
		for _, statement := range s.Sent(config.Archiver) {
			text.WriteString(statement.SQL)
		}
		compared = append(compared, strings.Contains(text.String(), "_DIFFERING"))
	}
	s.Equal(compared, []bool{false, false, true, false})
}

func TestVerifyDoesNotBlameARunThatIsUnderWay(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.happen(0, 3)
	var once sync.Once
	s.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.Contains(statement.SQL, "_DIFFERING") {
			once.Do(func() { s.ask(handler.ActionArchive, archive.Request{}) })
		}
		return wire.Fault{}
	})
	err := s.Invoke(t.Context(), config.Archiver, handler.Request{Action: handler.ActionVerify}, nil)
	if err == nil || !strings.Contains(err.Error(), "the archiver was writing") {
		t.Errorf("got %v", err)
	}
}
