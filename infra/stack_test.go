package main

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"firn/infra/stack"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

const (
	prodLanding  = "firn-prod-landing-123456789012-us-east-1"
	prodEvidence = "firn-prod-evidence-123456789012-us-east-1"
	prodKey      = "arn:aws:kms:us-east-1:123456789012:key/0f1e2d3c-0000-4000-8000-000000000001"
)

func TestFunctionsTickEveryFiveMinutes(t *testing.T) {
	dev := templateOf(t, "dev")
	for _, function := range dev.all(t, "Lambda::Function", 3) { // and so no custom resource
		function.at("Properties").want(t, map[string]string{
			"Runtime": "provided.al2023", "Architectures": `["arm64"]`, "Handler": "bootstrap", "Timeout": "900",
			"Environment.Variables": `{"FIRN_ENV":"dev"}`, "VpcConfig": "null", "EphemeralStorage.Size": "512",
		})
		schedule := dev.named(t, "Name", function.at("Properties.FunctionName").String())
		schedule.want(t, map[string]string{"ScheduleExpression": "cron(0/5 * * * ? *)", "Target.Input": `{"action":"tick"}`})
		if target := dev[schedule.at("Target.Arn.Fn::GetAtt.0").String()]; target.String() != function.String() {
			t.Errorf("%s invokes %s", schedule.at("Name"), target.at("Properties.FunctionName"))
		}
	}
}

func TestPackageHoldsItsOwnEnvironment(t *testing.T) {
	key := templateOf(t, "prod").named(t, "FunctionName", "firn-prod-loader").at("Code.S3Key").String()
	file, err := config.Parse("", assembled(t, filepath.Join("asset."+strings.TrimSuffix(key, ".zip"), config.DeployedFile)), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	if env := file.Envs[len(file.Envs)-1]; len(file.Envs) != 2 || env.Name != "prod" || len(env.Loads) != 6 {
		t.Errorf("the package holds %d environments, the last %s with %d loads", len(file.Envs), env.Name, len(env.Loads))
	}
}

func TestBucketsAreSafeAndCanBeTakenUpAgain(t *testing.T) {
	dev := templateOf(t, "dev")
	for _, bucket := range dev.all(t, "S3::Bucket", 3) {
		bucket.want(t, map[string]string{
			"DeletionPolicy": "Retain", "UpdateReplacePolicy": "Retain", "Properties.VersioningConfiguration.Status": "Enabled",
			"Properties.PublicAccessBlockConfiguration": `{"BlockPublicAcls":true,"BlockPublicPolicy":true,"IgnorePublicAcls":true,"RestrictPublicBuckets":true}`,
			"Properties.BucketEncryption.ServerSideEncryptionConfiguration.0.ServerSideEncryptionByDefault.SSEAlgorithm": "AES256",
		})
		// CloudFormation imports only what a constant names.
		name, isConstant := bucket.at("Properties.BucketName").raw.(string)
		if !isConstant {
			t.Fatalf("the bucket's name is %s", bucket.at("Properties.BucketName"))
		}
		dev.named(t, "Bucket", name).at("PolicyDocument.Statement.0").want(t, map[string]string{
			"Effect": "Deny", "Action": "s3:*", "Condition": `{"Bool":{"aws:SecureTransport":"false"}}`,
		})
	}
	for _, policy := range dev.all(t, "S3::BucketPolicy", 3) {
		policy.want(t, map[string]string{"DeletionPolicy": "Retain"})
	}
}

func TestOnlyFilesInTransitAndLoadedFilesExpire(t *testing.T) {
	expiring := func(env, bucket string) (rules []string) {
		for _, rule := range templateOf(t, env).named(t, "BucketName", bucket).at("LifecycleConfiguration.Rules").items() {
			if days := rule.at("ExpirationInDays"); days.raw != nil || strings.Contains(bucket, "landing") && rule.at("NoncurrentVersionExpiration").raw != nil {
				rules = append(rules, days.String()+" "+rule.at("Prefix").String()+" "+rule.at("TagFilters").String())
			}
		}
		return rules
	}
	for _, c := range []struct{ env, bucket, want string }{
		{"dev", "firn-dev-landing-123456789012-us-east-1", ""},
		{"dev", "firn-dev-state-123456789012-us-east-1", "1 stage/ null; 1 unload/ null"},
		{"prod", prodEvidence, ""},
		{"prod", prodLanding, `30 null [{"Key":"firn","Value":"loaded"}]`},
	} {
		if got := strings.Join(expiring(c.env, c.bucket), "; "); got != c.want {
			t.Errorf("%s expires %q, want %q", c.bucket, got, c.want)
		}
	}
}

func TestWritersReachOnlyTheirPrefix(t *testing.T) {
	statements := templateOf(t, "prod").named(t, "Bucket", prodLanding).at("PolicyDocument.Statement")
	statements.want(t, map[string]string{
		"1.Principal.AWS": "arn:aws:iam::444455556666:role/collector", "1.Resource": "arn:aws:s3:::" + prodLanding + "/web/*",
		"1.Action": `["s3:PutObject","s3:AbortMultipartUpload","s3:ListMultipartUploadParts"]`, "2.Resource": "arn:aws:s3:::" + prodLanding + "/live/*", "3": "null",
	})
}

func TestDropsReachTheLoader(t *testing.T) {
	prod := templateOf(t, "prod")
	queue := prod.named(t, "QueueName", "firn-prod-drops")
	queue.want(t, map[string]string{"VisibilityTimeout": "5410", "RedrivePolicy.maxReceiveCount": "5"}) // 6 × 900 + 10
	refers := func(reference value, to value) {
		t.Helper()
		if got := prod[reference.at("Fn::GetAtt.0").String()].at("Properties"); got.String() != to.String() {
			t.Errorf("%s is not %s", reference, to.at("QueueName"))
		}
	}
	refers(queue.at("RedrivePolicy.deadLetterTargetArn"), prod.named(t, "QueueName", "firn-prod-dead-drops"))
	refers(prod.named(t, "BucketName", prodLanding).at("NotificationConfiguration.QueueConfigurations.0.Queue"), queue)
	pollerOf(t, prod, queue).want(t, map[string]string{"FunctionResponseTypes": `["ReportBatchItemFailures"]`, "MaximumBatchingWindowInSeconds": "10"})

	for _, bucket := range prod.all(t, "S3::Bucket", 3) {
		if bucket.at("Properties.BucketName").String() == prodLanding {
			prod[bucket.at("DependsOn.0").String()].at("Properties.PolicyDocument.Statement.1").want(t, map[string]string{
				"Principal.Service": "s3.amazonaws.com", "Condition.ArnEquals.aws:SourceArn": "arn:aws:s3:::" + prodLanding,
			})
		}
	}
}

func TestOnlySnowflakeAssumesTheStageReader(t *testing.T) {
	file, err := config.Read(settingsFile, catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	env, _ := file.Env("prod")
	templateOf(t, "prod").named(t, "RoleName", "firn-prod-snowflake").want(t, map[string]string{
		"AssumeRolePolicyDocument.Statement.0.Principal.AWS": "arn:aws:iam::999988887777:user/abc10000-s",
		"AssumeRolePolicyDocument.Statement.0.Condition":     `{"StringEquals":{"sts:ExternalId":"` + env.ExternalID() + `"}}`,
		"Policies.0.PolicyDocument.Statement.0.Resource":     "arn:aws:s3:::firn-prod-state-123456789012-us-east-1/stage/*",
	})
	// Before the handshake the id must be both right and absent, which nobody's is.
	templateOf(t, "dev").named(t, "RoleName", "firn-dev-snowflake").want(t, map[string]string{
		"AssumeRolePolicyDocument.Statement.0.Condition.Null": `{"sts:ExternalId":"true"}`,
	})
}

func TestOptionsReachEveryResource(t *testing.T) {
	prod := templateOf(t, "prod")
	const tags = `[{"Key":"firn:env","Value":"prod"},{"Key":"team","Value":"data"}]`
	for _, c := range []struct {
		kind  string
		count int
		want  map[string]string
	}{
		{"IAM::Role", 7, map[string]string{"PermissionsBoundary": "arn:aws:iam::123456789012:policy/guardrail", "ManagedPolicyArns": "null"}},
		{"Lambda::Function", 3, map[string]string{"VpcConfig.SubnetIds": `["subnet-0123456789abcdef0"]`}},
		{"Logs::LogGroup", 3, map[string]string{"KmsKeyId": prodKey, "RetentionInDays": "365"}},
		{"SQS::Queue", 4, map[string]string{"KmsMasterKeyId": prodKey}},
		{"SNS::Topic", 2, map[string]string{"KmsMasterKeyId": prodKey}},
		{"S3::Bucket", 3, map[string]string{"BucketEncryption.ServerSideEncryptionConfiguration.0.ServerSideEncryptionByDefault.KMSMasterKeyID": prodKey}},
	} {
		c.want["Tags"] = tags
		for _, r := range prod.all(t, c.kind, c.count) {
			r.at("Properties").want(t, c.want)
		}
	}
}

func TestAlarmsReachPeopleAndHaveARunbookEntry(t *testing.T) {
	runbook, err := os.ReadFile("../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	prod := templateOf(t, "prod")
	prod.all(t, "CloudWatch::Dashboard", 1)
	for _, alarm := range prod.all(t, "CloudWatch::Alarm", 18) {
		name := alarm.at("Properties.AlarmName").String()
		_, anchor, _ := strings.Cut(alarm.at("Properties.AlarmDescription").String(), "runbook.md#")
		if heading := "\n### " + strings.TrimSuffix(anchor, ".") + "\n"; !bytes.Contains(runbook, []byte(heading)) {
			t.Errorf("the runbook has no %q, for %s", heading, name)
		}
		actions := alarm.at("Properties.AlarmActions")
		actions.want(t, map[string]string{"2": "arn:aws:sns:us-east-1:123456789012:pager", "4": "null"})
		if relay := prod[actions.at("3.Fn::GetAtt.0").String()].at("Properties.FunctionName"); relay.raw == nil || strings.HasPrefix(name, relay.String()) {
			t.Errorf("%s is relayed to Slack by %s", name, relay)
		}
	}
	for _, policy := range prod.all(t, "SNS::TopicPolicy", 2) {
		policy.at("Properties.PolicyDocument.Statement.1").want(t, map[string]string{"Effect": "Allow", "Principal.Service": "cloudwatch.amazonaws.com"})
	}
	for address, topic := range map[string]string{"data@example.com": "firn-prod-alerts", "oncall@example.com": "firn-prod-errors"} {
		prod[prod.named(t, "Endpoint", address).at("TopicArn.Ref").String()].want(t, map[string]string{"Properties.TopicName": topic})
	}

	prod.named(t, "AlarmName", "firn-prod-checker-overdue").want(t, map[string]string{
		"Namespace": "firn", "MetricName": "OverdueSeconds", "Dimensions": `[{"Name":"Function","Value":"firn-prod-checker"}]`, "TreatMissingData": "breaching",
	})
	prod.named(t, "AlarmName", "firn-prod-checker-failures").want(t, map[string]string{
		"MetricName": "Failures", "Statistic": "Maximum", "Threshold": "2", "EvaluationPeriods": "1", "TreatMissingData": "ignore",
	})
	prod.named(t, "AlarmName", "firn-prod-loader-pending").want(t, map[string]string{"Threshold": "10800"}) // every: 2h, and an hour
	prod.named(t, "AlarmName", "firn-prod-archiver-lag").want(t, map[string]string{"Threshold": "630000"})  // a week with 25 hours in one day, and 6
}

func TestAwsSolutionsPackIsClean(t *testing.T) {
	for _, env := range []string{"dev", "prod"} {
		report, err := csv.NewReader(bytes.NewReader(assembled(t, "AwsSolutions--firn-"+env+"-NagReport.csv"))).ReadAll()
		if err != nil || len(report) < 20 {
			t.Fatalf("%s: a report of %d lines: %v", env, len(report), err)
		}
		for _, line := range report[1:] {
			excusable := slices.Contains([]string{"AwsSolutions-S1", "AwsSolutions-IAM5"}, line[0])
			if line[2] != "Compliant" && (line[2] != "Suppressed" || !excusable) {
				t.Errorf("%s: %q", env, line)
			}
		}
	}
}

func TestChoosingAnEnvironment(t *testing.T) {
	for name, want := range map[string]string{"local": "never deployed", "staging": "use one of local, dev, prod, toured"} {
		app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), Context: &map[string]any{"config": settingsFile, "env": name}})
		if err := synth(app, stack.FromSource()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
}
