package anomaly

import (
	"math"
	"slices"
	"time"
)

// Growth judges how much a running total, such as a table's row count, grew up to its last reading.
//
// Readings are meant to be one interval apart. After missed readings the growth is held against the sum of the
// intervals it spans. If early is set, the last reading came before its interval was over: it is too soon for it to be
// short, so the interval before it is reported unless this one has already overshot.
func Growth(totals []Point, early bool, s Sensitivity) Verdict {
	latest := totals[len(totals)-1]
	recent := Since(totals, latest.Time.Add(-Recent))
	if len(recent) < 2 || !slices.ContainsFunc(recent[1:], func(p Point) bool { return p.AfterOmitted }) {
		return replayGrowth(totals, early, s, math.MaxInt64)
	}

	// A sample has every interval only around this time of day. What happened earlier today shows in whole hours.
	verdict := replayGrowth(withoutIsolated(totals), early, s, sampledSpan)
	switch {
	case verdict.Learning:
		return replayGrowth(byHour(recent), early, s, math.MaxInt64)
	case !verdict.Anomaly && verdict.Value == 0:
		if hourly := replayGrowth(byHour(recent), true, s, math.MaxInt64); stalled(hourly, latest) {
			return hourly
		}
	}
	return verdict
}

// replayGrowth judges each reading in turn, and returns the last verdict. Missed readings that span more than
// longestSpan seconds give the verdict Learning.
func replayGrowth(totals []Point, early bool, s Sensitivity, longestSpan int64) Verdict {
	onTime := len(totals)
	if early {
		onTime--
	}
	totals = slices.Concat(thin(totals[:onTime]), totals[onTime:])
	f := newForecaster(counts, s)
	verdict := Verdict{Learning: true}
	readings := timeline{wallClock(totals[0].Time)}
	for i := 1; i < len(totals); i++ {
		total := totals[i]
		at := wallClock(total.Time)
		growth := total.Value - totals[i-1].Value
		from, step := readings[i-1], readings.step()
		next := Verdict{Learning: true}
		switch {
		case total.AfterOmitted:
		case early && i == len(totals)-1:
			next = f.expectAt(from + step)
			next.Low = min(next.Low, 0)
			next = next.on(growth)
			if !next.Anomaly && (growth == 0 || !verdict.Anomaly) {
				return verdict
			}
		case readings.usualGap(at):
			next = f.observe(at, growth)
		case at-from <= longestSpan:
			next = f.expectAcross(from, at, step).on(growth)
		}
		if next.Anomaly || growth != 0 || !stalled(verdict, total) {
			verdict = next
		}
		readings = append(readings, at)
	}
	return verdict
}

// stalled reports whether an anomaly stands for as long as the total does not move. In the idle hours that follow,
// a missed batch is still missing and an emptied table still empty.
func stalled(v Verdict, total Point) bool { return v.Anomaly && (v.Value == 0 || total.Value == 0) }

// thin leaves out earlier readings so that they are no closer together than the latest: once a table is checked
// daily, its hourly past is read as days. One long gap alone is only a missed run.
func thin(totals []Point) []Point {
	last := len(totals) - 1
	if last < 2 {
		return totals
	}
	before := func(i, j int) time.Duration { return totals[j].Time.Sub(totals[i].Time) }
	step := min(before(last-1, last), before(last-2, last-1))
	kept := []Point{totals[last]}
	for i := last - 1; i >= 0; i-- {
		if gap := before(i, last); i == 0 && 4*gap >= 3*step || i > 0 && step-gap <= before(i-1, last)-step {
			kept = append(kept, totals[i])
			last = i
		} else if totals[i].AfterOmitted {
			kept[len(kept)-1].AfterOmitted = true
		}
	}
	slices.Reverse(kept)
	return kept
}

// usualGap reports whether a reading at the given time follows the last after the usual time, or after the same
// time as a day or a week ago, as on Monday under a weekday schedule.
func (l timeline) usualGap(at int64) bool {
	gap := at - l[len(l)-1]
	like := func(other int64) bool { return 4*max(gap-other, other-gap) <= other }
	if len(l) < 2 || like(l.step()) {
		return true
	}
	for _, period := range []int64{day, week} {
		if i, ok := l.nearest(at-period, l.step()/2); ok && i > 0 && like(l[i]-l[i-1]) {
			return true
		}
	}
	return false
}

// expectAcross adds up the ranges of the intervals that a longer or shorter span touches.
func (f *forecaster) expectAcross(from, to, step int64) Verdict {
	var sum Verdict
	intervals := float64(to-from) / float64(step)
	for i := 1.0; i <= math.Ceil(intervals); i++ {
		v := f.expectAt(from + int64(i)*step)
		if v.Learning {
			return v
		}
		if i > intervals {
			v.Low = min(v.Low, 0)
		}
		sum.Low, sum.High = sum.Low+v.Low, sum.High+v.High
	}
	return sum
}

func (f *forecaster) expectAt(at int64) Verdict {
	o := f.look(at)
	return f.expect(&o)
}
