package evidence_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/evidence/chain"
)

func TestALargeArchiveGoesInSlicesOverSeveralInvocations(t *testing.T) {
	evidence.SliceAfter(t, 3)
	const settings, table = "watch: []\narchive: {views: [ROLES, LOGIN_HISTORY]}\n", "FIRN.ACCOUNT_USAGE.LOGIN_HISTORY"
	a := sandboxtest.New(t, settings+"evidence: {seal: false}")
	a.Exec(`
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP)
		SELECT N, IFF(N = 0, NULL, DATEADD(DAY, -20 * N, CURRENT_TIMESTAMP())) FROM (SELECT SEQ4() AS N FROM TABLE(GENERATOR(ROWCOUNT => 13)))`)
	a.TickAfter(0, config.Archiver)
	whole := a.Rows("SELECT * FROM " + table + " ORDER BY EVENT_ID")

	// Each slice takes seven minutes, so an invocation has time for two.
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.HasPrefix(statement.SQL, "COPY") && strings.HasSuffix(statement.Tag, ":LOGIN_HISTORY") {
			a.Advance(7 * time.Minute)
		}
		return wire.Fault{}
	})
	a.Reconfigure(settings)
	days := func() int {
		return len(a.Keys(chain.Open(a.Cloud.Config("person"), a.Env).Store, config.EvidenceData+table))
	}
	var sealed []int
	for _, wait := range []time.Duration{config.Day, time.Minute, time.Minute} {
		a.TickAfter(wait, config.Archiver)
		sealed = append(sealed, days())
	}
	a.Equal(sealed, []int{6, 12, 13})
	a.ExpectSilence(func() { a.TickAfter(time.Minute, config.Archiver) })

	a.Exec("DELETE FROM " + table + " WHERE EVENT_ID IN (0, 12); UPDATE " + table + " SET USER_NAME = 'X' WHERE EVENT_ID = 6;" +
		"INSERT INTO " + table + " (EVENT_TIMESTAMP) VALUES ('1999-01-01'), ('2031-01-01')")
	const found = "[1999-01-01: 1 forged], [2025-07-05: 1 deleted], [2025-11-02: 1 edited], [2031-01-01: 1 forged], [undated: 1 deleted]"
	for _, wait := range []time.Duration{config.Day, time.Minute, time.Minute, time.Minute} {
		a.TickAfter(wait, config.Archiver)
	}
	a.ExpectAlerts(found, 1)

	for _, repair := range []bool{false, true} {
		var result archive.Result
		invocations := 0
		for request := (archive.Request{Repair: repair}); invocations == 0 || request.Views != nil && invocations < 10; invocations++ {
			var response handler.Response
			a.Call(config.Archiver, handler.Request{Action: handler.ActionVerify, Request: request}, &response)
			result.Join(response.Result, repair)
			request = request.For(response.Result)
		}
		o := result.Views[1]
		a.Equal(strings.ReplaceAll(fmt.Sprint(o.Tampered), " ", ""), "["+strings.NewReplacer("[", "", "]", "", ",", "", " ", "").Replace(found)+"]")
		a.Equal(o.Status == archive.Verified, repair)
		a.Equal(invocations > 2, true)
	}
	a.Equal(a.Rows("SELECT * FROM "+table+" ORDER BY EVENT_ID"), whole)
}
