package quality

import (
	"context"
	"maps"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The most points that are learnt from a table's past: for a series, and for all the groups of a rule.
const (
	maxPastPoints     = 5 * 7 * 24 * 12
	maxRulePastPoints = 100_000
)

// series is the measurements of a rule, or of one of its groups.
type series struct {
	*rule
	group   Group
	id      string
	history []anomaly.Point
	// siblings is how many series the rule has.
	siblings int
}

// newPoint is a point to store. It is half the size of an anomaly.Point, since a batch may hold millions.
type newPoint struct {
	at    int64
	value float64
}

// bucket is the rows whose timestamps lie in the period that ends at end.
type bucket struct{ end, rows, newest int64 }

// learner gives anomaly detection the history of a table's rules, and gathers the points that join it.
type learner struct {
	store   store
	table   *table
	history map[string][]anomaly.Point    // of the batch's ungrouped rules, by series
	buckets map[string]map[Group][]bucket // by query, which rules and groups share
	points  map[string][]newPoint         // by series
}

func newLearner(s store, t *table, history map[string][]anomaly.Point) *learner {
	return &learner{store: s, table: t, history: history, buckets: map[string]map[Group][]bucket{}, points: map[string][]newPoint{}}
}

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

// groupSeries returns a series for each group, in order. A group that was forgotten and comes back starts a new one.
func (l *learner) groupSeries(ctx context.Context, r *rule, groups map[Group]groupMemory, now time.Time) ([]series, error) {
	var all []series
	wanted := map[string]*rule{}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		id := digest(r.series, string(group), groups[group].First)
		all = append(all, series{rule: r, group: group, id: id, siblings: len(groups)})
		if r.Anomaly {
			wanted[id] = r
		}
	}
	history, err := l.store.history(ctx, wanted, now)
	for i := range all {
		all[i].history = history[all[i].id]
	}
	return all, err
}

// judge compares a measurement with its series. A new series is first filled in from the table's past.
func (l *learner) judge(ctx context.Context, s series, now anomaly.Point) (anomaly.Verdict, error) {
	if len(s.GroupBy) > 0 && s.group == "" { // the rule has found no group to learn about
		return anomaly.Verdict{Learning: true}, nil
	}
	points := s.history
	var added []anomaly.Point
	taught := l.table.memory.Rules[s.rule.id].Taught
	if column := s.arrivals(); column != "" && (taught != column || len(points) == 0) {
		first := now
		if len(points) > 0 {
			first = points[0]
		}
		past, err := l.past(ctx, s, first)
		if err != nil {
			return anomaly.Verdict{}, err
		}
		added = past
		points = slices.Concat(past, points)
	}
	verdict, joins := detect(s.rule, points, now)
	if joins {
		added = append(added, now)
	}
	l.add(s, added)
	return verdict, nil
}

// add keeps one copy of a series that two rules share.
func (l *learner) add(s series, points []anomaly.Point) {
	if len(points) <= len(l.points[s.id]) {
		return
	}
	l.points[s.id] = make([]newPoint, len(points))
	for i, p := range points {
		l.points[s.id][i] = newPoint{p.Time.Unix(), p.Value}
	}
}

// past works out, from the rows' timestamps, what the rule would have measured at each scheduled time before first.
// It starts where the rows do.
func (l *learner) past(ctx context.Context, s series, first anomaly.Point) ([]anomaly.Point, error) {
	since := first.Time.Add(-anomaly.Horizon)
	times, period := firings(s.check.Schedule, since, first.Time)
	if extra := len(times) - min(maxPastPoints, maxRulePastPoints/s.siblings); extra > 0 {
		since = times[extra-1]
		times = times[extra:]
	}
	byGroup, err := l.readBuckets(ctx, s.rule, since, first.Time, period)
	if err != nil {
		return nil, err
	}
	buckets := byGroup[s.group]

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
		case s.judgesGrowth():
			points = append(points, anomaly.Point{Time: at, Value: total})
		default:
			points = append(points, anomaly.Point{Time: at, Value: float64(at.Unix() - buckets[next-1].newest)})
		}
	}
	return points, nil
}

// readBuckets counts the rows of each period, for all of a rule's groups in one query.
func (l *learner) readBuckets(ctx context.Context, r *rule, since, until time.Time, period int64) (map[Group][]bucket, error) {
	column := r.arrivals().String()
	groups := grouping{by: r.groupColumns()}.moreColumns()
	parts := sqltext.Parts{
		"column": column, "epoch": epoch(column), "period": period, "groups": groups,
		"since": sqltext.Literal(since), "until": sqltext.Literal(until),
	}
	query := l.table.whole().where(filterOf(r)).
		where(sqltext.Fill("{column} BETWEEN {since} AND {until}", parts)).
		query(sqltext.Fill("CEIL({epoch} / {period}) AS _PERIOD, COUNT(*) AS _ROWS, MAX({epoch}) AS _NEWEST{groups}", parts)) +
		sqltext.Fill(" GROUP BY 1{groups} ORDER BY 1", parts)
	if buckets, asked := l.buckets[query]; asked {
		return buckets, nil
	}
	buckets := map[Group][]bucket{}
	err := l.store.session.Each(ctx, func(row snowflake.Row) error {
		group := newGroup(r.GroupBy, func(name sqltext.Ident) any { return row.Value(string(name)) })
		buckets[group] = append(buckets[group], bucket{int64(row.Float("_PERIOD")) * period, row.Int("_ROWS"), row.Int("_NEWEST")})
		return nil
	}, query)
	if err == nil {
		l.buckets[query] = buckets
	}
	return buckets, err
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
