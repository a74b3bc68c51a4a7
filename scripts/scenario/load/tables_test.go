package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func ndjson(records ...string) string { return strings.Join(records, "\n") + "\n" }

func TestLoadStoresAKeyOnce(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "key: messageId", "key_window: 10d")
	first := l.loadNow(
		l.drop("web/1", ndjson(`{"messageId":"a","n":1}`, `{"messageId":"a","n":2}`, `{"n":3}`, `{"n":3}`, `{"messageId":"","n":4}`)),
		l.drop("web/2", ndjson(`{"messageId":"a","n":5}`, `{"messageId":"","n":4}`, `{"messageId":"A","n":6}`)))
	l.Equal([]int64{first.Records, first.Duplicates, first.Tables[0].Rows}, []int64{8, 2, 6})

	l.Notify()
	l.TickAfter(15*time.Minute, config.Loader)
	l.Advance(9 * config.Day)
	l.Sent(config.Loader)
	l.batch("3", ndjson(`{"messageId":"a","n":7}`, `{"messageId":"","n":4}`, `{"messageId":"b","n":8}`, "{broken"))
	l.Equal(len(l.Sent(config.Loader)), 10)
	l.Advance(2 * config.Day)
	l.batch("4", ndjson(`{"messageId":"a","n":9}`, `{"messageId":"b","n":10}`))
	l.Expect("SELECT LISTAGG(N::VARCHAR, ' ') WITHIN GROUP (ORDER BY N) FROM FIRN.PUBLIC.EVENTS", "1 3 3 4 4 4 6 8 9")
}

func TestLoadKeepsKeysApartThatATypeWouldJoin(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `table: "{{.t}}"`, "key: id")
	l.batch("1", ndjson(`{"t":"a","id":1712345678.123456781}`, `{"t":"a","id":1712345678.123456782}`,
		`{"t":"b","id":"2026-03-01T10:00:00Z"}`, `{"t":"b","id":"2026-03-01T11:00:00+01:00"}`))
	l.Expect("SELECT ID FROM A UNION ALL SELECT ID FROM B ORDER BY 1",
		"1712345678.123456781", "1712345678.123456782", "2026-03-01T10:00:00Z", "2026-03-01T11:00:00+01:00")
}

func TestLoadFollowsATemplate(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	settings := func(limit int) string {
		return webLoad(`table: "{{.type}}"`, "key: id", fmt.Sprint("max_tables: ", limit)) + "  - {name: orders}\n"
	}
	l.Reconfigure(settings(2))
	l.batch("1", ndjson(`{"type":"page","id":1,"v":1}`, `{"type":"Add to cart","id":"x","v":"text"}`))
	l.batch("2", ndjson(`{"type":"third"}`, `{"type":"page","id":1}`, `{"type":"page","id":2,"v":2}`))
	l.Expect("SELECT ID, V FROM FIRN.PUBLIC.PAGE ORDER BY 1", "1|1", "2|2")
	l.Expect("SELECT ID, V FROM FIRN.PUBLIC.ADD_TO_CART", "x|text")
	l.Expect("SELECT RAW, CONTAINS(REASON, 'max_tables') FROM FIRN.LOADS.QUARANTINE", `{"type":"third"}|true`)

	l.Reconfigure(settings(10))
	l.Exec("USE ROLE SYSADMIN; CREATE TABLE FIRN.PUBLIC.SALARIES (N NUMBER); USE ROLE PUBLIC")
	l.batch("3", ndjson(`{"type":"orders"}`, `{"type":"salaries","n":1}`, `{"type":"page","id":3}`))
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT _FILE, _LINE FROM FIRN.PUBLIC.THIRD", "web/2|1")
	l.Expect("SELECT COUNT(*), (SELECT COUNT(*) FROM FIRN.PUBLIC.SALARIES) FROM FIRN.PUBLIC.PAGE", "3|0")
	l.Expect("SELECT LINE, CONTAINS(REASON, 'belongs to the load orders'), CONTAINS(REASON, 'does not own') FROM FIRN.LOADS.QUARANTINE ORDER BY 1",
		"1|true|false", "2|false|true")
	l.Equal(l.retype("PAGE", "v", "text").To, "VARCHAR(16777216)")
}

func TestLoadForgetsTheDroppedTablesOfATemplate(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `table: "{{.day}}"`, "max_tables: 2")
	l.batch("1", ndjson(`{"day":"mon"}`, `{"day":"tue"}`))
	l.Exec("DROP TABLE MON")
	l.batch("2", `{"day":"wed"}`)
	l.Equal(sqltext.List(l.record().State.Tables, sqltext.Name.Display), "FIRN.PUBLIC.TUE, FIRN.PUBLIC.WED")
}

func TestLoadStoresOnlyReviewedColumns(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "new_columns: unmapped", "drop: [user.email]", `columns: {price: "number(10,2)", day: date}`)
	l.batch("1", ndjson(`{"price":10.5,"day":"2026-01-31","user":{"email":"a@example.com","plan":"pro"}}`, `{"user":{"email":"b@example.com"},broken`))
	l.Expect("SELECT PRICE, DAY = '2026-01-31'::DATE, TO_JSON(_UNMAPPED_DATA) FROM FIRN.PUBLIC.EVENTS", `10.50|true|{"USER_PLAN":"pro"}`)
	l.Expect("SELECT CONTAINS(RAW, 'example.com') FROM FIRN.LOADS.QUARANTINE", "false")

	l.Equal(l.retype("web", "user.plan", "text").Restored, int64(1))
	l.batch("2", `{"user":{"plan":"free"}}`)
	l.Expect("SELECT USER_PLAN, _UNMAPPED_DATA FROM FIRN.PUBLIC.EVENTS ORDER BY _FILE", "pro|NULL", "free|NULL")
}

func TestReplayDoublesNothing(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", ndjson(`{"n":1}`, `{"n":2`, `{"n":3}`, `oops`), "b.csv", "n,s\n4,x\n5,y,extra\n6,z\n")
	l.Expect("SELECT FILE, LINE, RAW FROM FIRN.LOADS.QUARANTINE ORDER BY 1, 2", `web/a|2|{"n":2`, "web/a|4|oops", "web/b.csv|3|5,y,extra")
	l.ExpectAlerts("quarantined", 1)
	since := l.Text("SELECT MAX(QUARANTINED_AT) FROM FIRN.LOADS.QUARANTINE")

	l.Exec(`UPDATE FIRN.LOADS.QUARANTINE SET RAW = REPLACE(REPLACE(RAW, ':2', ':2}'), ',extra', '')`)
	l.Advance(time.Hour)
	result := l.ask(handler.Request{Action: handler.ActionReplay, Files: []string{"a"}}).Result
	l.Equal([]int64{result.Loaded, result.Records, result.Quarantined}, []int64{1, 1, 1})
	for n, fired := 1, true; fired; n++ {
		struck := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.try(handler.Request{Action: handler.ActionReplay})
		fired = struck()
		l.Advance(pastLease)
	}
	l.Snowflake.Intercept(nil)
	l.Expect("SELECT N, _FILE, _LINE FROM FIRN.PUBLIC.EVENTS ORDER BY N",
		"1|web/a|1", "2|web/a|2", "3|web/a|3", "4|web/b.csv|2", "5|web/b.csv|3", "6|web/b.csv|4")
	l.Expect("SELECT RAW, QUARANTINED_AT FROM FIRN.LOADS.QUARANTINE", "oops|"+since)

	l.Equal(l.ask(handler.Request{Action: handler.ActionDiscard, Files: []string{"web/a"}}).Discarded, int64(1))
}

func TestReplayKeepsARecordThatItCannotRead(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", ndjson(`{"n":1}`, `{"n":2`))
	l.Exec(`UPDATE FIRN.LOADS.QUARANTINE SET CONTEXT = '{"version":999}'`)
	for range 2 {
		l.Equal(l.ask(handler.Request{Action: handler.ActionReplay}).Result.Pending, int64(1))
	}
	l.Expect("SELECT RAW FROM FIRN.LOADS.QUARANTINE", `{"n":2`)
}

func TestARefusedFileLoadsOnceTheSettingsFit(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "max_file_size: 10")
	l.batch("a", `{"name":"replayed"}`, "b", `{"name":"uploaded again"}`)
	l.Expect("SELECT FILE, CONTAINS(REASON, 'max_file_size') FROM FIRN.LOADS.QUARANTINE ORDER BY 1", "web/a|true", "web/b|true")

	l.Reconfigure(webLoad())
	l.batch("b", `{"name":"uploaded again"}`)
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE", "web/a")
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.batch("a", `{"name":"replayed"}`)
	l.Expect("SELECT NAME FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "replayed", "uploaded again")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
}

func TestQuarantineAlertsDailyAndExpires(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "keep_quarantine: 3d")
	for _, name := range []string{"1", "2", "3"} {
		l.batch(name, ndjson("{}", `{"secret":`))
	}
	l.ExpectAlerts("quarantined", 1)
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
	l.ExpectAlerts("quarantined records or files: 2", 1)
	l.ExpectAlerts("secret", 0)

	l.batch("4", ndjson("{}", "{late"))
	l.expectNoWakeUp(func() { l.TickAfter(47*time.Hour, config.Loader) })
	l.TickAfter(14*time.Hour, config.Loader)
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE", "web/4")
	l.ExpectSilence(func() { l.TickAfter(time.Hour, config.Loader) })
	l.TickAfter(config.Day, config.Loader)
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
}

func TestRetypeRoundsNothing(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	values := []string{`"7"`, `"007"`, `"10.49"`, `"10.495"`, `"9007199254740993"`, `"true"`, `"2026-01-31"`, `"2026-01-31T10:00:00+01:00"`, `""`}
	var records []string
	for _, value := range values {
		records = append(records, `{"v":`+value+`}`)
	}
	l.batch("1", ndjson(records...))
	for _, step := range [][2]string{
		{"integer", "1 5"}, {"text", "1 2 3 4 5 6 7 8 9"}, {"number(10,2)", "1 3"}, {"float", "1 3 4"},
		{"boolean", "6"}, {"date", "7"}, {"varchar(3)", "1 2 9"}, {"variant", "1 2 3 4 5 6 7 8 9"},
	} {
		l.retype("EVENTS", "V", step[0])
		l.Expect("SELECT LISTAGG(_LINE::VARCHAR, ' ') WITHIN GROUP (ORDER BY _LINE) FROM FIRN.PUBLIC.EVENTS WHERE V IS NOT NULL -- "+step[0], step[1])
		l.Expect("SELECT _LINE FROM FIRN.PUBLIC.EVENTS WHERE (V IS NULL) = (_UNMAPPED_DATA:V IS NULL)")
	}
	l.Expect("SELECT V::VARCHAR FROM FIRN.PUBLIC.EVENTS WHERE _LINE IN (2, 3, 4, 5) ORDER BY _LINE", "007", "10.49", "10.495", "9007199254740993")
	l.retype("EVENTS", "V", "timestamp_tz")
	l.Expect("SELECT V = '2026-01-31T09:00:00+00:00'::TIMESTAMP_TZ FROM FIRN.PUBLIC.EVENTS WHERE _LINE = 8", "true")

	l.batch("2", `{"f":0.12345678901234566}`)
	for _, to := range []string{"text", "float"} {
		l.retype("EVENTS", "F", to)
	}
	l.Expect("SELECT F FROM FIRN.PUBLIC.EVENTS WHERE _FILE = 'web/2'", "0.12345678901234566")

	for want, request := range map[string]handler.Request{
		"has no column TYPO": {Table: "EVENTS", Column: "typo", Type: "text"},
		"firn's own column":  {Table: "EVENTS", Column: "_FILE", Type: "text"},
		"no load writes":     {Table: "OTHER", Column: "V", Type: "text"},
		"is not a type":      {Table: "EVENTS", Column: "V", Type: "text; DROP TABLE EVENTS"},
	} {
		request.Action = handler.ActionRetype
		if got := l.try(request).Error; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	l.ExpectAlerts("failing", 0)
}

func TestRetypeKeepsToTheRangeOfFloat(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "columns: {v: integer}")
	l.batch("1", `{"v":1}`)
	zeros := strings.Repeat("0", 400)
	l.batch("2", ndjson(`{"v":1e300}`, `{"v":1.5e-300}`, `{"v":"0.0e0"}`, `{"v":1e999}`, `{"v":1e-999}`, `{"v":0.`+zeros+`1}`, `{"v":1`+zeros+`.5}`))
	l.Equal(l.retype("EVENTS", "V", "float").Unmapped, int64(4))
	l.Expect("SELECT _LINE FROM EVENTS WHERE _FILE = 'web/2' AND V IN ('1e300'::FLOAT, '1.5e-300'::FLOAT, 0) ORDER BY 1", "1", "2", "3")
}

func TestRetypeBringsBackANumberWithADecimalComma(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `decimal_mark: ","`, `columns: {price: "number(2,0)"}`)
	l.batch("1", "id;price\n1;10\n2;10,49\n3;1.234\n")
	l.retype("EVENTS", "PRICE", "number(10,2)")
	l.Expect("SELECT PRICE FROM EVENTS ORDER BY ID", "10.00", "10.49", "1234.00")
}

func TestRetypeSurvivesAFaultAtEachStatement(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for n, fired := 1, true; fired; n++ {
		l.Exec(`CREATE OR REPLACE TABLE EVENTS AS SELECT 10::NUMBER(38,0) AS PRICE, NULL::VARIANT AS _UNMAPPED_DATA
			UNION ALL SELECT NULL, PARSE_JSON('{"PRICE":10.5}')`)
		struck := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.try(handler.Request{Action: handler.ActionRetype, Table: "EVENTS", Column: "PRICE", Type: "float"})
		l.Snowflake.Intercept(nil)
		fired = struck()

		l.Advance(pastLease)
		l.loadNow(l.drop(fmt.Sprint("web/", n), `{"price":100}`))
		l.retype("EVENTS", "PRICE", "float")
		l.Expect("SELECT SUM(PRICE), COUNT(_UNMAPPED_DATA) FROM EVENTS", "120.5|0")
		l.Equal(len(l.Rows("DESCRIBE TABLE EVENTS")), 5)
	}
}

func TestLoadTellsOfATableThatWasDropped(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", `{"n":1}`)
	l.ExpectAlerts("was gone", 0)
	l.Exec("DROP TABLE EVENTS")
	l.batch("b", `{"n":2}`)
	l.batch("c", `{"n":3}`)
	l.ExpectAlerts("FIRN.PUBLIC.EVENTS was gone", 1)
}
