package config

import (
	"fmt"
	"time"

	"firn/shared/sqltext"
)

// signature is what a metric takes.
type signature struct {
	least, most int // columns
	kinds       []sqltext.Kind
	compares    bool // with another table
	allTime     bool // the check's window would change its meaning
	metadata    bool // it reads no rows
	seconds     bool // its value is a length of time
}

const manyColumns = 100

var systemMetrics = func() map[string]signature {
	numbers := []sqltext.Kind{sqltext.Number, sqltext.Float}
	times := []sqltext.Kind{sqltext.Date, sqltext.TimestampLTZ, sqltext.TimestampTZ, sqltext.TimestampNTZ}
	column := signature{least: 1, most: 1}
	number := signature{least: 1, most: 1, kinds: numbers}
	text := signature{least: 1, most: 1, kinds: []sqltext.Kind{sqltext.Varchar}}
	return map[string]signature{
		"NULL_COUNT": column, "NULL_PERCENT": column, "NOT_NULL_PERCENT": column,
		"BLANK_COUNT": text, "BLANK_PERCENT": text,
		"DUPLICATE_COUNT":   {least: 1, most: manyColumns},
		"DUPLICATE_PERCENT": column, "UNIQUE_COUNT": column, "UNIQUE_PERCENT": column,
		"ACCEPTED_VALUES": column, "ACCEPTED_VALUES_PERCENT": column,
		"AVG": number, "MIN": number, "MAX": number, "STDDEV": number, "MEDIAN": number, "SUM": number,
		"NEGATIVE_COUNT": number, "NEGATIVE_PERCENT": number,

		"ROW_COUNT":                   {allTime: true},
		"FRESHNESS":                   {most: 1, kinds: times, allTime: true, seconds: true},
		"FUTURE_TIMESTAMP_COUNT":      {least: 1, most: 1, kinds: times},
		"ROWS_IN_PAST_HOUR_COUNT":     {least: 1, most: 1, kinds: times[1:], allTime: true},
		"REFERENTIAL_INTEGRITY_COUNT": {least: 1, most: manyColumns, compares: true},
		"SOURCE_TARGET_LAG":           {least: 1, most: 1, kinds: times, compares: true, allTime: true, seconds: true},
		"ROW_COUNT_DIFFERENCE":        {most: 1, compares: true, allTime: true},
		"SCHEMA_CHANGE_COUNT":         {metadata: true},
		"TABLE_SIZE_BYTES":            {metadata: true},
	}
}()

// checkNativeLimits says what Snowflake would refuse to attach, as far as the file alone tells.
func (c *Check) checkNativeLimits(at place) {
	const wayOut = "or move the rule to a check with engine: sql"
	if c.Schedule.shortestGap() < 5*time.Minute {
		at.key("schedule").mistake("Snowflake runs DMFs at least 5 minutes apart")
	}
	first := map[string]*Rule{}
	for i := range c.Rules {
		r, at := &c.Rules[i], at.key("rules").item(i)
		switch {
		case r.Window.Duration > 0:
			at.mistake("an attached DMF cannot have a moving window: remove it, %s", wayOut)
		case len(r.GroupBy) > 0:
			at.mistake("the native engine attaches no DMF with groups: remove group_by, %s", wayOut)
		case r.Where.HasSubquery():
			at.mistake("an attached DMF cannot have a subquery in its filter: remove it, %s", wayOut)
		case r.Where != "" && r.References != nil:
			at.mistake("an attached DMF of two tables cannot have a filter: remove where, %s", wayOut)
		case len(r.Columns) == 0 && (r.SQL != "" || r.References != nil):
			at.key("columns").mistake("is required: an attached %s sees only the columns that it is given", r.Metric.Display())
		}
		key := fmt.Sprint(r.Metric, r.Columns, r.SQL)
		if other, twice := first[key]; !twice {
			first[key] = r
		} else if other.Where != r.Where || other.Accept != r.Accept || fmt.Sprint(other.References) != fmt.Sprint(r.References) {
			at.mistake("Snowflake attaches %s once to the same columns: give these rules the same arguments, %s", r.Metric.Display(), wayOut)
		}
	}
}
