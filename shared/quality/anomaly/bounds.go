package anomaly

import "math"

const (
	// negligibleChange is a relative change in a level that is never an anomaly.
	negligibleChange = 0.01
	// surelyBusy is the expected count from which an empty interval is not chance.
	surelyBusy = 20
	// spikeDeviations is how far a plain spike lies above the mean of two weeks, whatever the time of day.
	spikeDeviations = 3.5
)

// bounds is the range around one model's forecast.
func (f *forecaster) bounds(m *model, c forecast) Verdict {
	if f.scale == levels {
		return f.levelBounds(m, c)
	}
	if c.idle {
		most := math.Ceil(f.width * (2*counts.expand(m.strays.quantile(0.95)) + 5))
		return f.countRange(-most, most)
	}
	expected := counts.expand(c.centre())
	low, high := f.busyBounds(m, c)
	chance := f.width * max(3.5*math.Sqrt(math.Abs(expected))+1, 0.05*math.Abs(expected))
	v := Verdict{Low: math.Floor(min(low, expected-chance)), High: math.Ceil(max(high, expected+chance))}
	switch {
	case c.mayBeEmpty:
		v = v.including(Verdict{})
	case expected >= surelyBusy || low > expected/2 && low > 0:
		v.Low = max(v.Low, min(1, expected/2))
	}
	return f.countRange(v.Low, v.High)
}

// countRange reaches below zero only for a table that has shrunk before.
func (f *forecaster) countRange(low, high float64) Verdict {
	if f.shrinks < 2 {
		low = max(low, 0)
	}
	return Verdict{Low: low, High: high}
}

// busyBounds is the range of a count, given that something arrives.
func (f *forecaster) busyBounds(m *model, c forecast) (low, high float64) {
	count := func(offset float64) float64 { return counts.expand(c.centre() + offset) }
	n := m.noise(c)
	if len(m.errors.sorted) < 5 { // a rare batch, whose spread is not yet known
		return count(-f.width * max(n.below(), halving)), count(f.width * max(n.above(), halving))
	}
	low, high = count(-f.width*n.below()), count(f.width*n.above())
	if n.own {
		return low, high
	}

	// On a noisy series those margins are large multiples. A count may still not be far below the lowest it has shown.
	lowest := max(count(m.errors.quantile(0.02)), min(f.usual.quantile(0.02), count(0)))
	if lowest > 0 {
		low = max(low, lowest/(f.width*4))
	}
	// Spikes come in clusters. For a day after one has been reported and has passed, the next needs the whole margin.
	if len(f.anomalous) == 0 && f.times[len(f.times)-1]-f.spiked < day {
		return low, high
	}
	// Otherwise a count may not be a plain spike: large for the series as a whole, and not what the season calls for.
	// A spike must also stand out from the noise of the quiet times, unless it is twice as large.
	mean, deviation := f.usual.meanAndDeviation()
	spike := f.width * n.doubt * spikeDeviations * deviation
	plain := max(mean+spike, count(0)+spike/2)
	ceiling := max(plain, min(count(f.width*n.core()), plain+spike))
	return low, min(high, ceiling)
}

func (f *forecaster) levelBounds(m *model, c forecast) Verdict {
	n := m.noise(c)
	// A level that mostly stands still has no spread, but may have its habitual blips.
	blip := negligibleChange * math.Abs(c.centre())
	if n.deviation == 0 {
		blip = max(blip, 1.5*m.errors.quantile(0.98), -1.5*m.errors.quantile(0.02))
	}
	return Verdict{Low: c.centre() - f.width*max(n.below(), blip), High: c.centre() + f.width*max(n.above(), blip)}
}

// monthlyBounds spans a day's earlier events, both as they were and as they would be at today's level. It reaches
// no more than halfway back to an ordinary day, so that an event that fails to come is an anomaly.
func (f *forecaster) monthlyBounds(events []event, ordinary float64) Verdict {
	low, high, half := math.Inf(1), math.Inf(-1), math.Inf(1)
	for _, e := range events {
		low = min(low, e.value, ordinary+e.excess)
		high = max(high, e.value, ordinary+e.excess)
		half = min(half, math.Abs(e.excess)/2)
	}
	slack := f.width * half
	if f.scale == counts {
		slack = f.width * halving
	}
	low, high = low-slack, high+slack
	if events[0].excess > 0 {
		low = max(low, ordinary+half)
	} else {
		high = min(high, ordinary-half)
	}
	if f.scale == levels {
		return Verdict{Low: low, High: high}
	}
	return f.countRange(math.Floor(counts.expand(low)), math.Ceil(counts.expand(high)))
}

// leakBounds moves a range up by what a leak has taken, and asks for at least half of that to be back.
func (f *forecaster) leakBounds(ordinary Verdict, centre float64) Verdict {
	lost := f.trend.lost
	return Verdict{
		Low:  math.Floor(counts.expand(centre + lost/2)),
		High: math.Ceil(counts.expand(counts.compress(ordinary.High) + lost)),
		Leak: true,
	}
}
