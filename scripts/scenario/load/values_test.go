package load_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"firn/shared/sqltext"
)

// randomValue writes JSON. A field keeps mostly to one kind, so that its column gets a type for the other kinds not to fit.
func randomValue(r *rand.Rand, kind int) string {
	if r.IntN(8) == 0 {
		kind = r.IntN(6)
	}
	switch kind {
	case 0:
		return fmt.Sprint(r.IntN(9)-4|1) + strings.Repeat("7", r.IntN(42))
	case 1:
		return fmt.Sprintf("%d.%d", r.IntN(2000)-1000, 1+r.IntN(9))
	case 2:
		return strconv.FormatBool(r.IntN(2) == 0)
	case 3:
		return strconv.Quote(time.UnixMilli(r.Int64N(4e12)).In(time.FixedZone("", 1800*(r.IntN(48)-24))).Format(time.RFC3339Nano))
	case 4:
		return fmt.Sprintf(`[%d,{"k":"v"}]`, r.IntN(99))
	default:
		var text strings.Builder
		for range r.IntN(5) {
			text.WriteString([]string{`\`, `"`, "'", ",", "\n", "\r", "\t", " ", "\x00", `\N`, "NULL", "é", "😀", "007"}[r.IntN(14)])
		}
		quoted, _ := json.Marshal(text.String())
		return string(quoted)
	}
}

// sameValue reports whether a cell, as text, holds what the JSON said.
func sameValue(written, read string) bool {
	var text string
	if json.Unmarshal([]byte(written), &text) != nil {
		a, okA := new(big.Rat).SetString(written)
		b, okB := new(big.Rat).SetString(read)
		return okA && okB && a.Cmp(b) == 0 || strings.Join(strings.Fields(read), "") == written
	}
	a, errA := time.Parse(time.RFC3339, text)
	b, errB := time.Parse(time.RFC3339, read)
	return text == read || errA == nil && errB == nil && a.Equal(b)
}

func TestLoadLosesNoValueOnTheWayToSnowflake(t *testing.T) {
	t.Parallel()
	const batches, records, fields = 4, 40, 18
	l, r := newLoading(t), rand.New(rand.NewPCG(4, 1))
	var written [][fields]string
	for batch := range batches {
		var file strings.Builder
		for range []int{3, records}[min(batch, 1)] { // a short first batch settles narrow types
			var values [fields]string
			fmt.Fprintf(&file, `{"id":%d`, len(written))
			for f := range fields {
				values[f] = randomValue(r, f%6)
				fmt.Fprintf(&file, `,"f%d":%s`, f, values[f])
			}
			file.WriteString("}\n")
			written = append(written, values)
		}
		l.batch(strconv.Itoa(batch), file.String())
		if batch == 0 { // without its record firn widens no column, so the misfits stay
			l.forgetColumns()
		}
	}

	unmapped := 0
	for f := range fields {
		rows := l.Rows(sqltext.Fill(`SELECT F{n} IS NULL, F{n}, _UNMAPPED_DATA:F{n} IS NULL, _UNMAPPED_DATA:F{n}::VARCHAR FROM EVENTS ORDER BY ID`,
			sqltext.Parts{"n": f}))
		l.Equal(len(rows), len(written))
		for id, row := range rows {
			want, read := written[id][f], row[1]
			if row[0] == "true" {
				read, unmapped = row[3], unmapped+1
			}
			// A VARIANT column gives the JSON itself.
			var compact json.RawMessage = []byte(read)
			if encoded, _ := json.Marshal(compact); row[0] == row[2] || !sameValue(want, read) && string(encoded) != want {
				t.Errorf("record %d, field %d: wrote %s, read %q", id, f, want, row)
			}
		}
	}
	if unmapped == 0 || unmapped > len(written)*fields/2 {
		t.Errorf("%d values were unmapped, so one of the two ways went untested", unmapped)
	}
}
