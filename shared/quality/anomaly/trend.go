package anomaly

import "math"

const (
	leastLeak   = halving / 2.4 // a fall of 25%
	leastFall   = halving / 35  // 2% in a week; with less, a leak has stopped
	fewestWeeks = 3             // that a week is compared with
	mostWeeks   = 16
	// leakDeviations is how far a leak must stand out from the chance in a week's mean.
	leakDeviations = 5.5
)

// trend finds slow leaks, which a model follows too closely to notice. It compares the latest week with the median
// of the weeks before, by adding up the changes from one week to the next.
type trend struct {
	values  []float64 // compressed; 0 for a point that says nothing of the level, as it is empty or an anomaly
	changes window    // of the last week's values, each from its peer a week earlier
	weekly  []float64 // the mean of those changes, as it stood at each point
	// since is when the series last settled at a level that people have been told of. Earlier weeks do not count.
	since int64
	lost  float64 // by a leak that is under way
}

func newTrend() trend { return trend{changes: window{span: week, least: 1}} }

// add takes in the last point of the timeline. A leak must stand out from noise of the given deviation.
func (t *trend) add(times timeline, value, deviation, width float64) {
	at, tolerance := times[len(times)-1], times.tolerance()
	t.values = append(t.values, value)
	if i, ok := times.nearest(at-week, tolerance); ok && value > 0 && t.values[i] > 0 {
		t.changes.add(at, value-t.values[i])
	}
	change, _ := t.changes.meanAndDeviation()
	t.weekly = append(t.weekly, change)
	if change > -leastFall {
		if t.lost > 0 {
			t.since = at
			t.lost = 0
		}
		return
	}
	// Points close together share their noise, so more than a few a day make a week's mean no surer.
	chance := leakDeviations * deviation / math.Sqrt(float64(min(len(t.changes.queue), 25)))
	if fall := t.fall(times, tolerance); fall > width*max(leastLeak, chance) || t.lost > 0 && fall > 0 {
		t.lost = fall
	}
}

// fall is how far the latest week lies below the median of those before.
func (t *trend) fall(times timeline, tolerance int64) float64 {
	above := make([]float64, 0, mostWeeks)
	var sum float64
	for i := len(times) - 1; len(above) < mostWeeks && times[i]-2*week+tolerance*2 >= max(t.since, times[0]); {
		sum -= t.weekly[i]
		above = append(above, sum)
		i = max(0, times.since(times[i]-week+tolerance)-1)
	}
	if len(above) < fewestWeeks {
		return 0
	}
	return median(above)
}
