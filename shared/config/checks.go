package config

import (
	"cmp"
	"slices"
	"time"

	"firn/shared/sqltext"
)

// The engines that can run a check.
const (
	EngineSQL    = "sql"
	EngineNative = "native"
)

// Quality is what the checks share.
type Quality struct {
	// A role that can read the checked tables. The checker's own role is granted it.
	Role sqltext.Ident `yaml:"role"`
	// The engine of checks that name none.
	Engine string `yaml:"engine" jsonschema:"default=sql,enum=sql,enum=native"`
	// The schedule of checks that name none.
	Schedule CheckSchedule `yaml:"schedule" jsonschema:"default=0 * * * * UTC"`
	// When to hold back the alerts of every check.
	Quiet []QuietWindow `yaml:"quiet"`
}

// Check is the rules for one table, or for each that matches a pattern.
type Check struct {
	// The table or view. A * in the schema or table stands for any text.
	Table TablePattern `yaml:"table" jsonschema:"required"`
	// Tables that the pattern should leave out.
	Exclude []TablePattern `yaml:"exclude"`
	// sql measures on firn's warehouse. native attaches Snowflake's own DMFs, and needs Enterprise Edition.
	Engine string `yaml:"engine" jsonschema:"enum=sql,enum=native"`
	// When to check. Hourly by default.
	Schedule CheckSchedule `yaml:"schedule"`
	// The column that says when a row arrived. Windows go by it, and ROW_COUNT learns the table's past from it.
	Timestamp sqltext.Ident `yaml:"timestamp"`
	// A condition on the rows that every rule looks at.
	Where SQL `yaml:"where"`
	// Look only at rows this recent. Rules on volume and freshness still see the whole table.
	Window Duration `yaml:"window"`
	// When to hold back the table's alerts, such as SAT-SUN or 22:00-06:00.
	Quiet []QuietWindow `yaml:"quiet"`
	// The team or person that answers for the table. Alerts and the report name it, and alerts can be routed by it.
	Owner string `yaml:"owner" json:",omitempty"`
	// What to measure, and what to expect.
	Rules []Rule `yaml:"rules" jsonschema:"required"`
}

// Covers reports whether the check applies to a table.
func (c *Check) Covers(table sqltext.Name) bool {
	return c.Table.Match(table) && !slices.ContainsFunc(c.Exclude, func(p TablePattern) bool { return p.Match(table) })
}

// IsQuiet reports whether the check's alerts are held back at a moment.
func (c *Check) IsQuiet(at time.Time) bool {
	return c.anyContains(c.Quiet, at)
}

// Mutes reports whether one of the check's rules is in a quiet window of its own.
func (c *Check) Mutes(rule *Rule, at time.Time) bool {
	return c.anyContains(rule.Quiet, at)
}

func (c *Check) anyContains(windows []QuietWindow, at time.Time) bool {
	return slices.ContainsFunc(windows, func(w QuietWindow) bool { return w.contains(at, c.Schedule.Zone()) })
}

// owners lists the owners of all rules, each once.
func (e resolver) owners() []string {
	var owners []string
	for _, check := range e.Checks {
		for _, rule := range check.Rules {
			if rule.Owner != "" {
				owners = append(owners, rule.Owner)
			}
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// UsesNativeEngine reports whether any check attaches Snowflake's own DMFs.
func (e *Env) UsesNativeEngine() bool {
	return slices.ContainsFunc(e.Checks, func(c Check) bool { return c.Engine == EngineNative })
}

func (e resolver) resolveChecks(root place) {
	for i := range e.Checks {
		check, at := &e.Checks[i], root.key("checks").item(i)
		check.Table.Name = check.Table.In(e.Snowflake.DB, e.Snowflake.Schema)
		check.Engine = cmp.Or(check.Engine, e.Quality.Engine)
		check.Quiet = slices.Concat(check.Quiet, e.Quality.Quiet)
		if check.Schedule.IsZero() {
			check.Schedule = e.Quality.Schedule
		}
		if len(check.Rules) == 0 {
			at.key("rules").mistake("is empty: add a rule such as {metric: ROW_COUNT, expect: VALUE > 0}")
		}
		if check.Window.Duration > 0 && check.Timestamp == "" {
			at.key("window").mistake("needs timestamp: name the column that says when a row arrived")
		}
		for j := range check.Rules {
			check.Rules[j].resolve(check, at.key("rules").item(j))
		}
		if check.Engine == EngineNative {
			check.checkNativeLimits(at)
		}
	}
}
