package quality

import (
	"context"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
)

// stamp identifies a run in what it stores.
type stamp struct {
	id      string
	started time.Time
}

// batchRunner measures and judges a batch of tables. What can be read for all of them at once, it reads in one statement.
type batchRunner struct {
	stamp
	env    *config.Env
	pool   *snowflake.Pool
	manual bool
	now    func() time.Time
	// lastStart is the latest time at which a table is started, by firn's clock. It leaves each table several minutes.
	lastStart time.Time
	// scanDeadline stops the scans, by the real clock. It leaves time to store the results.
	scanDeadline time.Time
}

func (b batchRunner) outOfTime() bool { return b.now().After(b.lastStart) }

// check fills in each visit, and updates its table's memory.
func (b batchRunner) check(ctx context.Context, batch []*visit) error {
	err := eachTable(ctx, b.pool, batch, func(ctx context.Context, session *snowflake.Session, v *visit) {
		v.inspection = inspect(ctx, session, v.table)
		v.leftover = v.attach(ctx, session, b.env)
	})
	if err != nil {
		return err
	}

	var history map[string][]anomaly.Point
	var collected collection
	err = b.pool.With(ctx, func(session *snowflake.Session) (err error) {
		if err := readTokens(ctx, session, batch); err != nil {
			return err
		}
		history, err = newStore(session, b.env).history(ctx, ungroupedSeries(batch), b.now())
		if err != nil || b.manual {
			return err
		}
		collected, err = collect(ctx, session, batch, b.started)
		return err
	})
	if err != nil {
		return err
	}

	return eachTable(ctx, b.pool, batch, func(ctx context.Context, session *snowflake.Session, v *visit) {
		if v != batch[0] && b.outOfTime() {
			return
		}
		ctx, cancel := context.WithDeadline(ctx, b.scanDeadline)
		defer cancel()
		e := evaluator{
			visit: v, now: b.now, collected: collected,
			meter: newMeter(v.table, b.now()), learner: newLearner(newStore(session, b.env), v.table, history),
		}
		v.outcomes = e.evaluate(ctx, session)
		v.points = e.learner.points
		v.memory.update(v.rules, v.outcomes, b.stamp)
	})
}

// ungroupedSeries lists the series that are known before the scan. A grouped rule's are read after it, a rule at a time.
func ungroupedSeries(batch []*visit) map[string]*rule {
	series := map[string]*rule{}
	for _, v := range batch {
		for _, r := range v.due {
			if r.Anomaly && len(r.GroupBy) == 0 {
				series[r.series] = r
			}
		}
	}
	return series
}

// readTokens reads the change tokens before the tables are scanned, so a change in between causes another scan and
// never a missed one. A table without a token is always scanned.
func readTokens(ctx context.Context, session *snowflake.Session, batch []*visit) error {
	var sources []*source
	for _, v := range batch {
		sources = append(sources, &v.source)
		for _, other := range v.others {
			sources = append(sources, other)
		}
	}
	sources = slices.DeleteFunc(sources, func(s *source) bool { return !s.hasToken() })
	probes := make([]probe, len(sources))
	for i, s := range sources {
		probes[i] = s.tokenProbe()
	}
	tokens := answers{}
	tokens.ask(ctx, session, probes)
	for i, s := range sources {
		token := tokens.to(probes[i])
		if failsRun(token.err) {
			return token.err
		}
		s.token = string(token.value)
	}
	return nil
}

// runFailure returns the first fault that lies with Snowflake, and not with a rule or a table.
func runFailure(batch []*visit) error {
	for _, v := range batch {
		faults := []error{v.leftover}
		for _, r := range v.due {
			faults = append(faults, v.faults[r])
		}
		for _, o := range v.outcomes {
			faults = append(faults, o.err)
		}
		if i := slices.IndexFunc(faults, failsRun); i >= 0 {
			return faults[i]
		}
	}
	return nil
}
