package console_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"firn/scripts/console"
)

func TestCSVKeepsTextAsText(t *testing.T) {
	for value, want := range map[any]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =A1": "'  =A1", "＝A1": "'＝A1", `"=A1`: `'"=A1`,
		"x;=A1": "x;'=A1", "\t=A1": "'\t=A1", "a\n=A1": "a\n'=A1", "a\n\tb": "a\n\tb",
		"\x1b[2J\u202e": `\x1b[2J\u202e`, `a,"b"`: `a,"b"`, "ana@example.com": "ana@example.com",
		json.Number("-18260702004593907"): "-18260702004593907", -0.5: "-0.5", nil: "", time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC): "2026-03-02T12:00:00Z",
	} {
		var out strings.Builder
		if err := console.CSV(&out, []string{"=TITLE", "N"}, [][]any{{value, 1}}); err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || len(records) != 2 || records[0][0] != "'=TITLE" || records[1][0] != want {
			t.Errorf("%q reads back as %q (%v), want %q", value, records, err, want)
		}
	}
}

func TestCSVTellsNullFromEmptyText(t *testing.T) {
	var out strings.Builder
	err := console.CSV(&out, []string{"A", "B", "C", "D"}, [][]any{{nil, "", " ", json.RawMessage("-1.50")}})
	if want := "A,B,C,D\n,\"\",\" \",-1.50\n"; err != nil || out.String() != want {
		t.Errorf("got %q (%v), want %q", out.String(), err, want)
	}
}
