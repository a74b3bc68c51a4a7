package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Verify compares the archive with all that the source still holds. Without
// Repair it changes nothing, not even a table's columns, and so takes no lease.
func Verify(ctx context.Context, run *job.Run, request Request) ([]Outcome, error) {
	if request.Repair {
		return performNow(ctx, run, request, (*keeper).verify)
	}
	views, err := Select(run.Env, request.Views)
	if err != nil {
		return nil, err
	}
	record, err := job.ReadRecord[State](ctx, run.Store, string(config.Archiver))
	if err != nil {
		return nil, err
	}
	left := job.TimeLeft(ctx)
	ctx, cancel := context.WithTimeout(ctx, left-left/30) // leaves time to answer
	defer cancel()
	return (&crew{run: run, request: request, state: record.State}).work(ctx, views, (*keeper).verify)
}

func (k *keeper) verify(ctx context.Context) (err error) {
	k.outcome.Status, k.expired = Verified, true // a repair only adds
	if k.crew.writes {
		err = k.open(ctx)
	} else {
		var table []sqltext.Column
		if _, table, err = k.describe(ctx); table == nil {
			k.start(k.Keep.Duration)
		}
	}
	switch {
	case err != nil:
	case k.Kind == config.StateView:
		err = k.verifySlice(ctx, span{})
	default:
		err = k.verifyHistory(ctx)
	}
	if err != nil {
		return err
	}
	if differ(k.outcome.Days, k.crew.writes) {
		k.outcome.Status = Differs
		return nil
	}
	return k.checkWitness(ctx)
}

// differ reports whether days show something wrong that a repair has not mended.
func differ(days []Day, repaired bool) bool {
	return slices.ContainsFunc(days, func(day Day) bool { return day.Doubled > 0 || !repaired && day.Missing+day.Outdated > 0 })
}

func (k *keeper) verifyHistory(ctx context.Context) error {
	oldest, err := k.oldest(ctx)
	if err != nil {
		return err
	}
	from := k.crew.request.Resume[k.Name]
	if from.IsZero() {
		past := span{from: minTime, to: oldest}
		if from, err = snowflake.One(ctx, k.Session, func(row snowflake.Row) time.Time { return earlier(row.Time("OLDEST"), oldest) },
			fmt.Sprintf("SELECT MIN(%s) AS OLDEST FROM %s WHERE %s", k.Time, k.layout.stored, past.covers(k.Time.String()))); err != nil {
			return fmt.Errorf("read %s: %w", k.Table.Display(), err)
		}
	}
	if from.Before(oldest) {
		// The source has forgotten these years, so they can only be searched for doubles.
		if err := k.inSlices(ctx, span{from: from, to: oldest}, func(ctx context.Context, slice span) error {
			days, err := k.tally(ctx, k.doublesSQL(slice))
			if err == nil {
				k.outcome.Days = addDays(k.outcome.Days, days)
			}
			return err
		}); err != nil {
			return err
		}
		from, k.outcome.Resume = oldest, oldest
	}
	return k.inSlices(ctx, span{from: from, undated: from.Equal(oldest)}, k.verifySlice)
}

func (k *keeper) verifySlice(ctx context.Context, slice span) error {
	d, err := k.compare(ctx, slice)
	if err != nil {
		return err
	}
	days, err := k.tally(ctx, k.plannedSQL(d)+"\n  UNION ALL\n  "+k.doublesSQL(slice))
	switch {
	case err != nil:
	case k.Kind == config.StateView && d.held == 0 && d.orphans > 0:
		err = k.suddenlyEmpty(d)
	case !k.crew.writes:
	case k.Kind != config.StateView:
		err = k.apply(ctx, ledger.PurposeRepair, d, func(*ledger.Position) {})
	case differ(days, false):
		err = k.applySnapshot(ctx, ledger.PurposeRepair, d)
	}
	if err == nil {
		k.outcome.Days = addDays(k.outcome.Days, days)
	}
	return err
}

// tally adds up findings by day.
func (k *keeper) tally(ctx context.Context, findings string) ([]Day, error) {
	return snowflake.Collect(ctx, k.Session, func(row snowflake.Row) Day {
		day := Day{Missing: row.Int("MISSING"), Outdated: row.Int("OUTDATED"), Doubled: row.Int("DOUBLED"), Inherited: row.Int("INHERITED")}
		if !row.Null("ON_DAY") {
			day.Day = row.Time("ON_DAY").Format(time.DateOnly)
		}
		return day
	}, fmt.Sprintf(`SELECT TO_DATE(_AT::TIMESTAMP_LTZ) AS ON_DAY, SUM(MISSING) AS MISSING, SUM(OUTDATED) AS OUTDATED, SUM(DOUBLED) AS DOUBLED, SUM(INHERITED) AS INHERITED FROM (
  %s
) GROUP BY 1`, findings))
}

// plannedSQL finds what a difference's plan would do. A state row that has
// vanished is not counted: the archive is right to wait for a second run.
func (k *keeper) plannedSQL(d difference) string {
	planned := fmt.Sprintf("SELECT _AT, 1 AS MISSING, 0 AS OUTDATED, 0 AS DOUBLED, 0 AS INHERITED FROM (%s)", k.additionsSQL(d))
	if d.paired {
		planned += fmt.Sprintf("\n  UNION ALL\n  SELECT _AT, 0, 1, 0, 0 FROM (%s) WHERE _ACTION IN ('revise', 'remove')", k.changesSQL())
	}
	return planned
}

// doublesSQL finds the rows that are stored twice.
func (k *keeper) doublesSQL(slice span) string {
	return sqltext.Fill(`
		SELECT _AT, 0 AS MISSING, 0 AS OUTDATED,
		  IFF(COUNT({firstBatch}) > 0, COUNT(*) - 1, 0) AS DOUBLED,
		  IFF(COUNT({firstBatch}) = 0, COUNT(*) - 1, 0) AS INHERITED
		FROM (SELECT {time} AS _AT, HASH({wholeRow}) AS _HASH, {firstBatch} FROM {stored} WHERE {live})
		GROUP BY _AT, _HASH
		HAVING COUNT(*) > 1`, sqltext.Parts{
		"stored": k.layout.stored, "firstBatch": firstBatch.Name, "time": k.timeOf(""), "live": k.live("", slice),
		"wholeRow": strings.Join(append([]string{k.identity("")}, k.layout.retired...), ", "),
	})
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
