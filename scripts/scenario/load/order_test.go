package load_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// valueKinds write a value of each kind as JSON.
var valueKinds = []func(*rand.Rand) string{
	func(r *rand.Rand) string { return fmt.Sprint(r.IntN(2000) - 1000) },
	func(r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(100), r.IntN(100)) },
	func(r *rand.Rand) string { return fmt.Sprintf("1234567890123456%d.%d", r.IntN(10), 1+r.IntN(999)) },
	func(r *rand.Rand) string { return fmt.Sprint(int64(1)<<60 + r.Int64N(99)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"2026-01-%02d"`, 1+r.IntN(28)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"2026-02-%02dT10:00:0%dZ"`, 1+r.IntN(28), r.IntN(10)) },
	func(r *rand.Rand) string { return fmt.Sprint(r.IntN(2) == 0) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"0%d"`, r.IntN(999)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"ord_%d"`, r.IntN(99)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`[%d]`, r.IntN(99)) },
	func(*rand.Rand) string { return "null" },
}

// randomRecords are fewer than 100, so no value is a stray. Each field keeps to one kind, but for a few values of two others.
func randomRecords(r *rand.Rand, fields int, kinds []func(*rand.Rand) string) [][]string {
	records := make([][]string, 24)
	for range fields {
		mix := r.Perm(len(kinds))
		for i := range records {
			kind := mix[max(0, r.IntN(24)-21)]
			records[i] = append(records[i], kinds[kind](r))
		}
	}
	for i := range records {
		records[i] = append(records[i], fmt.Sprint(i))
	}
	return records
}

func fieldName(i, of int) string {
	if i == of-1 {
		return "id"
	}
	return fmt.Sprint("f", i)
}

func asNDJSON(records [][]string) string {
	var file strings.Builder
	for _, record := range records {
		var pairs []string
		for i, value := range record {
			pairs = append(pairs, fmt.Sprintf("%q:%s", fieldName(i, len(record)), value))
		}
		file.WriteString("{" + strings.Join(pairs, ",") + "}\n")
	}
	return file.String()
}

// asCSV writes null as the marker \N.
func asCSV(records [][]string) string {
	var header []string
	for i := range records[0] {
		header = append(header, fieldName(i, len(records[0])))
	}
	lines := []string{strings.Join(header, ",")}
	for _, record := range records {
		lines = append(lines, strings.NewReplacer(`"`, "", "null", `\N`).Replace(strings.Join(record, ",")))
	}
	return ndjson(lines...)
}

// meaning spells equal values alike: 1.50 and 1.5, a date and its midnight, a text and its VARIANT, NULL and its marker.
func meaning(cell string) string {
	_ = json.Unmarshal([]byte(cell), &cell) // only a VARIANT's string is JSON text
	if number, ok := new(big.Rat).SetString(cell); ok && (cell[0] != '0' || strings.HasPrefix(cell, "0.")) {
		return number.RatString()
	}
	if day, err := time.Parse(time.DateOnly, cell); err == nil {
		return day.Format(time.RFC3339)
	}
	return strings.ReplaceAll(strings.Join(strings.Fields(cell), ""), `\N`, "NULL")
}

// contents returns each column's type, and then its values.
func (l loading) contents() map[string][]string {
	contents := map[string][]string{}
	for _, column := range l.Rows("DESCRIBE TABLE EVENTS") {
		if name := column[0]; name[0] == 'F' {
			contents[name] = []string{column[1]}
			for _, row := range l.Rows("SELECT " + name + " FROM EVENTS ORDER BY ID") {
				contents[name] = append(contents[name], meaning(row[0]))
			}
		}
	}
	return contents
}

func TestNoSplitOrOrderOfRecordsDecidesATable(t *testing.T) {
	t.Parallel()
	for seed, write := range []func([][]string) string{asNDJSON, asCSV, asNDJSON} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l := newLoading(t)
			r := rand.New(rand.NewPCG(18, uint64(seed)))
			kinds := valueKinds
			if seed == 2 { // so that numbers meet only numbers
				kinds = kinds[:4]
			}
			records := randomRecords(r, 12, kinds)
			l.batch("whole", write(records))
			want := l.contents()

			for round := range 2 {
				l.Exec("DROP TABLE EVENTS")
				r.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
				var files []string
				for rest := slices.Clone(records); len(rest) > 0; {
					size := min(len(rest), 1+r.IntN(5))
					files = append(files, fmt.Sprint(round, "-", len(rest)), write(rest[:size]))
					rest = rest[size:]
					if len(rest) == 0 || r.IntN(2) == 0 {
						l.batch(files...)
						files = nil
					}
				}
				l.Equal(l.contents(), want)
			}
			l.Equal(strings.Contains(fmt.Sprint(l.Alerts()), "was widened"), true)
		})
	}
}
