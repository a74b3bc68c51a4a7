package audit

import (
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/sqltext"
)

// minTime and maxTime stand for an open start and an open end.
var (
	minTime  = time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC)
	maxTime  = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	openEnds = sqltext.Parts{"minTime": sqltext.Literal(minTime), "maxTime": sqltext.Literal(maxTime)}
)

// timeframe is the period that a question is about, seen from the present.
type timeframe struct {
	ledger.Period
	now time.Time
}

// during keeps the period's rows, and those that have no time, since they may be its own.
func (t *timeframe) during(moment string) string {
	var bounds []string
	if !t.Since.IsZero() {
		bounds = append(bounds, moment+" >= "+sqltext.Literal(t.Since))
	}
	if !t.Until.IsZero() {
		bounds = append(bounds, moment+" < "+sqltext.Literal(t.Until))
	}
	if bounds == nil {
		return "TRUE"
	}
	return "(" + strings.Join(bounds, " AND ") + " OR " + moment + " IS NULL)"
}

// instant is the last moment of the period, as of which state is read.
func (t *timeframe) instant() time.Time {
	if t.Until.IsZero() || t.Until.After(t.now) {
		return t.now
	}
	return t.Until.Add(-time.Microsecond)
}

// existedAtInstant keeps the rows that had been created by the instant, and not yet deleted.
func (t *timeframe) existedAtInstant() string {
	return sqltext.Fill("COALESCE(CREATED <= {instant}, TRUE) AND COALESCE(DELETED > {instant}, TRUE)",
		sqltext.Parts{"instant": sqltext.Literal(t.instant())})
}

// window is the period, which is only its last moment if it has no start.
func (t *timeframe) window() window {
	if t.Since.IsZero() {
		return t.lastMoment()
	}
	return window{t.Since, t.instant()}
}

func (t *timeframe) lastMoment() window { return window{t.instant(), t.instant()} }

// window is the time for which state is read. It includes both ends, and names are those of the instant.
type window struct{ opening, instant time.Time }

func (w window) parts() sqltext.Parts {
	return openEnds.With(sqltext.Parts{"opening": sqltext.Literal(w.opening), "instant": sqltext.Literal(w.instant)})
}

// namesInForce keeps the rows of GRANTS that no rename had replaced by the instant, or was yet to bring.
func (w window) namesInForce() string {
	return sqltext.Fill("NOT (RENAMED_OUT AND LISTED_UNTIL <= {instant}) AND NOT (LATER_NAME AND LISTED_FROM > {instant})", w.parts())
}
