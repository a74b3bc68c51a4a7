package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/load/batch"
)

// newDirect makes the load web direct. `make test-live` has only internal stages, which name their files otherwise.
func newDirect(t *testing.T, settings ...string) loading {
	t.Helper()
	l := newLoading(t, append(settings, "mode: direct")...)
	l.SandboxOnly()
	return l
}

// sentLike counts the loader's statements since the last call that start with the text.
func (l loading) sentLike(start string) int {
	return len(slices.DeleteFunc(l.Sent(config.Loader), func(s wire.Statement) bool { return !strings.HasPrefix(s.SQL, start) }))
}

const copyOfFiles = `COPY INTO "FIRN"."LOADS"."_COPIED"`

func (l loading) expectColumns(want ...string) {
	l.t.Helper()
	var got []string
	for _, row := range l.Rows("DESCRIBE TABLE EVENTS") {
		if !slices.Contains([]string{"_FILE", "_LINE", "_LOADED_AT", "_UNMAPPED_DATA"}, row[0]) {
			got = append(got, row[0]+" "+strings.TrimSuffix(row[1], "(16777216)"))
		}
	}
	l.Equal(got, want)
}

func TestDirectLoadsMoreFilesThanOneCopyTakes(t *testing.T) {
	t.Parallel()
	const files, corrupt = 1100, 234
	l := newDirect(t)
	odd := []string{"a b", "a+b", "100%", "%20", "it's", `back\slash`, `"q"`, "dt=1/x", "é名😀", "a,b)", "*?[0]", "$$", "--;", "tab\t", "new\nline", "#&", "../up", "/", " "}
	content := l.Parquet("FROM (VALUES (1), (2)) t(n)")
	var keys []string
	l.Cloud.DropNotifications(true)
	for i := range files {
		key := fmt.Sprintf("web/%s%d.parquet", odd[i%len(odd)], i)
		if i == corrupt {
			l.drop(key, content[:len(content)/2])
			continue
		}
		l.drop(key, content)
		keys = append(keys, key)
	}
	result := l.ask(handler.Request{Action: handler.ActionSweep}).Result
	l.Equal([]int64{result.Loaded, result.Quarantined, result.Pending, result.Records}, []int64{files - 1, 1, 0, 2 * (files - 1)})
	l.Equal(l.sentLike(copyOfFiles), 2)

	// With its receipts lost, only the ledger keeps a second sweep from doubling them.
	for _, key := range l.Keys(l.State(), "loads/web/receipts/") {
		l.Must(l.stateBucket().Delete(t.Context(), key))
	}
	l.Equal(l.ask(handler.Request{Action: handler.ActionSweep}).Result.Found, int64(files))
	l.Equal(l.sentLike(copyOfFiles), 1)
	slices.Sort(keys)
	l.Expect("SELECT _FILE FROM EVENTS GROUP BY 1 HAVING COUNT(*) = 2 AND SUM(N) = 3 AND SUM(_LINE) = 3 ORDER BY 1", keys...)
	l.Expect("SELECT COUNT(*), (SELECT COUNT(*) FROM LOADS.FILES) FROM EVENTS", "2198|1099")
	l.Expect("SELECT FILE, WHOLE_FILE FROM LOADS.QUARANTINE", fmt.Sprintf("web/%s%d.parquet|true", odd[corrupt%len(odd)], corrupt))
}

// Direct mode sets aside the whole file of a bad record, so here that record has a file of its own.
func TestDirectMatchesBatch(t *testing.T) {
	t.Parallel()
	play := func(l loading, encode func(records ...string) string, query string) [][]string {
		first := encode(`{"messageId":"a","n":1}`, `{"messageId":"b","n":2}`, `{"messageId":"a","n":3}`, `{"messageId":"","n":4}`, `{"messageId":"","n":5}`)
		l.batch("1", first)
		l.Advance(pastLease)
		l.drop("web/1", first)
		l.drop("web/2", encode(`{"messageId":"b","n":6,"pageTitle":"again"}`, `{"messageId":"c","n":7,"pageTitle":"new"}`, `{"messageId":null,"n":8,"pageTitle":""}`))
		l.drop("web/3", `{"messageId":"d","n":`+"\n")
		for _, lost := range []string{`INSERT INTO "FIRN"."PUBLIC"`, "COMMIT"} {
			struck := l.strike(lost, func() wire.Fault { return wire.Fault{After: wire.Internal} })
			l.TickAfter(pastLease, config.Loader)
			l.Notify()
			l.Equal(struck(), true)
		}
		l.recover()
		l.Expect("SELECT FILE FROM LOADS.QUARANTINE", "web/3")
		return l.Rows(query)
	}
	lines := func(records ...string) string { return strings.Join(records, "\n") }
	const byName = "SELECT MESSAGE_ID, N, PAGE_TITLE, _FILE, _LINE, _UNMAPPED_DATA FROM EVENTS ORDER BY N"

	batch := newLoading(t, "key: messageId")
	want := play(batch, lines, byName)
	batch.Expect("SELECT LISTAGG(N) WITHIN GROUP (ORDER BY N) FROM EVENTS", "124578")

	parquet := newDirect(t, "key: messageId")
	parquet.Equal(play(parquet, func(records ...string) string {
		array := "[" + strings.Join(records, ",") + "]"
		return parquet.Parquet(fmt.Sprintf("SELECT unnest(from_json('%s', json_structure('%s')), recursive := true)", array, array))
	}, byName), want)
	for _, l := range []loading{batch, parquet} {
		l.expectColumns("MESSAGE_ID VARCHAR", "N NUMBER(38,0)", "PAGE_TITLE VARCHAR")
	}

	json := newDirect(t, "key: messageId", "format: json")
	json.Equal(play(json, lines, "SELECT DATA:messageId::VARCHAR, DATA:n::INT, DATA:pageTitle::VARCHAR, _FILE, _LINE, _UNMAPPED_DATA FROM EVENTS ORDER BY 2"), want)
	json.expectColumns("DATA VARIANT")
}

func TestDirectTakesParquetsTypes(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	l.batch("_SUCCESS", "", "no rows", l.Parquet("SELECT 1 AS unseen LIMIT 0"), "a", l.Parquet(`SELECT 9007199254740993 AS big, '\xFF\x00'::BLOB AS bytes,
		DATE '2026-01-31' AS day, '' AS empty, true AS "isNew", 'nan'::DOUBLE AS nan, NULL::INT AS never, {'a': [1, 2], 'm': MAP {'k': 'v'}} AS page,
		10.00::DECIMAL(9,2) AS price, 0.1::DOUBLE + 0.2 AS ratio, TIMESTAMPTZ '2026-01-31 09:00:00.123456+01' AS seen, '\N' AS slash,
		TIME '09:30:00' AS "time", TIMESTAMP '2026-01-31 09:00:00.654321' AS wall, 'mine' AS _file`))
	l.expectColumns("__FILE VARCHAR", "BIG NUMBER(38,0)", "BYTES BINARY(8388608)", "DAY DATE", "EMPTY VARCHAR", "IS_NEW BOOLEAN", "NAN FLOAT", "PAGE VARIANT",
		"PRICE NUMBER(38,2)", "RATIO FLOAT", "SEEN TIMESTAMP_TZ(9)", "SLASH VARCHAR", "TIME TIME(9)", "WALL TIMESTAMP_TZ(9)")
	l.Expect(`SELECT __FILE, BIG, BYTES, DAY::VARCHAR, EMPTY, IS_NEW, NAN, TO_JSON(PAGE), PRICE, RATIO, SEEN, SLASH, "TIME"::VARCHAR, WALL, _UNMAPPED_DATA FROM EVENTS`,
		`mine|9007199254740993|[255 0]|2026-01-31||true|NaN|{"a":[1,2],"m":{"k":"v"}}|10.00|0.30000000000000004|2026-01-31T08:00:00.123456Z|\N|09:30:00|2026-01-31T09:00:00.654321Z|NULL`)
	l.Expect("SELECT FILE, RECORDS, SHA256 FROM LOADS.FILES ORDER BY 1", "web/_SUCCESS|0|NULL", "web/a|1|NULL", "web/no rows|0|NULL")
}

func TestDirectNeverRoundsOrDropsAValue(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	l.Exec("CREATE TABLE EVENTS (ID INT, N INT, F FLOAT, S VARCHAR(3), D DATE, T TIMESTAMP_NTZ(3), USER_ID VARCHAR); GRANT OWNERSHIP ON TABLE EVENTS TO ROLE FIRN_LOADER")
	result := l.loadNow(
		l.drop("web/fits", l.Parquet(`SELECT 1 AS id, 12.0::DOUBLE AS n, 7 AS f, 123 AS s, '2026-01-31' AS d, TIMESTAMP '2026-01-31 09:00:00.5' AS t, 'u' AS user_id`)),
		l.drop("web/misfits", l.Parquet(`SELECT 2 AS id, 10.49 AS n, 9007199254740993 AS f, 'four' AS s, TIMESTAMP '2026-01-31 09:00:00' AS d,
			TIMESTAMP '2026-01-31 09:00:00.000001' AS t, 'v' AS "userId"`)))
	l.Expect("SELECT N, F, S, D::VARCHAR, T, USER_ID, TO_JSON(_UNMAPPED_DATA) FROM EVENTS ORDER BY ID",
		"12|7|123|2026-01-31|2026-01-31T09:00:00.5Z|u|NULL",
		`NULL|NULL|NULL|NULL|NULL|v|{"D":"2026-01-31T09:00:00.000000000","F":9007199254740993,"N":10.49,"S":"four","T":"2026-01-31T09:00:00.000001000"}`)
	l.Equal(result.Unmapped, int64(5))
	l.Equal(l.strays(), []string{"D", "F", "N", "S", "T"})

	l.Equal(l.retype("EVENTS", "N", "number(9,2)").Restored, int64(1))
	l.Equal(l.retype("EVENTS", "T", "timestamp_ntz").Restored, int64(1))
	l.Expect("SELECT N, T FROM EVENTS WHERE ID = 2", "10.49|2026-01-31T09:00:00.000001Z")
}

func TestDirectHeedsColumnSettings(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"new_columns: unmapped": `C VARCHAR, ID NUMBER(38,0) {"A":1,"B":2}`,
		"max_columns: 5":        `A NUMBER(38,0), C VARCHAR, ID NUMBER(38,0) {"B":2}`,
	} {
		l := newDirect(t, settings, "key: id", "columns: {c: text}", "drop: [cardNumber]")
		l.batch("a", l.Parquet("SELECT 1 AS a, 2 AS b, 3 AS c, 4 AS id, '4111' AS card_number"))
		columns, unmapped, _ := strings.Cut(want, " {")
		l.expectColumns(strings.Split(columns, ", ")...)
		l.Expect("SELECT C, TO_JSON(_UNMAPPED_DATA) FROM EVENTS", "3|{"+unmapped)
	}
}

func TestDirectKeys(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "key: id", "key_window: 1d", "columns: {id: integer}")
	l.batch("a", l.Parquet("SELECT 1 AS id"))
	result := l.loadNow(
		l.drop("web/again", l.Parquet("SELECT 1 AS id")),
		l.drop("web/keyless", l.Parquet("SELECT 1 AS other")),
		l.drop("web/text", l.Parquet("SELECT 'x' AS id, 1 AS extra")))
	l.Equal(result.Duplicates, int64(1))
	l.Equal(result.Files[1].Notes, []string{"no record has the key id, so all are kept"})
	l.Expect("SELECT FILE, STARTSWITH(REASON, 'a key does not fit') FROM LOADS.QUARANTINE", "web/text|true")
	l.expectColumns("ID NUMBER(38,0)", "OTHER NUMBER(38,0)")

	l.retype("EVENTS", "ID", "text")
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Advance(25 * time.Hour)
	l.batch("late", l.Parquet("SELECT 1 AS id"))
	l.Expect("SELECT _FILE, ID FROM EVENTS ORDER BY 1", "web/a|1", "web/keyless|NULL", "web/late|1", "web/text|x")
	l.Expect("SELECT FILE FROM LOADS.QUARANTINE")
}

func TestDirectKeepsJSONWhole(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	l.batch("array", "\ufeff[\r\n{\"event\": {\"id\": 1}},\r\n{\"event\": {\"id\": 2}}]", "lines.gz", sandboxtest.Gzip(`{"event":{"id":2}}{"event":{"id":3}}`),
		"bad", "{\"event\":{\"id\":4}}\n{\"secret\": hunter2}\n")
	l.ExpectAlerts("set format: json", 1)

	l.Reconfigure(webLoad("mode: direct", "format: json", "key: event.id"))
	result := l.ask(handler.Request{Action: handler.ActionReplay}).Result
	l.Expect("SELECT _FILE, _LINE, TO_JSON(DATA) FROM EVENTS ORDER BY 1, 2",
		`web/array|1|{"event":{"id":1}}`, `web/array|2|{"event":{"id":2}}`, `web/lines.gz|2|{"event":{"id":3}}`)
	l.Expect("SELECT FILE, LINE, CONTAINS(RAW, 'hunter2') FROM LOADS.QUARANTINE", "web/bad|2|true")
	if told := fmt.Sprint(result, l.Cloud.Published()); strings.Contains(told, "hunter2") {
		t.Errorf("a value is in a result or an alert: %s", told)
	}
}

func TestAChangeOfModeLoadsNothingAgain(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.SandboxOnly()
	l.batch("a", "{\"n\":1}\n{broken")
	l.Reconfigure(webLoad("mode: direct", "format: json"))
	l.batch("a", "{\"n\":1}\n{broken", "b", `{"n":2}`, "bad", "{")
	l.Exec(`UPDATE LOADS.QUARANTINE SET RAW = '{"n":3}' WHERE NOT WHOLE_FILE`)
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT FILE FROM LOADS.QUARANTINE", "web/bad")
	l.Reconfigure(webLoad())
	l.Equal(l.loadNow(l.drop("web/b", `{"n":2}`)).Files[0].Status, batch.Repeat)
	l.Expect("SELECT _FILE FROM EVENTS ORDER BY 1", "web/a", "web/a", "web/b")
}
