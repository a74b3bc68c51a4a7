package ledger

import (
	"context"
	"encoding/json"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Summary is what all the batches of one archive table add up to. It is zero for a table that has none.
type Summary struct {
	// Since and Through bound the time that the table covers, gaps aside.
	Since, Through time.Time
	// FirstThrough is the time up to which its first run read the view.
	FirstThrough time.Time
	Rows         int64
	// Filled is set if it has ever had a row.
	Filled bool
	// Unavailable is set if the last run found that the edition leaves the view empty.
	Unavailable bool
	// LastBatch is its latest batch, and Recreated the latest that found it dropped or emptied.
	LastBatch, Recreated int64

	// Tampered is that of its position.
	Tampered []Gap

	// lastChange is the latest batch that added or changed rows, or found them all gone.
	lastChange int64
	// lastRunAt is when its latest run began, and beforeLastRun the batch that this run started from.
	lastRunAt     time.Time
	beforeLastRun int64
}

// Summaries sums up each archive table, in one statement.
func (l Ledger) Summaries(ctx context.Context, session *snowflake.Session) (map[sqltext.Name]Summary, error) {
	query := sqltext.Fill(`
		SELECT TABLE_NAME,
		  MAX_BY(COVERED_FROM, BATCH) AS COVERS_FROM,
		  MAX_BY(COVERED_TO, BATCH) AS COVERS_TO,
		  MIN(COVERED_TO) AS FIRST_COVERED_TO,
		  GET(TRY_PARSE_JSON(MAX_BY(PROGRESS, BATCH)), 'rows')::NUMBER AS HELD,
		  GET(TRY_PARSE_JSON(MAX_BY(PROGRESS, BATCH)), 'tampered') AS TAMPERED,
		  BOOLOR_AGG(ROWS_ADDED > 0 OR PURPOSE = 'adopt') AS FILLED,
		  MAX_BY(PURPOSE, BATCH) AS LAST_PURPOSE,
		  MAX(BATCH) AS LAST_BATCH,
		  MAX(IFF(PURPOSE = 'recreate', BATCH, 0)) AS RECREATED,
		  MAX(IFF(ROWS_ADDED + ROWS_UPDATED > 0 OR PURPOSE = 'recreate', BATCH, 0)) AS LAST_CHANGE,
		  MAX(RUN_AT) AS LATEST_RUN_AT,
		  MAX(IFF(RUN_ID = LAST_RUN_ID AND RUN_AT = LAST_RUN_AT, 0, BATCH)) AS BEFORE_LAST_RUN
		FROM (
		  SELECT b.*,
		    FIRST_VALUE(RUN_ID) OVER (PARTITION BY TABLE_NAME ORDER BY BATCH DESC) AS LAST_RUN_ID,
		    MAX(RUN_AT) OVER (PARTITION BY TABLE_NAME) AS LAST_RUN_AT
		  FROM {batches} b
		)
		GROUP BY TABLE_NAME`, sqltext.Parts{"batches": l.batches})
	summaries := map[sqltext.Name]Summary{}
	err := l.eachRow(ctx, session, query, func(table sqltext.Name, row snowflake.Row) {
		var tampered []Gap
		_ = json.Unmarshal([]byte(row.Text("TAMPERED")), &tampered) // it is mostly NULL
		summaries[table] = Summary{
			Tampered:      tampered,
			Since:         row.Time("COVERS_FROM"),
			Through:       row.Time("COVERS_TO"),
			FirstThrough:  row.Time("FIRST_COVERED_TO"),
			Rows:          row.Int("HELD"),
			Filled:        row.Bool("FILLED"),
			Unavailable:   Purpose(row.Text("LAST_PURPOSE")) == PurposeUnavailable,
			LastBatch:     row.Int("LAST_BATCH"),
			Recreated:     row.Int("RECREATED"),
			lastChange:    row.Int("LAST_CHANGE"),
			lastRunAt:     row.Time("LATEST_RUN_AT"),
			beforeLastRun: row.Int("BEFORE_LAST_RUN"),
		}
	})
	return summaries, err
}

// SnapshotDays lists, for the table of each state view, the UTC days on which a snapshot was taken.
func (l Ledger) SnapshotDays(ctx context.Context, session *snowflake.Session) (map[sqltext.Name][]time.Time, error) {
	query := sqltext.Fill(`
		SELECT DISTINCT TABLE_NAME, RUN_AT::DATE AS TAKEN_ON
		FROM {batches}
		WHERE PURPOSE = 'snapshot'`, sqltext.Parts{"batches": l.batches})
	days := map[sqltext.Name][]time.Time{}
	err := l.eachRow(ctx, session, query, func(table sqltext.Name, row snowflake.Row) {
		days[table] = append(days[table], row.Time("TAKEN_ON"))
	})
	return days, err
}

// eachRow runs a query whose rows are each about the table in TABLE_NAME.
func (l Ledger) eachRow(ctx context.Context, session *snowflake.Session, query string, visit func(sqltext.Name, snowflake.Row)) error {
	err := session.Each(ctx, func(row snowflake.Row) error {
		table, err := sqltext.ParseName(row.Text("TABLE_NAME"))
		if err != nil {
			return err
		}
		visit(table, row)
		return nil
	}, query)
	if err != nil {
		return l.readError(err)
	}
	return nil
}
