package check_test

import (
	"fmt"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
)

func TestSuggestedRulesKeepPassingOnBatchLoads(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	// Events happen every ten minutes, and are loaded every so many days.
	load := func(table string, days int) string {
		return fmt.Sprintf(`INSERT INTO %s SELECT DATEADD(MINUTE, -10 * SEQ4(), CURRENT_TIMESTAMP()) FROM TABLE(GENERATOR(ROWCOUNT => %d));`, table, days*144)
	}
	a.Exec(`CREATE TABLE NIGHTLY (CREATED_AT TIMESTAMP_LTZ); CREATE TABLE WEEKLY (RECEIVED_AT TIMESTAMP_LTZ);` + load("NIGHTLY", 28) + load("WEEKLY", 28))
	var response struct{ YAML string }
	a.Call(config.Checker, map[string]any{"action": "suggest", "table": "*LY"}, &response)
	a.Reconfigure("checks:\n" + response.YAML)

	for day := 1; day <= 7; day++ {
		for _, wait := range []time.Duration{3 * time.Hour, 21 * time.Hour} {
			a.TickAfter(wait, config.Checker)
		}
		a.Exec(load("NIGHTLY", 1))
	}
	a.Expect(`SELECT METRIC, MESSAGE FROM QUALITY.RESULTS WHERE STATUS IN ('fail', 'error')`)

	a.TickAfter(2*config.Day, config.Checker)
	a.Expect(`SELECT STATUS FROM QUALITY.LATEST WHERE COLUMN_NAME = 'RECEIVED_AT' AND METRIC = 'FRESHNESS'`, "fail")
}
