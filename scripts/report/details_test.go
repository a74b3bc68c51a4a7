package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
)

// newLapsedAccount has an archive with a gap that ended a year ago, a stale table, and bad lines in four files.
func newLapsedAccount(t testing.TB) *account {
	a := newAccount(t, `
archive: {views: [LOGIN_HISTORY, USERS]}
checks: [{table: ORDERS, rules: [{metric: FRESHNESS, column: AT, expect: VALUE < 60}]}]
loads: [{name: web}]`)
	login := func(id, daysAgo int) {
		a.Exec(fmt.Sprintf(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP)
			SELECT %d, DATEADD(DAY, -%d, CURRENT_TIMESTAMP())`, id, daysAgo))
	}
	login(1, 1)
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.USERS (USER_ID, NAME) VALUES (1, 'OLD')")
	a.TickAfter(0, config.Archiver)
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY")
	a.Advance(600 * config.Day)
	login(2, 100)
	login(3, 1)
	a.Exec("CREATE TABLE ORDERS AS SELECT DATEADD(HOUR, -1, CURRENT_TIMESTAMP()) AS AT")
	for i := range 4 {
		a.Drop(fmt.Sprintf("web/exports/a_folder_with_a_long_name/%d.json", i), `{"a":1}`+strings.Repeat("\n{\"a\":x}", 2*i+1))
	}
	a.run()
	return a
}

func TestAPeriodHasItsOwnSpanAndRowsAndMentionsEarlierGaps(t *testing.T) {
	t.Parallel()
	a := newLapsedAccount(t)
	logins := a.report().content.Archive.Views[0]
	expect(t, "all time", fmt.Sprint(logins.From.Before(sandboxtest.Start), logins.PeriodRows.Count), "true 3")

	source := a.source()
	source.Since = daysAgo(a, 30)
	r := a.gather(source)
	archive := r.content.Archive
	expect(t, "the span's start", archive.Views[0].From, source.Since)
	expect(t, "logins and users", fmt.Sprint(archive.Views[0].PeriodRows.Count, archive.Views[1].PeriodRows.Count), "1 1")
	expectIn(t, archive.Summary, "Gaps before this period: LOGIN_HISTORY")
	expectIn(t, a.page(r), "Rows since "+date(source.Since), "This is before the report’s period.")
}

func TestFindingsLeadToRowsThatSayEnough(t *testing.T) {
	t.Parallel()
	a := newLapsedAccount(t)
	r := a.report()
	var files []string
	for _, group := range r.content.Loads.Quarantine.Groups {
		files = append(files, fmt.Sprintf("%s: %s %t", group.File[len(group.File)-6:], group.Lines, group.HasMoreLines()))
	}
	a.Equal(files, []string{"3.json: 2, 3, 4, 5, 6 true", "2.json: 2, 3, 4, 5, 6 false", "1.json: 2, 3, 4 false", "0.json: 2 false"})
	expect(t, "FRESHNESS", r.content.Checks.Rules[0].Value, "3,600 seconds")

	page := a.page(r)
	for _, link := range regexp.MustCompile(`href="#([\w-]+)"`).FindAllStringSubmatch(page, -1) {
		expectIn(t, page, fmt.Sprintf(" id=%q", link[1]))
	}
	expectIn(t, page, `href="#gaps"`, `href="#quarantine"`, `href="#rule-`)
}

func TestCommandsInMessagesAreSetAsCode(t *testing.T) {
	expect(t, "prose", string(prose("run `firn load <a>` on `T`")), "run <code>firn load &lt;a&gt;</code> on `T`")
}
