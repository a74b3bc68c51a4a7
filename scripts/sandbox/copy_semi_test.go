package sandbox_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/store"
)

// docs.snowflake.com/en/sql-reference/sql/copy-into-table, user-guide/data-load-transform,
// user-guide/querying-metadata and sql-reference/functions/infer_schema
func TestRulesOfCopyFromJSONAndParquet(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	for name, content := range map[string]string{
		"a.json": `{"n": 1.5, "extra": true} {"N": 2}`, "array.json": "[1, 2]", "bad.json": "{}\n{x", "twice.json": `{"a": 1, "a": 2}`, "bad.parquet": "PAR1",
		"a.parquet": a.Parquet("SELECT 10.00::DECIMAL(9,2) AS n, NULL::INT AS e, DATE '2026-01-31' AS d, TIMESTAMPTZ '2026-01-31 09:00:00.123456Z' AS t"),
	} {
		_, err := store.New(a.Cloud.Config("test"), "").Client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: new(a.Env.StateBucket()), Key: new(config.StagePrefix + name), Body: strings.NewReader(content),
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
	const (
		json    = " FORCE = TRUE FILE_FORMAT = (TYPE = JSON)"
		parquet = " FILE_FORMAT = (TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE)"
		byName  = " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"
		intoV   = "COPY INTO V FROM (SELECT $1 FROM @LOADS.STAGE) FILES = "
	)
	a.Exec("CREATE TABLE V (V VARIANT); CREATE TABLE T (N INT, S VARCHAR)")

	expect("a record is one VARIANT", "COPY INTO T FROM @LOADS.STAGE/a.json"+json, "one and only one column")
	expect("an array is one record", intoV+"('array.json')"+json, "LOADED | 1 | 1")
	expect("unless it is stripped", intoV+"('array.json') FORCE = TRUE FILE_FORMAT = (TYPE = JSON STRIP_OUTER_ARRAY = TRUE)", "LOADED | 2 | 2")
	expect("a repeated key is an error", intoV+"('twice.json')"+json, "error 100069")
	a.Exec("TRUNCATE TABLE V")
	expect("a bad file aborts", intoV+"('a.json', 'bad.json')"+json, "error 100069")
	expect("and then nothing loads", "SELECT COUNT(*) FROM V", "0")
	expect("SKIP_FILE reports it", intoV+"('a.json', 'bad.json') ON_ERROR = SKIP_FILE"+json, "bad.json | LOAD_FAILED")
	expect("and loads the others, but none of it", "SELECT COUNT(*) FROM V", "2")
	expect("it reports a missing file too", intoV+"('absent') ON_ERROR = SKIP_FILE"+json, "Remote file")
	expect("and corrupt Parquet", intoV+"('bad.parquet') ON_ERROR = SKIP_FILE"+parquet, "LOAD_FAILED")

	a.Exec("COPY INTO T FROM @LOADS.STAGE/a.json" + json + byName)
	expect("matching by name rounds, drops and fills with NULL, in silence", "SELECT * FROM T", "2 | NULL / 2 | NULL")
	expect("it excludes a transform", "COPY INTO V FROM (SELECT $1 FROM @LOADS.STAGE/a.json)"+json+byName, "not supported with copy transform")
	expect("a transform has no WHERE", "COPY INTO V FROM (SELECT $1 FROM @LOADS.STAGE/a.json WHERE TRUE)"+json, "simple SELECT")
	expect("and only some functions", "COPY INTO V FROM (SELECT TRY_PARSE_JSON($1) FROM @LOADS.STAGE/a.json)"+json, "not supported within a COPY")

	a.Exec("TRUNCATE TABLE V;" + intoV + "('a.parquet')" + parquet)
	expect("a VARIANT keeps Parquet's types", "SELECT TYPEOF(V:e), TYPEOF(V:d), TYPEOF(V:t), V:t::TIMESTAMP_LTZ FROM V",
		"NULL_VALUE | DATE | TIMESTAMP_LTZ | 2026-01-31T09:00:00.123456Z")
	expect("but spells a timestamp to the millisecond", "SELECT CONTAINS(V:t::VARCHAR, '.123 ') FROM V", "true")
	a.Exec("CREATE FILE FORMAT F TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE")
	const infer = "SELECT TYPE FROM TABLE(INFER_SCHEMA(LOCATION => '@LOADS.STAGE', FILE_FORMAT => 'F', FILES => "
	expect("INFER_SCHEMA has the scale, and no zone", infer+"('a.parquet'))) WHERE COLUMN_NAME IN ('n', 't') ORDER BY 1", "NUMBER(9, 2) / TIMESTAMP_NTZ")
	expect("a missing file aborts it", infer+"('a.parquet', 'absent')))", "error")

	a.SandboxOnly() // the rest needs an external stage
	expect("Parquet needs a transform", "COPY INTO V (V) FROM @LOADS.STAGE/a.parquet"+parquet, "undocumented")
	a.Exec("TRUNCATE TABLE T; COPY INTO T FROM (SELECT METADATA$FILE_ROW_NUMBER, METADATA$FILENAME FROM @LOADS.STAGE/a.json)" + json)
	expect("a file is named from the top of its bucket", "SELECT * FROM T ORDER BY 1", "1 | stage/a.json / 2 | stage/a.json")
	a.Exec("ALTER STORAGE INTEGRATION FIRN_S3 SET STORAGE_ALLOWED_LOCATIONS = ('s3://another/')")
	expect("the integration must allow the stage", intoV+"('a.json')"+json, "error 3127")
}
