package dbt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A threshold is a condition on the number of failures, such as "> 10", and the severity of a rule that meets it.
type threshold struct {
	condition string
	severity  string // empty for an error, which is firn's default
}

// thresholds lists a test's error_if and warn_if. dbt ignores the first under severity warn, and the second
// wherever the first is met.
func thresholds(s settings) []threshold {
	failing := threshold{condition: cmp.Or(s.ErrorIf, "!= 0")}
	warning := threshold{condition: cmp.Or(s.WarnIf, "!= 0"), severity: "warn"}
	switch {
	case strings.EqualFold(s.Severity, "warn"):
		return []threshold{warning}
	case failing.isAnyFailure() || failing.expectation() == warning.expectation():
		return []threshold{failing}
	default:
		return []threshold{failing, warning}
	}
}

func (t threshold) isAnyFailure() bool {
	return slices.Contains([]string{"!=0", "<>0", ">0", ">=1"}, squeeze(t.condition))
}

var (
	comparison = regexp.MustCompile(`^([<>=!]+)(-?[\d.]+)$`)
	opposites  = map[string]string{"!=": "=", "<>": "=", "=": "!=", ">": "<=", ">=": "<", "<": ">=", "<=": ">"}
)

// expectation holds when the condition does not.
func (t threshold) expectation() string {
	if match := comparison.FindStringSubmatch(squeeze(t.condition)); match != nil && opposites[match[1]] != "" {
		return "VALUE " + opposites[match[1]] + " " + match[2]
	}
	return "NOT (VALUE " + t.condition + ")"
}
