package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/load/decode"
)

// lines lets a raw string stand for several lines.
func lines(text string) string { return strings.ReplaceAll(text, "¶", "\n") }

func TestJSONLayouts(t *testing.T) {
	run(t, []fileCase{
		{name: "NDJSON", file: lines(`{"a":1}¶¶ ¶{"a":{"b":"x}"}}¶{"a":[1, 2]}`), want: "1: a=1 | 4: a.b=x} | 5: a=[1, 2]"},
		{name: "CRLF", file: "{\"a\":1}\r\n{\"a\":2}\r\n", want: "1: a=1 | 2: a=2"},
		{name: "CR", file: "{\"a\":1}\r{\"a\":2}\r", want: "1: a=1 | 2: a=2"},
		{name: "array", file: `[{"a":1},{"a":2}]`, want: "1: a=1 | 1: a=2"},
		{name: "empty array", file: "[ ]\n"},
		{name: "pretty array", file: lines(`[¶  {¶    "a": 1¶  },¶  {¶    "a": {¶      "b": 2¶    }¶  },¶]`), want: "2: a=1 | 5: a.b=2"},
		{name: "an array a line", file: lines(`[{"a":1}]¶[{"a":2},{"a":3}]¶`), want: "1: a=1 | 2: a=2 | 2: a=3"},
		{name: "pretty objects", file: lines(`{¶  "a": 1¶}¶{¶  "a": 2¶}`), want: "1: a=1 | 4: a=2"},
		{name: "spread without indentation", file: lines(`{¶"a":¶{¶"b":1¶}¶}¶{"a":[¶{"b":1}¶,¶{"b":2}]}`), want: lines(`1: a.b=1 | 7: a=[¶{"b":1}¶,¶{"b":2}]`)},
		{name: "a first line that looks whole", file: lines(`{"a":{"b":1}¶,"c":2}¶{"a":3}`), want: "1: a.b=1 c=2 | 3: a=3"},
		{name: "Firehose", file: lines(`{"a":1}{"a":"}{"} {"a":3}¶{"a":4}`), want: "1: a=1 | 1: a=}{ | 1: a=3 | 2: a=4"},
		{name: "commas without brackets", file: lines(`{"a":1},¶{"a":2}`), want: "1: a=1 | 2: a=2"},
		{name: "JSON text sequence", file: "\x1e{\"a\":1}\n\x1e{\"a\":2}\n", want: "1: a=1 | 2: a=2"},
		{name: "nothing to store", file: `{"a":null,"b":{},"c":""}`, want: "1: c="},
		{name: "escapes", file: `{"\u0061":"\"\\\/\b\f\n\r\t\u0000\u00e9\ud83d\ude00"}`, want: "1: a=\"\\/\b\f\n\r\t\x00é😀"},
	})
}

func TestABadRecordCostsNoOther(t *testing.T) {
	var cases []fileCase
	for _, bad := range []string{
		`{"a":`, `{"a":1`, `{"a":1,`, `{"a":"x`, `{"a":"x\`, `{"a":[`, `{"a":[1,`, `{"a":{"b":1}`, `{`, `}`, `]`, `{"a":1}}`, `{"a":1},"b":2}`, `{"a":1} x`,
		`{"a":1,}`, `{a:1}`, `{'a':1}`, `{"a":NaN}`, `{"a":01}`, `{"a":1.}`, `{"a":tru}`, `{"a":"\x"}`, `{"a":"\u12"}`, "{\"a\":\"\t\"}",
		`not json`, `a,b`, `[INFO] started`, `[1,2]`, `[1,2`, `"text"`, `"open`, `42`, `null`, `// comment`, "```json",
	} {
		cases = append(cases,
			fileCase{name: "first " + bad, file: bad + lines(`¶{"n":2}¶{"n":3}`), want: "1! " + bad + " | 2: n=2 | 3: n=3"},
			fileCase{name: "between " + bad, file: lines(`{"n":1}¶`) + bad + lines(`¶{"n":3}¶`), want: "1: n=1 | 2! " + bad + " | 3: n=3"},
			fileCase{name: "last " + bad, file: "{\"n\":1}\r\n" + bad, want: "1: n=1 | 2! " + bad})
	}
	run(t, append(cases, []fileCase{
		{name: "two in a row", file: lines(`{"a":1¶oops¶{"a":"¶{"n":4}`), want: `1! {"a":1 | 2! oops | 3! {"a":" | 4: n=4`},
		{name: "Firehose", file: `{"n":1}{"a":{"b":1}{"n":3}`, want: `1: n=1 | 1! {"a":{"b":1} | 1: n=3`},
		{name: "elements", file: `[1,{"n":2},"a,b",[{"c":1}],{"a":x},null]`, want: `1! 1 | 1: n=2 | 1! "a,b" | 1! [{"c":1}] | 1! {"a":x} | 1! null`},
		{name: "pretty, with a brace missing", file: lines(`[¶ {¶  "a": 1,¶ {¶  "n": 2¶ },¶ {¶  "a": 3¶]`), want: lines(`2! {¶  "a": 1, | 4: n=2 | 7! {¶  "a": 3`)},
		{name: "pretty, with a quote missing", file: lines(`{¶ "a": "x,¶ "b": {}¶}¶{"n":5}`), want: lines(`1! {¶ "a": "x,¶ "b": {}¶} | 5: n=5`)},
		{name: "a nested object is no record", file: lines(`{¶ "a": [¶  {"b":1}¶  {"b":2}¶ ]¶}`), want: lines(`1! {¶ "a": [¶  {"b":1}¶  {"b":2}¶ ]¶}`)},
		{name: "a cut array", file: lines(`[¶{"n":1},¶{"n":2}`), refused: "line 1: the array that opens here never closes"},
		{name: "a cut array among lines", file: lines(`{"n":1}¶[{"n":2}¶{"n":3}`), want: "1: n=1 | 2: n=2 | 3: n=3", says: "line 2 never closes"},
	}...))
}

func TestWrappers(t *testing.T) {
	batch, nested := decode.Options{Records: "batch"}, decode.Options{Records: "data.items"}
	run(t, []fileCase{
		{name: "with neighbours", opts: batch, file: `{"x":{"batch":[{"no":1}]},"y":"batch","batch":[{"n":1},{"n":2}],"z":[{"no":2}]}`, want: "1: n=1 | 1: n=2"},
		{name: "one a line", opts: batch, file: lines(`{"batch":[{"n":1}]}¶{"batch":[]}¶{"n":3}¶{"batch":[{"n":4}]}`), want: "1: n=1 | 3: n=3 | 4: n=4"},
		{name: "pretty", opts: batch, file: lines(`{¶ "batch" : [¶  {"n":1},¶  {"n":2}¶ ],¶ "z": 1¶}`), want: "3: n=1 | 4: n=2"},
		{name: "unindented", opts: batch, file: lines(`{"z":1,¶"batch":[¶{"n":1},¶{"n":2}¶]}`), want: "3: n=1 | 4: n=2"},
		{name: "in an array", opts: batch, file: `[{"batch":[{"n":1}]},{"batch":[{"n":2}]}]`, want: "1: n=1 | 1: n=2"},
		{name: "nested", opts: nested, file: `{"items":[{"no":1}],"data":{"x":{"items":[]},"items":[{"n":1}]},"y":{"items":[{"no":2}]}}`, want: "1: n=1"},
		{name: "cut", opts: batch, file: `{"batch":[{"n":1},{"n"`, refused: "never closes"},
		{name: "cut among lines", opts: batch, file: lines(`{"batch":[{"n":1},{"n"¶{"batch":[{"n":2}]}`), want: `1: n=1 | 1! {"n" | 2: n=2`, says: "breaks off"},
		{name: "a broken line before one", opts: batch, file: lines(`{"z":1,¶{"batch":[{"n":2}]}`), want: `1! {"z":1, | 2: n=2`},
	})
}

func TestJSONLimits(t *testing.T) {
	nest := func(open, closer string, n int) string {
		return `{"a":` + strings.Repeat(open, n) + "1" + strings.Repeat(closer, n) + "}"
	}
	var wide strings.Builder
	for i := range 70_000 {
		fmt.Fprintf(&wide, `"k%d":1,`, i)
	}
	longest := `{"a":"` + strings.Repeat("x", decode.MaxRecordBytes-8) + `"}`
	tooLong := `{"a":"` + strings.Repeat("x", decode.MaxRecordBytes+200_000) + `\"}{"}`
	for _, c := range []struct{ name, record, reason string }{
		{"100 objects deep", nest(`{"a":`, "}", 99), ""},
		{"101 objects deep", nest(`{"a":`, "}", 100), "deeper than 100"},
		{"100 deep with arrays", nest("[", "]", 99), ""},
		{"101 deep with arrays", nest("[", "]", 100), "deeper than 100"},
		{"a million deep", nest("[", "]", 1_000_000), "deeper than 100"},
		{"too many fields", "{" + wide.String() + `"z":1}`, "too many fields"},
		{"16 MiB", longest, ""},
		{"a byte more", "{ " + longest[1:], "longer than 16 MiB"},
		{"much more", tooLong, "longer than 16 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := read(strings.NewReader(c.record+"\n{\"n\":2}"), decode.Options{})
			if len(got.records) != 2 || got.records[1] != "2: n=2" {
				t.Fatalf("got %.50q, %v", got.records, got.err)
			}
			if reason := strings.Join(got.reasons, ""); !strings.Contains(reason, c.reason) || (reason == "") != (c.reason == "") {
				t.Errorf("the reason is %q, want %q", reason, c.reason)
			}
		})
	}
	for _, cut := range []string{`{"a":`, `{"a":[1,`, `{"a":"x`} {
		got := read(strings.NewReader("{\"n\":1}\n"+cut+"\n"+tooLong+"\n{\"n\":4}"), decode.Options{})
		if len(got.records) != 4 || got.records[1] != "2! "+cut || got.records[3] != "4: n=4" {
			t.Errorf("%s before a line that is too long gave %.50q, %v", cut, got.records, got.err)
		}
	}
	run(t, []fileCase{{name: "never closed", file: lines(`{¶ "a":[¶` + strings.Repeat(` "`+strings.Repeat("x", 1<<20)+`",¶`, 17)), refused: "still open after 16 MiB"}})
}

// The parser expects the key that came last time, and must notice any other, however like it.
func TestKeysThatDifferInOneByteAreToldApart(t *testing.T) {
	var cases []fileCase
	for length := 1; length <= 20; length++ {
		key := strings.Repeat("k", length)
		for at := range length {
			other := key[:at] + "x" + key[at+1:]
			fill := strings.NewReplacer("KEY", key, "OTHER", other, "ROOM", `"some room to spare":null`).Replace
			cases = append(cases, fileCase{
				name: other,
				file: fill(lines(`{"KEY":1,ROOM}¶{"OTHER":2,ROOM}¶{"OTHERk": 3,ROOM}¶{"OTHERk":  "4",ROOM}¶{"OTHERk":5}`)),
				want: fill("1: KEY=1 | 2: OTHER=2 | 3: OTHERk=3 | 4: OTHERk=4 | 5: OTHERk=5"),
			})
		}
	}
	run(t, cases)
}
