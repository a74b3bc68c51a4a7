//go:build outside

package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"

	"firn/shared/store"
)

// releasedTemplate is what the last release synthesised for prod in its own testdata/firn.yaml. After a release,
// copy it from: cdk synth -c config=infra/testdata/firn.yaml -c env=prod
const releasedTemplate = "testdata/released/firn-prod.template.json"

// replacingProperties asks CloudFormation's schemas, as cfn-lint ships them, which changes replace a resource of each type.
func replacingProperties(t *testing.T, of template) (byType map[string][]string) {
	t.Helper()
	args := []string{"-c", `
import json, sys
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as schemas
def replacing(schema): return schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
print(json.dumps({kind: replacing(schemas.get_resource_schema("us-east-1", kind).schema) for kind in sys.argv[1:]}))`}
	for _, resource := range of {
		args = append(args, resource.at("Type").String())
	}
	must(t, json.Unmarshal([]byte(runIn(t, ".", tool(t, "checkers/bin/python"), args...)), &byType))
	return byType
}

// replaced lists the resources that an update from one template to another would delete or replace.
func replaced(before, after template, replacing map[string][]string) (changes []string) {
	for id, old := range before {
		paths := []string{"Type"}
		for _, pointer := range replacing[old.at("Type").String()] {
			paths = append(paths, strings.ReplaceAll(strings.Replace(pointer, "/properties", "Properties", 1), "/", "."))
		}
		for _, path := range paths {
			if old.at(path).String() != after[id].at(path).String() {
				changes = append(changes, id+": "+path)
			}
		}
	}
	return changes
}

func TestOutsideNoUpdateReplacesAResource(t *testing.T) {
	text := assembled(t, "firn-prod.template.json")
	today := parseTemplate(t, text)
	replacing := replacingProperties(t, today)
	if changes := replaced(parseTemplate(t, readFile(t, releasedTemplate)), today, replacing); len(changes) > 0 {
		t.Errorf("an upgrade from the last release would replace %q", changes)
	}

	unlocked := parseTemplate(t, text)
	bucket := unlocked.named(t, "BucketName", prodEvidence).raw.(map[string]any)
	delete(bucket, "ObjectLockEnabled")
	delete(bucket, "ObjectLockConfiguration")
	if changes := replaced(unlocked, today, replacing); len(changes) > 0 {
		t.Errorf("turning the lock on would replace %q", changes)
	}
	bucket["BucketName"] = "another"
	if changes := replaced(unlocked, today, replacing); len(changes) != 1 {
		t.Errorf("a renamed bucket gave %q", changes)
	}
}

func TestOutsideUpdateAReleasedStack(t *testing.T) {
	t.Parallel()
	account := startMoto(t)
	u := newUser(t, account.endpoint)
	u.run("cdk bootstrap aws://123456789012/us-east-1")
	u.run("firn init")
	u.write("firn.yaml", readFile(t, settingsFile))
	released := account.createStack("firn-prod", readFile(t, releasedTemplate))
	account.fill(released)
	before := account.contents(released)

	// moto fails when the CDK deletes a change set that is not there, or asks it to keep a parameter that has its default.
	u.run("cdk deploy -c env=prod --require-approval never --method direct --no-previous-parameters")
	if diff := cmp.Diff(before, account.contents(released)); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
	_, err := store.New(account.aws, "").Client.HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: new(prodEvidence)})
	must(t, err)
}

// createStack deploys a template with an empty package for each function.
func (m moto) createStack(name string, text []byte) template {
	var empty bytes.Buffer
	must(m.t, zip.NewWriter(&empty).Close())
	resources := parseTemplate(m.t, text)
	for _, function := range resources.all(m.t, "Lambda::Function", 3) {
		m.put(assetBucket, function.at("Properties.Code.S3Key").String(), empty.Bytes())
	}
	m.query("cloudformation", url.Values{"Action": {"CreateStack"}, "StackName": {name}, "TemplateBody": {string(text)}})
	return resources
}

func (m moto) put(bucket, key string, data []byte) {
	_, err := store.New(m.aws, bucket).Client.PutObject(m.t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)})
	must(m.t, err)
}

func (m moto) queueURL(resource value) *string {
	queue, err := sqs.NewFromConfig(m.aws).GetQueueUrl(m.t.Context(), &sqs.GetQueueUrlInput{QueueName: new(resource.at("Properties.QueueName").String())})
	must(m.t, err)
	return queue.QueueUrl
}

// fill puts something in each bucket and queue, which a new one would lack.
func (m moto) fill(of template) {
	for _, bucket := range of.all(m.t, "S3::Bucket", 2) {
		m.put(bucket.at("Properties.BucketName").String(), "kept", []byte("kept"))
	}
	for _, queue := range of.all(m.t, "SQS::Queue", 4) {
		// A delayed message is out of a poller's reach.
		_, err := sqs.NewFromConfig(m.aws).SendMessage(m.t.Context(), &sqs.SendMessageInput{QueueUrl: m.queueURL(queue), MessageBody: new("kept"), DelaySeconds: 900})
		must(m.t, err)
	}
}

// contents tells what each bucket and queue holds, and each role's unique id.
func (m moto) contents(of template) map[string]string {
	contents := map[string]string{}
	for _, bucket := range of.all(m.t, "S3::Bucket", 2) {
		name := bucket.at("Properties.BucketName").String()
		object, err := store.New(m.aws, name).Client.GetObject(m.t.Context(), &s3.GetObjectInput{Bucket: &name, Key: new("kept")})
		must(m.t, err)
		contents[name] = string(readAll(m.t, object.Body))
	}
	for _, queue := range of.all(m.t, "SQS::Queue", 4) {
		const delayed = types.QueueAttributeNameApproximateNumberOfMessagesDelayed
		address := m.queueURL(queue)
		reply, err := sqs.NewFromConfig(m.aws).GetQueueAttributes(m.t.Context(), &sqs.GetQueueAttributesInput{
			QueueUrl: address, AttributeNames: []types.QueueAttributeName{delayed},
		})
		must(m.t, err)
		contents[*address] = reply.Attributes[string(delayed)]
	}
	for _, role := range of.all(m.t, "IAM::Role", 7) {
		name := role.at("Properties.RoleName").String()
		contents[name] = regexp.MustCompile(`<RoleId>\w+`).FindString(m.query("iam", url.Values{"Action": {"GetRole"}, "RoleName": {name}}))
	}
	for name, content := range contents {
		if content == "" || content == "0" {
			m.t.Errorf("%s has nothing to be known by", name)
		}
	}
	return contents
}
