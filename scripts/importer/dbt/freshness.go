package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"firn/shared/config"
)

type freshness struct {
	WarnAfter  age `json:"warn_after"`
	ErrorAfter age `json:"error_after"`
	Filter     string
}

type age struct {
	Count  *int64
	Period string
}

// isSet follows dbt, which ignores a limit whose count or period is null.
func (a age) isSet() bool { return a.Count != nil && a.Period != "" }

var periods = map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": config.Day}

func (f freshness) isSet() bool { return f.WarnAfter.isSet() || f.ErrorAfter.isSet() }

// freshness is under config from dbt 1.10 on.
func (n *node) freshness() freshness {
	if n.Freshness.isSet() {
		return n.Freshness
	}
	return n.Config.Freshness
}

func (m *manifest) translateFreshness(source *node) (translation, error) {
	t := translation{check: check{Owner: m.owner(source)}}
	var err error
	t.Table, err = m.table(source)
	if err != nil {
		return translation{}, err
	}
	base, err := freshnessRule(source)
	if err != nil {
		return translation{}, err
	}
	if base.Column == "" && base.SQL == "" {
		t.difference = "without loaded_at_field, firn goes by the table's last DML, and dbt by LAST_ALTERED"
	}
	f := source.freshness()
	for _, limit := range []struct {
		age
		severity string
	}{{f.ErrorAfter, ""}, {f.WarnAfter, "warn"}} {
		if !limit.isSet() {
			continue
		}
		if periods[limit.Period] == 0 {
			return translation{}, fmt.Errorf("its period, %s, is not minute, hour or day", limit.Period)
		}
		r := base
		r.Severity = limit.severity
		r.Expect = fmt.Sprintf("VALUE <= %d%c", *limit.Count, limit.Period[0])
		if r.SQL != "" {
			r.Expect = fmt.Sprint("VALUE <= ", *limit.Count*int64(periods[limit.Period].Seconds()))
		}
		t.Rules = append(t.Rules, r)
	}
	return t, nil
}

// freshnessRule measures the seconds since a source was last loaded.
func freshnessRule(source *node) (rule, error) {
	if cmp.Or(source.LoadedAtQuery, source.Config.LoadedAtQuery) != "" {
		return rule{}, errors.New("firn has no counterpart of loaded_at_query: write a rule with sql")
	}
	field, err := clean("loaded_at_field", cmp.Or(source.LoadedAtField, source.Config.LoadedAtField))
	if err != nil || field == "" {
		return rule{Metric: "FRESHNESS"}, err
	}
	filter, err := clean("filter", source.freshness().Filter)
	if jinja.MatchString(field) || jinja.MatchString(filter) {
		return rule{}, errors.New("its loaded_at_field or filter holds Jinja")
	}
	if column := expression(field).column(); column != "" {
		return rule{Metric: "FRESHNESS", Column: column, Where: filter}, err
	}
	age := "DATEDIFF(SECOND, MAX(" + field + ")::TIMESTAMP_LTZ, CURRENT_TIMESTAMP())"
	return rule{Metric: metricName("freshness"), SQL: age, Where: filter}, err
}
