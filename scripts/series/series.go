// Package series reads the CSV file that firn backtest judges.
package series

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"firn/shared/load/decode"
	"firn/shared/quality/anomaly"
)

const maxBytes = 64 << 20

// Read reads `timestamp,value` rows, in any order and with or without a header, and returns them oldest first.
// A time without an offset is UTC. A row without a value is an interval that was not measured.
func Read(file io.Reader) ([]anomaly.Point, error) {
	reader, err := decode.NewRowReader(file)
	if err != nil {
		return nil, err
	}
	rows, err := readRows(reader)
	if err != nil {
		return nil, err
	}
	points, err := toPoints(rows)
	if err == nil && len(points) == 0 {
		err = errors.New("no rows: expected lines such as 2026-01-31T09:00:00Z,1250")
	}
	return points, err
}

type row struct {
	line        int64
	time, value string
}

var (
	timeHeader    = regexp.MustCompile(`(?i)^(timestamp|time|date|datetime|ts)$`)
	groupedDigits = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	dottedDigits  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+$`)
	spacedDigits  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\p{Zs}\d{3})+([.,]\d+)?$`)
)

func readRows(reader *decode.RowReader) ([]row, error) {
	var rows []row
	columns := layout{timeAt: 0, valueAt: 1, width: 2}
	hasHeader := false
	for {
		next, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return nil, err
		case next.Offset > maxBytes:
			return nil, fmt.Errorf("larger than %d MB: sum the values over longer intervals", maxBytes>>20)
		case hasHeader || len(rows) > 0 || slices.ContainsFunc(next.Cells, startsWithDigit):
			var r row
			r, err = columns.read(next, reader.Separator)
			rows = append(rows, r)
		case strings.Join(next.Cells[1:], "") != "": // above the data, a row with only its first cell is a title
			columns, err = layoutOf(next.Cells)
			hasHeader = true
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", next.Line, err)
		}
	}
}

// layout says where a row has its time and its value.
type layout struct{ timeAt, valueAt, width int }

func layoutOf(header []string) (layout, error) {
	timeAt := slices.IndexFunc(header, timeHeader.MatchString)
	valueAt := slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(name, "value") })
	switch {
	case timeAt >= 0 && valueAt >= 0:
	case strings.Join(header[2:], "") != "":
		return layout{}, errors.New("more than two columns: name the two to use timestamp and value")
	case timeAt == 1 || valueAt == 0:
		timeAt, valueAt = 1, 0
	default:
		timeAt, valueAt = 0, 1
	}
	return layout{timeAt, valueAt, len(header)}, nil
}

func (l layout) read(r decode.Row, separator byte) (row, error) {
	surplus := r.Cells[min(l.width, len(r.Cells)):]
	if len(r.Cells) <= max(l.timeAt, l.valueAt) || strings.Join(surplus, "") != "" {
		return row{}, fmt.Errorf("%d fields where %d were expected: each line is a timestamp and a value", len(r.Cells), l.width)
	}
	value, err := plainNumber(r.Cells[l.valueAt], separator)
	return row{r.Line, r.Cells[l.timeAt], value}, err
}

// plainNumber takes out the marks between thousands. Semicolons between cells suggest a decimal comma.
func plainNumber(text string, separator byte) (string, error) {
	if spacedDigits.MatchString(text) {
		text = strings.Join(strings.Fields(text), "")
	}
	switch {
	case separator == ';' && dottedDigits.MatchString(text):
		return "", fmt.Errorf("the point in %q could mark thousands or decimals: "+
			"save the numbers without separators, or with commas between cells", text)
	case separator != ';' && groupedDigits.MatchString(text):
		return strings.ReplaceAll(text, ",", ""), nil
	case separator != ',' && strings.Contains(text, ","):
		return strings.Replace(strings.ReplaceAll(text, ".", ""), ",", ".", 1), nil
	default:
		return text, nil
	}
}

func startsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }

func toPoints(rows []row) ([]anomaly.Point, error) {
	layouts, err := timeLayouts(rows)
	if err != nil {
		return nil, err
	}
	points := make([]anomaly.Point, 0, len(rows))
	lines := make(map[time.Time]int64, len(rows))
	for _, r := range rows {
		at, ok := parseTime(r.time, layouts)
		if !ok {
			return nil, fmt.Errorf("line %d: %.40q is not a timestamp: write it like 2026-01-31 09:00:00", r.line, r.time)
		}
		if earlier, twice := lines[at.UTC()]; twice {
			return nil, fmt.Errorf("line %d: the same time as line %d: give each interval one row", r.line, earlier)
		}
		lines[at.UTC()] = r.line
		if r.value == "" || strings.EqualFold(r.value, "null") {
			continue
		}
		value, err := strconv.ParseFloat(r.value, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("line %d: %.40q is not a number", r.line, r.value)
		}
		points = append(points, anomaly.Point{Time: at, Value: value})
	}
	slices.SortFunc(points, func(a, b anomaly.Point) int { return a.Time.Compare(b.Time) })
	return points, nil
}
