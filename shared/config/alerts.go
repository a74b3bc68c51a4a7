package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Alerts says where alerts go. Each also goes to the stack's own topic.
type Alerts struct {
	// Addresses to write to. Each must confirm its subscription, once.
	Email []EmailRoute `yaml:"email"`
	// SNS topics that already exist, in the environment's region.
	Topic []TopicRoute `yaml:"topic"`
	// Slack channels.
	Slack []SlackRoute `yaml:"slack"`
	// How often to repeat an alert whose cause lasts. 0 never repeats it.
	Remind Duration `yaml:"remind" jsonschema:"default=24h"`
}

// EmailRoute sends alerts to an address.
type EmailRoute struct {
	// The address.
	To string `yaml:"to" jsonschema:"required"`
	// The least severity to send.
	Severity string `yaml:"severity" jsonschema:"default=warn,enum=warn,enum=error"`
	// Send only the alerts of rules with these owners, and no alarms.
	Owners []string `yaml:"owners"`
}

// TopicRoute sends alerts to an SNS topic.
type TopicRoute struct {
	// The topic's ARN.
	ARN string `yaml:"arn" jsonschema:"required"`
	// The least severity to send.
	Severity string `yaml:"severity" jsonschema:"default=warn,enum=warn,enum=error"`
	// Send only the alerts of rules with these owners, and no alarms.
	Owners []string `yaml:"owners"`
}

// SlackRoute sends alerts to a Slack channel.
type SlackRoute struct {
	// The name or ARN of the secret, in Secrets Manager, that holds the channel's webhook URL.
	Secret string `yaml:"secret" jsonschema:"required"`
	// The least severity to send.
	Severity string `yaml:"severity" jsonschema:"default=warn,enum=warn,enum=error"`
	// Send only the alerts of rules with these owners, and no alarms.
	Owners []string `yaml:"owners"`
}

func (*EmailRoute) shorthandKey() string { return "to" }
func (*TopicRoute) shorthandKey() string { return "arn" }
func (*SlackRoute) shorthandKey() string { return "secret" }

// Topic is an SNS topic that alerts are published to.
type Topic struct {
	TopicRoute
	// Name is set if the stack makes the topic, and Emails are then the addresses that it subscribes.
	Name   string
	Emails []string
}

// Topics lists every topic that alerts are published to: the stack's own, then the user's.
//
// Addresses that want only errors share a topic, and one that wants only some owners
// has a topic to itself. A subscription filter would not do: it would also drop CloudWatch's
// alarms, which carry no attribute to filter on, and one message holds several alerts.
func (e *Env) Topics() []Topic {
	topics := []Topic{{Name: e.Topic(), TopicRoute: TopicRoute{ARN: e.TopicARN(), Severity: "warn"}}}
	for _, email := range e.Alerts.Email {
		name := e.topicOf(email)
		i := slices.IndexFunc(topics, func(topic Topic) bool { return topic.Name == name })
		if i < 0 {
			i = len(topics)
			route := TopicRoute{ARN: e.ARN("sns", name), Severity: email.Severity, Owners: email.Owners}
			topics = append(topics, Topic{Name: name, TopicRoute: route})
		}
		topics[i].Emails = append(topics[i].Emails, email.To)
	}
	for _, route := range e.Alerts.Topic {
		topics = append(topics, Topic{TopicRoute: route})
	}
	return topics
}

func (e *Env) topicOf(email EmailRoute) string {
	switch {
	case len(email.Owners) > 0:
		hash := sha256.Sum256([]byte(email.To))
		return e.Resource(fmt.Sprintf("alerts-%X", hash[:4]))
	case email.Severity == "error":
		return e.ErrorTopic()
	default:
		return e.Topic()
	}
}

// SlackTakesAlarms reports whether any Slack channel is for everybody's alerts.
func (a Alerts) SlackTakesAlarms() bool {
	return slices.ContainsFunc(a.Slack, func(route SlackRoute) bool { return len(route.Owners) == 0 })
}

// An alarm takes five actions: the stack's two topics, the relay to Slack, and these. Topics with owners get no alarms.
const maxTopics = 2

var (
	emailAddress = newForm(`[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+`, "one e-mail address; for several, write a list")
	topicARN     = newForm(`arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+`, "a standard topic's ARN")
)

func (e resolver) resolveAlerts(at place) {
	seen := map[string]bool{}
	once := func(at place, destination string) {
		if seen[destination] {
			at.mistake("is listed twice")
		}
		seen[destination] = true
	}
	for i, route := range e.Alerts.Email {
		emailAddress.check(at.key("email").item(i), route.To)
		once(at.key("email").item(i), route.To)
		e.checkOwners(at.key("email").item(i), route.Owners)
	}
	for i, route := range e.Alerts.Slack {
		checkSecretName(at.key("slack").item(i), route.Secret)
		once(at.key("slack").item(i), route.Secret)
		e.checkOwners(at.key("slack").item(i), route.Owners)
	}
	alarmed := 0
	for i, route := range e.Alerts.Topic {
		here := at.key("topic").item(i)
		topicARN.check(here, route.ARN)
		once(here, route.ARN)
		e.checkOwners(here, route.Owners)
		if len(route.Owners) == 0 {
			alarmed++
		}
		if len(route.Owners) == 0 && alarmed == maxTopics+1 {
			here.mistake("at most %d topics are allowed, besides those with owners", maxTopics)
		}
		if e.Name != Local && topicARN.fits(route.ARN) && strings.Split(route.ARN, ":")[3] != e.AWS.Region {
			here.mistake("the topic must be in %s, for CloudWatch's alarms to reach it", e.AWS.Region)
		}
	}
	if e.Name == Local {
		// A trial on somebody's machine must not page anybody.
		e.Alerts = Alerts{Remind: e.Alerts.Remind}
	}
}

// checkOwners refuses a mistyped owner, whose route would stay silent. An environment without checks may share the routes of one with.
func (e resolver) checkOwners(route place, owners []string) {
	known := e.owners()
	for i, owner := range owners {
		at := route.key("owners").item(i)
		switch {
		case len(e.Checks) == 0 || slices.Contains(known, owner):
		case len(known) == 0:
			at.mistake("no check has an owner: add owner: %s to the checks that are theirs", owner)
		default:
			at.mistake("no check or rule has the owner %s; %s", owner, suggest(owner, known))
		}
	}
}
