package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// auditing is an account in which rows are typed in, archived and asked about.
type auditing struct {
	*sandboxtest.Account
	t      *testing.T
	person *snowflake.Session
}

func newAuditing(t *testing.T, yaml string) auditing {
	t.Parallel()
	a := auditing{Account: sandboxtest.New(t, yaml), t: t}
	var err error
	if a.person, err = a.Connect(t.Context(), "firn:local:command"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.person.Close)
	return a
}

// insert adds rows, each the values of some columns, to a view of ACCOUNT_USAGE.
func (a auditing) insert(view, columns string, rows ...string) {
	a.t.Helper()
	a.Exec(fmt.Sprintf("INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.%s (%s) SELECT %s", view, columns, strings.Join(rows, " UNION ALL SELECT ")))
}

// access adds a row to ACCESS_HISTORY. Its JSON is what was named, read underneath, written, and changed by DDL.
func (a auditing) access(id, user, day string, json ...string) {
	a.t.Helper()
	columns := []string{"DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL"}[:len(json)]
	a.insert("ACCESS_HISTORY", "QUERY_ID, USER_NAME, QUERY_START_TIME, "+strings.Join(columns, ", "), fmt.Sprintf("'%s', '%s', '%s', %s", id, user, day,
		sqltext.List(json, func(text string) string { return "PARSE_JSON(NULLIF(" + sqltext.Literal(text) + ", ''))" })))
}

// accessed is an array with one element, which has only a name and columns.
func accessed(name string, columns ...string) string {
	return fmt.Sprintf(`[{"objectName": %q, "columns": [%s]}]`, name, sqltext.List(columns, func(c string) string { return fmt.Sprintf(`{"columnName": %q}`, c) }))
}

func (a auditing) archive() []audit.Finding {
	a.t.Helper()
	var response handler.Response
	if err := a.Invoke(a.t.Context(), config.Archiver, handler.Request{Action: handler.ActionArchive}, &response); err != nil {
		a.t.Fatal(err)
	}
	return response.Watch
}

func (a auditing) path(text string) (path config.Path) {
	a.t.Helper()
	if err := path.UnmarshalText([]byte(text)); err != nil {
		a.t.Fatal(err)
	}
	return path
}

func (a auditing) between(since, until string) audit.Options {
	a.t.Helper()
	period, err := lineage.ParsePeriod(since, until)
	if err != nil {
		a.t.Fatal(err)
	}
	return audit.Options{Period: period}
}

type audited struct {
	*audit.Answer
	t *testing.T
}

func (a auditing) ask(question audit.Question, options ...audit.Options) audited {
	a.t.Helper()
	answer, err := audit.Ask(a.t.Context(), lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}, question, append(options, audit.Options{})[0])
	if err != nil {
		a.t.Fatal(snowflake.Detail(err))
	}
	return audited{answer, a.t}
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
