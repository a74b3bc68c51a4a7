package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/store"
)

// docs.snowflake.com/en/sql-reference/sql/copy-into-table
func TestRulesOfCopy(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	stage := func(name, text string) {
		_, err := store.New(a.Cloud.Config("test"), "").Client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: aws.String(a.Env.StateBucket()), Key: aws.String(config.StagePrefix + name), Body: strings.NewReader(text),
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	expect := func(rule, statement, want string) {
		t.Helper()
		if got := outcome(a.Session.Query(t.Context(), statement)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", rule, got, want)
		}
	}
	const copyInto = "COPY INTO T FROM @LOADS.STAGE/"
	a.Exec("CREATE TABLE T (S VARCHAR, V VARIANT)")

	stage("a.csv", "one,1\n")
	stage("a.csv.bak", "two,[2]\n")
	expect("a path is a prefix", copyInto+"a.csv", "a.csv.bak | LOADED | 1 | 1")
	expect("a VARIANT field is parsed", "SELECT TYPEOF(V) FROM T WHERE S = 'two'", "ARRAY")
	a.Exec("DELETE FROM T")
	expect("a loaded file is passed over", copyInto+"a.csv", "0 files processed")
	expect("a loaded file in FILES is skipped", copyInto+" FILES = ('a.csv')", "LOAD_SKIPPED")
	stage("a.csv", "three,3\n")
	expect("new bytes load again", copyInto+" FILES = ('a.csv')", "LOADED")
	a.Exec("TRUNCATE TABLE T")
	expect("TRUNCATE erases the history", copyInto+" FILES = ('a.csv')", "LOADED")
	expect("a missing file aborts", copyInto+" FILES = ('absent.csv')", "error 91016")
	expect("FILES holds 1,000", copyInto+fmt.Sprintf(" FILES = (%s'a.csv')", strings.Repeat("'a.csv', ", 1000)), "at most 1000")

	a.Exec("TRUNCATE TABLE T")
	stage("b.csv", "C:\\,1\n\"\",\n")
	expect("a backslash swallows the delimiter", copyInto+"b.csv", "error 100080")
	expect("unless told not to", copyInto+`b.csv FILE_FORMAT = (TYPE = CSV ESCAPE_UNENCLOSED_FIELD = NONE FIELD_OPTIONALLY_ENCLOSED_BY = '"')`, "LOADED | 2")
	expect("only a bare empty field is NULL", "SELECT LENGTH(S), V IS NULL FROM T ORDER BY 1", "0 | true / 3 | false")

	stage("c.csv", "one,1\ntwo\n")
	expect("a file's records have one length", copyInto+"c.csv FILE_FORMAT = (TYPE = CSV ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE)", "error 100080")
}
