package quality

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"time"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// clockSkew is how many seconds ahead a producer's clock may be before its timestamps count as future ones.
const clockSkew = 60

var errNoValue = errors.New("the value is NULL: there are no rows to measure, or only NULLs")

// measure gets a value for each due rule, from Snowflake's own runs or from as few scans as will do, and judges it.
func (b *batch) measure(ctx context.Context, session *snowflake.Session, t *table) {
	t.recall()
	now := b.now()
	var probes []probe
	var scanned []*rule
	for _, r := range t.dueRules() {
		if r.err == nil {
			r.measure, r.err = t.define(r, now)
		}
		switch {
		case r.err != nil:
			t.fail(r, r.err, now)
		case r.check.Engine == config.EngineNative && b.collect(ctx, session, t, r):
		default:
			scanned, probes = append(scanned, r), append(probes, r.measure.probes...)
		}
	}
	ask(ctx, session, probes, t.answers)
	now = b.now() // later than any row that the scan saw
	for _, r := range scanned {
		if value, err := r.measure.value(t.answers, now); err != nil {
			t.fail(r, err, now)
		} else {
			b.judge(ctx, session, t, r, native.Measurement{Value: value, At: now})
		}
	}
}

func (m measure) value(answers map[string]answer, now time.Time) (json.Number, error) {
	values := make([]json.Number, len(m.probes))
	for i, p := range m.probes {
		a := answers[p.key()]
		if a.err != nil || a.value == "" {
			return "", a.err
		}
		values[i] = a.value
	}
	if m.combine == nil {
		return values[0], nil
	}
	return m.combine(values, now), nil
}

func (t *table) newResult(r *rule, at time.Time) *Result {
	r.measuredAt = at
	r.result = &Result{
		Table: t.label, Metric: r.Metric.Display(), Status: Pass, Severity: r.Severity,
		Where: string(r.Where), Expect: r.Expect.String(),
	}
	if len(r.Columns) > 0 {
		r.result.Column = new(sqltext.List(r.Columns, sqltext.Ident.Display))
	}
	return r.result
}

// fail records that a rule could not be judged.
func (t *table) fail(r *rule, err error, at time.Time) {
	if timedOut(err) {
		err = errors.New("measuring took too long: give the check a window, or use a larger warehouse")
	}
	result := t.newResult(r, at)
	r.err, result.Status, result.Message = err, Error, err.Error()
}

func (b *batch) judge(ctx context.Context, session *snowflake.Session, t *table, r *rule, m native.Measurement) {
	exact, ok := new(big.Rat).SetString(string(m.Value))
	if !ok {
		t.fail(r, errNoValue, m.At)
		return
	}
	value, _ := exact.Float64()
	if r.System() == "FRESHNESS" && value < 0 && value >= -clockSkew {
		m.Value, value, exact = "0", 0, new(big.Rat)
	}
	result := t.newResult(r, m.At)
	result.Value = &m.Value
	failed := func(format string, args ...any) {
		result.Status, result.Message, result.Query = Fail, fmt.Sprintf(format, args...), r.measure.rows
	}

	ahead := float64(whole(t.answers[r.measure.newest.key()].value) - m.At.Unix())
	if r.System() == "FRESHNESS" {
		ahead = -value
	}
	if ahead > clockSkew {
		failed("the newest timestamp is %s in the future, which would hide a dead pipeline", seconds(ahead))
		return
	}
	if r.Anomaly {
		verdict, err := b.detect(ctx, session, t, r, anomaly.Point{Time: m.At, Value: value})
		if err != nil {
			t.fail(r, fmt.Errorf("learn from the table's past: %w", err), m.At)
			return
		}
		growth := r.judgesGrowth()
		if m.Verdict != nil {
			verdict, growth = *m.Verdict, false
		}
		if verdict.Learning {
			result.Status, result.Message = Learning, "anomaly detection needs a week of history, and 14 measurements"
		} else {
			result.Range = &Range{Observed: verdict.Value, Low: verdict.Low, High: verdict.High}
		}
		if verdict.Anomaly {
			failed("%s", describeAnomaly(r, verdict, growth))
		}
	}
	if !r.Expect.Met(exact) {
		failed("the value is %s, but the rule expects %s", m.Value, r.Expect)
	}
}

func seconds(n float64) config.Duration {
	return config.Duration{Duration: time.Duration(min(n, 9e9)) * time.Second}
}
