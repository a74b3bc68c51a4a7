package quality

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// clockSkew is how many seconds ahead a producer's clock may be before its timestamps count as future ones.
const clockSkew = 60

var errNoValue = errors.New("the value is NULL: there are no rows to measure, or only NULLs")

// outcome is what one run found of one rule.
type outcome struct {
	*rule
	// before is the rule's memory from the run before.
	before ruleMemory
	at     time.Time
	// results has one for each group. It is empty if there is nothing new to say.
	results []Result
	// err says why the rule as a whole could not be judged.
	err error
	// stopped has a warning for each group that has stopped arriving, and that the rule itself cannot judge.
	stopped []Result

	// The rest is for the table's memory.
	groups  map[Group]groupMemory
	answers answers
	columns map[sqltext.Ident]columnMemory
}

func (o *outcome) allResults() []Result { return slices.Concat(o.results, o.stopped) }

func (o *outcome) setError(err error) {
	o.err = err
	o.results = []Result{o.errorResult("", err)}
	o.stopped = nil
	o.groups = o.before.Groups
}

// abandonsCatchUp reports whether the rule timed out on a window that had reached back to over twice its length.
// That window would only grow, so the next run starts afresh.
func (o *outcome) abandonsCatchUp() bool {
	reachedBack := o.Window.Duration > 0 && o.seeksBadRows() && !o.before.Measured.IsZero()
	return reachedBack && timedOut(o.err) && o.at.Sub(o.before.lastScan()) > 2*o.Window.Duration
}

// severity is that of the alert which the results call for. It is empty if they call for none.
func (o *outcome) severity() alert.Severity {
	switch {
	case slices.ContainsFunc(o.results, func(r Result) bool { return r.Status == Error }):
		return alert.Error
	case slices.ContainsFunc(o.results, Result.IsProblem):
		return alert.Severity(o.Severity)
	default:
		return ""
	}
}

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
		case errors.Is(err, errNoNews):
		case errors.Is(err, errSkipped):
			o.err = err
		case err != nil:
			o.setError(err)
		default:
			o.at = collected.At
			e.judgeWhole(ctx, o, measures[i], collected)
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
	e.judgeWhole(ctx, o, m, native.Measurement{Value: value, At: o.at})
}

func (e evaluator) judgeWhole(ctx context.Context, o *outcome, m measure, measured native.Measurement) {
	whole := series{rule: o.rule, id: o.series, history: e.learner.history[o.series], siblings: 1}
	result, err := e.judge(ctx, whole, m, measured)
	if err != nil {
		o.setError(err)
		return
	}
	o.results = []Result{result}
}

// judge holds one value against its history and the rule's expectation. It fails if the table's past cannot be read.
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

	ahead := float64(whole(e.meter.answers.to(m.newest).value) - measured.At.Unix())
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
