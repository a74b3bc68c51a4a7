package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// AWS says where an environment is deployed.
type AWS struct {
	// The 12-digit account id.
	Account string `yaml:"account"`
	// The region, such as us-east-1.
	Region string `yaml:"region"`
	// What every resource's name starts with. Changing it makes new, empty buckets.
	Prefix string `yaml:"prefix" jsonschema:"default=firn"`
	// Tags for every resource, besides firn:env.
	Tags map[string]string `yaml:"tags"`
	// How long to keep logs: one of the periods that CloudWatch offers.
	LogRetention Duration `yaml:"log_retention" jsonschema:"default=90d"`
	// How long after its upload a loaded file leaves the landing bucket. By default, never.
	ExpireLanding Duration `yaml:"expire_landing"`
	// The loader's memory in MB. It gets one core for each 1,769.
	LoaderMemory int `yaml:"loader_memory" jsonschema:"default=3008"`
	// The ARN of a KMS key for the buckets, queues, topics and logs. By default AWS's own keys are used.
	KMSKey string `yaml:"kms_key"`
	// The name or ARN of a policy that bounds every IAM role.
	PermissionsBoundary string `yaml:"permissions_boundary"`
	// Runs the functions in a VPC.
	VPC *VPC `yaml:"vpc"`
}

// VPC places the functions in subnets that can reach Snowflake and AWS's services.
type VPC struct {
	// The ids of private subnets.
	Subnets []string `yaml:"subnets" jsonschema:"required"`
	// The ids of security groups that allow outbound HTTPS.
	SecurityGroups []string `yaml:"security_groups" jsonschema:"required"`
}

// form is a shape that a value must have, and how to describe it.
type form struct {
	pattern func() *regexp.Regexp
	what    string
}

// newForm compiles only a pattern that is used, since every cold start would pay for them all.
func newForm(pattern, what string) form {
	return form{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }), what}
}

func (f form) fits(value string) bool { return f.pattern().MatchString(value) }

// check passes a value that was not given.
func (f form) check(at place, value string) {
	if value != "" && !f.fits(value) {
		at.mistake("%q is not %s", value, f.what)
	}
}

func (f form) checkEach(at place, values []string) {
	for i, value := range values {
		f.check(at.item(i), value)
	}
}

var (
	awsAccount    = newForm(`\d{12}`, "a 12-digit account id")
	awsRegion     = newForm(`[a-z]{2,4}(-[a-z]+)+-\d+`, "a region, such as us-east-1")
	awsPrefix     = newForm(`[a-z][a-z0-9-]*`, "lower-case letters, digits and hyphens, starting with a letter")
	kmsKey        = newForm(`arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+`, "a key's ARN (an alias will not do), such as arn:aws:kms:us-east-1:111122223333:key/…")
	iamPolicy     = newForm(`(arn:[a-z-]+:iam::\w+:policy/)?[\w+=,.@/-]+`, "a policy's name or ARN")
	subnet        = newForm(`subnet-[0-9a-f]+`, "a subnet's id")
	securityGroup = newForm(`sg-[0-9a-f]+`, "a security group's id")

	logRetentionDays = []time.Duration{1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}
)

const maxBucketName = 63

func (e resolver) resolveAWS(at place) {
	a := &e.AWS
	awsAccount.check(at.key("account"), a.Account)
	awsRegion.check(at.key("region"), a.Region)
	awsPrefix.check(at.key("prefix"), a.Prefix)
	kmsKey.check(at.key("kms_key"), a.KMSKey)
	iamPolicy.check(at.key("permissions_boundary"), a.PermissionsBoundary)
	if a.VPC != nil {
		a.VPC.check(at.key("vpc"))
	}
	a.resolveRetention(at)
	if a.LoaderMemory < 512 || a.LoaderMemory > 10240 {
		at.key("loader_memory").mistake("must be from 512 to 10240")
	}
	for name := range a.Tags {
		if strings.HasPrefix(strings.ToLower(name), "aws:") {
			at.key("tags").key(name).mistake("AWS keeps tags that start with aws: for itself")
		}
	}

	if e.Name == Local {
		a.Account, a.Region = "000000000000", "us-east-1"
		return
	}
	if a.Account == "" {
		at.key("account").mistake("is required in a deployed environment")
	}
	if a.Region == "" {
		at.key("region").mistake("is required in a deployed environment")
	} else if a.KMSKey != "" && !strings.Contains(a.KMSKey, ":kms:"+a.Region+":") {
		at.key("kms_key").mistake("the key must be in %s", a.Region)
	}
	if over := len(e.LandingBucket()) - maxBucketName; over > 0 {
		at.key("prefix").mistake("the bucket name %s is too long: shorten the prefix or the environment's name by %d", e.LandingBucket(), over)
	}
}

func (v *VPC) check(at place) {
	subnet.checkEach(at.key("subnets"), v.Subnets)
	securityGroup.checkEach(at.key("security_groups"), v.SecurityGroups)
	if len(v.Subnets) == 0 {
		at.key("subnets").mistake("needs at least one subnet")
	}
	if len(v.SecurityGroups) == 0 {
		at.key("security_groups").mistake("needs at least one security group")
	}
}

func (a *AWS) resolveRetention(at place) {
	if a.LogRetention.Duration == 366*Day { // 1y; CloudWatch's other years are rounded up as ours are
		a.LogRetention.Duration = 365 * Day
	}
	nearest, _ := slices.BinarySearch(logRetentionDays, a.LogRetention.Duration/Day)
	if days := logRetentionDays[min(nearest, len(logRetentionDays)-1)]; days*Day != a.LogRetention.Duration {
		at.key("log_retention").mistake("CloudWatch does not offer %s: try %dd", a.LogRetention, days)
	}
	if a.ExpireLanding.Duration%Day != 0 {
		at.key("expire_landing").mistake("S3 counts in whole days: write one such as 30d")
	}
}
