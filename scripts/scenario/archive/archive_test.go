package archive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// archiving is an account with shorthand for the archiver's scenarios. In its SQL,
// SRC. and ARC. are the source's and the archive's schemas.
type archiving struct {
	*sandboxtest.Account
	t testing.TB
}

func newArchiving(t testing.TB, settings string) archiving {
	return archiving{sandboxtest.New(t, settings), t}
}

var archiveSchemas = strings.NewReplacer("SRC.", "SNOWFLAKE.ACCOUNT_USAGE.", "ARC.", "FIRN.ACCOUNT_USAGE.")

func (a archiving) exec(script string, args ...any) {
	a.t.Helper()
	a.Exec(archiveSchemas.Replace(fmt.Sprintf(script, args...)))
}

// ago writes a moment before now, for SQL.
func (a archiving) ago(days float64) string {
	return sqltext.Literal(a.Now().Add(-time.Duration(days * float64(config.Day))))
}

// want checks a query's rows, each written as its cells with spaces between.
func (a archiving) want(query string, rows ...string) {
	a.t.Helper()
	var got []string
	for _, cells := range a.Rows(archiveSchemas.Replace(query)) {
		got = append(got, strings.Join(cells, " "))
	}
	if diff := cmp.Diff(rows, got); diff != "" {
		a.t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func (a archiving) ask(action string, request archive.Request) []archive.Outcome {
	a.t.Helper()
	var response handler.Response
	if err := a.Invoke(a.t.Context(), config.Archiver, handler.Request{Action: action, Request: request}, &response); err != nil {
		a.t.Fatal(err)
	}
	return response.Views
}

// archive runs the archiver, and returns the first view's outcome. All must be archived.
func (a archiving) archive() archive.Outcome {
	a.t.Helper()
	outcomes := a.ask(handler.ActionArchive, archive.Request{})
	for _, outcome := range outcomes {
		if outcome.Status != archive.Archived {
			a.t.Fatalf("archive: %+v", outcome)
		}
	}
	return outcomes[0]
}

// ends runs the archiver, and checks the first view's status.
func (a archiving) ends(status archive.Status, request archive.Request) archive.Outcome {
	a.t.Helper()
	outcome := a.ask(handler.ActionArchive, request)[0]
	if outcome.Status != status {
		a.t.Fatalf("want %s, got %+v", status, outcome)
	}
	return outcome
}

func (a archiving) verify() []archive.Outcome {
	a.t.Helper()
	return a.ask(handler.ActionVerify, archive.Request{})
}

func (a archiving) tick() {
	a.t.Helper()
	if err := a.Tick(a.t.Context(), config.Archiver); err != nil {
		a.t.Fatal(err)
	}
}

func (a archiving) record() *job.Record[archive.State] {
	a.t.Helper()
	record, err := job.ReadRecord[archive.State](a.t.Context(), store.New(a.Cloud.Config("test"), a.Env.StateBucket()), "archiver")
	if err != nil {
		a.t.Fatal(err)
	}
	return record
}

func (a archiving) alerts() (bodies []string) {
	for _, message := range a.Cloud.Published() {
		bodies = append(bodies, message.Body)
	}
	return bodies
}

func (a archiving) caughtUp() bool {
	record := a.record()
	return record.Failures == 0 && record.Next.After(a.Now())
}

// logins adds logins with these ids, so many days ago.
func (a archiving) logins(days float64, ids ...int) {
	a.t.Helper()
	for _, id := range ids {
		a.exec("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE, USER_NAME) SELECT %d, %s, 'LOGIN', 'ANA'", id, a.ago(days))
	}
}

func (a archiving) mentions(texts []string, parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) }) {
			a.t.Errorf("no %q in %q", part, texts)
		}
	}
}

func TestArchiveWholeCatalogue(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "")
	for _, view := range a.Env.Archive.Views {
		columns, err := a.Session.Describe(t.Context(), view.From)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.Concat(view.Key, view.Changing) {
			if !slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == name }) {
				t.Errorf("the catalogue names %s.%s, which does not exist", view.Name, name)
			}
		}
		// A row with nothing set is the hardest to recognise again.
		a.exec("INSERT INTO %s (%s) VALUES (NULL)", view.From, columns[0].Name)
	}
	for run, added := range []int64{1, 0} {
		outcomes := a.ask(handler.ActionArchive, archive.Request{})
		if len(outcomes) != 42 {
			t.Fatalf("%d views", len(outcomes))
		}
		for _, o := range outcomes {
			if o.Status != archive.Archived || o.Counts != (archive.Counts{Added: added}) || len(o.Notes) > 0 {
				t.Errorf("run %d: %+v", run+1, o)
			}
		}
	}
}

func TestArchiveStopsWithoutItsLedger(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1)
	a.archive()
	a.exec("DROP TABLE FIRN.ARCHIVE.BATCHES")
	err := a.Invoke(t.Context(), config.Archiver, handler.Request{Action: "archive"}, &handler.Response{})
	a.mentions([]string{fmt.Sprint(err)}, "read the ledger")
}
