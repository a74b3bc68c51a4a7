package archive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const (
	// A period is what one digest covers: about 72 minutes. As a power of two of
	// microseconds it takes a shift for each row, where an hour would take a division.
	periodBits = 32
	period     = time.Microsecond << periodBits
	// mostStretches is how many separate stretches one statement will read.
	mostStretches = 24
)

// recheck compares a slice that has been archived before. Nearly all of it still
// matches, so it first finds the periods that do not, from a few narrow columns.
//
// That misses only a change to a column that should never change. So every column
// is compared for one cycle after the columns have drifted, and in a row's last
// cycle before it expires.
func (k *keeper) recheck(ctx context.Context, slice span) (difference, error) {
	whole := !slices.ContainsFunc(k.layout.columns, isKey) || k.inLastCycle(slice.from) || k.at.Reconciled.Before(k.at.Drifted.Add(reconcileCycle))
	digested := k.layout.columns.where(func(c column) bool { return whole || c.key || c.changing || c.Name == k.Time })
	starts, err := snowflake.Collect(ctx, k.Session, func(row snowflake.Row) time.Time {
		// Undated rows come back as the period before minTime, and compare reads them in any case.
		return later(time.UnixMicro(row.Int("PERIOD_NUMBER")<<periodBits).UTC(), minTime.Add(-period))
	}, k.unequalPeriodsSQL(slice, digested))
	if err != nil {
		return difference{}, fmt.Errorf("read %s: %w", k.From.Display(), err)
	}
	if len(starts) == 0 {
		return difference{slice: slice}, nil
	}
	slice.only = stretchesOf(starts)
	return k.compare(ctx, slice)
}

// stretchesOf joins periods into stretches. Each begins a microsecond early, since
// Snowflake does not say which way EPOCH_MICROSECOND rounds.
func stretchesOf(starts []time.Time) (stretches []span) {
	slices.SortFunc(starts, time.Time.Compare)
	for _, start := range starts {
		next := span{from: start.Add(-time.Microsecond), to: start.Add(period)}
		if last := len(stretches) - 1; last >= 0 && (!stretches[last].to.Before(next.from) || last == mostStretches-1) {
			stretches[last].to = next.to
		} else {
			stretches = append(stretches, next)
		}
	}
	return stretches
}

// unequalPeriodsSQL selects the periods in which the source's rows are not, in these
// columns, those of the archive. Counts would not do: a doubled row hides a missing one.
func (k *keeper) unequalPeriodsSQL(slice span, cs columns) string {
	digests := func(values, from string) string {
		return fmt.Sprintf("SELECT BITSHIFTRIGHT(DATE_PART(EPOCH_MICROSECOND, %s::TIMESTAMP_LTZ), %d) AS PERIOD_NUMBER, HASH_AGG(%s) FROM %s WHERE %s GROUP BY 1",
			k.Time, periodBits, values, from, slice.covers(k.Time.String()))
	}
	return fmt.Sprintf("SELECT PERIOD_NUMBER FROM (\n  %s\n  EXCEPT\n  %s\n)",
		digests(sqltext.List(cs, column.converted), k.layout.source), digests(cs.list("#"), k.layout.stored))
}
