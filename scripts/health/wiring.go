package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	schedulertypes "github.com/aws/aws-sdk-go-v2/service/scheduler/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// Wiring examines what starts the functions and what hears them. It is done
// with a person's credentials, since no function has any other use for the right.
func Wiring(ctx context.Context, env *config.Env, cloud aws.Config) (findings []job.Finding) {
	// A plain deploy leaves alone what was changed by hand.
	restore := job.Redeploy(env) + " --revert-drift"
	findings = existingBuckets(ctx, env, cloud, restore)
	for _, f := range config.Functions() {
		findings = append(findings, job.Tried("schedule "+env.FunctionName(f), schedule(ctx, cloud, env.FunctionName(f)), "enable it, or run `%s`", restore))
	}
	for _, stream := range env.Streams() {
		queue := env.StreamQueue(stream)
		findings = append(findings, job.Tried(queue+" to loader", poller(ctx, env, cloud, queue), "enable the loader's trigger, or run `%s`", restore))
	}
	findings = append(findings, retainedQueues(ctx, env, cloud)...)
	return append(findings,
		job.Tried("landing bucket to queue", notification(ctx, env, cloud), "%s", restore),
		job.Tried("queue to loader", poller(ctx, env, cloud, env.Queue()), "enable the loader's trigger, or run `%s`", restore),
		listeners(ctx, env, cloud))
}

func schedule(ctx context.Context, cloud aws.Config, name string) error {
	found, err := scheduler.NewFromConfig(cloud).GetSchedule(ctx, &scheduler.GetScheduleInput{Name: &name})
	if err == nil && found.State != schedulertypes.ScheduleStateEnabled {
		return errors.New("it is disabled")
	}
	return err
}

func notification(ctx context.Context, env *config.Env, cloud aws.Config) error {
	landing := store.New(cloud, env.LandingBucket())
	found, err := landing.Client.GetBucketNotificationConfiguration(ctx, &s3.GetBucketNotificationConfigurationInput{Bucket: &landing.Bucket})
	if err == nil && !slices.ContainsFunc(found.QueueConfigurations, func(c s3types.QueueConfiguration) bool {
		return aws.ToString(c.QueueArn) == env.ARN("sqs", env.Queue())
	}) {
		return errors.New("the bucket does not announce its files to " + env.Queue())
	}
	return err
}

func poller(ctx context.Context, env *config.Env, cloud aws.Config, queue string) error {
	found, err := lambda.NewFromConfig(cloud).ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{
		FunctionName: new(env.FunctionName(config.Loader)), EventSourceArn: new(env.ARN("sqs", queue)),
	})
	if err == nil && !slices.ContainsFunc(found.EventSourceMappings, func(m lambdatypes.EventSourceMappingConfiguration) bool {
		return aws.ToString(m.State) == "Enabled"
	}) {
		return errors.New("the loader has no enabled event source mapping for " + queue)
	}
	return err
}

// listeners finds the setting that most often turns trouble into silence: an
// address that never confirmed.
func listeners(ctx context.Context, env *config.Env, cloud aws.Config) job.Finding {
	const link = "somebody hears alarms"
	confirmed := map[string]bool{}
	heard := false // by somebody who takes alarms, which a route with owners does not
	for _, topic := range env.Topics() {
		takesAlarms := len(topic.Owners) == 0
		if topic.Name == "" {
			heard = heard || takesAlarms
			continue
		}
		pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(cloud), &sns.ListSubscriptionsByTopicInput{TopicArn: &topic.ARN})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return job.Tried(link, err, "%s", job.Redeploy(env))
			}
			for _, subscription := range page.Subscriptions {
				// Otherwise it reads PendingConfirmation, or Deleted.
				if arn.IsARN(aws.ToString(subscription.SubscriptionArn)) {
					confirmed[aws.ToString(subscription.Endpoint)] = true
					heard = heard || takesAlarms
				}
			}
		}
	}
	for _, email := range env.Alerts.Email {
		if !confirmed[email.To] {
			return job.Tried(link, fmt.Errorf("%s has no confirmed subscription", email.To),
				"follow the link in the message from AWS Notifications; if it has lapsed, subscribe the address again in the SNS console")
		}
	}
	switch {
	case heard:
		return job.Tried(link, nil, "")
	case env.Alerts.SlackTakesAlarms():
		return job.Finding{Link: link, Status: job.LinkWarn, Detail: "Slack is reached through the functions, so nobody would hear if all three stopped", Fix: "add alerts.email or alerts.topic"}
	default:
		return job.Tried(link, errors.New("alerts go nowhere"),
			"add alerts.email, alerts.topic or alerts.slack, without owners, then run `%s`", job.Redeploy(env))
	}
}
