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
		{[]string{"9007199254740993", "0.5", "9007199254740992"}, decimals(1), []string{"9007199254740993", "0.5", "9007199254740992"}},
		{[]string{"12345678901234567.89", "1.5e-3", "1e40"}, decimals(4), []string{"12345678901234567.89", "0.0015", `?"1e40"`}},
		{[]string{"1e999", "1e-999", "0e-999"}, float, []string{`?"1e999"`, `?"1e-999"`, "0e-999"}},
		{[]string{digits40, "1"}, integer, []string{`?"` + digits40 + `"`, "1"}},
		{[]string{digits40, `"x"`}, text, []string{digits40, "x"}},
		{[]string{"true", "false"}, boolean, []string{"true", "false"}},
		{[]string{"true", "1.50"}, text, []string{"true", "1.50"}},
		{[]string{`"007"`, `"7"`, `""`}, text, []string{"007", "7", ""}},
		{[]string{`"C:\\"`, `"a\tb\nc\r\n\u0000"`, `"\\N"`}, text, []string{`C:\`, "a\tb\nc\r\n\x00", `\N`}},
		{[]string{`"\ud83d"`, `"x"`}, text, []string{`?"\"\\ud83d\""`, "x"}},
		{[]string{noon, `"2024-03-01"`}, timestamp, []string{"2024-03-01T12:00:00+00:00", "2024-03-01T00:00:00+00:00"}},
		{[]string{`"2024-03-01"`, `"2 Mar 2024"`}, date, []string{"2024-03-01", "2024-03-02"}},
		{[]string{`"2 Mar 2024"`, `"soon"`}, text, []string{"2 Mar 2024", "soon"}},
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

func decimals(scale int) sqltext.Type {
	return sqltext.Type{Kind: sqltext.Number, Size: 38, Scale: scale}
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
	got := w.load(t, "zip,n,x,ok,at,s,mixed\n12345,\" 1 \",1,TRUE,2024-03-01 10:00:00,\"\", 2\n007,\"\",2.5,false,\"\",x,maybe\n")
	same(t, "types", columns{"ZIP": text, "N": integer, "X": float, "OK": boolean, "AT": timestamp, "S": text, "MIXED": text}, w.tables["T"])
	same(t, "rows", []cells{
		{"ZIP": "12345", "N": "1", "X": "1", "OK": "TRUE", "AT": "2024-03-01T10:00:00+00:00", "S": "", "MIXED": " 2"},
		{"ZIP": "007", "X": "2.5", "OK": "false", "S": "x", "MIXED": "maybe"},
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

func TestNullMarkersGiveOneTypeHoweverTheRowsAreSplit(t *testing.T) {
	rows := []string{"1,NULL,N/A\n", "2,9,x\n", "3,\\N,\"\"\n", "4,100,NULL\n"}
	for split := range rows {
		w := &warehouse{}
		var all []cells
		for _, part := range [][]string{rows[:split], rows[split:]} {
			got := w.load(t, "id,n,s\n"+strings.Join(part, ""))
			all = append(all, got.cells()...)
			same(t, "unmapped values", 0, got.Files[0].Unmapped)
		}
		want := []cells{{"ID": "1", "S": "N/A"}, {"ID": "2", "N": "9", "S": "x"}, {"ID": "3", "S": ""}, {"ID": "4", "N": "100", "S": "NULL"}}
		if split == 1 { // the first batch has nothing to tell the types by
			want[0] = cells{"ID": "1", unmapped: `{"N":"NULL","S":"N/A"}`}
		}
		same(t, "rows", want, all)
		same(t, "types", columns{"ID": integer, "N": integer, "S": text}, w.tables["T"])
	}
}

func TestAStrayInTheFirstFileIsUnmapped(t *testing.T) {
	w := &warehouse{}
	got := w.load(t, `{"price":"free"}`+strings.Repeat(`{"price":1}`, 5000))
	same(t, "first rows", []cells{{unmapped: `{"PRICE":"free"}`}, {"PRICE": "1"}}, got.cells()[:2])
	c := got.Tables[0].Columns[0]
	same(t, "the column", []any{integer, int64(5000), int64(1)}, []any{c.Type, c.Census.Numbers, c.Census.Texts})
}

func TestALongDecimalInAFloatColumnIsKeptBesideIt(t *testing.T) {
	const long = "12345678901234567.89"
	w := &warehouse{Options: flatten.Options{Columns: columns{"pinned": float}}, tables: map[string]columns{"T": {"X": float}}}
	got := w.load(t, `{"x":`+long+`,"pinned":`+long+`}`)
	same(t, "rows", []cells{{"X": long, "PINNED": long, unmapped: `{"X":"` + long + `"}`}}, got.cells())
}

func TestOnlyAChosenTypeReadsMoney(t *testing.T) {
	w := &warehouse{tables: map[string]columns{"T": {"A": float, "B": float}}, chosen: map[string]bool{"A": true}}
	got := w.load(t, "a,b\n$5,$6\n")
	same(t, "rows", []cells{{"A": "5", unmapped: `{"B":"$6"}`}}, got.cells())
}
