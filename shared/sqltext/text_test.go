package sqltext_test

import (
	"slices"
	"strings"
	"testing"

	"firn/shared/sqltext"
)

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"shop.public.orders":      `"SHOP"."PUBLIC"."ORDERS"`,
		`Shop."my.schema"."a""b"`: `"SHOP"."my.schema"."a""b"`,
		"t$1":                     `"T$1"`,
		"a.b.c.d":                 "", "a..b": "", "1a": "", `a"; DROP`: "", `""`: "", strings.Repeat("a", 256): "",
	} {
		name, err := sqltext.ParseName(text)
		if name.String() != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %s, %v", text, name, err)
		}
		if again, _ := sqltext.ParseName(name.Display()); again != name {
			t.Errorf("%s is displayed as %s, which is another name", name, name.Display())
		}
	}
}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"int": "NUMBER(38,0)", "decimal(10, 2)": "NUMBER(10,2)", "double precision": "FLOAT", "string": "VARCHAR(16777216)",
		"timestamp": "TIMESTAMP_NTZ(9)", "TIMESTAMP_TZ(6)": "TIMESTAMP_TZ(6)",
		"NUMBER(39)": "", "NUMBER(2,3)": "", "BOOLEAN(1)": "", "INT); DROP": "", "MONEY": "",
	} {
		if parsed, err := sqltext.ParseType(text); parsed.String() != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %s, %v", text, parsed, err)
		}
	}
}

func TestSplitScript(t *testing.T) {
	want := []string{`SELECT ';\';', "a;b"`, "SELECT $$;$$ /* ; */", "-- it's; fine\nSELECT 'C:\\\\'"}
	if got := sqltext.SplitScript(strings.Join(want, ";\n") + ";; -- the end;"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
