package stack

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"firn/infra/policy"
	"firn/shared/config"
	"firn/shared/job"
)

const (
	// batchWindow lets files that are dropped together share a wake-up of the warehouse.
	batchWindow = 10 * time.Second
	// redelivery is what https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-configure.html advises.
	redelivery = 6*job.Timeout + batchWindow
)

func (s *stack) newLoader() *function {
	env := s.env
	polled := []string{env.ARN("sqs", env.Queue())}
	for _, stream := range env.Streams() {
		polled = append(polled, env.ARN("sqs", env.StreamQueue(stream)))
	}
	f := s.newFunction(config.Loader, functionProps{
		memoryMB: env.AWS.LoaderMemory,
		polling:  []policy.Statement{{Actions: []string{"sqs:ReceiveMessage", "sqs:DeleteMessage"}, Resources: polled}},
	})
	drops := s.newPolledQueue(f, "Drops", env.Queue(), s.newDeadLetterQueue(f, "DeadDrops", env.DeadLetterQueue()), batchWindow)
	s.landing = s.newLandingBucket(f.Construct)
	s.announce(s.landing, drops)
	s.announceExisting(f, drops)

	var longestHold time.Duration
	for _, load := range env.Loads {
		longestHold = max(longestHold, load.Every.Duration)
	}
	f.alarms = []alarm{{
		name:    "pending",
		meaning: "A dropped file has waited over an hour longer than its load's `every`. Nothing is lost while it waits.",
		metric:  s.ownMetric(f, job.MetricPendingAge),
		above:   (longestHold + time.Hour).Seconds(), period: 3 * job.Tick, periods: 1,
	}, {
		name:    "queue",
		meaning: "The loader is not reading its queue, so dropped files wait for the next sweep. Run `firn doctor`.",
		metric:  queueMetric(env.Queue(), "ApproximateAgeOfOldestMessage"),
		above:   (redelivery + 2*job.Timeout).Seconds(), period: 3 * job.Tick, periods: 1,
	}, {
		name:    "dead-letters",
		meaning: "The loader could not take note of some dropped files. Run `firn sweep`, then purge " + env.DeadLetterQueue() + ".",
		metric:  queueMetric(env.DeadLetterQueue(), "ApproximateNumberOfMessagesVisible"),
		period:  job.Tick, periods: 1,
	}}
	s.newStreams(f)
	return f
}

// announce sets the notification on the bucket itself. The CDK's own way would
// deploy a further Lambda to do it.
func (s *stack) announce(bucket awss3.Bucket, queue awssqs.Queue) {
	permission := queue.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{s.service("s3")},
		Actions:    jsii.Strings("sqs:SendMessage"), Resources: &[]*string{queue.QueueArn()},
		// By name: a reference would have the bucket and the policy wait for each other.
		Conditions: &map[string]any{"ArnEquals": map[string]any{"aws:SourceArn": s.env.ARN("s3", s.env.LandingBucket())}},
	}))
	resource(bucket).AddPropertyOverride(new("NotificationConfiguration"), map[string]any{
		"QueueConfigurations": []any{map[string]any{"Event": "s3:ObjectCreated:*", "Queue": queue.QueueArn()}},
	})
	// S3 sends a test event at once, and refuses the setting if it cannot.
	resource(bucket).Node().AddDependency(permission.PolicyDependable)
}
