package quality

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// maxProbes keeps a statement far below Snowflake's limits on text and columns.
const maxProbes = 500

// A probe is one number to ask Snowflake for, or one for each group. Probes with the same from share a statement, and so a scan.
type probe struct {
	expr, from string
	// filter is the condition that expr itself applies. When every probe of a statement has one, rows that meet
	// none are not read.
	filter string
	// version identifies the state of the tables that the probe reads. The answer is reused until it changes.
	// Without a version, the probe is asked on every run.
	version string
	grouping
}

// grouping splits a probe's rows by some columns, into at most limit groups. The zero value does not split them.
type grouping struct {
	by    []sqltext.Ident
	limit int
}

// moreColumns lists the columns to group by, each after a comma, to go at the end of another list.
func (g grouping) moreColumns() (list string) {
	for _, column := range g.by {
		list += ", " + column.String()
	}
	return list
}

func (p probe) isGrouped() bool { return len(p.by) > 0 }

func (p probe) key() string {
	if p.isGrouped() {
		return digest(p.expr, p.from, p.version, p.filter, p.by, p.limit)
	}
	return digest(p.expr, p.from, p.version)
}

// answer holds a number digit for digit, or nothing for NULL.
type answer struct {
	value json.Number
	err   error
	// groups is set for a grouped probe that was answered. The value is then that of all groups together.
	groups map[Group]answer
}

// answers holds what is known, by the key of each probe.
type answers map[string]answer

func (known answers) to(p probe) answer { return known[p.key()] }

// lasting picks the answers that hold while their tables are unchanged. It includes NULLs, or a column with
// nothing in it would be scanned on every run.
func (known answers) lasting(probes []probe) answers {
	picked := answers{}
	for _, p := range probes {
		a, asked := known[p.key()]
		failed := a.err != nil
		for _, of := range a.groups {
			failed = failed || of.err != nil
		}
		if asked && !failed && p.version != "" {
			picked[p.key()] = a
		}
	}
	return picked
}

// ask adds the answers that are not yet known.
func (known answers) ask(ctx context.Context, session *snowflake.Session, probes []probe) {
	var order []string
	scans := map[string][]probe{}
	for _, p := range probes {
		key := p.key()
		if _, asked := known[key]; asked {
			continue
		}
		known[key] = answer{err: errors.New("not measured")}
		if scans[p.from] == nil {
			order = append(order, p.from)
		}
		scans[p.from] = append(scans[p.from], p)
	}
	for _, from := range order {
		for some := range slices.Chunk(scans[from], maxProbes) {
			known.scan(ctx, session, some)
		}
	}
}

// scan halves a statement that Snowflake refuses, so that one bad rule does not take the others with it.
func (known answers) scan(ctx context.Context, session *snowflake.Session, probes []probe) {
	read := readTotals
	if slices.ContainsFunc(probes, probe.isGrouped) {
		read = readGroups
	}
	found, err := read(ctx, session, probes)
	if err != nil && len(probes) > 1 && !failsRun(err) && !snowflake.Retryable(err) {
		known.scan(ctx, session, probes[:len(probes)/2])
		known.scan(ctx, session, probes[len(probes)/2:])
		return
	}
	for i, p := range probes {
		if err != nil {
			known[p.key()] = answer{err: err}
		} else {
			known[p.key()] = found[i]
		}
	}
}

// readTotals answers each probe for all its rows together.
func readTotals(ctx context.Context, session *snowflake.Session, probes []probe) ([]answer, error) {
	rows, err := snowflake.Collect(ctx, session, func(row snowflake.Row) []answer { return readAnswers(row, len(probes)) },
		statement(probes)+" LIMIT 2")
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, errors.New("sql must give one row: use an aggregate, such as SUM(TOTAL)")
	}
	return rows[0], nil
}

// statement selects some leading columns, and then the probes as M0, M1 and so on.
func statement(probes []probe, columns ...string) string {
	var filters []string
	for i, p := range probes {
		columns = append(columns, fmt.Sprintf("%s AS M%d", p.expr, i))
		if !slices.Contains(filters, p.filter) {
			filters = append(filters, p.filter)
		}
	}
	text := "SELECT " + strings.Join(columns, ", ")
	if probes[0].from != "" {
		text += " FROM " + probes[0].from
	}
	if !slices.Contains(filters, "") {
		text += " WHERE " + strings.Join(filters, " OR ")
	}
	return text
}

func readAnswers(row snowflake.Row, count int) []answer {
	found := make([]answer, count)
	for i := range found {
		found[i] = readAnswer(row, i)
	}
	return found
}

func readAnswer(row snowflake.Row, index int) answer {
	switch v := row.Value(fmt.Sprint("M", index)).(type) {
	case nil:
		return answer{}
	case json.Number:
		return answer{value: withoutTrailingZeros(v)}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return answer{err: fmt.Errorf("the value is %v, which no expectation can judge", v)}
		}
		if v != math.Trunc(v) { // the last digits of a float's sum depend on the order of the rows
			v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 15, 64), 64)
		}
		return answer{value: json.Number(strconv.FormatFloat(v, 'f', -1, 64))}
	default:
		return answer{err: errors.New("the value is not a number")}
	}
}

func withoutTrailingZeros(n json.Number) json.Number {
	if !strings.Contains(string(n), ".") {
		return n
	}
	return json.Number(strings.TrimSuffix(strings.TrimRight(string(n), "0"), "."))
}
