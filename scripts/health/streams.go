package health

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/inbox"
	"firn/shared/store"
)

const bringBack = "bring the stream back to load them: see docs/stream.md#renaming-or-removing-a-stream"

// retainedQueues finds the queues of streams that have left the configuration. They outlive
// the stack so that their events survive, but nothing reads them and no alarm watches them.
func retainedQueues(ctx context.Context, env *config.Env, cloud aws.Config) (findings []job.Finding) {
	client := sqs.NewFromConfig(cloud)
	for _, prefix := range []string{env.StreamQueue(&config.Load{}), env.DeadEventQueue()} {
		listed, err := client.ListQueues(ctx, &sqs.ListQueuesInput{QueueNamePrefix: &prefix})
		if err != nil {
			return append(findings, job.Finding{
				Link: "queues of former streams", Status: job.LinkWarn,
				Detail: "could not look for any: " + err.Error(), Fix: "ask for sqs:ListQueues",
			})
		}
		for _, url := range listed.QueueUrls {
			if !slices.Contains(env.Queues(), path.Base(url)) {
				findings = append(findings, retainedQueue(ctx, client, url))
				findings = append(findings, strandedEvents(ctx, env, cloud, path.Base(url))...)
			}
		}
	}
	return findings
}

func retainedQueue(ctx context.Context, client *sqs.Client, url string) job.Finding {
	const waiting = types.QueueAttributeNameApproximateNumberOfMessages
	link := "queue " + path.Base(url) + " of a former stream"
	queue, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{waiting},
	})
	if err != nil {
		return job.Tried(link, err, "ask for sqs:GetQueueAttributes")
	}
	if count := queue.Attributes[string(waiting)]; count != "0" {
		return job.Tried(link, fmt.Errorf("nothing reads its messages (%s), and SQS will drop them as they expire", count), bringBack)
	}
	return job.Finding{
		Link: link, Status: job.LinkWarn, Detail: "it shows no message, and nothing reads it",
		Fix: "once no producer sends to it: aws sqs delete-queue --queue-url " + url,
	}
}

// strandedEvents finds the events that the loader took from a former stream's queue and had not yet loaded.
func strandedEvents(ctx context.Context, env *config.Env, cloud aws.Config, queue string) []job.Finding {
	name, isStream := strings.CutPrefix(queue, env.StreamQueue(&config.Load{}))
	if !isStream || slices.ContainsFunc(env.Loads, func(l config.Load) bool { return l.Name == name }) {
		return nil // a load that only changed its mode goes on with them
	}
	link := "pending events of the former stream " + name
	count, _, err := inbox.Inbox{State: store.New(cloud, env.StateBucket()), Load: &config.Load{Name: name}}.Pending(ctx)
	switch {
	case err != nil:
		return []job.Finding{job.Tried(link, err, "ask for the rights that `firn status` needs")}
	case count > 0:
		return []job.Finding{job.Tried(link, fmt.Errorf("the state bucket holds messages (%d) that no load takes", count), bringBack)}
	default:
		return nil
	}
}
