package anomaly_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"firn/shared/quality/anomaly"
)

// days makes a daily series from New Year's Day, with its own noise for each seed.
func days(n int, seed uint64, value func(date time.Time, r *rand.Rand) float64) []anomaly.Point {
	r := rand.New(rand.NewPCG(seed, 3))
	points := make([]anomaly.Point, n)
	for i := range points {
		date := time.Date(2025, 1, 1+i, 0, 0, 0, 0, time.UTC)
		points[i] = anomaly.Point{Time: date, Value: value(date, r)}
	}
	return points
}

func onWeekend(date time.Time) bool {
	return date.Weekday() == time.Saturday || date.Weekday() == time.Sunday
}

func orders(date time.Time, r *rand.Rand) float64 {
	if onWeekend(date) {
		return noisy(6000, r)
	}
	return noisy(10_000, r)
}

func flaggedDates(points []anomaly.Point, from time.Month) (dates []string) {
	for i, v := range anomaly.Counts(points, anomaly.Medium) {
		if v.Anomaly && points[i].Time.Month() >= from {
			dates = append(dates, points[i].Time.Format("Jan 2"))
		}
	}
	return dates
}

func TestRangesOfANoisySeriesStayUseful(t *testing.T) {
	for seed := range uint64(30) {
		points := days(43, seed, func(_ time.Time, r *rand.Rand) float64 { return float64(100 + r.IntN(801)) })
		if v := anomaly.Counts(points, anomaly.Medium)[42]; v.Anomaly || v.Low < 15 || v.High > 3500 {
			t.Errorf("seed %d: after 100 to 900 rows a day, got %+v", seed, v)
		}
	}
}

func TestPlainSpikesStandOutFromBursts(t *testing.T) {
	bursty := func(h int, r *rand.Rand) float64 {
		usual := 500 + 250*math.Sin(float64(h%day)/day*2*math.Pi)
		if r.IntN(10) == 0 {
			usual += 600 * r.Float64()
		}
		return math.Round(usual * math.Exp(0.15*r.NormFloat64()))
	}
	const at = 6*week + 6 // the busiest hour of the day
	points := series(7, 1, bursty)
	points[at].Value = 2000
	got := flagged(points, anomaly.Counts(points, anomaly.Medium))
	if !slices.Contains(got, at) || len(got) > 1+3*len(points)/1000 {
		t.Errorf("flagged hours %v, want %d and at most three in a thousand besides", got, at)
	}
}

func TestLeaksAreFlaggedBeforeHalfIsGone(t *testing.T) {
	const start = 60
	for _, rate := range []float64{0.01, 0.02, 0.05} {
		half := start + int(math.Log(0.5)/math.Log(1-rate))
		for seed := range uint64(10) {
			points := days(half+60, seed, func(date time.Time, r *rand.Rand) float64 {
				return orders(date, r) * math.Pow(1-rate, float64(min(max(date.YearDay(), start), half)-start))
			})
			verdicts := anomaly.Counts(points, anomaly.Medium)
			isAnomaly := func(v anomaly.Verdict) bool { return v.Anomaly }
			if first := slices.IndexFunc(verdicts, isAnomaly); first < start || first >= half-1 {
				t.Errorf("seed %d: a leak of %v a day from day %d to %d is first flagged on day %d", seed, rate, start, half, first)
			}
			if slices.ContainsFunc(verdicts[half+21:], isAnomaly) {
				t.Errorf("seed %d: a leak of %v a day is flagged three weeks after it stopped", seed, rate)
			}
		}
	}
}

func TestSteadyGrowthStaysQuiet(t *testing.T) {
	for _, rate := range []float64{0, 0.005, 0.02} {
		points := days(365, 1, func(date time.Time, r *rand.Rand) float64 {
			return orders(date, r) * math.Pow(1+rate, float64(date.YearDay()))
		})
		if got := flaggedDates(points, time.January); got != nil {
			t.Errorf("growth of %v a day is flagged on %v", rate, got)
		}
	}
}

func TestMonthlyEventsAreLearnt(t *testing.T) {
	first := func(date time.Time) bool { return date.Day() == 1 }
	last := func(date time.Time) bool { return first(date.AddDate(0, 0, 1)) }
	times := func(factor float64) func(float64) float64 {
		return func(usual float64) float64 { return factor * usual }
	}
	for name, c := range map[string]struct {
		on      func(date time.Time) bool
		event   func(usual float64) float64
		only    bool // nothing arrives on other days
		missing string
	}{
		"the first":          {on: first, event: times(4), missing: "Oct 1"},
		"a small peak":       {on: first, event: times(1.7), missing: "Oct 1"},
		"a batch on top":     {on: first, event: func(usual float64) float64 { return usual + 50_000 }, missing: "Oct 1"},
		"a dip":              {on: first, event: times(0.2), missing: "Oct 1"},
		"nothing in between": {on: first, event: func(float64) float64 { return 9000 }, only: true, missing: "Oct 1"},
		"the 25th":           {on: func(date time.Time) bool { return date.Day() == 25 }, event: times(3), missing: "Oct 25"},
		"the last day":       {on: last, event: times(3), missing: "Oct 31"},
		"the first working day": {
			on: func(date time.Time) bool {
				return !onWeekend(date) && (first(date) || date.Weekday() == time.Monday && date.Day() <= 3)
			},
			event: times(3), missing: "Oct 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			points := days(365, 1, func(date time.Time, r *rand.Rand) float64 {
				switch usual := orders(date, r); {
				case c.on(date) && date.Month() != time.October:
					return c.event(usual)
				case c.only:
					return 0
				default:
					return usual
				}
			})
			if got := flaggedDates(points, time.May); !slices.Equal(got, []string{c.missing}) {
				t.Errorf("from May on flagged %v, want only %s", got, c.missing)
			}
		})
	}
}

// everyFiveMinutes is the running total of a table, read every five minutes up to a time.
func everyFiveMinutes(until time.Duration, growth func(after time.Duration, r *rand.Rand) float64) (totals []anomaly.Point) {
	r := rand.New(rand.NewPCG(1, 2))
	var total float64
	for after := time.Duration(0); after <= until; after += 5 * time.Minute {
		total += growth(after, r)
		late := time.Duration(r.IntN(40)) * time.Second
		totals = append(totals, anomaly.Point{Time: monday.Add(after + late), Value: total})
	}
	return totals
}

func stream(after time.Duration, r *rand.Rand) float64 { return traffic(int(after.Hours()), r) }

func TestGrowthOnASample(t *testing.T) {
	const (
		oneDay = 24 * time.Hour
		today  = (9*7 + 1) * oneDay
		noon   = today + 12*time.Hour
	)
	batch := func(after time.Duration, r *rand.Rand) float64 {
		if after%oneDay == 2*time.Hour+10*time.Minute {
			return noisy(50_000, r)
		}
		return 0
	}
	type growth = func(time.Duration, *rand.Rand) float64
	without := func(g growth, from, to time.Duration) growth {
		return func(after time.Duration, r *rand.Rand) float64 {
			if after >= from && after <= to {
				return 0
			}
			return g(after, r)
		}
	}
	stopped := without(stream, noon-6*time.Hour, noon)
	missed := without(batch, today, noon)
	leaking := func(after time.Duration, r *rand.Rand) float64 {
		return math.Round(stream(after, r) * math.Pow(0.98, max(0, (after-noon).Hours()/24+25)))
	}
	monthly := func(peaks int) growth {
		return func(after time.Duration, r *rand.Rand) float64 {
			if date := monday.Add(after); date.Day() == 20 && int(date.Month()) <= peaks {
				return 3 * stream(after, r)
			}
			return stream(after, r)
		}
	}
	mayPeak := time.Date(2026, time.May, 20, 12, 0, 0, 0, time.UTC).Sub(monday)
	unread := func(totals []anomaly.Point, readings int) []anomaly.Point {
		return slices.Delete(totals, len(totals)-1-readings, len(totals)-1)
	}
	for name, c := range map[string]struct {
		totals  []anomaly.Point
		anomaly bool
	}{
		"a usual interval":             {totals: everyFiveMinutes(noon, stream)},
		"one empty interval":           {totals: everyFiveMinutes(noon, without(stream, noon, noon)), anomaly: true},
		"a missed run":                 {totals: unread(everyFiveMinutes(noon, stream), 1)},
		"hours of missed runs":         {totals: unread(everyFiveMinutes(noon, stream), 65)},
		"and no rows meanwhile":        {totals: unread(everyFiveMinutes(noon, stopped), 65), anomaly: true},
		"just before a batch":          {totals: everyFiveMinutes(today+2*time.Hour+5*time.Minute, batch)},
		"a batch":                      {totals: everyFiveMinutes(today+2*time.Hour+10*time.Minute, batch)},
		"a batch between runs":         {totals: unread(everyFiveMinutes(today+5*time.Hour, batch), 35)},
		"an hour after a missed batch": {totals: everyFiveMinutes(today+3*time.Hour+5*time.Minute, missed), anomaly: true},
		"hours after a missed batch":   {totals: everyFiveMinutes(noon, missed), anomaly: true},
		"a day after a missed batch":   {totals: everyFiveMinutes(today+3*time.Hour, without(batch, today-oneDay, today))},
		"a leak":                       {totals: everyFiveMinutes(noon, leaking), anomaly: true},
		"a monthly peak":               {totals: everyFiveMinutes(mayPeak, monthly(5))},
		"a missing monthly peak":       {totals: everyFiveMinutes(mayPeak, monthly(4)), anomaly: true},
		"three weeks into an outage":   {totals: everyFiveMinutes(noon, without(stream, noon-21*oneDay, noon)), anomaly: true},
	} {
		t.Run(name, func(t *testing.T) {
			sample := anomaly.Sample(c.totals)
			if got := anomaly.Growth(sample, false, anomaly.Medium); got.Learning || got.Anomaly != c.anomaly {
				t.Errorf("got %+v", got)
			}
			if len(sample) > 2200 {
				t.Errorf("the sample has %d of %d points", len(sample), len(c.totals))
			}
		})
	}
}

func TestASampleRaisesNoFalseAlarmsAroundTheClock(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 5))
	totals := everyFiveMinutes(7*week*time.Hour, stream)
	counts, ages := slices.Clone(totals), slices.Clone(totals)
	for i := 1; i < len(totals); i++ {
		counts[i].Value = totals[i].Value - totals[i-1].Value
		ages[i].Value = 60 * r.ExpFloat64()
	}
	for end := len(totals) - 7*288; end <= len(totals); end += 101 {
		sampledAges := anomaly.Since(anomaly.Sample(ages[:end]), ages[end-1].Time.Add(-anomaly.Recent))
		for kind, verdicts := range map[string][]anomaly.Verdict{
			"growth":    {anomaly.Growth(anomaly.Sample(totals[:end]), false, anomaly.Medium)},
			"counts":    anomaly.Counts(anomaly.Sample(counts[:end]), anomaly.Medium),
			"freshness": anomaly.Freshness(sampledAges, anomaly.Medium),
		} {
			if v := verdicts[len(verdicts)-1]; v.Learning || v.Anomaly {
				t.Errorf("%s at %v: %+v", kind, totals[end-1].Time, v)
			}
		}
	}
}
