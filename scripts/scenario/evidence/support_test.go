package evidence_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/erase"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// views has one of each kind. The source forgets after 60 days.
const views = `
watch: []
archive:
  source: SRC.PUBLIC
  parallel: 1
  views:
    - {name: EVENTS, kind: event, time: HAPPENED, key: [ID], changing: [STATE], retention: 60d}
    - {name: USAGE, kind: bucket, time: HOUR_START, key: [SERVICE], retention: 60d}
    - {name: THINGS, kind: state, key: [NAME]}
`

const sources = `
	CREATE DATABASE SRC;
	CREATE TABLE SRC.PUBLIC.EVENTS (
	  ID NUMBER(38,0), HAPPENED TIMESTAMP_LTZ, NOTE VARCHAR, STATE VARCHAR, CODE NUMBER(38,0),
	  RATIO FLOAT, BIG NUMBER(38,0), FINE NUMBER(38,20), DOC VARIANT);
	CREATE TABLE SRC.PUBLIC.USAGE (HOUR_START TIMESTAMP_LTZ, SERVICE VARCHAR, CREDITS NUMBER(38,9));
	CREATE TABLE SRC.PUBLIC.THINGS (NAME VARCHAR, SIZE NUMBER(38,0), COMMENT VARCHAR)`

const (
	events  = "FIRN.ACCOUNT_USAGE.EVENTS"
	usage   = "FIRN.ACCOUNT_USAGE.USAGE"
	things  = "FIRN.ACCOUNT_USAGE.THINGS"
	batches = "FIRN.ARCHIVE.BATCHES"
)

// sealing is an account with words for the evidence.
type sealing struct{ *sandboxtest.Account }

// newSealing takes more keys of archive, indented, and then any others.
func newSealing(t testing.TB, more string) sealing {
	t.Helper()
	s := sealing{sandboxtest.New(t, "archive: {views: []}")}
	s.SandboxOnly()
	s.Exec(sources)
	s.Reconfigure(views + more)
	return s
}

func (s sealing) change(script string, args ...any) {
	s.T.Helper()
	s.Exec(fmt.Sprintf(script, args...))
}

func (s sealing) ago(days int) string {
	return sqltext.Literal(s.Now().Add(-time.Duration(days) * config.Day))
}

// happen adds events with these ids to the source, so many days ago.
func (s sealing) happen(days int, ids ...int) {
	s.T.Helper()
	for _, id := range ids {
		s.change("INSERT INTO SRC.PUBLIC.EVENTS (ID, HAPPENED, NOTE) SELECT %d, %s, 'note %d'", id, s.ago(days), id)
	}
}

// night lets some days pass, in which the source forgets, and plays Scheduler until the archiver has nothing left to do.
func (s sealing) night(days int) {
	s.T.Helper()
	s.Advance(time.Duration(days) * config.Day)
	s.change("DELETE FROM SRC.PUBLIC.EVENTS WHERE HAPPENED < %s; DELETE FROM SRC.PUBLIC.USAGE WHERE HOUR_START < %s", s.ago(60), s.ago(60))
	s.TickAfter(0, config.Archiver)
	s.settle()
}

func (s sealing) settle() {
	s.T.Helper()
	for range 6 {
		if record := s.record(); record.Owed.IsZero() && record.Next.After(s.Now()) {
			return
		}
		s.TickAfter(25*time.Minute, config.Archiver)
	}
	s.T.Fatalf("the archiver does not come to rest: %+v", s.record())
}

func (s sealing) record() *job.Record[archive.State] {
	s.T.Helper()
	record, err := job.ReadRecord[archive.State](s.T.Context(), s.State(), "archiver")
	s.Must(err)
	return record
}

// standing returns the titles of the archiver's problems.
func (s sealing) standing() (titles []string) {
	s.T.Helper()
	for _, problem := range s.record().Problems {
		if problem.Standing() {
			titles = append(titles, problem.Title)
		}
	}
	return slices.Sorted(slices.Values(titles))
}

// expectTampered checks that the only problems are that these tables differ from their evidence.
func (s sealing) expectTampered(tables ...string) {
	s.T.Helper()
	var want []string
	for _, table := range slices.Sorted(slices.Values(tables)) {
		want = append(want, table+" differs from its evidence")
	}
	s.Equal(s.standing(), want)
}

func (s sealing) ask(action string, request archive.Request) (response handler.Response) {
	s.T.Helper()
	s.Call(config.Archiver, handler.Request{Action: action, Request: request}, &response)
	return response
}

// verify returns a line for each difference from the evidence.
func (s sealing) verify() (found []string) {
	s.T.Helper()
	for _, o := range s.ask(handler.ActionVerify, archive.Request{}).Views {
		if o.Incomplete() || o.Tampered != nil && o.Status != archive.Differs {
			s.T.Errorf("verify: %+v", o)
		}
		for _, difference := range o.Tampered {
			found = append(found, o.View.Display()+" "+difference.String())
		}
	}
	return found
}

func (s sealing) repair() {
	s.T.Helper()
	for _, o := range s.ask(handler.ActionVerify, archive.Request{Repair: true}).Views {
		if o.Status != archive.Verified {
			s.T.Errorf("repair: %+v", o)
		}
	}
}

// erase reports whether a value was erased from EVENTS.
func (s sealing) erase(id, value string) bool {
	receipt, err := erase.Erasure{
		Env: s.Env, Request: erasure.Request{ID: id, Values: []string{value}, In: []string{"EVENTS"}, Apply: true},
		Reason: "request " + id, AskedBy: "the test", Invoke: s.Invoke,
	}.Apply(s.T.Context())
	return err == nil && receipt.Complete
}

// snapshot returns every cell of a table, by column name, in the order of the rows' text.
func (s sealing) snapshot(table string) (rows []string) {
	s.T.Helper()
	result, err := s.Session.Query(s.T.Context(), "SELECT * FROM "+table)
	s.Must(err)
	for _, cells := range sandboxtest.Cells(result) {
		named := map[string]string{}
		for i, cell := range cells {
			if cell != "NULL" {
				named[string(result.Columns[i].Name)] = cell
			}
		}
		rows = append(rows, fmt.Sprint(named))
	}
	return slices.Sorted(slices.Values(rows))
}

// incomplete returns why an answer from EVENTS about a day may be wrong.
func (s sealing) incomplete(daysAgo int) (reasons []string) {
	s.T.Helper()
	holdings, err := ledger.Of(s.Env).Holdings(s.T.Context(), s.Command(), s.Now())
	s.Must(err)
	view, _ := s.Env.Archive.View("EVENTS")
	day := s.Now().Add(-time.Duration(daysAgo) * config.Day)
	for _, reason := range holdings.Reasons(view, ledger.Period{Since: day, Until: day.Add(time.Hour)}) {
		if reason.Cause == ledger.Tampered {
			reasons = append(reasons, reason.Text)
		}
	}
	return reasons
}

func (s sealing) bucket() chain.Bucket { return chain.Open(s.Cloud.Config("person"), s.Env) }

func (s sealing) export(since, until time.Time) string {
	s.T.Helper()
	path := s.T.TempDir()
	folder, err := os.OpenRoot(path)
	s.Must(err)
	defer folder.Close()
	_, err = s.bucket().Export(s.T.Context(), folder, since, until, func(int, int) {})
	s.Must(err)
	return path
}

func (s sealing) faultsOf(folder string) []string {
	s.T.Helper()
	checked, err := chain.CheckExport(s.T.Context(), os.DirFS(folder))
	s.Must(err)
	return checked.Faults
}

// sealed returns the text of all the evidence. It checks that this is whole, and that the buckets hold nothing else.
func (s sealing) sealed() string {
	s.T.Helper()
	folder := s.export(time.Time{}, time.Time{})
	s.Equal(s.faultsOf(folder), []string{})
	texts := readFolder(s.T, folder)
	delete(texts, "export.json")
	s.Equal(s.Keys(s.bucket().Store, ""), slices.Sorted(maps.Keys(texts)))
	s.Equal(s.Keys(s.State(), config.EvidenceState+"journal/"), []string(nil))
	return strings.Join(slices.Collect(maps.Values(texts)), "\n")
}

// readFolder returns each file's text, unpacked.
func readFolder(t testing.TB, path string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	folder := os.DirFS(path)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		var content io.Reader = file
		if strings.HasSuffix(name, ".gz") {
			if content, err = gzip.NewReader(file); err != nil {
				return err
			}
		}
		text, err := io.ReadAll(content)
		texts[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func (s sealing) expectIn(text string, want bool, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != want {
			s.T.Errorf("whether %q is there: got %t in %.3000s", part, !want, text)
		}
	}
}

func (s sealing) allowUnloading(allowed bool) {
	s.T.Helper()
	s.change("ALTER STORAGE INTEGRATION FIRN_S3 SET ENABLED = %t", allowed)
}
