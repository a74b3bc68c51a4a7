package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// messageMemory is how long the ledger knows a message that has no name. SQS keeps none for over 14 days.
const messageMemory = 31 * config.Day

// urgency says whether a task waits until it is due.
type urgency bool

const (
	whenDue urgency = false
	atOnce  urgency = true
)

// turn is what a run has while it holds a load's lease.
type turn struct {
	run    *job.Run
	load   *config.Load
	inbox  inbox.Inbox
	result Result
	// id starts the id of each of the turn's batches.
	id string
	// waiting is when the oldest pending file was noted, or zero if there is none.
	waiting time.Time
	// clock is as the invocation first found it, so that one load's wake-up does not put off the next load.
	clock Clock

	record *job.Record[State]
	state  *State
	conn   *table.Conn
	alerts alerts
	rows   rowWatch
	budget budget
	// recount is set if the turn cannot tell how many rows it leaves in quarantine.
	recount bool
}

func newTurn(run *job.Run, load *config.Load) *turn {
	return &turn{run: run, load: load, inbox: inboxOf(run, load), result: newResult(load), id: inbox.Stamp(run.Now())}
}

// takeTurn runs work at once, under the load's lease, and then the load's upkeep.
// A table.Mistake is returned to whoever asked, and does not count as a failure of the load.
func takeTurn(ctx context.Context, run *job.Run, load *config.Load, work func(context.Context, *turn) error) (Result, error) {
	var mistake error
	result, err := newTurn(run, load).take(ctx, atOnce, func(ctx context.Context, t *turn) error {
		err := work(ctx, t)
		if isMistake(err) {
			mistake = err
			return nil
		}
		return err
	})
	return result, errors.Join(mistake, err)
}

func isMistake(err error) bool {
	_, mistaken := errors.AsType[table.Mistake](err)
	return mistaken
}

func (t *turn) take(ctx context.Context, when urgency, work func(context.Context, *turn) error) (_ Result, err error) {
	run := t.run
	t.waiting, err = t.inbox.Oldest(ctx)
	if err != nil {
		return t.result, err
	}
	task := job.Task[State]{Name: TaskName(t.load), Now: when == atOnce}
	task.Next = func(record *job.Record[State]) time.Time {
		return schedule{t.load, record, t.clock, t.waiting}.next(run.Now())
	}
	task.Work = func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
		ctx = snowflake.WithItem(ctx, t.load.Name)
		t.begin(ctx, run, record)
		err := t.withUpkeep(ctx, when, work)
		t.noteWakeUp(ctx)
		t.sendDueAlerts()
		return err
	}
	_, err = task.Do(ctx, run)
	if !t.waiting.IsZero() {
		run.Peak(job.MetricPendingAge, run.Now().Sub(t.waiting).Seconds())
	}
	return t.result, err
}

func (t *turn) withUpkeep(ctx context.Context, when urgency, work func(context.Context, *turn) error) error {
	if t.state.Folder == "" || when == atOnce {
		if err := t.adopt(ctx); err != nil {
			return err
		}
	}
	t.state.Folder = t.run.Env.FolderURL(t.load)
	if err := work(ctx, t); err != nil {
		return err
	}
	if err := errors.Join(t.expireQuarantine(ctx), t.recountQuarantine(ctx), t.forgetMessages(ctx), t.finishWidening(ctx)); err != nil {
		return err
	}
	t.countRows(ctx, when)
	return nil
}

func (t *turn) begin(ctx context.Context, run *job.Run, record *job.Record[State]) {
	t.run = run
	t.record = record
	t.state = &record.State
	t.conn = &table.Conn{Env: run.Env, Connect: run.Connect}
	t.alerts = alerts{run, t.load, record}
	t.rows = newRowWatch(run, t.load, record)
	t.budget = newBudget(ctx, run)
	t.state.Review(t.inbox)
	record.Next = time.Time{} // this is the run that was planned
}

// noteWakeUp tells the other loads that this period's wake-up is used. A load with no `every`, such as a stream, does not count.
func (t *turn) noteWakeUp(ctx context.Context) {
	if !t.conn.Awake() || t.load.Every.Duration == 0 {
		return
	}
	t.result.Woke = true
	if err := writeClock(ctx, t.run.Store, t.run.Now()); err != nil {
		t.run.Log.WarnContext(ctx, "wake-up not noted; another load may cause a second one", "error", err)
	}
}

func (t *turn) schedule() schedule { return schedule{t.load, t.record, t.clock, t.waiting} }

// reached reports whether something that is due at that time is due now. Zero means never.
func (t *turn) reached(due time.Time) bool { return !due.IsZero() && !due.After(t.run.Now()) }

// hasTime reports whether another batch may start. Each gets at least half of a run,
// so a timeout can be blamed on its files and not on a late start.
func (t *turn) hasTime(ctx context.Context) bool {
	if t.budget.used(ctx) > t.budget.total/2 {
		t.result.Unfinished = true
	}
	return !t.result.Unfinished
}

func (t *turn) sendDueAlerts() {
	if t.state.LastFile.IsZero() {
		t.state.LastFile = t.run.Now()
	}
	t.endStrays(func(stray Stray) bool { return stray.settledBy(t.load) })
	t.alerts.quiet(t.reached(t.schedule().quiet()))
	if t.reached(t.schedule().quarantineAlert()) {
		t.alerts.quarantined()
	}
}

// countRows looks for an emptied table after a batch or a command, and otherwise when the sweep is due.
// A batch with bad records has sent an extra statement already, so it leaves the count to a later run.
func (t *turn) countRows(ctx context.Context, when urgency) {
	due := t.conn.Awake() || when == atOnce || t.reached(t.schedule().rowCount())
	if !due || t.result.Quarantined > 0 || len(t.state.Rows) == 0 {
		return
	}
	if _, err := t.rows.look(ctx, t.conn, t.ownTables()); err != nil {
		t.run.Log.WarnContext(ctx, "the tables' rows were not counted", "error", err)
	}
}

// ownTables lists the tables that the load writes under today's settings.
func (t *turn) ownTables() []sqltext.Name {
	if t.load.Table.Template == "" {
		return []sqltext.Name{t.load.Table.Name}
	}
	elsewhere := func(name sqltext.Name) bool { return name.With("") != t.load.Table.With("") }
	return slices.DeleteFunc(slices.Clone(t.state.Tables), elsewhere)
}

// forgetMessages keeps the ledger, which every batch searches, from growing by a row a message for ever.
// It runs once a day, after a batch. It waits while an old message is pending, which the ledger may have to turn away.
func (t *turn) forgetMessages(ctx context.Context) error {
	now := t.run.Now()
	oldPending := !t.waiting.IsZero() && now.Sub(t.waiting) > config.Day
	if t.load.Mode != config.Stream || !t.conn.Awake() || now.Sub(t.state.Forgot) < config.Day || oldPending {
		return nil
	}
	err := table.Ledger{Conn: t.conn, Load: t.load}.ForgetMessages(ctx, now.Add(-messageMemory))
	if err == nil {
		t.state.Forgot = now
	}
	return err
}
