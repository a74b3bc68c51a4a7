package archive_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"firn/shared/config"
)

const (
	loginsPerDay = 27_398 // ten million a year
	benchNights  = 29
	olderDays    = 100
)

// BenchmarkArchive counts what each night of a whole cycle of reconciliation sends and
// reads, for a busy view. Half way, the archive gains older rows, which no night may read.
func BenchmarkArchive(b *testing.B) {
	a := newArchiving(b, unsealed+"archive: {views: [LOGIN_HISTORY]}")
	a.busyDays("SRC.LOGIN_HISTORY", 365, 365)

	// A benchmark that fails prints its log, but no metrics.
	var figures []string
	report := func(value float64, unit string) {
		b.ReportMetric(value, unit)
		figures = append(figures, fmt.Sprintf("%.1f %s", value, unit))
	}
	defer func() { b.Log(strings.Join(figures, ", ")) }()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	a.archive()
	runtime.ReadMemStats(&after)
	report(float64(after.TotalAlloc-before.TotalAlloc)/1e6, "backfill-Go-MB")

	a.year(0) // a late row in every week, which only reconciliation can find
	a.change("DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_ID < 365 AND EVENT_ID %% 7 <> 6")
	var statements int
	var read [2]int
	for night := range benchNights {
		if night == benchNights/2 {
			a.busyDays("ARC.LOGIN_HISTORY", 500, olderDays)
		}
		a.Advance(config.Day)
		a.busyDays("SRC.LOGIN_HISTORY", 1, 1)
		a.Sent(config.Archiver)
		a.TickAfter(0, config.Archiver)
		statements += len(a.Sent(config.Archiver))
		age := min(1, night/(benchNights/2))
		read[age] = max(read[age], a.Int(archiveSchemas.Replace(`SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES b
			JOIN ARC.LOGIN_HISTORY a ON a.EVENT_TIMESTAMP >= COALESCE(b.READ_FROM, '1970-01-01') AND a.EVENT_TIMESTAMP < COALESCE(b.READ_TO, '2999-01-01')
			WHERE b.RUN_AT = `+a.ago(0))))
		a.change("DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_TIMESTAMP < %s", a.ago(365))
	}
	a.Expect("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID < 335", "47")
	if got, want := a.Int("SELECT COUNT(*) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID >= 365"), (365+olderDays+benchNights)*loginsPerDay; got != want {
		b.Errorf("the archive has %d ordinary rows, want %d", got, want)
	}

	b.ReportMetric(0, "ns/op")
	report(float64(statements)/benchNights, "statements/run")
	report(float64(read[0]), "most-rows-young")
	report(float64(read[1]), "most-rows-aged")
	if float64(read[1]) > 1.05*float64(read[0]) {
		b.Errorf("a run read up to %d rows of the young archive, and %d of the aged one", read[0], read[1])
	}
}

// busyDays fills a table with so many days of logins, starting so many days ago.
func (a archiving) busyDays(table string, ago float64, days int) {
	a.T.Helper()
	firstID := 18260702004593906 + (a.Now().Unix()/86400-int64(ago))*loginsPerDay
	a.change(`INSERT INTO %s (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE, USER_NAME, CLIENT_IP, REPORTED_CLIENT_TYPE, REPORTED_CLIENT_VERSION,
			FIRST_AUTHENTICATION_FACTOR, IS_SUCCESS, ERROR_CODE, ERROR_MESSAGE, RELATED_EVENT_ID)
		SELECT %d + N, DATEADD(MILLISECOND, N %% 1000, DATEADD(SECOND, FLOOR(N * 86400 / %d), %s)), 'LOGIN', 'USER_' || (N %% 500), '10.0.' || (N %% 200) || '.' || (N %% 251), 'JDBC_DRIVER', '3.14.' || (N %% 9),
			'PASSWORD', IFF(N %% 50 = 0, 'NO', 'YES'), IFF(N %% 50 = 0, 390100, NULL), IFF(N %% 50 = 0, 'INCORRECT_USERNAME_PASSWORD', NULL), 0
		FROM (SELECT SEQ8() AS N FROM TABLE(GENERATOR(ROWCOUNT => %d)))`, table, firstID, loginsPerDay, a.ago(ago), days*loginsPerDay)
}
