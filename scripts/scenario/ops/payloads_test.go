package ops_test

import (
	"io/fs"
	"testing"

	"firn/events"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
)

// The loader's payloads need files in the bucket, and have a test of their own.
func TestEverySamplePayloadDoesWorkAndTheNextTickNone(t *testing.T) {
	t.Parallel()
	for _, function := range []config.Function{config.Archiver, config.Checker} {
		paths, err := fs.Glob(events.Payloads, "payloads/"+string(function)+"/*.json")
		if err != nil || len(paths) == 0 {
			t.Fatalf("the %s has no sample payload: %v", function, err)
		}
		for _, path := range paths {
			t.Run(path, func(t *testing.T) {
				a := sandboxtest.New(t, `
archive: {views: [LOGIN_HISTORY, GRANTS_TO_ROLES]}
checks: [{table: SHOP.PUBLIC.ORDERS, engine: native, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]`)
				a.Exec("CREATE DATABASE SHOP; CREATE TABLE SHOP.PUBLIC.ORDERS AS SELECT 1 AS ID")
				payload, _ := fs.ReadFile(events.Payloads, path)
				if err := a.Invoke(t.Context(), function, payload, nil); err != nil || len(a.Sent(function)) == 0 {
					t.Fatalf("it sent Snowflake nothing, or failed: %v", err)
				}
				if err := a.Tick(t.Context(), function); err != nil {
					t.Fatal(err)
				}
				logins := a.Snowflake.Logins()
				if err := a.Tick(t.Context(), function); err != nil || a.Snowflake.Logins() != logins {
					t.Errorf("an idle tick signed in, or failed: %v", err)
				}
			})
		}
	}
}
