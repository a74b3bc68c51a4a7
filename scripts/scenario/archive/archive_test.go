package archive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// unsealed starts the settings of an archive that has no evidence.
const unsealed = "evidence: {seal: false}\n"

// archiving is an account with words for the archiver's scenarios.
type archiving struct{ *sandboxtest.Account }

func newArchiving(t testing.TB, settings string) archiving {
	return archiving{sandboxtest.New(t, settings)}
}

// archiveSchemas spells out the short names of the source's and the archive's schemas.
var archiveSchemas = strings.NewReplacer("SRC.", "SNOWFLAKE.ACCOUNT_USAGE.", "ARC.", "FIRN.ACCOUNT_USAGE.")

// change formats and runs a script, in which SRC. and ARC. stand for those schemas.
func (a archiving) change(script string, args ...any) {
	a.T.Helper()
	a.Exec(archiveSchemas.Replace(fmt.Sprintf(script, args...)))
}

// ago writes a moment before now, for SQL.
func (a archiving) ago(days float64) string {
	return sqltext.Literal(a.Now().Add(-time.Duration(days * float64(config.Day))))
}

func (a archiving) ask(action string, request archive.Request) []archive.Outcome {
	a.T.Helper()
	var response handler.Response
	a.Call(config.Archiver, handler.Request{Action: action, Request: request}, &response)
	return response.Views
}

// archive runs the archiver, and returns the first view's outcome. All must be archived.
func (a archiving) archive() archive.Outcome {
	a.T.Helper()
	outcomes := a.ask(handler.ActionArchive, archive.Request{})
	for _, outcome := range outcomes {
		if outcome.Status != archive.Archived {
			a.T.Fatalf("archive: %+v", outcome)
		}
	}
	return outcomes[0]
}

// ends runs the archiver, and checks the first view's status.
func (a archiving) ends(status archive.Status, request archive.Request) archive.Outcome {
	a.T.Helper()
	outcome := a.ask(handler.ActionArchive, request)[0]
	if outcome.Status != status {
		a.T.Fatalf("want %s, got %+v", status, outcome)
	}
	return outcome
}

func (a archiving) verify() []archive.Outcome {
	a.T.Helper()
	return a.ask(handler.ActionVerify, archive.Request{})
}

func (a archiving) record() *job.Record[archive.State] {
	a.T.Helper()
	record, err := job.ReadRecord[archive.State](a.T.Context(), a.State(), "archiver")
	a.Must(err)
	return record
}

func (a archiving) caughtUp() bool {
	record := a.record()
	return record.Failures == 0 && record.Next.After(a.Now())
}

// logins adds logins with these ids, so many days ago.
func (a archiving) logins(days float64, ids ...int) {
	a.T.Helper()
	for _, id := range ids {
		a.change("INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE, USER_NAME) SELECT %d, %s, 'LOGIN', 'ANA'", id, a.ago(days))
	}
}

func (a archiving) mentions(texts []string, parts ...string) {
	a.T.Helper()
	for _, part := range parts {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) }) {
			a.T.Errorf("no %q in %q", part, texts)
		}
	}
}

func TestArchiveWholeCatalogue(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "")
	for _, view := range a.Env.Archive.Views {
		columns, err := a.Session.Describe(t.Context(), view.From)
		a.Must(err)
		for _, name := range slices.Concat(view.Key, view.Changing) {
			if !slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == name }) {
				t.Errorf("the catalogue names %s.%s, which does not exist", view.Name, name)
			}
		}
		// A row with nothing set is the hardest to recognise again.
		a.change("INSERT INTO %s (%s) VALUES (NULL)", view.From, columns[0].Name)
	}
	var core []sqltext.Ident
	for _, view := range a.Env.Archive.Views[:42] {
		core = append(core, view.Name)
	}
	for run, added := range []int64{1, 0} {
		outcomes := a.ask(handler.ActionArchive, archive.Request{Views: [][]sqltext.Ident{nil, core}[run]})
		a.Equal(len(outcomes), []int{186, 42}[run])
		for _, o := range outcomes {
			if o.Status != archive.Archived || o.Counts != (ledger.Counts{Added: added}) || len(o.Notes) > 0 {
				t.Errorf("run %d: %+v", run+1, o)
			}
		}
	}
}

func TestAnUnsealedArchiveStopsWithoutItsLedger(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, unsealed+"archive: {views: [LOGIN_HISTORY]}")
	a.logins(1, 1)
	a.archive()
	a.change("DROP TABLE FIRN.ARCHIVE.BATCHES")
	err := a.Invoke(t.Context(), config.Archiver, handler.Request{Action: "archive"}, &handler.Response{})
	a.mentions([]string{fmt.Sprint(err)}, "read the ledger")
}
