package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"firn/scripts/health"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func TestNothingIsHealthyUntilItHasRun(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	r := a.report()
	expect(t, "before any run", verdicts(r), "archive=unknown checks=unknown loads=unknown lineage=unknown jobs=unknown access=unused evidence=unused")
	expect(t, "healthy", strings.Contains(a.page(r), "Healthy"), false)
	expectIn(t, a.page(r), "No history is on record", "FIRN.ARCHIVE.BATCHES does not exist yet, or this role cannot read it")

	a.run()
	r = a.report()
	expect(t, "after a run", verdicts(r), "archive=ok checks=ok loads=ok lineage=ok jobs=ok access=unused evidence=unused")
	expect(t, "start", r.From, daysAgo(a, 365))

	a.Advance(3 * config.Day)
	r = a.report()
	expect(t, "after three days with no run", verdicts(r), "archive=attention checks=attention loads=ok lineage=unknown jobs=ok access=unused evidence=unused")
	expectIn(t, a.page(r), "The archive is behind for LOGIN_HISTORY", "has no verdict on SHOP.PUBLIC.ORDERS: not measured for two intervals")
}

func TestNothingConfiguredIsNotHealthy(t *testing.T) {
	t.Parallel()
	a := newAccount(t, "archive: {views: []}")
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=unused checks=unused loads=unused lineage=unused jobs=unused access=unused evidence=unused")
	expect(t, "state", r.State, Unknown)
	expectIn(t, a.page(r), "Not configured")
}

func TestWhatWasAddedSinceTheLastRunIsMissed(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	a.run()
	a.reconfigure(strings.NewReplacer(
		"[LOGIN_HISTORY,", "[LOGIN_HISTORY, SESSIONS,", "rules: [", "rules: [{metric: ROW_COUNT, anomaly: true}, ", "loads: [", "loads: [{name: app, table: APP}, ",
	).Replace(shopConfig))
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=unknown checks=unknown loads=unknown lineage=ok jobs=unknown access=unused evidence=unused")
	expectIn(t, a.page(r), "nothing has been archived of SESSIONS", "no result is on record for ROW_COUNT on SHOP.PUBLIC.*", "no file of this period is on record for app")

	a.run()
	expectIn(t, a.page(a.report()), "anomaly detection is still learning for ROW_COUNT on SHOP.PUBLIC.ORDERS")
}

func TestWhatCannotBeReadSpoilsItsPartAlone(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	a.run()
	// Lineage is slow in the sandbox, so it is left out while the others' statements fail.
	others, all := a.source(), a.source()
	others.Env = new(*a.Env)
	others.Env.Archive.Views = a.Env.Archive.Views[:1]
	tried := map[string]bool{}
	for _, source := range []Source{others, all} {
		a.Snowflake.Intercept(nil)
		before := len(a.statements())
		healthy := strings.Count(verdicts(a.gather(source)), "=ok")
		for _, failing := range a.statements()[before:] {
			if tried[failing] {
				continue
			}
			tried[failing] = true
			a.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
				if statement.SQL == failing {
					fault.Before = wire.Internal
				}
				return fault
			})
			r := a.gather(source)
			if r.State != Unknown || r.Unread() == nil || strings.Count(verdicts(r), "=ok") != healthy-1 || !strings.Contains(a.page(r), "could not be read") {
				t.Errorf("%s, when this failed:\n%s", verdicts(r), failing)
			}
		}
	}

	a.Snowflake.Intercept(nil)
	all.Status = func(context.Context) (health.Status, error) { return health.Status{}, errors.New("sign in first") }
	r := a.gather(all)
	expect(t, "without AWS", verdicts(r), "archive=ok checks=ok loads=ok lineage=ok jobs=unknown access=unused evidence=unused")
	expectIn(t, a.page(r), "this part could not be read: sign in first")
}

func TestAHiddenTableIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	a.run()
	a.Exec("REVOKE SELECT ON TABLE FIRN.PUBLIC.EVENTS FROM ROLE FIRN_OPERATOR")
	for _, table := range []string{"LINEAGE.EDGES", "ARCHIVE.GAPS"} {
		a.Exec("REVOKE SELECT ON TABLE FIRN." + table + " FROM ROLE FIRN_AUDITOR")
	}
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=unknown checks=ok loads=unknown lineage=unknown jobs=ok access=unused evidence=unused")
	expect(t, "times that it says not known", strings.Count(a.page(r), ">Not known<"), 1)
}

func TestAnAuditorsReportSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	a := newTroubledShop(t)
	_, err := a.reader.Exec(t.Context(), "USE ROLE FIRN_AUDITOR")
	a.Must(err)
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=ok checks=attention loads=unknown lineage=warning jobs=ok access=unused evidence=unused")
	expect(t, "a part that failed", r.Unread(), nil)
	expect(t, "times that it says not known", strings.Count(a.page(r), ">Not known<"), 2)
	expectIn(t, a.page(r), "3 records from 2 files", "this role lacks FIRN_OPERATOR",
		"2 records of web went to quarantine in this period", "2 values of web did not fit a column in this period")
}

func TestItOnlyReadsAndAsksNoMoreOfALargerAccount(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	a.tag("ORDERS", "ID", "")
	a.run()
	count := func() int {
		before := len(a.statements())
		a.report()
		return len(a.statements()) - before
	}
	small := count()
	for i := range 5 {
		table := fmt.Sprint("T", i)
		a.Exec("CREATE TABLE SHOP.PUBLIC." + table + " (ID INT)")
		a.flow("SHOP.PUBLIC."+table, "ID", "SHOP.MARTS."+table, "ID")
		a.tag(table, "ID", "")
	}
	a.reconfigure(strings.Replace(shopConfig, "loads: [", "loads: [{name: app, table: APP}, ", 1))
	a.Drop("app/1.json", `{"a":1}`)
	a.Advance(config.Day)
	a.run()
	expect(t, "statements", count(), small)
	for _, statement := range a.statements()[1:] {
		if verb := strings.Fields(statement)[0]; !slices.Contains([]string{"SELECT", "WITH", "DESCRIBE", "SHOW"}, verb) {
			t.Errorf("it sent %s", statement)
		}
	}
}

func TestAReportWithEveryPartSendsFewStatements(t *testing.T) {
	t.Parallel()
	a := newShopWith(t, sealing+strings.Replace(shopConfig, "[LOGIN_HISTORY,", `[USERS, ROLES, GRANTS_TO_USERS, GRANTS_TO_ROLES,
  GRANTS_TO_SHARES, SHARES, MASKING_POLICIES, TABLE_STORAGE_METRICS, LOGIN_HISTORY,`, 1))
	a.tag("ORDERS", "ID", "")
	a.run()
	a.Advance(40 * config.Day) // which gives each plot a second window
	before := len(a.statements())
	r := a.report()
	expect(t, "a part that is unused", strings.Contains(verdicts(r), "unused"), false)
	expect(t, "a part that failed", r.Unread(), nil)
	sent := a.statements()[before:]
	t.Logf("%d statements", len(sent))
	if len(sent) > mostStatements {
		t.Errorf("it sent %d statements, want at most %d", len(sent), mostStatements)
	}
	expect(t, "distinct statements", len(slices.Compact(slices.Sorted(slices.Values(sent)))), len(sent))
}

func TestTroubleIsToldWithoutEventData(t *testing.T) {
	t.Parallel()
	a := newTroubledShop(t)
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=ok checks=attention loads=attention lineage=warning jobs=ok access=unused evidence=unused")
	loads := r.content.Loads
	expect(t, "quarantine, in one group although the bytes differ", fmt.Sprint(loads.Quarantine.Total, len(loads.Quarantine.Groups)), "2 1")
	expect(t, "unmapped", fmt.Sprintf("%q %d", loads.Unmapped.Groups[0].Column, loads.Unmapped.Total), `"PRICE" 2`)
	expect(t, "ledger", fmt.Sprint(loads.Loads[0].Files, loads.Loads[0].Records, loads.Loads[0].Quarantined), "2 3 2")

	page := a.page(r)
	expectIn(t, a.Text("SELECT MIN(RAW) FROM FIRN.LOADS.QUARANTINE"), "SECRET")
	expect(t, "event data in the page", strings.Contains(strings.ToUpper(page), "SECRET"), false)
	expect(t, "markup from a name", strings.Contains(page, "<img"), false)
	expectIn(t, page, "neither the tag nor a mask: SHOP.PUBLIC.ORDERS.NOTE")

	// The ledger still counts what has since been brought back.
	a.Exec("UPDATE FIRN.PUBLIC.EVENTS SET _UNMAPPED_DATA = NULL")
	loads = a.report().content.Loads
	expect(t, "unmapped when loaded, and now", fmt.Sprint(loads.Loads[0].Unmapped, loads.Unmapped.Total, loads.Unmapped.Known), "2 0 true")
}

func TestEveryKindOfLoadIsCounted(t *testing.T) {
	t.Parallel()
	a := newAccount(t, `
archive: {views: []}
loads: [{name: typed, table: "T_{{.type}}", columns: {n: number}}, {name: whole, mode: direct, format: json}, {name: live, mode: stream}]`)
	a.Drop("typed/1.json", `{"type":"a","n":1}`)
	a.Drop("whole/1.json", `{"n":1}`)
	a.Drop("live/1.json", `{"n":1}`)
	a.run()
	a.Advance(config.Day)
	a.Drop("typed/2.json", `{"type":"a","n":"many"}`)
	a.Drop("whole/2.json", `{"n":SECRET`)
	a.run()

	source := a.source()
	loads := a.gather(source).content.Loads
	expect(t, "without the template's tables", fmt.Sprint(loads.Incomplete, loads.Unmapped.Known), "[the tables of the load typed could not be listed from S3] false")

	source.Templated = map[string][]sqltext.Name{"typed": {a.Env.Schema("PUBLIC").With("T_A")}}
	r := a.gather(source)
	loads = r.content.Loads
	expect(t, "with them", fmt.Sprint(loads.Incomplete, loads.Findings),
		"[] [{attention Quarantine holds 1 record from whole quarantine} {warning 1 value did not fit a column of FIRN.PUBLIC.T_A unmapped}]")
	expectIn(t, a.page(r), "so the counts of live reach no further back")
	expect(t, "event data in the page", strings.Contains(a.page(r), "SECRET"), false)
}

func TestJobsThatDoNotRunNeedAttention(t *testing.T) {
	t.Parallel()
	a := newAccount(t, "archive: {views: [LOGIN_HISTORY]}")
	a.run()
	a.Advance(2 * config.Day)
	source, deployed := a.source(), *a.Env
	deployed.Name = "prod" // where a schedule ticks, and so can be missed
	source.Status = func(ctx context.Context) (health.Status, error) {
		return health.Read(ctx, &deployed, a.State(), a.Now())
	}
	r := a.gather(source)
	expect(t, "findings", fmt.Sprint(r.content.Jobs.Findings),
		"[{attention archiver is late: its last run began at 2026-03-02 12:00 "+anchor("job", "archiver")+"}]")
}

func TestSinceNarrowsThePeriod(t *testing.T) {
	t.Parallel()
	a := newShop(t)
	a.run()
	a.Advance(10 * config.Day)
	a.Drop("web/2.json", `{"price":2}{"price":3}`)
	a.run()
	source := a.source()
	source.Since = daysAgo(a, 2).Truncate(config.Day)
	r := a.gather(source)
	c := r.content
	expect(t, "start", r.From, source.Since)
	expect(t, "days, runs, records and links", fmt.Sprint(c.Archive.Calendar.Length, c.Checks.Rules[0].Runs, c.Loads.Loads[0].Records, len(c.Lineage.Edges)), "3 1 2 1")

	source.Since = daysAgo(a, 500)
	expectIn(t, a.page(a.gather(source)), "the period starts before the archive of LOGIN_HISTORY, ACCESS_HISTORY")
}
