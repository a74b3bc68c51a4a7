package quality

import (
	"context"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// seriesKey identifies a row of SERIES.
type seriesKey struct {
	series string
	at     int64
}

// judgesGrowth reports whether the value is a running total. With a window, ROW_COUNT is already a count per interval.
func (r *rule) judgesGrowth() bool { return r.System() == "ROW_COUNT" && r.Window.Duration == 0 }

// arrivals names the column from which the rule's past values can be worked out, if any.
func (r *rule) arrivals() sqltext.Ident {
	switch {
	case r.judgesGrowth():
		return r.check.Timestamp
	case r.System() == "FRESHNESS" && len(r.Columns) > 0 && r.Window.Duration == 0:
		return r.Columns[0]
	default:
		return ""
	}
}

// detect judges a measurement against the rule's history, and first adds the table's past to that if it can.
func (b *batch) detect(ctx context.Context, session *snowflake.Session, t *table, r *rule, now anomaly.Point) (anomaly.Verdict, error) {
	points := slices.DeleteFunc(slices.Clone(b.history[r.series]), func(p anomaly.Point) bool { return p.Time.After(now.Time) })
	if column := r.arrivals(); column != "" && (t.memory.Rules[r.id].Taught != column || len(points) == 0) {
		first := now
		if len(points) > 0 {
			first = points[0]
		}
		past, err := t.past(ctx, session, r, first)
		if err != nil {
			return anomaly.Verdict{}, err
		}
		t.learn(r, past...)
		points = append(past, points...)
	}
	verdict, joins := detect(r, points, now)
	if joins {
		t.learn(r, now)
	}
	return verdict, nil
}

func (t *table) learn(r *rule, points ...anomaly.Point) {
	for _, p := range points {
		t.learnt[seriesKey{r.series, p.Time.Unix()}] = p.Value
	}
}

// maxPast is the most points that are learnt from a table: five weeks of a five-minute schedule.
const maxPast = 5 * 7 * 288

// bucket is the rows whose timestamps lie in the period that ends at end.
type bucket struct{ end, rows, newest int64 }

// past works out, from the rows' timestamps, what the rule would have measured at each scheduled time before first.
// It starts where the table does.
func (t *table) past(ctx context.Context, session *snowflake.Session, r *rule, first anomaly.Point) ([]anomaly.Point, error) {
	since := first.Time.Add(-anomaly.Horizon)
	times, period := firings(r.check.Schedule, since, first.Time)
	if len(times) > maxPast {
		times = times[len(times)-maxPast:]
	}
	column := r.arrivals().String()
	parts := sqltext.Parts{
		"column": column, "epoch": epoch(column), "period": period,
		"since": sqltext.Literal(since), "until": sqltext.Literal(first.Time),
	}
	query := t.scope(r, first.Time).
		where(sqltext.Fill("{column} BETWEEN {since} AND {until}", parts)).
		query(sqltext.Fill("CEIL({epoch} / {period}) AS _PERIOD, COUNT(*) AS _ROWS, MAX({epoch}) AS _NEWEST", parts)) +
		" GROUP BY 1 ORDER BY 1"
	buckets, asked := t.pasts[query]
	if !asked {
		var err error
		buckets, err = snowflake.Collect(ctx, session, func(row snowflake.Row) bucket {
			return bucket{int64(row.Float("_PERIOD")) * period, row.Int("_ROWS"), row.Int("_NEWEST")}
		}, query)
		if err != nil {
			return nil, err
		}
		t.pasts[query] = buckets
	}

	total := first.Value
	for _, b := range buckets {
		total -= float64(b.rows)
	}
	var points []anomaly.Point
	next := 0
	for _, at := range times {
		for ; next < len(buckets) && buckets[next].end <= at.Unix(); next++ {
			total += float64(buckets[next].rows)
		}
		switch {
		case next == 0:
		case r.judgesGrowth():
			points = append(points, anomaly.Point{Time: at, Value: total})
		default:
			points = append(points, anomaly.Point{Time: at, Value: float64(at.Unix() - buckets[next-1].newest)})
		}
	}
	return points, nil
}

// firings lists the scheduled times in a span, and the longest period, in seconds, that has a boundary at each.
func firings(schedule config.CheckSchedule, since, until time.Time) (times []time.Time, period int64) {
	period = 3600
	for at := schedule.Next(since); at.Before(until); at = schedule.Next(at) {
		times = append(times, at)
		for rest := at.Unix() % period; rest != 0; {
			period, rest = rest, period%rest
		}
	}
	return times, period
}
