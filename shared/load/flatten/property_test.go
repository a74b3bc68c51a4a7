package flatten_test

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, read later, can still say otherwise
	_ = flag.Set("rapid.checks", "500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// leaf is a value that went in, as JSON.
type leaf struct{ path, json string }

type event struct {
	line   string
	leaves []leaf
	bad    bool
}

func quote(s string) string {
	out, _ := json.Marshal(s)
	return string(out)
}

var (
	keys    = rapid.OneOf(rapid.SampledFrom([]string{"a", "b", "a_b", "aB", "A", "", "order", "_line", "名"}), rapid.StringN(0, 3, -1))
	strs    = rapid.OneOf(rapid.String(), rapid.StringMatching(`[\\",\r\n N]{0,4}`), rapid.SampledFrom([]string{"007", "7", "1.50", "true", "2024-03-01"}))
	stamps  = rapid.StringMatching(`(2024|0001|9999|20245)-(02|12)-(01|29|31)[T ](00|23):59:59(\.[0-9]{1,10})?(Z|\+0100|-03:30)?`)
	numbers = rapid.StringMatching(`-?(0|[1-9][0-9]{0,3}|[1-9][0-9]{15,16}|[1-9][0-9]{36,40})(\.[0-9]{1,20})?(e-?[0-9]{1,3})?`)
	scalars = rapid.OneOf(numbers, rapid.Map(rapid.OneOf(strs, stamps), quote), rapid.SampledFrom([]string{"true", "false"}))
	types   = rapid.SampledFrom([]sqltext.Type{
		integer, float, text, boolean, timestamp, variant, {Kind: sqltext.Number, Size: 6, Scale: 2}, {Kind: sqltext.Varchar, Size: 3}, {Kind: sqltext.Date}, {Kind: sqltext.TimestampNTZ, Size: 3},
	})
)

func (e *event) object(t *rapid.T, prefix string, depth int) string {
	var members []string
	for _, key := range rapid.SliceOfN(keys, 0, 4).Draw(t, "keys") {
		var value string
		switch shape := rapid.IntRange(0, 9).Draw(t, "shape"); {
		case shape == 9 && depth < 3:
			value = e.object(t, prefix+key+".", depth+1)
		case shape == 8:
			value = "null"
		case shape == 7:
			value = "[" + strings.Join(rapid.SliceOfN(scalars, 0, 2).Draw(t, "items"), ",") + "]"
			e.leaves = append(e.leaves, leaf{prefix + key, value})
		default:
			value = scalars.Draw(t, "value")
			e.leaves = append(e.leaves, leaf{prefix + key, value})
		}
		members = append(members, quote(key)+":"+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func jsonEvent(t *rapid.T) event {
	var e event
	e.line = e.object(t, "", 0)
	if e.bad = rapid.IntRange(0, 9).Draw(t, "cut") == 9; e.bad {
		e.line = strings.TrimSpace(strings.ToValidUTF8(e.line[:rapid.IntRange(1, len(e.line)-1).Draw(t, "at")], ""))
	}
	return e
}

const csvHeader = "id,a,A,b"

func csvEvent(t *rapid.T) event {
	e := event{line: "1", leaves: []leaf{{"id", `"1"`}}}
	for _, name := range []string{"a", "A", "b"} {
		e.line += ","
		if value := rapid.OneOf(strs, stamps, numbers).Draw(t, name); !(column.Value{Text: []byte(value), Kind: column.Cell}).IsBlank() {
			e.line += `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			e.leaves = append(e.leaves, leaf{name, quote(value)})
		}
	}
	if e.bad = rapid.IntRange(0, 9).Draw(t, "extra") == 9; e.bad {
		e.line += ",extra"
	}
	return e
}

func TestEveryValueCanBeReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &warehouse{tables: map[string]columns{"T": rapid.MapOf(rapid.SampledFrom([]string{"A", "B", "A_B"}), types).Draw(t, "table")}}
		w.MaxColumns = rapid.SampledFrom([]int{0, 5}).Draw(t, "max_columns")
		for range 2 {
			file, events := "", jsonEvent
			if rapid.Bool().Draw(t, "CSV") {
				file, events = csvHeader+"\n", csvEvent
			}
			byOffset := map[int64]event{}
			for _, e := range rapid.SliceOfN(rapid.Custom(events), 1, 6).Draw(t, "events") {
				byOffset[int64(len(file))] = e
				file += e.line + "\n"
			}
			got := w.load(t, file)
			if got.Files[0].Err != nil && !slices.ContainsFunc(slices.Collect(maps.Values(byOffset)), func(e event) bool { return !e.bad }) {
				continue // a file with no good row may be refused whole
			}
			if len(got.rows)+len(got.bad) != len(byOffset) {
				t.Fatalf("%d records gave %+v", len(byOffset), got)
			}
			for _, b := range got.bad {
				if e := byOffset[b.Offset]; !e.bad || b.Raw != e.line {
					t.Fatalf("%q was quarantined as %+v", e.line, b)
				}
			}
			for _, r := range got.rows {
				readBack(t, byOffset[r.offset], r, w.tables["T"])
			}
		}
	})
}

// readBack pairs each value that went in with one that was stored, and leaves none over on either side.
func readBack(t *rapid.T, e event, r row, table columns) {
	var misfits map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.cells[unmapped]), &misfits)
	var places []func(leaf) bool
	for name, cell := range r.cells {
		if rounded := table[name] == float && misfits[name] != nil; name != unmapped && !rounded {
			places = append(places, func(l leaf) bool { return isColumnOf(name, l) && holds(table[name], cell, l.json) })
		}
	}
	for key, stored := range misfits {
		places = append(places, func(l leaf) bool {
			_, path, _ := strings.Cut(key, ".")
			return (isColumnOf(key, l) || key[0] == '$' && path == l.path) && textOf(string(stored)) == textOf(l.json)
		})
	}
	if e.bad || !paired(e.leaves, places) {
		t.Fatalf("%s became %q in %v", e.line, r.cells, table)
	}
}

var twinSuffix = regexp.MustCompile(`^(__\d+)?$`)

func isColumnOf(name string, l leaf) bool {
	suffix, ok := strings.CutPrefix(name, column.Name(l.path))
	return ok && twinSuffix.MatchString(suffix)
}

func paired(leaves []leaf, places []func(leaf) bool) bool {
	for i, takes := range places {
		if len(leaves) > 0 && takes(leaves[0]) && paired(leaves[1:], slices.Delete(slices.Clone(places), i, i+1)) {
			return true
		}
	}
	return len(leaves) == 0 && len(places) == 0
}

// textOf is a JSON string's content, or any other JSON as it is.
func textOf(value string) string {
	_ = json.Unmarshal([]byte(value), &value)
	return value
}

// holds reports whether a column of that type, given the cell, would hold the value exactly.
func holds(typ sqltext.Type, cell, value string) bool {
	spelled := textOf(value)
	switch typ.Kind {
	case sqltext.Varchar:
		return cell == spelled && utf8.RuneCountInString(cell) <= typ.Size
	case sqltext.Variant:
		return json.Valid([]byte(cell)) && textOf(cell) == spelled
	case sqltext.Boolean:
		return strings.EqualFold(cell, strings.TrimSpace(spelled))
	case sqltext.Number, sqltext.Float:
		return holdsNumber(typ, cell, strings.TrimSpace(spelled))
	default:
		in, ok := instant(spelled)
		out, _ := instant(cell)
		unit, _ := strconv.Atoi("1" + strings.Repeat("0", 9-typ.Size))
		return ok && in.Equal(out) && out.Nanosecond()%unit == 0
	}
}

func holdsNumber(typ sqltext.Type, cell, spelled string) bool {
	in, ok := new(big.Rat).SetString(spelled)
	out, _ := new(big.Rat).SetString(cell)
	if !ok || out == nil || in.Cmp(out) != 0 {
		return false
	}
	if typ.Kind == sqltext.Float {
		nearest, exact := in.Float64()
		_, err := strconv.ParseFloat(cell, 64)
		return exact || err == nil && nearest != 0 && strings.ContainsAny(spelled, ".eE")
	}
	scale, _ := new(big.Rat).SetString(fmt.Sprint("1e", typ.Scale))
	scaled := new(big.Rat).Abs(out.Mul(out, scale))
	return scaled.IsInt() && len(scaled.Num().String()) <= typ.Size
}

func instant(spelled string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-0700", "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(spelled, " ", "T", 1)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// FuzzStage gives any bytes to the whole path. What is staged must be what COPY and the casts accept, and what is
// quarantined must be able to come round again.
func FuzzStage(f *testing.F) {
	for i, seed := range []string{
		"{\"t\":\"a\",\"id\":1,\"at\":\"2024-03-01T10:00:00Z\",\"l\":[{\"x\":1e2}]}\n{\"a\":{\"x\":\"\\ud800\"}}\n{\"a\":", `{"batch":[{"id":1.5},2]}`, `[{"id":"1"},{"ID":true}]`,
		"sep=;\nTitle\n\nid;at;x\n1,5;1.2.2024 10:00;\"a\"\"\"\n2;;\xe9;\n", "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00",
		"\x1f\x8b\b\x00\x00\x00\x00\x00\x00\x03\xab\xae\x05\x00C\xbf\xa6\xa3\x02\x00\x00\x00", "\x28\xb5\x2f\xfd\x20\x02\x11\x00\x00{}",
		"a,A,a %,a\nNULL,$5,12E3,2024-03-01\n1,\\N,12345678901234567.89,1767225600\n", "a\tb\n\"x\t1\ry\n2\t\"\n", "1,\"a\\\"\"\n\\N,b\\\nc\n",
		zipped("a.csv", "a,b\n1,2\n", "b.json", `{"a":{"b":1},"a.b":2,"a_b":null}`),
	} {
		f.Add([]byte(seed), uint8(i))
	}
	settings := []flatten.Options{
		{Key: []string{"id"}, Drop: []string{"l.x", "x"}},
		{Table: `{{or .t "x"}}`, MaxTables: 2, Decode: decode.Options{Records: "batch"}},
		{MaxColumns: 3, Columns: columns{"a": variant, "id": {Kind: sqltext.Number, Size: 4, Scale: 1}}},
		{Decode: decode.Options{DecimalMark: ",", DateOrder: "dmy", Encoding: "shift_jis"}},
		{},
		{Columns: columns{"a": timestamp, "a %": {Kind: sqltext.Number, Size: 12, Scale: 2}}, Zone: time.FixedZone("", -3600), Key: []string{"A"}},
		{Drop: []string{"A"}, Decode: decode.Options{NoQuotes: true}},
		{Decode: decode.Options{Header: []string{"id", "a"}, Backslash: true}},
		{NoNewColumns: true, Columns: columns{"a": date}},
	}
	f.Fuzz(func(t *testing.T, file []byte, choice uint8) {
		w := &warehouse{Options: settings[int(choice)%len(settings)]}
		w.Decode.MaxBytes = 1 << 20
		got := w.load(t, string(file))
		offsets := map[int64]bool{}
		for _, r := range got.rows {
			offsets[r.offset] = true
			for name, cell := range r.cells {
				if name == unmapped && !json.Valid([]byte(cell)) || name != unmapped && !accepts(w.tables[r.table][name], cell) || !utf8.ValidString(cell) {
					t.Fatalf("%s is %q in %v", name, cell, w.tables)
				}
				if name != "_"+unmapped && column.Name(name) != name || len(name) > 255 {
					t.Fatalf("%q is not a lasting name", name)
				}
			}
		}
		for _, b := range got.bad {
			if offsets[b.Offset] = true; !utf8.ValidString(b.reason+b.Raw+b.Context) || b.Raw == "" && w.Drop == nil {
				t.Fatalf("quarantined %+v", b)
			}
		}
		if int64(len(offsets)) != got.Rows {
			t.Fatalf("records share an offset: %+v", got)
		}
		for i, outcome := range w.replay(t, got.bad...).Files {
			if outcome.Err != nil || reflect.DeepEqual(outcome, flatten.Outcome{}) {
				t.Fatalf("%+v replayed as %+v", got.bad[i], outcome)
			}
		}
	})
}

func zipped(namesAndTexts ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: pair[0]}) // a Builder cannot fail
		_, _ = io.WriteString(file, pair[1])
	}
	_ = w.Close()
	return archive.String()
}

func accepts(typ sqltext.Type, cell string) bool {
	if typ.Kind == sqltext.Boolean {
		return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
	}
	if typ.Kind == sqltext.Variant {
		return json.Valid([]byte(cell))
	}
	if typ.Kind == sqltext.Float { // big.Rat would work out 0e999999999
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil
	}
	return holds(typ, cell, quote(cell))
}
