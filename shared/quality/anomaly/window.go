package anomaly

import (
	"math"
	"slices"
)

// window holds the latest values of a series in order of size: those of the last span seconds, or the last
// least values if that is more.
type window struct {
	span   int64
	least  int
	queue  []stamped
	sorted []float64

	sum, squares float64
}

type stamped struct {
	at    int64
	value float64
}

func (w *window) add(at int64, value float64) {
	w.queue = append(w.queue, stamped{at, value})
	i, _ := slices.BinarySearch(w.sorted, value)
	w.sorted = slices.Insert(w.sorted, i, value)
	w.sum += value
	w.squares += value * value
	for len(w.queue) > w.least && w.queue[0].at <= at-w.span {
		old := w.queue[0].value
		w.queue = w.queue[1:]
		i, _ := slices.BinarySearch(w.sorted, old)
		w.sorted = slices.Delete(w.sorted, i, i+1)
		w.sum -= old
		w.squares -= old * old
	}
}

func (w *window) quantile(q float64) float64 { return quantile(w.sorted, q) }

// middle is the time of the value that arrived halfway through the window.
func (w *window) middle() int64 {
	if len(w.queue) == 0 {
		return math.MinInt64
	}
	return w.queue[len(w.queue)/2].at
}

// quantile interpolates between sorted values. It is 0 when there are none.
func quantile(sorted []float64, q float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	position := q * float64(len(sorted)-1)
	i := int(position)
	return sorted[i] + (position-float64(i))*(sorted[min(i+1, len(sorted)-1)]-sorted[i])
}

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	return quantile(values, 0.5)
}

func (w *window) meanAndDeviation() (mean, deviation float64) {
	n := float64(max(1, len(w.queue)))
	mean = w.sum / n
	return mean, math.Sqrt(max(0, w.squares/n-mean*mean))
}
