package config_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

const sampleFile = `snowflake: {db: FIRN, schema: PUBLIC, warehouse: FIRN_WH}
archive:
  schedule: 0 1 * * * America/Chicago
  views: [LOGIN_HISTORY, QUERY_HISTORY]
  source: SNOWFLAKE.ACCOUNT_USAGE
checks:
  - table: SHOP.PUBLIC.ORDERS
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: FRESHNESS, column: CREATED_AT, expect: VALUE < 3600}
      - {metric: ROW_COUNT, anomaly: true}
loads:
  - name: web
    table: EVENTS
    key: messageId
environments:
  prod:
    aws: {account: "111122223333", region: us-east-1}
    snowflake: {account: myorg-prod, warehouse: '"big one"'}
    loads: [{name: app, table: APP}, {name: api, table: API}]
`

func mustEnv(t *testing.T, text, name string) *config.Env {
	t.Helper()
	file, err := config.Parse("firn.yaml", []byte(text), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	env, err := file.Env(name)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func TestEnvironmentMergesMapsAndReplacesLists(t *testing.T) {
	local, prod := mustEnv(t, sampleFile, "local"), mustEnv(t, sampleFile, "prod")
	if got := prod.Snowflake; got.DB != "FIRN" || got.Warehouse != "big one" || got.Port != 443 {
		t.Errorf("prod's snowflake is %+v", got)
	}
	if local.Snowflake.Warehouse != "FIRN_WH" || len(local.Loads) != 1 || len(prod.Loads) != 2 || prod.Loads[0].Name != "app" || len(prod.Checks) != 1 {
		t.Errorf("local has %+v, prod has %+v", local.Loads, prod.Loads)
	}
}

func TestDeployedFileGivesTheSameEnvironment(t *testing.T) {
	text, err := mustEnv(t, sampleFile, "prod").Deployed()
	if err != nil {
		t.Fatal(err)
	}
	again := mustEnv(t, string(text), "prod")
	if again.Snowflake.Warehouse != "big one" || again.AWS.Account != "111122223333" || again.Archive.Schedule.String() != "0 1 * * * America/Chicago" ||
		len(again.Loads) != 2 || len(again.Checks[0].Rules) != 3 {
		t.Errorf("read back %+v from\n%s", again.Settings, text)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sampleFile)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want, _ := mustEnv(t, sampleFile, "prod").Deployed()
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + sampleFile,
		"CRLF":             strings.ReplaceAll(sampleFile, "\n", "\r\n"),
		"no-break spaces":  strings.NewReplacer("  ", "\u00a0 ", "- table: ", "-\u00a0table:\u00a0").Replace(sampleFile),
		"UTF-16":           string(wide),
		"document markers": "# firn\n---\n" + sampleFile + "---\n",
		"bare account id":  strings.Replace(sampleFile, `"111122223333"`, "111122223333", 1),
		"anchor and merge": strings.NewReplacer("aws: {account: \"111122223333\", region: us-east-1}", "aws: {account: \"111122223333\", <<: {account: x, region: us-east-1}}",
			"db: FIRN", "db: &db FIRN").Replace(sampleFile),
	} {
		if got, _ := mustEnv(t, text, "prod").Deployed(); string(got) != string(want) {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func mistakesIn(t *testing.T, text string) []string {
	t.Helper()
	_, err := config.Parse("firn.yaml", []byte(text), catalogue.Views())
	if _, ok := errors.AsType[config.Mistakes](err); !ok {
		t.Fatalf("%s\ngave %v, not mistakes", text, err)
	}
	return strings.Split(err.Error(), "\n")
}

func TestEveryMistakeIsReportedOnce(t *testing.T) {
	got := mistakesIn(t, `snowflake:
  warehose: BIG
  port: many
  db: my-db
archive:
  schedule: 0 1 * * * Mars/Olympus
loads:
  - nmae: web
    table: EVENTS
alerts: [a]
environments:
  prod:
    aws: {account: "111122223333", region: us-east-1}
    snowflake: {account: a, account: b}
  Prod Two:
    aws: {account: "111122224444", region: us-east-1}
    snowflake: {account: c}
`)
	want := []string{
		"firn.yaml:2: snowflake.warehose: unknown key; did you mean warehouse?",
		`firn.yaml:3: snowflake.port: "many" is not a whole number`,
		`firn.yaml:4: snowflake.db: "my-db" is not a Snowflake name`,
		`firn.yaml:6: archive.schedule: "Mars/Olympus" is not a time zone`,
		"firn.yaml:8: loads[0].nmae: unknown key; did you mean name?",
		"firn.yaml:10: alerts: must be a map",
		"firn.yaml:14: environments.prod.snowflake.account: is already set on line 14",
		"firn.yaml:15: environments.Prod Two: an environment's name is",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"archive:\n  schedule: */5 * * * * UTC\n":            "firn.yaml:2: a value that starts with * must be in quotes",
		"archive:\n\tviews: []\n":                            "firn.yaml:2: YAML is indented with spaces",
		"```yaml\nloads: []\n```\n":                          "firn.yaml:3: this line is Markdown",
		"loads:\n  - name: a\n    table: {{.type}}\n":        "firn.yaml:3: loads[0].table: must be a single value; put it in quotes",
		"loads:\n  name: a\n":                                "firn.yaml:1: loads: must be a list",
		"archive: {}\n---\nloads: []\n":                      "firn.yaml:3: a second YAML document",
		"- a\n":                                              "firn.yaml:1: the file must be a map",
		"snowflake: {db: \xff}\n":                            "save the file as UTF-8",
		"a: &a [*a]\n":                                       "aliases refer to themselves",
		"enviroments: {}\n":                                  "did you mean environments?",
		"snowflake: {parameters: {timezone: Europe/Oslo}}\n": "snowflake.parameters.timezone: firn relies on this being UTC",
	} {
		if got := strings.Join(mistakesIn(t, text), "\n"); !strings.Contains(got, want) {
			t.Errorf("%q gave\n%s\nwant %s", text, got, want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "31 days": 31 * config.Day, "2w": 14 * config.Day,
		"1y": 366 * config.Day, "7y": 2557 * config.Day,
		"15": -1, "1.5h": -1, "-1d": -1, "3M": -1, "5ms": -1, "999y": -1, "": -1,
	} {
		var d config.Duration
		if err := d.UnmarshalText([]byte(text)); (err != nil) != (want < 0) || err == nil && d.Duration != want {
			t.Errorf("%q gave %v, %v", text, d, err)
		}
	}
}
