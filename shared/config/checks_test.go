package config_test

import (
	"strings"
	"testing"
	"time"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func readCheck(check string) (*config.Check, error) {
	file, err := config.Parse("firn.yaml", []byte("checks:\n  - {"+check+"}"), catalogue.Views())
	if err != nil {
		return nil, err
	}
	return &file.Envs[0].Checks[0], nil
}

const anyRule = "rules: [{metric: ROW_COUNT, anomaly: true}]"

func TestCheckMistakes(t *testing.T) {
	rule := func(text string) string { return "table: T, rules: [{expect: VALUE = 0, " + text + "}]" }
	for check, want := range map[string]string{
		"table: T, rules: []":                                                                        "rules: is empty",
		"table: '*.S.T', " + anyRule:                                                                 "a * in its database",
		"table: T, window: 1d, " + anyRule:                                                           "window: needs timestamp",
		"table: T, quiet: [weekend], " + anyRule:                                                     "not a quiet window",
		"table: T, schedule: 10 MINUTE, " + anyRule:                                                  "use 5, 15, 30, 60, 720 or 1440",
		"table: T, rules: [{metric: ROW_COUNT}]":                                                     "expect: is required",
		rule("metric: NUL_COUNT, column: A"):                                                         "did you mean NULL_COUNT?",
		"table: T, rules: [{metric: ROW_COUNT, expect: VALUE > 5m}]":                                 "does not count seconds",
		rule("metric: ROW_COUNT, if_column_exists: true"):                                            "needs a column to look for",
		rule("metric: ROW_COUNT, quiet: until Friday"):                                               "not a quiet window",
		rule("metric: FRESHNESS, group_by: A"):                                                       "has no groups",
		rule("metric: ROW_COUNT, group_by: [A, B, a]"):                                               "names a column twice",
		rule("metric: M, sql: SELECT 1, group_by: A"):                                                "write sql as an aggregate",
		rule("metric: ROW_COUNT_DIFFERENCE, references: U, group_by: A"):                             "compares two whole tables",
		"engine: native, " + rule("metric: ROW_COUNT, group_by: A"):                                  "remove group_by",
		rule("metric: NULL_COUNT"):                                                                   "column: is required by NULL_COUNT",
		rule("metric: NULL_COUNT, columns: [A, B]"):                                                  "takes one column",
		rule("metric: ROW_COUNT, column: A"):                                                         "remove the column",
		rule("metric: ROW_COUNT, sensitivity: low"):                                                  "anomaly: must be true",
		rule("metric: ACCEPTED_VALUES, column: A"):                                                   "accept: is required",
		rule("metric: ACCEPTED_VALUES, column: A, accept: B -> B > 0"):                               "must call the column by its name, A",
		rule("metric: FRESHNESS, where: A = 1"):                                                      "takes no where",
		rule("metric: SOURCE_TARGET_LAG, column: A"):                                                 "references: is required",
		rule("metric: MAX, sql: MAX(A)"):                                                             "a plain name of its own",
		rule("metric: M, sql: SELECT 1, where: A = 1"):                                               "must select from {table}",
		rule("metric: ROW_COUNT, where: 'A = 1) OR (TRUE'"):                                          "closes nothing",
		rule("metric: ROW_COUNT, where: A = 1; DROP TABLE T"):                                        "remove the semicolon",
		rule(`metric: ROW_COUNT, where: "A = 'x"`):                                                   "never closed",
		"engine: native, schedule: '*/2 * * * * UTC', table: T, " + anyRule:                          "at least 5 minutes apart",
		"engine: native, timestamp: A, " + rule("metric: ROW_COUNT, window: 1d"):                     "cannot have a moving window",
		"engine: native, " + rule("metric: M, sql: SUM(A)"):                                          "columns: is required",
		"engine: native, " + rule("metric: ROW_COUNT}, {metric: ROW_COUNT, anomaly: true, where: A"): "attaches ROW_COUNT once",
	} {
		if _, err := readCheck(check); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", check, err, want)
		}
	}
}

func TestRulesInheritWhereAndWindow(t *testing.T) {
	check, err := readCheck(`table: T, timestamp: AT, window: 1d, where: "A = 1 OR B = ';' -- why", rules: [
		{metric: snowflake.core.null_count, column: id, where: C > 0;, expect: VALUE = 0},
		{metric: NULL_COUNT, column: ID, window: 0, expect: VALUE = 0},
		{metric: FRESHNESS, column: AT, anomaly: true}]`)
	if err != nil {
		t.Fatal(err)
	}
	first := check.Rules[0]
	if first.System() != "NULL_COUNT" || first.Where != "(A = 1 OR B = ';') AND (C > 0)" || first.Window.Duration != config.Day {
		t.Errorf("got %+v", first)
	}
	if check.Rules[1].Window.Duration != 0 || check.Rules[2].Window.Duration != 0 {
		t.Error("window: 0 and FRESHNESS should see the whole table")
	}
}

func TestCheckCovers(t *testing.T) {
	check, err := readCheck("table: shop.mart*.*_v?, " + anyRule)
	if err == nil {
		t.Errorf("? is no wildcard, but gave %v", check.Table.Display())
	}
	if check, err = readCheck("table: shop.mart*.*, exclude: [TMP_*, MARTS.OLD], " + anyRule); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"SHOP.MARTS.A": true, `SHOP.MART."a/b"`: true, "SHOP.MART_2.OLD": true,
		"SHOP.MARTS.OLD": false, "SHOP.MARTS.TMP_A": false, "SHOP.RAW.A": false, "HR.MARTS.A": false,
	} {
		if name, _ := sqltext.ParseName(text); check.Covers(name) != want {
			t.Errorf("covering %s should be %t", text, want)
		}
	}
}

func TestQuietWindows(t *testing.T) {
	for _, c := range []struct{ window, quiet, loud string }{ // 6 March 2026 is a Friday
		{"SAT-SUN", "07T00:00 08T23:59", "06T23:59 09T00:00"},
		{"22:00-06:00", "06T22:00 07T05:59", "06T21:59 07T06:00"},
		{"fri 22:00-06:00", "06T23:00 07T03:00", "06T03:00 07T23:00"},
		{"MON,FRI 09:00-10:00 Europe/Berlin", "06T08:30 09T08:00", "06T09:30 05T08:30"},
		{"until 2026-03-06", "01T00:00 06T23:59", "07T00:00"},
		{"2026-03-05..2026-03-06", "05T00:00 06T23:59", "04T23:59 07T00:00"},
	} {
		check, err := readCheck("table: T, quiet: '" + c.window + "', " + anyRule)
		if err != nil {
			t.Fatal(err)
		}
		for times, want := range map[string]bool{c.quiet: true, c.loud: false} {
			for text := range strings.FieldsSeq(times) {
				if at, _ := time.Parse("2006-01-02T15:04", "2026-03-"+text); check.IsQuiet(at) != want {
					t.Errorf("%s: quiet at %s should be %t", c.window, text, want)
				}
			}
		}
	}
}

func TestSQLIsSteady(t *testing.T) {
	for text, want := range map[config.SQL]bool{
		"A IN (1, 2) AND NOT (LOWER(B) = 'current_date now()')": true,
		`"SELECT" > 1`:           true,
		"A > current_date - 1":   false,
		"A > SYSDATE ()":         false,
		"A IN (SELECT A FROM U)": false,
		`D.S."my udf"(A)`:        false,
	} {
		if text.IsSteady() != want {
			t.Errorf("%s: steady should be %t", text, want)
		}
	}
}

func TestSQLIsPlainCondition(t *testing.T) {
	for text, want := range map[config.SQL]bool{
		"A IN (-1, 2.5) AND NOT (A >= -3 OR A IS NULL)": true,
		`"a(b)" NOT LIKE 'f(x) + 1%'`:                   true,
		"LENGTH(A) = 2":                                 false,
		"A - 1 > 0":                                     false,
		"A % 2 = 0":                                     false,
		"A ILIKE 'x'":                                   false,
		"A::NUMBER > 0":                                 false,
	} {
		if text.IsPlainCondition() != want {
			t.Errorf("%s: plain should be %t", text, want)
		}
	}
}

func TestRoutesNameOwnersThatExist(t *testing.T) {
	const checks = "checks: [{table: T, owner: payments, rules: [{metric: ROW_COUNT, anomaly: true}, {metric: FRESHNESS, anomaly: true, owner: ops}]}]"
	if _, err := config.Parse("firn.yaml", []byte(checks+"\nalerts: {slack: [{secret: s, owners: [ops, payments]}]}"), nil); err != nil {
		t.Error(err)
	}
	_, err := config.Parse("firn.yaml", []byte(checks+"\nalerts: {slack: [{secret: s, owners: payment}]}"), nil)
	if err == nil || !strings.Contains(err.Error(), "did you mean payments?") {
		t.Errorf("got %v", err)
	}
}
