package golden_test

import "testing"

func setUp(t *testing.T) *transcript {
	r := newTranscript(t, `
archive: {}
checks: [{table: SHOP.RAW.ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]
loads:
  - {name: web}
  - {name: trips, mode: direct}
  - {name: live, mode: stream}`)
	r.write("firn setup, as the sandbox applies it", r.Snowflake.Statements())
	return r
}
