package chain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Period is the UTC month or day of some rows, such as 2026-03 or 2026-03-14. Periods sort by time, with Undated last.
type Period string

// Undated is the period of rows that have no real time.
const Undated Period = "undated"

// Bounds returns the period's first moment, and the first after it. Both are zero for Undated.
func (p Period) Bounds() (from, to time.Time) {
	if day, err := time.Parse(time.DateOnly, string(p)); err == nil {
		return day, day.AddDate(0, 0, 1)
	}
	if month, err := time.Parse("2006-01", string(p)); err == nil {
		return month, month.AddDate(0, 1, 0)
	}
	return from, to
}

// Meets reports whether the period may hold rows of a stretch of time. A zero end is open.
func (p Period) Meets(since, until time.Time) bool {
	from, to := p.Bounds()
	return from.IsZero() || to.After(since) && (until.IsZero() || from.Before(until))
}

// Union returns the periods of some lists in order, each once.
func Union(lists ...[]Period) []Period {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// PeriodsOf returns the periods of some files in order, each once.
func PeriodsOf(files []File) []Period {
	periods := make([]Period, len(files))
	for i, file := range files {
		periods[i] = file.Period
	}
	return Union(periods)
}

// Difference counts the rows of some days that are not as they were sealed.
type Difference struct {
	// From and Through are UTC days, or both Undated.
	From    Period `json:"from"`
	Through Period `json:"through"`
	Edited  int64  `json:"edited"`
	Deleted int64  `json:"deleted"`
	Forged  int64  `json:"forged"`
}

// Days names the day, or the first and the last.
func (d Difference) Days() string {
	if d.From == d.Through {
		return string(d.From)
	}
	return fmt.Sprintf("%s to %s", d.From, d.Through)
}

func (d Difference) String() string {
	var counts []string
	for i, count := range []int64{d.Edited, d.Deleted, d.Forged} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", []string{"edited", "deleted", "forged"}[i]))
		}
	}
	return d.Days() + ": " + strings.Join(counts, ", ")
}

// Gather sorts differences and joins neighbours until there are at most a number of dated ones.
// A dropped table would otherwise fill a reply with its days.
func Gather(differences []Difference, most int) []Difference {
	sorted := slices.SortedFunc(slices.Values(differences), func(a, b Difference) int { return cmp.Compare(a.From, b.From) })
	dated := slices.IndexFunc(sorted, func(d Difference) bool { return d.From == Undated })
	if dated < 0 {
		dated = len(sorted)
	}
	var gathered []Difference
	for group := range slices.Chunk(sorted[:dated], max(1, (dated+most-1)/most)) {
		gathered = append(gathered, join(group))
	}
	if dated < len(sorted) {
		gathered = append(gathered, join(sorted[dated:]))
	}
	return gathered
}

func join(group []Difference) Difference {
	sum := group[0]
	for _, d := range group[1:] {
		sum.Through = max(sum.Through, d.Through)
		sum.Edited += d.Edited
		sum.Deleted += d.Deleted
		sum.Forged += d.Forged
	}
	return sum
}
