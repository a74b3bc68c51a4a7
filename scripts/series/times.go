package series

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timeLayouts lists the ways the file may write a time. Whether 3/4/2026 is in March or April is settled for the
// whole file, by a date that reads only one way.
func timeLayouts(rows []row) ([]string, error) {
	layouts := withClocks("2006-1-2", "2006/1/2", "2.1.2006")
	if len(rows) == 0 || strings.Count(rows[0].time, "/") != 2 || strings.Index(rows[0].time, "/") > 2 {
		return layouts, nil
	}
	monthFirst, dayFirst := withClocks("1/2/2006", "1/2/06"), withClocks("2/1/2006", "2/1/06")
	for _, r := range rows {
		_, month := parseTime(r.time, monthFirst)
		_, day := parseTime(r.time, dayFirst)
		if !day {
			return monthFirst, nil
		} else if !month {
			return dayFirst, nil
		}
	}
	return nil, errors.New("the dates could be day/month or month/day: write them like 2026-01-31")
}

func withClocks(dates ...string) []string {
	var layouts []string
	for _, date := range dates {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ""} {
			for _, zone := range []string{"Z07:00", "", " Z0700", " Z07:00", "Z0700", "Z07", " UTC"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return layouts
}

// parseTime also takes seconds or milliseconds since 1970. It moves the layout that fits to the front, as the
// next row will most likely be written the same way.
func parseTime(text string, layouts []string) (time.Time, bool) {
	if epoch, err := strconv.ParseInt(text, 10, 64); err == nil {
		if len(text) > 10 {
			return time.UnixMilli(epoch).UTC(), len(text) == 13
		}
		return time.Unix(epoch, 0).UTC(), len(text) >= 9
	}
	var at time.Time
	i := slices.IndexFunc(layouts, func(layout string) bool {
		var err error
		at, err = time.ParseInLocation(layout, text, time.UTC)
		return err == nil
	})
	if i > 0 {
		layouts[0], layouts[i] = layouts[i], layouts[0]
	}
	return at, i >= 0
}
