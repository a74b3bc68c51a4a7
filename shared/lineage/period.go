package lineage

import (
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Period is the time that a question is about. A zero end is open, and Until is
// the first moment outside it.
type Period struct{ Since, Until time.Time }

// ParsePeriod reads two ends, each empty, a date or a time in RFC 3339. Both are
// included, so a date that ends the period means the end of that UTC day.
func ParsePeriod(since, until string) (Period, error) {
	var from, to config.Moment
	if since != "" {
		if err := from.UnmarshalText([]byte(since)); err != nil {
			return Period{}, err
		}
	}
	if until == "" {
		return Period{Since: from.UTC()}, nil
	}
	if err := to.UnmarshalText([]byte(until)); err != nil {
		return Period{}, err
	}
	length := time.Millisecond // the precision of ACCOUNT_USAGE
	if len(until) == len(time.DateOnly) {
		length = config.Day
	}
	if p := (Period{from.UTC(), to.UTC().Add(length)}); p.Since.Before(p.Until) {
		return p, nil
	}
	return Period{}, fmt.Errorf("the period would end (%s) before it starts (%s)", until, since)
}

func (p Period) open() bool { return p.Since.IsZero() && p.Until.IsZero() }

// end is Until, or now if that comes first.
func (p Period) end(now time.Time) time.Time {
	if p.Until.IsZero() || p.Until.After(now) {
		return now
	}
	return p.Until
}

// overlaps is SQL for whether the time from first to last reaches into the period.
// An unknown time does.
func (p Period) overlaps(first, last string) string {
	condition := "TRUE"
	if !p.Until.IsZero() {
		condition = fmt.Sprintf("(%[1]s IS NULL OR %[1]s < %[2]s)", first, sqltext.Literal(p.Until))
	}
	if !p.Since.IsZero() {
		condition += fmt.Sprintf(" AND (%[1]s IS NULL OR %[1]s >= %[2]s)", last, sqltext.Literal(p.Since))
	}
	return condition
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
