package report

import (
	"context"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const daySeconds = int64(config.Day / time.Second)

// window is a stretch of time up to the present that is plotted, a point for each slice.
type window struct {
	Label string `json:"label"`
	// From and Slice are in seconds.
	From  int64 `json:"from"`
	Slice int64 `json:"slice"`
}

// windows returns the whole period from a time on, after its recent end if that is not all of it.
// Each has at most so many slices, of a whole number of units.
func (s Source) windows(from time.Time, recent, unit time.Duration, slices int) []window {
	cut := func(label string, from time.Time) window {
		step := int64(unit.Seconds())
		return window{label, from.Unix(), step * (1 + max(0, s.Now.Unix()-from.Unix()-1)/(step*int64(slices)))}
	}
	whole := cut("Whole period", from)
	if start := s.Now.Add(-recent).Truncate(unit); from.Before(start) {
		return []window{cut(fmt.Sprintf("Last %d days", recent/config.Day), start), whole}
	}
	return []window{whole}
}

// holds is SQL for whether a time is in the window.
func (w window) holds(column string) string {
	return column + " >= " + sqltext.Literal(time.Unix(w.From, 0))
}

// sliceOf is SQL for the number of a time's slice, counted from 1970 whatever the session's zone.
func (w window) sliceOf(column string) string {
	return fmt.Sprintf("FLOOR(DATE_PART(EPOCH_SECOND, %s) / %d)", column, w.Slice)
}

// oldest finds a table's first time in the period. It is zero if there is none.
func (s Source) oldest(ctx context.Context, table sqltext.Name, column string) (time.Time, error) {
	first, err := snowflake.One(ctx, s.Session, func(row snowflake.Row) time.Time { return row.Time("OLDEST") },
		fmt.Sprintf("SELECT MIN(%s) AS OLDEST FROM %s", column, table))
	if first.IsZero() {
		return first, err
	}
	return config.Later(first, s.Since), err
}
