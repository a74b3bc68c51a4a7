package config_test

import (
	"math/big"
	"strings"
	"testing"

	"firn/shared/config"
)

func TestExpectation(t *testing.T) {
	for _, c := range []struct{ text, strict, met, unmet string }{
		{"VALUE = 0", "VALUE = 0", "0 0.0", "1 -1 0.0000001"},
		{"value<5 and value>=0", "VALUE < 5 AND VALUE >= 0", "0 4.99", "5 -1"},
		{"VALUE <> 1", "VALUE != 1", "0", "1"},
		{"25 < VALUE", "VALUE > 25", "26", "25"},
		{"-1 >= VALUE", "VALUE <= -1", "-1", "0"},
		{"VALUE = 1 OR VALUE > 2 AND VALUE < 4", "VALUE = 1 OR VALUE > 2 AND VALUE < 4", "1 3", "2 4"},
		{"(VALUE = 1 OR VALUE > 2) AND VALUE > 1", "(VALUE = 1 OR VALUE > 2) AND VALUE > 1", "3", "1"},
		{"NOT VALUE > 1 AND VALUE > 0", "NOT (VALUE > 1) AND VALUE > 0", "1", "0 2"},
		{"VALUE BETWEEN -3600 AND 3.6e3", "VALUE >= -3600 AND VALUE <= 3.6E3", "-3600 3600", "3601"},
		{"VALUE NOT IN (1, .5)", "NOT (VALUE = 1 OR VALUE = .5)", "0", "1 0.5"},
		{"VALUE < 12h", "VALUE < 43200", "43199", "43200"},
		{"1h30m >= value or value = 2 days", "VALUE <= 5400 OR VALUE = 172800", "5400 172800", "5401"},
		{"VALUE BETWEEN -5m AND 1w", "VALUE >= -300 AND VALUE <= 604800", "-300", "-301"},
		{"EQUAL_NULL(VALUE, 3)", "VALUE = 3", "3", "4"},
		{"VALUE = 9007199254740993", "VALUE = 9007199254740993", "9007199254740993", "9007199254740992"},
	} {
		var e, again config.Expectation
		if err := e.UnmarshalText([]byte(c.text)); err != nil || e.String() != c.strict {
			t.Errorf("%s: read as %s, %v", c.text, e, err)
		}
		if err := again.UnmarshalText([]byte(c.strict)); err != nil || again.String() != c.strict {
			t.Errorf("%s: read back as %s, %v", c.strict, again, err)
		}
		for values, want := range map[string]bool{c.met: true, c.unmet: false} {
			for text := range strings.FieldsSeq(values) {
				if value, _ := new(big.Rat).SetString(text); e.Met(value) != want {
					t.Errorf("%s: met by %s should be %t", c.text, text, want)
				}
			}
		}
	}
}

func TestExpectationMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "expected VALUE but found the end",
		"0":                       "expected one of = != < <= > >= but found the end",
		"VALUE == 0":              "found ==",
		"VALUE + 1 < 5":           "found +",
		"VALUE < 5 AND":           "expected VALUE",
		"(VALUE < 5":              "expected )",
		"VALUE < '5'":             "expected a number",
		"VALUE < 1.5h":            "a length of time in whole numbers",
		"VALUE < 2 months":        "found MONTHS",
		"VALUE < 1,000":           "expected AND, OR or the end",
		"VALUE NOT = 1":           "expected BETWEEN or IN",
		"VALUE < 1e999999999":     "expected AND, OR or the end",
		"VALUE = 0; DROP TABLE T": "found ;",
		strings.Repeat("(", 1e6):  "longer than 2000",
	} {
		if err := new(config.Expectation).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
}
