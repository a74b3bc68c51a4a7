// Package quality runs the checks of firn.yaml: it measures, judges, stores the results and alerts on changes.
// A rule that could not be measured is an error, never a pass.
//
// A checkRun lists the tables and takes them in batches. For each table a meter writes the rules as probes and gets
// their answers, and an evaluator turns those into outcomes, with a learner for anomalies. The alerter and the store
// take the outcomes from there.
package quality

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"firn/shared/config"
	"firn/shared/job"
)

// Checker runs the checks.
type Checker struct {
	// Explain, if set, is called once the results and the alerts are stored.
	Explain Explainer
}

// Tick runs the rules that are due. When none is, it does not connect.
func (c Checker) Tick(ctx context.Context, run *job.Run) error {
	_, err := c.do(ctx, run, request{})
	return err
}

// Check runs every rule now, or those of the given tables. An error may come with the results so far.
func (c Checker) Check(ctx context.Context, run *job.Run, tables []config.TablePattern) ([]Result, error) {
	return c.do(ctx, run, request{manual: true, only: tables})
}

func (c Checker) do(ctx context.Context, run *job.Run, asked request) (results []Result, err error) {
	_, err = job.Task[State]{
		Name:  string(config.Checker),
		Now:   asked.manual,
		Next:  func(record *job.Record[State]) time.Time { return record.State.next(run.Env, run.Now()) },
		Quiet: func(key string, now time.Time) bool { return isQuiet(run.Env, key, now) },
		Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) (err error) {
			checks := newCheckRun(ctx, run, record, asked)
			results, err = checks.do(ctx)
			// A run counts as failed until it ends, so 1 means that the run before succeeded. If that one failed,
			// explaining may have been the cause.
			if c.Explain != nil && err == nil && record.Failures == 1 {
				checks.explain(ctx, c.Explain)
			}
			return err
		},
	}.Do(ctx, run)
	return results, err
}

// digest is a short, stable name for plain values.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(err)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
