package report

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/scripts/health"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const shopConfig = `
archive: {views: [LOGIN_HISTORY, ACCESS_HISTORY, OBJECT_DEPENDENCIES, TAG_REFERENCES, POLICY_REFERENCES, SCHEMATA, TABLES, COLUMNS]}
checks:
  - table: SHOP.PUBLIC.*
    rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]
loads: [{name: web, table: EVENTS, columns: {price: number}}]
`

// account is a sandbox whose reports are read with the operator's role.
type account struct {
	*sandboxtest.Account
	reader *snowflake.Session
}

// mostStatements is the most that a report may send, however large the account.
const mostStatements = 35

const readerTag = "firn:local:command"

// newAccount seals only if the settings have the key evidence.
func newAccount(t testing.TB, yaml string) *account {
	a := &account{Account: sandboxtest.New(t, sandboxtest.Unsealed(yaml))}
	a.SandboxOnly()
	a.signIn()
	return a
}

func (a *account) reconfigure(yaml string) { a.Reconfigure(sandboxtest.Unsealed(yaml)) }

func (a *account) signIn() {
	session, err := a.Connect(a.T.Context(), readerTag)
	a.Must(err)
	a.T.Cleanup(session.Close)
	_, err = session.Exec(a.T.Context(), "USE ROLE "+a.Env.OperatorRole().String())
	a.Must(err)
	a.reader = session
}

// newShop is an account in which all is well, once its jobs have run.
func newShop(t testing.TB) *account { return newShopWith(t, shopConfig) }

func newShopWith(t testing.TB, yaml string) *account {
	a := newAccount(t, yaml)
	a.Exec("CREATE DATABASE SHOP; CREATE TABLE SHOP.PUBLIC.ORDERS AS SELECT 1 AS ID")
	a.flow("SHOP.PUBLIC.ORDERS", "ID", "SHOP.MARTS.REVENUE", "ID")
	a.Drop("web/1.json", `{"price":1}`)
	return a
}

func (a *account) run() {
	a.T.Helper()
	a.Notify()
	a.TickAfter(0)
}

// flow records a statement that copied one column to another.
func (a *account) flow(source, from, target, to string) {
	object := func(name string) string { return "'objectDomain', 'Table', 'objectName', " + sqltext.Literal(name) }
	read := fmt.Sprintf("[OBJECT_CONSTRUCT(%s, 'columns', [OBJECT_CONSTRUCT('columnName', %s)])]", object(source), sqltext.Literal(from))
	sources := fmt.Sprintf("[OBJECT_CONSTRUCT(%s, 'columnName', %s)]", object(source), sqltext.Literal(from))
	a.Rows(sqltext.Fill(`
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.ACCESS_HISTORY
		  (QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED)
		SELECT UUID_STRING(), DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 'DBT', {read}, {read}, [OBJECT_CONSTRUCT(
		  {target}, 'columns', [OBJECT_CONSTRUCT('columnName', {column}, 'directSources', {sources}, 'baseSources', {sources})])]`,
		sqltext.Parts{"read": read, "target": object(target), "column": sqltext.Literal(to), "sources": sources}))
}

// tag sets the tag PII on a column of a table in SHOP.PUBLIC.
func (a *account) tag(table, column, value string) {
	a.Rows(fmt.Sprintf(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.TAG_REFERENCES (TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, DOMAIN, COLUMN_NAME)
		VALUES ('SHOP', 'GOVERNANCE', 'PII', %s, 'SHOP', 'PUBLIC', %s, 'COLUMN', %s)`, sqltext.Literal(value), sqltext.Literal(table), sqltext.Literal(column)))
}

func (a *account) source() Source {
	return Source{
		Reader:   lineage.Reader{Session: a.reader, Env: a.Env, Now: a.Now()},
		Progress: func(string, int, int) {},
		Status: func(ctx context.Context) (health.Status, error) {
			return health.Read(ctx, a.Env, a.State(), a.Now())
		},
	}
}

func (a *account) report() *Report { return a.gather(a.source()) }

func (a *account) gather(source Source) *Report {
	a.T.Helper()
	r, err := Gather(a.T.Context(), source)
	a.Must(err)
	return r
}

func (a *account) page(r *Report) string {
	a.T.Helper()
	page, err := r.HTML()
	a.Must(err)
	return string(page)
}

// statements lists what the report's sessions have sent.
func (a *account) statements() (sent []string) {
	for _, statement := range a.Snowflake.Statements() {
		if statement.Tag == readerTag {
			sent = append(sent, statement.SQL)
		}
	}
	return sent
}

// verdicts writes each part's state, as in "archive=ok checks=attention".
func verdicts(r *Report) string {
	var all []string
	for _, part := range r.Parts {
		all = append(all, part.Name+"="+part.State.String())
	}
	return strings.Join(all, " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func expectIn(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %.600q", want, text)
		}
	}
}

func daysAgo(a *account, n int) time.Time { return a.Now().Add(-time.Duration(n) * config.Day) }

// hostile would run a script, ask for a file or end an element, if any part of the page took it for markup.
const hostile = `</script><img src=//x.invalid/a onerror=alert(1)>'&amp;<!--{{.}}` + "`${alert(2)}`\u2028東"

// newTroubledShop has a failing check, tagged data that has spread, quarantined records and unmapped
// values. A table, a column, a tag's value and a file have the hostile name.
func newTroubledShop(t testing.TB) *account {
	a := newShop(t)
	odd := "SHOP.PUBLIC." + sqltext.Ident(hostile).String()
	a.Rows("CREATE TABLE " + odd + " AS SELECT 1 AS ID")
	a.flow(odd, hostile, "SHOP.PUBLIC.ORDERS", "NOTE")
	a.tag(hostile, hostile, hostile)
	a.run()
	a.Advance(time.Hour)
	a.Rows("INSERT INTO " + odd + " VALUES (NULL)")
	a.Drop("web/"+hostile, `{"price":"SECRET-1"}`+"\n"+`{"card":SECRET-2}`+"\n"+`{"cardholder":SECRET-3}`+"\n"+`{"price":"SECRET-4","note":"SECRET-5"}`)
	a.run()
	return a
}
