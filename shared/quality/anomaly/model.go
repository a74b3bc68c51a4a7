package anomaly

import "math"

// driftSpan is the time over which the level is taken. A shift is adopted when it has lasted half of this.
const driftSpan = 4 * day

// A model expects a point to be the median of its peers in one season, moved to the series' present level.
// Medians and quantiles keep past anomalies from bending it.
type model struct {
	loss   float64   // absolute error, fading with time
	shapes []float64 // each point less the level around it; the latest have none yet
	drift  window    // how far points lay from their peers; its median is the level
	errors window    // what was left after that, pooled over all hours, as a spread per hour is too noisy
	strays window    // what arrived when nothing usually does
}

func newModel() model {
	return model{
		drift:  window{span: driftSpan, least: 7},
		errors: window{span: 4 * week, least: 56},
		strays: window{span: 4 * week, least: 56},
	}
}

// forecast is one model's view of one time. For counts, whether anything arrives and how much are forecast apart,
// so that the empty hours around a nightly batch say nothing about its size.
type forecast struct {
	shape, level float64
	peers        []float64
	borrowed     bool // the peers are those of a simpler season
	idle         bool // next to nothing arrives
	likelyEmpty  bool
	mayBeEmpty   bool
}

// centre is the value to expect if anything arrives.
func (f forecast) centre() float64 { return f.shape + f.level }

func (f forecast) likeliest() float64 {
	if f.likelyEmpty {
		return 0
	}
	return f.centre()
}

func (m *model) forecast(values []float64, peers []int, scale scale) forecast {
	level := m.drift.quantile(0.5)
	shapes := make([]float64, 0, len(peers))
	var empty, moved int
	for _, i := range peers {
		switch {
		case scale == counts && values[i] == 0:
			empty++
			// A batch that lands now in one interval and now in the next is not missing from either.
			if values[max(0, i-1)] != 0 || values[min(i+1, len(values)-1)] != 0 {
				moved++
			}
		case i < len(m.shapes):
			shapes = append(shapes, m.shapes[i])
		default:
			shapes = append(shapes, values[i]-level)
		}
	}
	likelyEmpty := empty > len(shapes)
	return forecast{
		shape:       median(shapes),
		level:       level,
		peers:       shapes,
		idle:        len(shapes) == 0 || likelyEmpty && len(shapes) < 2,
		likelyEmpty: likelyEmpty,
		mayBeEmpty:  likelyEmpty || empty >= 2 && 5*empty >= 2*len(peers) || moved >= max(2, len(peers)/10),
	}
}

// learn takes in how far a value lay from its forecast.
func (m *model) learn(at int64, value float64, f forecast, scale scale, goesOn bool) {
	switch {
	case f.idle:
		m.strays.add(at, math.Abs(value))
	case scale == levels || value != 0:
		m.drift.add(at, value-f.shape)
		if !goesOn {
			m.errors.add(at, value-f.centre())
		}
	}
}

// advance scores the forecast for the last of the values.
func (m *model) advance(times timeline, values []float64, f forecast) {
	last := len(values) - 1
	if last > 0 {
		fading := math.Exp(-float64(times[last]-times[last-1]) / (3 * week))
		m.loss = m.loss*fading + math.Abs(values[last]-f.likeliest())
	}
	// The median of a window is the level at its middle, so points up to there now have theirs.
	for i := len(m.shapes); i <= last && times[i] <= m.drift.middle(); i++ {
		m.shapes = append(m.shapes, values[i]-m.drift.quantile(0.5))
	}
}

// deviation is the standard deviation of normal noise that has the same deciles as the errors.
func (m *model) deviation() float64 {
	return (m.errors.quantile(0.9) - m.errors.quantile(0.1)) / 2.56
}
