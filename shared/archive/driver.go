package archive

import (
	"cmp"
	"context"
	"fmt"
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
type work func(context.Context, *viewRun) error

// driver works on views side by side, so that the warehouse is awake briefly.
type driver struct {
	run      *job.Run
	request  Request
	state    State
	readOnly bool

	budget    budget
	sessions  snowflake.Pool
	inventory inventory
	erased    map[sqltext.Ident][]ledger.ErasedColumn
	// now is firn's clock or Snowflake's, whichever is behind, and ahead is how far firn's leads.
	now   time.Time
	ahead time.Duration
	// fatal is a failure that every other view would meet too.
	fatal atomic.Pointer[error]
}

func newDriver(ctx context.Context, run *job.Run, request Request, state State) *driver {
	return &driver{
		run: run, request: request, state: state,
		budget:    newBudget(ctx, run.Now),
		sessions:  snowflake.Pool{Connect: run.Connect},
		inventory: inventory{env: run.Env},
	}
}

func (d *driver) work(ctx context.Context, views []config.View, do work) ([]Outcome, error) {
	positions, err := d.prepare(ctx, views)
	if err != nil {
		return nil, err
	}
	runs := make([]*viewRun, len(views))
	for i, view := range views {
		runs[i] = d.newViewRun(view, positions[view.Table])
	}

	// A slow view needs most of the invocation. Of the rest, those furthest behind are the nearest to losing rows.
	queue := make(chan *viewRun, len(runs))
	for _, v := range slices.SortedStableFunc(slices.Values(runs), func(a, b *viewRun) int {
		return cmp.Or(cmp.Compare(b.pacer.took/slow, a.pacer.took/slow), a.Position.Through.Compare(b.Position.Through))
	}) {
		queue <- v
	}
	close(queue)

	var working sync.WaitGroup
	var done atomic.Int64
	for range min(d.run.Env.Archive.Parallel, len(views)) {
		working.Go(func() {
			for v := range queue {
				v.err = d.attempt(ctx, v, do)
				d.run.Progress("views", int(done.Add(1)), len(views))
			}
		})
	}
	working.Wait()

	for _, v := range runs {
		if v.suspectsEdition() {
			v.err = d.attempt(ctx, v, askWitness(runs))
		}
	}
	outcomes := make([]Outcome, len(runs))
	for i, v := range runs {
		outcomes[i] = v.finish()
	}
	return outcomes, nil
}

// prepare asks, once for all views, for the time, the ledger's positions, and the tables' columns and sizes.
func (d *driver) prepare(ctx context.Context, views []config.View) (map[sqltext.Name]ledger.Position, error) {
	session, err := d.sessions.Take(ctx)
	if err != nil {
		return nil, err
	}
	defer d.sessions.GiveBack(session)
	if err := d.readClock(ctx, session); err != nil {
		return nil, err
	}
	book := ledger.Of(d.run.Env)
	if !d.readOnly {
		if err := session.Migrate(ctx, book.Migrations()); err != nil {
			return nil, err
		}
	}
	positions, err := book.Positions(ctx, session, views, d.now)
	if err != nil && (!d.readOnly || !snowflake.NotFound(err)) {
		return nil, err
	}
	d.erased, err = book.ErasedColumns(ctx, session)
	if err != nil {
		return nil, err
	}
	return positions, d.inventory.list(ctx, session, views)
}

// readClock holds firn's clock against Snowflake's. One that had jumped ahead would delete by keep, and record gaps.
func (d *driver) readClock(ctx context.Context, session *snowflake.Session) error {
	own := d.run.Now()
	theirs, err := snowflake.One(ctx, session, func(row snowflake.Row) time.Time { return row.Time("NOW") },
		"SELECT CURRENT_TIMESTAMP() AS NOW")
	if err != nil {
		return fmt.Errorf("read Snowflake's clock: %w", err)
	}
	d.now = earlier(own, theirs).Truncate(time.Millisecond)
	d.ahead = own.Sub(theirs)
	return nil
}

func (d *driver) newViewRun(view config.View, position ledger.Position) *viewRun {
	outcome := &Outcome{
		View: view.Name, Table: view.Table, Kind: view.Kind, Status: Archived,
		Resume: d.request.Resume[view.Name.Display()], ResumePart: d.request.ResumePart[view.Name.Display()],
	}
	return &viewRun{
		Table: &Table{
			View: view, Position: position, Now: d.now,
			run: d.run, sessions: &d.sessions, inventory: &d.inventory, readOnly: d.readOnly, outcome: outcome, erased: d.erased[view.Name],
		},
		pacer:       newPacer(d.budget, d.state.Views[view.Name].Pace),
		request:     d.request,
		interrupted: d.state.Views[view.Name].Status == Unfinished,
	}
}

func (d *driver) attempt(ctx context.Context, v *viewRun, do work) error {
	if fatal := d.fatal.Load(); fatal != nil {
		return *fatal
	}
	if d.budget.spent(ctx) {
		return errOutOfTime
	}
	ctx = snowflake.WithItem(ctx, v.View.Name.Display())
	defer v.disconnect()
	err := v.connect(ctx)
	if err == nil {
		err = do(ctx, v)
	}
	if snowflake.Is(err, snowflake.CodeInvalidIdentifier) {
		// A column has gone since it was listed.
		v.inventory = &inventory{env: d.run.Env}
		err = do(ctx, v)
	}
	if snowflake.StopsRun(err) {
		d.fatal.Store(&err)
	}
	return err
}
