package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"firn/infra/stack"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/google/go-cmp/cmp"
)

func TestExistingBucketsAreHeardThroughEventBridge(t *testing.T) {
	templateOf(t, "dev").all(t, "Events::Rule", 0)
	prod := templateOf(t, "prod")
	prod.all(t, "S3::Bucket", 3)
	prod.all(t, "S3::BucketPolicy", 3)
	prod.all(t, "Lambda::Function", 3) // and so no custom resource

	var details, arns []string
	for _, rule := range prod.all(t, "Events::Rule", 2) {
		rule = rule.at("Properties")
		rule.want(t, map[string]string{"EventPattern.source": `["aws.s3"]`, "EventPattern.detail-type": `["Object Created"]`, "State": "ENABLED"})
		prod[rule.at("Targets.0.Arn.Fn::GetAtt.0").String()].want(t, map[string]string{"Properties.QueueName": "firn-prod-drops"})
		prod[rule.at("Targets.0.DeadLetterConfig.Arn.Fn::GetAtt.0").String()].want(t, map[string]string{"Properties.QueueName": "firn-prod-dead-drops"})
		details = append(details, rule.at("EventPattern.detail").String())
		arns = append(arns, "arn:aws:events:us-east-1:123456789012:rule/"+rule.at("Name").String())
	}
	slices.Sort(details)
	slices.Sort(arns)
	if diff := cmp.Diff([]string{
		`{"bucket":{"name":["acme-lake"]},"object":{"key":[{"prefix":"kind=order/"},{"prefix":"kind%3Dorder/"}]}}`, `{"bucket":{"name":["acme-logs"]}}`,
	}, details); diff != "" {
		t.Error(diff)
	}

	admitting := 0
	for _, resource := range prod {
		for _, statement := range resource.at("Properties.PolicyDocument.Statement").items() {
			if statement.at("Principal.Service").String() == "events.amazonaws.com" {
				admitting++
				if got := statement.at("Condition.ArnEquals.aws:SourceArn").strings(); !slices.Equal(slices.Sorted(slices.Values(got)), arns) {
					t.Errorf("a queue admits %q, want %q", got, arns)
				}
			}
		}
	}
	if admitting != 2 {
		t.Errorf("%d queues admit EventBridge, want the queue and its dead letters", admitting)
	}
}

func TestEachRoleReadsOnlyTheFoldersThatItOpens(t *testing.T) {
	granted := func(role string) (grants []string) {
		for _, statement := range templateOf(t, "prod").named(t, "RoleName", role).at("Policies.0.PolicyDocument.Statement").items() {
			for _, arn := range statement.at("Resource").strings() {
				name := arn[strings.LastIndex(arn, ":")+1:]
				if strings.HasPrefix(name, "acme-") || name == "key/orders" || name == "key/logs" || strings.HasSuffix(role, "snowflake") && strings.HasPrefix(name, prodLanding) {
					grant := append(statement.at("Action").strings(), statement.at("Condition.StringLike.s3:prefix").strings()...)
					grants = append(grants, strings.Replace(name, prodLanding, "landing", 1)+" "+strings.Join(grant, " "))
				}
			}
		}
		return slices.Sorted(slices.Values(grants))
	}
	const read, list = " s3:GetObject s3:GetObjectVersion", " s3:ListBucket s3:ListBucketVersions"
	for role, want := range map[string][]string{
		"firn-prod-loader": {"acme-lake" + list, "acme-lake/kind=order/*" + read, "acme-logs" + list, "acme-logs/*" + read, "key/logs kms:Decrypt"},
		"firn-prod-snowflake": {
			"acme-lake s3:GetBucketLocation", "acme-lake s3:ListBucket kind=order/*", "acme-lake/kind=order/*" + read, "key/orders kms:Decrypt",
			"landing s3:GetBucketLocation", "landing s3:ListBucket trips/*", "landing/trips/*" + read,
		},
	} {
		if diff := cmp.Diff(want, granted(role)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", role, diff)
		}
	}
}

func TestManyFoldersStayScopedOrAreRefused(t *testing.T) {
	synthLoads := func(count int) (string, error) {
		settings := "environments: {big: {aws: {account: '123456789012', region: us-east-1}, snowflake: {account: myorg-main}}}\nloads:\n"
		for i := range count {
			settings += fmt.Sprintf("  - {name: load%d, bucket: acme-lake, prefix: teams/analytics/exports/daily/%d, mode: direct}\n", i, i)
		}
		dir := t.TempDir()
		path := filepath.Join(dir, "firn.yaml")
		if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		err := synth(awscdk.NewApp(&awscdk.AppProps{Outdir: &dir, Context: &map[string]any{
			"config": path, "aws:cdk:bundling-stacks": []string{},
		}}), stack.FromSource())
		if err != nil {
			return "", err
		}
		template, err := os.ReadFile(filepath.Join(dir, "firn-big.template.json"))
		return string(template), err
	}
	template, err := synthLoads(70) // their folders take 4,000 characters
	if err != nil || strings.Contains(template, "acme-lake/*") || !strings.Contains(template, "acme-lake/teams/analytics/exports/daily/69/*") {
		t.Errorf("the roles are not scoped to the loads' folders: %v", err)
	}
	_, err = synthLoads(120)
	if err == nil || !strings.Contains(err.Error(), "the role firn-big-snowflake names each load's folder") {
		t.Errorf("a policy that IAM would refuse gave %v", err)
	}
}
