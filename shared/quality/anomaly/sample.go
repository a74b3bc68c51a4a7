package anomaly

import (
	"slices"
	"time"
)

// A verdict needs only a sample of a series that is measured often, so its cost does not grow with the series. The
// sample has the last point of each hour within Recent, and each day's points nearest to the time of day being judged.
const (
	// Horizon is how much history a verdict draws on: four months, and time to learn before them.
	Horizon = 20 * week * time.Second
	// Recent is the history in which every time of day matters.
	Recent = (5*week + day/2) * time.Second
	// NearRecent and NearOlder are how many points the sample has of a day within Recent, and of one before.
	NearRecent, NearOlder = 24, 5
	// NearToday is fewer than half of NearRecent, so that each of today's points has its peers in the sample.
	NearToday = NearRecent/2 - 1
)

// sampledSpan is how far back, in seconds, a sample has every interval of a five-minute series.
const sampledSpan = 50 * 60

// Sample keeps of a series what a verdict on its last point needs. The checker has Snowflake choose the same points.
func Sample(points []Point) []Point {
	times := make(timeline, len(points))
	for i, p := range points {
		times[i] = wallClock(p.Time)
	}
	latest := points[len(points)-1].Time
	firstRecent := len(points) - len(Since(points, latest.Add(-Recent)))
	keep := times.nearLast(firstRecent)
	var sample []Point
	for i, p := range points {
		lastOfHour := i >= len(points)-2 || i >= firstRecent && p.Time.Unix()/hour != points[i+1].Time.Unix()/hour
		keep[i] = keep[i] || lastOfHour
		if keep[i] {
			p.AfterOmitted = p.AfterOmitted || i > 0 && !keep[i-1]
			sample = append(sample, p)
		}
	}
	return sample
}

// nearLast marks each day's points that are nearest to the time of day of the last.
func (l timeline) nearLast(firstRecent int) []bool {
	near := make([]bool, len(l))
	last := l[len(l)-1]
	for then := last; then > l[0]-day; then -= day {
		after := l.since(then)
		before := after - 1
		count := NearRecent
		if then == last {
			count = 1 + NearToday
		} else if then < l[firstRecent]-day/2 {
			count = NearOlder
		}
		for ; count > 0; count-- {
			hasBefore := before >= 0 && then-l[before] <= day/2
			hasAfter := after < len(l) && l[after]-then < day/2
			if hasBefore && (!hasAfter || then-l[before] <= l[after]-then) {
				near[before] = true
				before--
			} else if hasAfter {
				near[after] = true
				after++
			}
		}
	}
	return near
}

// Since returns the points from a time on.
func Since(points []Point, from time.Time) []Point {
	i, _ := slices.BinarySearchFunc(points, from, func(p Point, from time.Time) int { return p.Time.Compare(from) })
	return points[i:]
}

// withoutIsolated leaves out the points of a sample that are next to no other.
func withoutIsolated(points []Point) (kept []Point) {
	for i, p := range points {
		if !p.AfterOmitted || i == len(points)-1 || !points[i+1].AfterOmitted {
			kept = append(kept, p)
		}
	}
	return kept
}

// byHour makes an hourly series of a sample, and ends it with the latest point. An hour that a gap cut short is left out.
func byHour(points []Point) (hours []Point) {
	for i, p := range points[:len(points)-1] {
		next := points[i+1]
		whole := next.AfterOmitted || next.Time.Unix()-p.Time.Unix() <= sampledSpan
		if whole && p.Time.Unix()/hour != next.Time.Unix()/hour {
			hours = append(hours, Point{Time: p.Time, Value: p.Value})
		}
	}
	return append(hours, points[len(points)-1])
}
