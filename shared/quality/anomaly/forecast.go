package anomaly

import "math"

// longestPause is the longest unexpected silence that may be a new habit, such as weekends off.
// Longer ones are outages, and are not learnt from.
const longestPause = 3 * day

// hugeCount is the most that a count adds to a sum of squares, which must stay finite.
const hugeCount = 1e100

// A forecaster runs one model per season and trusts the one that has lately erred least.
type forecaster struct {
	scale     scale
	width     float64
	times     timeline
	values    []float64 // compressed
	models    [seasons]model
	usual     window // the values of the last two weeks
	month     month
	trend     trend
	shrinks   int     // negative counts seen
	silence   []zero  // the zeros since an unexpected one, held back so that an outage never becomes normal
	anomalous []int64 // the times of the current run of anomalies
	spiked    int64   // the time of the last count that was too high
}

// A zero is an interval in which nothing arrived.
type zero struct {
	at       int64
	expected bool
}

func newForecaster(scale scale, s Sensitivity) *forecaster {
	f := &forecaster{scale: scale, width: s.width(), usual: window{span: 2 * week, least: 56}, trend: newTrend()}
	for i := range f.models {
		f.models[i] = newModel()
	}
	return f
}

// An outlook is what each season's model expects at one time.
type outlook struct {
	at        int64
	forecasts [seasons]forecast
	best      season
	// ordinary is the range by the day and the week. It knows nothing of the month, or of a leak.
	ordinary Verdict
}

func (f *forecaster) replay(points []Point) []Verdict {
	verdicts := make([]Verdict, len(points))
	for i, p := range points {
		v := f.observe(wallClock(p.Time), p.Value)
		// A level that has hardly moved from one that was accepted is following a trend that the seasons lag behind.
		if f.scale == levels && !v.Learning && !verdicts[i-1].Anomaly {
			last := verdicts[i-1].Value
			slack := f.width * negligibleChange * math.Abs(last)
			v = v.including(Verdict{Low: last - slack, High: last + slack})
		}
		verdicts[i] = v.on(p.Value)
	}
	return verdicts
}

// observe judges a value, and then learns from it.
func (f *forecaster) observe(at int64, value float64) Verdict {
	o := f.look(at)
	verdict := f.expect(&o).on(value)
	if f.scale == counts && value == 0 && (verdict.Anomaly || len(f.silence) > 0) {
		f.silence = append(f.silence, zero{at: at, expected: !verdict.Anomaly})
		return verdict
	}
	if len(f.silence) > 0 {
		f.endSilence()
		o = f.look(at)
	}
	f.learn(&o, value)
	return verdict
}

func (f *forecaster) endSilence() {
	pause := f.silence[len(f.silence)-1].at-f.silence[0].at < longestPause
	for _, z := range f.silence {
		if pause || z.expected {
			o := f.look(z.at)
			f.learn(&o, 0)
		}
	}
	f.silence = nil
}

func (f *forecaster) look(at int64) outlook {
	o := outlook{at: at}
	peers, borrowed := f.times.peers(at)
	for s := range seasons {
		o.forecasts[s] = f.models[s].forecast(f.values, peers[s], f.scale)
		o.forecasts[s].borrowed = borrowed[s]
		if f.models[s].loss < f.models[o.best].loss && (s != weekly || len(peers[s]) >= 3) {
			o.best = s
		}
	}
	if f.times.learning(at) {
		o.ordinary.Learning = true
		return o
	}
	o.ordinary = f.bounds(&f.models[o.best], o.forecasts[o.best])

	// A weekly event may be too new, or last too few intervals, to decide which model errs least.
	outside := 0
	low, high := f.scale.compress(o.ordinary.Low), f.scale.compress(o.ordinary.High)
	for _, i := range peers[weekly] {
		if f.values[i] < low || f.values[i] > high {
			outside++
		}
	}
	if f.scale == counts && 2*outside > len(peers[weekly]) {
		byWeek := f.bounds(&f.models[weekly], o.forecasts[weekly])
		if outside == 1 { // seen once: it may have been the anomaly
			byWeek = byWeek.including(o.ordinary)
		}
		o.ordinary = byWeek
	}
	return o
}

// expect is the ordinary range, unless it is a day of the month that stands out or the series is leaking.
func (f *forecaster) expect(o *outlook) Verdict {
	if o.ordinary.Learning {
		return o.ordinary
	}
	best := o.forecasts[o.best]
	if events := f.month.events(f.times, o.at); len(events) >= 2 {
		monthly := f.monthlyBounds(events, best.likeliest())
		if len(events) == 2 { // it may yet be chance
			return monthly.including(o.ordinary)
		}
		return monthly
	}
	if f.trend.lost > 0 && !best.mayBeEmpty && !best.idle {
		return f.leakBounds(o.ordinary, best.centre())
	}
	return o.ordinary
}

func (f *forecaster) learn(o *outlook, value float64) {
	compressed := f.scale.compress(value)
	verdict := o.ordinary.on(value)
	if !verdict.Anomaly {
		f.anomalous = nil
	} else {
		f.anomalous = append(f.anomalous, o.at)
		f.month.add(f.times, o.at, event{value: compressed, excess: compressed - o.forecasts[o.best].likeliest()})
	}
	f.times = append(f.times, o.at)
	f.values = append(f.values, compressed)
	// An anomaly that goes on counts towards the noise only once, unless the level has had time to follow it.
	goesOn := len(f.anomalous) > 1 && o.at-f.anomalous[0] < driftSpan
	for s := range f.models {
		m := &f.models[s]
		// Errors made before a season has come round once say nothing of the spread within it.
		if len(f.times) > 1 && !o.forecasts[s].borrowed {
			m.learn(o.at, compressed, o.forecasts[s], f.scale, goesOn)
		}
		m.advance(f.times, f.values, o.forecasts[s])
	}
	if f.scale == counts {
		f.learnCount(o, value)
	}
}

func (f *forecaster) learnCount(o *outlook, value float64) {
	if !o.ordinary.Learning && value > o.ordinary.High {
		f.spiked = o.at
	}
	f.usual.add(o.at, max(-hugeCount, min(value, hugeCount)))
	if value < 0 {
		f.shrinks++
	}
	level := counts.compress(value)
	if len(f.anomalous) > 0 {
		level = 0
		if o.at-f.anomalous[0] >= day { // a shift, which has been reported and is no leak
			f.trend.since = o.at
		}
	}
	f.trend.add(f.times, level, f.models[o.best].deviation(), f.width)
}
