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

// maxNamed is the most groups or rules that one alert names.
const maxNamed = 10

// title names the rule and its table, and ends with what became of it.
func (r *rule) title(ending string) string {
	title := r.label + ": " + r.newResult("").Rule()
	if len(r.GroupBy) > 0 {
		title += " by " + sqltext.List(r.GroupBy, sqltext.Ident.Display)
	}
	if r.Where != "" {
		title += " where " + string(r.Where)
	}
	return title + " " + ending
}

// ruleAlert covers all of a rule's results that did not pass. Groups that are new to it come first.
func ruleAlert(o *outcome, env *config.Env) alert.Alert {
	var fresh, known []Result
	for _, r := range o.results {
		switch {
		case !r.IsProblem():
		case o.before.Groups[r.Group].Failing:
			known = append(known, r)
		default:
			fresh = append(fresh, r)
		}
	}
	problems := slices.Concat(fresh, known)

	a := alert.Alert{
		Severity: o.severity(), Owner: o.Owner,
		Title:  o.title("cannot be checked"),
		Detail: problems[0].Message,
		Action: fmt.Sprintf("Mend the table or the rule, then run `firn check --env %s`.", env.Name),
	}
	if i := slices.IndexFunc(problems, func(r Result) bool { return r.Status == Fail }); i >= 0 {
		a.Title = o.title("fails")
		a.Action = "To look into it: " + problems[i].Query
	}
	if problems[0].Group != "" {
		a.Detail = fmt.Sprintf("Groups that do not pass: %d of %d.\n%s", len(problems), len(o.results), listGroups(problems))
	}
	if recovered := o.recovered(); len(recovered) > 0 {
		a.Detail += "\nNo longer failing: " + strings.Join(shorten(recovered), "; ") + "."
	}
	return a
}

func stoppedAlert(o *outcome) alert.Alert {
	return alert.Alert{
		Severity: alert.Warn, Owner: o.Owner,
		Title:  o.title("has groups that stopped arriving"),
		Detail: listGroups(o.stopped),
		Action: fmt.Sprintf("If that is expected, do nothing: a group is forgotten after %s without rows.", config.Duration{Duration: forgetGroupAfter}),
	}
}

func uncheckedAlert(o *outcome) alert.Alert {
	since := o.before.lastScan().UTC().Format(time.RFC3339)
	return alert.Alert{
		Severity: alert.Error, Owner: o.Owner,
		Title:  o.title("has left rows unchecked"),
		Detail: "Measuring all the rows that arrived since " + since + " took too long. The rule goes back to its own window.",
		Action: "To check those rows, run the rule once with a window that reaches back to then, on a larger warehouse.",
	}
}

func listGroups(results []Result) string {
	lines := make([]string, len(results))
	for i, r := range results {
		lines[i] = r.Group.Display() + ": " + r.Message
	}
	return strings.Join(shorten(lines), "\n")
}

func shorten(items []string) []string {
	if len(items) <= maxNamed {
		return items
	}
	return append(items[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(items)-maxNamed))
}
