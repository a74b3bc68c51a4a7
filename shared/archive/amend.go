package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// amendment is a change to archived rows of any age, which no comparison would make.
type amendment struct {
	purpose ledger.Purpose
	// assignments are applied to the rows that meet condition, and must make them cease to.
	assignments, condition string
	// with, if set, is a relation that both may refer to. The condition must join each row to at most one of its rows.
	with string
	// quiet leaves _LAST_BATCH alone, since no value of the view's changes and followers need not look again.
	quiet bool
}

// amend goes in slices from the oldest row that needs it, so a run that is cut short loses no work.
// It returns how many rows it found.
func amend(ctx context.Context, v *viewRun, a amendment) (int64, error) {
	parts := sqltext.Parts{"table": v.View.Table, "time": v.Layout.Time(""), "assignments": a.assignments, "condition": a.condition}
	parts["joined"], parts["from"] = "", ""
	if a.with != "" {
		parts["joined"] = ", " + a.with
		parts["from"] = "\nFROM " + a.with
	}
	var found int64
	left := diff.Rows{ToPart: diff.Parts}
	err := v.Session.Each(ctx, func(row snowflake.Row) error {
		found = row.Int("FOUND")
		if v.View.Kind != config.StateView {
			left = diff.Rows{Spans: []diff.Span{{From: config.Later(row.Time("OLDEST"), diff.MinTime)}}, Undated: true}
		}
		return nil
	}, sqltext.Fill("SELECT COUNT(*) AS FOUND, MIN({time}) AS OLDEST FROM {table}{joined} WHERE {condition}", parts))
	if err != nil || found == 0 {
		return 0, err
	}

	return found, v.pacer.inSlices(ctx, v.Table, left, func(rows diff.Rows) (updated int64, err error) {
		update := func(ctx context.Context, number int64) (ledger.Counts, error) {
			stamp := fmt.Sprintf(", _LAST_BATCH = %d", number)
			if a.quiet {
				stamp = ""
			}
			updated, err = v.Session.Exec(ctx, sqltext.Fill(`
				UPDATE {table}
				SET {assignments}{stamp}{from}
				WHERE {condition} AND {inSlice}`, parts.With(sqltext.Parts{"stamp": stamp, "inSlice": v.Layout.InTable("", rows)})))
			if a.quiet {
				return ledger.Counts{}, err
			}
			return ledger.Counts{Updated: updated}, err
		}
		err = v.Commit(ctx, Batch{Purpose: a.purpose, Next: v.Position, Writes: []Write{update}})
		return updated, err
	})
}

// identifyRows gives a _ROW_ID to the rows that were adopted, or archived by a release that gave them none.
func identifyRows(ctx context.Context, v *viewRun) error {
	if v.Position.Identified {
		return nil
	}
	ids := amendment{purpose: ledger.PurposeIdentify, assignments: "_ROW_ID = UUID_STRING()", condition: "_ROW_ID IS NULL", quiet: true}
	if _, err := amend(ctx, v, ids); err != nil {
		return fmt.Errorf("give the rows of %s their ids: %w", v.View.Table.Display(), err)
	}
	done := Batch{Purpose: ledger.PurposeIdentify, Next: v.Position}
	done.Next.Identified = true
	return v.Commit(ctx, done)
}
