package report

import (
	"fmt"
	"testing"
	"time"

	"firn/shared/config"
)

func TestCoverageOfEachDay(t *testing.T) {
	t.Parallel()
	a := newAccount(t, "archive: {views: [LOGIN_HISTORY, USERS, {name: SESSIONS, retention: 100d}]}")
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.USERS (USER_ID, NAME) VALUES (1, 'A'), (2, 'B')")
	a.run()
	a.Advance(200 * config.Day)
	a.run()
	a.Advance(3 * config.Day)
	r := a.report()
	views := r.content.Archive.Views

	// Both runs were at noon, so they and the horizons each cut a day in two.
	expect(t, "logins", fmt.Sprint(views[0].Days), "[{partly 1} {only-here 203} {in-both 361} {partly 1} {pending 3}]")
	expect(t, "users", fmt.Sprint(views[1].Days, views[1].Rows), "[{outside 365} {snapshot 1} {between 199} {snapshot 1} {pending 3}] 2")
	expect(t, "sessions", fmt.Sprint(views[2].Days), "[{outside 265} {partly 1} {only-here 99} {lost 101} {only-here 3} {in-both 96} {partly 1} {pending 3}]")
	expectIn(t, a.page(r), "Snowflake has forgotten<tspan> all before "+date(daysAgo(a, 365)), "the source forgot these rows before they were archived")

	// No run has recorded it yet, but it is gone all the same.
	a.Advance(107 * config.Day)
	days := a.report().content.Archive.Views[2].Days
	expect(t, "sessions, later", fmt.Sprint(days[len(days)-2:]), "[{lost 11} {pending 100}]")
}

func TestAViewThatTheEditionLeavesEmptyIsNotCovered(t *testing.T) {
	t.Parallel()
	a := newAccount(t, "archive: {views: [QUERY_HISTORY, ACCESS_HISTORY]}")
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY (QUERY_ID, START_TIME, END_TIME)
		SELECT 'q', DATEADD(DAY, -3, CURRENT_TIMESTAMP()), DATEADD(DAY, -3, CURRENT_TIMESTAMP())`)
	a.run()
	r := a.report()
	expect(t, "parts", verdicts(r), "archive=unknown checks=unused loads=unused lineage=unknown jobs=ok access=unused evidence=unused")
	expectIn(t, a.page(r), "the account leaves ACCESS_HISTORY empty", "1 of 2 views up to date")
	expect(t, "days that are not archived", r.content.Archive.Views[1].Days[0], stretch{outside, 395})
}

func TestTheAxisHasAFewTicksWhateverItsLength(t *testing.T) {
	t.Parallel()
	for length := 60; length < 20_000; length += 13 {
		if ticks := (calendar{First: time.Date(2001, 2, 3, 0, 0, 0, 0, time.UTC), Length: length}).Ticks(); len(ticks) < 1 || len(ticks) > 8 {
			t.Fatalf("%d days have the ticks %v", length, ticks)
		}
	}
}
