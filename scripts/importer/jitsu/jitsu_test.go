package jitsu_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"firn/scripts/importer/jitsu"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

// Every secret in these tests holds this word.
const secret = "hunter2"

func getenv(name string) string {
	return map[string]string{"ACCOUNT": "myorg-prod", "SF_PASSWORD": secret}[name]
}

type imported struct {
	*config.Env
	text, notes string
}

// mustImport also checks what holds for every file: the result is valid, deployed or not, and holds no secret.
func mustImport(t *testing.T, text string, destinations ...string) imported {
	t.Helper()
	got, err := jitsu.Import([]byte(text), jitsu.Options{Destinations: destinations, Getenv: getenv})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if strings.Contains(strings.ToLower(fmt.Sprint(got)), secret) {
		t.Errorf("a secret is in:\n%v", got)
	}
	file, err := config.Parse("firn.yaml", []byte(got.Config), catalogue.Views())
	if err != nil {
		t.Fatalf("%v\n%s", err, got.Config)
	}
	if file.Envs[0].Snowflake.Account != "" {
		deployed, err := config.Parse("firn.yaml", []byte(strings.ReplaceAll(got.Config, "\n# ", "\n")), catalogue.Views())
		if err != nil || len(deployed.Envs) != 2 {
			t.Fatalf("with its environment: %v\n%s", err, got.Config)
		}
	}
	return imported{file.Envs[0], got.Config, jitsu.Describe(got.Notes)}
}

func (i imported) wantNotes(t *testing.T, want ...string) {
	t.Helper()
	for _, note := range want {
		if !strings.Contains(i.notes, note) || !strings.Contains(i.text, note) {
			t.Errorf("no note says %q:\n%s", note, i.text)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// destination is a file whose one destination, of the type that its name implies, has more settings.
func destination(connection, rest string) string {
	return "destinations:\n  snowflake:\n    snowflake: {account: myorg-prod, db: d, warehouse: w, password: " + secret + ", " + connection + "}\n    " + rest
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = `destinations:
  web:
    type: snowflake
    mode: stream
    snowflake: {account: myorg-prod, db: analytics, username: me, warehouse: wh, password: hunter2}
`
	const json = "{\n\t\"destinations\": {\"web\": {\"type\": \"snowflake\", \"mode\": \"stream\", \"snowflake\":\n\t\t" +
		`{"account": "myorg-prod", "db": "analytics", "username": "me", "warehouse": "wh", "port": 443, "schema": "", "password": "hunter2\/%s"}}}}`
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+plain)))
	want := mustImport(t, plain)
	s, l := want.Snowflake, want.Loads[0]
	equal(t, fmt.Sprint(s.Account, " ", s.Port, " ", s.Username, " ", s.Warehouse.Display(), " ", l.Table.Display(), " ", l.Mode, " ", l.Naming),
		"myorg-prod 443 me WH ANALYTICS.PUBLIC.EVENTS stream jitsu")
	for name, text := range map[string]string{
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":           string(wide),
		"JSON":             fmt.Sprintf(json, ""),
		"JSON with escape": "\ufeff" + fmt.Sprintf(json, `\ud83d\ude00`),
		"mixed case":       strings.NewReplacer("destinations", "Destinations", "snowflake", "Snowflake", "db", "DB", "stream", "Stream").Replace(plain),
		"config":           strings.Replace(plain, "snowflake: ", "config: ", 1),
		"placeholders":     strings.NewReplacer("myorg-prod", `"${env.ACCOUNT}"`, "analytics", `"ana${env.UNSET|lytics}"`, secret, `"${env.SF_PASSWORD}"`).Replace(plain),
		"anchors":          strings.Replace(plain, "account: myorg-prod, db: analytics", "<<: {account: &a myorg-prod, db: other}, account: *a, db: analytics", 1),
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustImport(t, text).Snowflake, want.Snowflake) })
	}
}

func TestFilesThatCannotBeImported(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "it is empty",
		"a: [":                                   "not valid YAML or JSON: line 1",
		"password: *hunter2":                     "not valid YAML or JSON",
		"port: !!int hunter2":                    "not valid YAML or JSON",
		"password: {{hunter2}}":                  "put quotes around",
		"a: &a [*a]":                             "not valid YAML or JSON",
		"a: 1\na: 2":                             `line 2: mapping key "a" already defined`,
		"loads: [{name: web}]":                   "it has no destinations",
		"destinations: [a]":                      "it has no destinations",
		"destinations: https://x/?token=hunter2": "kept elsewhere",
		"destinations: {pg: {type: postgres}}":   "destinations.pg: its type is postgres",
		"destinations: {snowflake: {mode: x}}":   "it has no snowflake section",
	} {
		_, err := jitsu.Import([]byte(text), jitsu.Options{Getenv: getenv})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNoSecretIsCopiedAndNothingPassedOver(t *testing.T) {
	got := mustImport(t, destination(`port: 8443, schema: my-events, stage: "@d.s.st", host: hunter2, token:hunter2: x, parameters: {
		password: hunter2a, privateKey: hunter2b, proxyUser: hunter2c, query_tag: "as hunter2", log_level: "${env.SF_PASSWORD}",
		client_session_keep_alive: true, timezone: CET, lock_timeout: 60}`,
		"only_tokens: [hunter2]\n    \"odd\\nkey\\u2028x\\e\": 1\n    google: {gcs_bucket: my-bucket, key_file: {private_key: hunter2}}\nserver: {admin_token: hunter2}"))
	equal(t, got.Snowflake.Parameters, map[string]string{"LOCK_TIMEOUT": "60"})
	equal(t, fmt.Sprint(got.Snowflake.Port, " ", got.Snowflake.Stage.Display(), " ", got.Loads[0].Table.Display()), `8443 D.LOADS.ST D."my-events".EVENTS`)
	equal(t, got.Google.GCSBucket+" "+got.Google.KeySecret, "my-bucket firn/gcs-key")
	got.wantNotes(t, "snowflake.password: no secret", "snowflake.host: firn has no such", "parameters.privateKey: it may hold a secret", "parameters.proxyUser: ",
		"parameters.query_tag: ", "client_session_keep_alive: it has no meaning in a Lambda", "timezone: firn always sets it to UTC",
		"only_tokens: ", `odd\nkey`, "google.key_file: no secret", " server: ")

	got = mustImport(t, `destinations: {snowflake: {snowflake: {account: "me:hunter2@myorg-prod", db: "${env.UNSET}", port: x, schema: [a]}}}`)
	got.wantNotes(t, "account: as snowflake.account, it is not", "db: the variable UNSET is not set", "port: it is not a number", "schema: it must be a single", "warehouse: the file lacks it")
}

func TestSeveralDestinations(t *testing.T) {
	const file = `
common: &common {account: myorg-prod, db: d, warehouse: w}
destinations:
  my web: {type: snowflake, snowflake: *common, s3: {region: eu-west-1, bucket: b}, google: {gcs_bucket: unused}}
  app:    {type: snowflake, snowflake: {<<: *common, schema: app, warehouse: big}}
  lake:   {type: snowflake, snowflake: {<<: *common, db: lake, account: MYORG-PROD}}
  twin:   {type: snowflake, snowflake: *common}
  trial:  {type: snowflake, snowflake: *common, staged: true}
  eu:     {type: snowflake, snowflake: {<<: *common, account: myorg-eu}}
  bigquery: {google: {gcs_bucket: other}}`
	tables := func(i imported) (all []string) {
		for _, l := range i.Loads {
			all = append(all, i.Snowflake.Account+" "+l.Name+" "+l.Table.Display())
		}
		return all
	}
	got := mustImport(t, file)
	equal(t, tables(got), []string{"myorg-prod my_web D.PUBLIC.EVENTS", "myorg-prod app D.APP.EVENTS", "myorg-prod lake LAKE.PUBLIC.EVENTS"})
	got.wantNotes(t, "app.snowflake.warehouse: all loads share one", "twin: as loads[3].table, the load my_web has the same table", "trial: it is staged",
		"with --destination eu", "bigquery: its type is bigquery", "gcs_bucket: with an s3 section too", "s3.bucket: firn stages")
	if !strings.Contains(got.text, "\naws:\n  region: eu-west-1\n") {
		t.Errorf("the region is not in:\n%s", got.text)
	}
	equal(t, tables(mustImport(t, file, "EU")), []string{"myorg-eu eu D.PUBLIC.EVENTS"})
	if _, err := jitsu.Import([]byte(file), jitsu.Options{Destinations: []string{"us"}}); err == nil || !strings.Contains(err.Error(), "use one of my web, app") {
		t.Errorf("an unknown destination: %v", err)
	}
}

func TestTableNames(t *testing.T) {
	for template, want := range map[string]string{
		"my-events.v2":    "MY_EVENTS_V2",
		"2024_events":     `"2024_events"`,
		"{{.event_type}}": "{{.event_type}}",
		`web.{{ .app.id }}-{{._timestamp.Format "2006_01"}}`: `web_{{or .app.id "null"}}_{{._timestamp.Format "2006_01"}}`,
		"$.event_type":             "{{.event_type}}",
		"return 'pageViews';":      "PAGEVIEWS",
		"`jitsu_${$.app?.name}`":   `jitsu_{{or .app.name "undefined"}}`,
		"`a_${$.b.toLowerCase()}`": "",
		"$.a == 'b' ? 'c' : null":  "",
		"{{if .a}}b{{end}}":        "",
	} {
		got := mustImport(t, destination("", fmt.Sprintf("data_layout: {table_name_template: %q}", template)))
		if want == "" {
			want = "EVENTS"
			got.wantNotes(t, "table_name_template: ALL EVENTS WILL GO TO THE TABLE EVENTS")
		}
		equal(t, got.Loads[0].Table.Display(), "D.PUBLIC."+want)
	}
}

func TestDataLayout(t *testing.T) {
	got := mustImport(t, destination("", `data_layout:
      primary_key_fields: [eventn_ctx_event_id]
      max_columns: 100
      transform: "return {...$, key: 'hunter2'}"
      mapping: ["/old/ip ->", "/n -> (integer) /n", "/a -> /b"]
      mappings:
        keep_unmapped: false
        fields:
          - {src: /user/ssn, action: remove}
          - {src: /eventn_ctx, action: remove}
          - {src: /eventn_ctx/event_id, action: remove}
          - {dst: /total, action: cast, type: "numeric(12,2)"}
          - {src: /a/b, dst: /a_b, action: move, type: text, column_type: varchar(9)}
          - {dst: /x, action: cast, type: LowCardinality(String)}
          - {dst: /k, action: constant, value: hunter2}`))
	l := got.Loads[0]
	equal(t, fmt.Sprint(l.Key, " ", l.MaxColumns, l.Drop, l.Columns),
		"[eventn_ctx_event_id] 1000 [user.ssn eventn_ctx old.ip] map[a_b:VARCHAR(9) n:NUMBER(38,0) total:NUMBER(12,2)]")
	got.wantNotes(t, "primary_key_fields: Jitsu kept every copy", "max_columns: past it", "transform: firn runs no", "mapping[2]: firn moves no fields: send a as b",
		"keep_unmapped: ", "is also in drop", "fields[5]: as loads[0].columns.x, it is not a type", "fields[6]: firn adds no fields")

	got = mustImport(t, destination("", "data_layout: {primary_key_fields: [a, b], max_columns: 2000}"))
	equal(t, fmt.Sprint(got.Loads[0].Key, got.Loads[0].MaxColumns), "[a b] 2000")
	got.wantNotes(t, "primary_key_fields: Jitsu kept every copy")
	equal(t, mustImport(t, destination("", "data_layout: {unique_id_field: /ctx/id||/id}")).Loads[0].Key[0], "ctx.id")
}
