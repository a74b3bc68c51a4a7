package load_test

import "testing"

// jitsuTable is what Jitsu Classic sends for its first event: sorted, and quoted only where it must be.
const jitsuTable = `CREATE TABLE FIRN.PUBLIC.pageview_2024_03 ("1st_visit" boolean,"ORDER" bigint,_os text,_timestamp timestamp(6),
	event_type text,eventn_ctx_event_id text,eventn_ctx_utm_source text,price__usd_ double precision,tags text,userid text,zip varchar(5));
	INSERT INTO FIRN.PUBLIC.pageview_2024_03 (eventn_ctx_event_id, userid, _timestamp, tags) VALUES ('e0', 'u0', '2024-03-01 08:00:00', '["a","b"]')`

func TestLoadGoesOnWithJitsusTable(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "naming: jitsu", "key: eventn_ctx_event_id", `table: '{{.event_type}}_{{._timestamp.Format "2006_01"}}'`)
	l.Exec(jitsuTable)
	const table = "FIRN.PUBLIC.PAGEVIEW_2024_03"
	first := `{"event_type":"pageView","_timestamp":"2024-03-02T10:00:00.123456Z","eventn_ctx":{"event_id":"e1","utm":{"Source":"ads"}},` +
		`"userId":"u1","1st Visit":true,"order":7,"$os":"mac","Price (USD)":9.5,"tags":["a", "b"],"zip":"02134","__sql_type_zip":"varchar(5)"}`
	l.batch("1", ndjson(first, first))
	l.batch("2", ndjson(first,
		`{"event_type":"pageview","_timestamp":"2024-03-03T10:00:00.123456789Z","eventn_ctx_event_id":"e2","USERID":2,"order":1.5,`+
			`"itemIds":[1,2],"2fa":true,"dueDate":"2024-04-01","__sql_type_dueDate":"date"}`))

	l.Expect(`SELECT COLUMN_NAME, DATA_TYPE FROM FIRN.INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'PAGEVIEW_2024_03' AND ORDINAL_POSITION > 11 ORDER BY ORDINAL_POSITION`,
		"_UNMAPPED_DATA|VARIANT", "_FILE|TEXT", "_LINE|NUMBER", "_LOADED_AT|TIMESTAMP_LTZ", "ITEMIDS|TEXT", "2fa|BOOLEAN", "DUEDATE|DATE")
	l.Expect(`SELECT USERID, "1st_visit", "ORDER", _OS, PRICE__USD_, EVENTN_CTX_UTM_SOURCE, ZIP, _UNMAPPED_DATA IS NULL FROM `+table+` WHERE EVENTN_CTX_EVENT_ID = 'e1'`,
		"u1|true|7|mac|9.5|ads|02134|true")
	l.Expect(`SELECT USERID FROM `+table+` WHERE TAGS = '["a","b"]' ORDER BY 1`, "u0", "u1")
	l.Expect(`SELECT USERID, ITEMIDS, _TIMESTAMP = '2024-03-03 10:00:00.123456', _UNMAPPED_DATA:_TIMESTAMP::VARCHAR, "ORDER" IS NULL, _UNMAPPED_DATA:"ORDER"::VARCHAR FROM `+table+` WHERE "2fa"`,
		"2|[1,2]|true|2024-03-03T10:00:00.123456789Z|true|1.5")
	l.Expect("SELECT COUNT(*), (SELECT COUNT(*) FROM FIRN.LOADS.QUARANTINE) FROM "+table, "3|0")
}
