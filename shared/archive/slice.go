package archive

import (
	"cmp"
	"slices"
	"time"

	"firn/shared/archive/diff"
)

// slice is as many rows as one statement reads.
type slice struct {
	rows, rest diff.Rows
	last       bool
	// length is its size in a history view, and parts in a state view.
	length time.Duration
	parts  int
}

// cut takes the first slice off some rows. It measures an open end as that of extent. Undated rows go with the first slice.
func cut(rows diff.Rows, length time.Duration, parts int, extent diff.Span) slice {
	if rows.Spans == nil {
		end := min(rows.FromPart+parts, rows.ToPart)
		return slice{
			rows: diff.Rows{FromPart: rows.FromPart, ToPart: end},
			rest: diff.Rows{FromPart: end, ToPart: rows.ToPart},
			last: end == rows.ToPart, parts: end - rows.FromPart,
		}
	}
	s := slice{rows: diff.Rows{Undated: rows.Undated}}
	for i, span := range rows.Spans {
		start, end := cmp.Or(span.From, extent.From), cmp.Or(span.To, extent.To)
		room := (length - s.length).Truncate(time.Second)
		if end.Sub(start) <= room {
			s.rows.Spans = append(s.rows.Spans, span)
			s.length += max(0, end.Sub(start))
			continue
		}
		s.rest.Spans = slices.Clone(rows.Spans[i:])
		if room > 0 {
			s.rows.Spans = append(s.rows.Spans, diff.Span{From: span.From, To: start.Add(room)})
			s.rest.Spans[0].From = start.Add(room)
			s.length += room
		}
		return s
	}
	s.last = true
	return s
}
