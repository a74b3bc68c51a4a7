package quality

import (
	"math/big"
	"slices"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// rule is a configured rule on one table. It does not change during a run.
type rule struct {
	*config.Rule
	check *config.Check
	label string // the table's
	// other is the table that the rule compares its own with, if any.
	other sqltext.Name
	// subject identifies what is measured, series its history on one schedule, and id the rule itself. All three
	// outlive a rebuild of the table, and a change of expectation, severity or owner.
	subject, series, id string
	// settings changes with any edit to the rule, which makes it due at once.
	settings string
}

// appendRules adds a check's rules to those that a table has from earlier checks.
func appendRules(rules []*rule, check *config.Check, table sqltext.Name, label string) []*rule {
	repeats := map[string]int{}
	for _, earlier := range rules {
		repeats[earlier.subject]++
	}
	for i := range check.Rules {
		r := &rule{Rule: &check.Rules[i], check: check, label: label}
		var compared []any
		if r.References != nil {
			r.other = r.References.Table.In(table.DB, table.Schema)
			compared = []any{r.other, r.References.Columns}
		}
		// Stored history is found by these digests, so what goes into them must never change. A new setting
		// joins them only where it is used.
		r.subject = digest(label, r.Metric, r.Columns, r.Accept, compared, r.SQL, r.Where, r.Window.Seconds())
		if len(r.GroupBy) > 0 {
			r.subject = digest(r.subject, r.groupColumns())
		}
		r.series = digest(r.subject, check.Schedule)
		r.id = digest(r.subject, repeats[r.subject])
		r.settings = digest(r.Rule, check.Engine, check.Schedule, check.Timestamp)
		repeats[r.subject]++
		rules = append(rules, r)
	}
	return rules
}

// groupColumns is group_by in a fixed order, since the order means nothing.
func (r *rule) groupColumns() []sqltext.Ident { return slices.Sorted(slices.Values(r.GroupBy)) }

func (r *rule) isNative() bool { return r.check.Engine == config.EngineNative }

// judgesGrowth reports whether the value is a running total. With a window, ROW_COUNT is already a count per interval.
func (r *rule) judgesGrowth() bool { return r.System() == "ROW_COUNT" && r.Window.Duration == 0 }

// accepts reports whether a whole number meets the rule's expectation.
func (r *rule) accepts(value int64) bool { return r.Expect.Met(big.NewRat(value, 1)) }

// wantsNone reports whether the rule expects to find nothing, as with VALUE = 0.
func (r *rule) wantsNone() bool { return r.accepts(0) && !r.accepts(1) }

// countsRows reports whether the rule watches how many rows come, so that a group without any has the value 0.
func (r *rule) countsRows() bool {
	return (r.System() == "ROW_COUNT" || r.System() == "ROWS_IN_PAST_HOUR_COUNT") && !r.wantsNone()
}

// looksForBadRows reports whether the rule judges the rows themselves. The others judge an amount per window, which
// a longer window would falsify.
func (r *rule) looksForBadRows() bool {
	switch r.System() {
	case "FRESHNESS", "ROWS_IN_PAST_HOUR_COUNT", "ROW_COUNT_DIFFERENCE", "SOURCE_TARGET_LAG":
		return false
	case "ROW_COUNT", "SUM", "UNIQUE_COUNT":
		return r.wantsNone()
	case "":
		return !r.Expect.IsZero() && r.accepts(0)
	default:
		return !r.Expect.IsZero()
	}
}
