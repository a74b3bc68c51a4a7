package report

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/quality"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const (
	// A window has a slice for each hour of a week, unless that would take more than mostPoints for all the rules.
	mostSlices, fewestSlices = 168, 28
	mostPoints               = 130_000
)

// number is a float that may be unknown, as NaN. JSON has it as null.
type number float64

var unknown = number(math.NaN())

func numberIn(row snowflake.Row, column string) number {
	if row.Null(column) {
		return unknown
	}
	return number(row.Float(column))
}

func (n number) known() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// rounded keeps so many digits, and all that are before the point.
func (n number) rounded(digits int) number {
	if !n.known() || n == 0 {
		return n
	}
	scale := math.Pow10(max(0, digits-1-int(math.Floor(math.Log10(math.Abs(float64(n)))))))
	return number(math.Round(float64(n)*scale) / scale)
}

func (n number) MarshalJSON() ([]byte, error) {
	if !n.known() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(n), 'g', 15, 64), nil
}

// plot is a rule's measurements in one window, written to be small.
type plot struct {
	// Steps are the seconds from each point to the next, starting at the window's From.
	Steps  []int64  `json:"steps"`
	Values []number `json:"values"`
	// Low and High bound what was expected. Their last items hold for all later points.
	Low  []number `json:"low"`
	High []number `json:"high"`
	// Marks has a letter for each point: one of marks, or - where measuring stopped for a time.
	Marks string `json:"marks"`
}

// marks holds the first letters of the statuses, from best to worst.
const marks = "plef"

// point is the worst measurement of a slice and, of those, the latest. So no failure is averaged away.
type point struct {
	at                         int64
	mark                       byte
	value, observed, low, high number
	// first is when the slice was first measured, and stale when its last measurement had outlived two intervals.
	first, stale int64
}

func (p *checks) readHistory(ctx context.Context, s Source) (err error) {
	results := s.Env.Schema("QUALITY").With("RESULTS")
	p.from, err = s.oldest(ctx, results, "MEASURED_AT")
	if err != nil || p.from.IsZero() || len(p.Rules) == 0 {
		return err
	}
	windows := s.windows(p.from, 7*config.Day, time.Minute, min(max(mostPoints/len(p.Rules), fewestSlices), mostSlices))
	points := make([]map[string][]point, len(windows))
	var tallies map[string]*tally
	// The column is there if any rule has groups.
	groups := "NULL"
	if slices.ContainsFunc(p.Rules, func(r *rule) bool { return r.group != "" }) {
		groups = "TO_JSON(GROUP_VALUES)"
	}
	for i, w := range windows {
		if points[i], tallies, err = readPoints(ctx, s.Session, results, groups, w); err != nil {
			return err
		}
	}
	for _, r := range p.Rules {
		if t := tallies[r.id]; t != nil {
			r.Runs, r.Failures, r.Errors, r.Growth = t.runs, t.failures, t.errors, t.growth
		}
		delete(tallies, r.id)
		for i, w := range windows {
			r.Plots = append(r.Plots, newPlot(w, points[i][r.id], r.Growth))
		}
	}
	p.Windows, p.Retired = windows, len(tallies)
	return nil
}

type tally struct {
	runs, failures, errors int64
	growth                 bool
}

// readPoints returns each rule's points in a window, and what they add up to.
func readPoints(
	ctx context.Context, session *snowflake.Session, results sqltext.Name, groups string, w window,
) (map[string][]point, map[string]*tally, error) {
	// A measurement's weight is its time, plus this for each step up in marks.
	const step = 100_000_000_000
	query := sqltext.Fill(`
		SELECT RULE_ID, GROUP_JSON, SLICE, COUNT(*) AS RUNS, COUNT_IF(STATUS = 'fail') AS FAILURES, COUNT_IF(STATUS = 'error') AS ERRORS,
		  DATE_PART(EPOCH_SECOND, MIN(MEASURED_AT)) AS EARLIEST, DATE_PART(EPOCH_SECOND, MAX(STALE_AT)) AS STALE,
		  MAX(WEIGHT) AS HEAVIEST, MAX_BY(VALUE, WEIGHT) AS MEASURED, MAX_BY(OBSERVED, WEIGHT) AS JUDGED,
		  MAX_BY(EXPECTED_LOW, WEIGHT) AS LOW, MAX_BY(EXPECTED_HIGH, WEIGHT) AS HIGH, MAX_BY(EXPECTATION, WEIGHT) AS EXPECTED
		FROM (
		  SELECT RULE_ID, MEASURED_AT, STALE_AT, STATUS, VALUE, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH, EXPECTATION,
		    {groups} AS GROUP_JSON, {slice} AS SLICE,
		    CASE STATUS WHEN 'pass' THEN 0 WHEN 'learning' THEN 1 WHEN 'fail' THEN 3 ELSE 2 END * {step}
		      + DATE_PART(EPOCH_SECOND, MEASURED_AT) AS WEIGHT
		  FROM {results}
		  WHERE {inWindow}
		)
		GROUP BY RULE_ID, GROUP_JSON, SLICE
		ORDER BY RULE_ID, SLICE`,
		sqltext.Parts{"results": results, "groups": groups, "slice": w.sliceOf("MEASURED_AT"), "step": step, "inWindow": w.holds("MEASURED_AT")})
	points, tallies := map[string][]point{}, map[string]*tally{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		id := historyID(row.Text("RULE_ID"), quality.Group(row.Text("GROUP_JSON")))
		weight := row.Int("HEAVIEST")
		p := point{
			at: weight % step, mark: marks[weight/step], first: row.Int("EARLIEST"), stale: row.Int("STALE"),
			value: numberIn(row, "MEASURED"), observed: numberIn(row, "JUDGED"), low: numberIn(row, "LOW"), high: numberIn(row, "HIGH"),
		}
		if !p.observed.known() {
			p.low, p.high = bounds(row.Text("EXPECTED"))
		}
		points[id] = append(points[id], p)
		if tallies[id] == nil {
			tallies[id] = &tally{}
		}
		t := tallies[id]
		t.runs += row.Int("RUNS")
		t.failures += row.Int("FAILURES")
		t.errors += row.Int("ERRORS")
		t.growth = t.growth || p.observed.known() && p.observed != p.value
		return nil
	}, query)
	return points, tallies, err
}

// bounds reads the range of an expectation that is one. An open end is unknown, and with OR, NOT or != both are.
func bounds(expectation string) (low, high number) {
	low, high = unknown, unknown
	for comparison := range strings.SplitSeq(expectation, " AND ") {
		operator, text, _ := strings.Cut(strings.TrimPrefix(comparison, "VALUE "), " ")
		parsed, err := strconv.ParseFloat(text, 64)
		if err != nil || operator == "!=" {
			return unknown, unknown
		}
		if limit := number(parsed); operator[0] != '<' && (!low.known() || limit > low) {
			low = limit
		}
		if limit := number(parsed); operator[0] != '>' && (!high.known() || limit < high) {
			high = limit
		}
	}
	return low, high
}

func newPlot(w window, points []point, growth bool) plot {
	p := plot{Steps: []int64{}, Values: []number{}, Low: []number{}, High: []number{}}
	last := w.From
	var letters []byte
	add := func(at int64, mark byte, value, low, high number) {
		p.Steps = append(p.Steps, at-last)
		p.Values = append(p.Values, value)
		p.Low = append(p.Low, low)
		p.High = append(p.High, high)
		letters = append(letters, mark)
		last = at
	}
	for i, m := range points {
		if i > 0 && points[i-1].stale < m.first {
			add(max(last, points[i-1].stale), '-', unknown, unknown, unknown)
		}
		switch {
		case m.observed.known():
			add(m.at, m.mark, m.observed.rounded(6), m.low.rounded(4), m.high.rounded(4))
		case growth: // the total would be on another scale
			add(m.at, m.mark, unknown, unknown, unknown)
		default:
			add(m.at, m.mark, m.value, m.low, m.high)
		}
	}
	p.Low, p.High, p.Marks = withoutRepeatedEnd(p.Low), withoutRepeatedEnd(p.High), string(letters)
	return p
}

func withoutRepeatedEnd(list []number) []number {
	end := len(list)
	for end > 1 && (list[end-1] == list[end-2] || !list[end-1].known() && !list[end-2].known()) {
		end--
	}
	return list[:end]
}
