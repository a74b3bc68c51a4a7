// Package stack is the CloudFormation stack of one environment, with a construct for each function.
package stack

import (
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"

	"firn/shared/config"
)

// stack is one environment, and what its constructs share.
type stack struct {
	awscdk.Stack
	env      *config.Env
	packages map[config.Function]string
	// key is nil unless the user gives one.
	key   awskms.IKey
	state awss3.Bucket
	// refusals holds the reasons why the stack could not be deployed.
	refusals []error
}

// New adds an environment's stack to an app.
func New(scope constructs.Construct, env *config.Env, bundler *Bundler) (awscdk.Stack, error) {
	tags := map[string]*string{"firn:env": &env.Name}
	for name, value := range env.AWS.Tags {
		tags[name] = &value
	}
	s := &stack{env: env, packages: map[config.Function]string{}, Stack: awscdk.NewStack(scope, new(env.Stack()), &awscdk.StackProps{
		Env:         &awscdk.Environment{Account: &env.AWS.Account, Region: &env.AWS.Region},
		Description: new("firn: archives, checks and loads for the Snowflake account " + env.Snowflake.Account),
		Tags:        &tags,
	})}
	for name, value := range tags {
		awscdk.Tags_Of(s.Stack).Add(&name, value, nil)
	}
	for _, f := range config.Functions() {
		var err error
		if s.packages[f], err = bundler.bundle(env, f, *s.BundlingRequired()); err != nil {
			return nil, err
		}
	}
	if env.AWS.KMSKey != "" {
		s.key = awskms.Key_FromKeyArn(s.Stack, new("Key"), &env.AWS.KMSKey)
	}
	if boundary := env.AWS.PermissionsBoundary; boundary != "" {
		if !strings.HasPrefix(boundary, "arn:") {
			boundary = env.ARN("iam", "policy/"+boundary)
		}
		awsiam.PermissionsBoundary_Of(s.Stack).Apply(awsiam.ManagedPolicy_FromManagedPolicyArn(s.Stack, new("Boundary"), &boundary))
	}

	s.state = s.newStateBucket()
	s.newWatch([]*function{s.newArchiver(), s.newChecker(), s.newLoader()})
	s.output("LandingBucket", env.LandingBucket())
	s.output("AlertTopic", env.TopicARN())
	return s.Stack, errors.Join(s.refusals...)
}

func (s *stack) output(name, value string) {
	awscdk.NewCfnOutput(s.Stack, &name, &awscdk.CfnOutputProps{Value: &value})
}

// service is an AWS service that acts for this account, and for no other.
func (s *stack) service(name string) awsiam.IPrincipal {
	return awsiam.NewServicePrincipal(new(name+".amazonaws.com"), nil).
		WithConditions(&map[string]any{"StringEquals": map[string]any{"aws:SourceAccount": s.env.AWS.Account}})
}

// excuse records, in the form that cdk-nag reads, why one of its rules does not
// fit a resource. With findings, it excuses those and no others.
func excuse(construct constructs.Construct, rule, reason string, findings ...string) {
	suppression := map[string]any{"id": rule, "reason": reason}
	if len(findings) > 0 {
		suppression["applies_to"] = findings
	}
	resource(construct).AddMetadata(new("cdk_nag"), map[string]any{"rules_to_suppress": []any{suppression}})
}

// resource is the CloudFormation resource behind a construct.
func resource(construct constructs.Construct) awscdk.CfnResource {
	return construct.Node().DefaultChild().(awscdk.CfnResource)
}

func seconds(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }
