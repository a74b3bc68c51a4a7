package ledger

import (
	"fmt"
	"time"
)

// Beginning is the batch that a follower has seen before it has seen any.
// Adopted rows come next: they count as batch 0.
const Beginning int64 = -1

// Cursor is a follower's way through one table: it has seen the batch After, and
// reads no further than Through. It then stores Through, with what it made of the rows.
//
// A table's batches are numbered in the order in which they commit, so a follower
// misses no row, whatever the row's own time.
type Cursor struct{ After, Through int64 }

// Additions leads from a batch that was seen to the table's latest.
func (s Summary) Additions(seen int64) Cursor { return Cursor{seen, s.LastBatch} }

// Changes leads from a batch that was seen to the latest that added or changed rows.
func (s Summary) Changes(seen int64) Cursor { return Cursor{seen, s.lastChange} }

// BeforeRun returns the table's last batch before the archiver's latest run, which started at a time.
func (s Summary) BeforeRun(started time.Time) int64 {
	if s.lastRunAt.Before(started.Truncate(time.Second)) {
		return s.LastBatch // that run did not write to this table
	}
	return s.beforeLastRun
}

// Done reports whether no batch is left to read.
func (c Cursor) Done() bool { return c.After >= c.Through }

// Added is the SQL condition for the rows that the batches brought.
func (c Cursor) Added() string { return c.selects("_BATCH") }

// Changed is the SQL condition for the rows that the batches brought or changed.
// A row that a later batch has changed again is left for that batch.
func (c Cursor) Changed() string { return c.selects("_LAST_BATCH") }

func (c Cursor) selects(column string) string {
	condition := fmt.Sprintf("%s > %d AND %s <= %d", column, c.After, column, c.Through)
	if c.After == Beginning {
		return fmt.Sprintf("(%s IS NULL OR %s)", column, condition)
	}
	return condition
}
