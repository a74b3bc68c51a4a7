package sandboxtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/engine"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// A second sandbox plays the real account, with the role of docs/deployment.md.
func TestLiveRunsInScratchDatabasesAndRemovesThem(t *testing.T) {
	far := start(t, "", nil)
	far.Exec(`USE ROLE ACCOUNTADMIN; CREATE ROLE FIRN_LIVE_TESTS; CREATE WAREHOUSE FIRN_LIVE_TESTS; CREATE USER TESTER;
		GRANT ROLE FIRN_LIVE_TESTS TO USER TESTER; GRANT USAGE ON WAREHOUSE FIRN_LIVE_TESTS TO ROLE FIRN_LIVE_TESTS;
		GRANT CREATE DATABASE ON ACCOUNT TO ROLE FIRN_LIVE_TESTS; GRANT DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER TO ROLE FIRN_LIVE_TESTS;
		GRANT EXECUTE DATA METRIC FUNCTION ON ACCOUNT TO ROLE FIRN_LIVE_TESTS;
		GRANT APPLICATION ROLE SNOWFLAKE.DATA_QUALITY_MONITORING_VIEWER TO ROLE FIRN_LIVE_TESTS;
		CREATE DATABASE SHOP; INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID) VALUES (99)`)
	far.Advance(400 * config.Day)
	account := &snowflake.Options{
		Account: "far", Host: far.Snowflake.Host, Port: far.Snowflake.Port, User: "TESTER", Credential: snowflake.Password("unchecked"),
		Role: "FIRN_LIVE_TESTS", Warehouse: "FIRN_LIVE_TESTS",
	}
	before := far.Rows("SHOW DATABASES")

	t.Run("archive and check", func(t *testing.T) {
		a := start(t, "archive: {views: [LOGIN_HISTORY]}\nchecks: [{table: SHOP.PUBLIC.ORDERS, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]", account)
		a.Exec(`CREATE DATABASE SHOP; CREATE TABLE shop.public.orders (ID INT); INSERT INTO SHOP.PUBLIC.ORDERS VALUES (NULL);
			INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT 1, DATEADD(DAY, -1, CURRENT_TIMESTAMP())`)
		a.Must(a.Tick(t.Context()))
		if got := a.Text("SELECT EVENT_TIMESTAMP FROM ACCOUNT_USAGE.LOGIN_HISTORY"); got != "2026-03-01T12:00:00Z" {
			t.Errorf("archived %s", got)
		}
		if got := a.Text("SELECT TABLE_NAME || ' ' || STATUS FROM FIRN.QUALITY.RESULTS WHERE TABLE_NAME = 'SHOP.PUBLIC.ORDERS'"); got != "SHOP.PUBLIC.ORDERS fail" {
			t.Errorf("checked %s", got)
		}
	})
	t.Run("attached DMFs", func(t *testing.T) {
		a := start(t, "checks: [{table: ORDERS, engine: native, rules: [{metric: ROW_COUNT, expect: VALUE = 0}]}]", account)
		a.Exec("CREATE TABLE ORDERS (ID INT)")
		a.Must(a.Tick(t.Context(), config.Checker))
		a.Reconfigure("")
		var plan struct{ Changes []any }
		a.Must(a.Invoke(t.Context(), config.Checker, map[string]string{"action": "plan"}, &plan))
		if !strings.Contains(fmt.Sprint(plan), "DROP DATA METRIC FUNCTION") {
			t.Errorf("the checker does not take the DMF for its own: %v, %q", plan, a.Rows("SELECT MESSAGE FROM QUALITY.RESULTS"))
		}
	})
	t.Run("stage", func(t *testing.T) {
		a := start(t, "", account)
		state := store.New(a.Cloud.Config("person"), a.Env.StateBucket())
		_, err := state.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &state.Bucket, Key: new("stage/batch/1.csv"), Body: strings.NewReader("1")})
		a.Must(err)
		a.Exec("CREATE TABLE T (A INT)")
		_, _ = a.Session.Exec(t.Context(), "COPY INTO T FROM @FIRN.LOADS.STAGE/batch/") // the sandbox has no PUT
		if !slices.ContainsFunc(far.Snowflake.Statements(), func(s wire.Statement) bool {
			return strings.HasPrefix(s.SQL, "PUT 'file://") && strings.Contains(s.SQL, "/1.csv' @FIRN_LIVE_") && strings.Contains(s.SQL, "_FIRN.LOADS.STAGE/batch ")
		}) {
			t.Error("the staged file was not sent on")
		}
	})
	t.Run("roles", func(t *testing.T) {
		start(t, "", account).Exec("-- a comment\ngrant usage on database FIRN to role " + engine.Reader)
		t.Error("it was not skipped")
	})

	if after := far.Rows("SHOW DATABASES"); !slices.EqualFunc(before, after, slices.Equal) || far.Int("SELECT SUM(EVENT_ID) FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY") != 99 {
		t.Errorf("the account was changed: it has the databases %q", after)
	}
}
