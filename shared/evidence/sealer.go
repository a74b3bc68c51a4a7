// Package evidence keeps a copy of the archive that Snowflake's administrators cannot reach, and holds the archive to it.
//
// A run opens a Sealer, which gives each table a Guard. The guard seals a batch's rows inside the batch's own transaction,
// so it takes in nothing that somebody else wrote. It also watches the table's change token, and compares the table with
// its evidence when that has moved. Closing the sealer adds one manifest to the chain.
package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// quarter is how often a table that nobody has touched is compared, and the whole chain is read.
const quarter = 91 * config.Day

// Options says what a run wants of the evidence.
type Options struct {
	// Now is the run's time.
	Now time.Time
	// ReadOnly writes nothing, to S3 or to a table.
	ReadOnly bool
	// Thorough reads the whole chain, and compares the ledger whether or not it seems to have changed.
	Thorough bool
	// Repair restores the ledger, if it differs.
	Repair bool
	// Lapsed says that the archiver has run with sealing off, so that the tables have moved on without their evidence.
	Lapsed bool
	// OutOfTime reports whether it is too late to begin another statement.
	OutOfTime func() bool
}

// ErrOutOfTime ends a piece of work that the next invocation goes on with.
var ErrOutOfTime = errors.New("out of time")

// Sealer is one run's work on the evidence. A writer holds the archiver's lease.
type Sealer struct {
	Options
	run      *job.Run
	transfer transfer
	journal  *journal
	index    *index
	ledger   []*ledgerGuard
	// chainFault is why the chain could not be read, if it could not.
	chainFault error

	mu     sync.Mutex
	guards map[sqltext.Name]*Guard
	// shared is a failure that stops every table's sealing for this run.
	shared error
	// stumbled is set if an attempt to seal has failed, and so may have left files behind.
	stumbled bool
}

// Open reads the state of the evidence, and finishes what an interrupted run left. It costs a statement only after such a run.
// In an environment that does not seal it does nothing, and nor do its guards.
func Open(ctx context.Context, run *job.Run, session *snowflake.Session, options Options) (_ *Sealer, err error) {
	s := &Sealer{
		Options: options, run: run, transfer: newTransfer(run),
		journal: &journal{}, index: &index{Watches: map[string]*watch{}}, guards: map[sqltext.Name]*Guard{},
	}
	if !run.Env.Seals() {
		return s, nil
	}
	if s.index, err = readIndex(ctx, run.Store); err != nil {
		return nil, err
	}
	if s.journal, err = readJournal(ctx, run.Store); err != nil {
		return nil, err
	}
	if err := s.readChain(ctx); err != nil {
		return nil, err
	}
	if err := s.replayJournal(ctx, session); err != nil {
		return nil, err
	}
	for name := range s.index.Tables {
		s.index.watch(name).Lapsed = s.index.watch(name).Lapsed || s.Lapsed
	}
	if !s.ReadOnly {
		if err := s.journal.write(ctx, entry{RunID: run.ID}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// readChain lets the run go on without a chain that cannot be read, since archiving matters more than sealing.
func (s *Sealer) readChain(ctx context.Context) error {
	var err error
	if s.Thorough || s.Now.Sub(s.index.Walked) >= quarter {
		err = s.index.walk(ctx, s.transfer.bucket, s.Now)
	} else {
		err = s.index.catchUp(ctx, s.transfer.bucket)
	}
	if ctx.Err() != nil {
		return err
	}
	s.chainFault = err
	s.shared = err
	return nil
}

// replayJournal applies the changes that are in no manifest yet. Only a table's last can be of a batch that never committed.
func (s *Sealer) replayJournal(ctx context.Context, session *snowflake.Session) error {
	entries := s.journal.where(isChange)
	for i, e := range entries {
		change, table := *e.Change, s.index.Table(e.Change.Table.Display())
		isLast := i == len(entries)-1 || entries[i+1].Change.Table != change.Table
		committed := true
		var err error
		if e.BeforeCommit && isLast && change.Number > table.Number {
			committed, err = ledger.Of(s.run.Env).Committed(ctx, session, change.Table, change.Batch, e.RunID)
		}
		switch {
		case err != nil:
		case committed:
			table.Apply(change)
			s.index.watch(change.Table.Display()).resume(e.Token)
		case !s.ReadOnly:
			err = s.journal.remove(ctx, []entry{e})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Guard returns the guard of a table.
func (s *Sealer) Guard(table sqltext.Name) *Guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guards[table] == nil {
		s.guards[table] = &Guard{
			tableState: tableState{name: table, sealed: s.index.Table(table.Display()), watch: s.index.watch(table.Display())},
			attempts:   attempts{sealer: s},
		}
	}
	return s.guards[table]
}

// Record puts the receipt of an erasure in the run's manifest, unless the chain has it.
func (s *Sealer) Record(ctx context.Context, id string, receipt any) error {
	if !s.run.Env.Seals() || slices.Contains(s.index.Receipts, id) {
		return nil
	}
	text, err := json.Marshal(receipt)
	if err != nil {
		return err
	}
	return s.journal.write(ctx, entry{RunID: s.run.ID, Receipt: &chain.Receipt{ID: id, Erasure: text}})
}

// Close seals the ledger's new rows, writes the manifest, and reports. Its error is a failure that may pass.
func (s *Sealer) Close(ctx context.Context, sessions *snowflake.Pool) (Report, error) {
	if s.ReadOnly || !s.run.Env.Seals() {
		return s.report(nil), nil
	}
	ledgerSealed := s.settled() && s.sealLedger(ctx, sessions)

	// What is left needs only S3, and is worth the seconds that the run keeps back.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), job.TimeLeft(ctx)+15*time.Second)
	defer cancel()
	chainErr := s.chainFault
	if chainErr == nil {
		chainErr = s.appendManifest(ctx)
	}
	report := s.report(chainErr)
	s.index.Failures++
	if report.Failure == "" && !s.stumbled {
		s.index.Failures = 0
	}
	if err := s.run.Store.Write(ctx, indexKey, s.index); err != nil {
		return report, err
	}
	report.Saved = true
	if chainErr == nil && s.settled() {
		chainErr = s.clearUp(ctx, ledgerSealed)
	}
	return report, s.passingFailure(chainErr)
}

// settled reports whether the outcome of every change is known. A COMMIT or a write to the journal that got
// no answer may have happened, so the ledger may yet gain a row, and files that seem stray may yet count.
func (s *Sealer) settled() bool {
	for _, g := range s.guards {
		if g.unsettled {
			return false
		}
	}
	return true
}

func (s *Sealer) appendManifest(ctx context.Context) error {
	m := chain.Manifest{RunID: s.run.ID, SealedAt: s.Now}
	for _, e := range s.journal.where(isChange) {
		if e.Change.Number > s.index.watch(e.Change.Table.Display()).Chained {
			m.Changes = append(m.Changes, *e.Change)
		}
	}
	for _, e := range s.journal.where(isReceipt) {
		if !slices.Contains(s.index.Receipts, e.Receipt.ID) {
			m.Receipts = append(m.Receipts, *e.Receipt)
		}
	}
	if m.Changes == nil && m.Receipts == nil {
		return nil
	}
	if err := s.transfer.bucket.Append(ctx, &s.index.Contents, m); err != nil {
		return fmt.Errorf("add a manifest: %w", err)
	}
	s.index.noteChained(m)
	return nil
}

// clearUp deletes the files that the manifest has dropped or never took, and then the journal's entries.
// A run's mark stays until the ledger's rows of that run are sealed.
func (s *Sealer) clearUp(ctx context.Context, ledgerSealed bool) error {
	var dropped []string
	for _, e := range s.journal.where(isChange) {
		dropped = append(dropped, e.Change.Dropped...)
	}
	if err := eachAtOnce(len(dropped), func(i int) error { return s.transfer.bucket.Delete(ctx, dropped[i]) }); err != nil {
		return err
	}
	if runs := s.journal.runs(); len(runs) > 1 || s.stumbled {
		if err := s.transfer.removeStrays(ctx, &s.index.Contents, runs); err != nil {
			return err
		}
	}
	if err := s.journal.remove(ctx, s.journal.where(func(e entry) bool { return !isRun(e) })); err != nil || !ledgerSealed {
		return err
	}
	return s.journal.remove(ctx, s.journal.where(isRun))
}

// passingFailure returns the first failure of the run that the next tick should try again.
func (s *Sealer) passingFailure(own error) error {
	if passing(own) {
		return own
	}
	for _, g := range s.guards {
		if passing(g.failure) {
			return g.failure
		}
	}
	return nil
}

func passing(err error) bool {
	return err != nil && (snowflake.Retryable(err) || snowflake.StopsRun(err) || store.Retryable(err))
}
