// Package anomaly says whether a measurement is in line with the ones before it. It is pure: the checker and
// `firn backtest` feed it the same way, oldest point first, and each point is judged on earlier points only.
//
// Seasons follow the wall clock of each point's time zone, so a nightly load stays nightly across daylight saving.
package anomaly

import "time"

// Sensitivity sets how wide the expected range is. The zero value is Medium.
type Sensitivity string

// High flags the most.
const (
	Low    Sensitivity = "low"
	Medium Sensitivity = "medium"
	High   Sensitivity = "high"
)

// width scales every margin.
func (s Sensitivity) width() float64 {
	switch s {
	case Low:
		return 1.5
	case High:
		return 0.7
	default:
		return 1
	}
}

// Point is one measurement.
type Point struct {
	Time  time.Time
	Value float64
	// AfterOmitted is set in a sample of a series, when the point before this one was left out.
	AfterOmitted bool
}

// Verdict is what was expected of a value. While Learning, there is no range and no anomaly.
type Verdict struct {
	Value     float64
	Low, High float64
	Learning  bool
	Anomaly   bool
	// Leak is set when the series has been falling for weeks. The range is then that of the time before.
	Leak bool
}

func (v Verdict) on(value float64) Verdict {
	v.Value = value
	v.Anomaly = !v.Learning && (value < v.Low || value > v.High)
	return v
}

// including widens a range to take in another.
func (v Verdict) including(other Verdict) Verdict {
	v.Low, v.High = min(v.Low, other.Low), max(v.High, other.High)
	return v
}

// Counts judges every point of a series of counts per interval, whose noise grows with their size.
func Counts(points []Point, s Sensitivity) []Verdict {
	return newForecaster(counts, s).replay(points)
}

// Levels judges every point of a series that is not a flow, such as a percentage or an average.
func Levels(points []Point, s Sensitivity) []Verdict {
	return newForecaster(levels, s).replay(points)
}
