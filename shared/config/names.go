package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Function is one of the three Lambda functions.
type Function string

// The functions.
const (
	Archiver Function = "archiver"
	Checker  Function = "checker"
	Loader   Function = "loader"
)

// Functions lists them all.
func Functions() []Function { return []Function{Archiver, Checker, Loader} }

// StagePrefix is the folder of the state bucket that the stage points at.
const StagePrefix = "stage/"

// Stack names the CloudFormation stack.
func (e *Env) Stack() string { return e.AWS.Prefix + "-" + e.Name }

// Resource derives the name of an AWS resource, so that nothing is looked up.
func (e *Env) Resource(name string) string { return e.Stack() + "-" + name }

// Partition is the part of AWS that the region lies in.
func (e *Env) Partition() string {
	switch {
	case strings.HasPrefix(e.AWS.Region, "us-gov-"):
		return "aws-us-gov"
	case strings.HasPrefix(e.AWS.Region, "cn-"):
		return "aws-cn"
	default:
		return "aws"
	}
}

// ARN names a resource in the environment's account and region.
func (e *Env) ARN(service, resource string) string {
	region, account := e.AWS.Region, e.AWS.Account
	switch service {
	case "s3":
		region, account = "", ""
	case "iam":
		region = ""
	}
	return strings.Join([]string{"arn", e.Partition(), service, region, account, resource}, ":")
}

// FunctionName names a Lambda function, its IAM role and its schedule.
func (e *Env) FunctionName(f Function) string { return e.Resource(string(f)) }

// LandingBucket is where producers drop files.
func (e *Env) LandingBucket() string { return e.bucket("landing") }

// StateBucket holds leases, run records, pending files and the stage.
func (e *Env) StateBucket() string { return e.bucket("state") }

// Bucket names are global, so they carry the account and region.
func (e *Env) bucket(name string) string {
	return fmt.Sprintf("%s-%s-%s", e.Resource(name), e.AWS.Account, e.AWS.Region)
}

// Queue carries the landing bucket's notifications to the loader.
func (e *Env) Queue() string { return e.Resource("drops") }

// DeadLetterQueue takes the notifications that the loader kept failing to note.
func (e *Env) DeadLetterQueue() string { return e.Resource("dead-drops") }

// Topic receives every alert.
func (e *Env) Topic() string { return e.Resource("alerts") }

// TopicARN is that topic's ARN.
func (e *Env) TopicARN() string { return e.ARN("sns", e.Topic()) }

// ErrorTopic receives errors and no warnings. It exists if an address asks for that.
func (e *Env) ErrorTopic() string { return e.Resource("errors") }

// StageReader names the IAM role that Snowflake assumes to read the stage.
func (e *Env) StageReader() string { return e.Resource("snowflake") }

// ExternalID is what Snowflake presents to assume that role. It is no secret.
// Choosing it, where Snowflake would make one up, keeps the trust whole when
// the integration is made again.
func (e *Env) ExternalID() string {
	digest := sha256.Sum256([]byte(e.AWS.Account + "/" + e.Stack() + "/" + string(e.Snowflake.DB)))
	return fmt.Sprintf("%s-%x", e.Stack(), digest[:8])
}

// StorageProvider is Snowflake's name for S3 in the environment's partition.
func (e *Env) StorageProvider() string {
	return map[string]string{"aws": "S3", "aws-us-gov": "S3GOV", "aws-cn": "S3CHINA"}[e.Partition()]
}

// StageURL is the stage's folder, as Snowflake spells it.
func (e *Env) StageURL() string { return e.s3URL(e.StateBucket(), StagePrefix) }

// Secret names the secret that a function signs in with. It is empty under workload identity.
func (e *Env) Secret(f Function) string {
	return strings.ReplaceAll(e.Snowflake.Auth.Secret, "{function}", string(f))
}

// Role names a function's Snowflake role, and its user. Like every object of
// the account it starts with the database, so environments can share an account.
func (e *Env) Role(f Function) sqltext.Ident {
	return e.Snowflake.DB + "_" + sqltext.Ident(strings.ToUpper(string(f)))
}

// OperatorRole names the read-only role that can also read event data.
func (e *Env) OperatorRole() sqltext.Ident { return e.Snowflake.DB + "_OPERATOR" }

// AuditorRole names the read-only role that can be handed to outsiders. It reads no event data.
func (e *Env) AuditorRole() sqltext.Ident { return e.Snowflake.DB + "_AUDITOR" }

// Integration names the storage integration.
func (e *Env) Integration() sqltext.Ident { return e.Snowflake.DB + "_S3" }

// Monitor names the resource monitor.
func (e *Env) Monitor() sqltext.Ident { return e.Snowflake.DB + "_MONITOR" }

// Warehouse names the warehouse that a function uses.
func (e *Env) Warehouse(f Function) sqltext.Ident {
	own := e.Snowflake.Warehouses
	if name := map[Function]sqltext.Ident{Archiver: own.Archiver, Checker: own.Checker, Loader: own.Loader}[f]; name != "" {
		return name
	}
	return e.Snowflake.Warehouse
}

// Warehouses lists each warehouse once, starting with the one that people use.
func (e *Env) Warehouses() []sqltext.Ident {
	names := []sqltext.Ident{e.Snowflake.Warehouse}
	for _, f := range Functions() {
		if !slices.Contains(names, e.Warehouse(f)) {
			names = append(names, e.Warehouse(f))
		}
	}
	return names
}

// Schema names one of firn's schemas, such as LOADS or QUALITY.
func (e *Env) Schema(name sqltext.Ident) sqltext.Name {
	return sqltext.Name{DB: e.Snowflake.DB, Schema: cmp.Or(e.scratch, name)}
}

// stage names a stage that setup makes. A trial uses the real one.
func (e *Env) stage(schema, name sqltext.Ident) sqltext.Name {
	return sqltext.Name{DB: e.Snowflake.DB, Schema: schema, Object: name}
}
