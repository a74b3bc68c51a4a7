package stack

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
)

// alarm fires when its metric is above a value for some periods in a row.
type alarm struct {
	// name ends the alarm's own, and heads its entry in docs/runbook.md.
	name string
	// of tells apart the alarms of one name.
	of      string
	meaning string
	metric  metric
	above   float64
	period  time.Duration
	periods int
	// missing says what a period with no figure means. By default it means that all is well.
	missing awscloudwatch.TreatMissingData
}

func (a alarm) id() string { return strings.TrimSuffix(a.name+"-"+a.of, "-") }

type metric struct{ namespace, name, dimension, of, statistic string }

func (s *stack) ownMetric(f *function, name string) metric {
	return metric{alert.Namespace, name, alert.Dimension, s.env.FunctionName(f.name), "Maximum"}
}

func (s *stack) lambdaMetric(f *function, name, statistic string) metric {
	return metric{"AWS/Lambda", name, "FunctionName", s.env.FunctionName(f.name), statistic}
}

func queueMetric(queue, name string) metric {
	return metric{"AWS/SQS", name, "QueueName", queue, "Maximum"}
}

func (m metric) over(period time.Duration) awscloudwatch.IMetric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: &m.namespace, MetricName: &m.name, DimensionsMap: &map[string]*string{m.dimension: &m.of},
		Statistic: &m.statistic, Period: seconds(period),
	})
}

// commonAlarms catch what a function cannot say for itself. One failure is none
// of their business: the next tick retries it, and the job alerts if it lasts.
func (s *stack) commonAlarms(f *function) []alarm {
	return []alarm{{
		name:    "overdue",
		meaning: fmt.Sprintf("The %s has not succeeded on time, or is not being invoked at all. Run `firn status`, then `firn doctor`.", f.name),
		metric:  s.ownMetric(f, job.MetricOverdue),
		above:   job.Grace.Seconds(), period: 2 * job.Tick, periods: 3, missing: awscloudwatch.TreatMissingData_BREACHING,
	}, {
		// A run that is killed does not fire it, since the ticks that meet its lease succeed. "failures" counts those runs.
		name:    "errors",
		meaning: fmt.Sprintf("Invocations of the %s have ended in errors for a quarter of an hour. Read its log, %s.", f.name, logGroup(s.env, f.name)),
		metric:  s.lambdaMetric(f, "Errors", "Sum"),
		period:  job.Tick, periods: 3,
	}, {
		name: "failures",
		meaning: fmt.Sprintf("A job of the %s has failed, run out of time or memory, or been unable to send its alerts, %d times in a row. "+
			"Run `firn status`, then `firn doctor --send-alert`.", f.name, job.Patience),
		metric: s.ownMetric(f, job.MetricFailures),
		above:  job.Patience - 1, period: 3 * job.Tick, periods: 1, missing: awscloudwatch.TreatMissingData_IGNORE,
	}, {
		name:    "paused",
		meaning: fmt.Sprintf("The %s has been paused for over a day. Run `firn resume %s` when it may go on.", f.name, f.name),
		metric:  s.ownMetric(f, job.MetricPaused),
		above:   config.Day.Seconds(), period: 3 * job.Tick, periods: 1,
	}}
}

func (s *stack) newAlarm(f *function, a alarm) awscloudwatch.Alarm {
	missing := cmp.Or(a.missing, awscloudwatch.TreatMissingData_NOT_BREACHING)
	return awscloudwatch.NewAlarm(f.Construct, new("Alarm-"+a.id()), &awscloudwatch.AlarmProps{
		AlarmName:        new(s.alarmName(f, a.id())),
		AlarmDescription: new(fmt.Sprintf("%s Give commands --env %s. See docs/runbook.md#%s.", a.meaning, s.env.Name, a.name)),
		Metric:           a.metric.over(a.period), Threshold: &a.above, ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_THRESHOLD,
		EvaluationPeriods: new(float64(a.periods)), TreatMissingData: missing,
	})
}

func (s *stack) alarmName(f *function, name string) string {
	return s.env.FunctionName(f.name) + "-" + name
}
