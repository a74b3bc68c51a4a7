package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// auditing is an account in which rows are typed in, archived and asked about.
type auditing struct {
	*sandboxtest.Account
	person *snowflake.Session
}

func newAuditing(t *testing.T, yaml string) auditing {
	t.Parallel()
	account := sandboxtest.New(t, sandboxtest.Unsealed(yaml))
	return auditing{account, account.Command()}
}

// insert adds rows, each the values of some columns, to a view of ACCOUNT_USAGE.
func (a auditing) insert(view, columns string, rows ...string) {
	a.T.Helper()
	a.Exec(fmt.Sprintf("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.%s (%s) SELECT %s", view, columns, strings.Join(rows, " UNION ALL SELECT ")))
}

// access adds a row to ACCESS_HISTORY. Its JSON is what was named, read underneath, written, and changed by DDL.
func (a auditing) access(id, user, day string, json ...string) {
	a.T.Helper()
	columns := []string{"DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL"}[:len(json)]
	a.insert("ACCESS_HISTORY", "QUERY_ID, USER_NAME, QUERY_START_TIME, "+strings.Join(columns, ", "), fmt.Sprintf("'%s', '%s', '%s', %s", id, user, day,
		sqltext.List(json, func(text string) string { return "PARSE_JSON(NULLIF(" + sqltext.Literal(text) + ", ''))" })))
}

// accessed is an array with one element, which has only a name and columns.
func accessed(name string, columns ...string) string {
	return fmt.Sprintf(`[{"objectName": %q, "columns": [%s]}]`, name, sqltext.List(columns, func(c string) string { return fmt.Sprintf(`{"columnName": %q}`, c) }))
}

// update changes rows of a view of ACCOUNT_USAGE in place, as Snowflake does.
func (a auditing) update(view, change string) {
	a.T.Helper()
	a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE." + view + " SET " + change)
}

// archiveOn runs the archiver at its usual hour of a day.
func (a auditing) archiveOn(day string) {
	a.T.Helper()
	moment, err := time.Parse(time.DateOnly, day)
	a.Must(err)
	a.SetNow(moment.Add(time.Hour))
	a.archive()
}

func (a auditing) archive() []audit.Finding {
	a.T.Helper()
	var response handler.Response
	a.Call(config.Archiver, handler.Request{Action: handler.ActionArchive}, &response)
	return response.Watch
}

func (a auditing) path(text string) (path config.Path) {
	a.T.Helper()
	a.Must(path.UnmarshalText([]byte(text)))
	return path
}

func (a auditing) between(since, until string) audit.Options {
	a.T.Helper()
	period, err := ledger.ParsePeriod(since, until)
	a.Must(err)
	return audit.Options{Period: period}
}

type audited struct {
	*audit.Answer
	t testing.TB
}

func (a auditing) ask(question audit.Question, options ...audit.Options) audited {
	a.T.Helper()
	answer, err := audit.Ask(a.T.Context(), lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}, question, append(options, audit.Options{})[0])
	a.Must(err)
	return audited{answer, a.T}
}

// has compares some columns of a section, in order. A row's cells are joined by a bar.
func (a audited) has(name, columns string, want ...string) audited {
	a.t.Helper()
	section := a.Sections[slices.IndexFunc(a.Sections, func(s audit.Section) bool { return s.Name == name })]
	var got []string
	for _, row := range sandboxtest.Cells(section.Table) {
		var cells []string
		for column := range strings.FieldsSeq(columns) {
			cells = append(cells, strings.TrimSuffix(row[slices.Index(section.Header(), column)], "T00:00:00Z"))
		}
		got = append(got, strings.Join(cells, "|"))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		a.t.Errorf("%s %s, %s (-want +got):\n%s", a.Question, a.Subject, name, diff)
	}
	return a
}

// doubts wants a reason with each of the texts. With none, it wants a complete answer.
func (a audited) doubts(texts ...string) {
	a.t.Helper()
	all := strings.Join(a.Incomplete, "\n")
	if len(texts) == 0 && all != "" || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		a.t.Errorf("%s %s is incomplete for\n%s\nwant %q", a.Question, a.Subject, all, texts)
	}
}
