package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/load/decode"
)

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const plain = "2: id=1 name=Ann | 3: id=2 name=Bo"
	const lower = "4: id=1 name=Ann | 5: id=2 name=Bo"
	run(t, []fileCase{
		{name: "commas", file: "id,name\n1,Ann\n2,Bo", want: plain},
		{name: "semicolons, BOM and CRLF", file: "\ufeffid;name\r\n1;Ann\r\n2;Bo\r\n", want: plain},
		{name: "tabs and CR", file: "id\tname\r1\tAnn\r2\tBo\r", want: plain},
		{name: "bars", file: "id|name\n1|Ann\n2|Bo\n\x1a", want: plain},
		{name: "another separator", file: "id:name\n1:Ann\n2:Bo\n", opts: decode.Options{Separator: ":"}, want: plain},
		{name: "all in quotes", file: `"id","name"` + "\n" + `"1","Ann"` + "\n" + `"2","Bo"` + "\n" + `"",""`, want: plain},
		{name: "padded", file: "id, name \n1, Ann\n2, \"Bo\"\n", want: plain},
		{name: "a separator at each end", file: "id,name,\n1,Ann,\n2,Bo\n,,\n,,\n", want: plain},
		{name: "a separator after each value only", file: "id,name\n1,Ann,\n2,Bo,\n", want: plain},
		{name: "empty rows", file: "\n,\nid,name\n1,Ann\n2,Bo\n\n   \n", want: lower},
		{name: "Excel's hint", file: "sep=;\r\na,b;c,d\r\n1,5;2,5\r\n", want: "3: a,b=1,5 c,d=2,5", says: "decimal comma"},
		{name: "a title", file: "Report,\n,\nid,name\n1,Ann\n2,Bo\n", want: lower, says: "line 3 was taken for the header"},
		{name: "a title with a comma", file: "Sales, by name\n\nid;name\n1;Ann\n2;Bo\n", want: lower, says: "line 3"},
		{name: "comments", file: "# Exported: today\n# By: a, b, c\nid,name\n1,Ann\n2,Bo\n", want: lower, says: "line 3"},
		{name: "details above", file: "From:,2024-01-01,\n,,\na,b,c\n1,2,3\n", want: "4: a=1 b=2 c=3", says: "line 3"},
		{name: "header_line", file: "x,y\r\nz,w\r\nid,name\r\n1,Ann\r\n2,Bo\r\n", opts: decode.Options{HeaderLine: 3}, want: lower},
		{name: "decimal commas", file: "a;b\n1,5;2,5\n3,5;4,5\n", want: "2: a=1,5 b=2,5 | 3: a=3,5 b=4,5", says: "decimal comma"},
		{name: "quotes and line ends in values", file: "a,b\n\"x,\"\"y\"\"\r\nz\",5\" nail\n\\, v \n", want: "2: a=x,\"y\"\r\nz b=5\" nail | 4: a=\\ b= v "},
		{name: "empty and missing", file: "a,b,c\n\"\",,1\n", want: "2: a= c=1"},
		{name: "a data frame's index", file: ",a\n0,x\n", want: "2: column_1=0 a=x"},
		{name: "years and signs as names", file: "#,2023,[x]\n1,2,3\n", want: "2: #=1 2023=2 [x]=3"},
		{name: "brackets first", file: "[id],[name]\n1,Ann\n", want: "2: [id]=1 [name]=Ann"},
		{name: "JSON in a value", file: "a\tb\n{\"x\":1}\t{\"y\":2}\n", want: `2: a={"x":1} b={"y":2}`},
		{name: "one column", file: "code\n007\n\"\"\n", want: "2: code=007 | 3: code="},
		{name: "one column, declared", file: "Postal code\n007\n", opts: decode.Options{Format: "csv"}, want: "2: Postal code=007"},
		{name: "one column with a rare separator", file: "note\nx;y\nb\nc\n", want: "2: note=x;y | 3: note=b | 4: note=c"},
		{name: "joined files", file: "id,name\n1,Ann\n\ufeffid,name\n2,Bo\n", want: "2: id=1 name=Ann | 4: id=2 name=Bo", says: "repeat the header"},
		{name: "totals", file: "id,n\n1,5\nTotal,5\n", want: "2: id=1 n=5 | 3! Total,5", says: "looks like totals"},
		{name: "a row named total", file: "what,n\nnet,4\ntotal,5\n", want: "2: what=net n=4 | 3: what=total n=5"},
		{name: "only a header", file: "id,name\n", says: "no rows"},
	})
}

func TestAmbiguousCSVNamesTheSetting(t *testing.T) {
	run(t, []fileCase{
		{name: "two separators", file: "a,b;c\n1,2;3\n", refused: "set separator"},
		{name: "prose", file: "this is not data\nnor is this\n", refused: "format: csv"},
		{name: "one word", file: "garbage", refused: "not JSON"},
		{name: "no header", file: "1,Ann\n2,Bo\n", refused: "line 1: this row looks like data"},
		{name: "two headers", file: "Who,,Sums,\nid,name,net,gross\n1,Ann,2,3\n", refused: "set header_line"},
		{name: "a title or a header", file: "note\nhello, world\n", refused: "set header_line"},
		{name: "header_line past the end", file: "a,b\n", opts: decode.Options{HeaderLine: 5}, refused: "no header"},
		{name: "settled", file: "1,2\n3,4\n", opts: decode.Options{HeaderLine: 1}, want: "2: 1=3 2=4"},
	})
}

func TestQuotesAndLineEndsThatAreText(t *testing.T) {
	tsv := strings.NewReplacer("⇥", "\t", "¶", "\n").Replace
	run(t, []fileCase{
		{name: "lone quotes", file: tsv(`a⇥b⇥c¶1⇥"x⇥5¶2⇥y⇥6¶3⇥12"⇥7`), want: `2: a=1 b="x c=5 | 3: a=2 b=y c=6 | 4: a=3 b=12" c=7`},
		{name: "in the last column", file: tsv(`a⇥b¶1⇥"x¶¶2⇥y"¶3⇥"z`), want: `2: a=1 b="x | 4: a=2 b=y" | 5: a=3 b="z`},
		{name: "around a word", file: tsv(`a⇥b¶1⇥"Weird" Al¶"2⇥x"¶`), want: `2: a=1 b="Weird" Al | 3: a="2 b=x"`},
		{name: "between bars", file: tsv(`a|b¶1|"x¶2|y"`), want: `2: a=1 b="x | 3: a=2 b=y"`},
		{name: "real quotes in a TSV", file: tsv(`a⇥b¶1⇥"x¶y"¶"2⇥"⇥"""z"""`), want: tsv(`2: a=1 b=x¶y | 4: a=2⇥ b="z"`)},
		{name: "between commas", file: tsv(`a,b¶1,"x¶2,y¶3,z"`), want: tsv(`2: a=1 b=x¶2,y¶3,z`), says: "quote: none"},
		{name: "by the setting", file: tsv(`a,b¶1,"x¶2,"y"`), opts: decode.Options{NoQuotes: true}, want: `2: a=1 b="x | 3: a=2 b="y"`},
		{name: "a bare CR", file: "a\tb\tc\n1\t5\tx\ry\n2\tp\r\rq\tz\n", want: "2: a=1 b=5 c=x\ry | 3: a=2 b=p\r\rq c=z"},
		{name: "a bare CR among CRLF", file: "a,b\r\n\"1\",x\ry\r\n2,z\r\r\n", want: "2: a=1 b=x\ry | 3: a=2 b=z"},
		{name: "a CR between whole rows", file: "a,b\n1,x\r2,y\n", want: "2: a=1 b=x | 2: a=2 b=y"},
		{
			name: "backslashes", file: tsv(`a,b¶"say \"hi\"","C:\\"¶x\,y\¶z,\N¶\t\\N,""""`), opts: decode.Options{Backslash: true},
			want: tsv(`2: a=say "hi" b=C:\ | 3: a=x,y¶z | 5: a=⇥\N b="`),
		},
	})
}

func TestFilesWithoutAHeader(t *testing.T) {
	named := decode.Options{Header: []string{"id", "name"}}
	run(t, []fileCase{
		{name: "numbers", file: "I,101,Rowan\nU,102,Sam\n", refused: "set header to"},
		{name: "codes", file: "I,AB-1,Rowan\nU,AB-22,Sam\n", refused: "set header to"},
		{name: "dates", file: "2026-01-02,Rowan\n2026-01-03,Sam\n", refused: "set header to"},
		{name: "named", file: "1;Ann\n2;Bo\n", opts: named, want: "1: id=1 name=Ann | 2: id=2 name=Bo"},
		{name: "one row", file: "1|a,b,c", opts: named, want: "1: id=1 name=a,b,c"},
		{name: "a file that has those names", file: "ID,Name\n1,Ann\n", opts: named, want: "2: id=1 name=Ann"},
		{name: "other names", file: "x,y\n1,Ann\n", opts: decode.Options{Header: named.Header, HeaderLine: 1}, want: "2: id=1 name=Ann"},
		{name: "too few names", file: "1,Ann,x\n", opts: named, refused: "header has 2 names"},
		{name: "no row fits the file's own", file: "a,b\nx,1,2\ny,3,4\nz,5,6\n", refused: "none of the first rows"},
	})
}

func TestABadRowCostsNoOther(t *testing.T) {
	huge := strings.Repeat("x", decode.MaxRecordBytes+200_000)
	var strays string
	for line := 3; line < 33; line++ {
		strays += fmt.Sprint(line, `! x","y | `)
	}
	run(t, []fileCase{
		{name: "too many values", file: "a,b\n1,2,3\n4,5\n", want: "2! 1,2,3 | 3: a=4 b=5", says: "3 values and the header 2"},
		{name: "the only one, with tabs in it", file: "a,b\n1,\"\tx\r\ty\",3\n", want: "2! 1,\"\tx\r\ty\",3"},
		{name: "too few", file: "a,b\n4,5\n1", want: "2: a=4 b=5 | 3! 1", says: "only 1 of"},
		{name: "an open quote", file: "a,b\n1,\"x\n4,5\n", want: "2! 1,\"x | 3: a=4 b=5", says: "not closed"},
		{name: "an open quote before a quoted value", file: "a,b\n1,\"x\n4,5\n6,\"y\"\n", want: "2! 1,\"x | 3: a=4 b=5 | 4: a=6 b=y"},
		{name: "quotes escaped with a backslash", file: "a,b\n1,\"x\\\"y\"\n4,5\n", want: "2! 1,\"x\\\"y\" | 3: a=4 b=5", says: `as ""`},
		{name: "quotes that pair up with the next line's", file: "a,b\n1,2\n" + strings.Repeat("x\",\"y\n", 30) + "4,5\n", want: "2: a=1 b=2 | " + strays + "33: a=4 b=5"},
		{name: "too long", file: "a,b\n1,2\n" + huge + ",3\n4,5\n", want: "2: a=1 b=2 | 3! " + huge[:4096] + " | 4: a=4 b=5", says: "16 MiB"},
		{name: "cut, then too long", file: "a,b\n3,\"x\n" + huge + "\n4,5\n", want: "2! 3,\"x | 3! " + huge[:4096] + " | 4: a=4 b=5"},
		{name: "a quote open for too long", file: "a,b\n1,2\n3,\"\nx\n" + huge + "\n4,5\n", refused: "line 3: the quoted value"},
	})
}
