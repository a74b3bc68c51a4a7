package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Version is that of the positions which this release writes.
const Version = 1

// Position is where the archiver stands with one table after its latest batch.
// Its JSON is the column PROGRESS.
type Position struct {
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
	// Expired is the time before which keep last deleted rows.
	Expired time.Time `json:"expired,omitzero"`
	// Resume is where an interrupted catch-up goes on, and Part the same for a state view.
	Resume time.Time `json:"resume,omitzero"`
	Part   int       `json:"part,omitempty"`
	// Rewound is where a reading that adds to the covered time began, until it has reached Through.
	Rewound time.Time `json:"rewound,omitzero"`
	// Oldest is where the source began at the time Probed.
	Oldest time.Time `json:"oldest,omitzero"`
	Probed time.Time `json:"probed,omitzero"`
	// Newest is the time of the latest archived row.
	Newest time.Time `json:"newest,omitzero"`
	// Reconcile is where reconciliation goes on, and Reconciled the time up to
	// which it has done its share.
	Reconcile  time.Time `json:"reconcile,omitzero"`
	Reconciled time.Time `json:"reconciled,omitzero"`
	// Columns are the source's at the last run.
	Columns []sqltext.Ident `json:"columns,omitempty"`
	// AsState marks a history view that is kept as a state view, for want of its time column.
	AsState bool `json:"as_state,omitempty"`
	// Identified is set once every row has a _ROW_ID.
	Identified bool `json:"identified,omitempty"`
	// Redacted lists the users for whose statements the table's RedactedColumns are known to be empty.
	Redacted        []sqltext.Ident `json:"redacted,omitempty"`
	RedactedColumns []sqltext.Ident `json:"redacted_columns,omitempty"`
	// Gaps repeats the table of gaps, which spares each run a statement.
	Gaps []Gap `json:"gaps,omitempty"`
	// Tampered lists the times in which the table differs from its evidence, until it is mended. A zero end is open.
	Tampered []Gap `json:"tampered,omitempty"`
}

// recent is how far back Positions looks at first. An empty view may be read only every 28 days.
const recent = 35 * config.Day

// Positions returns where each view's table stands, if it has a position. It looks
// at the last weeks first, so that a run's reading does not grow with the ledger.
func (l Ledger) Positions(
	ctx context.Context, session *snowflake.Session, views []config.View, now time.Time,
) (map[sqltext.Name]Position, error) {
	positions := map[sqltext.Name]Position{}
	read := func(condition string) error {
		query := sqltext.Fill(`
			SELECT TABLE_NAME, BATCH, RUN_AT, COVERED_FROM, COVERED_TO, PROGRESS
			FROM {batches}
			WHERE {condition}
			QUALIFY ROW_NUMBER() OVER (PARTITION BY TABLE_NAME ORDER BY BATCH DESC) = 1`,
			sqltext.Parts{"batches": l.batches, "condition": condition})
		return session.Each(ctx, func(row snowflake.Row) error {
			p := Position{
				Batch: row.Int("BATCH"), RunAt: row.Time("RUN_AT"), Since: row.Time("COVERED_FROM"), Through: row.Time("COVERED_TO"),
			}
			table, err := sqltext.ParseName(row.Text("TABLE_NAME"))
			err = errors.Join(err, json.Unmarshal([]byte(row.Text("PROGRESS")), &p))
			positions[table] = p
			return err
		}, query)
	}

	err := read("RUN_AT >= " + sqltext.Literal(now.Add(-recent)))
	var older []string
	for _, view := range views {
		if positions[view.Table].Batch == 0 {
			older = append(older, view.Table.Display())
		}
	}
	if err == nil && len(older) > 0 {
		err = read("TABLE_NAME IN (" + sqltext.List(older, sqltext.Literal[string]) + ")")
	}
	if err != nil {
		return nil, l.readError(err)
	}
	return positions, nil
}
