package config_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func parseLoads(loads string) (*config.Env, error) {
	file, err := config.Parse("firn.yaml", []byte("loads: ["+loads+"]"), catalogue.Views())
	if err != nil {
		return nil, err
	}
	return file.Env(config.Local)
}

func TestLoadDefaults(t *testing.T) {
	for text, want := range map[string]string{
		`{name: web-app}`: "web-app/ FIRN.PUBLIC.WEB_APP 4294967296",
		`{name: a, prefix: /in/web, table: raw.t, max_file_size: 1.5MB}`: "in/web/ FIRN.RAW.T 1500000",
		`{name: a, prefix: "", table: "lake.raw.web_{{.context.app}}"}`:  " LAKE.RAW.web_{{.context.app}} 4294967296",
	} {
		env, err := parseLoads(text)
		if err != nil {
			t.Fatal(err)
		}
		l := env.Loads[0]
		if got := fmt.Sprint(l.Prefix, " ", l.Table.Display(), " ", l.MaxFileSize); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestLoadMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`{name: a/b}`:                                 "loads[0].name: is up to 64",
		`{name: a}, {name: A, table: b}`:              "loads[1].name: another load",
		`{name: a}, {name: b, prefix: a/b}`:           "loads[1].prefix: \"a/b/\" overlaps",
		`{name: a}, {name: b, table: public.a}`:       "loads[1].table: the load a has the same table",
		`{name: a, table: loads.files}`:               "loads[0].table: FIRN.LOADS holds firn's own",
		`{name: a, table: "{{.type"}`:                 "loads[0].table: ",
		`{name: a, prefix: "s3://b/a"}`:               "loads[0].prefix: is a folder",
		`{name: a, exclude: "[a"}`:                    "is not a pattern",
		`{name: a, columns: {n: numbr}}`:              "loads[0].columns.n: ",
		`{name: a, key: user.id, drop: user}`:         "is also in drop",
		`{name: a, encoding: klingon}`:                "loads[0].encoding: is \"klingon\"",
		`{name: a, table: "{{if .a}}x{{end}}"}`:       "is not a table template",
		`{name: a, table: "{{.a}}", drop: A}`:         "loads[0].table: a names the table",
		`{name: a, columns: {a.b: text, A_B: float}}`: "loads[0].columns: gives A_B two types",
		`{name: a, separator: "||"}`:                  "loads[0].separator: is",
		`{name: a, decimal_mark: ";"}`:                "loads[0].decimal_mark: is",
		`{name: a, header_line: -1}`:                  "loads[0].header_line: must be 1 or more",
		`{name: a, date_order: ymd}`:                  "loads[0].date_order: ",
		`{name: a, format: xml}`:                      "loads[0].format: ",
		`{name: a, since: yesterday}`:                 "loads[0].since: ",
		`{name: a, max_file_size: big}`:               "is not a size",
		`{name: a, keep_quarantine: 0}`:               "loads[0].keep_quarantine: must be more than 0",
	} {
		if _, err := parseLoads(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", text, err, want)
		}
	}
}

func TestLoadRefusesWritesThatHaveNoMeaning(t *testing.T) {
	for text, want := range map[string]string{
		`write: upsert`:         "loads[0].write: ",
		`write: merge`:          "set key",
		`key: id, order_by: at`: "set write: merge",
		`write: replace, deleted_when: {field: op, is: D}`:                  "set write: merge",
		`write: replace, mode: stream`:                                      "use merge, or batch mode",
		`write: replace, table: "{{.type}}"`:                                "name a table",
		`key: [userId, user_id]`:                                            "user_id is named twice",
		`write: merge, key: id, order_by: id`:                               "id is named twice",
		`write: merge, key: id, order_by: at, drop: at`:                     "order_by: at is also in drop",
		`write: merge, key: id, deleted_when: {field: op}`:                  "deleted_when.is: is required",
		`write: merge, key: id, deleted_when: {field: op, is: D}, drop: op`: "deleted_when: op is also in drop",
		`write: merge, key: id, order_by: source.lsn, mode: direct`:         "order_by: source.lsn is a path",
	} {
		if _, err := parseLoads("{name: a, " + text + "}"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", text, err, want)
		}
	}
}

func TestLoadTakes(t *testing.T) {
	env, err := parseLoads(`{name: web, exclude: ["*.crc", _temporary/, "tmp/*.json", "**/skip", "w*"]}`)
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]bool{
		"web/a": true, "web/tmp/a.csv": true, "web/a.crc.json": true, "web//a": true,
		"web/": false, "web/a/": false, "website/a": false, "web/x/.a.crc": false, "web/x/_temporary/0/a": false,
		"web/x/tmp/a.json": false, "web/skip": false, "web/work/a": false,
	} {
		if got := env.Loads[0].Takes(key); got != want {
			t.Errorf("Takes(%q) = %t", key, got)
		}
	}
}
