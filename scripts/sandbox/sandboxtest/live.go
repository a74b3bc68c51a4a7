package sandboxtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
	"firn/scripts/sandbox/wire"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// liveAccount returns nil unless the tests are to run on a real account. The
// role is never one of the person's own, so that a test can touch only what it made.
func liveAccount() *snowflake.Options {
	account, host := sqltext.SplitAccount(os.Getenv("FIRN_LIVE_ACCOUNT"))
	if account == "" {
		return nil
	}
	return &snowflake.Options{
		Account: account, Host: host, Credential: snowflake.Connection(account, os.Getenv("FIRN_LIVE_CONNECTION")),
		Role: liveRole, Warehouse: "FIRN_LIVE_TESTS",
	}
}

// liveRole stands in for the role of every function.
const liveRole = "FIRN_LIVE_TESTS"

var executeAs = regexp.MustCompile(`\bEXECUTE AS ROLE "\w+"`)

// Wait moves the clock on. A real account keeps its own time, so there it takes that long.
func (a *Account) Wait(period time.Duration) {
	if a.live {
		time.Sleep(period)
	}
	a.Advance(period)
}

// SandboxOnly skips, on a real account, a test that needs roles, users or warehouses of its own.
func (a *Account) SandboxOnly() {
	a.T.Helper()
	if a.live {
		a.T.Skip("it needs more than a scratch database")
	}
}

// relay passes a test's statements on to a real account. They still go through
// the sandbox's endpoint, so faults and the statement log work as they do locally.
type relay struct {
	account snowflake.Options
	scratch *scratch
}

func newRelay(t testing.TB, account snowflake.Options, now func() time.Time) *relay {
	t.Helper()
	r := &relay{account: account}
	keeper, err := r.open(t.Context(), account)
	if err != nil {
		t.Fatalf("sign in to %s: %v", account.Account, err)
	}
	r.scratch = newScratch(keeper, now)
	t.Cleanup(func() {
		defer keeper.Close()
		if err := r.scratch.remove(context.WithoutCancel(t.Context())); err != nil {
			t.Errorf("drop the databases named %s…: %v", r.scratch.prefix, err)
		}
	})
	return r
}

func (r *relay) open(ctx context.Context, options snowflake.Options) (*snowflake.Session, error) {
	session, err := snowflake.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	if _, err := session.Exec(ctx, "USE SECONDARY ROLES NONE"); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (r *relay) backend(stages engine.Files) wire.Backend {
	r.scratch.files = stages
	return func(ctx context.Context, login engine.Login) (wire.Session, error) {
		options := r.account
		options.Parameters = login.Parameters
		options.Tag = login.Parameters["QUERY_TAG"]
		if db, err := sqltext.ParseIdent(login.DB); err == nil && r.scratch.has(db) {
			options.DB = sqltext.Ident(r.scratch.prefix) + db
			options.Schema, _ = sqltext.ParseIdent(login.Schema) // none, if it is empty
		}
		session, err := r.open(ctx, options)
		return relayed{session, r.scratch, login.Role}, r.scratch.restoreError(err)
	}
}

type relayed struct {
	*snowflake.Session
	scratch *scratch
	// role is the one that the client asked for.
	role string
}

// Statement types that make the driver add up a result's counts.
var changing = map[string]int{"INSERT": 0x3100, "UPDATE": 0x3200, "DELETE": 0x3300, "MERGE": 0x3400}

const selecting = 0x1000

func (s relayed) Execute(ctx context.Context, text string, binds ...dialect.Node) (engine.Result, error) {
	if accountWide(text) { // those of setup; a test that sends one is skipped
		text = "SELECT 'passed over' AS \"status\""
	}
	statement, err := s.scratch.prepare(ctx, executeAs.ReplaceAllString(text, "EXECUTE AS ROLE "+liveRole))
	if err != nil {
		return engine.Result{}, s.scratch.restoreError(err)
	}
	values := make([]any, len(binds))
	for i, bind := range binds {
		values[i] = s.value(bind)
	}
	table, err := s.Query(ctx, statement, values...)

	verb := firstWord(text)
	_, changes := changing[verb]
	result := engine.Result{
		Type: cmp.Or(changing[verb], selecting), Columns: table.Columns, Rows: table.Rows,
		UsedWarehouse: changes || verb == "COPY" || readsTable.MatchString(text),
	}
	for i, column := range result.Columns {
		if column.Type.Kind == sqltext.TimestampTZ { // the endpoint writes no offsets
			result.Columns[i].Type.Kind = sqltext.TimestampLTZ
		}
	}
	for _, row := range result.Rows {
		for i, cell := range row {
			switch text := cell.(type) {
			case json.RawMessage:
				row[i] = s.scratch.restore(string(text))
			case string:
				row[i] = s.scratch.restore(text)
				if result.Columns[i].Name == "USE_ROLE" {
					row[i] = strings.Replace(text, liveRole, s.role, 1)
				}
			}
		}
	}
	return result, s.scratch.restoreError(err)
}

func (s relayed) value(bind dialect.Node) any {
	if bind.Kind == dialect.String {
		return s.scratch.rename(bind.Text)
	}
	if whole, err := strconv.ParseInt(bind.Text, 10, 64); err == nil {
		return whole
	}
	if truth, err := strconv.ParseBool(bind.Text); err == nil {
		return truth
	}
	if bind.Is("NULL") {
		return nil
	}
	return bind.Text
}

// Abort makes Snowflake abort the open transaction, as an injected failure would have.
func (s relayed) Abort() { _, _ = s.Exec(context.Background(), "SELECT 1 / 0") }

func (s *scratch) restoreError(err error) error {
	if failure, ok := errors.AsType[*snowflake.Error](err); ok && failure.Code != 0 {
		return dialect.Errorf(int(failure.Code), failure.State, "%s", s.restore(failure.Message))
	}
	return err
}
