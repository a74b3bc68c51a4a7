package stack

import (
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"firn/shared/config"
)

// announceExisting hears of files in existing buckets through EventBridge. A bucket's
// notifications are one document, so adding a queue to it would replace its owner's.
func (s *stack) announceExisting(f *function, drops awssqs.Queue) {
	dead := drops.DeadLetterQueue().Queue
	var rules []string
	for _, l := range s.env.Loads {
		if l.Bucket == "" {
			continue
		}
		name := s.env.Rule(&l)
		rules = append(rules, s.env.ARN("events", "rule/"+name))
		awsevents.NewCfnRule(f.Construct, new("Rule-"+name), &awsevents.CfnRuleProps{
			Name: &name, Description: new("firn: new files of the load " + l.Name), State: new("ENABLED"), EventPattern: newFiles(l),
			Targets: []any{&awsevents.CfnRule_TargetProperty{
				Id: new("drops"), Arn: drops.QueueArn(), DeadLetterConfig: &awsevents.CfnRule_DeadLetterConfigProperty{Arn: dead.QueueArn()},
			}},
		})
	}
	if len(rules) == 0 {
		return
	}
	for _, queue := range []awssqs.IQueue{drops, dead} {
		queue.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(new("events.amazonaws.com"), nil)},
			Actions:    jsii.Strings("sqs:SendMessage"), Resources: &[]*string{queue.QueueArn()},
			Conditions: &map[string]any{"ArnEquals": map[string]any{"aws:SourceArn": rules}},
		}))
	}
}

// newFiles matches the folder in each spelling, as AWS does not say whether EventBridge's keys are encoded.
func newFiles(l config.Load) map[string]any {
	detail := map[string]any{"bucket": map[string]any{"name": []string{l.Bucket}}}
	if l.Prefix != "" {
		var keys []any
		for _, prefix := range slices.Compact([]string{l.Prefix, strings.ReplaceAll(url.QueryEscape(l.Prefix), "%2F", "/")}) {
			keys = append(keys, map[string]any{"prefix": prefix})
		}
		detail["object"] = map[string]any{"key": keys}
	}
	return map[string]any{"source": []string{"aws.s3"}, "detail-type": []string{"Object Created"}, "detail": detail}
}
