package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
)

// keeper works on one view for one run.
type keeper struct {
	config.View
	// Session is borrowed from the pool, from connect until disconnect.
	*snowflake.Session
	crew   *crew
	ledger ledger.Ledger
	now    time.Time

	at     ledger.Position
	layout layout
	// pace is how much of the view's history fits in one slice.
	pace time.Duration
	// expired is set once this run has deleted what is older than keep.
	expired bool
	outcome Outcome
}

func (c *crew) keeperOf(view config.View, at ledger.Position) *keeper {
	return &keeper{
		View: view, crew: c, ledger: ledger.Of(c.run.Env), at: at,
		now:     c.run.Now().Truncate(time.Millisecond),
		pace:    time.Duration(c.state.Views[view.Name].PaceSeconds) * time.Second,
		outcome: Outcome{View: view.Name, Table: view.Table, Kind: view.Kind, Status: Archived, Resume: c.request.Resume[view.Name]},
	}
}

// connect borrows a session, unless the keeper has one that is still usable.
func (k *keeper) connect(ctx context.Context) (err error) {
	if k.Session != nil && k.Usable() {
		return nil
	}
	k.disconnect()
	k.Session, err = k.crew.sessions.Take(ctx)
	return err
}

func (k *keeper) disconnect() {
	if k.Session != nil {
		k.crew.sessions.GiveBack(k.Session)
		k.Session = nil
	}
}

// stop ends a view's work early, with a status other than Failed.
type stop struct {
	status         Status
	reason, action string
}

func (s *stop) Error() string { return s.reason }

func (k *keeper) archive(ctx context.Context) error {
	if err := k.open(ctx); err != nil {
		return err
	}
	unconfirmed := k.applyKeep()
	if k.Kind == config.StateView {
		if err := k.snapshot(ctx); err != nil {
			return err
		}
		k.outcome.caughtUp = true
		return unconfirmed
	}
	if err := k.history(ctx); err != nil {
		return err
	}
	if err := k.redactArchived(ctx); err != nil {
		return err
	}
	if err := k.checkWitness(ctx); err != nil {
		return err
	}
	return unconfirmed
}

func (k *keeper) note(format string, args ...any) {
	k.outcome.Notes = append(k.outcome.Notes, fmt.Sprintf(format, args...))
}

// featureNotSupported is the SQLSTATE of what needs a higher edition.
const featureNotSupported = "0A000"

func (k *keeper) finish(err error) {
	o := &k.outcome
	o.Through, o.Gaps, o.pace = k.at.Through, k.at.Gaps, k.pace
	if o.SharedKeys > 0 {
		k.note("different rows share a key, and all were kept (keys affected: %d)", o.SharedKeys)
	}
	if !errors.Is(err, errOutOfTime) && !errors.Is(err, ledger.ErrOvertaken) {
		o.Resume = time.Time{}
	}
	if refused, ok := errors.AsType[*snowflake.Error](err); ok && refused.State == featureNotSupported && k.Enterprise {
		err = k.skip()
	}
	stopped, isStop := errors.AsType[*stop](err)
	switch {
	case err == nil:
	case isStop:
		o.Status, o.Reason, o.Action = stopped.status, stopped.reason, stopped.action
	case errors.Is(err, errOutOfTime), errors.Is(err, ledger.ErrOvertaken):
		o.Status, o.Reason = Unfinished, err.Error()
	default:
		o.Status, o.Reason, o.err = Failed, err.Error(), err
	}
}

// send runs statements whose results do not matter, until one fails.
func (k *keeper) send(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := k.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
