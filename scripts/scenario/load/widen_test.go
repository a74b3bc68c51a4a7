package load_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
)

func (l loading) record() *job.Record[load.State] {
	l.t.Helper()
	record, err := job.ReadRecord[load.State](l.t.Context(), l.State(), "loader/web")
	l.Must(err)
	return record
}

// strays names the columns that have a standing problem.
func (l loading) strays() (columns []string) {
	l.t.Helper()
	record := l.record()
	for _, stray := range record.State.Strays {
		if problem := record.Problems["stray/"+stray.Table.Display()+"/"+stray.Column.Display()]; problem != nil && problem.Standing() {
			columns = append(columns, string(stray.Column))
		}
	}
	return columns
}

// forgetColumns leaves the tables as the first release did.
func (l loading) forgetColumns() {
	for _, key := range l.Keys(l.State(), "loads/@tables/") {
		l.Must(l.State().Delete(l.t.Context(), key))
	}
}

func repeated(record string, n int) string { return strings.Repeat(record+"\n", n) }

func TestColumnsWiden(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Reconfigure(webLoad("timezone: Asia/Tokyo"))
	before := []string{
		`{"price":10,"id":1,"day":"2026-01-02","flag":true,"tags":"a","exact":0.25,"big":9007199254740993,"at":"2026-01-02T03:04:05.6Z"}`,
		"zip,n\n" + repeated("10001,1", 500),
	}
	after := []string{
		`{"price":10.49,"id":"ord_2","day":"2026-01-03T10:00:00Z","flag":"maybe","tags":["b"],"exact":12345678901234567.89,"big":0.5,"at":"soon"}`,
		"zip,n\n02134,1\n",
	}
	l.batch("1", before[0], "1.csv", before[1])
	result := l.loadNow(l.drop("web/2", after[0]), l.drop("web/2.csv", after[1]))
	l.Equal(len(result.Tables[0].Widened), 9)
	l.Equal(result.Unmapped, int64(0))
	l.Expect(`SELECT PRICE, ID, DAY, FLAG, TO_JSON(TAGS), EXACT, BIG, "AT" FROM EVENTS WHERE N IS NULL ORDER BY _FILE`,
		`10|1|2026-01-01T15:00:00Z|true|"a"|0.25|9007199254740993.0|2026-01-02T03:04:05.6Z`,
		`10.49|ord_2|2026-01-03T10:00:00Z|maybe|["b"]|12345678901234567.89|0.5|soon`)
	l.Expect("SELECT ROUND(SUM(PRICE), 2), MIN(ZIP), MAX(ZIP), COUNT(_UNMAPPED_DATA) FROM EVENTS", "20.49|02134|10001|0")

	l.Sent(config.Loader)
	l.batch("3", after[0])
	l.Equal(len(l.Sent(config.Loader)) <= 10, true)
	l.ExpectAlerts("PRICE of FIRN.PUBLIC.EVENTS was widened from NUMBER(38,0) to FLOAT", 1)
	l.ExpectAlerts("Values went to", 0)
}

func TestAStrayWaitsUntilItIsOneOfMany(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", repeated(`{"price":10}`, 1000))
	l.batch("2", `{"price":"free"}`)
	l.batch("3", ndjson(`{"price":"free"}`, `{"price":0.5}`))
	l.Expect("SELECT SUM(PRICE), COUNT(_UNMAPPED_DATA) FROM EVENTS", "10000.5|2")
	l.Equal(l.strays(), []string{"PRICE"})
	l.ExpectAlerts("too few to change", 1)

	l.batch("4", repeated(`{"price":"free"}`, 9))
	l.Expect("SELECT COUNT_IF(PRICE = 'free'), COUNT_IF(PRICE = '10'), COUNT(_UNMAPPED_DATA) FROM EVENTS", "11|1000|0")
	l.Equal(l.strays(), []string(nil))
}

func TestAStrayStandsUntilItsColumnIsRetypedOrPinned(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", repeated(`{"a":1,"b":1}`, 200)+`{"a":"x","b":"x"}`)
	l.Equal(l.strays(), []string{"A", "B"})
	l.retype("EVENTS", "A", "integer")
	l.Reconfigure(webLoad("columns: {b: text}"))
	l.TickAfter(job.Tick, config.Loader)
	l.Equal(l.strays(), []string{"B"})
	l.Reconfigure(webLoad("columns: {b: integer}"))
	l.ExpectSilence(func() { l.TickAfter(job.Tick, config.Loader) })
	l.Equal(l.strays(), []string(nil))

	l.batch("2", repeated(`{"a":1.5,"b":1.5}`, 200))
	l.expectColumns("A NUMBER(38,0)", "B NUMBER(38,0)")
	l.Equal(l.strays(), []string{"A"})
}

func TestOnlyFirnsOwnTypesWiden(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `table: "{{.t}}"`)
	both := func(fields string) string { return ndjson(`{"t":"old",`+fields+`}`, `{"t":"own",`+fields+`}`) }
	l.batch("1", both(`"price":10`))
	l.forgetColumns()
	l.Exec("CREATE OR REPLACE TABLE OWN (PRICE NUMBER)")
	l.batch("2", both(`"price":10.49,"later":1`))
	l.ExpectAlerts("firn cannot tell who chose that type", 1)
	l.ExpectAlerts("a person chose that type", 1)
	l.Reconfigure(strings.Replace(webLoad(`table: "{{.t}}"`, "prefix: web"), "name: web", "name: renamed", 1))
	l.batch("3", both(`"later":1.5`))
	for _, table := range []string{"OLD", "OWN"} {
		l.Expect("SELECT PRICE, _UNMAPPED_DATA:PRICE::VARCHAR, LATER FROM "+table+" WHERE _FILE > 'web/1' ORDER BY _FILE", "NULL|10.49|1", "NULL|NULL|1.5")
	}
	// The problems stand under the load's new name, which is a job of its own.
	l.ExpectAlerts("firn cannot tell who chose that type", 2)
	l.ExpectAlerts("a person chose that type", 2)
}

func TestAPinnedColumnKeepsItsType(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "columns: {price: integer}")
	l.batch("1", `{"price":10}`)
	l.batch("2", `{"price":10.49}`)
	l.Expect("SELECT PRICE, TO_JSON(_UNMAPPED_DATA) FROM EVENTS ORDER BY _FILE", "10|NULL", `NULL|{"PRICE":10.49}`)
	l.ExpectAlerts("Values went to _UNMAPPED_DATA", 1)
	l.Equal(l.strays(), []string(nil))
}

func TestAKeyWidensAtOnce(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "key: id")
	var ids strings.Builder
	for id := range 500 {
		fmt.Fprintf(&ids, `{"id":%d}`+"\n", id)
	}
	l.batch("1", ids.String())
	l.batch("2", `{"id":"ord_2"}`)
	l.batch("3", ndjson(`{"id":7}`, `{"id":"ord_2"}`, `{"id":"007"}`))
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT ID), (SELECT COUNT(*) FROM LOADS.QUARANTINE) FROM EVENTS", "502|502|0")
}

func TestTwinsAndMarkersAreRememberedBetweenBatches(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1.csv", "id,Margin,Margin %,note,score\n1,400,20,N/A,N/A\n")
	l.batch("2.csv", "id,Margin %,note,score\n2,25,fine,9\n")
	l.Expect("SELECT MARGIN, MARGIN__2, NOTE, SCORE, _UNMAPPED_DATA FROM EVENTS ORDER BY ID", "400|20|N/A|NULL|NULL", "NULL|25|fine|9|NULL")
	l.Equal(len(l.Alerts()), 0)
}

func TestWideningSurvivesAFaultAtEachStatement(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	n := 1
	for fired := true; fired; n++ {
		l.Exec("DROP TABLE IF EXISTS EVENTS")
		l.loadNow(l.drop(fmt.Sprint("web/a", n), repeated(`{"v":1}`, 200)+`{"v":"stray"}`))
		l.Exec("COMMENT ON COLUMN EVENTS.V IS 'kept'")
		struck := l.FailNth(config.Loader, n, wire.Fault{After: wire.Internal})
		l.try(handler.Request{Action: handler.ActionLoad, Objects: []load.Object{l.drop(fmt.Sprint("web/b", n), `{"v":"007"}`)}})
		l.Snowflake.Intercept(nil)
		fired = struck()
		l.Advance(pastLease)
		l.loadNow(l.drop(fmt.Sprint("web/c", n), `{"v":2}`))

		l.Expect("SELECT V, COUNT(*), COUNT(_UNMAPPED_DATA) FROM EVENTS GROUP BY 1 ORDER BY 1", "007|1|0", "1|200|0", "2|1|0", "stray|1|0")
		l.expectColumns("V VARCHAR")
		l.Equal(l.commentOf("V"), "kept")
		l.ExpectAlerts("was widened", n)
		l.Equal(l.strays(), []string(nil))
	}
	if n < 25 {
		t.Errorf("only %d statements were tried", n)
	}
}

func TestATableTooLargeForOneRunWidensWhileItLoads(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for n := range 4 {
		l.batch(fmt.Sprint(n), repeated(`{"v":1}`, 10))
	}
	// The whole table takes longer than a run, and a quarter of it takes most of one.
	updates := 0
	l.Snowflake.Intercept(func(s wire.Statement) (fault wire.Fault) {
		if strings.Contains(s.SQL, `SET "_RETYPING$V"`) {
			updates++
			l.Advance(job.Timeout * 6 / 10)
			if updates == 1 {
				fault.Before = dialect.Errorf(630, "57014", "Statement reached its statement or warehouse timeout.")
			}
		}
		return fault
	})
	l.batch("cents", `{"v":0.5}`)
	l.TickAfter(pastLease, config.Loader)
	l.Expect("SELECT COUNT(*), SUM(V) FROM EVENTS", "41|40")
	l.ExpectAlerts("firn is widening it to FLOAT", 1)

	l.Exec("UPDATE EVENTS SET V = 2 WHERE _FILE = 'web/0'") // which the scratch column has already
	l.batch("meanwhile", ndjson(`{"v":100}`, `{"v":0.25}`))
	for range 6 {
		l.TickAfter(job.Tick, config.Loader)
	}
	l.Expect("SELECT COUNT(V), SUM(V), COUNT(_UNMAPPED_DATA) FROM EVENTS", "43|150.75|0")
	l.expectColumns("V FLOAT")
	l.Equal(updates > 4, true)
	l.ExpectAlerts("was widened", 1)
	l.Equal(l.strays(), []string(nil))
	l.ExpectSilence(func() { l.TickAfter(job.Tick, config.Loader) })
}

func TestAWideningThatWouldLoseAValueIsNotDone(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", `{"v":`+strings.Repeat("9", 38)+`}`)
	l.batch("2", `{"v":0.5}`)
	l.expectColumns("V NUMBER(38,0)")
	l.Equal(l.strays(), []string{"V"})
	l.ExpectAlerts("NUMBER(38,1) would not hold 1 of its values", 1)
}

func TestAStrayEndsWithItsFileAndOutlastsARename(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("1", repeated(`{"a":1,"b":1}`, 200), "2", `{"a":"x"}`, "3", `{"b":"x"}`)
	l.retract("web/2")
	l.Equal(l.strays(), []string{"B"})

	l.Reconfigure(strings.Replace(webLoad("prefix: web"), "name: web", "name: renamed", 1))
	l.TickAfter(job.Tick, config.Loader)
	l.ExpectAlerts("as they do not fit B", 2)
}

func TestAStreamWidens(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	l.Must(l.hand("m1", `{"price":10,"id":1}`))
	l.Advance(job.Tick)
	l.Must(l.hand("m2", `{"price":10.49,"id":"ord_2"}`))
	l.Expect("SELECT ID, PRICE, _UNMAPPED_DATA FROM EVENTS ORDER BY 1", "1|10|NULL", "ord_2|10.49|NULL")
}
