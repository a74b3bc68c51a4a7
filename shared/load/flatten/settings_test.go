package flatten_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
)

func wantBad(t *testing.T, got staged, reasons ...string) {
	t.Helper()
	if len(got.bad) != len(reasons) {
		t.Fatalf("bad records: %.300q, want %q", fmt.Sprint(got.bad), reasons)
	}
	for i, b := range got.bad {
		if !strings.Contains(b.reason, reasons[i]) {
			t.Errorf("line %d is bad because %q, want %q", b.Line, b.reason, reasons[i])
		}
	}
}

func TestPins(t *testing.T) {
	w := &warehouse{Options: flatten.Options{Columns: columns{"price": float, "ZIP": text, "user.traits": variant, "n": text}}, tables: map[string]columns{"T": {"N": integer}}}
	got := w.load(t, `{"price":10,"zip":123,"user":{"id":1,"traits":{"a":{"b":1}}},"n":"x"}`, "user.traits,price\n\"{\"\"a\"\":1}\",free\n")
	same(t, "types", columns{"PRICE": float, "ZIP": text, "USER_ID": integer, "USER_TRAITS": variant, "N": integer}, w.tables["T"])
	same(t, "rows", []cells{
		{"PRICE": "10", "ZIP": "123", "USER_ID": "1", "USER_TRAITS": `{"a":{"b":1}}`, unmapped: `{"N":"x"}`},
		{"USER_TRAITS": `{"a":1}`, unmapped: `{"PRICE":"free"}`},
	}, got.cells())
}

func TestColumnCaps(t *testing.T) {
	const file = `{"a":1,"b":2,"c":3,"old":4,"pinned":5,"id":6}`
	for name, c := range map[string]struct {
		opts flatten.Options
		want cells
	}{
		"max_columns": {flatten.Options{MaxColumns: 4, Reserved: []string{"_LINE"}}, cells{"A": "1", "OLD": "4", "PINNED": "5", "ID": "6", unmapped: `{"B":2,"C":3}`}},
		"new_columns": {flatten.Options{NoNewColumns: true}, cells{"OLD": "4", "PINNED": "5", "ID": "6", unmapped: `{"A":1,"B":2,"C":3}`}},
	} {
		c.opts.Key, c.opts.Columns = []string{"id"}, columns{"pinned": integer}
		got := (&warehouse{Options: c.opts, tables: map[string]columns{"T": {"OLD": integer}}}).load(t, file)
		same(t, name, []cells{c.want}, got.cells())
	}
}

func TestTheFirstFieldsGetTheColumnsOnAnyNumberOfCores(t *testing.T) {
	var file strings.Builder
	for i := range 30_000 { // so many paths that each parser forgets them several times
		fmt.Fprintf(&file, "{\"n\":%d,\"k%d\":%d}\n", i, i, i)
	}
	got := (&warehouse{}).load(t, file.String())
	for i, r := range got.rows {
		want := cells{"N": fmt.Sprint(i), unmapped: fmt.Sprintf(`{"K%d":%d}`, i, i)}
		if i < flatten.DefaultMaxColumns-2 {
			want = cells{"N": fmt.Sprint(i), fmt.Sprint("K", i): fmt.Sprint(i)}
		}
		if fmt.Sprint(want) != fmt.Sprint(r.cells) {
			t.Fatalf("row %d is %v, want %v", i, r.cells, want)
		}
	}
	same(t, "rows", 30_000, len(got.rows))
}

func TestDroppedFieldsAreStoredNowhere(t *testing.T) {
	w := &warehouse{Options: flatten.Options{Table: "{{.t}}", Drop: []string{"user.ssn", "card", "items.cost", "KEPT_PIN"}, Columns: columns{"kept": variant}}}
	got := w.load(t,
		`{"t":"t","user":{"id":1,"SSN":"secret"},"ssn":2,"card":{"n":"secret"},"items":[{"cost":["secret"],"n":1}],"kept":{"pin":"secret"}}`,
		`{"user":{"ssn":"secret"},"ssn":2}`,
		`{"t":"t" "x":{"ssn":"secret"},"card":"secret`,
		"t,card.n,b\nt,secret,1\nt,x,secret,1\n")
	same(t, "rows", []cells{{"T": "t", "USER_ID": "1", "SSN": "2", "ITEMS": `[{"cost":null,"n":1}]`, "KEPT": `{"pin":null}`}, {"T": "t", "B": "1"}}, got.cells())
	wantBad(t, got, "no t", "invalid JSON", "4 values")
	same(t, "raw", []string{`{"user":{"ssn":null},"ssn":2}`, `{"t":"t" "x":{"ssn":null},"card":null`, "t,,,1"}, []string{got.bad[0].Raw, got.bad[1].Raw, got.bad[2].Raw})
}

func TestTableTemplates(t *testing.T) {
	var described []string
	w := &warehouse{Options: flatten.Options{Table: `web_{{ .type }}_{{or .app.name "other"}}`, Tables: []string{"WEB_OLD_OTHER"}, MaxTables: 3}}
	w.Describe = func(_ context.Context, table string) (columns, error) {
		if described = append(described, table); table == "WEB_THEIRS_OTHER" {
			return nil, fmt.Errorf("%w: it is another load's", flatten.ErrTableRefused)
		}
		return map[string]columns{"WEB_OLD_OTHER": {"TYPE": text}}[table], nil
	}
	got := w.load(t, `{"type":"Page View","app":{"name":"a.b"}} {"type":"theirs"} {"type":1} {"type":"extra"} {"type":"old"} {"Type":"pageView","app_name":"A;B"} {"type":[1]}`)
	var tables []string
	for _, r := range got.rows {
		tables = append(tables, r.table)
	}
	same(t, "tables", []string{"WEB_PAGE_VIEW_A_B", "WEB_1_OTHER", "WEB_OLD_OTHER", "WEB_PAGE_VIEW_A_B"}, tables)
	same(t, "described", []string{"WEB_PAGE_VIEW_A_B", "WEB_THEIRS_OTHER", "WEB_1_OTHER", "WEB_OLD_OTHER"}, described)
	wantBad(t, got, "another load's", "max_tables (3)", `{{or .type "other"}}`)
}

func TestDroppedTablesDoNotCountTowardsTheLimit(t *testing.T) {
	w := &warehouse{tables: map[string]columns{"A": {"T": text}}}
	w.Options = flatten.Options{Table: "{{.t}}", Tables: []string{"A", "B", "C"}, MaxTables: 3}
	got := w.load(t, `{"t":"d"} {"t":"b"} {"t":"e"} {"t":"a"}`)
	same(t, "rows", []cells{{"T": "d"}, {"T": "b"}, {"T": "a"}}, got.cells())
	wantBad(t, got, "max_tables (3)")
}

func TestAMistypedDropIsNoted(t *testing.T) {
	w := &warehouse{Options: flatten.Options{Drop: []string{"context.ipp", "context.Agent", "items.cost", "card", "card.n"}}}
	got := w.load(t, `{"context":{"ip":"x","agent":null},"items":[{"cost":1}],"card":{"n":1}}`)
	same(t, "notes", []string{"no record has context.ipp, which drop names; if that is mistyped, the field was stored"}, got.Files[0].Notes)
}

func TestPartitionFolders(t *testing.T) {
	file := fileOf(`{"n":1} {"n":2,"DT":7} {"n":3,"dt":null}`)
	file.Name = "env=prod/dt=1/city=S%C3%A3o Paulo/secret=x/none=__HIVE_DEFAULT_PARTITION__/YQ==/a=b.json"
	w := &warehouse{Options: flatten.Options{Prefix: "env=prod/", Drop: []string{"secret"}}}
	const city = "São Paulo"
	got := w.stage(t, file)
	same(t, "rows", []cells{{"N": "1", "DT": "1", "CITY": city}, {"N": "2", "DT": "7", "CITY": city}, {"N": "3", "DT": "1", "CITY": city}}, got.cells())
	same(t, "types", columns{"N": integer, "DT": integer, "CITY": text}, w.tables["T"])
}

func TestAFirstRowThatNamesNoColumnIsNoHeader(t *testing.T) {
	const file = "I,Rowan,Oslo\nU,Sam,Rome\n"
	w := &warehouse{tables: map[string]columns{"T": {"OP": text}}}
	got := w.load(t, file, "op,name\nD,Kim\n", "size,colour\n1,red\n")
	if err := got.Files[0].Err; err == nil || !strings.Contains(err.Error(), "set header to") || !strings.Contains(err.Error(), "header_line") {
		t.Errorf("the file gave %v", err)
	}
	same(t, "columns", columns{"OP": text, "NAME": text, "SIZE": integer, "COLOUR": text}, w.tables["T"])
	w.Decode.HeaderLine = 1
	got = w.load(t, file)
	same(t, "settled", []cells{{"I": "U", "ROWAN": "Sam", "OSLO": "Rome"}}, got.cells())
}

func TestKeys(t *testing.T) {
	w := &warehouse{Options: flatten.Options{Key: []string{"messageId"}}}
	got := w.load(t, `{"a":1}`)
	if got.Tables[0].Key != nil || !strings.Contains(fmt.Sprint(got.Files[0].Notes), "no record has the key") {
		t.Errorf("without a key: %+v", got.Batch)
	}
	got = w.load(t, "Message ID,a\n1,1\n")
	same(t, "key", "MESSAGE_ID", got.Tables[0].Key[0])
	got = w.load(t, `{"messageId":"abc","b":1} {"messageId":2}`)
	wantBad(t, got, "the key does not fit")
	same(t, "columns", columns{"A": integer, "MESSAGE_ID": integer}, w.tables["T"])
}

func TestAQuarantinedRecordLoadsAloneOnceTheCauseIsGone(t *testing.T) {
	type opts = flatten.Options
	for _, c := range []struct {
		reason, file  string
		before, after opts
		mend          *strings.Replacer
		want          []cells
	}{
		{reason: "set records", file: "\n" + `{"Records":[{"n":1},{"n":2}]}`, after: opts{Decode: decode.Options{Records: "Records"}}, want: []cells{{"N": "1"}, {"N": "2"}}},
		{reason: "set records", file: "\n" + `{"batch":[{"n":1}]}`, after: opts{Columns: columns{"batch": variant}}, want: []cells{{"BATCH": `[{"n":1}]`}}},
		{reason: "set records", file: "\n" + `{"rows":[{"n":1}]}`, before: opts{Decode: decode.Options{Records: "rowz"}}, after: opts{Decode: decode.Options{Records: "rows"}}, want: []cells{{"N": "1"}}},
		{
			reason: "no t", file: "{\"batch\":[\n" + `{"l":[{}]}]}`, want: []cells{{"L": "[{}]"}},
			before: opts{Table: "{{.t}}", Decode: decode.Options{Records: "batch"}}, after: opts{Decode: decode.Options{Records: "batch"}},
		},
		{
			reason: "set encoding", file: "\n{\"a\":\"\x80\xe9\"}" + strings.Repeat("\n{}", 99),
			after: opts{Decode: decode.Options{Encoding: "windows-1252"}}, want: []cells{{"A": "€é"}},
		},
		{reason: "3 values", file: "a, b\n1, x, y\n", mend: strings.NewReplacer("x, y", `"x, y"`), want: []cells{{"A": "1", "B": "x, y"}}},
		{reason: "set escape: backslash", file: "a,b\n" + `1,"say \"hi\""`, after: opts{Decode: decode.Options{Backslash: true}}, want: []cells{{"A": "1", "B": `say "hi"`}}},
		{reason: "invalid JSON", file: "\n" + `{"n":NaN}`, mend: strings.NewReplacer("NaN", "1"), want: []cells{{"N": "1"}}},
	} {
		w := &warehouse{Options: c.before}
		first := w.load(t, c.file)
		wantBad(t, first, c.reason)
		again := w.replay(t, first.bad...)
		wantBad(t, again, c.reason)
		same(t, "replayed too early", first.bad[0].Fragment, again.bad[0].Fragment)

		if w.Options = c.after; c.mend != nil {
			first.bad[0].Raw = c.mend.Replace(first.bad[0].Raw)
		}
		got := w.replay(t, first.bad...)
		same(t, c.file, c.want, got.cells())
		same(t, "line", 2, got.rows[0].line)
	}
}

// Quarantine rows outlive the release that wrote them.
func TestStoredContexts(t *testing.T) {
	w := &warehouse{}
	replay := func(raw, context string) staged {
		return w.replay(t, badRecord{Fragment: decode.Fragment{Line: 1, Raw: raw, Context: context}})
	}
	got := replay("1; x", `{"version":1,"csv":{"separator":59,"padded":true,"names":["a","b"]}}`)
	same(t, "CSV", []cells{{"A": "1", "B": "x"}}, got.cells())
	wantBad(t, replay(`{"a":1}`, `{"version":1,"cut":true}`), "only its start")
	wantBad(t, replay(`{"a":"é"}`, `{"version":1,"latin1":true}`), "UTF-8")
	if got = replay(`{"a":1}`, `{"version":2}`); got.Files[0].Err == nil {
		t.Error("a later version's context was read")
	}

	w.Decode.Encoding = "windows-1252"
	got = replay("\"\u0080;\";é", `{"version":1,"csv":{"separator":59,"names":["c","d"]},"latin1":true}`)
	same(t, "a CSV row that was not UTF-8", []cells{{"C": "€;", "D": "é"}}, got.cells())
	got = replay(`{"d":"Ã©"}`, `{"version":1,"latin1":true}`)
	same(t, "UTF-8 whose stray byte was taken out", []cells{{"D": "é"}}, got.cells())
}

func TestAMessageIsUTF8WhateverTheEncoding(t *testing.T) {
	message := fileOf(`{"a":"é"}`)
	message.UTF8 = true
	w := &warehouse{Options: flatten.Options{Decode: decode.Options{Encoding: "windows-1252"}}}
	got := w.stage(t, message, fileOf("{\"a\":\"\xe9\"}"))
	same(t, "rows", []cells{{"A": "é"}, {"A": "é"}}, got.cells())
}
