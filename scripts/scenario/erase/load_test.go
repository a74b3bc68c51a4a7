package erase_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	checker "firn/functions/checker/handler"
	loader "firn/functions/loader/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/erasure"
)

// noArchive keeps an erasure of loaded rows cheap.
const noArchive = "archive: {views: []}\nevidence: {seal: false}\n"

func webLoad(settings ...string) string {
	return noArchive + "loads: [{" + strings.Join(append(settings, "name: web", "table: EVENTS"), ", ") + "}]\n"
}

// inModes runs a test for both readers. ids lists the loaded rows.
func inModes(t *testing.T, settings string, test func(a account, expectIDs func(...string))) {
	t.Helper()
	t.Parallel()
	for mode, id := range map[string]string{"mode: batch": "ID", "mode: direct, format: json": "DATA:id::NUMBER"} {
		t.Run(mode, func(t *testing.T) {
			a := newAccount(t, webLoad(mode, settings))
			test(a, func(want ...string) {
				t.Helper()
				a.Expect("SELECT "+id+" FROM EVENTS ORDER BY 1", want...)
			})
		})
	}
}

func TestWholeValuesAreFoundAtAnyDepth(t *testing.T) {
	a := newAccount(t, webLoad("columns: {age: NUMBER, doc: VARIANT, label: VARCHAR}"))
	a.load("1.json", `
		{"id": 1, "email": " Ada@Example.com"}
		{"id": 2, "doc": {"a": [{"b": ["x", "ada@example.com"]}]}}
		{"id": 3, "age": "ada@example.com"}
		{"id": 4, "label": ["ada@example.com"]}
		{"id": 5, "doc": [{"phone": 5551234}]}
		{"id": 6, "age": 5551234}
		{"id": 7, "doc": ["say \"hi\" <\\é>"]}
		{"id": 8, "email": "nada@example.com", "doc": ["to \"ada@example.com", "a,5551234,b", 55512345, 0.5551234]}
		{"id": 9, "email": "ada@example.com"  oops
		{"id": 10, "email": "eve@example.com"  oops`)
	a.Equal(a.erase(ada, "5551234", `say "hi" <\é>`), []string{
		"QUARANTINE.RAW 1 delete", "EVENTS.AGE 1 delete", "EVENTS.DOC 3 delete", "EVENTS.EMAIL 1 delete", "EVENTS.LABEL 1 delete",
		"EVENTS._UNMAPPED_DATA 1 delete",
	})
	for _, action := range []string{loader.ActionSweep, loader.ActionReplay, loader.ActionReload} {
		a.ask(action)
		a.Expect("SELECT ID FROM EVENTS", "8")
		a.Expect("SELECT LINE FROM LOADS.QUARANTINE", "11")
	}
}

func TestInNarrowsToAColumnAndItsMisfits(t *testing.T) {
	a := newAccount(t, webLoad("columns: {user_id: NUMBER}"))
	a.load("1.json", `{"id": 1, "user_id": 42}`+"\n"+`{"id": 42, "user_id": 7}`+"\n"+`{"id": 3, "user_id": "u42"}`)
	receipt := a.apply(erasure.Request{Values: []string{"42", "u42"}, In: []string{"events.user_id"}})
	a.Equal(a.counts(receipt.Findings), []string{"EVENTS.USER_ID 2 delete"})
	a.ask(loader.ActionReload)
	a.Expect("SELECT ID FROM EVENTS", "42")
}

func TestOnlyTheErasedRecordsStayOut(t *testing.T) {
	inModes(t, "write: append", func(a account, expectIDs func(...string)) {
		const oneLine = `[{"id": 1, "e": "ada@example.com"}, {"id": 2, "e": "eve"}]`
		a.load("array.json", oneLine, "lines.json", `{"id": 3, "e": "eve"}`+"\n"+`{"id": 4, "e": "ada@example.com"}`)
		a.Drop("web/unannounced.json", `{"id": 5, "e": "ada@example.com"}`)
		a.erase(ada)
		expectIDs("2", "3")
		a.Exec("DROP TABLE EVENTS")
		result := a.ask(loader.ActionReload).Result
		expectIDs("2", "3")
		a.Equal([]int64{result.Records, result.Duplicates}, []int64{2, 0})

		// The same bytes are known under any key, and other bytes under the same key are another file.
		a.load("copy.json", oneLine, "lines.json", `{"id": 6, "e": "eve"}`+"\n"+`{"id": 7, "e": "eve"}`)
		expectIDs("2", "2", "3", "6", "7")
		a.expectNowhere(ada)
	})
}

func TestVersionsOfOneKeyAreToldApart(t *testing.T) {
	a := newAccount(t, webLoad())
	a.load("1.json", `{"id": 1, "e": "ada@example.com"}`, "1.json", `{"id": 2, "e": "eve"}`)
	a.erase(ada)
	a.ask(loader.ActionReload)
	a.Expect("SELECT ID FROM EVENTS", "2")
}

func TestRecordsWithNoRowStayOutToo(t *testing.T) {
	inModes(t, "key: id", func(a account, expectIDs func(...string)) {
		a.load(
			"1.json", `{"id": 1, "e": "ada@example.com"}`+"\n"+`{"id": 2, "e": "eve"}`,
			"2.json", `{"id": 1, "e": "ada@example.com"}`+"\n"+`{"id": 2, "e": "ada@example.com"}`+"\n"+`{"id": 3, "e": "eve"}`,
			"3.json", `{"id": 4, "e": "ada@example.com"}`+"\n"+`{"id": 5, "e": "eve"}`)
		a.ask(loader.ActionRetract, "3.json")
		a.erase(ada)
		a.ask(loader.ActionRetract, "1.json")
		expectIDs("3")
		a.ask(loader.ActionReload, "1.json", "2.json", "3.json")
		expectIDs("2", "3", "5")
		a.expectNowhere(ada)
	})
}

func TestNoEarlierChangeBringsAMergedRowBack(t *testing.T) {
	inModes(t, "write: merge, key: k, deleted_when: {field: op, is: D}", func(a account, expectIDs func(...string)) {
		first := `{"id": 1, "k": "a", "e": "old@example.com"}
			{"id": 2, "k": "ada@example.com"}
			{"id": 3, "k": "c", "e": "eve"}
			{"id": 4, "k": "d", "e": "eve"}`
		a.load("1.json", first, "2.json", `{"id": 5, "k": "a", "e": "ada@example.com"}
			{"k": "ada@example.com", "op": "D"}
			{"k": "d", "op": "D", "e": "ada@example.com"}`)
		a.Equal(a.erase(ada)[0], "DELETIONS.FIELDS 1 delete")
		a.ask(loader.ActionReload)
		expectIDs("3")
		a.load("1.json", first)
		expectIDs("3", "4")
		a.expectNowhere(ada)
	})
}

func TestNoSnapshotBringsARowBack(t *testing.T) {
	inModes(t, "write: replace", func(a account, expectIDs func(...string)) {
		const alone = `{"id": 3, "e": "ada@example.com"}`
		a.load("1.json", `{"id": 1, "e": "eve"}`+"\n"+`{"id": 2, "e": "ada@example.com"}`, "2.json", alone)
		a.erase(ada)
		expectIDs()
		a.ask(loader.ActionRetract, "2.json")
		expectIDs("1")
		a.load("3.json", alone)
		expectIDs()
		a.TickAfter(config.Day, config.Loader)
		a.Equal(a.Alerts(), []string(nil))
	})
}

func TestAStreamAndARemovedLoadLoseTheValue(t *testing.T) {
	a := newAccount(t, webLoad("mode: stream"))
	a.send(`[{"id": 1, "e": "ada@example.com"}, {"id": 2, "e": "eve"}]`, `{"e": "ada@example.com" oops`, `{"e": "bob@example.com" oops`)
	a.Equal(a.erase(ada), []string{"QUARANTINE.RAW 1 delete", "EVENTS.E 1 delete"})
	a.ask(loader.ActionReplay)
	a.Expect("SELECT ID FROM EVENTS", "2")
	a.expectNowhere(ada)

	a.Reconfigure(noArchive)
	receipt := a.apply(erasure.Request{Values: []string{"bob@example.com"}})
	a.Equal(a.counts(receipt.Findings), []string{"QUARANTINE.RAW 1 delete"})
	a.expectNowhere("bob@example.com")
	a.Equal(receipt.Unsearched, []string{"FIRN.PUBLIC.EVENTS is no longer loaded: if it still exists, delete its rows yourself"})
}

func TestACheckForgetsTheGroup(t *testing.T) {
	a := newAccount(t, webLoad()+"checks: [{table: EVENTS, rules: [{metric: NULL_COUNT, column: ID, group_by: [E], expect: VALUE = 0}]}]")
	a.load("1.json", `{"e": "ada@example.com"}`+"\n"+`{"id": 2, "e": "eve"}`)
	check := func() {
		a.Advance(time.Hour)
		a.Call(config.Checker, checker.Request{Action: checker.ActionCheck}, nil)
	}
	check()
	a.Equal(a.erase(ada), []string{"EVENTS.E 1 delete", "RESULTS.GROUP_VALUES 1 delete"})
	a.expectNowhere(ada)
	check()
	a.expectNowhere(ada)
	a.Expect("SELECT GROUP_VALUES:E::VARCHAR, STATUS FROM QUALITY.LATEST", "eve|pass")
}

func TestAReplayOfARejectedFileLeavesTheRecordOut(t *testing.T) {
	a := newAccount(t, webLoad())
	a.Exec("CREATE TABLE EVENTS (ID NUMBER NOT NULL, E VARCHAR)")
	a.load("1.csv", "id,e\n1,ada@example.com\n,eve\n")
	a.Equal(a.apply(erasure.Request{Values: []string{ada}}).Unsearched, []string(nil))
	a.Exec("ALTER TABLE EVENTS ALTER COLUMN ID DROP NOT NULL")
	a.ask(loader.ActionReplay)
	a.Expect("SELECT E FROM EVENTS", "eve")
}

func TestAnErasureThatRunsOutOfTimeGoesOn(t *testing.T) {
	a := newAccount(t, webLoad("key: id", "key_window: 10m"))
	a.load("1.json", `[{"id": 1, "e": "ada@example.com"}, {"id": 2}]`, "2.json", `[{"id": 3}, {"id": 4, "e": "ada@example.com"}]`)
	var fences atomic.Int64
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.HasPrefix(s.SQL, "COPY") {
			a.Advance(8 * time.Minute)
		}
		if strings.Contains(s.SQL, "_FENCE_") {
			fences.Add(1)
		}
		return wire.Fault{}
	})
	a.Equal(a.erase(ada), []string{"EVENTS.E 2 delete"})
	a.Snowflake.Intercept(nil)
	a.Equal(fences.Load(), int64(3)) // one for each of two invocations, and one for the deletion
	a.ask(loader.ActionReload)
	a.Expect("SELECT ID FROM EVENTS ORDER BY 1", "2", "3")
}
