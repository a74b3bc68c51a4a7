package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// CheckSchedule is a Schedule that may also be written as DATA_METRIC_SCHEDULE's intervals are: 15 MINUTE.
type CheckSchedule struct{ Schedule }

var (
	minuteInterval = regexp.MustCompile(`(?i)^\s*(\d+)\s*MINUTES?\s*$`)
	intervalCrons  = map[string]string{
		"5": "*/5 *", "15": "*/15 *", "30": "*/30 *", "60": "0 *", "720": "0 */12", "1440": "0 0",
	}
)

// UnmarshalText reads a cron schedule or an interval.
func (s *CheckSchedule) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "TRIGGER_ON_CHANGES") {
		return fmt.Errorf("%s leaves no time by which a result is overdue: give a schedule, and run `firn check` after each load", text)
	}
	if match := minuteInterval.FindSubmatch(text); match != nil {
		cron, allowed := intervalCrons[string(match[1])]
		if !allowed {
			return fmt.Errorf("%q is not an interval that Snowflake allows: use 5, 15, 30, 60, 720 or 1440 MINUTE, or cron", text)
		}
		text = []byte(cron + " * * * UTC")
	}
	return s.Schedule.UnmarshalText(text)
}

// shortestGap looks at two hours' worth of firings, as the minutes are the same in every hour.
func (s CheckSchedule) shortestGap() time.Duration {
	shortest := Day
	at := s.Next(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	for i := 0; i < 2*12+1 && !s.IsZero(); i++ {
		next := s.Next(at)
		shortest = min(shortest, next.Sub(at))
		at = next
	}
	return shortest
}

// QuietWindow is a time in which alerts wait. It has any of weekdays (SAT-SUN or MON,WED), dates
// (2026-12-24..2026-12-26 or until 2026-12-26) and hours (22:00-06:00), and may end in a time zone.
type QuietWindow struct {
	text        string
	days        []time.Weekday
	first, last string // dates, both included; without first, every day up to last
	from, until string // times of day; hours past midnight belong to the day before
	zone        *time.Location
}

var (
	quietHours = regexp.MustCompile(`^((?:[01]\d|2[0-3]):[0-5]\d)-((?:[01]\d|2[0-3]):[0-5]\d|24:00)$`)
	quietDates = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)?(?:\.\.(\d{4}-\d\d-\d\d))?$`)
	quietUntil = regexp.MustCompile(`(?i)(^|\s)until\s+`)
	weekdays   = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
)

// UnmarshalText reads a window.
func (w *QuietWindow) UnmarshalText(text []byte) error {
	*w = QuietWindow{text: string(text)}
	valid := true
	for field := range strings.FieldsSeq(quietUntil.ReplaceAllString(w.text, " ..")) {
		valid = valid && w.read(field)
	}
	if !valid || w.days == nil && w.last == "" && w.from == "" {
		return fmt.Errorf("%q is not a quiet window: write one such as SAT-SUN, MON-FRI 22:00-06:00 Europe/Berlin, "+
			"2026-12-24..2026-12-26 or until 2026-12-26", text)
	}
	return nil
}

func (w *QuietWindow) read(field string) (valid bool) {
	if match := quietHours.FindStringSubmatch(field); match != nil && w.from == "" {
		w.from, w.until = match[1], match[2]
		return w.from != w.until
	}
	if match := quietDates.FindStringSubmatch(field); match != nil && w.last == "" {
		w.first = match[1]
		w.last = cmp.Or(match[2], w.first)
		first, firstErr := time.Parse(time.DateOnly, cmp.Or(w.first, w.last))
		last, lastErr := time.Parse(time.DateOnly, w.last)
		return firstErr == nil && lastErr == nil && !last.Before(first)
	}
	if days := readWeekdays(field); days != nil {
		w.days = append(w.days, days...)
		return true
	}
	var err error
	w.zone, err = time.LoadLocation(field)
	return err == nil && field != "Local"
}

func readWeekdays(field string) (days []time.Weekday) {
	for span := range strings.SplitSeq(strings.ToUpper(field), ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		day, last := slices.Index(weekdays, from), slices.Index(weekdays, to)
		if day < 0 || last < 0 {
			return nil
		}
		for ; day != last; day = (day + 1) % 7 {
			days = append(days, time.Weekday(day))
		}
		days = append(days, time.Weekday(last))
	}
	return days
}

// MarshalText writes the window as it was given.
func (w QuietWindow) MarshalText() ([]byte, error) { return []byte(w.text), nil }

func (w QuietWindow) contains(at time.Time, zone *time.Location) bool {
	if w.zone != nil {
		zone = w.zone
	}
	at = at.In(zone)
	clock := at.Format("15:04")
	overnight := w.until < w.from
	switch {
	case w.from == "":
	case overnight && clock < w.until:
		at = at.AddDate(0, 0, -1)
	case clock < w.from || !overnight && clock >= w.until:
		return false
	}
	date := at.Format(time.DateOnly)
	return (w.days == nil || slices.Contains(w.days, at.Weekday())) && (w.last == "" || date >= w.first && date <= w.last)
}
