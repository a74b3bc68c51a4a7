package flatten_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
)

func TestAFailedFileLeavesNothingBehind(t *testing.T) {
	outage := errors.New("connection reset")
	for _, records := range []int{1, 500, 20_000} {
		doomed := "[" + strings.Repeat(`{"t":"a","n":"`+strings.Repeat("x", 200)+`","extra":1},{"t":"b"},7,`, records)
		broken := flatten.File{Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(doomed), iotest.ErrReader(outage))), nil
		}}
		missing := flatten.File{Open: func() (io.ReadCloser, error) { return nil, outage }}
		w := &warehouse{Options: flatten.Options{Table: "{{.t}}", MaxTables: 2}}
		got := w.stage(t, fileOf(`{"t":"a","n":1}`), fileOf(doomed), broken, missing, fileOf(`{"t":"c"} x`+"\n"+`{"t":"c"}`))

		same(t, "tables", map[string]columns{"A": {"T": text, "N": integer}, "C": {"T": text}}, w.tables)
		same(t, "rows", []cells{{"T": "a", "N": "1"}, {"T": "c"}}, got.cells())
		wantBad(t, got, "invalid JSON")
		if _, corrupt := errors.AsType[*decode.Error](got.Files[1].Err); !corrupt || !errors.Is(got.Files[2].Err, outage) || !errors.Is(got.Files[3].Err, outage) {
			t.Errorf("outcomes: %+v", got.Files)
		}
	}
}

func TestALargeBatchIsReadOnceAndStagedInOrder(t *testing.T) {
	const records = 12_000
	var file strings.Builder
	noise := make([]byte, 768)
	for i := range records {
		_, _ = rand.Read(noise)
		fmt.Fprintf(&file, "{\"n\":%d,\"s\":%q}\n", i, base64.StdEncoding.EncodeToString(noise))
	}
	file.WriteString(`{"n":0.5,"late":true}` + "\n{")
	opened := 0
	w := &warehouse{}
	got := w.stage(t, flatten.File{Open: func() (io.ReadCloser, error) {
		opened++
		return fileOf(file.String()).Open()
	}})
	same(t, "opened", 1, opened)
	same(t, "parts", []string{"1/000001.csv.gz", "1/000002.csv.gz", "1/000003.csv.gz"}, got.parts)
	same(t, "columns", columns{"N": float, "S": text, "LATE": boolean}, w.tables["T"])
	same(t, "first bad", "line 12002: invalid JSON: the record ends too soon", got.Files[0].FirstBad)
	for i, r := range got.rows[:records] {
		if record := fmt.Sprintf(`{"n":%d,"s":%q}`, i, r.cells["S"]); r.line != int64(i+1) || !strings.HasPrefix(file.String()[r.offset:], record) {
			t.Fatalf("row %d is %+v", i, r)
		}
	}
}

func TestLargeRecordsKeepTheirPlace(t *testing.T) {
	want := []cells{{"S": "a"}, {"S": strings.Repeat("b", 1<<20)}, {"S": strings.Repeat("c", 1<<20)}, {"S": "d"}}
	var file string
	for _, row := range want {
		file += `{"s":"` + row["S"] + "\"}\n"
	}
	if got := (&warehouse{}).load(t, file); fmt.Sprint(want) != fmt.Sprint(got.cells()) {
		t.Errorf("got %.20q", got.cells())
	}
}

func TestAnOutageEndsTheBatch(t *testing.T) {
	outage := errors.New("outage")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, failing := range []string{"Describe", "Put", "context"} {
		fail := func(who string) error {
			switch failing {
			case "context":
				cancel()
			case who:
				return outage
			}
			return nil
		}
		_, err := flatten.Stage(ctx, []flatten.File{fileOf(strings.Repeat("{\"a\":1}\n", 50_000))}, flatten.Options{
			Table:    "T",
			Describe: func(context.Context, string) (columns, error) { return nil, fail("Describe") },
			Sink:     &flatten.Parts{Put: func(context.Context, string, []byte) error { return fail("Put") }},
		})
		if !errors.Is(err, outage) && (failing != "context" || !errors.Is(err, context.Canceled)) {
			t.Errorf("with %s failing, Stage returned %v", failing, err)
		}
	}
}

func TestNoStagedFieldIsTooLongForVarchar(t *testing.T) {
	w := &warehouse{tables: map[string]columns{"T": {"N": integer}}}
	got := w.load(t, "n,s\n1,a\n"+strings.Repeat("\x1b", 3<<20)+",b\n")
	wantBad(t, got, "more than 16 MiB")
}
