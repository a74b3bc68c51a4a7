package anomaly

import (
	"slices"
	"time"
)

// Seconds of wall-clock time.
const (
	hour = 3600
	day  = 24 * hour
	week = 7 * day
)

// A series is learning until it has shown a whole week and enough points to measure a spread on. One too sparse
// to show enough in six weeks makes do with fewer.
const (
	enoughPoints = 14
	fewestPoints = 6
)

// timeline is the wall-clock times of the points seen so far.
type timeline []int64

func wallClock(t time.Time) int64 {
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}

func weekend(at int64) bool {
	weekday := (time.Weekday(at/day) + time.Thursday) % 7 // times count from a Thursday
	return weekday == time.Saturday || weekday == time.Sunday
}

// learning reports whether too little is known to judge a point at the given time.
func (l timeline) learning(at int64) bool {
	if len(l) < fewestPoints || at-l[0] < week {
		return true
	}
	return len(l) < enoughPoints && at-l[0] < 6*week
}

// step is the usual time between the latest points.
func (l timeline) step() int64 {
	recent := l[max(0, len(l)-16):]
	if len(recent) < 2 {
		return hour
	}
	gaps := make([]int64, len(recent)-1, 16)
	for i := range gaps {
		gaps[i] = recent[i+1] - recent[i]
	}
	slices.Sort(gaps)
	return max(1, gaps[len(gaps)/2])
}

// tolerance is how far apart two times of day may be, and still be the same interval's.
func (l timeline) tolerance() int64 { return min(l.step(), day)/2 + 1 }

// since is the index of the first point at or after the given time.
func (l timeline) since(at int64) int {
	i, _ := slices.BinarySearch(l, at)
	return i
}

// nearest is the index of the point closest to the given time, if one is less than tolerance away.
func (l timeline) nearest(at, tolerance int64) (int, bool) {
	i := l.since(at)
	if i == len(l) || i > 0 && at-l[i-1] < l[i]-at {
		i--
	}
	return i, i >= 0 && max(at-l[i], l[i]-at) < tolerance
}

// A season names the earlier points that a point should resemble.
type season int

const (
	flat     season = iota // the latest points, whatever their time
	daily                  // the same time of day
	workweek               // the same time of day, on weekdays or on weekends
	weekly                 // the same time of week
	seasons
)

var mostPeers = [seasons]int{flat: 32, daily: 14, workweek: 10, weekly: 5}

// peers lists, for each season, the indexes of the points that resemble one at the given time, latest first.
// A season with none borrows those of the simpler season before it.
func (l timeline) peers(at int64) (peers [seasons][]int, borrowed [seasons]bool) {
	for s := range seasons {
		peers[s] = make([]int, 0, mostPeers[s])
	}
	for i := len(l) - 1; i >= max(0, len(l)-mostPeers[flat]) && l[i] > l[len(l)-1]-4*week; i-- {
		peers[flat] = append(peers[flat], i)
	}
	tolerance := l.tolerance()
	for days := int64(1); days <= 7*int64(mostPeers[weekly]); days++ {
		i, ok := l.nearest(at-days*day, tolerance)
		if !ok {
			continue
		}
		if days <= int64(mostPeers[daily]) {
			peers[daily] = append(peers[daily], i)
		}
		if weekend(at) == weekend(at-days*day) && len(peers[workweek]) < mostPeers[workweek] {
			peers[workweek] = append(peers[workweek], i)
		}
		if days%7 == 0 {
			peers[weekly] = append(peers[weekly], i)
		}
	}
	for s := daily; s < seasons; s++ {
		borrowed[s] = len(peers[s]) == 0
		if borrowed[s] {
			peers[s] = peers[s-1]
		}
	}
	return peers, borrowed
}
