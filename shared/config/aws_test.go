package config_test

import (
	"strings"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

const deployable = `aws: {account: "111122223333", region: us-east-1}
snowflake: {account: myorg-main}
environments:
`

func TestDeploymentSettingsAreRefusedWithTheWayOut(t *testing.T) {
	t.Parallel()
	for environments, want := range map[string]string{
		`a: {aws: {account: 1111}}`:                                                  "not a 12-digit account id",
		`a: {aws: {region: Virginia}}`:                                               "not a region",
		`a: {aws: {prefix: a-company-name-that-is-very-long}}`:                       "shorten the prefix",
		`a: {aws: {kms_key: alias/data}}`:                                            "an alias will not do",
		`a: {aws: {log_retention: 100d}}`:                                            "try 120d",
		`a: {aws: {expire_landing: 36h}}`:                                            "whole days",
		`a: {aws: {vpc: {subnets: [], security_groups: sg-1}}}`:                      "at least one subnet",
		`a: {snowflake: {account: "https://app.snowflake.com/o/a"}}`:                 "Snowsight address",
		`a: {snowflake: {auth: {secret: name}}}`:                                     "must say what the secret holds",
		`a: {snowflake: {auth: {method: key_pair, public_keys: {loader: hunter2}}}}`: "not a public key",
		`a: {snowflake: {auth: {method: password, secret: "hunter2!"}}}`:             "never its value",
		`a: {snowflake: {parameters: {password: hunter2}}}`:                          "no secret belongs",
		`a: {alerts: {slack: "https://hooks.example.com/hunter2"}}`:                  "never its value",
		`a: {alerts: {email: "a@example.com, b@example.com"}}`:                       "write a list",
		`a: {alerts: {topic: "arn:aws:sns:eu-west-1:111122223333:t"}}`:               "must be in us-east-1",

		`a: {}, b: {}`: "give each its own snowflake.db",
		`a: {}, b: {snowflake: {account: "https://MyOrg-Main.privatelink.snowflakecomputing.com/"}}`:                                             "give each its own snowflake.db",
		`a: {aws: {prefix: x-y}}, y-a: {aws: {prefix: x, region: eu-west-1}, snowflake: {db: B}}`:                                                "both name their resources x-y-a",
		`a: {snowflake: {monthly_credits: 5}}, b: {snowflake: {db: B}}`:                                                                          "resource monitor of FIRN_WH",
		`a: {archive: {target: X.Y}}, b: {archive: {target: X.Y}, snowflake: {db: B}}`:                                                           "archive into X.Y",
		`a: {loads: &l [{name: w, table: X.Y.Z}]}, b: {loads: *l, snowflake: {db: B}}`:                                                           "load X.Y.Z",
		`a: {checks: &c [{table: X.Y.Z, engine: native, rules: [{metric: ROW_COUNT, expect: VALUE > 0}]}]}, b: {checks: *c, snowflake: {db: B}}`: "attach DMFs to X.Y.Z",

		`a: {}, b: {snowflake: {db: B}}`:                                                             "",
		`a: {}, b: {snowflake: {account: myorg-other}}`:                                              "",
		`a: {snowflake: {account: xy12345.us-east-1}}, b: {snowflake: {account: xy12345.eu-west-1}}`: "",
		`a: {aws: {log_retention: 7y, expire_landing: 2w}}`:                                          "",
	} {
		_, err := config.Parse("firn.yaml", []byte(deployable+"  {"+environments+"}"), catalogue.Views())
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s\n got: %v\nwant: %s", environments, err, want)
		}
	}
}

func TestAnAccountIsReadAsPeopleCopyIt(t *testing.T) {
	t.Parallel()
	for account, want := range map[string]string{
		"MyOrg-Prod":                                 "myorg-prod ",
		"myorg-prod.privatelink":                     "myorg-prod myorg-prod.privatelink.snowflakecomputing.com",
		"xy12345.us-east-2.aws":                      "xy12345 xy12345.us-east-2.aws.snowflakecomputing.com",
		"https://myorg-prod.snowflakecomputing.com/": "myorg-prod myorg-prod.snowflakecomputing.com",
	} {
		file, err := config.Parse("", []byte(deployable+`  a: {snowflake: {account: "`+account+`"}}`), catalogue.Views())
		if err != nil {
			t.Fatal(err)
		}
		if got := file.Envs[1].Snowflake; got.Account+" "+got.Host != want {
			t.Errorf("%s: %s %s, want %s", account, got.Account, got.Host, want)
		}
	}
}

// Deployed buckets, roles and trust depend on these, so they can never change.
func TestNamesLast(t *testing.T) {
	t.Parallel()
	file, err := config.Parse("", []byte(deployable+"  prod: {snowflake: {auth: token}}"), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	env := file.Envs[1]
	got := strings.Join([]string{env.LandingBucket(), env.StageURL(), env.StageReader(), env.ExternalID(), env.Secret(config.Loader), env.Integration().Display()}, " ")
	if want := "firn-prod-landing-111122223333-us-east-1 s3://firn-prod-state-111122223333-us-east-1/stage/ firn-prod-snowflake firn-prod-3dd02301729f06aa firn/prod/loader FIRN_S3"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
