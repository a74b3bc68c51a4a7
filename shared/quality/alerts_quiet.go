package quality

import (
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// isQuiet reports whether a problem's alerts wait. A check's quiet windows hold for all of its tables' problems.
// It needs only the file, since a tick that has nothing to run does not connect.
func isQuiet(env *config.Env, key string, now time.Time) bool {
	rest, isChecks := strings.CutPrefix(key, alertPrefix)
	subject, label, _ := strings.Cut(rest, "/")
	if !isChecks {
		return false
	}
	if subject == overflowSubject {
		return isOverflowQuiet(env, key, now)
	}
	name, _ := sqltext.ParseName(label) // a pattern that matches nothing is no name
	var rules []*rule
	for i := range env.Checks {
		check := &env.Checks[i]
		if check.Table.Display() == label {
			name = check.Table.Name
		} else if !check.Covers(name) {
			continue
		}
		if check.IsQuiet(now) {
			return true
		}
		rules = appendRules(rules, check, name, label)
	}
	return slices.ContainsFunc(rules, func(r *rule) bool {
		return r.check.Mutes(r.Rule, now) && (key == r.problemKey() || key == r.noticeKey() || key == r.unusedKey())
	})
}

func isOverflowQuiet(env *config.Env, key string, now time.Time) bool {
	for i := range env.Checks {
		check := &env.Checks[i]
		for j := range check.Rules {
			r := &check.Rules[j]
			quiet := check.IsQuiet(now) || check.Mutes(r, now)
			if quiet && (key == overflowKey(r, check, alert.Warn) || key == overflowKey(r, check, alert.Error)) {
				return true
			}
		}
	}
	return false
}
