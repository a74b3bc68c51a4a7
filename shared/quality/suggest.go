package quality

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const (
	// A text column is a set of choices when it has at most maxChoices short values, each seen choiceRepeats times on average.
	maxChoices, maxChoiceLength, choiceRepeats = 10, 40, 10
)

var (
	keyName      = regexp.MustCompile(`(?i)(^|_)(ID|KEY|UUID|EMAIL|NUMBER|CODE)$`)
	arrivalName  = regexp.MustCompile(`(?i)LOAD|INGEST|INSERT|RECEIV|SYNC`)
	creationName = regexp.MustCompile(`(?i)CREAT`)
	plainYAML    = regexp.MustCompile(`^[A-Z_][A-Z0-9_$.]*$`)
)

// profile is what one scan tells of a column.
type profile struct {
	sqltext.Column
	filled, distinct, blank, negative, longest, newest float64
}

// Suggest profiles a table and writes, as an item of `checks:`, rules that describe it as it is.
func Suggest(ctx context.Context, run *job.Run, name sqltext.Name) (string, error) {
	session, err := run.Connect(ctx)
	if err != nil {
		return "", err
	}
	table := source{name: name.In(run.Env.Snowflake.DB, run.Env.Snowflake.Schema)}
	if table.describe(ctx, session); table.err != nil {
		return "", table.err
	}
	rows, profiles, err := table.profile(ctx, session)
	if err != nil {
		return "", err
	}
	if rows == 0 {
		return "", errors.New(table.name.Display() + " is empty, so there is nothing to learn rules from")
	}

	lines := []string{"  - table: " + yamlName(table.name.Display())}
	rules := []string{"metric: ROW_COUNT, expect: VALUE > 0, anomaly: true"}
	if arrival, ok := arrivalColumn(profiles, rows, run.Now()); ok {
		lines = append(lines, "    timestamp: "+arrival+" # should say when a row arrived")
		rules = append(rules, "metric: FRESHNESS, column: "+arrival+", anomaly: true")
	}
	for _, p := range profiles {
		more, err := table.suggestFor(ctx, session, p, rows)
		if err != nil {
			return "", err
		}
		rules = append(rules, more...)
	}
	rules = append(rules, "metric: SCHEMA_CHANGE_COUNT, expect: VALUE = 0, severity: warn")
	return strings.Join(lines, "\n") + "\n    rules:\n      - {" + strings.Join(rules, "}\n      - {") + "}\n", nil
}

func (s *source) profile(ctx context.Context, session *snowflake.Session) (rows float64, profiles []profile, err error) {
	all := s.whole()
	var probes []probe
	var targets []*float64
	want := func(into *float64, p []probe) { probes, targets = append(probes, p...), append(targets, into) }
	want(&rows, all.probe("COUNT(*)"))
	profiles = make([]profile, len(s.columns))
	for i, column := range s.columns {
		p, c := &profiles[i], column.Name.String()
		p.Column = column
		want(&p.filled, all.probe(all.count(c+" IS NOT NULL")))
		switch kind := column.Type.Kind; {
		case kind == sqltext.Varchar:
			want(&p.distinct, all.probe("COUNT(DISTINCT "+c+")"))
			want(&p.blank, all.probe(all.count("TRIM("+c+") = ''")))
			want(&p.longest, all.probe("MAX(LENGTH("+c+"))"))
		case kind == sqltext.Number || kind == sqltext.Float:
			want(&p.distinct, all.probe("COUNT(DISTINCT "+c+")"))
			want(&p.negative, all.probe(all.count(c+" < 0")))
		case slices.Contains(timeKinds, kind):
			want(&p.newest, all.newest(c))
		}
	}
	answers := map[string]answer{}
	ask(ctx, session, probes, answers)
	for i, p := range probes {
		if err := answers[p.key()].err; err != nil {
			return 0, nil, err
		}
		*targets[i] = float64(whole(answers[p.key()].value))
	}
	return rows, profiles, nil
}

// arrivalColumn picks among the timestamps that reach into the last week. It prefers a name that speaks of
// loading, then of creation, then the newest values. A date would teach an hourly check that rows arrive at midnight.
func arrivalColumn(profiles []profile, rows float64, now time.Time) (string, bool) {
	candidates := slices.DeleteFunc(slices.Clone(profiles), func(p profile) bool {
		age := float64(now.Unix()) - p.newest
		return p.Type.Kind == sqltext.Date || p.filled < rows || age < -clockSkew || age > (7*config.Day).Seconds()
	})
	for _, name := range []*regexp.Regexp{arrivalName, creationName} {
		if i := slices.IndexFunc(candidates, func(p profile) bool { return name.MatchString(string(p.Name)) }); i >= 0 {
			return yamlName(candidates[i].Name.Display()), true
		}
	}
	if len(candidates) == 0 {
		return "", false
	}
	return yamlName(slices.MaxFunc(candidates, func(a, b profile) int { return cmp.Compare(a.newest, b.newest) }).Name.Display()), true
}

func (s *source) suggestFor(ctx context.Context, session *snowflake.Session, p profile, rows float64) (rules []string, err error) {
	add := func(metric, rest string) {
		rules = append(rules, fmt.Sprintf("metric: %s, column: %s, %s", metric, yamlName(p.Name.Display()), rest))
	}
	const never = "expect: VALUE = 0"
	if limit := math.Ceil(150*(1-p.filled/rows) + 1); p.filled == rows {
		add("NULL_COUNT", never)
	} else if limit < 100 {
		add("NULL_PERCENT", fmt.Sprintf("expect: VALUE <= %.0f, severity: warn", limit))
	}
	isKey, kind := keyName.MatchString(string(p.Name)), p.Type.Kind
	switch {
	case p.filled == 0:
	case isKey && p.distinct == rows:
		add("DUPLICATE_COUNT", never)
	case kind == sqltext.Varchar && p.distinct <= maxChoices && p.longest <= maxChoiceLength && p.filled >= choiceRepeats*p.distinct:
		choices, err := snowflake.Collect(ctx, session, func(row snowflake.Row) string { return sqltext.Literal(row.Text("CHOICE")) },
			s.whole().where(p.Name.String()+" IS NOT NULL").query("DISTINCT "+p.Name.String()+" AS CHOICE")+" ORDER BY 1")
		if err != nil {
			return nil, err
		}
		add("ACCEPTED_VALUES", "accept: "+strconv.Quote(p.Name.String()+" IN ("+strings.Join(choices, ", ")+")")+", "+never)
	case kind == sqltext.Varchar && p.blank == 0:
		add("BLANK_COUNT", never)
	case (kind == sqltext.Number || kind == sqltext.Float) && !isKey && p.negative == 0:
		add("MIN", "expect: VALUE >= 0")
	}
	return rules, nil
}

// yamlName quotes a name that YAML would read as something else. Go's escapes are YAML's too.
func yamlName(name string) string {
	if plainYAML.MatchString(name) && name != "NULL" {
		return name
	}
	return strconv.Quote(name)
}
