package alert

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
)

// SNS takes 256 KB, attributes included.
const topicLimit = 250_000

func publish(ctx context.Context, client *sns.Client, topic string, d digest) error {
	severity := Warn
	if slices.ContainsFunc(d.alerts, func(alert Alert) bool { return alert.Severity != Warn }) {
		severity = Error
	}
	_, err := client.Publish(ctx, &sns.PublishInput{
		TopicArn: &topic, Subject: new(d.subject()), Message: new(d.body(topicLimit)),
		MessageAttributes: map[string]types.MessageAttributeValue{
			"severity": {DataType: new("String"), StringValue: new(string(severity))},
		},
	})
	return err
}
