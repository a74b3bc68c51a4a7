package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const devEvidence = "firn-dev-evidence-123456789012-us-east-1"

// grantsOn lists the actions that a role of the template is allowed on a bucket or in it, each with its folder.
func grantsOn(role value, bucket string) (grants []string) {
	for _, statement := range role.at("Policies.0.PolicyDocument.Statement").items() {
		for _, resource := range statement.at("Resource").strings() {
			folder, inside := strings.CutPrefix(resource, "arn:aws:s3:::"+bucket)
			prefix, wildcard := strings.CutSuffix(resource, "*")
			covers := wildcard && strings.HasPrefix("arn:aws:s3:::"+bucket, prefix)
			for _, action := range statement.at("Action").strings() {
				if (inside || covers) && (action == "*" || strings.HasPrefix(action, "s3:")) {
					grants = append(grants, strings.TrimSpace(action+" "+folder))
				}
			}
		}
	}
	return slices.Sorted(slices.Values(grants))
}

// The lists are whole. So no role can delete a version or a manifest, lift a lock, or change the bucket's
// versioning, lifecycle or policy, and only the archiver can write.
func TestWhatEachRoleCanDoToTheEvidence(t *testing.T) {
	allowed := map[string][]string{
		"archiver": {
			"s3:DeleteObject /data/*", "s3:GetObject /data/*", "s3:GetObject /manifests/*", "s3:ListBucket",
			"s3:PutObject /data/*", "s3:PutObject /manifests/*",
		},
		"snowflake": {"s3:GetBucketLocation", "s3:GetObject /data/*", "s3:GetObjectVersion /data/*", "s3:ListBucket"},
	}
	for env, bucket := range map[string]string{"dev": devEvidence, "prod": prodEvidence} {
		for _, role := range templateOf(t, env).all(t, "IAM::Role", 7) {
			name := strings.TrimPrefix(role.at("Properties.RoleName").String(), "firn-"+env+"-")
			if diff := cmp.Diff(allowed[name], grantsOn(role.at("Properties"), bucket)); diff != "" {
				t.Errorf("%s in %s (-want +got):\n%s", name, env, diff)
			}
		}
	}
}

func TestNobodyCanReplaceOrDeleteAManifest(t *testing.T) {
	const manifests, anybody = "arn:aws:s3:::" + devEvidence + "/manifests/*", `{"AWS":"*"}`
	templateOf(t, "dev").named(t, "Bucket", devEvidence).at("PolicyDocument.Statement").want(t, map[string]string{
		"1.Effect": "Deny", "1.Principal": anybody, "1.Resource": manifests,
		"1.Action": `["s3:DeleteObject","s3:DeleteObjectVersion"]`, "1.Condition": "null",
		"2.Effect": "Deny", "2.Principal": anybody, "2.Resource": manifests,
		"2.Action": "s3:PutObject", "2.Condition": `{"Null":{"s3:if-none-match":"true"}}`,
		"3": "null",
	})
}

func TestOnlyOldVersionsOfDataFilesLeaveTheEvidence(t *testing.T) {
	templateOf(t, "dev").named(t, "BucketName", devEvidence).at("LifecycleConfiguration.Rules").want(t, map[string]string{
		"0": `{"Id":"old-data","NoncurrentVersionExpiration":{"NoncurrentDays":30},"Prefix":"data/","Status":"Enabled"}`,
		"1": `{"AbortIncompleteMultipartUpload":{"DaysAfterInitiation":1},"ExpiredObjectDeleteMarker":true,"Id":"leftovers","Status":"Enabled"}`,
		"2": "null",
	})
}

func TestUnloadedRowsLeaveNoVersionBehind(t *testing.T) {
	templateOf(t, "dev").named(t, "BucketName", "firn-dev-state-123456789012-us-east-1").at("LifecycleConfiguration.Rules.1").want(t, map[string]string{
		"Prefix": "unload/", "ExpirationInDays": "1", "NoncurrentVersionExpiration.NoncurrentDays": "1",
	})
}

func TestTheLockIsOffUnlessAskedFor(t *testing.T) {
	templateOf(t, "dev").named(t, "BucketName", devEvidence).want(t, map[string]string{
		"ObjectLockEnabled": "null", "ObjectLockConfiguration": "null",
	})
	prod := templateOf(t, "prod")
	prod.named(t, "BucketName", prodEvidence).want(t, map[string]string{
		"ObjectLockEnabled":       "true",
		"ObjectLockConfiguration": `{"ObjectLockEnabled":"Enabled","Rule":{"DefaultRetention":{"Days":400,"Mode":"COMPLIANCE"}}}`,
	})
	prod.named(t, "BucketName", prodLanding).want(t, map[string]string{"ObjectLockEnabled": "null"})
}
