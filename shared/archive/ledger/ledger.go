// Package ledger is the archive's bookkeeping, and the only code that knows the
// tables BATCHES and GAPS. Both are only ever appended to, so they are an audit
// trail, and views that are archived side by side never wait for a lock.
//
// It has three kinds of user:
//
//   - The archiver reads each table's Position, and appends a Batch with each commit.
//   - An answer asks Holdings for its Coverage, and for each Reason why it is incomplete.
//   - Whatever follows the archive takes a Cursor from a table's Summary.
package ledger

import (
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Ledger is the ledger of one environment.
type Ledger struct {
	env           *config.Env
	batches, gaps sqltext.Name
}

// Of returns an environment's ledger.
func Of(env *config.Env) Ledger {
	schema := env.Schema("ARCHIVE")
	return Ledger{env: env, batches: schema.With("BATCHES"), gaps: schema.With("GAPS")}
}

// Schema holds the ledger's tables.
func (l Ledger) Schema() sqltext.Name { return l.batches.With("") }

// Name is what a message calls the ledger.
func (l Ledger) Name() string { return l.batches.Display() }

// Migrations creates the ledger's tables.
func (l Ledger) Migrations() snowflake.Migrations {
	tables := sqltext.Parts{"batches": l.batches, "gaps": l.gaps}
	return snowflake.Migrations{Schema: l.Schema(), Component: "archive", Steps: [][]string{{
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {batches} (
			  VIEW_NAME VARCHAR, TABLE_NAME VARCHAR, KIND VARCHAR, BATCH NUMBER(38,0), RUN_ID VARCHAR, RUN_AT TIMESTAMP_LTZ,
			  PURPOSE VARCHAR, READ_FROM TIMESTAMP_LTZ, READ_TO TIMESTAMP_LTZ,
			  ROWS_ADDED NUMBER(38,0), ROWS_UPDATED NUMBER(38,0), ROWS_REMOVED NUMBER(38,0), SHARED_KEYS NUMBER(38,0),
			  COVERED_FROM TIMESTAMP_LTZ, COVERED_TO TIMESTAMP_LTZ, PROGRESS VARCHAR)`, tables),
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {gaps} (
			  VIEW_NAME VARCHAR, TABLE_NAME VARCHAR, BATCH NUMBER(38,0),
			  GAP_FROM TIMESTAMP_LTZ, GAP_TO TIMESTAMP_LTZ, REASON VARCHAR)`, tables),
	}, {
		l.createErased(),
	}}}
}

// Gap is time that the source forgot before it was archived.
type Gap struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Reason string    `json:"reason"`
}

func (g Gap) String() string {
	return fmt.Sprintf("from %s to %s: %s", stamp(g.From), stamp(g.To), g.Reason)
}

func (l Ledger) readError(err error) error {
	return fmt.Errorf("read the ledger in %s: %w", l.Schema().Display(), err)
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
