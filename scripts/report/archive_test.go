package report

import (
	"slices"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func TestLesserViewsWithNothingToShowGetNoStrip(t *testing.T) {
	t.Parallel()
	skip := slices.DeleteFunc(catalogue.Views(), func(view config.View) bool {
		return slices.Contains([]sqltext.Ident{"STAGES", "PIPES", "STREAMS", "BACKUPS"}, view.Name)
	})
	a := newAccount(t, "archive: {skip: ["+sqltext.List(skip, func(view config.View) string { return view.Name.Display() })+"]}")
	a.Exec("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.PIPES (PIPE_ID) VALUES (1); DROP TABLE SNOWFLAKE.ACCOUNT_USAGE.BACKUPS")
	a.TickAfter(0, config.Archiver)
	r := a.report()
	a.Equal(r.content.Archive.Empty, []string{"STREAMS"})
	a.Equal(r.content.Archive.Unread, []string{"BACKUPS"})
	expectIn(t, a.page(r), "2 of 2 views up to date, and 1 more", "never been archived: 1")
}
