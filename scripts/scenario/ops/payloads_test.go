package ops_test

import (
	"io/fs"
	"strings"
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
				a.Call(function, payload, nil)
				if len(a.Sent(function)) == 0 {
					t.Fatal("it sent Snowflake nothing")
				}
				a.TickAfter(0, function)
				a.ExpectSilence(func() { a.TickAfter(0, function) })
			})
		}
	}
}

func TestAMistypedPayloadDoesNothing(t *testing.T) {
	t.Parallel()
	a := newOperated(t, "0 * * * * UTC", oneLoad)
	for _, c := range []struct {
		function      config.Function
		payload, want string
	}{
		{config.Archiver, `{"action": "archive", "view": ["LOGIN_HISTORY"]}`, `unknown key "view"; did you mean "views"?`},
		{config.Archiver, `{"action": "tick", "views": ["LOGIN_HISTORY"]}`, `unknown key "views"`},
		{config.Checker, `{"action": "check", "table": "SHOP.PUBLIC.ORDERS"}`, `unknown key "table"; did you mean "tables"?`},
		{config.Checker, `{"action": "suggest", "tables": ["SHOP.PUBLIC.ORDERS"]}`, `did you mean "table"?`},
		{config.Checker, `{"action": "plan", "apply": true}`, `unknown key "apply"`},
		{config.Loader, `{"action": "tick", "load": "web"}`, `unknown key "load"`},
		{config.Loader, `{"action": "doctor", "send-alert": true}`, `did you mean "send_alert"?`},
	} {
		a.ExpectSilence(func() {
			err := a.Invoke(t.Context(), c.function, []byte(c.payload), nil)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("the %s answered %s with %v, want %s", c.function, c.payload, err, c.want)
			}
		})
	}
}
