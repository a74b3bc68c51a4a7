package stack

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"firn/shared/config"
	"firn/shared/job"
)

// streamWindow is the least that lets Lambda take more than ten messages at once.
const streamWindow = time.Second

func (s *stack) newQueue(f *function, id, name string, props awssqs.QueueProps) awssqs.Queue {
	props.QueueName, props.EnforceSSL, props.Encryption = &name, new(true), awssqs.QueueEncryption_SQS_MANAGED
	if s.key != nil {
		props.Encryption, props.EncryptionMasterKey = awssqs.QueueEncryption_KMS, s.key
	}
	return awssqs.NewQueue(f.Construct, &id, &props)
}

// newDeadLetterQueue keeps a message for longer than its source does, since a dead letter keeps the age that it had.
func (s *stack) newDeadLetterQueue(f *function, id, name string) awssqs.Queue {
	return s.newQueue(f, id, name, awssqs.QueueProps{RetentionPeriod: seconds(14 * config.Day)})
}

// newPolledQueue makes a queue whose messages Lambda hands to the function, gathered for up to a window.
func (s *stack) newPolledQueue(f *function, id, name string, dead awssqs.Queue, window time.Duration) awssqs.Queue {
	queue := s.newQueue(f, id, name, awssqs.QueueProps{
		RetentionPeriod:   seconds(7 * config.Day),
		VisibilityTimeout: seconds(redelivery),
		DeadLetterQueue:   &awssqs.DeadLetterQueue{Queue: dead, MaxReceiveCount: new(5.0)},
	})
	awslambda.NewEventSourceMapping(f.Construct, new("Poll"+id), &awslambda.EventSourceMappingProps{
		Target: f.lambda, EventSourceArn: queue.QueueArn(), ReportBatchItemFailures: new(true),
		BatchSize: new(1000.0), MaxBatchingWindow: seconds(window),
		MaxConcurrency: new(2.0), // the least there is; a load has one writer anyway
	})
	return queue
}

// newStreams gives each load in stream mode its queue. A message is the only copy of its events, so the queues stay
// when their stream is renamed or removed. Their policies go, so a writer in another account is refused rather than ignored.
func (s *stack) newStreams(f *function) {
	env := s.env
	if len(env.Streams()) == 0 {
		return
	}
	dead := s.newDeadLetterQueue(f, "DeadEvents", env.DeadEventQueue())
	dead.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN)
	f.alarms = append(f.alarms, alarm{
		name:    "dead-events",
		meaning: "The loader could not take note of some streamed events. Move them back from " + env.DeadEventQueue() + " within a week, and never purge it.",
		metric:  queueMetric(env.DeadEventQueue(), "ApproximateNumberOfMessagesVisible"),
		period:  job.Tick, periods: 1,
	})
	for _, stream := range env.Streams() {
		name := env.StreamQueue(stream)
		queue := s.newPolledQueue(f, "Events-"+stream.Name, name, dead, streamWindow)
		queue.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN)
		if len(stream.Writers) > 0 {
			statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
				Actions: jsii.Strings("sqs:SendMessage", "sqs:GetQueueUrl"), Resources: &[]*string{queue.QueueArn()},
			})
			for _, writer := range stream.Writers {
				statement.AddArnPrincipal(&writer)
			}
			queue.AddToResourcePolicy(statement)
		}
		f.alarms = append(f.alarms, alarm{
			name: "stream", of: stream.Name,
			meaning: "The loader is not reading " + name + ", which drops an event after 7 days. Run `firn doctor`.",
			metric:  queueMetric(name, "ApproximateAgeOfOldestMessage"),
			above:   (redelivery + 2*job.Timeout).Seconds(), period: 3 * job.Tick, periods: 1,
		})
	}
}
