package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"
	"github.com/aws/constructs-go/constructs/v10"

	"firn/infra/policy"
	"firn/shared/config"
	"firn/shared/job"
)

// function is the construct of one job: its Lambda, role, logs and schedule.
type function struct {
	constructs.Construct
	name   config.Function
	lambda awslambda.Function
	// alarms holds those of the job itself, beyond every function's.
	alarms []alarm
}

type functionProps struct {
	memoryMB int
	// polling is what Lambda itself does in the function's name.
	polling []policy.Statement
}

func (s *stack) newFunction(name config.Function, props functionProps) *function {
	env, fullName := s.env, s.env.FunctionName(name)
	f := &function{name: name, Construct: constructs.NewConstruct(s.Stack, new(strings.ToUpper(string(name[:1]))+string(name[1:])))}

	logs := awslogs.NewCfnLogGroup(f.Construct, new("Logs"), &awslogs.CfnLogGroupProps{
		LogGroupName: new(logGroup(env, name)), RetentionInDays: new(float64(env.AWS.LogRetention.Duration / config.Day)),
	})
	if s.key != nil {
		logs.SetKmsKeyId(s.key.KeyArn())
	}
	statements := slices.Concat(policy.Function(env, name), props.polling, runtimeStatements(env, name))
	role := s.newRole(f.Construct, "Role", fullName, awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil), statements)
	excuseWildcards(role, statements)

	f.lambda = awslambda.NewFunction(f.Construct, new("Function"), &awslambda.FunctionProps{
		FunctionName: &fullName, Role: role.WithoutPolicyUpdates(nil),
		Runtime: awslambda.Runtime_PROVIDED_AL2023(), Architecture: awslambda.Architecture_ARM_64(),
		Code: awslambda.Code_FromAsset(new(s.packageOf(name)), nil), Handler: new("bootstrap"),
		Environment: &map[string]*string{config.EnvVariable: &env.Name},
		Timeout:     seconds(job.Timeout), MemorySize: new(float64(props.memoryMB)),
		// The least there is, and free. No function writes to disk.
		EphemeralStorageSize: awscdk.Size_Mebibytes(new(512.0)),
		// The next tick is the retry.
		RetryAttempts: new(0.0), MaxEventAge: seconds(job.Tick),
	})
	resource(f.lambda).AddResourceDependency(logs, nil)
	resource(f.lambda).AddResourceDependency(resource(s.state), nil)
	if vpc := env.AWS.VPC; vpc != nil {
		// By id, since the CDK's own VPC type would look the network up.
		resource(f.lambda).AddPropertyOverride(new("VpcConfig"), map[string]any{"SubnetIds": vpc.Subnets, "SecurityGroupIds": vpc.SecurityGroups})
	}
	s.newTick(f)
	return f
}

func logGroup(env *config.Env, name config.Function) string {
	return "/aws/lambda/" + env.FunctionName(name)
}

// runtimeStatements stands in for AWS's managed policies, which cover every log group.
func runtimeStatements(env *config.Env, name config.Function) []policy.Statement {
	statements := []policy.Statement{{
		Actions:   []string{"logs:CreateLogStream", "logs:PutLogEvents"},
		Resources: []string{env.ARN("logs", "log-group:"+logGroup(env, name)+":*")},
	}}
	if env.AWS.VPC != nil {
		statements = append(statements, policy.Statement{
			Actions: []string{
				"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
				"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
			},
			Resources: []string{"*"},
		})
	}
	return statements
}

func excuseWildcards(role awsiam.Role, statements []policy.Statement) {
	reason := "Object keys and log streams are named at run time, so each wildcard ends a prefix that this role works in."
	var findings []string
	for _, statement := range statements {
		for _, arn := range statement.Resources {
			if arn == "*" {
				reason += " Lambda requires its network interface actions on all resources."
			}
			if strings.HasSuffix(arn, "*") {
				findings = append(findings, "Resource::"+arn)
			}
		}
	}
	excuse(role, "AwsSolutions-IAM5", reason, findings...)
}

// newTick fires by the clock, not at a rate from the moment of deployment, so
// that jobs which are due together wake the warehouse together.
func (s *stack) newTick(f *function) {
	name := s.env.FunctionName(f.name)
	role := s.newRole(f.Construct, "TickRole", name+"-tick", s.service("scheduler"), []policy.Statement{
		{Actions: []string{"lambda:InvokeFunction"}, Resources: []string{s.env.ARN("lambda", "function:"+name)}},
	})
	awsscheduler.NewCfnSchedule(f.Construct, new("Tick"), &awsscheduler.CfnScheduleProps{
		Name:               &name,
		ScheduleExpression: new(fmt.Sprintf("cron(0/%.0f * * * ? *)", job.Tick.Minutes())),
		FlexibleTimeWindow: &awsscheduler.CfnSchedule_FlexibleTimeWindowProperty{Mode: new("OFF")},
		Target: &awsscheduler.CfnSchedule_TargetProperty{
			Arn: f.lambda.FunctionArn(), RoleArn: role.RoleArn(), Input: new(fmt.Sprintf(`{"action":%q}`, job.ActionTick)),
			RetryPolicy: &awsscheduler.CfnSchedule_RetryPolicyProperty{MaximumEventAgeInSeconds: new(job.Tick.Seconds()), MaximumRetryAttempts: new(2.0)},
		},
	})
}
