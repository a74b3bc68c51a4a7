package anomaly

import (
	"math"
	"slices"
)

// Freshness judges every point of a series of ages: the seconds since data last arrived. An age is late when it is
// well above the ages seen around the same time in earlier weeks, and stays late until something arrives.
func Freshness(ages []Point, s Sensitivity) []Verdict {
	g := gaps{width: s.width(), excess: window{span: 4 * week, least: 28}}
	verdicts := make([]Verdict, len(ages))
	for i, p := range ages {
		at := wallClock(p.Time)
		if i > 0 && p.Value < ages[i-1].Value+p.Time.Sub(ages[i-1].Time).Seconds()-1 {
			g.arrival(at)
		}
		verdicts[i] = g.observe(at, p.Value)
	}
	return verdicts
}

// leastMargin, in seconds, keeps a steady stream from being late over a hiccup.
const leastMargin = 600

// longestSilence is an age that is always late. It lies within Recent, or a long outage would come to count as usual.
const longestSilence = 32 * day

// gaps learns how long silences last.
type gaps struct {
	width   float64
	times   timeline
	ages    []float64
	excess  window   // by how much each silence outlasted the usual, counted once however long it was
	worst   float64  // the excess of the present silence
	overdue *Verdict // the range that the present silence broke
}

func (g *gaps) arrival(at int64) {
	if g.overdue == nil || len(g.excess.sorted) >= 10 { // among few, one outage would set the quantile
		g.excess.add(at, g.worst)
	}
	g.worst = 0
	g.overdue = nil
}

func (g *gaps) observe(at int64, age float64) Verdict {
	usual, erratic := g.usual(at)
	verdict := Verdict{Learning: true}.on(age)
	switch {
	case g.overdue != nil:
		verdict = g.overdue.on(age)
	case age > longestSilence:
		verdict = Verdict{High: longestSilence}.on(age)
	case !g.times.learning(at):
		// The gaps of random arrivals have a long tail, hence the large multiples.
		margin := max(usual/2, 10*g.excess.quantile(0.75), 6*g.excess.quantile(0.9), leastMargin)
		if erratic {
			margin = max(margin, 6*usual)
		}
		verdict = Verdict{High: math.Ceil(usual + g.width*margin)}.on(age)
		if age > verdict.High {
			g.overdue = &verdict
		}
	}
	if len(g.times) > 0 && at-g.times[0] >= week || age < day {
		g.worst = max(g.worst, age-usual)
	}
	g.times = append(g.times, at)
	g.ages = append(g.ages, age)
	return verdict
}

// usual is the age to expect: the longer of what this time of week and this time of day have mostly shown. It is
// erratic where short ages differ widely from day to day, as when a stream thins out at night.
func (g *gaps) usual(at int64) (age float64, erratic bool) {
	peers, _ := g.times.peers(at)
	weeks, days := g.oldest(at, peers[weekly]), g.oldest(at, peers[workweek])
	if len(days) == 0 {
		return 0, false
	}
	// Never the longest of several, so that one outage does not count.
	ofWeek, ofDay := weeks[(len(weeks)-1)*2/3], days[(len(days)-1)/2]
	all := g.oldest(at, peers[daily])
	return max(ofWeek, ofDay), ofDay < 6*hour && all[0] < 0.6*quantile(all, 0.5)
}

// oldest lists in order the greatest age shortly before each peer, which forgives a load that is a little late.
func (g *gaps) oldest(at int64, peers []int) []float64 {
	grace := int64(g.width * 1.5 * hour)
	ages := make([]float64, len(peers))
	for k, i := range peers {
		then := at - (at-g.times[i]+day/2)/day*day
		ages[k] = g.ageAt(then)
		for j := g.times.since(then - grace); j < len(g.times) && g.times[j] <= then; j++ {
			ages[k] = max(ages[k], g.ages[j])
		}
	}
	slices.Sort(ages)
	return ages
}

// ageAt is the most that the age can have been at a time between two points.
func (g *gaps) ageAt(then int64) float64 {
	next := g.times.since(then)
	if next < len(g.times) {
		if age := g.ages[next] - float64(g.times[next]-then); age >= 0 || next == 0 {
			return max(age, 0)
		}
	}
	return g.ages[next-1] + float64(then-g.times[next-1])
}
