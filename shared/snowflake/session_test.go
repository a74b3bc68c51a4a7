package snowflake_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func connect(t *testing.T, a *sandboxtest.Account) *snowflake.Session {
	t.Helper()
	session, err := a.Connect(t.Context(), "firn:test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

func failOn(a *sandboxtest.Account, prefix string, fault wire.Fault) {
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if strings.HasPrefix(statement.SQL, prefix) {
			return fault
		}
		return wire.Fault{}
	})
}

func TestAnyTextStaysText(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	pieces := []string{`'`, `"`, `\`, "\n", "\r", "\t", "\x00", "?", "$$", "--", "/*", ";", "^", "é", "😀", "a", "B", "0", "x41", " "}
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		text := ""
		for range 1 + random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		name := sqltext.Ident("c" + strings.ReplaceAll(text, "\x00", ""))
		got, err := snowflake.One(t.Context(), a.Session, func(row snowflake.Row) [2]string {
			return [2]string{row.Text(string(name)), row.Text("BOUND")}
		}, "SELECT "+sqltext.Literal(text)+" AS "+name.String()+", ? AS BOUND", text)
		if err != nil || got != [2]string{text, text} {
			t.Fatalf("%q came back as %q, %v", text, got, err)
		}
	}
}

func TestValuesKeepEveryDigit(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	moment, float := time.Date(9999, 12, 31, 23, 59, 59, 123456000, time.FixedZone("", 3600)), 0.1234567890123456
	err := a.Session.Each(t.Context(), func(row snowflake.Row) error {
		if row.Float("F") != float || row.Float("G") != float || !row.Time("T").Equal(moment) || !row.Time("U").Equal(moment) || row.Int("N") != 18260702004593907 {
			t.Errorf("got %s %s %s %s %s", row.Text("F"), row.Text("G"), row.Text("T"), row.Text("U"), row.Text("N"))
		}
		row.Int("ABSENT")
		return nil
	}, "SELECT ?::FLOAT AS F, "+sqltext.Literal(float)+" AS G, ?::TIMESTAMP_LTZ AS T, "+sqltext.Literal(moment)+" AS U, ? AS N", float, moment, int64(18260702004593907))
	if err == nil || !strings.Contains(err.Error(), "ABSENT") {
		t.Errorf("reading an absent column gave %v", err)
	}
}

func TestErrorsAreClassedAndQuoteNoData(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	_, err := a.Session.Exec(t.Context(), "SELECT 'hunter2'::INT")
	failure, _ := errors.AsType[*snowflake.Error](err)
	if failure == nil || failure.QueryID == "" || !strings.Contains(err.Error(), failure.QueryID) || snowflake.Retryable(err) {
		t.Fatalf("got %v", err)
	}
	if strings.Contains(err.Error(), "hunter2") || !strings.Contains(snowflake.Detail(err), "hunter2") {
		t.Errorf("the value belongs in the detail alone: %v", err)
	}
	failOn(a, "SELECT", wire.Fault{Before: wire.Timeout})
	if _, err := a.Session.Exec(t.Context(), "SELECT 1"); !snowflake.Retryable(err) || !a.Session.Usable() {
		t.Errorf("a timeout gave %v", err)
	}
}

func TestStatementsCarryTheirTag(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	if _, err := connect(t, a).Exec(snowflake.WithItem(t.Context(), "web"), "SELECT 1"); err != nil {
		t.Fatal(err)
	}
	if sent := a.Snowflake.Statements(); sent[len(sent)-1].Tag != "firn:test:web" {
		t.Errorf("got %+v", sent[len(sent)-1])
	}
}

func TestSnowflakeEndsAStatementAtTheDeadline(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T AS SELECT 1 AS N; BEGIN; UPDATE T SET N = 2")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	session, err := a.Connect(ctx, "test")
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	// Not under ctx: this is the client that has died, and cancels nothing.
	if _, err := session.Exec(t.Context(), "UPDATE T SET N = 3"); !snowflake.Is(err, snowflake.CodeLockTimeout, snowflake.CodeTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestFailedTransactionLeavesNothing(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T (N INT)")
	for _, test := range []struct {
		statement             string
		fault                 wire.Fault
		rows                  int
		usable, commitUnknown bool
	}{
		{"BEGIN", wire.Fault{After: wire.Internal}, 0, true, false},
		{"SELECT 2", wire.Fault{Before: wire.Internal}, 0, true, false},
		{"COMMIT", wire.Fault{Before: wire.Internal}, 0, false, true},
		{"COMMIT", wire.Fault{After: wire.Internal}, 1, false, true},
	} {
		session := connect(t, a)
		failOn(a, test.statement, test.fault)
		err := session.Transact(t.Context(), func() error {
			_, first := session.Exec(t.Context(), "INSERT INTO T VALUES (1)")
			_, second := session.Exec(t.Context(), "SELECT 2")
			return errors.Join(first, second)
		})
		if rows := a.Int("SELECT COUNT(*) FROM T"); err == nil || rows != test.rows || session.Usable() != test.usable || session.CommitUnknown() != test.commitUnknown {
			t.Errorf("%+v: %d rows, usable %t, unknown %t, %v", test, rows, session.Usable(), session.CommitUnknown(), err)
		}
	}
}

func TestNothingFollowsAStatementThatGotNoAnswer(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	session := connect(t, a)
	ctx, cancel := context.WithCancel(t.Context())
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if statement.SQL != "SELECT 1" {
			return wire.Fault{}
		}
		cancel()
		return wire.Fault{Delay: time.Hour}
	})
	err := session.Transact(ctx, func() error {
		_, err := session.Exec(ctx, "SELECT 1")
		return err
	})
	sent := a.Snowflake.Statements()
	if !errors.Is(err, context.Canceled) || !snowflake.Retryable(err) || session.Usable() || sent[len(sent)-1].SQL != "SELECT 1" {
		t.Errorf("got %v, then sent %+v", err, sent[len(sent)-1])
	}
}

func TestMigrationsResumeAndLetAnOlderReleaseRun(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	session := connect(t, a)
	newer := snowflake.Migrations{Schema: a.Env.Schema("PUBLIC"), Component: "test", Steps: [][]string{
		{"CREATE TABLE IF NOT EXISTS T (A INT)"},
		{"ALTER TABLE T ADD COLUMN IF NOT EXISTS B INT", "CREATE TABLE IF NOT EXISTS U (A INT)"},
	}}
	older := newer
	older.Steps = newer.Steps[:1]

	failOn(a, "CREATE TABLE IF NOT EXISTS U", wire.Fault{Before: wire.Internal})
	if err := session.Migrate(t.Context(), newer); err == nil || a.Int("SELECT MAX(VERSION) FROM _MIGRATIONS") != 1 {
		t.Fatalf("the failed step gave %v", err)
	}
	a.Snowflake.Intercept(nil)
	if err := session.Migrate(t.Context(), newer); err != nil {
		t.Fatal(err)
	}
	a.Exec("SELECT B FROM T, U")

	before := len(a.Snowflake.Statements())
	if err := errors.Join(session.Migrate(t.Context(), newer), session.Migrate(t.Context(), older)); err != nil || len(a.Snowflake.Statements()) != before+2 {
		t.Errorf("sent %v: %v", a.Snowflake.Statements()[before:], err)
	}
}
