package diff

import (
	"time"

	"firn/shared/sqltext"
)

// MinTime is the earliest real time. An earlier one, such as the Unix epoch or the
// year 1, stands in for a time that was not known.
var MinTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

// MaxTime is the last bound that is written in SQL, since one just after a row dated
// 9999-12-31 would be no timestamp. All that is later is read together.
var MaxTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Span is a stretch of time, which does not include To. A zero end is open.
type Span struct{ From, To time.Time }

// Covers is the condition that a column's time lies in the span.
func (s Span) Covers(column string) string {
	var bounds []string
	if s.From.After(MaxTime) {
		s.From = MaxTime
	}
	if !s.From.IsZero() {
		bounds = append(bounds, column+" >= "+sqltext.Literal(s.From))
	}
	if !s.To.IsZero() && !s.To.After(MaxTime) {
		bounds = append(bounds, column+" < "+sqltext.Literal(s.To))
	}
	return All(bounds...)
}

// Parts is the number of parts into which a hash of its key divides a state view.
const Parts = 1024

// Rows selects some of a view's rows: by time or, for a state view, by part.
type Rows struct {
	Spans []Span
	// Undated takes in the rows that have no time.
	Undated bool
	// FromPart and ToPart bound the parts, and ToPart is not included.
	FromPart, ToPart int
}

// AllParts reports whether the rows are the whole of a state view.
func (r Rows) AllParts() bool { return r.FromPart == 0 && r.ToPart == Parts }

// ByTime is the condition that a time is that of one of the rows.
func (r Rows) ByTime(column string) string {
	var conditions []string
	for _, span := range r.Spans {
		if span == (Span{}) {
			return "TRUE"
		}
		conditions = append(conditions, span.Covers(column))
	}
	if r.Undated {
		conditions = append(conditions, isUndated(column))
	}
	return Either(conditions...)
}

func (r Rows) byPart(key string) string {
	if r.AllParts() {
		return "TRUE"
	}
	return sqltext.Fill("MOD(ABS(HASH({key})), {parts}) BETWEEN {first} AND {last}",
		sqltext.Parts{"key": key, "parts": Parts, "first": r.FromPart, "last": r.ToPart - 1})
}

func isUndated(column string) string {
	return Either(column+" IS NULL", column+" < "+sqltext.Literal(MinTime))
}
