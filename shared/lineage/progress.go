package lineage

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// step is one commit of the derivation: a range of an archive table's batches, or
// one part of a batch that is too large.
type step struct {
	ledger.Cursor
	number int64
	// part counts from 1 to parts.
	part, parts int64
	rows        int64
}

// derived returns the batch up to which all is derived once the step has committed.
func (s step) derived() int64 {
	switch {
	case s.number == 0:
		return ledger.Beginning
	case s.part < s.parts:
		return s.After
	default:
		return s.Through
	}
}

// where selects the step's rows. Rows that the archiver has filled in since are
// read again under their new batch, which adds no edge twice.
func (s step) where() string {
	condition := s.Changed()
	if s.parts > 1 {
		condition += fmt.Sprintf(" AND ABS(MOD(HASH(QUERY_ID), %d)) = %d", s.parts, s.part-1)
	}
	return condition
}

// readSteps returns each archive table's last step, by its Display name.
func (t tables) readSteps(ctx context.Context, session *snowflake.Session) (map[string]step, error) {
	query := sqltext.Fill(`
		SELECT TABLE_NAME, STEP, AFTER_BATCH, THROUGH_BATCH, PART, PARTS, ROWS_READ
		FROM {progress}
		QUALIFY ROW_NUMBER() OVER (PARTITION BY TABLE_NAME ORDER BY STEP DESC) = 1`, sqltext.Parts{"progress": t.progress})
	steps := map[string]step{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		steps[row.Text("TABLE_NAME")] = step{
			Cursor: ledger.Cursor{After: row.Int("AFTER_BATCH"), Through: row.Int("THROUGH_BATCH")},
			number: row.Int("STEP"), part: row.Int("PART"), parts: row.Int("PARTS"), rows: row.Int("ROWS_READ"),
		}
		return nil
	}, query)
	return steps, err
}

type batchSize struct{ batch, rows int64 }

// plan returns the steps from the last one up to a batch, each of at most about
// limit rows. The sizes are in order of batch.
func plan(last step, through int64, sizes []batchSize, limit int64) (steps []step) {
	addParts := func() {
		for last.part < last.parts {
			last.number++
			last.part++
			steps = append(steps, last)
		}
	}
	addRange := func(through, rows int64) {
		parts := max(1, (rows+limit-1)/limit)
		batches := ledger.Cursor{After: last.derived(), Through: through}
		last = step{Cursor: batches, number: last.number, parts: parts, rows: rows / parts}
		addParts()
	}

	addParts() // those that the last run left
	var rows int64
	for _, size := range sizes {
		if size.batch <= last.derived() {
			continue
		}
		if rows > 0 && rows+size.rows > limit {
			addRange(size.batch-1, rows)
			rows = 0
		}
		rows += size.rows
	}
	if last.derived() < through {
		addRange(through, rows)
	}
	return steps
}
