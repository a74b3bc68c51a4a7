package load_test

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"firn/functions/loader/handler"
	"firn/shared/load"
)

// Each case here is a kind of file that people really export.

func zipOf(namesAndTexts ...string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file, _ := w.Create(pair[0]) // a Builder cannot fail
		_, _ = io.WriteString(file, pair[1])
	}
	_ = w.Close()
	return archive.String()
}

// loadOne loads a file at once, and returns what became of it.
func (l loading) loadOne(key, content string) load.FileResult {
	l.t.Helper()
	return l.loadNow(l.drop("web/"+key, content)).Files[0]
}

func (l loading) expectSaid(file load.FileResult, words ...string) {
	l.t.Helper()
	said := file.Reason + strings.Join(file.Notes, "; ")
	for _, word := range words {
		if !strings.Contains(said, word) {
			l.t.Errorf("%s is %s, and firn said %q; want %q", file.File, file.Status, said, word)
		}
	}
}

func TestLoadReadsWhatPeopleExport(t *testing.T) {
	t.Parallel()
	const margins = "id,Margin,Margin %\n1,400,20\n2,,25"
	l := newLoading(t)
	for i, c := range []struct {
		name, setting, file, query string
		want                       []string
	}{
		{"a header's twin", "", margins, "MARGIN, MARGIN__2", []string{"400|20", "NULL|25"}},
		{"a twin in JSON", "", `{"Margin":400,"Margin %":20}` + "\n" + `{"Margin %":25}`, "MARGIN, MARGIN__2", []string{"400|20", "NULL|25"}},
		{"a dropped twin", `drop: ["Margin %"]`, margins, "* EXCLUDE (_FILE, _LINE, _LOADED_AT)", []string{"1|400|NULL", "2|NULL|NULL"}},
		{
			"a lone quote in a TSV", "", "id\ttitle\tyear\n1\t\"Untitled\t1975\n2\tPlain\t1980\n3\tThe 12\"\t1990\n4\tLast\t1991",
			"TITLE", []string{`"Untitled`, "Plain", `The 12"`, "Last"},
		},
		{"a bare CR", "", "a\tb\tc\n1\t5\tfirst\rsecond\n", "C", []string{"first\rsecond"}},
		{"codes with an E", "", "code,x\n1001,1.5e-3\n12E3,1.2E+07\n32E0134,1", "CODE, (X * 10000)::INT", []string{"1001|15", "12E3|120000000000", "32E0134|10000"}},
		{"a long decimal", "", `{"n":12345678901234567.89}`, "N", []string{"12345678901234567.89"}},
		{"null markers", "", "n,s\n9,x\nNULL,NULL\n\\N,\\N\nN/A,N/A\n100,y", "MAX(N) OVER (), N IS NULL, LOWER(S), _UNMAPPED_DATA", []string{
			"100|false|x|NULL", "100|true|null|NULL", `100|true|\n|NULL`, "100|true|n/a|NULL", "100|false|y|NULL",
		}},
		{"dates", "", `{"day":"2026-01-02"}`, `TO_VARCHAR("DAY" + 1, 'YYYY-MM-DD')`, []string{"2026-01-03"}},
		{"dates by date_order", "date_order: mdy", "id,day\n1,12/31/2025\n2,01/02/2026", `"DAY" - '2025-12-31'::DATE`, []string{"0", "2"}},
		{"a zone", "timezone: Europe/Berlin", `{"t":"2026-07-01 12:00:00"}`, "T = '2026-07-01T10:00:00+00:00'::TIMESTAMP_TZ", []string{"true"}},
		{"epoch times", "columns: {t: TIMESTAMP_TZ}", `{"t":1767225600000}`, "T = '2026-01-01T00:00:00+00:00'::TIMESTAMP_TZ", []string{"true"}},
		{"money", `columns: {price: "NUMBER(12,2)"}`, "id,price\n1,\"$1,234.50\"", "PRICE", []string{"1234.50"}},
		{"the encoding wins", "encoding: windows-1252", "id,s\n1,ü\n", "S", []string{"Ã¼"}},
		{"a byte-order mark wins", "encoding: windows-1252", "\ufeffid,s\n1," + strings.Repeat(" ", 70_000) + "ü\n", "TRIM(S)", []string{"ü"}},
		{"a ZIP", "", zipOf("d/a.csv", "n,s\n1,x", "__MACOSX/d/._a.csv", "\x00\x05", "d/b.json", "\n\n"+`{"n":2}`), "N", []string{"1", "2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := l.in(t)
			table := fmt.Sprint("T", i)
			l.Reconfigure(webLoad("table: "+table, c.setting))
			file := l.loadOne(table, c.file)
			l.Equal(file.Reason, "")
			l.Expect(fmt.Sprintf("SELECT %s FROM %s ORDER BY _LINE", c.query, table), c.want...)
		})
	}
}

func TestLoadNamesTheSettingThatAFileNeeds(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for i, c := range []struct {
		name, file, says, setting string
		want                      []string
	}{
		{"no header", "I,101,Rowan\nU,102,Sam", "set header to", "header: [op, id, s]", []string{"Rowan", "Sam"}},
		{"no header, all text", "I,Oslo,Rowan\nU,Rome,Sam", "header_line", "header: [op, city, s]", []string{"Rowan", "Sam"}},
		{"backslash escapes", "id,s\n1,plain\n" + `2,"say \"hi\""`, "escape: backslash", "escape: backslash", []string{"plain", `say "hi"`}},
		{"Windows-1252", "id,s\n1,Plain\n2,Caf\xe9", "set encoding", "encoding: windows-1252", []string{"Plain", "Café"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := l.in(t)
			table := fmt.Sprint("T", i)
			l.Reconfigure(webLoad("table: " + table))
			l.loadOne(table+"-first", `{"s":"first"}`)
			l.expectSaid(l.loadOne(table, c.file), c.says)

			l.Reconfigure(webLoad("table: "+table, c.setting))
			l.ask(handler.Request{Action: handler.ActionReplay})
			l.Expect(fmt.Sprintf("SELECT S FROM %s WHERE S <> 'first' ORDER BY _LINE", table), c.want...)
			l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
		})
	}
}

func TestLoadDoublesNothingWhenAFileIsSavedAgainAsAdvised(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.expectSaid(l.loadOne("a.csv", "id,name\n1,Plain\n2,Caf\xe9"), "encoding", "save it as UTF-8")
	l.loadOne("a.csv", "id,name\n1,Plain\n2,Café")
	l.Expect("SELECT NAME FROM EVENTS ORDER BY ID", "Plain", "Café")
	l.expectSaid(l.loadOne("a.parquet", l.Parquet("SELECT 1 AS id")), "mode: direct")
}

func TestLoadRemembersTwins(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.loadOne("1", "id,Margin,Margin %\n1,400,20")
	l.loadOne("2", `{"Margin %":25}`)
	l.Expect("SELECT MARGIN, MARGIN__2 FROM EVENTS ORDER BY _FILE", "400|20", "NULL|25")
}

func TestLoadFillsExistingQuotedColumns(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.loadOne("first", `{}`)
	l.Exec(`ALTER TABLE EVENTS ADD COLUMN "userId" NUMBER, "name" VARCHAR`)
	result := l.loadNow(l.drop("web/a", `{"userId":1,"name":"x"}`))
	l.Equal(len(result.Tables[0].NewColumns), 0)
	l.Expect(`SELECT "userId", "name" FROM EVENTS WHERE _FILE = 'web/a'`, "1|x")
}

func TestLoadPassesTwoBadLinesInARow(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	file := l.loadOne("a", `{"n":1}`+"\n"+`{"n":`+"\n"+`{"s":"`+strings.Repeat("x", 19_000_000)+`"}`+"\n"+`{"n":4}`)
	l.Equal(file.Quarantined, int64(2))
	l.Expect("SELECT N FROM EVENTS ORDER BY 1", "1", "4")
}

func TestLoadReadsPartitionFolders(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("dt=1/p.json", `{"n":1}`, "dt=2/p.json", `{"n":1}`, "dt=3/p.json", `{"n":1,"dt":9}`)
	l.Expect("SELECT DT + 0, N FROM EVENTS ORDER BY _FILE", "1|1", "2|1", "9|1")
}

func TestLoadCountsOnlyTheTablesThatExist(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `table: 'D_{{.day.Format "2006_01_02"}}'`, "max_tables: 2")
	l.loadOne("a", `{"day":"2026-01-01"} {"day":"2026-01-02"}`)
	l.Exec("DROP TABLE D_2026_01_01")
	l.expectSaid(l.loadOne("b", `{"day":"2026-01-03"} {"day":"2026-01-04"}`), "max_tables")
	l.Expect("SELECT _FILE FROM D_2026_01_03", "web/b")
}

func TestLoadWarnsOfAMistypedDrop(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "drop: [context.ipp]")
	l.expectSaid(l.loadOne("a", `{"context":{"ip":"203.0.113.7"}}`), "context.ipp", "drop")
}
