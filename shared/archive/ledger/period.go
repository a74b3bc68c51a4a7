package ledger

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
	period := Period{Since: from.UTC(), Until: to.UTC().Add(length)}
	if !period.Since.Before(period.Until) {
		return Period{}, fmt.Errorf("the period would end (%s) before it starts (%s)", until, since)
	}
	return period, nil
}

// Unbounded reports whether both ends are open.
func (p Period) Unbounded() bool { return p.Since.IsZero() && p.Until.IsZero() }

// End is Until, or now if that comes first.
func (p Period) End(now time.Time) time.Time {
	if p.Until.IsZero() || p.Until.After(now) {
		return now
	}
	return p.Until
}

// Overlaps is the SQL condition that the time from first to last reaches into the period.
// An unknown time does.
func (p Period) Overlaps(first, last string) string {
	parts := sqltext.Parts{"first": first, "last": last, "since": sqltext.Literal(p.Since), "until": sqltext.Literal(p.Until)}
	condition := "TRUE"
	if !p.Until.IsZero() {
		condition = sqltext.Fill("({first} IS NULL OR {first} < {until})", parts)
	}
	if !p.Since.IsZero() {
		condition += sqltext.Fill(" AND ({last} IS NULL OR {last} >= {since})", parts)
	}
	return condition
}

func (p Period) meets(gap Gap) bool {
	return (gap.To.IsZero() || !gap.To.Before(p.Since)) && (p.Until.IsZero() || gap.From.Before(p.Until))
}
