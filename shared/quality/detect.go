package quality

import (
	"fmt"
	"slices"
	"strconv"

	"firn/shared/quality/anomaly"
)

// detect judges a measurement against the rule's history. Only the first of each interval joins that history, so
// that checks run by hand do not change its rhythm.
func detect(r *rule, history []anomaly.Point, now anomaly.Point) (verdict anomaly.Verdict, joins bool) {
	points := make([]anomaly.Point, 0, len(history)+1)
	for _, p := range history {
		if !p.Time.After(now.Time) { // a clock that was ahead may have left points in the future
			points = append(points, p)
		}
	}
	early := len(points) > 0 && r.check.Schedule.Next(points[len(points)-1].Time).After(now.Time)
	points = append(points, now)
	for i := range points {
		points[i].Time = points[i].Time.In(r.check.Schedule.Zone())
	}
	points = anomaly.Sample(points)

	judge, sensitivity := anomaly.Levels, anomaly.Sensitivity(r.Sensitivity)
	switch metric := r.System(); {
	case r.judgesGrowth():
		return anomaly.Growth(points, early, sensitivity), !early
	case metric == "FRESHNESS":
		judge = anomaly.Freshness
		// A few ages a day, which is all that a sample has of older days, say nothing of the silences between them.
		if slices.ContainsFunc(points, func(p anomaly.Point) bool { return p.AfterOmitted }) {
			points = anomaly.Since(points, now.Time.Add(-anomaly.Recent))
		}
	case metric == "ROW_COUNT" || metric == "ROWS_IN_PAST_HOUR_COUNT":
		judge = anomaly.Counts
	}
	return judge(points, sensitivity)[len(points)-1], !early
}

func describeAnomaly(r *rule, v anomaly.Verdict, growth bool) string {
	switch {
	case r.System() == "FRESHNESS":
		return fmt.Sprintf("nothing has arrived for %s, where up to %s was usual", seconds(v.Value), seconds(v.High))
	case v.Leak && v.Value >= 0 && v.Value < v.Low:
		return fmt.Sprintf("the volume has been falling for weeks: %.0f rows came, where at least %.0f were usual", v.Value, v.Low)
	case growth && v.Value < 0:
		return fmt.Sprintf("the table lost %.0f rows, where growth of %.0f to %.0f is usual", -v.Value, v.Low, v.High)
	case growth:
		return fmt.Sprintf("the table grew by %.0f rows, where %.0f to %.0f is usual", v.Value, v.Low, v.High)
	default:
		return fmt.Sprintf("the value is %s, where %.6g to %.6g is usual", strconv.FormatFloat(v.Value, 'f', -1, 64), v.Low, v.High)
	}
}
