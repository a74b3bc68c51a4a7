package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// Verify compares the archive with its evidence, and with all that the source still holds. Without
// Repair it changes nothing, not even a table's columns, and so takes no lease.
func Verify(ctx context.Context, run *job.Run, request Request) (result Result, err error) {
	if request.Repair {
		return performNow(ctx, run, request, verifyView)
	}
	views, err := Select(run.Env, request.Views)
	if err != nil {
		return result, err
	}
	record, err := job.ReadRecord[State](ctx, run.Store, string(config.Archiver))
	if err != nil {
		return result, err
	}
	lease, err := run.Store.Lease(ctx, string(config.Archiver))
	if err != nil {
		return result, err
	}
	left := job.TimeLeft(ctx)
	ctx, cancel := context.WithTimeout(ctx, left-left/30) // leaves time to answer
	defer cancel()
	d := newDriver(ctx, run, request, record.State)
	d.readOnly = true
	d.verifying = true
	if result.Views, err = d.work(ctx, views, verifyView); err != nil {
		return result, err
	}
	if result.Evidence, err = d.closeEvidence(ctx); err != nil {
		return result, err
	}
	result.Views = append(result.Views, d.ledgerOutcomes()...)
	if slices.ContainsFunc(result.Views, func(o Outcome) bool { return len(o.Tampered) > 0 }) {
		err = checkUndisturbed(ctx, run, lease)
	}
	return result, err
}

// checkUndisturbed keeps the rows of a run that was under way meanwhile from being taken for somebody else's.
func checkUndisturbed(ctx context.Context, run *job.Run, before *store.Lease) error {
	lease, err := run.Store.Lease(ctx, string(config.Archiver))
	if err != nil {
		return err
	}
	if before.Held(run.Now()) || lease.Token != before.Token {
		return errors.New("the archiver was writing while the archive was compared with its evidence: try again when it has finished")
	}
	return nil
}

// verifyView goes on from the outcome's Resume, so that a second attempt counts no day twice.
func verifyView(ctx context.Context, v *viewRun) error {
	v.outcome.Status = Verified
	evidenceErr := compareEvidence(ctx, v)
	if passing(evidenceErr) || errors.Is(evidenceErr, errOutOfTime) {
		return evidenceErr
	}
	err := compareSource(ctx, v)
	if _, stopped := errors.AsType[*stop](err); err != nil && !stopped {
		return err
	}
	if v.outcome.differs(!v.readOnly) || !v.readOnly && v.guard.Differs() {
		v.outcome.Status = Differs
		err = nil // a view that cannot be read must not hide that
	}
	return cmp.Or(evidenceErr, err)
}

func compareSource(ctx context.Context, v *viewRun) error {
	if err := v.Open(ctx); err != nil {
		return err
	}
	left := diff.Rows{FromPart: v.outcome.ResumePart, ToPart: diff.Parts}
	if v.View.Kind != config.StateView {
		var err error
		if left, err = verifyForgotten(ctx, v); err != nil {
			return err
		}
	}
	return v.pacer.inSlices(ctx, v.Table, left, func(rows diff.Rows) (int64, error) { return verifySlice(ctx, v, rows) })
}

// differ reports whether days show something wrong that a repair has not mended.
func differ(days []Day, repaired bool) bool {
	return slices.ContainsFunc(days, func(day Day) bool { return day.Doubled > 0 || !repaired && day.Missing+day.Outdated > 0 })
}

// verifyForgotten searches the years that the source has forgotten for doubles, and returns the rows that are left to compare.
func verifyForgotten(ctx context.Context, v *viewRun) (diff.Rows, error) {
	bottom := config.Later(v.horizon(), v.floor())
	oldest := config.Later(config.Earlier(v.Position.Oldest, bottom), v.floor())
	var err error
	if v.outcome.Resume.IsZero() {
		if oldest, err = probeOldest(ctx, v); err != nil {
			return diff.Rows{}, err
		}
		first, err := firstTime(ctx, v.Table, v.Layout.Stored, diff.Span{From: diff.MinTime, To: oldest})
		if err != nil {
			return diff.Rows{}, err
		}
		v.outcome.Resume = config.Earlier(first, oldest)
	}
	from := v.outcome.Resume
	if from.Before(oldest) {
		err = v.pacer.inSlices(ctx, v.Table, diff.Rows{Spans: []diff.Span{{From: from, To: oldest}}}, func(rows diff.Rows) (int64, error) {
			days, err := findings(ctx, v.Session, v.Layout.DoublesSQL(rows))
			if err == nil {
				v.outcome.verified(rows, days)
			}
			return fewRows, err // their number is unknown, and they say nothing of the source's fixed cost
		})
		from = oldest
	}
	return diff.Rows{Spans: []diff.Span{{From: from}}, Undated: !from.After(bottom)}, err
}

func verifySlice(ctx context.Context, v *viewRun, rows diff.Rows) (int64, error) {
	isState := v.View.Kind == config.StateView
	// A repair must not add an event that is archived without its time, which can now lie in any slice.
	compared := rows
	compared.Undated = rows.Undated || !isState && !v.readOnly
	c, err := compare(ctx, v.Table, compared)
	if err != nil {
		return 0, err
	}
	if isState {
		if err := checkEmptied(v.Table, c); err != nil {
			return 0, err
		}
	}
	days, err := findings(ctx, v.Session, c.FindingsSQL(rows))
	if err != nil {
		return 0, err
	}
	// Merging a state view also counts as a sighting of its missing rows, so it is done only at need.
	if !v.readOnly && (!isState || differ(days, false)) {
		err = repair(ctx, v.Table, c)
	}
	if err == nil {
		v.outcome.verified(rows, days)
	}
	return c.Tally.Held, err
}

func repair(ctx context.Context, t *Table, c diff.Comparison) error {
	b := Batch{Purpose: ledger.PurposeRepair, Next: t.Position}
	if t.View.Kind != config.StateView {
		b.Read = c.Rows.Spans[0]
		return merge(ctx, t, c, b)
	}
	// A clock that was set back must not date a version before the last one.
	t.Now = config.Later(t.Now, t.Position.Through)
	c.Now = t.Now
	if c.Rows.AllParts() {
		noteSnapshot(t, &b.Next)
	}
	return merge(ctx, t, c, b)
}

func findings(ctx context.Context, session *snowflake.Session, query string) ([]Day, error) {
	return snowflake.Collect(ctx, session, func(row snowflake.Row) Day {
		day := Day{Missing: row.Int("MISSING"), Outdated: row.Int("OUTDATED"), Doubled: row.Int("DOUBLED"), Inherited: row.Int("INHERITED")}
		if !row.Null("ON_DAY") {
			day.Day = row.Time("ON_DAY").Format(time.DateOnly)
		}
		return day
	}, query)
}

// verified notes what was found in a slice, and where to go on.
func (o *Outcome) verified(rows diff.Rows, days []Day) {
	o.Days = addDays(o.Days, days)
	o.ResumePart = rows.ToPart
	if rows.Spans != nil {
		o.Resume = rows.Spans[0].To
	}
}

// addDays adds up two lists of days, and sorts the result.
func addDays(days, more []Day) []Day {
	for _, day := range more {
		i, found := slices.BinarySearchFunc(days, day, func(a, b Day) int { return strings.Compare(a.Day, b.Day) })
		if !found {
			days = slices.Insert(days, i, Day{Day: day.Day})
		}
		days[i].Missing += day.Missing
		days[i].Outdated += day.Outdated
		days[i].Doubled += day.Doubled
		days[i].Inherited += day.Inherited
	}
	return days
}
