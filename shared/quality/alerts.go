package quality

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// A rule's problem is kept under check/RULE/TABLE.
const alertPrefix = "check/"

func alertKey(t *table, r *rule) string { return alertPrefix + r.id + "/" + t.label }

func leftoverKey(t *table) string { return alertPrefix + "leftover/" + t.label }

func (p *pass) noteAlerts(t *table) {
	if t.leftover == nil {
		p.record.Resolve(leftoverKey(t))
	} else if !failsRun(t.leftover) {
		p.record.Raise(leftoverKey(t), alert.Alert{
			Severity: alert.Warn,
			Title:    t.label + ": a DMF that no rule wants could not be removed, and is still billed",
			Detail:   t.leftover.Error(),
			Action:   fmt.Sprintf("Run the statements of `firn dmf plan --env %s` as the table's owner.", p.run.Env.Name),
		})
	}
	for _, r := range t.rules {
		switch {
		case r.result == nil || failsRun(r.err):
		case r.result.Status == Fail:
			p.record.Raise(alertKey(t, r), alert.Alert{
				Severity: alert.Severity(r.Severity),
				Title:    title(r.result, "fails"),
				Detail:   strings.TrimSpace(r.result.Message + "\n" + t.explain),
				Action:   "To look into it: " + r.result.Query,
			})
		case r.result.Status == Error:
			p.record.Raise(alertKey(t, r), alert.Alert{
				Severity: alert.Error,
				Title:    title(r.result, "cannot be checked"),
				Detail:   r.result.Message,
				Action:   fmt.Sprintf("Mend the table or the rule, then run `firn check --env %s`.", p.run.Env.Name),
			})
		default:
			p.record.Resolve(alertKey(t, r))
		}
	}
}

func title(r *Result, outcome string) string {
	if r.Where != "" {
		outcome = "where " + r.Where + " " + outcome
	}
	return fmt.Sprintf("%s: %s %s", r.Table, r.Rule(), outcome)
}

// forgetAlerts drops the problems of rules and tables that are no longer checked.
func (p *pass) forgetAlerts(tables []*table) {
	live := map[string]bool{}
	for _, t := range tables {
		live[leftoverKey(t)] = true
		for _, r := range t.rules {
			live[alertKey(t, r)] = true
		}
	}
	p.record.Forget(alertPrefix, func(key string) bool { return live[key] })
}

func isQuiet(env *config.Env, key string, now time.Time) bool {
	rest, isRule := strings.CutPrefix(key, alertPrefix)
	_, label, _ := strings.Cut(rest, "/")
	name, _ := sqltext.ParseName(label) // a pattern that matches nothing is no name
	return isRule && slices.ContainsFunc(env.Checks, func(c config.Check) bool {
		return c.IsQuiet(now) && (c.Covers(name) || c.Table.Display() == label)
	})
}
