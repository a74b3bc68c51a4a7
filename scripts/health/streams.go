package health

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"firn/shared/config"
	"firn/shared/job"
)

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
		return job.Tried(link, fmt.Errorf("nothing reads its messages (%s), and SQS will drop them as they expire", count),
			"load them, as docs/stream.md describes under \"Renaming or removing a stream\"")
	}
	return job.Finding{
		Link: link, Status: job.LinkWarn, Detail: "it shows no message, and nothing reads it",
		Fix: "once no producer sends to it: aws sqs delete-queue --queue-url " + url,
	}
}
