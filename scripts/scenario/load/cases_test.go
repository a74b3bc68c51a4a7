package load_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/load"
	"firn/shared/store"
)

// Each case here is a kind of fault that other Snowflake loaders have had.

func TestLoadKeepsValues(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for i, c := range []struct {
		name    string
		batches []string
		query   string
		want    []string
	}{
		{"value ends in a backslash", []string{`{"path":"C:\\","n":1}`}, "PATH, LENGTH(PATH), N", []string{`C:\|3|1`}},
		{"control characters", []string{`{"s":"a\tb\nc\r\u0000\"d\\N"}`}, "S", []string{"a\tb\nc\r\x00\"d\\N"}},
		{"empty is not NULL", []string{`{"s":""}` + "\n" + `{"s":null}` + "\n" + `{"s":"\\N"}`}, "S", []string{"", "NULL", `\N`}},
		{"new column left out of COPY", []string{`{"a":1}`, `{"a":1,"b":2}`}, "A, B", []string{"1|NULL", "1|2"}},
		{"integer and fraction in one batch", []string{`{"price":10}` + "\n" + `{"price":10.49}`}, "PRICE, TYPEOF(TO_VARIANT(PRICE * 1.01)), _UNMAPPED_DATA", []string{"10|DOUBLE|NULL", "10.49|DOUBLE|NULL"}},
		{"two fields, one name", []string{`{"a":{"b":1},"a_b":2}`, `{"a_b":2,"a":{"b":1}}`}, "A_B, A_B__2, _UNMAPPED_DATA", []string{"2|1|NULL", "2|1|NULL"}},
		{"names that fail even quoted", []string{`{"current_date":"x","localtime":1,"order":2}`}, `_CURRENT_DATE, _LOCALTIME, "ORDER"`, []string{"x|1|2"}},
		{"firn's own names", []string{`{"_file":"x","_line":7}`}, "__FILE, __LINE, _LINE", []string{"x|7|1"}},
		{"column added twice", []string{`{"order-id":1}`, `{"order-id":2}`}, "ORDER_ID", []string{"1", "2"}},
		{"offset without a colon", []string{`{"at":"2024-03-01T10:00:00+0100"}`}, `"AT" = '2024-03-01T09:00:00+00:00'::TIMESTAMP_TZ`, []string{"true"}},
		{
			"long integers", []string{`{"n":12345678901234567890123456789012345678}`, `{"n":1234567890123456789012345678901234567890}`},
			"N, _UNMAPPED_DATA:N::VARCHAR", []string{"12345678901234567890123456789012345678|NULL", "NULL|1234567890123456789012345678901234567890"},
		},
		{"arrays", []string{`{"tags":["a",{"b":1.5}]}`}, "TAGS[1]:b::FLOAT", []string{"1.5"}},
		{"a spreadsheet", []string{"\ufeffExport;\r\n;\r\nAgent;Shots\r\n007;3\r\n"}, "AGENT, SHOTS + 1, _LINE", []string{"007|4|4"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := l.in(t)
			l.Exec("DROP TABLE IF EXISTS EVENTS")
			for j, content := range c.batches {
				l.batch(fmt.Sprintf("%d-%d", i, j), content)
			}
			l.Expect(fmt.Sprintf("SELECT %s FROM FIRN.PUBLIC.EVENTS ORDER BY _FILE, _LINE", c.query), c.want...)
		})
	}
	l.Expect("SELECT FILE, REASON FROM FIRN.LOADS.QUARANTINE")
}

func TestLoadSetsAPoisonFileAside(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	var events strings.Builder
	for n := range 500 {
		fmt.Fprintf(&events, `{"n":%d}`+"\n", n)
	}
	whole := sandboxtest.Gzip(events.String())
	l.batch("cut.gz", whole[:len(whole)*2/3], "good", `{"n":-1}`)
	l.batch("cut.gz", whole[:len(whole)*2/3])
	l.Expect("SELECT _FILE, N FROM FIRN.PUBLIC.EVENTS", "web/good|-1")
	l.Expect("SELECT FILE, WHOLE_FILE FROM FIRN.LOADS.QUARANTINE", "web/cut.gz|true")
	l.Expect("SELECT FILE FROM FIRN.LOADS.FILES", "web/good")

	l.batch("cut.gz", whole)
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT N) FROM FIRN.PUBLIC.EVENTS", "501|501")
}

func TestLoadSettlesRacingColumns(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	var racing sync.WaitGroup
	for _, object := range []load.Object{l.drop("web/1", `{"x":1,"y":2}`), l.drop("web/2", `{"x":"one","y":3}`)} {
		racing.Go(func() { l.try(handler.Request{Action: handler.ActionLoad, Objects: []load.Object{object}}) })
	}
	racing.Wait()
	l.TickAfter(15*time.Minute, config.Loader)
	l.Expect("SELECT X, Y FROM FIRN.PUBLIC.EVENTS ORDER BY Y", "1|2", "one|3")
}

func TestLoadDistrustsAnEmptyCopy(t *testing.T) {
	t.Parallel()
	for name, removed := range map[string]string{"every file": "", "the rows": "1.csv.gz", "the list of files": "2.csv.gz"} {
		t.Run(name, func(t *testing.T) {
			l := newLoading(t)
			state := store.New(l.Cloud.Config("vandal"), l.Env.StateBucket())
			l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
				for _, key := range l.Keys(l.State(), config.StagePrefix) {
					if strings.HasPrefix(s.SQL, "COPY") && strings.HasSuffix(key, removed) {
						_ = state.Delete(t.Context(), key)
					}
				}
				return wire.Fault{}
			})
			l.batch("1", `{"n":1}`)
			l.Snowflake.Intercept(nil)
			l.Expect("SELECT FILE FROM FIRN.LOADS.FILES")

			l.TickAfter(5*time.Minute, config.Loader)
			l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
		})
	}
}

func TestLoadWaitsForASuspendedWarehouse(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Exec("ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = FALSE; ALTER WAREHOUSE FIRN_WH SUSPEND")
	l.batch("1", `{"n":1}`)
	for range 5 {
		l.TickAfter(time.Hour, config.Loader)
	}
	l.Equal(len(l.Cloud.Published()), 1)
	l.ExpectAlerts("AUTO_RESUME", 1)

	l.Exec("ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = TRUE")
	l.TickAfter(time.Hour, config.Loader)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
}

func TestLoadTakesEncodedKeys(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	keys := []string{"web/100%25 \"ü\"\\\n.json", "web/dt=2026-01-01/a b+c'.json"}
	for _, key := range keys {
		l.drop(key, `{"n":1}`)
	}
	l.Notify()
	l.Expect("SELECT _FILE FROM FIRN.PUBLIC.EVENTS ORDER BY 1", keys...)

	tags, err := l.landing.Client.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &l.landing.Bucket, Key: &keys[1]})
	l.Must(err)
	l.Equal(len(tags.TagSet), 1)
	l.Equal(l.ask(handler.Request{Action: handler.ActionSweep}).Result.Found, int64(0))
}
