package sandbox_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func secondSession(t *testing.T, a *sandboxtest.Account) func(statement string) error {
	t.Helper()
	session, err := a.Connect(t.Context(), "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return func(script string) (err error) {
		for _, statement := range sqltext.SplitScript(script) {
			if _, err = session.Exec(t.Context(), statement); err != nil {
				break
			}
		}
		return err
	}
}

// docs.snowflake.com/en/sql-reference/transactions
func TestUpdatesWaitForTheTableAndInsertsDoNot(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	other := secondSession(t, a)
	a.Exec("CREATE TABLE T AS SELECT 1 AS N; BEGIN; UPDATE T SET N = 2")
	if err := other("ALTER SESSION SET LOCK_TIMEOUT = 0; DELETE FROM T"); !snowflake.Is(err, snowflake.CodeLockTimeout) {
		t.Errorf("a DELETE beside an open UPDATE gave %v", err)
	}
	if err := other("INSERT INTO T SELECT MAX(N) * 10 FROM T"); err != nil {
		t.Fatal(err)
	}
	a.Exec("COMMIT")
	if err := other("UPDATE T SET N = N + 1"); err != nil || a.Text("SELECT LISTAGG(N, ' ') WITHIN GROUP (ORDER BY N) FROM T") != "3 11" {
		t.Errorf("got %q, %v", a.Rows("SELECT N FROM T"), err)
	}
}

// docs.snowflake.com/en/sql-reference/transactions
func TestTransactionThatBlocksAnotherIsAbortedAfterFiveIdleMinutes(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	abandoned := secondSession(t, a)
	if err := abandoned("CREATE TABLE T AS SELECT 1 AS N; BEGIN; UPDATE T SET N = 100"); err != nil {
		t.Fatal(err)
	}
	a.Wait(5 * time.Minute)
	a.Exec("UPDATE T SET N = N + 1")
	if err := abandoned("COMMIT"); err == nil || a.Int("SELECT N FROM T") != 2 {
		t.Errorf("the abandoned COMMIT gave %v, and left %q", err, a.Rows("SELECT N FROM T"))
	}
}

// docs.snowflake.com/en/developer-guide/sql-api/submitting-requests
func TestRepeatedRequestRunsOnce(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T (N INT)")
	var lost atomic.Int64
	a.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		return wire.Fault{LoseReply: strings.HasPrefix(statement.SQL, "INSERT") && lost.Add(1) > 0}
	})
	if reported := a.Int("INSERT INTO T VALUES (1)"); reported != 1 || lost.Load() != 1 || a.Int("SELECT COUNT(*) FROM T") != 1 {
		t.Errorf("reported %d after %d lost replies, and left %q", reported, lost.Load(), a.Rows("SELECT N FROM T"))
	}
}
