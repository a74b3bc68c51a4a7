package column_test

import (
	"testing"

	"firn/shared/column"
	"firn/shared/sqltext"
)

func censusOf(counts map[string]int64) (c column.Census) {
	for text, n := range counts {
		value := column.Value{Text: []byte(text), Kind: column.Cell}
		if text[0] == '[' {
			value.Kind = column.Nested
		}
		c.AddMany(new(column.Conventions).Classify(value), n)
	}
	return c
}

func TestWiden(t *testing.T) {
	for _, c := range []struct {
		from   string
		values map[string]int64
		want   string // empty if the column stays
	}{
		{"integer", map[string]int64{"1": 1e6, "1.5": 1}, "FLOAT"},
		{"integer", map[string]int64{"9007199254740993": 1, "1.25": 1}, "NUMBER(38,2)"},
		{"integer", map[string]int64{"1": 100, "x": 1}, ""},
		{"integer", map[string]int64{"1": 99, "x": 1}, "VARCHAR(16777216)"},
		{"integer", map[string]int64{"1": 1e6, "007": 1}, "VARCHAR(16777216)"},
		{"integer", map[string]int64{"1": 1, "2026-01-02": 1e6}, "VARCHAR(16777216)"},
		{"integer", map[string]int64{"N/A": 5}, ""},
		{"float", map[string]int64{"1": 5}, ""},
		{"date", map[string]int64{"2026-01-02": 1e6, "2026-01-02T10:00:00Z": 1}, "TIMESTAMP_TZ(9)"},
		{"timestamp_tz", map[string]int64{"2026-01-02": 5}, ""},
		{"text", map[string]int64{"1": 1e6, "x": 1}, ""},
		{"text", map[string]int64{"x": 500, "2026-01-02": 500, "[1]": 1}, ""},
		{"text", map[string]int64{"x": 5, "[1]": 1}, "VARIANT"},
		{"variant", map[string]int64{"x": 5}, ""},
	} {
		from, _ := sqltext.ParseType(c.from)
		to, widens := censusOf(c.values).Widen(from)
		if widens != (c.want != "") || widens && to.String() != c.want {
			t.Errorf("%s with %v: got %s, %t, want %q", c.from, c.values, to, widens, c.want)
		}
	}
}

func TestOnlyRecentValuesMakeAMisfitAStray(t *testing.T) {
	integer := sqltext.TypeOf(sqltext.Number)
	recent := censusOf(map[string]int64{"1": 1e9})
	texts := 0
	for widens := false; !widens; texts++ {
		recent = recent.Then(censusOf(map[string]int64{"1": 9, "x": 1}))
		_, widens = recent.Widen(integer)
	}
	if texts < 100 || texts > 250 {
		t.Errorf("the column widened after %d texts", texts)
	}
}
