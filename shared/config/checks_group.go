package config

import "slices"

// The most groups that a rule may have. Anomaly detection allows fewer, since it reads each group's history on every run.
const (
	maxGroups        = 1000
	maxAnomalyGroups = 250
)

// MaxGroups is the most groups that the rule may have.
func (r *Rule) MaxGroups() int {
	if r.Anomaly {
		return maxAnomalyGroups
	}
	return maxGroups
}

// checkGrouping refuses group_by on a metric that cannot be split by the table's rows.
func (r *Rule) checkGrouping(at place) {
	if len(r.GroupBy) == 0 {
		return
	}
	name := r.Metric.Display()
	switch {
	case !r.readsRows():
		at.mistake("%s describes the whole table here, so it has no groups", name)
	case r.SQL.IsQuery() || r.Metric.Schema != "":
		at.mistake("a query or a DMF gives one number for the table: write sql as an aggregate, such as SUM(TOTAL)")
	case r.signature().compares && r.System() != "REFERENTIAL_INTEGRITY_COUNT":
		at.mistake("%s compares two whole tables, so it has no groups", name)
	case len(slices.Compact(slices.Sorted(slices.Values(r.GroupBy)))) < len(r.GroupBy):
		at.mistake("names a column twice")
	}
}
