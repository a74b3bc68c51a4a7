package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Duration is a length of time such as 90s, 15m, 1h30m, 31d, 2w or 7y. Years are
// rounded up to whole days, so that they are never shorter than the calendar's.
type Duration struct{ time.Duration }

var (
	durationPart = regexp.MustCompile(`^(\d{1,9}) *([a-z]+) *`)

	durationUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour,
		"d": Day, "day": Day,
		"w": 7 * Day, "week": 7 * Day,
		"y": year, "year": year,
	}
)

const year = 365*Day + 6*time.Hour

// UnmarshalText reads a duration. A bare 0 needs no unit.
func (d *Duration) UnmarshalText(text []byte) error {
	d.Duration = 0
	rest := strings.TrimSpace(string(text))
	for rest != "0" {
		match := durationPart.FindStringSubmatch(rest)
		if match == nil {
			return notADuration(text)
		}
		name := match[2]
		if len(name) > 2 {
			name = strings.TrimSuffix(name, "s")
		}
		unit, known := durationUnits[name]
		count, _ := strconv.ParseFloat(match[1], 64)
		if !known {
			return notADuration(text)
		}
		if count*float64(unit)+float64(d.Duration) > float64(200*year) {
			return fmt.Errorf("%q is over 200 years", text)
		}
		if unit == year {
			count, unit = math.Ceil(count*365.25), Day
		}
		d.Duration += time.Duration(count) * unit
		rest = rest[len(match[0]):]
		if rest == "" {
			break
		}
	}
	return nil
}

func notADuration(text []byte) error {
	return fmt.Errorf("%q is not a length of time: write a whole number and a unit, as in 90s, 15m, 12h, 31d, 2w or 7y", text)
}

// String writes the duration to the second, in a form that UnmarshalText reads.
func (d Duration) String() string {
	var text strings.Builder
	rest := d.Duration
	for _, name := range []string{"d", "h", "m", "s"} {
		if count := rest / durationUnits[name]; count > 0 {
			fmt.Fprintf(&text, "%d%s", count, name)
			rest -= count * durationUnits[name]
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}

// MarshalText writes the String form.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
