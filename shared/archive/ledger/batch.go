package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Purpose says why a batch was written.
type Purpose string

// These batches compare a stretch of the source with the archive.
const (
	PurposeBackfill  Purpose = "backfill"
	PurposeWindow    Purpose = "window"
	PurposeReconcile Purpose = "reconcile"
	PurposeWhole     Purpose = "whole"
	PurposePart      Purpose = "part"
	PurposeSnapshot  Purpose = "snapshot"
	PurposeRepair    Purpose = "repair"
)

// These batches record an event in the life of a table.
const (
	PurposeAdopt       Purpose = "adopt"
	PurposeCompare     Purpose = "compare"
	PurposeGap         Purpose = "gap"
	PurposeIdentify    Purpose = "identify"
	PurposeProbe       Purpose = "probe"
	PurposeRecreate    Purpose = "recreate"
	PurposeRedact      Purpose = "redact"
	PurposeUnavailable Purpose = "unavailable"
)

// Erase is the purpose of a batch that blanks cells at a person's request, and changes nothing else.
const Erase Purpose = "erase"

// Batch is the ledger's entry for one commit to an archive table.
type Batch struct {
	View    config.View
	RunID   string
	Purpose Purpose
	// Read is the stretch of the source that was compared.
	Read Stretch
	// Reconciled lists older stretches that were compared with it. Each gets a row of its own, with
	// the numbers just before the batch's and with no counts.
	Reconciled []Stretch
	Counts     Counts
	// Gap is set if the batch found one.
	Gap *Gap
	// Position is where the table stands afterwards, but for what Counts and Gap add to it.
	Position Position
}

// Stretch is a part of the source's time. A zero end is open.
type Stretch struct{ From, To time.Time }

// Counts says what was written.
type Counts struct {
	Added int64 `json:"added"`
	// Updated counts rows that settled, were filled in, went missing, were closed or were redacted.
	Updated int64 `json:"updated"`
	// Removed counts rows older than keep, and bucket rows that the source merged.
	Removed int64 `json:"removed"`
	// SharedKeys counts the keys under which an added row was kept beside another.
	SharedKeys int64 `json:"shared_keys"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Added += other.Added
	c.Updated += other.Updated
	c.Removed += other.Removed
	c.SharedKeys += other.SharedKeys
}

// ErrOvertaken means that the table is no longer at the position that a batch started from.
var ErrOvertaken = errors.New("another run archived this view meanwhile, so this one's batch was rolled back")

// Append records a batch that started from the position last, and returns the new position.
// It must come last in the transaction that writes the batch's rows. The lease is the mutex,
// and this is a second defence: it returns ErrOvertaken if another batch has committed since.
func (l Ledger) Append(ctx context.Context, session *snowflake.Session, last Position, b Batch) (Position, error) {
	next := b.Position
	next.Rows = max(0, next.Rows+b.Counts.Added-b.Counts.Removed)
	if b.Gap != nil {
		next.Gaps = append(slices.Clone(next.Gaps), *b.Gap)
		if err := l.appendGap(ctx, session, b); err != nil {
			return last, err
		}
	}
	progress, err := json.Marshal(next)
	if err != nil {
		return last, err
	}

	// The bound on RUN_AT lets Snowflake skip the ledger's past.
	sinceLast := "TRUE"
	if !last.RunAt.IsZero() {
		sinceLast = "(RUN_AT >= " + sqltext.Literal(last.RunAt) + ")"
	}
	var rows []string
	var values []any
	addRow := func(number int64, purpose Purpose, read Stretch, counts Counts) {
		rows = append(rows, "SELECT ? AS BATCH, ? AS PURPOSE, ?::TIMESTAMP_LTZ AS READ_FROM, ?::TIMESTAMP_LTZ AS READ_TO, "+
			"? AS ADDED, ? AS UPDATED, ? AS REMOVED, ? AS SHARED")
		values = append(values, number, string(purpose), orNull(read.From), orNull(read.To),
			counts.Added, counts.Updated, counts.Removed, counts.SharedKeys)
	}
	for i, stretch := range b.Reconciled {
		addRow(next.Batch-int64(len(b.Reconciled)-i), PurposeReconcile, stretch, Counts{})
	}
	addRow(next.Batch, b.Purpose, b.Read, b.Counts)

	insert := sqltext.Fill(`
		INSERT INTO {batches} (
		  VIEW_NAME, TABLE_NAME, KIND, RUN_ID, RUN_AT, COVERED_FROM, COVERED_TO, PROGRESS,
		  BATCH, PURPOSE, READ_FROM, READ_TO, ROWS_ADDED, ROWS_UPDATED, ROWS_REMOVED, SHARED_KEYS)
		SELECT ?, ?, ?, ?, ?::TIMESTAMP_LTZ, ?::TIMESTAMP_LTZ, ?::TIMESTAMP_LTZ, ?, b.*
		FROM ({rows}) b
		CROSS JOIN (SELECT COUNT(*) AS TAKEN FROM {batches} WHERE TABLE_NAME = ? AND BATCH > ? AND {sinceLast}) others
		WHERE TAKEN = 0`, sqltext.Parts{"batches": l.batches, "sinceLast": sinceLast, "rows": strings.Join(rows, " UNION ALL ")})
	table := b.View.Table.Display()
	shared := []any{
		b.View.Name.Display(), table, string(b.View.Kind), b.RunID, next.RunAt, orNull(next.Since), orNull(next.Through), string(progress),
	}
	added, err := session.Exec(ctx, insert, slices.Concat(shared, values, []any{table, last.Batch})...)
	if err != nil {
		return last, err
	}
	if added == 0 {
		return last, ErrOvertaken
	}
	return next, nil
}

func (l Ledger) appendGap(ctx context.Context, session *snowflake.Session, b Batch) error {
	insert := sqltext.Fill(`
		INSERT INTO {gaps} (VIEW_NAME, TABLE_NAME, BATCH, GAP_FROM, GAP_TO, REASON)
		SELECT ?, ?, ?, ?::TIMESTAMP_LTZ, ?::TIMESTAMP_LTZ, ?`, sqltext.Parts{"gaps": l.gaps})
	_, err := session.Exec(ctx, insert,
		b.View.Name.Display(), b.View.Table.Display(), b.Position.Batch, b.Gap.From, b.Gap.To, b.Gap.Reason)
	return err
}

func orNull(moment time.Time) any {
	if moment.IsZero() {
		return nil
	}
	return moment
}
