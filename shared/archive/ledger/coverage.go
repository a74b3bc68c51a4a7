package ledger

import (
	"fmt"
	"slices"
	"time"

	"firn/shared/sqltext"
)

// Coverage is the period that an answer rests on, and why it may lack something.
type Coverage struct {
	// From and Through are zero if the archive has nothing of the period.
	From    time.Time `json:"from,omitzero"`
	Through time.Time `json:"through,omitzero"`
	// Incomplete has a clause for each reason. It is never nil.
	Incomplete []string `json:"-"`
}

// Cover says how well the archive of some views covers a period.
func (h Holdings) Cover(period Period, views ...sqltext.Ident) Coverage {
	c := Coverage{Incomplete: []string{}}
	for _, name := range views {
		view, configured := h.ledger.env.Archive.View(name)
		if !configured {
			c.Lacks("%s is not archived: add it to archive.views", name.Display())
			continue
		}
		for _, reason := range h.Reasons(view, period) {
			c.Lacks("%s", reason.Text)
		}
		if s := h.Summaries[view.Table]; !s.Through.IsZero() {
			from := slices.MaxFunc([]time.Time{s.Since, period.Since}, time.Time.Compare)
			through := slices.MinFunc([]time.Time{s.Through, period.End(h.now)}, time.Time.Compare)
			c.widen(from, through)
		}
	}
	return c
}

func (c *Coverage) widen(from, through time.Time) {
	if from.After(through) {
		return
	}
	if c.Through.IsZero() || from.Before(c.From) {
		c.From = from
	}
	if through.After(c.Through) {
		c.Through = through
	}
}

// Lacks adds a reason, unless it is there already. An answer adds those that only it can know of.
func (c *Coverage) Lacks(format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if !slices.Contains(c.Incomplete, reason) {
		c.Incomplete = append(c.Incomplete, reason)
	}
}

func (c Coverage) String() string {
	if c.Through.IsZero() {
		return "The archive covers none of this period."
	}
	return fmt.Sprintf("Covers %s to %s.", stamp(c.From), stamp(c.Through))
}
