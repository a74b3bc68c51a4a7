package archive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/catalogue"
	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// suspectsEdition reports whether the run saw no row in a view that some editions leave empty.
func (v *viewRun) suspectsEdition() bool {
	// A run that only finished another's work may have read nothing but a quiet past.
	sawNothing := v.outcome.held == 0 && (v.Position.Rows == 0 || !v.interrupted)
	return v.err == nil && v.View.Witness != "" && sawNothing && v.outcome.Status != Differs
}

// askWitness tells a view that the edition leaves empty from a quiet account.
// It costs no read if the witness is among the runs.
func askWitness(runs []*viewRun) work {
	return func(ctx context.Context, v *viewRun) (err error) {
		witness := v.View.From.With(v.View.Witness)
		var busy bool
		if i := slices.IndexFunc(runs, func(other *viewRun) bool { return other.View.From == witness }); i >= 0 {
			// Of a large view only the last days and an old share were read, so old rows of the witness prove nothing.
			readWhole := v.Position.Rows <= v.run.Env.Archive.SmallView
			busy = runs[i].outcome.Added > 0 || readWhole && runs[i].outcome.held > 0
		} else {
			busy, err = WitnessIsBusy(ctx, v.Session, v.View, v.Now)
		}
		if err != nil && !snowflake.NotFound(err) {
			return err
		}
		if !busy {
			return nil
		}
		return recordUnavailable(ctx, v.Table)
	}
}

func recordUnavailable(ctx context.Context, t *Table) error {
	if !t.readOnly {
		next := t.Position
		if next.Rows == 0 {
			next.Since = t.Now // an empty view says nothing of the past
		}
		if err := t.Commit(ctx, Batch{Purpose: ledger.PurposeUnavailable, Next: next}); err != nil {
			return err
		}
	}
	t.outcome.warn = true
	return &stop{
		status: Unavailable,
		reason: fmt.Sprintf("%s is empty although %s is not, as on Standard Edition", t.View.Name.Display(), t.View.Witness.Display()),
		action: "Move to Enterprise Edition, or add the view to archive.skip.",
	}
}

// WitnessIsBusy reports whether a view's witness has recent rows.
func WitnessIsBusy(ctx context.Context, session *snowflake.Session, view config.View, now time.Time) (bool, error) {
	known := catalogue.Views()
	witness := known[slices.IndexFunc(known, func(other config.View) bool { return other.Name == view.Witness })]
	return HasRecentRows(ctx, session, view.From.With(witness.Name), witness.Time, now)
}

// HasRecentRows reports whether a history view has a row of the last week. It looks
// no further back, since finding a whole view empty can take Snowflake minutes.
func HasRecentRows(ctx context.Context, session *snowflake.Session, view sqltext.Name, at sqltext.Ident, now time.Time) (bool, error) {
	found, err := session.Query(ctx, sqltext.Fill("SELECT 1 FROM {view} WHERE {recent} LIMIT 1",
		sqltext.Parts{"view": view, "recent": diff.Span{From: now.Add(-7 * config.Day)}.Covers(at.String())}))
	return len(found.Rows) > 0, err
}
