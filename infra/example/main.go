// Command example is a CDK app of your own that deploys firn, beside a queue and a role that use it.
// Copy it into a module that requires firn, as docs/deployment.md describes.
package main

import (
	"log"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssnssubscriptions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/stack"
)

func main() {
	err := synth(awscdk.NewApp(nil))
	jsii.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func synth(app awscdk.App) error {
	file, err := stack.ReadConfig("firn.yaml")
	if err != nil {
		return err
	}
	env, err := file.Env("prod")
	if err != nil {
		return err
	}
	firn, err := stack.New(app, env, stack.FromSource())
	if err != nil {
		return err
	}

	platform := awscdk.NewStack(app, new("platform"), &awscdk.StackProps{
		Env: &awscdk.Environment{Account: firn.Stack.Account(), Region: firn.Stack.Region()},
	})
	collector := awsiam.NewRole(platform, new("Collector"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(new("ecs-tasks.amazonaws.com"), nil),
	})
	firn.LandingBucket.GrantPut(collector, "web/*")
	tickets := awssqs.NewQueue(platform, new("Tickets"), nil)
	firn.AlertTopic.AddSubscription(awssnssubscriptions.NewSqsSubscription(tickets, nil))

	app.Synth(nil)
	return nil
}
