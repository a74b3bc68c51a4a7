package archive

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// work is what is done with one view: archiving or verifying it.
type work func(*keeper, context.Context) error

// errOutOfTime ends a view's work without failing it.
var errOutOfTime = errors.New("out of time")

// crew works on views side by side, so that the warehouse is awake briefly.
type crew struct {
	run     *job.Run
	request Request
	state   State
	writes  bool

	sessions snowflake.Pool
	// reserve is the time left below which nothing new is begun.
	reserve time.Duration
	// fatal is a failure that every other view would meet too.
	fatal atomic.Pointer[error]
}

func (c *crew) work(ctx context.Context, views []config.View, do work) ([]Outcome, error) {
	c.reserve = job.TimeLeft(ctx) / 10
	c.sessions.Connect = c.run.Connect
	positions, err := c.positions(ctx, views)
	if err != nil {
		return nil, err
	}

	keepers := make([]*keeper, len(views))
	for i, view := range views {
		keepers[i] = c.keeperOf(view, positions[view.Table])
	}
	// The views that are furthest behind are the nearest to losing rows.
	queue := make(chan *keeper, len(keepers))
	for _, k := range slices.SortedStableFunc(slices.Values(keepers), func(a, b *keeper) int { return a.at.Through.Compare(b.at.Through) }) {
		queue <- k
	}
	close(queue)

	var working sync.WaitGroup
	var done atomic.Int64
	for range min(c.run.Env.Archive.Parallel, len(views)) {
		working.Go(func() {
			for k := range queue {
				k.finish(c.attempt(snowflake.WithItem(ctx, k.Name.Display()), k, do))
				c.run.Progress("views", int(done.Add(1)), len(views))
			}
		})
	}
	working.Wait()

	outcomes := make([]Outcome, len(keepers))
	for i, k := range keepers {
		outcomes[i] = k.outcome
	}
	return outcomes, nil
}

// positions reads the ledger, which a run that writes first creates or migrates.
func (c *crew) positions(ctx context.Context, views []config.View) (positions map[sqltext.Name]ledger.Position, err error) {
	book := ledger.Of(c.run.Env)
	err = c.sessions.With(ctx, func(session *snowflake.Session) error {
		if c.writes {
			if err := session.Migrate(ctx, book.Migrations()); err != nil {
				return err
			}
		}
		positions, err = book.Positions(ctx, session, views, c.run.Now())
		return err
	})
	if !c.writes && snowflake.NotFound(err) {
		return nil, nil
	}
	return positions, err
}

func (c *crew) attempt(ctx context.Context, k *keeper, do work) error {
	if fatal := c.fatal.Load(); fatal != nil {
		return *fatal
	}
	if job.TimeLeft(ctx) < c.reserve {
		return errOutOfTime
	}
	defer k.disconnect()
	err := k.connect(ctx)
	if err == nil {
		err = do(k, ctx)
	}
	if snowflake.Is(err, snowflake.CodeInvalidIdentifier) {
		// A column went between DESCRIBE and SELECT.
		err = do(k, ctx)
	}
	if snowflake.StopsRun(err) {
		c.fatal.Store(&err)
	}
	return err
}
