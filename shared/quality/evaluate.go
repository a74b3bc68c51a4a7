package quality

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

// clockSkew is how many seconds ahead a producer's clock may be before its timestamps count as future ones.
const clockSkew = 60

var errNoValue = errors.New("the value is NULL: there are no rows to measure, or only NULLs")

// evaluator gets a value for each of a table's due rules, and judges it.
type evaluator struct {
	*visit
	now       func() time.Time
	collected collection
	meter     *meter
	learner   *learner
}

// evaluate takes values from Snowflake's own runs where it can, and otherwise from as few scans as will do.
func (e evaluator) evaluate(ctx context.Context, session *snowflake.Session) []outcome {
	outcomes := make([]outcome, len(e.due))
	measures := make([]measure, len(e.due))
	var probes []probe
	var scanned []int
	for i, r := range e.due {
		o := &outcomes[i]
		*o = outcome{rule: r, before: e.memory.Rules[r.id], at: e.meter.now}
		var collected native.Measurement
		err := e.faults[r]
		if err == nil {
			measures[i], err = e.meter.define(r)
		}
		if err == nil {
			collected, err = e.collected.take(r, e.attached[r.id], o.before)
		}
		switch {
		case errors.Is(err, errNotCollected):
			scanned = append(scanned, i)
			probes = append(probes, measures[i].probes...)
		case errors.Is(err, errNoNewResult):
		case errors.Is(err, errSkipped):
			o.err = err
		case err != nil:
			o.setError(err)
		default:
			o.at = collected.At
			e.judgeUngrouped(ctx, o, measures[i], collected)
		}
	}

	e.meter.answers.ask(ctx, session, probes)
	now := e.now() // later than any row that the scan saw
	for _, i := range scanned {
		outcomes[i].at = now
		e.judgeScanned(ctx, &outcomes[i], measures[i])
	}
	for i := range outcomes {
		outcomes[i].answers = e.meter.answers.lasting(measures[i].probes)
		outcomes[i].columns = measures[i].columns
	}
	return outcomes
}

func (e evaluator) judgeScanned(ctx context.Context, o *outcome, m measure) {
	if len(o.GroupBy) > 0 {
		if err := e.judgeGroups(ctx, o, m); err != nil {
			o.setError(err)
		}
		// A rule that finds no group is judged as it would be without groups, on no rows.
		if len(o.results) > 0 {
			return
		}
	}
	value, err := m.value(e.meter.answers, "", o.at)
	if err != nil {
		o.setError(err)
		return
	}
	e.judgeUngrouped(ctx, o, m, native.Measurement{Value: value, At: o.at})
}

func (e evaluator) judgeUngrouped(ctx context.Context, o *outcome, m measure, measured native.Measurement) {
	ungrouped := series{rule: o.rule, id: o.series, history: e.learner.history[o.series], siblings: 1}
	result, err := e.judge(ctx, ungrouped, m, measured)
	if err != nil {
		o.setError(err)
		return
	}
	o.results = []Result{result}
}

// judge compares one value with its history and the rule's expectation. It fails if the table's past cannot be read.
func (e evaluator) judge(ctx context.Context, s series, m measure, measured native.Measurement) (Result, error) {
	r := s.rule
	exact, ok := new(big.Rat).SetString(string(measured.Value))
	if !ok {
		return r.errorResult(s.group, errNoValue), nil
	}
	value, _ := exact.Float64()
	if r.System() == "FRESHNESS" && value < 0 && value >= -clockSkew {
		measured.Value = "0"
		value, _ = exact.SetInt64(0).Float64()
	}
	result := r.newResult(s.group)
	result.Value = &measured.Value

	ahead := float64(integer(e.meter.answers.to(m.newest).value) - measured.At.Unix())
	if r.System() == "FRESHNESS" {
		ahead = -value
	}
	// A window that was widened holds more rows than those in the history did.
	if r.Anomaly && !m.widened && ahead <= clockSkew {
		verdict, err := e.learner.judge(ctx, s, anomaly.Point{Time: measured.At, Value: value})
		if err != nil {
			return Result{}, fmt.Errorf("learn from the table's past: %w", err)
		}
		result.addVerdict(r, verdict, measured.Verdict)
	}
	switch {
	case ahead > clockSkew:
		result.fail(fmt.Sprintf("the newest timestamp is %s in the future, which would hide a dead pipeline", seconds(ahead)))
	case !r.Expect.Met(exact) && r.Expect.HasDurations() && value >= 0:
		result.fail(fmt.Sprintf("the value is %s, but the rule expects %s", seconds(value), r.Expect.Display()))
	case !r.Expect.Met(exact):
		result.fail(fmt.Sprintf("the value is %s, but the rule expects %s", measured.Value, r.Expect.Display()))
	}
	if result.Status == Fail {
		result.Message += m.detail
		result.Query = e.meter.rowsOf(r, s.group)
	}
	return result, nil
}

// addVerdict prefers Snowflake's verdict, which is on the value itself and never on its growth.
func (r *Result) addVerdict(rule *rule, verdict anomaly.Verdict, snowflakes *anomaly.Verdict) {
	growth := rule.judgesGrowth()
	if snowflakes != nil {
		verdict = *snowflakes
		growth = false
	}
	if verdict.Learning {
		r.Status = Learning
		r.Message = "anomaly detection needs a week of history, and 14 measurements"
		return
	}
	r.Range = &Range{Observed: verdict.Value, Low: verdict.Low, High: verdict.High}
	if verdict.Anomaly {
		r.fail(describeAnomaly(rule, verdict, growth))
	}
}

func seconds(n float64) config.Duration {
	return config.Duration{Duration: time.Duration(min(n, 9e9)) * time.Second}
}
