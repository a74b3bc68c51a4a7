package ledger

import (
	"context"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Table describes one of the ledger's own tables, to whoever seals it.
type Table struct {
	Name sqltext.Name
	// Identity tells its rows apart. Time, if set, dates them.
	Identity []sqltext.Ident
	Time     sqltext.Ident
	// Urgent is set if a run must not go on until the table is restored.
	Urgent bool

	// writtenBy is the condition that one of the {runs} wrote a row.
	writtenBy string
}

// Tables lists them. BATCHES comes first, since the others' conditions may read it.
func (l Ledger) Tables() []Table {
	const ofRuns = "RUN_ID IN ({runs})"
	batch := []sqltext.Ident{"TABLE_NAME", "BATCH"}
	return []Table{
		{Name: l.batches, Identity: batch, Time: "RUN_AT", writtenBy: ofRuns},
		{Name: l.gaps, Identity: batch, writtenBy: "TABLE_NAME || '/' || BATCH IN (SELECT TABLE_NAME || '/' || BATCH FROM {batches} WHERE " + ofRuns + ")"},
		// Without its rows the source would fill the erased cells again, and for good.
		{Name: l.Erased(), Identity: []sqltext.Ident{"ID"}, Urgent: true, writtenBy: ofRuns},
	}
}

// WrittenBy is the condition that one of some runs wrote a row. It is never NULL.
func (t Table) WrittenBy(runs []string) string {
	if len(runs) == 0 {
		return "FALSE"
	}
	return sqltext.Fill("COALESCE("+t.writtenBy+", FALSE)", sqltext.Parts{"runs": sqltext.List(runs, sqltext.Literal), "batches": t.Name.With("BATCHES")})
}

// Batches names the table that has a row for each batch.
func (l Ledger) Batches() sqltext.Name { return l.batches }

// From returns the ledger that has its batches in another table.
func (l Ledger) From(batches sqltext.Name) Ledger {
	l.batches = batches
	return l
}

// Committed reports whether a run's batch is in the ledger.
func (l Ledger) Committed(ctx context.Context, session *snowflake.Session, table sqltext.Name, batch int64, runID string) (bool, error) {
	query := sqltext.Fill(`
		SELECT COUNT(*) AS N
		FROM {batches}
		WHERE TABLE_NAME = ? AND BATCH = ? AND RUN_ID = ?`, sqltext.Parts{"batches": l.batches})
	found, err := snowflake.One(ctx, session, func(row snowflake.Row) bool { return row.Int("N") > 0 }, query, table.Display(), batch, runID)
	if err != nil && !snowflake.NotFound(err) {
		return false, l.readError(err)
	}
	return found, nil
}
