package anomaly_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"firn/shared/quality/anomaly"
)

const (
	day  = 24
	week = 7 * day
)

var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// shape gives the value at hour h of a series that starts on a Monday.
type shape func(h int, r *rand.Rand) float64

func series(weeks, stepHours int, value shape) []anomaly.Point {
	r := rand.New(rand.NewPCG(1, 2))
	var points []anomaly.Point
	for h := 0; h < weeks*week; h += stepHours {
		points = append(points, anomaly.Point{Time: monday.Add(time.Duration(h) * time.Hour), Value: value(h, r)})
	}
	return points
}

func noisy(mean float64, r *rand.Rand) float64 { return math.Round(mean * (1 + 0.05*r.NormFloat64())) }
func weekday(h int) bool                       { return h%week < 5*day }

func traffic(h int, r *rand.Rand) float64 {
	mean := 3000 + 2000*math.Sin(float64(h%day)/day*2*math.Pi)
	if !weekday(h) {
		mean /= 3
	}
	return noisy(mean, r)
}

func nightly(h int, r *rand.Rand) float64 {
	if h%day == 2 && weekday(h) {
		return noisy(50_000, r)
	}
	return 0
}

func poisson(mean float64, r *rand.Rand) (n float64) {
	for sum := r.ExpFloat64(); sum < mean; sum += r.ExpFloat64() {
		n++
	}
	return n
}

// scaled multiplies the hours from one up to another.
func scaled(base shape, from, to int, factor float64) shape {
	return func(h int, r *rand.Rand) float64 {
		if value := base(h, r); h < from || h >= to {
			return value
		}
		return math.Round(base(h, r) * factor)
	}
}

func flagged(points []anomaly.Point, verdicts []anomaly.Verdict) (hours []int) {
	for i, v := range verdicts {
		if v.Anomaly {
			hours = append(hours, int(points[i].Time.Sub(monday).Hours()))
		}
	}
	return hours
}

func TestCounts(t *testing.T) {
	const at = 5*week + day + 2 // a Tuesday, when the nightly batch lands
	constant := func(n float64) shape { return func(int, *rand.Rand) float64 { return n } }
	wandering := func(h int, r *rand.Rand) float64 {
		if h%day == 2+h/day%3/2 {
			return noisy(50_000, r)
		}
		return 0
	}
	weeklyBurst := func(h int, r *rand.Rand) float64 {
		if h%week == at%week {
			return noisy(90_000, r)
		}
		return traffic(h, r)
	}
	for name, c := range map[string]struct {
		step   int
		value  shape
		want   []int
		either [2]int // hours in which flags are neither needed nor false
	}{
		"weekends":                 {step: 1, value: traffic},
		"a halved hour":            {step: 1, value: scaled(traffic, at, at+1, 0.5), want: []int{at}},
		"a busy Sunday":            {step: 1, value: scaled(traffic, 5*week-9, 5*week-8, 3), want: []int{5*week - 9}},
		"daily totals":             {step: day, value: scaled(traffic, at-2, at, 0.4), want: []int{at - 2}},
		"a missed batch":           {step: 1, value: scaled(nightly, at, at+1, 0), want: []int{at}},
		"a doubled batch":          {step: 1, value: scaled(nightly, at, at+1, 2), want: []int{at}},
		"a batch that wanders":     {step: 1, value: wandering},
		"a missed weekly burst":    {step: 1, value: scaled(weeklyBurst, at, at+1, 0.04), want: []int{at}},
		"a batch on a steady flow": {step: 1, value: func(h int, r *rand.Rand) float64 { return 1000 + nightly(h, r)*(0.8+0.4*r.Float64()) }},
		"each day its own total": {
			step: day, want: []int{at - 2},
			value: scaled(func(h int, r *rand.Rand) float64 { return noisy(float64(1000*(1+h/day%7*3%7)), r) }, at-2, at, 0.5),
		},
		"a trickle":               {step: 1, value: func(_ int, r *rand.Rand) float64 { return poisson(0.7, r) }},
		"a small steady feed":     {step: 1, value: scaled(constant(5), at, at+1, 0), want: []int{at}},
		"one row more than ever":  {step: 1, value: scaled(constant(100), at, at+1, 1.01)},
		"deleted rows":            {step: 1, value: scaled(traffic, at, at+1, -1), want: []int{at}},
		"steady growth":           {step: 1, value: func(h int, r *rand.Rand) float64 { return traffic(h, r) * math.Pow(1.1, float64(h)/week) }},
		"a shift up":              {step: 1, value: scaled(traffic, 3*week, 9*week, 3), want: []int{3 * week}, either: [2]int{3 * week, 3*week + 3*day}},
		"a shift in daily totals": {step: day, value: scaled(traffic, 4*week, 9*week, 0.3), want: []int{4 * week}, either: [2]int{4 * week, 4*week + 5*day}},
		"a fall back after a shift": {
			step: 1, value: scaled(scaled(traffic, 4*week, 9*week, 3), at, at+1, 1.0/3),
			want: []int{4 * week, at}, either: [2]int{4 * week, 4*week + 3*day},
		},
		"the same spike a week on": {
			step: 1, value: scaled(scaled(traffic, at-week-12, at-week+12, 50), at, at+1, 2),
			want: []int{at - week, at}, either: [2]int{at - week - 12, at - week + 12},
		},
		"an outage after an outage": {
			step: 1, value: scaled(scaled(traffic, 4*week, 4*week+2*day, 0), at, at+1, 0),
			want: []int{4 * week, at}, either: [2]int{4 * week, 4*week + 2*day},
		},
		"an outage that never ends": {
			step: 1, value: scaled(traffic, 3*week, 9*week, 0),
			want: []int{3 * week, 4 * week, 7*week - 1}, either: [2]int{3 * week, 9 * week},
		},
		"weekends off from now on": {
			step: 1, value: func(h int, r *rand.Rand) float64 {
				if h > 2*week && !weekday(h) {
					return 0
				}
				return traffic(h, r)
			},
			want: []int{2*week + 5*day}, either: [2]int{2 * week, 6 * week},
		},
	} {
		t.Run(name, func(t *testing.T) {
			points := series(7, c.step, c.value)
			got := flagged(points, anomaly.Counts(points, anomaly.Medium))
			for _, h := range c.want {
				if !slices.Contains(got, h) {
					t.Errorf("hour %d is not flagged", h)
				}
			}
			got = slices.DeleteFunc(got, func(h int) bool { return slices.Contains(c.want, h) || h >= c.either[0] && h < c.either[1] })
			if len(got) > len(points)/1000 {
				t.Errorf("false alarms at hours %v", got)
			}
		})
	}
}

func TestVerdictsUseEarlierPointsOnly(t *testing.T) {
	points := series(3, 1, traffic)
	all, some := anomaly.Counts(points, anomaly.Medium), anomaly.Counts(points[:400], anomaly.Medium)
	if !slices.Equal(all[:400], some) {
		t.Error("later points changed a verdict")
	}
	if !all[week-1].Learning || all[week].Learning {
		t.Error("an hourly series should learn for exactly one week")
	}
}

func TestSensitivityNarrowsTheRange(t *testing.T) {
	points := series(3, 1, traffic)
	last := func(s anomaly.Sensitivity) anomaly.Verdict { return anomaly.Counts(points, s)[len(points)-1] }
	low, medium, high := last(anomaly.Low), last(""), last(anomaly.High)
	if bounds := []float64{low.Low, medium.Low, high.Low, high.High, medium.High, low.High}; !slices.IsSorted(bounds) || low == high {
		t.Errorf("ranges are not nested: %v", bounds)
	}
}

func TestSeasonsFollowDaylightSaving(t *testing.T) {
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	points := series(11, 1, func(int, *rand.Rand) float64 { return 0 }) // clocks change in the ninth week
	for i := range points {
		points[i].Time = points[i].Time.In(chicago)
		if points[i].Time.Hour() == 6 {
			points[i].Value = 1000
		}
	}
	if got := flagged(points, anomaly.Counts(points, anomaly.Medium)); got != nil {
		t.Errorf("false alarms at hours %v", got)
	}
}

func TestLevels(t *testing.T) {
	const at = 4 * week
	for name, c := range map[string]struct {
		usual shape
		odd   float64
	}{
		"a small share":    {func(_ int, r *rand.Rand) float64 { return 0.02 + 0.002*r.Float64() }, 0.03},
		"a negative mean":  {func(_ int, r *rand.Rand) float64 { return -40 + r.Float64() }, -35},
		"always zero":      {func(int, *rand.Rand) float64 { return 0 }, 1},
		"occasional blips": {func(h int, _ *rand.Rand) float64 { return float64(h % 17 / 16) }, 9},
		"a rising total":   {func(h int, r *rand.Rand) float64 { return float64(10*h) + r.Float64() }, 100},
	} {
		t.Run(name, func(t *testing.T) {
			points := series(5, 1, c.usual)
			points[at].Value = c.odd
			if got := flagged(points, anomaly.Levels(points, anomaly.Medium)); !slices.Equal(got, []int{at}) {
				t.Errorf("flagged hours %v, want only %d", got, at)
			}
		})
	}
}

func TestGrowth(t *testing.T) {
	totals := func(value shape, hours int) []anomaly.Point {
		points := series(5, 1, value)[:hours+1]
		for i := 1; i < len(points); i++ {
			points[i].Value += points[i-1].Value
		}
		return points
	}
	then := func(points []anomaly.Point, after time.Duration, growth float64) []anomaly.Point {
		last := points[len(points)-1]
		return append(points, anomaly.Point{Time: last.Time.Add(after), Value: last.Value + growth})
	}
	const at = 3*week + 2
	missed := scaled(nightly, at, at+1, 0)
	static := func(h int, _ *rand.Rand) float64 { return float64(900 * max(0, 1-h)) }
	weekdayMornings := slices.DeleteFunc(totals(traffic, at+week+6), func(p anomaly.Point) bool {
		return p.Time.Hour() != 8 || !weekday(int(p.Time.Sub(monday).Hours()))
	})
	nowDaily := func(value shape) []anomaly.Point {
		return slices.DeleteFunc(totals(value, at+week+3*day), func(p anomaly.Point) bool {
			return p.Time.Sub(monday).Hours() > at+week && p.Time.Hour() != at%day
		})
	}
	for name, c := range map[string]struct {
		totals         []anomaly.Point
		early, anomaly bool
	}{
		"a usual hour":                  {totals: totals(traffic, at)},
		"no growth":                     {totals: then(totals(traffic, at), time.Hour, 0), anomaly: true},
		"missed readings":               {totals: slices.Delete(totals(traffic, at+6), at, at+6)},
		"missed readings and no growth": {totals: then(totals(traffic, at), 6*time.Hour, 100), anomaly: true},
		"an early reading":              {totals: then(totals(traffic, at), time.Minute, 3), early: true},
		"an early flood":                {totals: then(totals(traffic, at), time.Minute, 1e6), early: true, anomaly: true},
		"an early purge":                {totals: then(totals(traffic, at), time.Minute, -5000), early: true, anomaly: true},
		"hours after a missed batch":    {totals: totals(missed, at+9), anomaly: true},
		"asked again after one":         {totals: then(totals(missed, at), time.Minute, 0), early: true, anomaly: true},
		"the batch after a missed one":  {totals: totals(missed, at+day)},
		"hours after being emptied":     {totals: then(then(totals(static, at), time.Hour, -900), time.Hour, 0), anomaly: true},
		"hours after losing a few":      {totals: then(then(totals(static, at), time.Hour, -90), time.Hour, 0)},
		"hourly, and now daily":         {totals: nowDaily(traffic)},
		"now daily, and half a day's":   {totals: nowDaily(scaled(traffic, at+week+2*day, 5*week, 0.5)), anomaly: true},
		"Monday on a weekday schedule":  {totals: weekdayMornings},
	} {
		t.Run(name, func(t *testing.T) {
			if got := anomaly.Growth(c.totals, c.early, anomaly.Medium); got.Learning || got.Anomaly != c.anomaly {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestFreshness(t *testing.T) {
	// loads gives the ages of a table loaded on weekdays between 05:40 and 06:20, but not on the given days.
	loads := func(skipped ...int) shape {
		last := -66.0
		return func(h int, r *rand.Rand) float64 {
			landed := float64(h/day*day) + 6 + float64(h/day*7%5-2)/6
			if float64(h) >= landed && weekday(h) && !slices.Contains(skipped, h/day) {
				last = landed
			}
			return (float64(h) - last) * 3600
		}
	}
	span := func(from, to int) (hours []int) {
		for h := from; h < to; h++ {
			hours = append(hours, h)
		}
		return hours
	}
	stream := func(h int, r *rand.Rand) float64 {
		if h == 4*week {
			return 3000
		}
		return 60 * r.ExpFloat64()
	}
	for name, c := range map[string]struct {
		ages shape
		want []int
	}{
		"quiet on Sunday":          {loads(), nil},
		"late on Monday":           {loads(28), span(28*day+8, 29*day+7)},
		"still late at a weekend":  {loads(25), span(25*day+7, 28*day+6)},
		"late on a second Tuesday": {loads(22, 29), append(span(22*day+7, 23*day+6), span(29*day+7, 30*day+6)...)},
		"a stream that stops":      {stream, []int{4 * week}},
	} {
		t.Run(name, func(t *testing.T) {
			points := series(5, 1, c.ages)
			if got := flagged(points, anomaly.Freshness(points, anomaly.Medium)); !slices.Equal(got, c.want) {
				t.Errorf("flagged hours %v, want %v", got, c.want)
			}
		})
	}
}
