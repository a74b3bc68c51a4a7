package decode_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"firn/shared/load/decode"
)

// FuzzJSON holds the reader and parser against encoding/json. Both must accept the same objects, and find the same
// values, wherever the object stands and wherever the window happens to end.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":{"b":[1,{"c":null}],"d":"\ud83d\ude00\n"},"e":-1.5e3}`, "{\n\"a\":\n{\"b\":true}\n}", `{"a":1}}`, `{"a":"x`, "{\r\n \"a\": [\r\n{}]}"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, shift uint8) {
		if text = strings.Trim(text, " \t\r\n"); !strings.HasPrefix(text, "{") || strings.Count(text, "[")+strings.Count(text, "{") > decode.MaxDepth || len(text) > 4000 {
			return
		}
		alone := read(strings.NewReader(text+"\n"), decode.Options{})
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			if len(alone.records) == 1 && len(alone.reasons) == 0 && !json.Valid([]byte(strings.TrimRight(text, " \t\r\n,[]\x1e\ufeff"))) {
				t.Fatalf("invalid JSON gave only %q", alone.records)
			}
			return
		}
		want := "1:" + flatFields(json.NewDecoder(strings.NewReader(text)), "")
		if len(alone.records) != 1 || len(alone.reasons) > 0 || alone.records[0] != want && !strings.Contains(want, "\ufffd") {
			t.Fatalf("got %q %q, want %q", alone.records, alone.reasons, want)
		}
		gap := strings.Repeat(" ", 64<<10-2*int(shift)-2) + "\n"
		for _, layout := range []string{"{}_R\nR\nR", "{}_RRR", "[{},_R,\nR,R]", `{"in it":[{},_R,R,R],"z":R}`} {
			opts := decode.Options{}
			if strings.Contains(layout, "in it") {
				opts.Records = "in it"
			}
			got := read(strings.NewReader(strings.NewReplacer("_", gap, "R", text).Replace(layout)), opts)
			differs := func(record string) bool { return strings.TrimLeft(record, "0123456789") != alone.records[0][1:] }
			if len(got.records) != 4 || slices.ContainsFunc(got.records[1:], differs) {
				t.Fatalf("%q gave %q, %v", layout, got.records, got.err)
			}
		}
	})
}

func flatFields(in *json.Decoder, prefix string) (fields string) {
	for _, _ = in.Token(); in.More(); {
		key, _ := in.Token()
		var value json.RawMessage
		_ = in.Decode(&value)
		switch path, text := prefix+fmt.Sprint(key), string(value); value[0] {
		case '{':
			fields += flatFields(json.NewDecoder(bytes.NewReader(value)), path+".")
		case 'n':
		default:
			_ = json.Unmarshal(value, &text) // which changes only a string
			fields += " " + path + "=" + text
		}
	}
	return fields
}

// FuzzCSV has encoding/csv write any values, with any usual separator, and expects them back.
func FuzzCSV(f *testing.F) {
	f.Add("a,b", "\"x\"\r\n", uint8(0))
	f.Add("a,\n", `\"`, uint8(4))
	f.Add(`"`, `,"`, uint8(7))
	f.Add(" 1;2", "\\", uint8(1))
	f.Fuzz(func(t *testing.T, first, second string, separator uint8) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) || first == "" || second == "" {
			return
		}
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma = rune(",;\t|"[separator%4])
		_ = w.WriteAll([][]string{{"id", "a", "b"}, {"1", first, second}, {"2", second, first}})
		opts := decode.Options{}
		if separator&4 != 0 {
			opts.Backslash = true
			escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "\\\n", "\r", `\r`, string(w.Comma), `\`+string(w.Comma)).Replace
			file.Reset()
			for _, row := range [][]string{{"id", "a", "b"}, {"1", escape(first), `"` + escape(second) + `"`}, {"2", escape(second), escape(first)}} {
				file.WriteString(strings.Join(row, string(w.Comma)) + "\n")
			}
		}
		// A value with both a line end and a tab or bar can be spelled just as two rows with lone quotes are.
		if both := first + second; separator%4 >= 2 && strings.ContainsRune(both, w.Comma) && strings.ContainsAny(both, "\r\n") {
			return
		}
		got := read(&file, opts)
		want := []string{"2: id=1 a=" + first + " b=" + second, fmt.Sprint(3+strings.Count(first+second, "\n"), ": id=2 a=", second, " b=", first)}
		if !slices.Equal(got.records, want) {
			t.Fatalf("got %q, %v; want %q", got.records, got.err, want)
		}
	})
}
