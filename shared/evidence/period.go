package evidence

import (
	"cmp"
	"slices"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// sliceRows is about how many rows one statement unloads or compares. A table that begins with more gets a period for each day.
var sliceRows int64 = 5_000_000

var dated = diff.Span{From: diff.MinTime, To: diff.MaxTime}

// periodOf is the SQL for the period of a time.
func periodOf(at string, daily bool) string {
	format := "'YYYY-MM'"
	if daily {
		format = "'YYYY-MM-DD'"
	}
	return sqltext.Fill("IFF({dated}, TO_VARCHAR({time}::TIMESTAMP_LTZ, {format}), {undated})",
		sqltext.Parts{"dated": dated.Covers(at), "time": at, "format": format, "undated": sqltext.Literal(string(chain.Undated))})
}

// inPeriods is the condition that a time lies in one of some periods, which are in order.
func inPeriods(at string, periods []chain.Period) string {
	var spans []diff.Span
	var conditions []string
	for _, period := range periods {
		from, to := period.Bounds()
		switch last := len(spans) - 1; {
		case period == chain.Undated:
			conditions = append(conditions, isUndated(at))
		case last >= 0 && spans[last].To.Equal(from):
			spans[last].To = to
		default:
			spans = append(spans, diff.Span{From: from, To: to})
		}
	}
	for _, span := range spans {
		conditions = append(conditions, span.Covers(at))
	}
	return "COALESCE(" + diff.Either(conditions...) + ", FALSE)"
}

func isUndated(at string) string { return "NOT COALESCE(" + dated.Covers(at) + ", FALSE)" }

// slice is the periods from one up to another. Together a table's slices take in every row that it could have.
type slice struct {
	// from is empty in the first slice, and to in the last, which has the undated rows.
	from, to chain.Period
}

// nextSlice takes periods from one on, until their files have enough rows.
func nextSlice(files []chain.File, from chain.Period) slice {
	var rows int64
	var last chain.Period
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b chain.File) int { return cmp.Compare(a.Period, b.Period) }) {
		if file.Period < from {
			continue
		}
		if rows >= sliceRows && file.Period != last {
			return slice{from, file.Period}
		}
		rows += file.Rows
		last = file.Period
	}
	return slice{from: from}
}

func (s slice) has(p chain.Period) bool { return p >= s.from && (s.to == "" || p < s.to) }

// covers is the condition that a time lies in the slice.
func (s slice) covers(at string) string {
	start := func(p chain.Period, open time.Time) time.Time {
		if p == chain.Undated {
			return diff.MaxTime
		}
		from, _ := p.Bounds()
		return cmp.Or(from, open)
	}
	inSpan := diff.Span{From: start(s.from, diff.MinTime), To: start(s.to, diff.MaxTime)}.Covers(at)
	switch {
	case s == slice{}:
		return "TRUE"
	case s.to == "":
		return diff.Either(inSpan, isUndated(at))
	default:
		return inSpan
	}
}

// firstPeriods takes the first of some periods, until they have enough rows.
func firstPeriods(periods []chain.Period, rows map[chain.Period]int64) []chain.Period {
	var sum int64
	for i, period := range periods {
		if sum >= sliceRows {
			return periods[:i]
		}
		sum += rows[period]
	}
	return periods
}

func without[T comparable](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(others, item) })
}

func keysOf(files []chain.File) (keys []string) {
	for _, file := range files {
		keys = append(keys, file.Key)
	}
	return keys
}
