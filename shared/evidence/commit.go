package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Batch is what a guard must know of a commit.
type Batch struct {
	Number  int64
	Purpose ledger.Purpose
	// Noticed is set if Notice has had the token that the table had when the batch was planned.
	Noticed bool
	// StandIn is the table from [Guard.StandIn], if the batch is written to that too.
	StandIn sqltext.Name
	// Departures, if set, is a query for the _ROW_ID and former time, _AT, of each row that the batch deletes or dates.
	Departures string
	// Expiry is set if the batch deletes by keep. Purge says that those rows must leave the files at once.
	Expiry *chain.Expiry
	Purge  bool
}

// ErrDisturbed means that somebody else wrote to a table while a batch was being made. The batch must be planned again.
var ErrDisturbed = errors.New("somebody else wrote to the archive table meanwhile")

// PostponedError means that a batch has been put off until the next tick, in the hope that it can be sealed then.
type PostponedError struct{ error }

func (e *PostponedError) Unwrap() error { return e.error }

// patience is how many runs in a row put a batch off for a failure that may pass.
const patience = 2

// Transact runs a batch's writes in a transaction, and seals its rows before it commits. If sealing
// fails, the batch is written again and committed unsealed: archiving matters more.
func (g *Guard) Transact(ctx context.Context, session *snowflake.Session, b Batch, write func() (ledger.Counts, error)) error {
	if !g.active() {
		return session.Transact(ctx, func() error {
			_, err := write()
			return err
		})
	}
	if !b.Noticed {
		if err := g.Vouch(ctx, session); err != nil {
			return err
		}
	}
	if g.table.columns == nil {
		if err := g.describe(ctx, session); err != nil {
			return err
		}
	}
	for {
		c := commit{Guard: g, batch: b, session: session}
		err := c.run(ctx, write)
		if c.unloadErr == nil {
			return err
		}
		if err := g.goOnUnsealed(ctx, session, c.unloadErr); err != nil {
			return err
		}
	}
}

// goOnUnsealed returns nil if archiving is to go on after a failure to seal. A table in doubt waits for one more
// tick even if the failure will last, since rows that are committed unsealed can then never be proven.
func (g *Guard) goOnUnsealed(ctx context.Context, session *snowflake.Session, err error) error {
	g.stumble()
	tooSlow := ctx.Err() != nil || snowflake.Is(err, snowflake.CodeTimeout, snowflake.CodeCancelled)
	failures := g.sealer.index.Failures
	switch {
	case tooSlow || errors.Is(err, ErrDisturbed) || snowflake.StopsRun(err) || !session.Usable():
		return err
	case passing(err) && failures < patience, g.InDoubt() && failures == 0:
		return &PostponedError{err}
	}
	g.fail(err)
	return nil
}

// commit is one attempt at a batch.
type commit struct {
	*Guard
	batch     Batch
	session   *snowflake.Session
	unloadErr error
}

// run writes the change to the journal before the COMMIT. After a crash the ledger then tells whether it holds.
func (c *commit) run(ctx context.Context, write func() (ledger.Counts, error)) error {
	if c.unsettled {
		return &PostponedError{fmt.Errorf("the outcome of the last change to %s is not known yet", c.name.Display())}
	}
	var counts ledger.Counts
	var e entry
	err := c.session.Transact(ctx, func() (err error) {
		if counts, err = write(); err != nil {
			return err
		}
		change, err := c.change(ctx, counts)
		if err != nil || change == nil {
			return err
		}
		e = c.entry(*change)
		e.BeforeCommit = true
		return c.sealer.journal.write(ctx, e)
	})
	if err != nil {
		if e.Change != nil {
			c.unsettled = true
			c.sealer.journal.forget(e)
		}
		return err
	}
	if e.Change != nil {
		c.took(*e.Change, counts)
	}
	if c.ownChange(ctx, c.session) != nil {
		c.doubt() // the batch has committed all the same
	}
	if e.Change != nil && len(c.sealed.Unsealed) > 0 && !c.watch.Doubted {
		// If the run were killed now, its own token would cast doubt on the unsealed rows.
		e.BeforeCommit = false
		e.Token = c.watch.Token
		c.keepFailure(c.sealer.journal.write(ctx, e))
	}
	return nil
}

// took notes a change that has committed.
func (c *commit) took(change chain.Change, counts ledger.Counts) {
	if len(c.sealed.Unsealed) == 0 {
		c.watch.UnsealedSince = c.sealer.Now
	}
	c.sealed.Apply(change)
	c.watch.HoldsExpired = (c.watch.HoldsExpired || change.Expiry != nil) && !c.batch.Purge
	if c.watch.Rows == nil || c.InDoubt() {
		c.watch.Rows = nil
		return
	}
	*c.watch.Rows += counts.Added - counts.Removed
}

// change seals what the open transaction has written. It is nil if that is nothing.
func (c *commit) change(ctx context.Context, counts ledger.Counts) (*chain.Change, error) {
	s := c.shape()
	change := chain.Change{Reason: string(c.batch.Purpose), Batch: c.batch.Number, Removed: counts.Removed}
	if c.batch.Expiry != nil {
		c.expire(&change)
	}
	written := counts.Added + counts.Updated
	if written == 0 && (c.batch.Departures == "" || counts.Removed == 0) {
		if change.Expiry == nil {
			return nil, nil
		}
		return &change, nil
	}
	if len(c.sealed.Files)+len(c.sealed.Backlog)+len(c.sealed.Unsealed) == 0 {
		s.Daily = written > sliceRows
	}
	change = c.withShape(change, s)
	if c.stopped() != nil || c.InDoubt() && c.batch.StandIn == (sqltext.Name{}) {
		return &change, c.leaveUnsealed(ctx, s, &change)
	}
	files, err := c.unload(ctx, s, written)
	c.unloadErr = err
	change.Files = files
	if c.batch.Purpose == ledger.Erase || c.batch.Purpose == ledger.PurposeRedact {
		change.Stale = chain.PeriodsOf(files)
	}
	return &change, err
}

// expire drops the files of the periods that keep has wholly deleted.
func (c *commit) expire(change *chain.Change) {
	expiry := *c.batch.Expiry
	expiry.Batch = c.batch.Number
	if expiry.Column == c.sealed.Shape.Time {
		change.Dropped = keysOf(c.sealed.FilesOf(func(p chain.Period) bool { return !p.Meets(expiry.Before, dated.To) }))
	}
	if change.Removed > 0 || change.Dropped != nil || c.InDoubt() {
		change.Expiry = &expiry
	}
	if c.batch.Purge && change.Expiry != nil {
		change.Stale = c.periodsBefore(expiry)
	}
}

// lines selects the new version of each row that the batch has written, and a line for each that has left its period.
func (c *commit) lines(s shape) string {
	columns := c.table.columns
	if c.batch.StandIn != (sqltext.Name{}) {
		columns = s.columns()
	}
	parts := sqltext.Parts{"line": s.encode(columns), "table": cmp.Or(c.batch.StandIn, c.name), "batch": c.batch.Number}
	written := sqltext.Fill("SELECT {line} AS LINE FROM {table} WHERE _LAST_BATCH = {batch}", parts)
	if c.batch.Departures == "" {
		return written
	}
	return sqltext.Fill(`
		{written}
		UNION ALL
		SELECT OBJECT_CONSTRUCT('_ROW_ID', _ROW_ID, '_LAST_BATCH', {batch}, {timeKey}, {time}, {removedKey}, TRUE)
		FROM ({departures})`, parts.With(sqltext.Parts{
		"written": written, "departures": c.batch.Departures, "removedKey": sqltext.Literal(removedKey),
		"timeKey": sqltext.Literal(string(s.Time)), "time": exact("_AT::TIMESTAMP_LTZ", sqltext.TypeOf(sqltext.TimestampLTZ)),
	}))
}

// unload counts the rows too, since somebody could have planted one under the batch's number.
func (c *commit) unload(ctx context.Context, s shape, written int64) ([]chain.File, error) {
	files, err := c.sealer.transfer.unload(ctx, c.session, c.name, s, c.lines(s))
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, file := range files {
		if !file.removals {
			rows += file.Rows
		}
	}
	switch {
	case rows == written:
		return filesOf(files), nil
	case rows > written && c.batch.StandIn == (sqltext.Name{}):
		c.doubt()
		return nil, ErrDisturbed
	default:
		return nil, fmt.Errorf("a batch wrote %d rows to %s, and Snowflake unloaded %d", written, c.name.Display(), rows)
	}
}

// leaveUnsealed notes the periods that the batch has touched, so that they can be sealed from the table later.
func (c *commit) leaveUnsealed(ctx context.Context, s shape, change *chain.Change) error {
	neverSealed := len(c.sealed.Files) == 0
	if c.batch.Purpose == ledger.Erase && !neverSealed {
		return fmt.Errorf("the evidence of %s cannot be rewritten: %w", c.name.Display(), c.stopped())
	}
	periods, err := snowflake.Collect(ctx, c.session, func(row snowflake.Row) chain.Period { return chain.Period(row.Text("PERIOD")) },
		sqltext.Fill("SELECT DISTINCT {period} AS PERIOD FROM ({lines})",
			sqltext.Parts{"period": periodOf(timeIn(s.Time), s.Daily), "lines": c.lines(s)}))
	if neverSealed {
		change.Backlog = chain.Union(periods)
	} else {
		change.Unsealed = without(chain.Union(periods), c.sealed.Backlog)
	}
	return err
}
