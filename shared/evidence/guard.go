package evidence

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Guard is the evidence of one table, for the length of a run. One goroutine at a time may use it.
type Guard struct {
	tableState
	attempts
	// wanted is set if the run has found upkeep to do.
	wanted bool
}

// Subject says how a table's rows are to be sealed.
type Subject struct {
	// Time sorts the rows into periods.
	Time sqltext.Ident
	// Lasting is set if a row holds from its time on, as a state view's version does.
	Lasting bool
}

// TokenSQL is the expression for the table's change token, or for zero if it is not being sealed. A run that
// only reads may find no table at all, but has then doubted it already.
func (g *Guard) TokenSQL() string {
	if !g.active() || g.sealer.ReadOnly && g.InDoubt() {
		return "0"
	}
	return g.tokenSQL()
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

func (g *Guard) sinceCompared() time.Duration { return g.sealer.Now.Sub(g.watch.Compared).Abs() }
