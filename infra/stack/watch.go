package stack

import (
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"firn/shared/config"
)

// newWatch makes the topics, the alarms and the dashboard.
func (s *stack) newWatch(functions []*function) {
	topics := s.newTopics()
	var alarms []interfacesawscloudwatch.IAlarmRef
	var rows [][]awscloudwatch.IWidget
	for i, f := range functions {
		actions := topics
		if s.env.Alerts.SlackTakesAlarms() {
			// A function that is down cannot tell Slack so. Its neighbour can.
			actions = append(slices.Clone(topics), s.relay(functions[(i+1)%len(functions)], f))
		}
		row := []awscloudwatch.IWidget{graph(string(f.name)+": longest run", s.lambdaMetric(f, "Duration", "Maximum"))}
		for _, spec := range append(s.commonAlarms(f), f.alarms...) {
			alarm := s.newAlarm(f, spec)
			resource(alarm).AddPropertyOverride(new("AlarmActions"), actions)
			resource(alarm).AddPropertyOverride(new("OKActions"), actions)
			// By name, like everything else: an emulator that skips alarms cannot resolve a reference to one.
			alarms = append(alarms, awscloudwatch.Alarm_FromAlarmArn(alarm, new("Shown"), new(s.env.ARN("cloudwatch", "alarm:"+s.alarmName(f, spec.id())))))
			row = append(row, graph(string(f.name)+": "+spec.name, spec.metric))
		}
		rows = append(rows, row)
	}

	dashboard := awscloudwatch.NewDashboard(s.Stack, new("Dashboard"), &awscloudwatch.DashboardProps{
		DashboardName: new(s.env.Stack()), DefaultInterval: seconds(7 * config.Day),
	})
	// Tags on dashboards are too new for cfn-lint's schemas.
	resource(dashboard).AddPropertyDeletionOverride(new("Tags"))
	dashboard.AddWidgets(awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{Alarms: &alarms, Width: new(24.0), Height: new(4.0)}))
	for _, row := range rows {
		dashboard.AddWidgets(row...)
	}
}

func graph(title string, m metric) awscloudwatch.IWidget {
	lines := []awscloudwatch.IMetric{m.over(time.Hour)}
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &lines, Width: new(6.0), Height: new(5.0)})
}

// newTopics makes the stack's own, and returns the ARN of every topic that takes alarms.
func (s *stack) newTopics() (arns []*string) {
	for _, route := range s.env.Topics() {
		arn := &route.ARN
		if route.Name != "" {
			topic := s.newTopic(route)
			arn = topic.TopicArn()
			if route.Name == s.env.Topic() {
				s.alerts = topic
			}
		}
		if len(route.Owners) == 0 {
			arns = append(arns, arn)
		}
	}
	return arns
}

func (s *stack) newTopic(route config.Topic) awssns.Topic {
	id := "Topic-" + route.Severity
	if len(route.Owners) > 0 {
		id = "Topic-" + route.Name
	}
	// With no key of the user's it is not encrypted, as alarms cannot publish under AWS's.
	topic := awssns.NewTopic(s.Stack, &id, &awssns.TopicProps{TopicName: &route.Name, MasterKey: s.key, EnforceSSL: new(true)})
	// Any policy replaces the default one, which is what would have let alarms in.
	topic.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{s.service("cloudwatch")}, Actions: jsii.Strings("sns:Publish"), Resources: &[]*string{topic.TopicArn()},
	}))
	for _, email := range route.Emails {
		awssns.NewSubscription(topic, &email, &awssns.SubscriptionProps{Topic: topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: &email})
	}
	return topic
}

// relay lets the alarms of one function invoke another, and returns that one's ARN.
func (s *stack) relay(by, of *function) *string {
	by.lambda.AddPermission(new("Relay"), &awslambda.Permission{
		Principal:     awsiam.NewServicePrincipal(new("lambda.alarms.cloudwatch.amazonaws.com"), nil),
		SourceAccount: &s.env.AWS.Account,
		SourceArn:     new(s.env.ARN("cloudwatch", "alarm:"+s.alarmName(of, "*"))),
	})
	return by.lambda.FunctionArn()
}
