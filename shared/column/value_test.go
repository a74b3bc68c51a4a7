package column_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"firn/shared/column"
	"firn/shared/sqltext"
)

const misfit = "(does not fit)"

// value reads JSON, or a CSV value after "csv:".
func value(written string) column.Value {
	var text string
	switch {
	case strings.HasPrefix(written, "csv:"):
		return column.Value{Text: []byte(written[len("csv:"):]), Kind: column.Cell}
	case json.Unmarshal([]byte(written), &text) == nil:
		return column.Value{Text: []byte(text), Kind: column.String}
	case written == "true" || written == "false":
		return column.Value{Text: []byte(written), Kind: column.Boolean}
	case written[0] == '[' || written[0] == '{':
		return column.Value{Text: []byte(written), Kind: column.Nested}
	}
	return column.LeadingNumber([]byte(written))
}

func expectFit(t *testing.T, c column.Conventions, typeName, written, want string) {
	t.Helper()
	to, err := sqltext.ParseType(typeName)
	if err != nil {
		t.Fatal(err)
	}
	v := value(written)
	text, fits := c.Fit(nil, to, v)
	got := string(text)
	if !fits {
		got += misfit
	}
	if got != want {
		t.Errorf("%s into %s gave %q, want %q", written, typeName, got, want)
	}
	if column.FitsAsWritten(to, v) && got != string(v.Text) {
		t.Errorf("%s is said to fit %s as it is written, but Fit gave %q", written, typeName, got)
	}
}

func TestAValueFitsUnchangedOrNotAtAll(t *testing.T) {
	widest := "-" + strings.Repeat("9", 38)
	for typeName, values := range map[string]map[string]string{
		"INT": {
			"12.0": "12", "1e3": "1000", `"7"`: "7", widest: widest, "csv: 7 ": "7", "csv:": "",
			"10.49": misfit, "1e38": misfit, "1e99999999999": misfit, `"007"`: misfit, `""`: misfit, "true": misfit, "[1]": misfit,
		},
		"NUMBER(5,2)": {"999.99": "999.99", "-999": "-999", "5e-2": "0.05", "1.500": "1.5", "-0.0": "0", "1000": misfit, "0.001": misfit},
		"FLOAT": {
			"1": "1", `"1.5"`: "1.5", "9007199254740992": "9007199254740992", "0e-999": "0e-999",
			`"NaN"`: misfit, "9007199254740993": misfit, "1e999": misfit, "1e-999": misfit,
		},
		"BOOLEAN":      {`"TRUE"`: "true", "1": misfit, `"yes"`: misfit},
		"VARCHAR":      {"1.50": "1.50", "[1]": "[1]", `"2024-03-01T10:00:00Z"`: "2024-03-01T10:00:00Z", "csv: a ": " a "},
		"VARCHAR(2)":   {`"東京"`: "東京", `"abc"`: misfit},
		"VARIANT":      {`"a\"\n"`: `"a\"\n"`, "true": "true", "csv: 1": `" 1"`, "1e999": misfit},
		"ARRAY":        {"[1]": "[1]", "1": misfit, "{}": misfit},
		"OBJECT":       {"{}": "{}", "[1]": misfit},
		"DATE":         {`"2024/3/1"`: "2024-03-01", `"2024-03-01T10:00:00Z"`: misfit},
		"TIME":         {`"1:05 PM"`: "13:05:00", `"25:00"`: misfit},
		"NUMBER(38,2)": {"12345678901234567.89": "12345678901234567.89", "csv:NULL": "", `"NULL"`: misfit, "csv:12E3": misfit, "csv:$5": misfit},
		"BINARY":       {`"00"`: misfit},

		"TIMESTAMP_NTZ(3)": {`"2024-03-01T00:30:00.1230+01:00"`: "2024-02-29T23:30:00.123", `"2024-03-01T00:00:00.1234Z"`: misfit},
	} {
		for written, want := range values {
			expectFit(t, column.Conventions{}, typeName, written, want)
		}
	}
}

func TestTheDecimalMarkAppliesToCSVOnly(t *testing.T) {
	for mark, values := range map[string]map[string]string{
		"":  {"csv:1.234": "1.234", "csv:−7.5": "-7.5", "csv:1,234": misfit},
		".": {"csv:1,234.5": "1234.5", "csv:1'234": "1234", "csv:1,23": misfit, `"1,234"`: misfit},
		",": {"csv:1.234": "1234", "csv:1 234,50": "1234.50", "csv:555 123 456": misfit, "csv:1.5": misfit, "1.234": "1.234"},
	} {
		for written, want := range values {
			expectFit(t, column.Conventions{DecimalMark: mark}, "FLOAT", written, want)
		}
	}
}

func TestTimestampSpellings(t *testing.T) {
	expect := func(want string, spellings ...string) {
		for _, spelled := range spellings {
			expectFit(t, column.Conventions{DateOrder: "dmy"}, "TIMESTAMP_TZ", `"`+spelled+`"`, want)
		}
	}
	expect("2024-03-01T10:00:00+00:00",
		"2024-03-01T10:00:00Z", "2024-03-01t10:00:00z", "2024-03-01 10:00", "2024-03-01 10:00:00 UTC", "2024/03/01 10:00:00",
		"2024-03-01 10:00:00 +0000 UTC", "Fri, 01 Mar 2024 10:00:00 GMT", "1 March 2024 10:00 AM", "01.03.2024 10:00")
	expect("2024-03-01T10:00:00+01:00", "2024-03-01T10:00:00+0100")
	expect("2024-03-01T10:00:00.5-08:00", "2024-03-01 10:00:00,5-08")
	expect("2024-02-29T23:59:59.123456789+00:00", "2024-02-29T23:59:59.123456789Z")
	expect("0001-01-01T00:00:00+00:00", "0001-01-01T00:00:00Z")
	expect("2024-03-01T00:00:00-03:30", "2024-03-01 12:00:00 AM -03:30")
	expect(misfit,
		"2024-03-01T10:00:00.1234567891Z", "20245-01-01T00:00:00Z", "0000-01-01T00:00:00Z", "9999-12-31T23:00:00-02:00",
		"2023-02-29T00:00:00Z", "2024-04-31T00:00:00Z", "2024-00-01T00:00:00Z", "2024-13-01T00:00:00Z", "2024-01-00T00:00:00Z",
		"2024-03-01T24:00:00Z", "2016-12-31T23:59:60Z", "2024-03-01T10:00:00.Z", "2024-03-01 10:00:00 CST",
		"2024-03-01T10:00:00+25:00", "1709287200", "")
}

func TestAChosenTypeReadsMoneyAndEpochTimes(t *testing.T) {
	const newYear = "2026-01-01T00:00:00+00:00"
	for typeName, values := range map[string]map[string]string{
		"NUMBER(12,2)": {
			`"$1,234.50"`: "1234.5", "csv:-$5": "-5", "csv:$-5": "-5", "csv: ($1,234) ": "-1234", "csv:12.50 €": "12.5", "csv:US$ 7": "7",
			"csv:1,234,567": "1234567", "csv:12E3": "12000", "csv:7.75-": "-7.75",
			"csv:1,234": misfit, "csv:€1,234": misfit, "csv:1.234,50 €": misfit, "csv:5%": misfit, "csv:($5": misfit, "csv:-$-5": misfit,
			"csv:$5 or $6": misfit, "csv:$0.001": misfit, "csv:007": misfit,
		},
		"FLOAT": {"12345678901234567.89": "12345678901234567.89"},
		"TIMESTAMP_TZ": {
			"1767225600": newYear, "1767225600000": newYear, `"1767225600000000"`: newYear, "csv:1767225600000000000": newYear,
			"1.7672256E9": newYear, "1767225600.25": "2026-01-01T00:00:00.25+00:00", "0": "1970-01-01T00:00:00+00:00",
			"31535999999": "2969-05-02T23:59:59+00:00", "31536000000": "1971-01-01T00:00:00+00:00", "-1.5": "1969-12-31T23:59:58.5+00:00",
			"20260102": misfit, "46024.5": misfit, "20260102103000": misfit, "1767225600.0000000001": misfit, "1e30": misfit, "-1767225600000": misfit,
		},
	} {
		for written, want := range values {
			expectFit(t, column.Conventions{Chosen: true}, typeName, written, want)
		}
	}
	expectFit(t, column.Conventions{Chosen: true, DecimalMark: ","}, "NUMBER(12,2)", "csv:1.234,50 €", "1234.5")
}

func TestTheZoneAppliesToTimesWithoutAnOffset(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	c := column.Conventions{Zone: zone}
	for written, want := range map[string]string{
		"csv:2026-01-02 10:00": "2026-01-02T10:00:00-05:00", "csv:2026-07-02 10:00:00.5": "2026-07-02T10:00:00.5-04:00",
		"csv:2026-01-02": "2026-01-02T00:00:00-05:00", "csv:2026-01-02 10:00 UTC": "2026-01-02T10:00:00+00:00",
		"csv:1800-01-01 00:00": "1800-01-01T04:56:02+00:00", "csv:9999-12-31 23:00": misfit,
	} {
		expectFit(t, c, "TIMESTAMP_TZ", written, want)
	}
	expectFit(t, c, "TIMESTAMP_NTZ", "csv:2026-01-02 10:00", "2026-01-02T15:00:00")
	expectFit(t, c, "DATE", "csv:2026-01-02", "2026-01-02")
}

func TestStraysDoNotDecideAType(t *testing.T) {
	for _, c := range []struct {
		usual string
		count int
		odd   string
		want  string
	}{
		{"1", 100, `"free"`, "NUMBER(38,0)"},
		{"1", 99, `"free"`, "VARCHAR(16777216)"},
		{"1", 1000, "[1]", "NUMBER(38,0)"},
		{"1", 1000, "0.5", "FLOAT"},
		{"0.125", 1000, "12345678901234567.89", "NUMBER(38,3)"},
		{"10001", 1000, `"02134"`, "VARCHAR(16777216)"},
		{`"a"`, 1000, "[1]", "VARCHAR(16777216)"},
		{`"2024-03-01T10:00:00Z"`, 1000, `""`, "TIMESTAMP_TZ(9)"},
	} {
		var conventions column.Conventions
		var census, odd column.Census
		for range c.count {
			if v := value(c.usual); !census.AddCommon(&v) {
				census.Add(conventions.Classify(v))
			}
		}
		odd.Add(conventions.Classify(value(c.odd)))
		census.Merge(odd)
		if got, _ := census.Type(); got.String() != c.want {
			t.Errorf("%d of %s and one %s get %s, want %s", c.count, c.usual, c.odd, got, c.want)
		}
	}
}

func TestTheTypeThatValuesGet(t *testing.T) {
	const noon = `"2024-03-01T12:00:00Z"`
	for _, c := range []struct {
		values    []string
		want, key sqltext.Kind
		advice    string
	}{
		{[]string{"10", "-9223372036854775809", "csv:", "csv: 3"}, sqltext.Number, sqltext.Number, ""},
		{[]string{"10", "10.49"}, sqltext.Float, sqltext.Varchar, ""},
		{[]string{"true", "csv:FALSE"}, sqltext.Boolean, sqltext.Boolean, ""},
		{[]string{noon, `"2024-03-01"`}, sqltext.TimestampTZ, sqltext.Varchar, ""},
		{[]string{"[1]", `"a"`, "2"}, sqltext.Variant, sqltext.Variant, ""},
		{[]string{`"2024-03-01"`, "csv:2024/3/2", `csv:\N`}, sqltext.Date, sqltext.Varchar, ""},
		{[]string{"csv:9", "csv:NULL", "csv: N/A"}, sqltext.Number, sqltext.Number, ""},
		{[]string{"csv:x", "csv:NULL"}, sqltext.Varchar, sqltext.Varchar, ""},
		{[]string{"csv:1001", "csv:12E3", "csv:32E0134"}, sqltext.Varchar, sqltext.Varchar, "several types"},
		{[]string{"csv:1.5e-3", "csv:1.2E+07", "csv:1e-05", "12E3"}, sqltext.Float, sqltext.Varchar, ""},
		{[]string{"0.30000000000000004", "0.10000000000000001", "1.000000000000000056e-01"}, sqltext.Float, sqltext.Varchar, ""},
		{[]string{"12345678901234567.89", "1.5e-3", "7"}, sqltext.Number, sqltext.Varchar, ""},
		{[]string{"99999999999999.99"}, sqltext.Number, sqltext.Varchar, ""},
		{[]string{"9007199254740993", "0.5"}, sqltext.Number, sqltext.Varchar, ""},
		{[]string{"0." + strings.Repeat("3", 40)}, sqltext.Varchar, sqltext.Varchar, ""},
		{[]string{"csv:12345", "csv:007"}, sqltext.Varchar, sqltext.Varchar, ""},
		{[]string{noon, `"soon"`}, sqltext.Varchar, sqltext.Varchar, "several types"},
		{[]string{"csv:1,5"}, sqltext.Varchar, sqltext.Varchar, "decimal_mark"},
		{[]string{"csv:1\u00a0200"}, sqltext.Varchar, sqltext.Varchar, "decimal_mark"},
		{[]string{"csv:(7.75)"}, sqltext.Varchar, sqltext.Varchar, "brackets"},
		{[]string{"csv:5 €"}, sqltext.Varchar, sqltext.Varchar, "currency"},
		{[]string{"csv:3/1/2024"}, sqltext.Varchar, sqltext.Varchar, "date_order"},
	} {
		var conventions column.Conventions
		var profile column.Profile
		var texts []string
		for _, written := range c.values {
			text, facts, _ := conventions.Infer(nil, value(written))
			profile |= facts
			texts = append(texts, string(text))
		}
		got, sameText := profile.Type()
		key, _ := profile.AsKey().Type()
		if got.Kind != c.want || key.Kind != c.key {
			t.Errorf("%s get %s, and as keys %s; want %s and %s", c.values, got, key, c.want, c.key)
		}
		if advice := profile.Advice(); !strings.Contains(advice, c.advice) || c.advice == "" && advice != "" {
			t.Errorf("%s get the advice %q, want %q", c.values, advice, c.advice)
		}
		for i, written := range c.values {
			text, fits := conventions.Fit(nil, got, value(written))
			if !fits || sameText && !strings.EqualFold(string(text), texts[i]) {
				t.Errorf("%s was inferred as %q, but in its own column, %s, it is %q (fits: %t)", written, texts[i], got, text, fits)
			}
		}
	}
}

func TestJSONThatVariantWouldRoundIsAString(t *testing.T) {
	for written, want := range map[string]string{
		"10.49": "10.49", "[1]": "[1]", "csv:1": `"1"`, `"\t"`: `"\u0009"`, "1e38": `"1e38"`,
		"0.30000000000000004": `"0.30000000000000004"`, strings.Repeat("1", 39): `"` + strings.Repeat("1", 39) + `"`,
	} {
		if got := string(value(written).AppendJSON(nil)); got != want {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
}

func TestLeadingNumber(t *testing.T) {
	for text, want := range map[string]string{
		"-0.5e+3,": "-0.5e+3", "007": "0", "1.": "1", "1.e3": "1", "1e": "1", "1e+": "1", "2E5x": "2E5", "-": "", "+1": "", "": "",
	} {
		if got := column.LeadingNumber([]byte(text)); string(got.Text) != want {
			t.Errorf("%q starts with %q, want %q", text, got.Text, want)
		}
	}
}
