package report

import (
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// holding is what the archive has of one view on one UTC day. It is also a class of the style sheet.
type holding string

const (
	outside  holding = "outside"
	onlyHere holding = "only-here"
	inBoth   holding = "in-both"
	partly   holding = "partly"
	pending  holding = "pending"
	lost     holding = "lost"
	snapshot holding = "snapshot"
	between  holding = "between"
)

var holdingLabels = map[holding]string{
	outside: "not in the archive", onlyHere: "only in the archive", inBoth: "archived, and still in Snowflake", partly: "archived in part",
	pending: "not archived yet", lost: "gap", snapshot: "snapshot", between: "between snapshots",
}

// Label is the holding in a reader's words.
func (h holding) Label() string { return holdingLabels[h] }

// holdingOn judges the day that starts at a time. Any doubt counts against the archive.
func (v *view) holdingOn(start time.Time) holding {
	end := start.Add(config.Day)
	switch {
	case slices.ContainsFunc(v.Gaps, func(gap ledger.Gap) bool { return gap.From.Before(end) && gap.To.After(start) }):
		return lost
	case v.Through.IsZero() || !end.After(v.Since):
		return outside
	case v.Kind == config.StateView && v.snapshots[start.Unix()]:
		return snapshot
	case end.After(v.Through) && config.Later(start, v.Through).Before(v.Horizon):
		return lost // the next run will record it
	case !start.Before(v.Through):
		return pending
	case v.Kind == config.StateView:
		return between
	case start.Before(v.Since) || end.After(v.Through):
		return partly
	case start.Before(v.Horizon):
		return onlyHere
	default:
		return inBoth
	}
}

// days is a view's holdings on the calendar's days, in stretches that are alike.
type days []stretch

type stretch struct {
	Holding holding `json:"holding"`
	Length  int     `json:"length"`
}

// drawn lists the holdings from the bottom layer to the top, so that nothing hides a narrow gap.
var drawn = []holding{outside, between, partly, onlyHere, inBoth, pending, snapshot, lost}

type path struct {
	Holding holding
	Outline string
}

// Paths draws each holding as one SVG path, in which a day is one unit wide and high.
func (d days) Paths() (paths []path) {
	for _, h := range drawn {
		var outline []byte
		x := 0
		for _, s := range d {
			if s.Holding == h {
				outline = fmt.Appendf(outline, "M%d 0h%dv1h-%dz", x, s.Length, s.Length)
			}
			x += s.Length
		}
		if outline != nil {
			paths = append(paths, path{h, string(outline)})
		}
	}
	return paths
}

// calendar is the axis that all views share.
type calendar struct {
	First  time.Time
	Length int
	// Horizon is that of the first view that has one. Nearly all have the same.
	Horizon time.Time
}

// newCalendar also fills in each view's Days. With no start given, it leaves room before the horizon.
func newCalendar(s Source, views []*view) calendar {
	c, first := calendar{}, s.Now.Add(-30*config.Day)
	for _, v := range views {
		if c.Horizon.IsZero() && !v.Horizon.IsZero() {
			c.Horizon = v.Horizon
			first = config.Earlier(first, v.Horizon.Add(-30*config.Day))
		}
		first = config.Earlier(first, v.Since)
	}
	if !s.Since.IsZero() {
		first = s.Since
	}
	c.First = first.UTC().Truncate(config.Day)
	c.Length = int((s.Now.Unix()-c.First.Unix())/daySeconds) + 1
	for _, v := range views {
		for day := range c.Length {
			if h := v.holdingOn(c.First.AddDate(0, 0, day)); day > 0 && v.Days[len(v.Days)-1].Holding == h {
				v.Days[len(v.Days)-1].Length++
			} else {
				v.Days = append(v.Days, stretch{h, 1})
			}
		}
	}
	return c
}

// Last is the calendar's last day.
func (c calendar) Last() time.Time { return c.First.AddDate(0, 0, c.Length-1) }

// Place says how far across a time lies, as an SVG length. It is empty for one before the calendar.
func (c calendar) Place(at time.Time) string {
	if at.Before(c.First) {
		return ""
	}
	return fmt.Sprintf("%.3f%%", c.share(at)*100)
}

func (c calendar) share(at time.Time) float64 {
	return float64(at.Unix()-c.First.Unix()) / float64(int64(c.Length)*daySeconds)
}

// HorizonIsLate reports whether there is room for words on the horizon's left.
func (c calendar) HorizonIsLate() bool { return c.share(c.Horizon) > 0.5 }

type tick struct{ Place, Label string }

// Ticks marks the starts of a few months or years.
func (c calendar) Ticks() (ticks []tick) {
	const most = 7
	months := 12 * (1 + c.Length/(366*(most+1)))
	layout := "2006"
	for _, step := range []int{6, 3, 1} {
		if c.Length/(30*step) < most {
			months, layout = step, "Jan 2006"
		}
	}
	for at := time.Date(c.First.Year(), 1, 1, 0, 0, 0, 0, time.UTC); c.share(at) < 0.92; at = at.AddDate(0, months, 0) {
		if !at.Before(c.First) {
			ticks = append(ticks, tick{c.Place(at), at.Format(layout)})
		}
	}
	return ticks
}
