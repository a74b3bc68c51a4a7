package anomaly

import "math"

// A scale turns values into numbers whose noise is about the same, however large the value.
type scale int

const (
	levels scale = iota // values as they are
	counts              // a square root below the knee, and a logarithm above
)

const (
	// knee is the count above which noise is taken as proportional, and below which as that of random arrivals.
	knee = 100
	// halving is the distance from a large count to half of it, once compressed.
	halving = math.Ln2 / 2
)

func (s scale) compress(value float64) float64 {
	if s == levels {
		return value
	}
	return math.Copysign(math.Asinh(math.Sqrt(math.Abs(value)/knee)), value)
}

func (s scale) expand(value float64) float64 {
	if s == levels {
		return value
	}
	root := math.Sinh(value)
	return math.Copysign(min(knee*root*root, math.MaxFloat64/4), value)
}
