package audit

import (
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// minTime and maxTime stand for an open start and an open end.
var (
	minTime  = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	maxTime  = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	openEnds = sqltext.Parts{"minTime": sqltext.Literal(minTime), "maxTime": sqltext.Literal(maxTime)}
)

// window is the time for which state is read. It includes both ends, and names are those of the instant.
type window struct{ opening, instant time.Time }

// window is the period, which is only its last moment if it has no start.
func (q *inquiry) window() window {
	if q.Period.Since.IsZero() {
		return q.lastMoment()
	}
	return window{q.Period.Since, q.instant()}
}

func (q *inquiry) lastMoment() window { return window{q.instant(), q.instant()} }

func (w window) parts() sqltext.Parts {
	return openEnds.With(sqltext.Parts{"opening": sqltext.Literal(w.opening), "instant": sqltext.Literal(w.instant)})
}

// namesInForce keeps the rows of GRANTS that no rename had replaced by the instant, or was yet to bring.
func (w window) namesInForce() string {
	return sqltext.Fill("NOT (RENAMED_OUT AND LISTED_UNTIL <= {instant}) AND NOT (LATER_NAME AND LISTED_FROM > {instant})", w.parts())
}

// runBefore returns the start of the last day, before a run's own, on which a state view was read.
// What the run found changed had changed since then.
func (q *inquiry) runBefore(view sqltext.Ident, run time.Time) time.Time {
	before := q.summary(view).FirstThrough.Truncate(config.Day)
	if q.err != nil {
		return before
	}
	var days map[sqltext.Name][]time.Time
	days, q.err = ledger.Of(q.Env).SnapshotDays(q.ctx, q.Session)
	for _, taken := range days[q.view(view).Table] {
		if taken.After(before) && taken.Before(run.Truncate(config.Day)) {
			before = taken
		}
	}
	return before
}

func day(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }
