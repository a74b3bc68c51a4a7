package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/quality"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// checks holds each rule's latest result and its history.
type checks struct {
	Part    `json:"-"`
	Rules   []*rule  `json:"rules"`
	Windows []window `json:"windows"`
	// Retired counts the rules that were measured in the period and are no longer configured.
	Retired int `json:"-"`
}

type rule struct {
	Table    string         `json:"table"`
	Name     string         `json:"name"`
	Where    string         `json:"where,omitempty"`
	Owner    string         `json:"owner,omitempty"`
	Status   quality.Status `json:"status"`
	Verdict  State          `json:"verdict"`
	Value    string         `json:"value"`
	Unit     string         `json:"unit"`
	Expected string         `json:"expected"`
	Measured string         `json:"measured"`
	Message  string         `json:"message,omitempty"`
	Query    string         `json:"query,omitempty"`

	// Runs, Failures and Errors count the measurements of the whole period.
	Runs     int64 `json:"runs"`
	Failures int64 `json:"failures"`
	Errors   int64 `json:"errors"`
	// Growth is set if the plots show how much the value grew, since that is what was judged.
	Growth bool `json:"growth,omitempty"`
	// Plots has one for each window.
	Plots []plot `json:"plots"`

	// id tells a rule's groups apart, and metric is the name without the group.
	id, metric string
	group      quality.Group
}

// Anchor is the id of the rule's row.
func (r *rule) Anchor() string { return anchor("rule", r.id) }

// unitOf returns what follows a metric's values.
func unitOf(metric string) string {
	switch {
	case metric == "FRESHNESS" || metric == "SOURCE_TARGET_LAG":
		return " seconds"
	case metric == "TABLE_SIZE_BYTES":
		return " bytes"
	case strings.HasSuffix(metric, "_PERCENT"):
		return "%"
	default:
		return ""
	}
}

func (p *checks) read(ctx context.Context, s Source) error {
	if len(s.Env.Checks) == 0 {
		return nil
	}
	source := s.Env.Schema("QUALITY").With("LATEST")
	// Every column is read, because the view lacks some until the checker first runs after an upgrade.
	rules, err := snowflake.Collect(ctx, s.Session, ruleIn, sqltext.Fill(`SELECT * FROM {latest}`, sqltext.Parts{"latest": source}))
	if p.absent(s, source, err) {
		return nil
	} else if err != nil {
		return err
	}
	slices.SortFunc(rules, func(a, b *rule) int {
		return cmp.Or(cmp.Compare(b.Verdict, a.Verdict), strings.Compare(a.Table, b.Table),
			strings.Compare(a.Name, b.Name), strings.Compare(a.id, b.id))
	})
	p.Rules = rules
	p.judge(s.Env)
	p.couldNotRead("the history of the checks", p.readHistory(ctx, s))
	return nil
}

func ruleIn(row snowflake.Row) *rule {
	r := &rule{
		Table:  row.Text("TABLE_NAME"),
		metric: ruleName(row.Text("METRIC"), row.Text("COLUMN_NAME")), Where: row.Text("ROW_FILTER"),
		Status: quality.Status(row.Text("STATUS")), Value: figure(numberIn(row, "VALUE")), Expected: row.Text("EXPECTATION"),
		Measured: minute(row.Time("MEASURED_AT")), Message: row.Text("MESSAGE"), Query: row.Text("QUERY"), Plots: []plot{},
	}
	r.Unit = unitOf(row.Text("METRIC"))
	if !row.Null("VALUE") {
		r.Value += r.Unit
	}
	r.Name = r.metric
	if row.Has("OWNER") {
		r.Owner = row.Text("OWNER")
		r.group = quality.Group(row.Text("GROUP_VALUES"))
	}
	if r.group != "" {
		r.Name += " for " + r.group.Display()
	}
	r.id = historyID(row.Text("RULE_ID"), r.group)
	switch {
	case r.Status == quality.Pass:
		r.Verdict = OK
	case r.Status == quality.Learning:
		r.Verdict = Unknown
	case r.Status == quality.Fail && row.Text("SEVERITY") == "warn":
		r.Verdict = Warning
	default:
		r.Verdict = Attention
	}
	if !row.Null("OBSERVED") {
		usual := figure(numberIn(row, "EXPECTED_LOW").rounded(4)) + " to " + figure(numberIn(row, "EXPECTED_HIGH").rounded(4)) + r.Unit
		if row.Float("OBSERVED") != row.Float("VALUE") {
			usual = "growth of " + usual
		}
		r.Expected = strings.TrimPrefix(r.Expected+", and "+usual, ", and ")
	}
	return r
}

func historyID(rule string, group quality.Group) string { return rule + group.Display() }

// place names the rule's table, and its owner.
func (r *rule) place() string {
	if r.Owner == "" {
		return r.Table
	}
	return r.Table + " (owner: " + r.Owner + ")"
}

func ruleName(metric, columns string) string {
	result := quality.Result{Metric: metric}
	if columns != "" {
		result.Column = &columns
	}
	return result.Rule()
}

func (p *checks) judge(env *config.Env) {
	const mostTold = 5
	var untold, learning []string
	passing := 0
	tables := map[string]bool{}
	worstUntold := Unused
	for _, r := range p.Rules {
		tables[r.Table] = true
		switch {
		case r.Verdict == OK:
			passing++
		case r.Verdict == Unknown:
			learning = append(learning, r.Name+" on "+r.Table)
		case len(p.Findings) == mostTold:
			untold = append(untold, r.Table)
			worstUntold = max(worstUntold, r.Verdict)
		case r.Status == quality.Fail:
			p.found(r.Verdict, r.Anchor(), "%s fails on %s: %s", r.Name, r.place(), r.Message)
		default:
			p.found(r.Verdict, r.Anchor(), "%s has no verdict on %s: %s", r.Name, r.place(), r.Message)
		}
	}
	if untold != nil {
		p.found(worstUntold, "rules", "%s more did not pass, on %s", figure(len(untold)), some(slices.Compact(untold)))
	}
	if learning != nil {
		p.lacks("anomaly detection is still learning for %s", some(learning))
	}
	if names := p.unmeasured(env); names != nil {
		p.lacks("no result is on record for %s", some(names))
	}
	p.Summary = fmt.Sprintf("%s of %s pass, on %s", figure(passing), counted(len(p.Rules), "rule"), counted(len(tables), "table"))
}

// unmeasured lists the configured rules that have no result, and so would otherwise not show at all.
func (p *checks) unmeasured(env *config.Env) (names []string) {
	tables := map[string][]sqltext.Name{}
	measured := map[[2]string]bool{}
	for _, r := range p.Rules {
		measured[[2]string{r.Table, r.metric}] = true
		if table, err := sqltext.ParseName(r.Table); err == nil {
			tables[r.metric] = append(tables[r.metric], table)
		}
	}
	for i := range env.Checks {
		check := &env.Checks[i]
		for _, configured := range check.Rules {
			name := ruleName(configured.Metric.Display(), sqltext.List(configured.Columns, sqltext.Ident.Display))
			if label := check.Table.Display(); !measured[[2]string{label, name}] && !slices.ContainsFunc(tables[name], check.Covers) {
				names = append(names, name+" on "+label)
			}
		}
	}
	return names
}
