package quality

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// A measure is how the sql engine gets a rule's value.
type measure struct {
	probes []probe
	// combine makes the value from the probes' answers, none of them NULL. Without it, the value is the first.
	combine func(answers []json.Number, now time.Time) json.Number
	// newest, if set, is the probe for a time that must not lie in the future, where the value alone does not tell.
	newest probe
	// rows is the query that shows the rows behind a failure.
	rows string
}

// define writes a rule's metric as SQL, with the meaning that Snowflake gives it.
func (t *table) define(r *rule, now time.Time) (measure, error) {
	s, c := t.scope(r, now), sqltext.List(r.Columns, sqltext.Ident.String)
	switch metric := r.System(); metric {
	case "NULL_COUNT", "NULL_PERCENT":
		return s.tally(metric, c+" IS NULL"), nil
	case "NOT_NULL_PERCENT":
		return measure{probes: s.percent(c + " IS NOT NULL"), rows: s.rows(c + " IS NULL")}, nil
	case "BLANK_COUNT", "BLANK_PERCENT":
		return s.tally(metric, "TRIM("+c+") = ''"), nil
	case "NEGATIVE_COUNT", "NEGATIVE_PERCENT":
		return s.tally(metric, c+" < 0"), nil
	case "ACCEPTED_VALUES", "ACCEPTED_VALUES_PERCENT":
		return s.tally(metric, "NOT ("+string(r.Accept)+")"), nil
	case "DUPLICATE_COUNT":
		return s.repeats(r.Columns, "COUNT(CASE WHEN _COPIES > 1 THEN 1 END)"), nil
	case "DUPLICATE_PERCENT":
		return s.repeats(r.Columns, shareOfRows("_COPIES > 1")), nil
	case "UNIQUE_PERCENT":
		return s.repeats(r.Columns, shareOfRows("_COPIES = 1")), nil
	case "UNIQUE_COUNT":
		return s.summary("COUNT(DISTINCT %s)", c), nil
	case "AVG", "MEDIAN", "SUM":
		return s.summary(metric+"(%s)", c), nil
	case "STDDEV":
		return s.summary("STDDEV_SAMP(%s)", c), nil
	case "MIN":
		return measure{probes: s.probe("MIN(" + s.value(c) + ")"), rows: s.top(c, "ASC")}, nil
	case "MAX":
		return measure{probes: s.probe("MAX(" + s.value(c) + ")"), rows: s.top(c, "DESC")}, nil
	case "ROW_COUNT":
		if s.window != "" { // a row from the future would be in every window, and hide a dead pipeline
			s = s.where(fmt.Sprintf("%s <= %s", r.check.Timestamp, sqltext.Literal(now.Add(clockSkew*time.Second))))
		}
		return measure{probes: s.probe(s.count("")), rows: s.query("COUNT(*)")}, nil
	case "FRESHNESS":
		if c == "" {
			return t.sinceLastChange()
		}
		return measure{probes: s.newest(c), combine: age, rows: s.top(c, "DESC")}, nil
	case "FUTURE_TIMESTAMP_COUNT":
		return t.countSince(s, c, now, c+" > "+sqltext.Literal(now)), nil
	case "ROWS_IN_PAST_HOUR_COUNT":
		since := now.Add(-time.Hour)
		return t.countSince(s, c, since, fmt.Sprintf("%s BETWEEN %s AND %s", c, sqltext.Literal(since), sqltext.Literal(now))), nil
	case "REFERENTIAL_INTEGRITY_COUNT":
		return s.orphans(r), nil
	case "SOURCE_TARGET_LAG":
		m := difference(r.other.whole().newest(r.References.Columns[0].String()), s.newest(c))
		m.newest = m.probes[1]
		return m, nil
	case "ROW_COUNT_DIFFERENCE":
		return difference(s.probe(s.count("")), r.other.whole().probe("COUNT(*)")), nil
	case "SCHEMA_CHANGE_COUNT":
		return known(strconv.Itoa(schemaChanges(t.memory.Rules[r.id].Columns, t.columns)), "DESCRIBE TABLE "+t.name.String()), nil
	case "TABLE_SIZE_BYTES":
		if t.view || t.bytes == "" {
			return measure{}, errors.New("only a table that Snowflake stores has a size")
		}
		return known(t.bytes, "SHOW TABLES LIKE "+sqltext.Literal(string(t.name.Object))+" IN SCHEMA "+t.name.With("").String()), nil
	default:
		return s.custom(r, c), nil
	}
}

// tally counts the rows that meet a condition, or gives their share of all rows.
func (s scope) tally(metric, condition string) measure {
	if strings.HasSuffix(metric, "_PERCENT") {
		return measure{probes: s.percent(condition), rows: s.rows(condition)}
	}
	return measure{probes: s.probe(s.count(condition)), rows: s.rows(condition)}
}

func (s scope) summary(aggregate, column string) measure {
	return measure{probes: s.probe(fmt.Sprintf(aggregate, s.value(column))), rows: s.query(fmt.Sprintf(aggregate, column))}
}

// repeats aggregates over the distinct values of some columns, each with its _COPIES and how many of those are _FILLED.
func (s scope) repeats(key []sqltext.Ident, aggregate string) measure {
	columns := sqltext.List(key, sqltext.Ident.String)
	groups := s.query(fmt.Sprintf("COUNT(*) AS _COPIES, COUNT(%s) AS _FILLED", key[0])) + " GROUP BY " + columns
	return measure{
		probes: []probe{{expr: aggregate, from: "(" + groups + ")", version: s.version}},
		rows:   s.query("*") + " QUALIFY COUNT(*) OVER (PARTITION BY " + columns + ") > 1",
	}
}

// shareOfRows is over the rows that are not NULL, and 0 when there are none.
func shareOfRows(condition string) string {
	return fmt.Sprintf("COALESCE(100 * SUM(CASE WHEN %s THEN _FILLED END)::FLOAT / NULLIF(SUM(_FILLED), 0), 0)", condition)
}

// countSince counts rows that are no older than since. If the table is unchanged and its newest row is older, it needs no scan.
func (t *table) countSince(s scope, column string, since time.Time, condition string) measure {
	newest := s.newest(column)
	// A constant in place of NULL lets an empty table count 0.
	newest[0].expr = "COALESCE(" + newest[0].expr + ", 0)"
	if last, ok := t.answers[newest[0].key()]; ok && last.err == nil && whole(last.value) < since.Unix() {
		m := known("0", s.rows(condition))
		m.probes = newest
		return m
	}
	return measure{probes: append(s.probe(s.count(condition)), newest...), rows: s.rows(condition)}
}

// orphans skips a row with a NULL in its key, as a foreign key does.
func (s scope) orphans(r *rule) measure {
	var conditions, matches []string
	for i, column := range r.Columns {
		conditions = append(conditions, fmt.Sprintf("C.%s IS NOT NULL", column))
		matches = append(matches, fmt.Sprintf("P.%s = C.%s", r.References.Columns[i], column))
	}
	from := fmt.Sprintf("%s C WHERE %s AND NOT EXISTS (SELECT 1 FROM %s P WHERE %s)",
		s.filtered(), strings.Join(conditions, " AND "), r.other.name, strings.Join(matches, " AND "))
	count := probe{expr: "COUNT(*)", from: from}
	if s.version != "" && r.other.version() != "" {
		count.version = s.version + r.other.version()
	}
	return measure{probes: []probe{count}, rows: "SELECT * FROM " + from}
}

// custom has no version for a query or a DMF, which could read anything.
func (s scope) custom(r *rule, columns string) measure {
	var query string
	switch {
	case r.SQL.IsQuery():
		query = r.SQL.On(s.filtered())
	case r.SQL != "":
		// Another's aggregate cannot be given the filter from within.
		aggregate := "(" + r.SQL.On(s.filtered()) + ")"
		return measure{probes: []probe{{expr: aggregate, from: s.filtered(), version: s.version}}, rows: s.query(aggregate)}
	case r.other != nil:
		query = fmt.Sprintf("SELECT %s((%s), (%s))", r.Metric, s.query(columns),
			r.other.whole().query(sqltext.List(r.References.Columns, sqltext.Ident.String)))
	default:
		query = fmt.Sprintf("SELECT %s(%s)", r.Metric, s.query(columns))
	}
	return measure{probes: []probe{{expr: "(" + query + ")"}}, rows: query}
}

// sinceLastChange reads the change token as the time that it approximates. LAST_ALTERED would not do: background
// maintenance moves it, and would hide a dead pipeline.
func (t *table) sinceLastChange() (measure, error) {
	nanoseconds, err := strconv.ParseInt(t.token, 10, 64)
	if err != nil {
		return measure{}, errors.New("this object has no time of last change: give the rule a timestamp column")
	}
	changed := []json.Number{number(time.Unix(0, nanoseconds).Unix())}
	return measure{
		combine: func(_ []json.Number, now time.Time) json.Number { return age(changed, now) },
		rows:    "SELECT " + t.tokenProbe().expr,
	}, nil
}

func (s *source) tokenProbe() probe {
	return probe{expr: "SYSTEM$LAST_CHANGE_COMMIT_TIME(" + sqltext.Literal(s.name.String()) + ")"}
}

func age(newest []json.Number, now time.Time) json.Number {
	return number(now.Unix() - whole(newest[0]))
}

func difference(a, b []probe) measure {
	return measure{
		probes: slices.Concat(a, b),
		combine: func(answers []json.Number, _ time.Time) json.Number {
			return number(whole(answers[0]) - whole(answers[1]))
		},
		rows: fmt.Sprintf("SELECT (%s), (%s)", statement(a), statement(b)),
	}
}

func known(value, rows string) measure {
	return measure{combine: func([]json.Number, time.Time) json.Number { return json.Number(value) }, rows: rows}
}

// schemaChanges counts the columns that were added, dropped, renamed or retyped. A new name with the old type in the
// old place is a rename.
func schemaChanges(before map[sqltext.Ident]columnMemory, after []sqltext.Column) int {
	if before == nil {
		return 0
	}
	gone := map[columnMemory]bool{}
	for _, old := range before {
		gone[old] = true
	}
	for _, column := range after {
		delete(gone, before[column.Name])
	}
	changes := len(gone)
	for i, column := range after {
		now := columnMemory{Position: i + 1, Type: column.Type.String()}
		if old, kept := before[column.Name]; kept && old.Type != now.Type || !kept && !gone[now] {
			changes++
		}
	}
	return changes
}

func number(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

// whole reads the answer to a probe that can only give a whole number.
func whole(n json.Number) int64 {
	value, _ := n.Int64()
	return value
}
