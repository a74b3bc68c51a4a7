// Package policy says what each IAM role may do. It is plain data, free of the
// CDK, so that the sandbox can hold every scenario to it.
package policy

import (
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// Statement allows actions on resources.
type Statement struct {
	Actions, Resources []string
	// Conditions is IAM's: operator, then key, then value.
	Conditions map[string]any
}

// Function lists what a function's own code calls.
func Function(env *config.Env, f config.Function) []Statement {
	state := env.ARN("s3", env.StateBucket())
	statements := []Statement{
		// Without it, reading a record that does not exist yet is forbidden rather than not found.
		allow([]string{state}, "s3:ListBucket"),
		allow([]string{state + "/" + job.PauseKey(f)}, "s3:GetObject"),
		allow([]string{state + "/" + job.RecordPrefix + string(f) + "*", state + "/" + store.LeasePrefix + string(f) + "*"}, "s3:GetObject", "s3:PutObject"),
		allow(topics(env), "sns:Publish"),
	}
	if secrets := secrets(env, f); len(secrets) > 0 {
		statements = append(statements, allow(secrets, "secretsmanager:GetSecretValue"))
	}
	if f == config.Loader {
		statements = append(statements, loader(env)...)
	}
	if f == config.Archiver {
		statements = append(statements, sealer(env)...)
	}
	return append(statements, key(env, "kms:Decrypt", "kms:GenerateDataKey")...)
}

func loader(env *config.Env) []Statement {
	state := env.ARN("s3", env.StateBucket())
	var queues []string
	for _, queue := range env.Queues() {
		queues = append(queues, env.ARN("sqs", queue))
	}
	statements := []Statement{allow(queues, "sqs:GetQueueUrl", "sqs:GetQueueAttributes")}
	if len(env.Loads) == 0 {
		return statements
	}
	statements = append(statements, loaderReads(env)...)
	if env.Google == nil {
		statements = append(statements, allow([]string{state + "/" + config.StagePrefix + "*"}, "s3:PutObject", "s3:DeleteObject"))
	}
	return append(statements,
		allow([]string{state + "/loads/*"}, "s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
	)
}

// StageReader lists what Snowflake needs to COPY from the stages, and to unload what is to be sealed.
func StageReader(env *config.Env) []Statement {
	state := env.ARN("s3", env.StateBucket())
	return slices.Concat([]Statement{
		allow([]string{state + "/" + config.StagePrefix + "*"}, "s3:GetObject", "s3:GetObjectVersion"),
		allow([]string{state}, "s3:GetBucketLocation"),
		listing(state, config.StagePrefix+"*"),
	}, directReads(env), unloader(env), key(env, "kms:Decrypt"))
}

// Characters that would be wildcards or variables in a policy.
var (
	escape   = strings.NewReplacer("*", "${*}", "?", "${?}", "$", "${$}")
	unescape = strings.NewReplacer("${*}", "*", "${?}", "?", "${$}", "$")
)

// Folder is the ARN of all of a load's files.
func Folder(env *config.Env, load config.Load) string {
	return env.ARN("s3", env.BucketOf(&load)) + "/" + escape.Replace(load.Prefix) + "*"
}

func allow(resources []string, actions ...string) Statement {
	return Statement{Actions: actions, Resources: resources}
}

// listing allows a bucket to be listed under one prefix, or any of several.
func listing[P string | []string](bucket string, prefix P) Statement {
	return Statement{
		Actions: []string{"s3:ListBucket"}, Resources: []string{bucket},
		Conditions: map[string]any{"StringLike": map[string]any{"s3:prefix": prefix}},
	}
}

func topics(env *config.Env) (arns []string) {
	for _, topic := range env.Topics() {
		arns = append(arns, topic.ARN)
	}
	return arns
}

// secrets allows for the six characters that Secrets Manager adds to a name.
func secrets(env *config.Env, f config.Function) (arns []string) {
	names := []string{env.Secret(f)}
	for _, channel := range env.Alerts.Slack {
		names = append(names, channel.Secret)
	}
	if f == config.Loader && env.Google != nil && len(env.Loads) > 0 {
		names = append(names, env.Google.KeySecret)
	}
	for _, name := range names {
		if strings.HasPrefix(name, "arn:") {
			arns = append(arns, name, name+"-??????")
		} else if name != "" {
			arns = append(arns, env.ARN("secretsmanager", "secret:"+name+"-??????"))
		}
	}
	return arns
}

func key(env *config.Env, actions ...string) []Statement {
	if env.AWS.KMSKey == "" {
		return nil
	}
	return []Statement{allow([]string{env.AWS.KMSKey}, actions...)}
}

// Allows reports whether the statement covers a call, conditions aside. A secret
// may be named without its last six characters, as callers name it.
func (s Statement) Allows(action, resource string) bool {
	return slices.Contains(s.Actions, action) && slices.ContainsFunc(s.Resources, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return pattern == resource || pattern == resource+"-??????" || open && strings.HasPrefix(resource, unescape.Replace(prefix))
	})
}
