package archive

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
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

	// reserve is the time left below which nothing new is begun.
	reserve time.Duration
	// fatal is a failure that every other view would meet too.
	fatal atomic.Pointer[error]
}

func (c *crew) work(ctx context.Context, views []config.View, do work) ([]Outcome, error) {
	c.reserve = job.TimeLeft(ctx) / 10
	first := &line{run: c.run}
	if err := first.connect(ctx); err != nil {
		return nil, err
	}
	book := ledgerOf(c.run.Env)
	if c.writes {
		if err := first.Migrate(ctx, book.migrations()); err != nil {
			return nil, err
		}
	}
	positions, err := book.positions(ctx, first.Session, views, c.run.Now())
	if err != nil && (c.writes || !snowflake.NotFound(err)) {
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
	for i := range min(c.run.Env.Archive.Parallel, len(views)) {
		own := first
		if i > 0 {
			own = &line{run: c.run}
		}
		working.Go(func() {
			for k := range queue {
				k.line = own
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

func (c *crew) attempt(ctx context.Context, k *keeper, do work) error {
	if fatal := c.fatal.Load(); fatal != nil {
		return *fatal
	}
	if job.TimeLeft(ctx) < c.reserve {
		return errOutOfTime
	}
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

// line is one worker's session, which is replaced when it is lost.
type line struct {
	*snowflake.Session
	run *job.Run
}

func (l *line) connect(ctx context.Context) error {
	if l.Session != nil {
		if l.Usable() {
			return nil
		}
		l.Close() // frees its locks
	}
	session, err := l.run.Connect(ctx)
	if err == nil {
		l.Session = session
	}
	return err
}
