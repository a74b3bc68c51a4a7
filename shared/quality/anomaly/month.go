package anomaly

import (
	"slices"
	"time"
)

// A calendar says which day of an earlier month is the same as a date. It reports false if there is none.
type calendar func(date time.Time, monthsBack int) (time.Time, bool)

// calendars are the ways in which monthly work is planned.
var calendars = [...]calendar{sameDate, sameFromNearerEnd, sameWorkingDay}

// An event is a point that the day and the week did not explain. Its numbers are compressed.
type event struct {
	value  float64
	excess float64 // over the forecast
}

// month finds the events that come back each month.
type month struct {
	byIndex map[int]event       // by their points' place in the timeline
	repeats [len(calendars)]int // how many events each calendar has foreseen
}

// add notes an event at the point that is about to join the timeline.
func (m *month) add(times timeline, at int64, e event) {
	for i, c := range calendars {
		if before, ok := m.earlier(times, at, c, 1); ok && before.excess*e.excess > 0 {
			m.repeats[i]++
		}
	}
	if m.byIndex == nil {
		m.byIndex = map[int]event{}
	}
	m.byIndex[len(times)] = e
}

// events lists the peaks, or else the dips, at the same time of the last four months, by the calendar that fits best.
func (m *month) events(times timeline, at int64) []event {
	most := slices.Max(m.repeats[:])
	if most == 0 {
		return nil
	}
	best := calendars[slices.Index(m.repeats[:], most)]
	var peaks, dips []event
	for back := 1; back <= 4; back++ {
		switch e, _ := m.earlier(times, at, best, back); {
		case e.excess > 0:
			peaks = append(peaks, e)
		case e.excess < 0:
			dips = append(dips, e)
		}
	}
	if len(dips) > len(peaks) {
		return dips
	}
	return peaks
}

func (m *month) earlier(times timeline, at int64, c calendar, monthsBack int) (event, bool) {
	date, ok := c(time.Unix(at-at%day, 0).UTC(), monthsBack)
	if !ok {
		return event{}, false
	}
	i, ok := times.nearest(date.Unix()+at%day, times.tolerance())
	if !ok {
		return event{}, false
	}
	e, ok := m.byIndex[i]
	return e, ok
}

func sameDate(date time.Time, monthsBack int) (time.Time, bool) {
	then := date.AddDate(0, -monthsBack, 0)
	return then, then.Day() == date.Day()
}

// sameFromNearerEnd counts the second half of a month from its end, so that the 30th of June is like the 31st of May.
func sameFromNearerEnd(date time.Time, monthsBack int) (time.Time, bool) {
	edge, _ := nearerEnd(date, 0)
	earlierEdge, _ := nearerEnd(date, monthsBack)
	return earlierEdge.Add(date.Sub(edge)), true
}

// sameWorkingDay counts likewise, but only Monday to Friday.
func sameWorkingDay(date time.Time, monthsBack int) (time.Time, bool) {
	if weekend(date.Unix()) {
		return date, false
	}
	edge, inwards := nearerEnd(date, 0)
	then, _ := nearerEnd(date, monthsBack)
	for ; ; edge = edge.Add(inwards) {
		for weekend(then.Unix()) {
			then = then.Add(inwards)
		}
		if edge.Equal(date) {
			return then, true
		}
		if !weekend(edge.Unix()) {
			then = then.Add(inwards)
		}
	}
}

// nearerEnd is the first or last day of an earlier month, whichever the date is nearer to in its own, and the
// step from there into the month.
func nearerEnd(date time.Time, monthsBack int) (edge time.Time, inwards time.Duration) {
	first := time.Date(date.Year(), date.Month()-time.Month(monthsBack), 1, 0, 0, 0, 0, time.UTC)
	if date.Day() <= 15 {
		return first, 24 * time.Hour
	}
	return first.AddDate(0, 1, -1), -24 * time.Hour
}
