package sandbox_test

import (
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/load/flatten"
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
