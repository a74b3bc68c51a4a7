// Package alert tells people what broke and what to do about it.
package alert

import (
	"strings"
)

// Severity decides where an alert goes.
type Severity string

// The severities.
const (
	Warn  Severity = "warn"
	Error Severity = "error"
)

// Alert is one thing that a person should know. It holds no secret, and no value from a
// table other than those that a check is told to group by.
type Alert struct {
	Severity Severity `json:"severity"`
	// Title says in one line what broke.
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Action says what to do.
	Action string `json:"action,omitempty"`
	// Owner is who answers for it, if anybody is named. A route may take only some owners.
	Owner string `json:"owner,omitempty"`
	// Count is how many problems it stands for, if it sums up several.
	Count int `json:"count,omitempty"`
	// Resolved marks the news that what Title describes is over.
	Resolved bool `json:"resolved,omitempty"`
}

func (a Alert) headline() string {
	label := strings.ToUpper(string(a.Severity))
	if a.Resolved {
		label = "RESOLVED"
	}
	title := a.Title
	if a.Owner != "" {
		title += " (owner: " + a.Owner + ")"
	}
	return label + ": " + strings.Join(strings.Fields(title), " ")
}

func (a Alert) urgency() int {
	switch {
	case a.Resolved:
		return 0
	case a.Severity == Warn:
		return 1
	default:
		return 2
	}
}
