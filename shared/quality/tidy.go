package quality

import (
	"context"
	"slices"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
)

// tidy clears away what no rule needs any more.
func (c *checkRun) tidy(ctx context.Context, retired []*table) error {
	return c.pool.With(ctx, func(session *snowflake.Session) error {
		if err := c.retire(ctx, session, retired); err != nil {
			return err
		}
		return c.prune(ctx, session)
	})
}

// retire takes firn's DMFs off the tables that are no longer checked, and forgets those tables.
func (c *checkRun) retire(ctx context.Context, session *snowflake.Session, tables []*table) error {
	var labels []string
	for _, t := range tables {
		v := &visit{table: t}
		v.leftover = v.attach(ctx, session, c.run.Env)
		if failsRun(v.leftover) {
			return v.leftover
		}
		c.alerts.noteLeftover(v)
		if v.leftover == nil {
			labels = append(labels, t.label)
			c.alerts.noteVanished(t)
		}
	}
	if len(labels) == 0 {
		return nil
	}
	// Once a table is forgotten, nothing would raise its alert again.
	if err := c.record.Save(ctx); err != nil {
		return err
	}
	return newStore(session, c.run.Env).forget(ctx, labels)
}

// prune deletes, once a day, the history that anomaly detection no longer reads. RESULTS keeps every measurement.
// It counts back from the time before, so that one run with a clock that is ahead deletes nothing that is needed.
func (c *checkRun) prune(ctx context.Context, session *snowflake.Session) error {
	learns := func(check config.Check) bool {
		return slices.ContainsFunc(check.Rules, func(r config.Rule) bool { return r.Anomaly })
	}
	last := c.record.State.Pruned
	if c.batches.started.Sub(last) < config.Day || !slices.ContainsFunc(c.run.Env.Checks, learns) {
		return nil
	}
	if !last.IsZero() {
		if err := newStore(session, c.run.Env).prune(ctx, last.Add(-anomaly.Horizon)); err != nil {
			return err
		}
	}
	c.record.State.Pruned = c.batches.started
	return nil
}
