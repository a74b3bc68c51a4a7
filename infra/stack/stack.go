// Package stack is the CloudFormation stack of one environment, as a construct for any Go CDK app.
// ReadConfig reads the environments, and New adds one to the app. infra/example shows both.
package stack

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

// Resources is an environment's stack, and those of its parts that another stack may want to use.
type Resources struct {
	Stack awscdk.Stack
	// LandingBucket is where producers drop files.
	LandingBucket awss3.IBucket
	// EvidenceBucket holds the sealed copy of the archive. Grant only reading.
	EvidenceBucket awss3.IBucket
	// AlertTopic receives every alert and alarm.
	AlertTopic awssns.ITopic
}

// stack is one environment, and what its constructs share.
type stack struct {
	awscdk.Stack
	env *config.Env
	// packages is the folder in which the functions' packages are laid out.
	packages string
	// key is nil unless the user gives one.
	key awskms.IKey

	state, landing, evidence awss3.Bucket
	alerts                   awssns.Topic
	// refusals holds the reasons why the stack could not be deployed.
	refusals []error
}

// ReadConfig reads a firn.yaml, and checks it as `firn validate` does.
func ReadConfig(path string) (*config.File, error) { return config.Read(path, catalogue.Views()) }

// New adds an environment's stack to an app or a stage. Its name and its logical ids are the same in
// any app, so one app can take over the stack that another deployed.
func New(scope constructs.Construct, env *config.Env, code Code) (*Resources, error) {
	if env.Name == config.Local {
		return nil, errors.New("the environment local runs on this machine and is never deployed: name another")
	}
	packages, err := os.MkdirTemp("", "firn-packages-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(packages) // the CDK copies each package as its function is made

	s := &stack{Stack: newEmptyStack(scope, env), env: env, packages: packages}
	if err := s.writePackages(code); err != nil {
		return nil, err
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
	s.evidence = s.newEvidenceBucket()
	archiver, checker, loader := s.newArchiver(), s.newChecker(), s.newLoader()
	s.newSnowflakeRole(loader)
	s.newWatch([]*function{archiver, checker, loader})
	s.output("LandingBucket", env.LandingBucket())
	s.output("EvidenceBucket", env.EvidenceBucket())
	s.output("AlertTopic", env.TopicARN())
	if err := errors.Join(s.refusals...); err != nil {
		return nil, err
	}
	return &Resources{Stack: s.Stack, LandingBucket: s.landing, EvidenceBucket: s.evidence, AlertTopic: s.alerts}, nil
}

func newEmptyStack(scope constructs.Construct, env *config.Env) awscdk.Stack {
	tags := map[string]*string{"firn:env": &env.Name}
	for name, value := range env.AWS.Tags {
		tags[name] = &value
	}
	empty := awscdk.NewStack(scope, new(env.Stack()), &awscdk.StackProps{
		StackName:   new(env.Stack()),
		Env:         &awscdk.Environment{Account: &env.AWS.Account, Region: &env.AWS.Region},
		Description: new("firn: archives, checks and loads for the Snowflake account " + env.Snowflake.Account),
		Tags:        &tags,
	})
	// The stack depends on these feature flags, so they must not be left to the app's cdk.json.
	empty.Node().SetContext(new("@aws-cdk/core:enablePartitionLiterals"), true)
	empty.Node().SetContext(new("@aws-cdk/aws-lambda:useCdkManagedLogGroup"), false) // it would take the name of firn's own
	for name, value := range tags {
		awscdk.Tags_Of(empty).Add(&name, value, nil)
	}
	return empty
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
