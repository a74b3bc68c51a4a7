package config

import (
	"net"
	"net/url"
	"slices"

	"firn/shared/sqltext"
)

// Google moves the stage from S3 to Google Cloud Storage, for a Snowflake account that runs there.
type Google struct {
	// The bucket. firn writes to a folder named after the stack, and the stage points at the bucket's top.
	GCSBucket string `yaml:"gcs_bucket" jsonschema:"required"`
	// The name or ARN of the secret, in AWS Secrets Manager, that holds a service account's JSON key.
	KeySecret string `yaml:"key_secret" jsonschema:"required"`
	// The address of Cloud Storage, for a regional or private endpoint.
	Endpoint string `yaml:"endpoint" jsonschema:"default=https://storage.googleapis.com"`
}

var gcsBucket = newForm(`[a-z0-9][a-z0-9_.-]{1,220}[a-z0-9]`, "a bucket's name: leave out gs:// and any folder")

func (e resolver) resolveGoogle(at place) {
	g := e.Google
	if g == nil {
		return
	}
	gcsBucket.check(at.key("gcs_bucket"), g.GCSBucket)
	checkSecretName(at.key("key_secret"), g.KeySecret)
	address, err := url.Parse(g.Endpoint)
	if err != nil || address.Host == "" || address.Scheme != "https" && !net.ParseIP(address.Hostname()).IsLoopback() {
		at.key("endpoint").mistake("must be an https:// address, such as https://storage.europe-west3.rep.googleapis.com")
	}
}

// ReadsS3 reports whether a load depends on Snowflake reading from S3.
func (e *Env) ReadsS3() bool {
	return slices.ContainsFunc(e.Loads, func(l Load) bool { return l.Mode == Direct || l.Mode == Batch && e.Google == nil })
}

// GCSIntegration names the storage integration for Google Cloud Storage.
func (e *Env) GCSIntegration() sqltext.Ident { return e.Snowflake.DB + "_GCS" }

// StageIntegration names the integration behind snowflake.stage.
func (e *Env) StageIntegration() sqltext.Ident {
	if e.Google != nil {
		return e.GCSIntegration()
	}
	return e.Integration()
}

// StageLocation is the URL of snowflake.stage. On GCS that is the top of the bucket, so that a stage made for Jitsu serves as it is.
func (e *Env) StageLocation() string {
	if e.Google != nil {
		return "gcs://" + e.Google.GCSBucket + "/"
	}
	return e.StageURL()
}

// StageFolder is the path below StageLocation that the loader writes to.
func (e *Env) StageFolder() string {
	if e.Google != nil {
		return e.Stack() + "/"
	}
	return ""
}
