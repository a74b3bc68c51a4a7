package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// ledger is the archive's bookkeeping. It is only ever appended to, so it is an
// audit trail, and views that run side by side never wait for its lock.
type ledger struct{ schema, batches, gaps sqltext.Name }

func ledgerOf(env *config.Env) ledger {
	schema := env.Schema("ARCHIVE")
	return ledger{schema, schema.With("BATCHES"), schema.With("GAPS")}
}

func (l ledger) migrations() snowflake.Migrations {
	return snowflake.Migrations{Schema: l.schema, Component: "archive", Steps: [][]string{{
		fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
  VIEW_NAME VARCHAR, TABLE_NAME VARCHAR, KIND VARCHAR, BATCH NUMBER(38,0), RUN_ID VARCHAR, RUN_AT TIMESTAMP_LTZ,
  PURPOSE VARCHAR, READ_FROM TIMESTAMP_LTZ, READ_TO TIMESTAMP_LTZ,
  ROWS_ADDED NUMBER(38,0), ROWS_UPDATED NUMBER(38,0), ROWS_REMOVED NUMBER(38,0), SHARED_KEYS NUMBER(38,0),
  COVERED_FROM TIMESTAMP_LTZ, COVERED_TO TIMESTAMP_LTZ, PROGRESS VARCHAR)`, l.batches),
		fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
  VIEW_NAME VARCHAR, TABLE_NAME VARCHAR, BATCH NUMBER(38,0), GAP_FROM TIMESTAMP_LTZ, GAP_TO TIMESTAMP_LTZ, REASON VARCHAR)`, l.gaps),
	}}}
}

// position is where one table stands after its latest batch.
type position struct {
	Batch int64 `json:"-"`
	// RunAt never goes back from one batch to the next, even if the clock does.
	RunAt time.Time `json:"-"`
	// Since and Through bound the time that the archive covers, gaps aside.
	Since   time.Time `json:"-"`
	Through time.Time `json:"-"`

	// Version is zero until the table has been created or adopted.
	Version int `json:"version"`
	// Rows is how many rows the table has, as far as firn knows.
	Rows int64 `json:"rows"`
	// KeepSeconds is the keep in force. Zero is forever.
	KeepSeconds int64 `json:"keep_seconds,omitempty"`
	// Resume is where an interrupted catch-up goes on.
	Resume time.Time `json:"resume,omitzero"`
	// Reconcile is where reconciliation goes on, and Reconciled the time up to
	// which it has done its share.
	Reconcile  time.Time `json:"reconcile,omitzero"`
	Reconciled time.Time `json:"reconciled,omitzero"`
	// Columns are the source's at the last run, and Drifted is when they last changed.
	Columns []sqltext.Ident `json:"columns,omitempty"`
	Drifted time.Time       `json:"drifted,omitzero"`
	// Gaps repeats the table of gaps, which spares each run a statement.
	Gaps []Gap `json:"gaps,omitempty"`
}

const positionVersion = 1

// positions returns where each view's table stands, if it has a position. It looks
// at the last weeks first, so that a run's reading does not grow with the ledger.
func (l ledger) positions(ctx context.Context, session *snowflake.Session, views []config.View, now time.Time) (map[sqltext.Name]position, error) {
	positions := map[sqltext.Name]position{}
	read := func(condition string) error {
		return session.Each(ctx, func(row snowflake.Row) error {
			p := position{Batch: row.Int("BATCH"), RunAt: row.Time("RUN_AT"), Since: row.Time("COVERED_FROM"), Through: row.Time("COVERED_TO")}
			table, err := sqltext.ParseName(row.Text("TABLE_NAME"))
			err = errors.Join(err, json.Unmarshal([]byte(row.Text("PROGRESS")), &p))
			positions[table] = p
			return err
		}, fmt.Sprintf(`SELECT TABLE_NAME, BATCH, RUN_AT, COVERED_FROM, COVERED_TO, PROGRESS FROM %s WHERE %s
QUALIFY ROW_NUMBER() OVER (PARTITION BY TABLE_NAME ORDER BY BATCH DESC) = 1`, l.batches, condition))
	}
	err := read("RUN_AT >= " + sqltext.Literal(now.Add(-reconcileCycle)))
	views = slices.DeleteFunc(slices.Clone(views), func(view config.View) bool { return positions[view.Table].Batch > 0 })
	if err == nil && len(views) > 0 {
		err = read("TABLE_NAME IN (" + sqltext.List(views, func(view config.View) string { return sqltext.Literal(view.Table.Display()) }) + ")")
	}
	if err != nil {
		return nil, fmt.Errorf("read the ledger in %s: %w", l.schema.Display(), err)
	}
	return positions, nil
}
