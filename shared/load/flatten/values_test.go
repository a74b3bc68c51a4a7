package flatten_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

const unmapped = column.Unmapped

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Each case is the values of one new column, in JSON. The result must not depend on their order.
func TestNewColumnsTakeTheTypeThatHoldsEveryValue(t *testing.T) {
	const digits40, noon = "1234567890123456789012345678901234567890", `"2024-03-01T12:00:00Z"`
	for _, c := range []struct {
		values []string
		typ    sqltext.Type
		want   []string // "?" leads what is unmapped
	}{
		{[]string{"10", "-9223372036854775809"}, integer, []string{"10", "-9223372036854775809"}},
		{[]string{"10", "10.49", "1e3"}, float, []string{"10", "10.49", "1e3"}},
		{[]string{"9007199254740993", "0.5", "9007199254740992"}, float, []string{"?9007199254740993", "0.5", "9007199254740992"}},
		{[]string{"1", "9007199254740993", "0.5"}, float, []string{"1", "?9007199254740993", "0.5"}},
		{[]string{"1e999", "1e-999", "0e-999"}, float, []string{`?"1e999"`, `?"1e-999"`, "0e-999"}},
		{[]string{digits40, "1"}, integer, []string{`?"` + digits40 + `"`, "1"}},
		{[]string{digits40, `"x"`}, text, []string{digits40, "x"}},
		{[]string{"true", "false"}, boolean, []string{"true", "false"}},
		{[]string{"true", "1.50"}, text, []string{"true", "1.50"}},
		{[]string{`"007"`, `"7"`, `""`}, text, []string{"007", "7", ""}},
		{[]string{`"C:\\"`, `"a\tb\nc\r\n\u0000"`, `"\\N"`}, text, []string{`C:\`, "a\tb\nc\r\n\x00", `\N`}},
		{[]string{`"\ud83d"`, `"x"`}, text, []string{`?"\"\\ud83d\""`, "x"}},
		{[]string{noon, `"2024-03-01"`}, timestamp, []string{"2024-03-01T12:00:00+00:00", "2024-03-01T00:00:00+00:00"}},
		{[]string{`"2024-03-01"`}, text, []string{"2024-03-01"}},
		{[]string{noon, `"soon"`}, text, []string{"2024-03-01T12:00:00Z", "soon"}},
		{[]string{`[1, "a"]`, "[]"}, variant, []string{`[1, "a"]`, "[]"}},
		{[]string{"[1]", `"a"`, noon, "2"}, variant, []string{"[1]", `"a"`, noon, "2"}},
		{[]string{"[" + digits40 + "]", `[{"a":1,"\u0061":2}]`}, variant, []string{`?"[` + digits40 + `]"`, `?"[{\"a\":1,\"\\u0061\":2}]"`}},
	} {
		for turn := range c.values {
			var file string
			var want []cells
			for i := range c.values {
				i = (i + turn) % len(c.values)
				file += `{"v":` + c.values[i] + "}\n"
				want = append(want, expected(c.want[i]))
			}
			w := &warehouse{}
			got := w.load(t, file)
			same(t, file, want, got.cells())
			same(t, file, columns{"V": c.typ}, w.tables["T"])
		}
	}
}

func expected(value string) cells {
	if misfit, ok := strings.CutPrefix(value, "?"); ok {
		return cells{unmapped: `{"V":` + misfit + "}"}
	}
	return cells{"V": value}
}

func TestAValueThatDoesNotFitIsUnmapped(t *testing.T) {
	w := &warehouse{tables: map[string]columns{"T": {"N": integer, "S": text, "V": variant, "G": {Kind: "GEOGRAPHY"}}}}
	got := w.load(t, `{"n":10.49,"s":"","v":1e999,"g":"POINT(1 2)"} {"n":"","v":""}`, "n,s,v\n\"\",\"\",[1]\n12.0,,\"\"\n")
	same(t, "rows", []cells{
		{"S": "", unmapped: `{"G":"POINT(1 2)","N":10.49,"V":"1e999"}`},
		{"V": `""`, unmapped: `{"N":""}`},
		{"S": "", "V": "[1]"},
		{"N": "12"},
	}, got.cells())
}

func TestCSVValuesAreTyped(t *testing.T) {
	w := &warehouse{}
	got := w.load(t, "zip,n,x,ok,at,s,mixed\n12345,\" 1 \",1,TRUE,2024-03-01 10:00:00,\"\", 2\n007,\"\",2.5,false,\"\",,n/a\n")
	same(t, "types", columns{"ZIP": text, "N": integer, "X": float, "OK": boolean, "AT": timestamp, "S": text, "MIXED": text}, w.tables["T"])
	same(t, "rows", []cells{
		{"ZIP": "12345", "N": "1", "X": "1", "OK": "TRUE", "AT": "2024-03-01T10:00:00+00:00", "S": "", "MIXED": " 2"},
		{"ZIP": "007", "X": "2.5", "OK": "false", "MIXED": "n/a"},
	}, got.cells())
	if notes := got.Files[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], "MIXED is text") {
		t.Errorf("notes: %q", notes)
	}
}

func TestLocalSpellingsStayTextUntilASettingExplainsThem(t *testing.T) {
	const file = "sum|at\n1.234,5|3/1/2024 1:05 PM\n1.234|12/31/2024 0:00\n"
	got := (&warehouse{}).load(t, file)
	same(t, "unset", []cells{{"SUM": "1.234,5", "AT": "3/1/2024 1:05 PM"}, {"SUM": "1.234", "AT": "12/31/2024 0:00"}}, got.cells())
	if notes := got.Files[0].Notes; len(notes) != 2 || !strings.Contains(notes[0], "decimal_mark") || !strings.Contains(notes[1], "date_order") {
		t.Errorf("notes: %q", notes)
	}
	got = (&warehouse{Options: flatten.Options{Decode: decode.Options{DecimalMark: ",", DateOrder: "mdy"}}}).load(t, file)
	same(t, "set", []cells{{"SUM": "1234.5", "AT": "2024-03-01T13:05:00+00:00"}, {"SUM": "1234", "AT": "2024-12-31T00:00:00+00:00"}}, got.cells())
}

func TestSemicolonFilesCanProveADecimalComma(t *testing.T) {
	for values, want := range map[[2]string][2]string{
		{"1 234,50", "2,125"}: {"1234.50", "2.125"},
		{"1,234", "2,125"}:    {"1,234", "2,125"},
		{"1,5", "1,2,3"}:      {"1,5", "1,2,3"},
		{"1,5", "2.5"}:        {"1,5", "2.5"},
		{"5 €", "6 €"}:        {"5 €", "6 €"},
	} {
		got := (&warehouse{}).load(t, "v;w\n"+values[0]+";\n"+values[1]+";\n")
		same(t, values[0], []cells{{"V": want[0]}, {"V": want[1]}}, got.cells())
		same(t, "notes", 1, len(got.Files[0].Notes))
	}
}

func TestFieldsThatShareAName(t *testing.T) {
	for _, file := range []string{`{"a":{"b":1},"a_b":2,"aB":3}`, `{"aB":3,"a_b":2,"a":{"b":1}}`} {
		got := (&warehouse{}).load(t, file)
		same(t, file, []cells{{"A_B": "3", unmapped: `{"$.a_b":2,"$2.a.b":1}`}}, got.cells())
		same(t, "counts", map[string]int64{"A_B": 2}, got.Tables[0].Unmapped)
		got = (&warehouse{Options: flatten.Options{NoNewColumns: true}}).load(t, file)
		same(t, file+" with no column", []cells{{unmapped: `{"A_B":3,"$.a_b":2,"$2.a.b":1}`}}, got.cells())
	}
	w := &warehouse{Options: flatten.Options{Reserved: []string{"_FILE"}}}
	got := w.load(t, `{"a":1,"a":2,"_file":"x","_unmapped_data":"y"}`, `{"order-id":1}`, `{"orderId":2}`)
	same(t, "others", []cells{{"A": "2", "__FILE": "x", "__UNMAPPED_DATA": "y", unmapped: `{"$.a":1}`}, {"ORDER_ID": "1"}, {"ORDER_ID": "2"}}, got.cells())
}
