package setup_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	archiver "firn/functions/archiver/handler"
	loader "firn/functions/loader/handler"
	"firn/scripts/setup"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/job"
)

const shared = "aws: {account: \"111122223333\", region: us-east-1}\nsnowflake: {account: myorg-main}\n"

func parse(t *testing.T, environments string) *config.File {
	t.Helper()
	file, err := config.Parse("firn.yaml", []byte(shared+"environments: {"+environments+"}"), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestNoFutureGrantLeavesFirnsDatabase(t *testing.T) {
	t.Parallel()
	env := parse(t, `prod: {snowflake: {readers: ANALYST}, archive: {target: AUDIT.USAGE}, loads: [{name: a}, {name: b, table: RAW.WEB.EVENTS}]}`).Envs[1]
	future := 0
	for _, statement := range setup.Statements(env, []job.Function{archiver.Function(), loader.Function()}) {
		if strings.HasPrefix(statement, "GRANT SELECT ON FUTURE") {
			future++
		}
		inFirn := strings.Contains(statement, `"FIRN"`)
		if !inFirn && (strings.Contains(statement, "FUTURE") || strings.Contains(statement, `"ANALYST"`)) || strings.Contains(statement, "REPLACE") {
			t.Error(statement)
		}
	}
	if future != 10 { // tables and views: the auditor's in two schemas, the operator's in two, and the reader's in one
		t.Errorf("%d future grants", future)
	}
}

func TestRemoveSparesAWarehouseThatOthersMayUse(t *testing.T) {
	t.Parallel()
	for environments, want := range map[string]bool{
		"a: {}": true, "a: {snowflake: {warehouse: COMPUTE_WH}}": false, "a: {}, b: {snowflake: {db: B}}": false, "a: {}, b: {snowflake: {account: myorg-other}}": true,
	} {
		file := parse(t, environments)
		if script := setup.Remove(file.Envs[1], nil, file.Envs).String(); strings.Contains(script, "DROP WAREHOUSE") != want {
			t.Errorf("%s:\n%s", environments, script)
		}
	}
}

func TestLeastSpend(t *testing.T) {
	t.Parallel()
	check := func(schedule string) string {
		return fmt.Sprintf(`checks: [{table: A.B.C, schedule: "%s", rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]`, schedule)
	}
	for settings, want := range map[string]string{
		"":                      `[{"FIRN_WH" 30 0.5 30 0.5}]`,
		check("0 * * * * UTC"):  `[{"FIRN_WH" 720 12 720 12}]`, // the archive's 01:00 is among them
		check("30 * * * * UTC"): `[{"FIRN_WH" 750 12.5 750 12.5}]`,
		check("* * * * * UTC"):  `[{"FIRN_WH" 8640 144 8640 144}]`, // no more often than the tick
		"loads: [{name: web}]":  `[{"FIRN_WH" 30 0.5 2880 48}]`,
		"loads: [{name: a}, {name: b, every: 10m}]":                         `[{"FIRN_WH" 30 0.5 5760 96}]`,
		"loads: [{name: web, mode: stream}]":                                `[{"FIRN_WH" 30 0.5 43200 720}]`,
		check("20 * * * * UTC") + ", loads: [{name: web}]":                  `[{"FIRN_WH" 750 12.5 3600 60}]`, // between two boundaries
		check("0 * * * * UTC") + ", snowflake: {warehouses: {checker: QA}}": `[{"FIRN_WH" 30 0.5 30 0.5} {"QA" 720 12 720 12}]`,
	} {
		env := parse(t, "prod: {"+settings+"}").Envs[1]
		if got := fmt.Sprint(setup.LeastSpend(env, time.Date(2026, 6, 1, 9, 7, 0, 0, time.UTC))); got != want {
			t.Errorf("%s: %s, want %s", settings, got, want)
		}
	}
}

func TestWithIAMUserChangesNothingElse(t *testing.T) {
	t.Parallel()
	const arn = "arn:aws:iam::999988887777:user/abc-s"
	// «…» is what should be added, and ‹…› what should go.
	for _, text := range []string{
		"environments:\n  dev: {snowflake: {db: D}}\n  prod:   # ours\n    snowflake: {«iam_user: \"ARN\", »db: P}  # é\n",
		"environments:\n  prod:\n    snowflake:\n      # first\n      «iam_user: \"ARN\"\n      »db: P\n",
		"environments:\r\n  prod:\r\n    «snowflake: {iam_user: \"ARN\"}\r\n    »alerts: {}\r\n",
		"environments: {prod: {«snowflake: {iam_user: \"ARN\"}, »}}",
		"environments: {prod: {aws: {tags: {é: ü}}, snowflake: {iam_user: '‹arn:aws:iam::111111111111:user/old›«ARN»'}}}",
	} {
		cut := func(text, from, to string) string {
			before, rest, _ := strings.Cut(text, from)
			_, after, _ := strings.Cut(rest, to)
			return shared + strings.NewReplacer("«", "", "»", "", "‹", "", "›", "", "ARN", arn).Replace(before+after)
		}
		for _, mark := range []string{"", "\uFEFF"} {
			got, err := setup.WithIAMUser([]byte(mark+cut(text, "«", "»")), "prod", arn)
			if want := mark + cut(text, "‹", "›"); err != nil || string(got) != want {
				t.Errorf("got %q, %v\nwant %q", got, err, want)
			}
		}
	}
	if _, err := setup.WithIAMUser([]byte(shared+"environments: {prod: {snowflake: &s {db: P}}, z: {snowflake: {<<: *s, db: Z}}}"), "prod", arn); err == nil {
		t.Error("it edited a map that another environment inherits")
	}
}
