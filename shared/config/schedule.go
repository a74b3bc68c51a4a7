package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Lambda's runtime need not have the zone files

	"github.com/robfig/cron/v3"
)

// Schedule is Snowflake's five-field cron and a time zone, as in
// "0 1 * * * America/Chicago". The zero Schedule never fires.
//
// A time that daylight saving skips fires as much later as the clocks moved. A
// time that it repeats fires the first time only, unless every hour is listed.
type Schedule struct {
	text string
	spec *cron.SpecSchedule
	zone *time.Location
	// last is set by L: the month's last day, or the last such weekday in it.
	lastDay, lastWeekday bool
}

const (
	everyHour = 1<<24 - 1
	// wildcard is the bit that the cron library sets on a field written as *.
	wildcard = 1 << 63
)

var (
	usingCron   = regexp.MustCompile(`(?i)^\s*USING\s+CRON\s`)
	lastWeekday = regexp.MustCompile(`(?i)^([0-6]|[a-z]{3})L$`)
)

// UnmarshalText reads a schedule, with or without USING CRON before it.
func (s *Schedule) UnmarshalText(text []byte) error {
	fields := strings.Fields(usingCron.ReplaceAllString(string(text), ""))
	if len(fields) != 6 {
		return fmt.Errorf("%q is not a schedule: write minute, hour, day, month, weekday and a time zone, as in 0 1 * * * UTC", text)
	}
	parsed := Schedule{text: strings.Join(fields, " ")}
	var err error
	if parsed.zone, err = time.LoadLocation(fields[5]); err != nil || fields[5] == "Local" {
		return fmt.Errorf("%q is not a time zone: end the schedule with one such as UTC or America/Chicago", fields[5])
	}
	parsed.lastDay = strings.EqualFold(fields[2], "L")
	if parsed.lastDay {
		fields[2] = "28-31"
	}
	if strings.EqualFold(fields[4], "L") {
		fields[4] = "SAT"
	} else if parsed.lastWeekday = lastWeekday.MatchString(fields[4]); parsed.lastWeekday {
		fields[4] = fields[4][:len(fields[4])-1]
	}
	spec, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).
		Parse("TZ=UTC " + strings.Join(fields[:5], " "))
	if err != nil {
		return fmt.Errorf("%q is not a schedule: %w", text, err)
	}
	parsed.spec, _ = spec.(*cron.SpecSchedule)
	if parsed.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return fmt.Errorf("%q names a day that never comes", text)
	}
	*s = parsed
	return nil
}

// String returns the six fields, without USING CRON.
func (s Schedule) String() string { return s.text }

// MarshalText writes the String form.
func (s Schedule) MarshalText() ([]byte, error) { return []byte(s.text), nil }

// IsZero reports whether no schedule was given.
func (s Schedule) IsZero() bool { return s.spec == nil }

// Zone returns the schedule's time zone.
func (s Schedule) Zone() *time.Location { return s.zone }

// Due reports whether the schedule has fired since a run that began at last,
// however many times. What has never run is due at once.
func (s Schedule) Due(last, now time.Time) bool {
	return !s.IsZero() && (last.IsZero() || !s.Next(last).After(now))
}

// Next returns the first firing after a moment, in UTC.
func (s Schedule) Next(after time.Time) time.Time {
	if s.IsZero() {
		return time.Time{}
	}
	year, month, day := after.In(s.zone).Date()
	// From the day before, whose last hour daylight saving can move into this
	// one; up to eight years on, the longest wait for 29 February.
	for offset := -1; offset <= 8*366; offset++ {
		if date := time.Date(year, month, day+offset, 0, 0, 0, 0, time.UTC); s.firesOn(date) {
			if next := s.firstAfter(date, after); !next.IsZero() {
				return next
			}
		}
	}
	return time.Time{}
}

func (s Schedule) firesOn(date time.Time) bool {
	byDay := has(s.spec.Dom, date.Day()) && (!s.lastDay || date.AddDate(0, 0, 1).Day() == 1)
	byWeekday := has(s.spec.Dow, int(date.Weekday())) && (!s.lastWeekday || date.AddDate(0, 0, 7).Day() <= 7)
	if !has(s.spec.Month, int(date.Month())) {
		return false
	}
	if (s.spec.Dom|s.spec.Dow)&wildcard != 0 {
		return byDay && byWeekday
	}
	return byDay || byWeekday
}

// firstAfter returns the earliest firing of a date that is later than after.
// The date is a wall-clock midnight, written as if in UTC.
func (s Schedule) firstAfter(date, after time.Time) (first time.Time) {
	early, late := s.offsetAt(date.Add(-Day)), s.offsetAt(date.Add(2*Day))
	consider := func(moment time.Time) {
		if moment.After(after) && (first.IsZero() || moment.Before(first)) {
			first = moment
		}
	}
	// Away from a change of the clocks the firings come in order, so the search can start late and stop at the first.
	inOrder, start := early == late, 0
	if inOrder {
		start = max(0, int(after.Add(early).Sub(date).Minutes()))
	}
	for minute := start; minute < 24*60 && (!inOrder || first.IsZero()); minute++ {
		if !has(s.spec.Hour, minute/60) || !has(s.spec.Minute, minute%60) {
			continue
		}
		wall := date.Add(time.Duration(minute) * time.Minute)
		before, since := wall.Add(-early), wall.Add(-late)
		existsBefore := early == late || s.offsetAt(before) == early
		existsSince := early != late && s.offsetAt(since) == late
		if existsBefore || !existsSince {
			consider(before)
		}
		if existsSince && (!existsBefore || s.spec.Hour&everyHour == everyHour) {
			consider(since)
		}
	}
	return first
}

func (s Schedule) offsetAt(moment time.Time) time.Duration {
	_, seconds := moment.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func has(bits uint64, value int) bool { return bits&(1<<value) != 0 }
