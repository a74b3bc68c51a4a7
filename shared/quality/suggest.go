package quality

import (
	"cmp"
	"context"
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

var (
	keyName = regexp.MustCompile(`(?i)(^|_)(ID|KEY|UUID|EMAIL|NUMBER|CODE)$`)
	// arrivalName leaves out names such as RECEIVED_AT, SYNCED_AT and UPLOADED_AT, which tell of other events than a row's arrival.
	arrivalName  = regexp.MustCompile(`(?i)(^|_)(LOAD|INGEST|INSERT)`)
	creationName = regexp.MustCompile(`(?i)CREAT`)
	plainYAML    = regexp.MustCompile(`^[A-Z_][A-Z0-9_$.]*$`)
)

// Suggest profiles the tables that fit a name or pattern. For each it writes, as an item of `checks:`, rules that
// describe the table as it is. A pattern's table that cannot be profiled gets a comment in its place.
func Suggest(ctx context.Context, run *job.Run, pattern config.TablePattern) (string, error) {
	pattern.Name = pattern.In(run.Env.Snowflake.DB, run.Env.Snowflake.Schema)
	pool := &snowflake.Pool{Connect: run.Connect}
	var visits []*visit
	err := pool.With(ctx, func(session *snowflake.Session) error {
		check := &config.Check{Table: pattern}
		sources, err := newCatalog(session).expand(ctx, check)
		for _, t := range tablesOf(check, sources) {
			visits = append(visits, &visit{table: t})
		}
		return err
	})
	if err != nil {
		return "", err
	}

	items := make([]string, len(visits))
	errs := make([]error, len(visits))
	err = eachTable(ctx, pool, visits, func(ctx context.Context, session *snowflake.Session, v *visit) {
		i := slices.Index(visits, v)
		var profiled profile
		profiled, errs[i] = readProfile(ctx, session, &v.source)
		if errs[i] == nil {
			items[i] = profiled.suggest(run.Now())
		} else {
			items[i] = "  # " + strings.Join(strings.Fields("Left out "+v.label+": "+errs[i].Error()), " ") + "\n"
		}
	})
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(errs, failsRun); i >= 0 {
		return "", errs[i]
	}
	if !slices.Contains(errs, nil) {
		return "", errs[0]
	}
	return strings.Join(items, ""), nil
}

func (p profile) suggest(now time.Time) string {
	lines := []string{"  - table: " + yamlName(p.name.Display())}
	rules := []string{"{metric: ROW_COUNT, expect: VALUE > 0, anomaly: true}"}
	recent := p.recentTimes(now)
	if i := slices.IndexFunc(recent, columnProfile.isArrival); i >= 0 {
		column := yamlName(recent[i].Name.Display())
		lines = append(lines, "    timestamp: "+column+" # should say when a row arrived")
		rules = append(rules, "{metric: FRESHNESS, column: "+column+", anomaly: true}")
	} else {
		rules = append(rules, p.freshnessRules(recent, now)...)
	}
	for _, column := range p.profiles {
		rules = append(rules, column.rules(p.count)...)
	}
	rules = append(rules, "{metric: SCHEMA_CHANGE_COUNT, expect: VALUE = 0, severity: warn}")
	return strings.Join(lines, "\n") + "\n    rules:\n      - " + strings.Join(rules, "\n      - ") + "\n"
}

// recentTimes lists the timestamps that every row has, and that reach into the last week.
func (p profile) recentTimes(now time.Time) []columnProfile {
	return slices.DeleteFunc(slices.Clone(p.profiles), func(c columnProfile) bool {
		age := now.Unix() - c.newest
		return !c.Type.IsTimestamp() || c.filled < p.count || age < -clockSkew || age > int64((7*config.Day).Seconds())
	})
}

func (c columnProfile) isArrival() bool { return arrivalName.MatchString(string(c.Name)) }

// freshnessRules are for a table that does not say when its rows arrived. Event times look the same whether they
// are loaded hourly or weekly, so nothing is learnt from them: their limit allows for a weekly load, and anomaly
// detection learns the real rhythm from the table's changes.
func (p profile) freshnessRules(recent []columnProfile, now time.Time) []string {
	if len(recent) == 0 {
		return nil
	}
	event := slices.MaxFunc(recent, func(a, b columnProfile) int { return cmp.Compare(a.newest, b.newest) })
	if i := slices.IndexFunc(recent, func(c columnProfile) bool { return creationName.MatchString(string(c.Name)) }); i >= 0 {
		event = recent[i]
	}
	days := 8 + math.Ceil(now.Sub(time.Unix(event.newest, 0)).Hours()/24)
	rules := []string{fmt.Sprintf("{metric: FRESHNESS, column: %s, expect: VALUE < %.0fd} # lower it to suit how often the table is loaded",
		yamlName(event.Name.Display()), days)}
	if p.plain {
		rules = append(rules, "{metric: FRESHNESS, anomaly: true}")
	}
	return rules
}

func (c columnProfile) rules(rows int64) []string {
	var rules []string
	add := func(metric, rest string) {
		rules = append(rules, fmt.Sprintf("{metric: %s, column: %s, %s}", metric, yamlName(c.Name.Display()), rest))
	}
	const never = "expect: VALUE = 0"
	// The limit is one and a half times today's percentage, plus one.
	nullLimit := math.Ceil(150*float64(rows-c.filled)/float64(rows) + 1)
	if c.filled == rows {
		add("NULL_COUNT", never)
	} else if nullLimit < 100 {
		add("NULL_PERCENT", fmt.Sprintf("expect: VALUE <= %.0f, severity: warn", nullLimit))
	}
	switch kind := c.Type.Kind; {
	case c.filled == 0:
	case c.isKey() && c.distinct == rows:
		add("DUPLICATE_COUNT", never)
	case c.choices != nil:
		add("ACCEPTED_VALUES", "accept: "+strconv.Quote(c.Name.String()+" IN ("+sqltext.List(c.choices, sqltext.Literal)+")")+", "+never)
	case kind == sqltext.Varchar && c.blank == 0:
		add("BLANK_COUNT", never)
	case (kind == sqltext.Number || kind == sqltext.Float) && !c.isKey() && c.negative == 0:
		add("MIN", "expect: VALUE >= 0")
	}
	return rules
}

func (c columnProfile) isKey() bool { return keyName.MatchString(string(c.Name)) }

// yamlName quotes a name that YAML would read as something else. Go's escapes are YAML's too.
func yamlName(name string) string {
	if plainYAML.MatchString(name) && name != "NULL" {
		return name
	}
	return strconv.Quote(name)
}
