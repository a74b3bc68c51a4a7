package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"firn/shared/config"
)

// Sender delivers the alerts of one environment.
type Sender struct {
	env           string
	topics, slack []route
}

type route struct {
	name   string
	least  Severity
	owners []string
	// heard is false for the stack's own topic when no address is subscribed to it.
	heard bool
	send  func(context.Context, digest) error
}

func (r route) takes(alert Alert) bool {
	severeEnough := r.least == Warn || alert.Severity != Warn
	return severeEnough && (r.isGeneral() || slices.Contains(r.owners, alert.Owner))
}

// isGeneral reports whether the route is for everybody's alerts.
func (r route) isGeneral() bool { return len(r.owners) == 0 }

// NewSender makes a Sender.
func NewSender(env *config.Env, cloud aws.Config) *Sender {
	s := &Sender{env: env.Name}
	client := sns.NewFromConfig(cloud)
	for _, topic := range env.Topics() {
		s.topics = append(s.topics, route{
			name: topic.ARN, least: Severity(topic.Severity), owners: topic.Owners, heard: topic.Name == "" || len(topic.Emails) > 0,
			send: func(ctx context.Context, d digest) error { return publish(ctx, client, topic.ARN, d) },
		})
	}
	for _, channel := range env.Alerts.Slack {
		s.slack = append(s.slack, route{
			name: "Slack (secret " + channel.Secret + ")", least: Severity(channel.Severity), owners: channel.Owners, heard: true,
			send: func(ctx context.Context, d digest) error { return post(ctx, cloud, channel.Secret, d) },
		})
	}
	return s
}

// Send delivers a run's alerts together, so that 500 failing checks are not 500
// e-mails. After an error the caller sends them all again.
//
// A broken route is no error if another can say so and carry its alerts.
// Otherwise the routes that work would get the same message on every tick.
func (s *Sender) Send(ctx context.Context, alerts []Alert) error {
	var working, broken []route
	var failures error
	for _, r := range slices.Concat(s.topics, s.slack) {
		if err := s.deliver(ctx, r, keep(alerts, r.takes)); err != nil {
			broken = append(broken, r)
			failures = errors.Join(failures, err)
		} else if r.heard {
			working = append(working, r)
		}
	}
	if failures == nil {
		return nil
	}
	notice := Alert{
		Severity: Error, Title: "Alerts are not reaching " + broken[0].name, Detail: failures.Error(),
		Action: fmt.Sprintf("Mend it, then try it with `firn doctor --env %s --send-alert`.", s.env),
	}
	// An owner's route carries other people's alerts only as a last resort.
	if slices.ContainsFunc(working, route.isGeneral) {
		working = slices.DeleteFunc(working, func(r route) bool { return !r.isGeneral() })
	}
	told := false
	for _, r := range working {
		missed := keep(alerts, func(alert Alert) bool {
			return !r.takes(alert) && slices.ContainsFunc(broken, func(b route) bool { return b.takes(alert) })
		})
		told = s.deliver(ctx, r, append(missed, notice)) == nil || told
	}
	if told {
		return nil
	}
	return failures
}

// Relay passes on to Slack what has reached the topics some other way.
func (s *Sender) Relay(ctx context.Context, alert Alert) (err error) {
	for _, r := range s.slack {
		err = errors.Join(err, s.deliver(ctx, r, keep([]Alert{alert}, r.takes)))
	}
	return err
}

// Try sends an alert along every route, and returns each one's outcome by its name.
func (s *Sender) Try(ctx context.Context, alert Alert) map[string]error {
	outcomes := map[string]error{}
	for _, r := range slices.Concat(s.topics, s.slack) {
		outcomes[r.name] = s.deliver(ctx, r, []Alert{alert})
	}
	return outcomes
}

func (s *Sender) deliver(ctx context.Context, r route, alerts []Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	if err := r.send(ctx, newDigest(s.env, alerts)); err != nil {
		return fmt.Errorf("send to %s: %w", r.name, err)
	}
	return nil
}

func keep(alerts []Alert, wanted func(Alert) bool) []Alert {
	return slices.DeleteFunc(slices.Clone(alerts), func(alert Alert) bool { return !wanted(alert) })
}
