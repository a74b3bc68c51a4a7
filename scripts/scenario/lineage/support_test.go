package lineage_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const lineageViews = "archive: {views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES]}\n"

// tracing is an account whose objects are all in the schema D.S, which its helpers leave out.
type tracing struct {
	*sandboxtest.Account
	person *snowflake.Session
}

func newTracing(t testing.TB, yaml string) tracing {
	t.Helper()
	account := sandboxtest.New(t, sandboxtest.Unsealed(yaml))
	return tracing{account, account.Command()}
}

func (a tracing) in(t testing.TB) tracing { return tracing{a.In(t), a.person} }

// accessRow is a row of ACCESS_HISTORY. What is empty is NULL, but the day is NULL only if it is "never".
type accessRow struct{ id, day, user, direct, base, modified, ddl string }

func (a tracing) record(rows ...accessRow) {
	a.T.Helper()
	values := sqltext.List(rows, func(r accessRow) string {
		if r.day == "" {
			r.day = "2026-02-20"
		}
		return "(" + sqltext.List([]string{r.id, r.day, r.user, r.direct, r.base, r.modified, r.ddl}, func(text string) string {
			if text == "" || text == "never" {
				return "NULL"
			}
			return sqltext.Literal(text)
		}) + ")"
	})
	a.Rows(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY
		(QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED, OBJECT_MODIFIED_BY_DDL)
		SELECT COLUMN1, COLUMN2::TIMESTAMP_LTZ, COLUMN3, PARSE_JSON(COLUMN4), PARSE_JSON(COLUMN5), PARSE_JSON(COLUMN6), PARSE_JSON(COLUMN7) FROM VALUES ` + values)
}

// copied is a statement that fills the column C of one table from that of another.
func copied(from, to, day string) accessRow {
	read := fmt.Sprintf(`[{"objectDomain":"Table","objectName":"D.S.%s","columns":[{"columnName":"C"}]}]`, from)
	source := fmt.Sprintf(`[{"objectDomain":"Table","objectName":"D.S.%s","columnName":"C"}]`, from)
	return accessRow{id: from + ">" + to + "@" + day, day: day, user: "ETL", direct: read, base: read, modified: fmt.Sprintf(
		`[{"objectDomain":"Table","objectName":"D.S.%s","columns":[{"columnName":"C","directSources":%s,"baseSources":%s}]}]`, to, source, source)}
}

func renamed(from, to, day string) accessRow {
	return accessRow{day: day, ddl: fmt.Sprintf(
		`{"objectDomain":"Table","objectName":"D.S.%s","operationType":"ALTER","properties":{"objectName":{"value":"D.S.%s"}}}`, from, to)}
}

func swapped(domain, one, other, day string) accessRow {
	return accessRow{id: "swap " + day, day: day, ddl: fmt.Sprintf(`{"objectDomain":%q,"objectName":%q,"objectId":0,"operationType":"ALTER",
		"properties":{"swapTargetDomain":{"value":%q},"swapTargetId":{"value":0},"swapTargetName":{"value":%q}}}`, domain, one, domain, other)}
}

// depend makes a view of a table, with no ids.
func (a tracing) depend(table, view string) {
	a.T.Helper()
	a.Rows(fmt.Sprintf(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.OBJECT_DEPENDENCIES
		(REFERENCED_DATABASE, REFERENCED_SCHEMA, REFERENCED_OBJECT_NAME, REFERENCING_DATABASE, REFERENCING_SCHEMA, REFERENCING_OBJECT_NAME)
		VALUES ('D', 'S', %s, 'D', 'S', %s)`, sqltext.Literal(table), sqltext.Literal(view)))
}

func (a tracing) tryArchive() (response handler.Response, err error) {
	err = a.Invoke(a.T.Context(), config.Archiver, handler.Request{Action: handler.ActionArchive}, &response)
	return response, err
}

func (a tracing) archive() {
	a.T.Helper()
	response, err := a.tryArchive()
	a.Must(err)
	if len(response.Problems) > 0 {
		a.T.Fatal(response.Problems)
	}
}

// ask reads "impact NAME" or "lineage NAME", then optionally "@SINCE..UNTIL". A NAME that starts with = is in full.
func (a tracing) ask(text string) *lineage.Answer {
	a.T.Helper()
	verb, rest, _ := strings.Cut(text, " ")
	name, period, _ := strings.Cut(rest, " @")
	if full, isFull := strings.CutPrefix(name, "="); isFull {
		name = full
	} else {
		name = "D.S." + name
	}
	question := lineage.Question{Direction: map[string]lineage.Direction{"impact": lineage.Downstream, "lineage": lineage.Upstream}[verb]}
	var err error
	question.Start, err = lineage.ParseRef(name)
	a.Must(err)
	since, until, _ := strings.Cut(period, "..")
	question.Period, err = ledger.ParsePeriod(since, until)
	a.Must(err)
	answer, err := lineage.Reader{Session: a.person, Env: a.Env, Now: a.Now()}.Ask(a.T.Context(), question)
	a.Must(err)
	return answer
}

func distancesOf(nodes []lineage.Node) string {
	return sqltext.List(nodes, func(n lineage.Node) string {
		return fmt.Sprintf("%s %d", strings.TrimPrefix(n.Name, "D.S."), n.Distance)
	})
}

// want checks the nodes of an answer, written as "NAME DISTANCE, …".
func (a tracing) want(question, nodes string) *lineage.Answer {
	a.T.Helper()
	answer := a.ask(question)
	if got := distancesOf(answer.Nodes); got != nodes {
		a.T.Errorf("%s\n got: %s\nwant: %s", question, got, nodes)
	}
	return answer
}

// wantReasons checks that an answer is incomplete for just these reasons, each given in part.
func (a tracing) wantReasons(answer *lineage.Answer, reasons ...string) {
	a.T.Helper()
	alike := len(answer.Incomplete) == len(reasons)
	for i := 0; alike && i < len(reasons); i++ {
		alike = strings.Contains(answer.Incomplete[i], reasons[i])
	}
	if !alike {
		a.T.Errorf("%s is incomplete for\n%q, want\n%q", answer.Name, answer.Incomplete, reasons)
	}
}
