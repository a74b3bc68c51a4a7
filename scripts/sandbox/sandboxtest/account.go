// Package sandboxtest gives a test a sandbox of its own, with a clock that it sets.
package sandboxtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"firn/scripts/sandbox"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Start is where the clock starts: noon on a Monday.
var Start = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// Queues are shared by the whole process, so each sandbox has its own names.
var sandboxes atomic.Int64

// Account is a sandbox whose helpers fail the test on an error.
type Account struct {
	*sandbox.Sandbox
	// Session is a person's, and may do anything.
	Session *snowflake.Session
	// T is the test that hears of failures.
	T testing.TB

	*setting
}

// setting is what an account shares with its copies for subtests.
type setting struct {
	prefix string
	live   bool
	// checked counts the AWS calls that have been held to their policy.
	checked int

	mu   sync.Mutex
	now  time.Time
	seen map[config.Function]int
}

// New starts a sandbox for a firn.yaml, and stops it when the test ends.
// Under `make test-live` its statements run on a real account.
func New(t testing.TB, yaml string) *Account {
	t.Helper()
	return start(t, yaml, liveAccount())
}

func start(t testing.TB, yaml string, account *snowflake.Options) *Account {
	t.Helper()
	a := &Account{T: t, setting: &setting{prefix: fmt.Sprintf("test%d", sandboxes.Add(1)), now: Start, seen: map[config.Function]int{}}}
	options := sandbox.Options{Now: a.Now}
	if _, measures := t.(*testing.B); !measures {
		options.Threads = 1 // tests already run side by side, and on a few rows more threads only wait for each other
	}
	a.live = account != nil
	if a.live {
		options.Backend = newRelay(t, *account, a.Now).backend
	}
	var err error
	a.Sandbox, err = sandbox.Open(t.Context(), a.parse(yaml), options)
	a.Must(err)
	t.Cleanup(func() {
		a.checkCalls()
		a.Must(a.Close())
	})
	a.Session, err = a.Connect(t.Context(), "test")
	a.Must(err)
	t.Cleanup(a.Session.Close)
	return a
}

// Unsealed turns sealing off in a firn.yaml that says nothing of it. It is for tests that edit the archive's
// tables, or that are about what reads them.
func Unsealed(yaml string) string {
	if strings.Contains(yaml, "evidence:") {
		return yaml
	}
	return yaml + "\nevidence: {seal: false}"
}

// In returns the same account, reporting to a subtest.
func (a *Account) In(t testing.TB) *Account {
	sub := *a
	sub.T = t
	return &sub
}

// Reconfigure deploys another firn.yaml.
func (a *Account) Reconfigure(yaml string) {
	a.T.Helper()
	a.checkCalls()
	a.Must(a.Configure(a.T.Context(), a.parse(yaml)))
}

func (a *Account) parse(yaml string) *config.Env {
	a.T.Helper()
	file, err := config.Parse("firn.yaml", []byte(yaml), catalogue.Views())
	a.Must(err)
	env := file.Envs[0]
	env.AWS.Prefix = a.prefix
	env.Evidence.Seal = env.Evidence.Seal && !a.live // a real account cannot unload to the sandbox's S3
	return env
}

// Now reads the clock, which stands still between calls of SetNow and Advance.
func (a *Account) Now() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.now
}

// SetNow sets the clock.
func (a *Account) SetNow(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.now = now.UTC()
}

// Advance moves the clock on.
func (a *Account) Advance(by time.Duration) { a.SetNow(a.Now().Add(by)) }

// Exec runs statements separated by semicolons.
func (a *Account) Exec(script string) {
	a.T.Helper()
	for _, statement := range sqltext.SplitScript(script) {
		a.Rows(statement)
	}
}

// Rows runs a statement and returns its cells as text: NULL for NULL, and
// timestamps in RFC 3339.
func (a *Account) Rows(statement string) [][]string {
	a.T.Helper()
	if a.live && accountWide(statement) {
		a.SandboxOnly()
	}
	table, err := a.Session.Query(a.T.Context(), statement)
	if err != nil {
		a.T.Fatalf("%.2000s\n%s", statement, snowflake.Detail(err))
	}
	return Cells(table)
}

// Cells writes a result as Rows does.
func Cells(table snowflake.Table) (rows [][]string) {
	for _, row := range table.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			switch v := value.(type) {
			case nil:
				cells[i] = "NULL"
			case time.Time:
				cells[i] = v.Format(time.RFC3339Nano)
			case json.RawMessage:
				cells[i] = string(v)
			default:
				cells[i] = fmt.Sprint(v)
			}
		}
		rows = append(rows, cells)
	}
	return rows
}

// Text runs a query that gives one cell.
func (a *Account) Text(query string) string {
	a.T.Helper()
	rows := a.Rows(query)
	if len(rows) != 1 || len(rows[0]) != 1 {
		a.T.Fatalf("%s\ngave %q, not one cell", query, rows)
	}
	return rows[0][0]
}

// Int runs a query that gives one whole number.
func (a *Account) Int(query string) int {
	a.T.Helper()
	number, err := strconv.Atoi(a.Text(query))
	a.Must(err)
	return number
}

// Sent returns the statements that a function sent since the last call.
func (a *Account) Sent(function config.Function) []wire.Statement {
	all := slices.DeleteFunc(a.Snowflake.Statements(), func(s wire.Statement) bool { return !a.sentBy(function, s) })
	a.mu.Lock()
	defer a.mu.Unlock()
	recent := all[a.seen[function]:]
	a.seen[function] = len(all)
	return recent
}

// FailNth applies a fault to a function's nth statement from now, counted from 1.
// It replaces any earlier interception.
func (a *Account) FailNth(function config.Function, n int, fault wire.Fault) (fired func() bool) {
	var count atomic.Int64
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if a.sentBy(function, statement) && count.Add(1) == int64(n) {
			return fault
		}
		return wire.Fault{}
	})
	return func() bool { return count.Load() >= int64(n) }
}

func (a *Account) sentBy(function config.Function, statement wire.Statement) bool {
	return statement.Role == a.Env.Role(function).Display()
}
