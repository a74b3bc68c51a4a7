package evidence_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/evidence/chain"
)

func TestEveryTypeIsSealedAndRestoredExactly(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.change(`
		ALTER TABLE SRC.PUBLIC.EVENTS ADD COLUMN "lower case" BOOLEAN, BORN DATE, OPENS TIME, WALL TIMESTAMP_NTZ, RAW BINARY, LIST ARRAY;
		INSERT INTO SRC.PUBLIC.EVENTS
		SELECT 1, '2026-02-03 04:05:06.123456 +00:00', 'a "b" \\ ''c''\n\tü😀', '', 0, 0.1::FLOAT + 0.2::FLOAT,
		  -99999999999999999999999999999999999999, 123456789012345678.12345678901234567891,
		  PARSE_JSON('{"n": 12345678901234567890123456789012345678, "none": null, "list": [1.5, "x", {}]}'),
		  TRUE, '0001-01-01', '23:59:59.5', '9999-12-31 23:59:59.999999', 'ab'::BINARY, ARRAY_CONSTRUCT(1, 'two');
		INSERT INTO SRC.PUBLIC.EVENTS (ID, RATIO, DOC) SELECT 2, 'NaN'::FLOAT, PARSE_JSON('null');
		INSERT INTO SRC.PUBLIC.EVENTS (ID, HAPPENED, RATIO, DOC) SELECT 3, '1970-01-01', '-inf'::FLOAT, PARSE_JSON('"text"');
		INSERT INTO SRC.PUBLIC.EVENTS (ID, HAPPENED, RATIO) SELECT 4, '9999-12-31', '5e-324'::FLOAT`)
	s.TickAfter(0, config.Archiver)
	before := s.snapshot(events)
	s.Expect("SELECT ID FROM "+events+" ORDER BY 1", "1", "2", "3", "4")

	text := s.sealed()
	s.expectIn(text, true, `"RATIO":"0.30000000000000004"`, `"BIG":-99999999999999999999999999999999999999`,
		`"FINE":123456789012345678.12345678901234567891`, `"HAPPENED":"2026-02-03T04:05:06.123456000+00:00"`, `"none":null`)
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	s.Equal(s.verify(), []string(nil))

	s.Exec("DROP TABLE " + events + "; DELETE FROM SRC.PUBLIC.EVENTS")
	s.repair()
	s.Equal(s.snapshot(events), before)
}

func TestSealingCostsTwoStatementsForAViewThatChanged(t *testing.T) {
	t.Parallel()
	counts := map[bool][]int{}
	for _, seal := range []bool{false, true} {
		s := newSealing(t, fmt.Sprintf("evidence: {seal: %t}", seal))
		s.happen(1, 1)
		s.night(0)
		for changed := range 4 {
			for _, insert := range []string{
				"INSERT INTO SRC.PUBLIC.EVENTS (ID, HAPPENED) SELECT %d + 10, CURRENT_TIMESTAMP()",
				"INSERT INTO SRC.PUBLIC.USAGE SELECT CURRENT_TIMESTAMP(), 'S', %d",
				"INSERT INTO SRC.PUBLIC.THINGS (NAME) SELECT 'T%d'",
			}[:changed] {
				s.change(insert, changed)
			}
			s.Sent(config.Archiver)
			s.night(1)
			counts[seal] = append(counts[seal], len(s.Sent(config.Archiver)))
			s.ExpectSilence(func() { s.TickAfter(time.Hour, config.Archiver) })
		}
	}
	// The ledger is a table that changes too, and one statement asks whether anybody else has written.
	for changed := range 4 {
		if added := counts[true][changed] - counts[false][changed]; added != 2*changed+2+1 {
			t.Errorf("with %d views changed, sealing adds %d statements", changed, added)
		}
	}
}

func TestNoRowPassesThroughTheArchiver(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1, 2)
	s.night(0)
	s.Exec("DELETE FROM " + events)
	s.night(1)
	s.repair()
	downloaders := map[string]bool{}
	for _, call := range s.Cloud.Calls() {
		if call.Download && strings.HasSuffix(call.Resource, ".json.gz") {
			downloaders[call.Principal] = true
		}
	}
	s.Equal(downloaders, map[string]bool{"snowflake": true})
}

func TestAnExistingArchiveIsSealedFromItsBeginning(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "evidence: {seal: false}")
	s.happen(50, 1)
	s.night(0)
	s.happen(0, 2)
	s.night(40)

	// This is how things stand between deploying and running firn setup again.
	s.Reconfigure(views)
	s.Exec("DROP STAGE FIRN.ARCHIVE.UNLOAD")
	s.happen(0, 3)
	s.night(1)
	s.Expect("SELECT COUNT(*) FROM "+events, "3")
	s.Equal(s.standing(), []string{"sealing the archive is failing"})
	s.ExpectAlerts("firn setup", 1)
	s.ExpectSilence(func() { s.TickAfter(time.Hour, config.Archiver) })
	s.Equal(s.verify(), []string(nil))

	s.Reconfigure(views)
	s.night(1)
	s.expectTampered()
	s.expectIn(s.sealed(), true, "note 1", "note 2", "note 3")
	before := s.snapshot(events)
	s.Exec("TRUNCATE TABLE " + events)
	s.repair()
	s.Equal(s.snapshot(events), before)
}

func TestRowsThatWaitedAreSealedLater(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.change("INSERT INTO SRC.PUBLIC.USAGE VALUES (%s, 'S', 1), (%s, 'S', 2)", s.ago(1), s.ago(1))
	s.night(0)
	s.allowUnloading(false)
	s.happen(0, 2)
	s.Exec("DELETE FROM SRC.PUBLIC.USAGE WHERE CREDITS = 1; UPDATE SRC.PUBLIC.USAGE SET CREDITS = 3")
	s.night(1)
	s.Expect("SELECT COUNT(*) FROM "+events, "2")
	s.Equal(s.standing(), []string{"sealing the archive is failing"})
	s.night(1)

	s.allowUnloading(true)
	s.night(1)
	s.expectTampered()
	s.Equal(s.verify(), []string(nil))
	s.expectIn(s.sealed(), true, "note 2", `"CREDITS":3`)
}

func TestARunThatIsKilledCastsNoDoubtOnRowsThatWait(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.night(0)
	s.allowUnloading(false)
	s.happen(0, 2)
	s.Advance(config.Day)
	disarm := s.Cloud.Inject(cloud.Fault{Lasting: true, Match: func(call cloud.Call) bool {
		return call.Action == "s3:PutObject" && (strings.Contains(call.Resource, "index.json") || strings.Contains(call.Resource, "manifests/"))
	}})
	_ = s.Tick(t.Context(), config.Archiver) // it may fail
	s.Equal(disarm(), true)
	s.allowUnloading(true)
	s.night(1)
	s.expectTampered()
	s.expectIn(s.sealed(), true, "note 2")
}

func TestAnUnloadThatMissesTheBatchStopsOnlyTheSealing(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.night(0)
	s.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.HasPrefix(statement.SQL, "COPY INTO @") && strings.Contains(statement.SQL, "WHERE _LAST_BATCH =") {
			return wire.Fault{Instead: "SELECT 0 AS \"rows_unloaded\""}
		}
		return wire.Fault{}
	})
	s.happen(0, 2)
	s.night(1)
	s.Expect("SELECT COUNT(*) FROM "+events, "2")
	s.ExpectAlerts("a batch wrote 1 rows to "+events+", and Snowflake unloaded 0", 1)
}

func TestWhatOthersWroteWhileSealingFailedIsNotSealed(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.night(0)
	s.allowUnloading(false)
	s.happen(0, 2)
	s.night(1)
	s.Exec("UPDATE " + events + " SET NOTE = 'forged' WHERE ID = 2")
	s.night(1)
	s.ExpectAlerts("Somebody else may have written to "+events, 1)

	s.allowUnloading(true)
	s.night(1)
	s.expectTampered(events)
	s.repair()
	s.expectTampered()
	s.Expect("SELECT NOTE FROM "+events+" ORDER BY ID", "note 1", "note 2")
	s.expectIn(s.sealed(), false, `"NOTE":"forged"`)
}

func TestSealingBeginsAgainAfterItWasOff(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.night(0)
	s.Reconfigure(views + "evidence: {seal: false}")
	s.happen(0, 2)
	s.night(1)
	s.Reconfigure(views)
	s.night(1)
	s.expectTampered()
	s.Equal(s.verify(), []string(nil))
	s.Equal(strings.Count(s.sealed(), `"NOTE":"note`), 2)
}

// A write that seems to fail may have happened, so each is carried out before its reply is lost.
func TestEveryWriteToS3MayLoseItsReply(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.night(0)
	for nth, struck := 1, true; struck; nth++ {
		s.happen(0, nth)
		s.Advance(config.Day)
		seen, key := 0, ""
		disarm := s.Cloud.Inject(cloud.Fault{After: true, Lasting: true, Match: func(call cloud.Call) bool {
			if call.Principal != "archiver" || call.Action != "s3:PutObject" {
				return false
			}
			if seen++; seen == nth {
				key = call.Resource
			}
			return call.Resource == key
		}})
		_ = s.Tick(t.Context(), config.Archiver) // it may fail
		struck = disarm()
		s.TickAfter(time.Hour, config.Archiver)
		s.settle()
		s.expectTampered()
		s.expectIn(s.sealed(), true, fmt.Sprintf(`"note %d"`, nth))
	}
	s.Equal(s.verify(), []string(nil))
}

func TestLosingTheIndexLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1, 2)
	s.night(0)
	s.Must(s.State().Delete(t.Context(), config.EvidenceState+"index.json"))
	s.Exec("DELETE FROM " + events + " WHERE ID = 1")
	s.night(1)
	s.expectTampered(events)
	s.repair()
	s.Expect("SELECT COUNT(*) FROM "+events, "2")
}

func TestDamagedEvidenceIsFoundAndRestoresNothing(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{config.EvidenceData + events, config.EvidenceManifests} {
		s := newSealing(t, "")
		s.happen(1, 1)
		s.night(0)
		s.night(1)
		s.Must(s.bucket().Write(t.Context(), s.Keys(s.bucket().Store, prefix)[0], "something else"))
		for _, repair := range []bool{false, true} {
			outcomes := s.ask(handler.ActionVerify, archive.Request{Repair: repair}).Views
			if o := outcomes[0]; o.Status != archive.Differs || !strings.Contains(o.Reason, "the evidence is damaged") {
				t.Errorf("%s: %+v", prefix, o)
			}
		}
		s.Expect("SELECT NOTE FROM "+events, "note 1")
	}
}

func TestAStageThatPointsElsewhereIsRefused(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(1, 1)
	s.night(0)
	for _, key := range s.Keys(s.bucket().Store, config.EvidenceData) {
		_, err := (chain.Bucket{Store: s.State()}).CopyIn(t.Context(), s.Env.EvidenceBucket(), key, config.UnloadPrefix+key)
		s.Must(err)
	}
	s.change("ALTER STAGE FIRN.ARCHIVE.EVIDENCE SET URL = '%s%s'", s.Env.UnloadURL(), config.EvidenceData)
	o := s.ask(handler.ActionVerify, archive.Request{}).Views[0]
	if o.Status != archive.Failed || !strings.Contains(o.Reason, "does not read s3://") {
		t.Errorf("%+v", o)
	}
}

func TestKeepAppliesToTheEvidenceUnlessThereIsAHold(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "  keep: 100d\n")
	s.happen(50, 1)
	s.Exec("INSERT INTO SRC.PUBLIC.THINGS VALUES ('A', 1, 'first of A'), ('B', 1, 'only of B')")
	s.night(0)
	s.Exec("UPDATE SRC.PUBLIC.THINGS SET COMMENT = 'second of A' WHERE NAME = 'A'")
	s.night(1)

	s.Reconfigure(views + "  keep: 100d\n  hold: case 114\n")
	for range 4 {
		s.night(50)
	}
	s.Expect("SELECT COUNT(*) FROM "+events, "1")
	s.expectIn(s.sealed(), true, "note 1", "first of A")

	s.Reconfigure(views + "  keep: 100d\n")
	s.happen(0, 2)
	s.night(1)
	s.Expect("SELECT NOTE FROM "+events, "note 2")
	s.expectIn(s.sealed(), false, "note 1")
	s.night(50)
	s.night(45) // a state view's files are rewritten once a quarter
	s.expectIn(s.sealed(), false, "first of A")
	s.expectIn(s.sealed(), true, "second of A", "only of B", "note 2")
	s.expectTampered()
	s.Equal(s.verify(), []string(nil))
	if slices.ContainsFunc(s.Cloud.Calls(), func(call cloud.Call) bool { return call.Action == "s3:DeleteObjectVersion" }) {
		t.Error("a version was destroyed")
	}
}

func TestAShorterKeepLeavesTheFilesAtOnce(t *testing.T) {
	t.Parallel()
	s := newSealing(t, "")
	s.happen(20, 1)
	s.happen(10, 2) // in the same month
	s.night(0)
	s.Reconfigure(views + "  keep: 15d\n")
	s.ask(handler.ActionArchive, archive.Request{ConfirmKeep: true})
	s.expectIn(s.sealed(), false, "note 1")

	s.Reconfigure(views)
	s.night(1)
	s.Expect("SELECT NOTE FROM "+events+" ORDER BY ID", "note 1", "note 2")
	s.Equal(s.verify(), []string(nil))
}
