package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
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
	// verifying is set for `firn verify`, which takes nothing for granted.
	verifying bool

	budget    budget
	sessions  snowflake.Pool
	inventory inventory
	erased    map[sqltext.Ident][]ledger.ErasedColumn
	sealer    *evidence.Sealer
	positions map[sqltext.Name]ledger.Position
	// runs holds the work on each table so far.
	runs map[sqltext.Name]*viewRun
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
		runs:      map[sqltext.Name]*viewRun{},
	}
}

// work archives or verifies some views.
func (d *driver) work(ctx context.Context, views []config.View, do work) ([]Outcome, error) {
	runs, err := d.visit(ctx, views, do)
	for _, v := range runs {
		if v.suspectsEdition() {
			v.err = d.attempt(ctx, v, askWitness(runs))
		}
	}
	return finishAll(runs), err
}

// visit does any work on some views.
func (d *driver) visit(ctx context.Context, views []config.View, do work) ([]*viewRun, error) {
	if err := d.prepare(ctx, views); err != nil {
		return nil, err
	}
	runs := make([]*viewRun, len(views))
	for i, view := range views {
		runs[i] = d.newViewRun(view)
	}
	// A slow view needs most of the invocation. Of the rest, those furthest behind are the nearest to losing rows.
	queue := slices.SortedStableFunc(slices.Values(runs), func(a, b *viewRun) int {
		return cmp.Or(cmp.Compare(b.pacer.took/slow, a.pacer.took/slow), a.Position.Through.Compare(b.Position.Through))
	})
	var done atomic.Int64
	d.sideBySide(len(queue), func(i int) {
		queue[i].err = d.attempt(ctx, queue[i], do)
		d.run.Progress("views", int(done.Add(1)), len(views))
	})
	return runs, nil
}

// sideBySide begins some tasks in order, as many at a time as archive.parallel allows.
func (d *driver) sideBySide(count int, task func(i int)) {
	var working sync.WaitGroup
	var next atomic.Int64
	for range min(d.run.Env.Archive.Parallel, count) {
		working.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				task(i)
			}
		})
	}
	working.Wait()
}

func finishAll(runs []*viewRun) (outcomes []Outcome) {
	outcomes = make([]Outcome, len(runs))
	for i, v := range runs {
		outcomes[i] = v.finish()
	}
	return outcomes
}

// prepare asks, once for all views, for the time, the state of the evidence, the ledger's positions, and the tables' columns and sizes.
func (d *driver) prepare(ctx context.Context, views []config.View) error {
	session, err := d.sessions.Take(ctx)
	if err != nil {
		return err
	}
	defer d.sessions.GiveBack(session)
	if err := d.readClock(ctx, session); err != nil {
		return err
	}
	book := ledger.Of(d.run.Env)
	if !d.readOnly {
		if err := session.Migrate(ctx, book.Migrations()); err != nil {
			return err
		}
	}
	if err := d.openEvidence(ctx, session); err != nil {
		return err
	}
	if err := d.readPositions(ctx, session, views); err != nil && (!d.readOnly || !snowflake.NotFound(err)) {
		return err
	}
	d.erased, err = book.ErasedColumns(ctx, session)
	if err != nil {
		return err
	}
	return d.inventory.list(ctx, session, views)
}

// readClock holds firn's clock against Snowflake's. One that had jumped ahead would delete by keep, and record gaps.
func (d *driver) readClock(ctx context.Context, session *snowflake.Session) error {
	own := d.run.Now()
	theirs, err := snowflake.One(ctx, session, func(row snowflake.Row) time.Time { return row.Time("NOW") },
		"SELECT CURRENT_TIMESTAMP() AS NOW")
	if err != nil {
		return fmt.Errorf("read Snowflake's clock: %w", err)
	}
	d.now = config.Earlier(own, theirs).Truncate(time.Millisecond)
	d.ahead = own.Sub(theirs)
	return nil
}

func (d *driver) newViewRun(view config.View) *viewRun {
	name, position := view.Name.Display(), d.positions[view.Table]
	outcome := &Outcome{
		View: view.Name, Table: view.Table, Kind: view.Kind, Status: Archived,
		Resume: d.request.Resume[name], ResumePart: d.request.ResumePart[name], ResumeEvidence: d.request.ResumeEvidence[name],
	}
	d.runs[view.Table] = &viewRun{
		Table: &Table{
			View: view, Position: position, Now: d.now,
			run: d.run, sessions: &d.sessions, inventory: &d.inventory, guard: d.sealer.Guard(view.Table),
			readOnly: d.readOnly, outcome: outcome, erased: d.erased[view.Name], committed: position,
		},
		pacer:       newPacer(d.budget, d.state.Views[view.Name].Pace),
		request:     d.request,
		interrupted: d.state.Views[view.Name].Status == Unfinished,
	}
	return d.runs[view.Table]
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
	if snowflake.Is(err, snowflake.CodeInvalidIdentifier) || errors.Is(err, evidence.ErrDisturbed) {
		// A column has gone since it was listed, or somebody else has just written to the table.
		v.inventory = &inventory{env: d.run.Env}
		err = do(ctx, v)
	}
	if snowflake.StopsRun(err) {
		d.fatal.Store(&err)
	}
	return err
}
