package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Guard is the evidence of one table, for the length of a run. One goroutine at a time may use it.
type Guard struct {
	sealer *Sealer
	name   sqltext.Name
	sealed *chain.Table
	watch  *watch

	// table is as it was last described.
	table stored
	// fresh is set while a table that began empty in this run has had no token read.
	fresh bool
	// unsealedRows is the condition that a row of the ledger is not sealed yet.
	unsealedRows string
	// wanted is set if the run has found upkeep to do.
	wanted bool
	// failure is why nothing more is sealed in this run.
	failure error
	// unsettled is set after a batch whose outcome only the next run can learn.
	unsettled bool
}

// Subject says how a table's rows are to be sealed.
type Subject struct {
	// Time sorts the rows into periods.
	Time sqltext.Ident
	// Lasting is set if a row holds from its time on, as a state view's version does.
	Lasting bool
}

func (g *Guard) active() bool { return g.sealed.Begun() && !g.watch.Lapsed }

// Protects reports whether the loss of any row would be found and could be undone.
func (g *Guard) Protects() bool { return g.active() && len(g.sealed.Backlog) == 0 }

// Columns returns the columns that the table had when it was last sealed.
func (g *Guard) Columns() []sqltext.Column { return shape{g.sealed.Shape}.columns() }

// Differences returns what stands from the last comparison.
func (g *Guard) Differences() []chain.Difference { return g.sealed.Differences }

// Differs reports whether a comparison has found the table, as it is now, to differ from its evidence.
func (g *Guard) Differs() bool { return !g.watch.Doubted && len(g.sealed.Differences) > 0 }

// InDoubt reports whether the table may be, or is, other than its evidence.
func (g *Guard) InDoubt() bool {
	return g.active() && (g.watch.Doubted || len(g.sealed.Differences) > 0)
}

// Untold reports whether the ledger has yet to hear what the last comparison found.
func (g *Guard) Untold() bool { return g.watch.Untold }

// Told notes that it has heard.
func (g *Guard) Told() { g.watch.Untold = false }

func (g *Guard) doubt() {
	g.watch.Doubted = true
	g.watch.Comparison = Progress{}
}

// Notice takes the table's present change token, and reports whether somebody else has written to it since the last.
func (g *Guard) Notice(token int64) (disturbed bool) {
	disturbed = g.active() && !g.fresh && token != g.watch.Token
	if disturbed {
		g.doubt()
	}
	g.fresh = false
	g.watch.Token = token
	return disturbed
}

// TokenSQL is the expression for the table's change token, or for zero if it is not being sealed. A run that
// only reads may find no table at all, but has then doubted it already.
func (g *Guard) TokenSQL() string {
	if !g.active() || g.sealer.ReadOnly && g.InDoubt() {
		return "0"
	}
	return g.tokenSQL()
}

func (g *Guard) tokenSQL() string {
	return "SYSTEM$LAST_CHANGE_COMMIT_TIME(" + sqltext.Literal(g.name.String()) + ")"
}

func (g *Guard) readToken(ctx context.Context, session *snowflake.Session) (int64, error) {
	token, err := snowflake.One(ctx, session, func(row snowflake.Row) int64 { return row.Int("TOKEN") }, "SELECT "+g.tokenSQL()+" AS TOKEN")
	if err != nil {
		return 0, fmt.Errorf("read the change token of %s: %w", g.name.Display(), err)
	}
	return token, nil
}

// ownChange takes the token that firn's own change has left. If it cannot be read, the next run compares the table.
func (g *Guard) ownChange(ctx context.Context, session *snowflake.Session) error {
	token, err := g.readToken(ctx, session)
	if err == nil {
		g.fresh = false
		g.watch.Token = token
	}
	return err
}

// Found is a table as the archiver has opened it.
type Found struct {
	// Before and After are its columns before and after firn has altered or made it.
	Before, After []sqltext.Column
	Rows          int64
}

// Opened tells the guard of a table that is about to be written to. An empty table that has no evidence begins here.
func (g *Guard) Opened(ctx context.Context, session *snowflake.Session, subject Subject, found Found) error {
	g.table = storedAs(g.name, found.After)
	resized := g.watch.Rows != nil && *g.watch.Rows != found.Rows && len(g.sealed.Differences) == 0
	reshaped := g.watch.Columns != 0 && g.watch.Columns != digestNames(found.Before)
	g.watch.Rows = &found.Rows
	g.watch.Columns = digestNames(found.After)
	switch {
	case !g.active() && found.Rows == 0 && len(g.sealed.Files) == 0 && g.sealer.run.Env.Seals() && g.stopped() == nil:
		g.fresh = true
		return g.begin(ctx, subject, false, nil)
	case !g.active():
		return nil
	case resized || reshaped:
		g.doubt()
	}
	if !slices.Equal(found.Before, found.After) {
		if err := g.ownChange(ctx, session); err != nil {
			return err
		}
	}
	if subject.Time != g.sealed.Shape.Time && !g.InDoubt() {
		g.watch.Lapsed = true // its rows fall into other periods now
		return nil
	}
	// Until the unsealed rows are caught up with, any doubt would fall on them too.
	g.attempt(func() error { return renewal{g, session}.catchUp(ctx) })
	return nil
}

// begin starts the table's evidence, or starts it again. Its rows so far lie in the backlog.
func (g *Guard) begin(ctx context.Context, subject Subject, daily bool, backlog []chain.Period) error {
	s := shape{chain.Shape{Identity: []sqltext.Ident{"_ROW_ID"}, Time: subject.Time, Lasting: subject.Lasting, Daily: daily}}
	change := chain.Change{Reason: chain.Begun, Shape: new(s.absorb(g.table.columns).Shape)}
	change.Backlog = chain.Union(backlog, chain.PeriodsOf(g.sealed.Files), g.sealed.Unsealed)
	if err := g.record(ctx, change); err != nil {
		return err
	}
	g.startWatching()
	return nil
}

// startWatching forgets what was known of a table before its sealing began.
func (g *Guard) startWatching() {
	w := g.watch
	w.Lapsed = false
	w.Compared = g.sealer.Now
	w.Comparison = Progress{}
	w.Doubted = len(g.sealed.Differences) > 0 // only a comparison ends them
}

// shape is the sealed one, with what the table has gained since.
func (g *Guard) shape() shape { return shape{g.sealed.Shape}.absorb(g.table.columns) }

// withShape notes in a change the shape of its files, if that is news.
func (g *Guard) withShape(change chain.Change, s shape) chain.Change {
	if !reflect.DeepEqual(s.Shape, g.sealed.Shape) {
		change.Shape = &s.Shape
	}
	return change
}

func (g *Guard) entry(change chain.Change) entry {
	change.Table = g.name
	change.Number = g.sealed.Number + 1
	return entry{RunID: g.sealer.run.ID, Change: &change}
}

// record enters a change in the journal, and applies it.
func (g *Guard) record(ctx context.Context, change chain.Change) error {
	e := g.entry(change)
	if err := g.sealer.journal.write(ctx, e); err != nil {
		g.unsettled = true // it may have been written all the same
		return err
	}
	g.sealed.Apply(*e.Change)
	return nil
}

func (g *Guard) describe(ctx context.Context, session *snowflake.Session) error {
	columns, err := session.Describe(ctx, g.name)
	if err != nil && !snowflake.NotFound(err) {
		return fmt.Errorf("describe %s: %w", g.name.Display(), err)
	}
	g.table = storedAs(g.name, columns)
	return nil
}

// time is a row's time in the table.
func (g *Guard) time(s shape) string {
	if s.Time == "" {
		return timeIn("")
	}
	return g.table.value(s, s.Time)
}

// stopped returns why nothing more can be sealed in this run, or nil.
func (g *Guard) stopped() error {
	g.sealer.mu.Lock()
	defer g.sealer.mu.Unlock()
	return cmp.Or(g.failure, g.sealer.shared)
}

// fail ends the table's sealing for this run, and that of all others if they would fail in the same way.
func (g *Guard) fail(err error) {
	g.sealer.mu.Lock()
	defer g.sealer.mu.Unlock()
	g.failure = err
	g.sealer.stumbled = true
	if _, shared := errors.AsType[*sharedError](err); shared {
		g.sealer.shared = cmp.Or(g.sealer.shared, err)
	}
}

// attempt does work that the archive can go on without. A failure is kept for the report.
func (g *Guard) attempt(work func() error) {
	if g.stopped() != nil || g.unsettled {
		return
	}
	g.keepFailure(work())
}

func (g *Guard) keepFailure(err error) {
	if err != nil && !errors.Is(err, ErrOutOfTime) {
		g.fail(err)
	}
}

// stumble notes that files may have been left behind.
func (g *Guard) stumble() {
	g.sealer.mu.Lock()
	defer g.sealer.mu.Unlock()
	g.sealer.stumbled = true
}

func (g *Guard) sinceCompared() time.Duration { return g.sealer.Now.Sub(g.watch.Compared).Abs() }
