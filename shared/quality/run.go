package quality

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"firn/shared/job"
	"firn/shared/snowflake"
)

// batchSize is how many tables are stored in one transaction, and so the most work that a crash can waste.
const batchSize = 100

// checkRun is one run of the checker.
type checkRun struct {
	request
	run     *job.Run
	record  *job.Record[State]
	pool    *snowflake.Pool
	alerts  *alerter
	batches batchRunner
}

func newCheckRun(ctx context.Context, run *job.Run, record *job.Record[State], asked request) *checkRun {
	pool := &snowflake.Pool{Connect: run.Connect}
	started := run.Now()
	left := job.TimeLeft(ctx)
	return &checkRun{
		request: asked, run: run, record: record, pool: pool,
		alerts: newAlerter(run.Env, record),
		batches: batchRunner{
			env: run.Env, pool: pool, manual: asked.manual, now: func() time.Time { return run.Now().Truncate(time.Second) },
			stamp:     stamp{id: rand.Text(), started: started},
			lastStart: started.Add(left / 2), scanDeadline: time.Now().Add(left * 9 / 10),
		},
	}
}

func (c *checkRun) do(ctx context.Context) ([]Result, error) {
	started := c.batches.started
	var tables, retired []*table
	err := c.pool.With(ctx, func(session *snowflake.Session) (err error) {
		tables, retired, err = survey(ctx, session, c.run.Env, started)
		if err != nil {
			return err
		}
		return session.Migrate(ctx, Migrations(c.run.Env))
	})
	if err != nil {
		return nil, err
	}
	c.alerts.forgetAllBut(slices.Concat(tables, retired))

	visits := c.selectRules(tables, started)
	queue := slices.SortedStableFunc(slices.Values(visits), func(a, b *visit) int { return a.waitingSince().Compare(b.waitingSince()) })
	var failure error
	done := 0
	for batch := range slices.Chunk(queue, batchSize) {
		if err := c.checkBatch(ctx, batch, tables); err != nil {
			return c.results(queue[:done]), err
		}
		done += len(batch)
		failure = cmp.Or(failure, runFailure(batch))
		c.run.Progress("tables", done, len(queue))
		if snowflake.StopsRun(failure) || c.batches.outOfTime() {
			break
		}
	}
	c.alerts.resolveOverflow(tables)
	results := slices.Concat(c.results(visits), c.alerts.noteUnusedRules(tables, visits), c.uncovered(tables))

	everyTable := len(c.only) == 0
	if everyTable {
		failure = cmp.Or(failure, c.tidy(ctx, retired))
	}
	if failure == nil {
		c.record.State.noteProgress(tables, started, everyTable)
	}
	return results, failure
}

// checkBatch saves the alerts before the results, so a crash in between repeats the check. In the other order it
// would lose an alert.
func (c *checkRun) checkBatch(ctx context.Context, batch []*visit, tables []*table) error {
	if err := c.batches.check(ctx, batch); err != nil {
		return err
	}
	for _, v := range batch {
		c.alerts.note(v)
	}
	c.alerts.raiseOverflow(tables)
	if err := c.record.Save(ctx); err != nil {
		return err
	}
	return c.pool.With(ctx, func(session *snowflake.Session) error {
		return newStore(session, c.run.Env).save(ctx, c.batches.id, batch)
	})
}

// results adds an error for each rule that a person asked for and the run did not reach.
func (c *checkRun) results(visits []*visit) []Result {
	results := []Result{}
	for _, v := range visits {
		for _, o := range v.outcomes {
			results = append(results, o.allResults()...)
		}
		if c.manual && v.outcomes == nil {
			for _, r := range v.due {
				results = append(results, r.errorResult("", errors.New("the run ended before this table: check it by name")))
			}
		}
	}
	return results
}
