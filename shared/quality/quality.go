// Package quality runs the checks of firn.yaml: it measures, judges, stores the results and alerts on changes.
// A rule that could not be measured is an error, never a pass.
package quality

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Status is how a rule came out.
type Status string

// The statuses.
const (
	Pass     Status = "pass"
	Fail     Status = "fail"
	Error    Status = "error"
	Learning Status = "learning"
)

// Result is one rule's measurement and verdict.
type Result struct {
	Table  string `json:"table"`
	Metric string `json:"metric"`
	// Column is nil for a metric of the table, and lists several with commas.
	Column   *string      `json:"column"`
	Value    *json.Number `json:"value"`
	Status   Status       `json:"status"`
	Severity string       `json:"severity"`
	Where    string       `json:"where,omitempty"`
	Expect   string       `json:"expect,omitempty"`
	// Range is what anomaly detection expected.
	Range *Range `json:"range,omitempty"`
	// Message says why the rule did not pass, and Query shows the rows behind a failure.
	Message string `json:"message,omitempty"`
	Query   string `json:"query,omitempty"`
}

// Range holds the bounds on Observed, which is the value itself or, for ROW_COUNT, its growth.
type Range struct {
	Observed float64 `json:"observed"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Rule names the metric and its columns, as in NULL_COUNT(ID).
func (r Result) Rule() string {
	if r.Column == nil {
		return r.Metric
	}
	return r.Metric + "(" + *r.Column + ")"
}

// State is the checker's part of its run record.
type State struct {
	// Checks holds when each check was last seen through, by a digest of its settings.
	Checks map[string]time.Time `json:"checks,omitempty"`
	// Pruned is when old history was last deleted.
	Pruned time.Time `json:"pruned,omitzero"`
}

// Checker runs the checks.
type Checker struct {
	// Explain, if set, adds a paragraph to the alerts of a table whose rules fail, such as what lies downstream.
	Explain func(ctx context.Context, session *snowflake.Session, table sqltext.Name) string
}

// Tick runs the rules that are due. When none is, it does not connect.
func (c Checker) Tick(ctx context.Context, run *job.Run) error {
	_, err := c.do(ctx, run, false, nil)
	return err
}

// Check runs every rule now, or those of the given tables. An error may come with the results so far.
func (c Checker) Check(ctx context.Context, run *job.Run, tables []config.TablePattern) ([]Result, error) {
	return c.do(ctx, run, true, tables)
}

func (c Checker) do(ctx context.Context, run *job.Run, manual bool, only []config.TablePattern) (results []Result, err error) {
	_, err = job.Task[State]{
		Name:  string(config.Checker),
		Now:   manual,
		Next:  func(record *job.Record[State]) time.Time { return record.State.next(run.Env, run.Now()) },
		Quiet: func(key string, now time.Time) bool { return isQuiet(run.Env, key, now) },
		Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) (err error) {
			results, err = newPass(c, run, record, manual).work(ctx, only)
			return err
		},
	}.Do(ctx, run)
	return results, err
}

// next is now for a check that is new, changed or removed.
func (s State) next(env *config.Env, now time.Time) time.Time {
	var times []time.Time
	removed := maps.Clone(s.Checks)
	for i := range env.Checks {
		key := digest(env.Checks[i])
		delete(removed, key)
		times = append(times, nextRun(&env.Checks[i], s.Checks[key], now))
	}
	switch {
	case len(removed) > 0:
		return now
	case len(times) == 0:
		return time.Time{}
	default:
		return slices.MinFunc(times, time.Time.Compare)
	}
}

// collectAfter is how long Snowflake is given to publish the results of attached DMFs.
const collectAfter = 15 * time.Minute

func nextRun(check *config.Check, last, now time.Time) time.Time {
	switch {
	case last.IsZero():
		return now
	case check.Engine == config.EngineNative:
		return check.Schedule.Next(last.Add(-collectAfter)).Add(collectAfter)
	default:
		return check.Schedule.Next(last)
	}
}

// staleAt is when a measurement has outlived two intervals.
func staleAt(check *config.Check, measured time.Time) time.Time {
	return check.Schedule.Next(check.Schedule.Next(measured))
}

// digest is a short, stable name for plain values.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(err)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
