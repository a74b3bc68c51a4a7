package sandbox_test

import (
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// What firn takes for granted although no page of the documentation promises it. See docs/assumptions.md.

func wantOutcome(t *testing.T, a *sandboxtest.Account, statement, want string) {
	t.Helper()
	if got := outcome(a.Session.Query(t.Context(), statement)); !matches(got, want) {
		t.Errorf("%s\n got: %s\nwant: %s", statement, got, want)
	}
}

func TestStatementAfterALockWaitSeesWhatTheHolderCommitted(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	successor, done := secondSession(t, a), make(chan error)
	a.Exec("CREATE TABLE FENCE AS SELECT 0 AS N; CREATE TABLE LEDGER (N INT); BEGIN; UPDATE FENCE SET N = 1; INSERT INTO LEDGER VALUES (1)")
	if err := successor("BEGIN"); err != nil {
		t.Fatal(err)
	}
	go func() {
		done <- successor("UPDATE FENCE SET N = 2; INSERT INTO LEDGER SELECT 2 WHERE NOT EXISTS (SELECT 1 FROM LEDGER); COMMIT")
	}()
	a.Wait(10 * time.Second)
	a.Exec("COMMIT")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, a, "SELECT N FROM LEDGER", "1")
}

func TestLogoutUndoesAnOpenTransactionAndFreesItsLock(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T AS SELECT 1 AS N; BEGIN; UPDATE T SET N = 100")
	a.Session.Close()
	if err := secondSession(t, a)("ALTER SESSION SET LOCK_TIMEOUT = 20; UPDATE T SET N = N + 1; SELECT 1 / IFF(N = 2, 1, 0) FROM T"); err != nil {
		t.Error(err)
	}
}

func TestErrorsHaveTheNumbersThatFirnActsOn(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T (N NUMBER(2,0) NOT NULL, S VARCHAR(1))")
	for _, statement := range []string{"DESCRIBE TABLE GONE", "SELECT 1 FROM GONE", "SELECT 1 FROM NOWHERE.T", "SHOW OBJECTS IN SCHEMA FIRN.NOWHERE"} {
		if _, err := a.Session.Query(t.Context(), statement); !snowflake.NotFound(err) {
			t.Errorf("%s gave %v", statement, err)
		}
	}
	wantOutcome(t, a, "SELECT GONE FROM T", fmt.Sprint("error ", snowflake.CodeInvalidIdentifier))
	wantOutcome(t, a, "CREATE TABLE T (N INT)", "error 2002")
	for _, values := range []string{"NULL, 'a'", "7654321, 'a'", "1, '7654321'", "'7654321x', 'a'"} {
		_, err := a.Session.Exec(t.Context(), "INSERT INTO T SELECT "+values)
		if err == nil || !strings.HasPrefix(err.Error(), "Snowflake error 1") || strings.Contains(err.Error(), "7654321") {
			t.Errorf("inserting %s gave %v, not a data error that keeps the value to itself", values, err)
		}
	}
}

func TestTypesComeBackAsTheyWereDeclared(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	var declared []sqltext.Column
	for i, text := range strings.Fields("NUMBER NUMBER(9,2) FLOAT VARCHAR VARCHAR(5) BOOLEAN DATE TIME TIMESTAMP_LTZ(3) TIMESTAMP_NTZ TIMESTAMP_TZ VARIANT OBJECT ARRAY") {
		kind, err := sqltext.ParseType(text)
		if err != nil {
			t.Fatal(err)
		}
		declared = append(declared, sqltext.Column{Name: sqltext.Ident(fmt.Sprint("C", i)), Type: kind})
	}
	a.Exec("CREATE TABLE T (" + sqltext.List(declared, sqltext.Column.String) + ")")
	if described, err := a.Session.Describe(t.Context(), a.Env.Schema("PUBLIC").With("T")); err != nil || fmt.Sprint(described) != fmt.Sprint(declared) {
		t.Errorf("declared %v, described %v, %v", declared, described, err)
	}
}

// A real account sends this as Arrow, in parts that the driver fetches from cloud storage.
func TestLargeResultComesWholeAndExact(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	const rows, exact = 20_000, "12345678901234567890123456789.123456789"
	seen := map[string]bool{}
	err := a.Session.Each(t.Context(), func(row snowflake.Row) error {
		if seen[row.Text("ID")] = true; row.Text("EXACT") != exact || row.Text("SMALL") != "0.10" {
			return fmt.Errorf("got %s and %s", row.Text("EXACT"), row.Text("SMALL"))
		}
		return nil
	}, fmt.Sprintf("SELECT UUID_STRING() AS ID, '%s'::NUMBER(38,9) AS EXACT, 0.1::NUMBER(5,2) AS SMALL FROM TABLE(GENERATOR(ROWCOUNT => %d))", exact, rows))
	if err != nil || len(seen) != rows {
		t.Errorf("%d of %d rows, %v", len(seen), rows, err)
	}
}

func TestHashOfAValueOutlivesItsCopy(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec(`CREATE TABLE SOURCE (N NUMBER(9,2), F FLOAT, S VARCHAR(5), T TIMESTAMP_LTZ(3), V VARIANT);
		INSERT INTO SOURCE SELECT 1.5, 0.1::FLOAT, 'a', '2026-03-02 12:00:00.123 +00:00', PARSE_JSON('{"b":1.50,"a":[null]}') UNION ALL SELECT NULL, NULL, NULL, NULL, NULL;
		CREATE TABLE KEPT (N NUMBER(38,2), F FLOAT, S VARCHAR, T TIMESTAMP_LTZ(3), V VARIANT);
		INSERT INTO KEPT SELECT * FROM SOURCE ORDER BY N DESC`)
	wantOutcome(t, a, "SELECT COUNT(*) FROM SOURCE s JOIN KEPT k ON HASH(s.N, s.F, s.S, s.T, s.V) = HASH(k.N, k.F, k.S, k.T, k.V)", "2")
	wantOutcome(t, a, "SELECT (SELECT HASH_AGG(N, F, S, T, V) FROM SOURCE) = (SELECT HASH_AGG(N, F, S, T, V) FROM KEPT)", "true")
}

func TestStagedRowsHoldAnyText(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	_, err := zipper.Write([]byte("1,\"\",\n2,,\n3,\"\\N\",\"a\n\"\"b\"\"\\\"\n"))
	if err == nil && zipper.Close() == nil {
		_, err = store.New(a.Cloud.Config("test"), "").Client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: new(a.Env.StateBucket()), Key: new(config.StagePrefix + "b/1.csv.gz"), Body: strings.NewReader(packed.String()),
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	a.Exec("CREATE TEMPORARY TABLE T (N VARCHAR, A VARCHAR, B VARCHAR, C VARCHAR)")
	a.Rows("COPY INTO T FROM (SELECT $1, $2, $3, $4 FROM @FIRN.LOADS.STAGE/b/) FILE_FORMAT = (" + flatten.FileFormat + ")")
	wantOutcome(t, a, "SELECT N, A, B FROM T WHERE C IS NULL ORDER BY N", "1 |  | NULL / 2 | NULL | NULL / 3 | \\N | a\n\"b\"\\")
}

func TestSeveralColumnsAreAddedUnlessTheyExist(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.Exec("CREATE TABLE T AS SELECT 1 AS B; ALTER TABLE T ADD COLUMN IF NOT EXISTS A INT, IF NOT EXISTS B VARCHAR, IF NOT EXISTS C INT")
	wantOutcome(t, a, "SELECT * FROM T", "1 | NULL | NULL")
}

func TestChangeTokenIsTheTimeOfTheLastChange(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.SetNow(time.Now())
	a.Exec("CREATE TABLE T AS SELECT 1 AS N")
	const token = `SELECT SYSTEM$LAST_CHANGE_COMMIT_TIME('"FIRN"."PUBLIC"."T"')`
	for _, change := range []string{"INSERT INTO T VALUES (2)", "UPDATE T SET N = 3", "DELETE FROM T WHERE N = 3", "INSERT INTO T VALUES (4)", "TRUNCATE TABLE T"} {
		before := a.Int(token)
		a.Exec(change)
		if after := a.Int(token); after <= before || after != a.Int(token) || time.Since(time.Unix(0, int64(after))).Abs() > 10*time.Minute {
			t.Errorf("%s took the token from %d to %d", change, before, after)
		}
	}
}

func TestRecentHistoryTakesTheArgumentsOfAuditLive(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	a.SetNow(time.Now())
	since := sqltext.Literal(a.Now().Add(-7*config.Day + time.Hour))
	wantOutcome(t, a, `SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, REPORTED_CLIENT_TYPE, FIRST_AUTHENTICATION_FACTOR, SECOND_AUTHENTICATION_FACTOR,
		IS_SUCCESS, ERROR_CODE, ERROR_MESSAGE FROM TABLE(FIRN.INFORMATION_SCHEMA.LOGIN_HISTORY(TIME_RANGE_START => `+since+`, RESULT_LIMIT => 10000))`, "")
	wantOutcome(t, a, `SELECT QUERY_ID, START_TIME, END_TIME, USER_NAME, ROLE_NAME, QUERY_TYPE, EXECUTION_STATUS, QUERY_TEXT, OUTBOUND_DATA_TRANSFER_BYTES
		FROM TABLE(FIRN.INFORMATION_SCHEMA.QUERY_HISTORY(END_TIME_RANGE_START => `+since+`, RESULT_LIMIT => 10000, INCLUDE_CLIENT_GENERATED_STATEMENT => TRUE))`, "")
}
