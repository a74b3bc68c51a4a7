package evidence

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// ledgerGuard is the guard of one of the ledger's tables. All views append to those throughout a run, so a change
// token would say nothing. They are small, so a hash of their sealed rows stands in for it. A run's rows are sealed at its end.
type ledgerGuard struct {
	*Guard
	ledger.Table
	// restored is what a repair has undone.
	restored []chain.Difference
	// compareErr is why it could not be compared.
	compareErr error
}

func (s *Sealer) guardLedger() {
	for _, table := range ledger.Of(s.run.Env).Tables() {
		g := &ledgerGuard{Guard: s.Guard(table.Name), Table: table}
		g.unsealedRows = table.WrittenBy(without(s.journal.runs(), g.sealed.Runs))
		s.ledger = append(s.ledger, g)
	}
}

// hashSQL is the expression for a hash of the rows that meet a condition.
func (g *ledgerGuard) hashSQL(condition string) string {
	return sqltext.Fill("(SELECT HASH_AGG({columns}) FROM {table} WHERE {condition})", sqltext.Parts{
		"columns": sqltext.List(g.Columns(), func(c sqltext.Column) string { return c.Name.String() }), "table": g.name, "condition": condition,
	})
}

func (g *ledgerGuard) sealedHashSQL() string { return g.hashSQL("NOT " + g.unsealedRows) }

// check compares the table before the run relies on it, and makes it again if it has been dropped.
func (g *ledgerGuard) check(ctx context.Context, session *snowflake.Session) error {
	s := g.sealer
	if !g.active() || !s.Thorough && !g.reviewDue() {
		return nil
	}
	var err error
	restore := s.Repair || g.Urgent && !s.ReadOnly
	switch {
	case restore:
		var restored Progress
		err = g.Restore(ctx, session, &restored)
		g.restored = restored.Found
	case !s.ReadOnly:
		err = g.restoreColumns(ctx, session)
	}
	if err == nil && !restore {
		g.watch.Comparison = Progress{}
		err = g.review(ctx, session)
	}
	if passing(err) {
		return err
	}
	g.compareErr = err
	g.keepFailure(err)
	return g.takeHash(ctx, session)
}

func (g *ledgerGuard) takeHash(ctx context.Context, session *snowflake.Session) (err error) {
	if g.sealer.ReadOnly {
		return nil // the table may be gone, and nothing is stored
	}
	g.watch.Token, err = snowflake.One(ctx, session, func(row snowflake.Row) int64 { return row.Int("H") }, "SELECT "+g.sealedHashSQL()+" AS H")
	return err
}

// Verdict is what a thorough run has found in one of the ledger's tables.
type Verdict struct {
	Table sqltext.Name
	// Found is how it differed from its evidence, and Mended says that it no longer does.
	Found  []chain.Difference
	Mended bool
	// Err is why it could not be compared.
	Err error
}

// LedgerVerdicts returns one for each of the ledger's tables in which something was wrong.
func (s *Sealer) LedgerVerdicts() (verdicts []Verdict) {
	for _, g := range s.ledger {
		v := Verdict{Table: g.name, Found: g.sealed.Differences, Err: g.compareErr}
		if len(v.Found) == 0 && g.restored != nil {
			v.Found = g.restored
			v.Mended = true
		}
		if len(v.Found) > 0 || v.Err != nil {
			verdicts = append(verdicts, v)
		}
	}
	if s.chainFault != nil && verdicts == nil {
		verdicts = []Verdict{{Table: ledger.Of(s.run.Env).Batches(), Err: s.chainFault}}
	}
	return verdicts
}

// LedgerStandIn returns a temporary table with the batches that the ledger should have. It is zero if the ledger can be believed.
func (s *Sealer) LedgerStandIn(ctx context.Context, session *snowflake.Session) (sqltext.Name, error) {
	g := s.Guard(ledger.Of(s.run.Env).Batches())
	readable := g.stopped() == nil
	if !g.active() || len(g.sealed.Differences) == 0 || !readable {
		return sqltext.Name{}, nil
	}
	if err := g.describe(ctx, session); err != nil {
		return sqltext.Name{}, err
	}
	return g.makeStandIn(ctx, session, nil)
}

// sealLedger reports whether the rows of every run so far are now sealed, or will be when the ledger's sealing begins.
func (s *Sealer) sealLedger(ctx context.Context, sessions *snowflake.Pool) bool {
	if len(s.ledger) == 0 {
		return false
	}
	first := s.ledger[0]
	first.attempt(func() error {
		return sessions.With(ctx, func(session *snowflake.Session) error {
			return s.sealLedgerRows(snowflake.WithItem(ctx, "evidence"), session)
		})
	})
	return first.stopped() == nil && !first.unsettled || !first.active()
}

// sealLedgerRows asks in one statement which tables have new rows, and whether their sealed rows are still the same.
func (s *Sealer) sealLedgerRows(ctx context.Context, session *snowflake.Session) error {
	var hashes []string
	for i, g := range s.ledger {
		if !g.active() {
			if err := g.adopt(ctx, session); err != nil {
				return err
			}
		}
		hashes = append(hashes, fmt.Sprintf("%s AS SEALED_%d, %s AS WHOLE_%d", g.sealedHashSQL(), i, g.hashSQL("TRUE"), i))
	}
	sealed, whole := make([]int64, len(s.ledger)), make([]int64, len(s.ledger))
	err := session.Each(ctx, func(row snowflake.Row) error {
		for i := range s.ledger {
			sealed[i] = row.Int(fmt.Sprint("SEALED_", i))
			whole[i] = row.Int(fmt.Sprint("WHOLE_", i))
		}
		return nil
	}, "SELECT "+strings.Join(hashes, ",\n  "))
	if err != nil {
		return fmt.Errorf("hash the ledger: %w", err)
	}
	for i, g := range s.ledger {
		g.Notice(sealed[i])
		if !g.active() || whole[i] != sealed[i] {
			if err := g.seal(ctx, session); err != nil {
				return err
			}
		}
		g.watch.Token = whole[i]
	}
	return nil
}

// adopt prepares to seal all of a table's rows, as they are found.
func (g *ledgerGuard) adopt(ctx context.Context, session *snowflake.Session) error {
	if err := g.describe(ctx, session); err != nil {
		return err
	}
	s := shape{chain.Shape{Identity: g.Identity, Time: g.Time, Lasting: true}}
	g.sealed.Shape = s.absorb(g.table.columns).Shape
	g.watch.Lapsed = true // until its first files are recorded
	g.unsealedRows = "TRUE"
	return nil
}

func (g *ledgerGuard) seal(ctx context.Context, session *snowflake.Session) error {
	s := shape{g.sealed.Shape}
	files, err := g.sealer.transfer.unload(ctx, session, g.name, s, sqltext.Fill("SELECT {line} AS LINE FROM {table} WHERE {unsealed}",
		sqltext.Parts{"line": s.encode(s.columns()), "table": g.name, "unsealed": g.unsealedRows}))
	if err != nil {
		return err
	}
	change := chain.Change{Reason: chain.Sealed, Files: filesOf(files), Runs: g.sealer.journal.runs()}
	if g.active() {
		return g.record(ctx, change)
	}
	change.Reason = chain.Begun
	change.Shape = &s.Shape
	change.Dropped = keysOf(g.sealed.Files)
	if err := g.record(ctx, change); err != nil {
		return err
	}
	g.startWatching()
	return nil
}
