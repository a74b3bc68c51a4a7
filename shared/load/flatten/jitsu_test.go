package flatten_test

import (
	"strings"
	"testing"

	"firn/shared/column"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

var microseconds = sqltext.Type{Kind: sqltext.TimestampNTZ, Size: 6}

func jitsuWarehouse(tables map[string]columns) *warehouse {
	return &warehouse{Options: flatten.Options{Naming: column.Jitsu}, tables: tables}
}

func TestJitsuValues(t *testing.T) {
	w := jitsuWarehouse(map[string]columns{"T": {"AT": microseconds, "N": integer, "KEPT": variant}})
	got := w.load(t, `{"at":"2024-03-01T10:00:00.123456789+01:00","n":1.5,"tags":[1, {"a b": 2}],"kept":[1],"":{"a":1},".b":2}
		{"at":"soon","tags":7,"twice":[{"a":1,"a":2}]}`)
	same(t, "types", columns{"AT": microseconds, "N": integer, "KEPT": variant, "TAGS": text, "TWICE": text, "A": integer, "_B": integer}, w.tables["T"])
	same(t, "rows", []cells{
		{
			"AT": "2024-03-01T09:00:00.123456", "TAGS": `[1,{"a b":2}]`, "KEPT": "[1]", "A": "1", "_B": "2",
			unmapped: `{"AT":"2024-03-01T10:00:00.123456789+01:00","N":1.5}`,
		},
		{"TAGS": "7", "TWICE": `[{"a":1,"a":2}]`, unmapped: `{"AT":"soon"}`},
	}, got.cells())
}

func TestJitsuHints(t *testing.T) {
	w := jitsuWarehouse(map[string]columns{"T": {"OLD": integer}})
	w.Key, w.Columns = []string{"id"}, columns{"pinned": text}
	got := w.load(t, `{"price":10,"day":"soon","__sql_type_absent":"date"}
		{"price":1.5,"__sql_type_price":"numeric(12,2)","a":{"__sql_type_List":["text", "ARRAY"],"list":[1]},"day":"2024-03-01","__sql_type_day":["date"]}
		{"price":2,"__sql_type_price":"text","old":1,"__sql_type_old":"text","pinned":1,"__sql_type_pinned":"int","id":"1","__sql_type_id":"float"}
		{"x":1,"__sql_type_x":"text); DROP TABLE T; --","y":1,"__sql_type_y":"binary","z":1,"__sql_type_z":{"a":"date"}}`)
	same(t, "types", columns{
		"PRICE": {Kind: sqltext.Number, Size: 12, Scale: 2}, "DAY": {Kind: sqltext.Date}, "A_LIST": {Kind: sqltext.Array},
		"OLD": integer, "PINNED": text, "ID": text, "X": integer, "Y": integer, "Z": integer,
	}, w.tables["T"])
	same(t, "rows", []cells{
		{"PRICE": "10", unmapped: `{"DAY":"soon"}`},
		{"PRICE": "1.5", "A_LIST": "[1]", "DAY": "2024-03-01"},
		{"PRICE": "2", "OLD": "1", "PINNED": "1", "ID": "1"},
		{"X": "1", "Y": "1", "Z": "1", unmapped: `{"__SQL_TYPE_X":"text); DROP TABLE T; --","__SQL_TYPE_Y":"binary","__SQL_TYPE_Z":{"a":"date"}}`},
	}, got.cells())

	plain := (&warehouse{}).load(t, `{"a":1,"__sql_type_a":"text"}`)
	same(t, "under firn's own naming", []cells{{"A": "1", "__SQL_TYPE_A": "text"}}, plain.cells())
}

func TestTheFirstHintWinsOnAnyNumberOfCores(t *testing.T) {
	w := jitsuWarehouse(nil)
	w.load(t, strings.Repeat(`{"n":1}`+"\n", 4000)+`{"n":1,"__sql_type_n":"float"}`+strings.Repeat("\n"+`{"n":1,"__sql_type_n":"text"}`, 10_000))
	same(t, "types", columns{"N": float}, w.tables["T"])
}

func TestAJitsuColumnWithANameOfTheLoadersIsNotOverwritten(t *testing.T) {
	w := jitsuWarehouse(map[string]columns{"T": {"_FILE": text}})
	w.Reserved = []string{"_FILE"}
	refused := w.load(t, `{"$file":"a.pdf"}`)
	wantBad(t, refused, "T._FILE; rename that to __FILE")

	w.tables["T"] = columns{"__FILE": text}
	again := w.replay(t, refused.bad...)
	same(t, "rows", []cells{{"__FILE": "a.pdf"}}, again.cells())
}

func TestTablesNamedByTime(t *testing.T) {
	w := jitsuWarehouse(nil)
	w.Table = `{{.type}}_{{ ._timestamp.Format "2006_01" }}`
	got := w.load(t, `{"type":"pageView","_timestamp":"2024-03-01T00:30:00+01:00"}
		{"type":"3D view","_timestamp":"2024-03-01"}
		{"type":"a","_timestamp":17}
		{"type":"a"}`)
	same(t, "tables", []string{"PAGEVIEW_2024_02", "3d_view_2024_03"}, []string{got.rows[0].table, got.rows[1].table})
	wantBad(t, got, "no time in _timestamp", "no time in _timestamp")
}
