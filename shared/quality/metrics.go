package quality

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// metric writes a rule's metric as SQL, with the meaning that Snowflake gives it.
func (m *meter) metric(r *rule, s scope) (measure, error) {
	t := m.table
	c := sqltext.List(r.Columns, sqltext.Ident.String)
	other := t.others[r.other]
	switch metric := r.System(); metric {
	case "NULL_COUNT", "NULL_PERCENT":
		return s.countMatches(metric, c+" IS NULL"), nil
	case "NOT_NULL_PERCENT":
		return measure{probes: s.percent(c + " IS NOT NULL"), rows: s.rows(c + " IS NULL")}, nil
	case "BLANK_COUNT", "BLANK_PERCENT":
		return s.countMatches(metric, "TRIM("+c+") = ''"), nil
	case "NEGATIVE_COUNT", "NEGATIVE_PERCENT":
		return s.countMatches(metric, c+" < 0"), nil
	case "ACCEPTED_VALUES", "ACCEPTED_VALUES_PERCENT":
		rejected := "NOT (" + string(r.Accept) + ")"
		if r.Accept.HasSubquery() {
			return s.countMatchesInWhere(metric, rejected), nil
		}
		return s.countMatches(metric, rejected), nil
	case "DUPLICATE_COUNT":
		return s.duplicates(r.Columns, "COUNT(CASE WHEN _COPIES > 1 THEN 1 END)"), nil
	case "DUPLICATE_PERCENT":
		return s.duplicates(r.Columns, shareOfRows("_COPIES > 1")), nil
	case "UNIQUE_PERCENT":
		return s.duplicates(r.Columns, shareOfRows("_COPIES = 1")), nil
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
		if r.Window.Duration > 0 { // a row from the future would be in every window, and hide a dead pipeline
			s = s.where(fmt.Sprintf("%s <= %s", r.check.Timestamp, sqltext.Literal(m.now.Add(clockSkew*time.Second))))
		}
		return measure{probes: s.probe(s.count("")), rows: s.query("COUNT(*)")}, nil
	case "FRESHNESS":
		if c == "" {
			return t.sinceLastChange()
		}
		return measure{probes: s.newest(c), combine: age, rows: s.top(c, "DESC")}, nil
	case "FUTURE_TIMESTAMP_COUNT":
		return m.countSince(s, c, m.now, c+" > "+sqltext.Literal(m.now)), nil
	case "ROWS_IN_PAST_HOUR_COUNT":
		since := m.now.Add(-time.Hour)
		return m.countSince(s, c, since, fmt.Sprintf("%s BETWEEN %s AND %s", c, sqltext.Literal(since), sqltext.Literal(m.now))), nil
	case "REFERENTIAL_INTEGRITY_COUNT":
		return s.orphans(r, other), nil
	case "SOURCE_TARGET_LAG":
		lag := difference(other.whole().newest(r.References.Columns[0].String()), s.newest(c))
		lag.newest = lag.probes[1]
		return lag, nil
	case "ROW_COUNT_DIFFERENCE":
		return difference(s.probe(s.count("")), other.whole().probe("COUNT(*)")), nil
	case "SCHEMA_CHANGE_COUNT":
		return t.schemaChangeCount(r), nil
	case "TABLE_SIZE_BYTES":
		if t.view || t.bytes == "" {
			return measure{}, errors.New("only a table that Snowflake stores has a size")
		}
		return constant(t.bytes, "SHOW TABLES LIKE "+sqltext.Literal(string(t.name.Object))+" IN SCHEMA "+t.name.With("").String()), nil
	default:
		return s.custom(r, c, other), nil
	}
}

// countMatches counts the rows that meet a condition, or gives their share of all rows.
func (s scope) countMatches(metric, condition string) measure {
	if strings.HasSuffix(metric, "_PERCENT") {
		return measure{probes: s.percent(condition), rows: s.rows(condition)}
	}
	return measure{probes: s.probe(s.count(condition)), rows: s.rows(condition)}
}

// countMatchesInWhere is countMatches for a condition with a subquery, which must stand in a WHERE clause. It lists every row, and
// the matching ones a second time, so that a group without a match still counts 0.
func (s scope) countMatchesInWhere(metric, condition string) measure {
	count := probe{expr: "COUNT(CASE WHEN _MATCH THEN 1 END)", grouping: s.grouping}
	count.from = sqltext.Fill("({all} UNION ALL {matching})", sqltext.Parts{
		"all":      s.query("FALSE AS _MATCH" + s.moreColumns()),
		"matching": s.where(condition).query("TRUE" + s.moreColumns()),
	})
	if strings.HasSuffix(metric, "_PERCENT") {
		count.expr = percentOf(count.expr, "COUNT(CASE WHEN NOT _MATCH THEN 1 END)")
	}
	return measure{probes: []probe{count}, rows: s.rows(condition)}
}

func (s scope) summary(aggregate, column string) measure {
	return measure{probes: s.probe(fmt.Sprintf(aggregate, s.value(column))), rows: s.query(fmt.Sprintf(aggregate, column))}
}

// duplicates aggregates over the distinct values of some columns, each with its _COPIES and how many of those are _FILLED.
func (s scope) duplicates(key []sqltext.Ident, aggregate string) measure {
	columns := sqltext.List(key, sqltext.Ident.String)
	counts := fmt.Sprintf("COUNT(*) AS _COPIES, COUNT(%s) AS _FILLED", key[0])
	values := s.query(counts+s.moreColumns()) + " GROUP BY " + columns + s.moreColumns()
	return measure{
		probes: []probe{{expr: aggregate, from: "(" + values + ")", version: s.version, grouping: s.grouping}},
		rows:   s.query("*") + " QUALIFY COUNT(*) OVER (PARTITION BY " + columns + ") > 1",
	}
}

// shareOfRows is over the rows that are not NULL, and 0 when there are none.
func shareOfRows(condition string) string {
	return fmt.Sprintf("COALESCE(100 * SUM(CASE WHEN %s THEN _FILLED END)::FLOAT / NULLIF(SUM(_FILLED), 0), 0)", condition)
}

// countSince counts rows that are no older than since. If the table is unchanged and its newest row is older, it needs no scan.
func (m *meter) countSince(s scope, column string, since time.Time, condition string) measure {
	counted := measure{probes: s.probe(s.count(condition)), rows: s.rows(condition)}
	if len(s.by) > 0 {
		return counted
	}
	newest := s.newest(column)[0]
	// A constant in place of NULL lets an empty table count 0.
	newest.expr = "COALESCE(" + newest.expr + ", 0)"
	if last, asked := m.answers[newest.key()]; asked && last.err == nil && integer(last.value) < since.Unix() {
		counted = constant("0", counted.rows)
	}
	counted.probes = append(counted.probes, newest)
	return counted
}

// orphans skips a row with a NULL in its key, as a foreign key does.
func (s scope) orphans(r *rule, parent *source) measure {
	var filled, matches, groups []string
	for i, column := range r.Columns {
		filled = append(filled, fmt.Sprintf("C.%s IS NOT NULL", column))
		matches = append(matches, fmt.Sprintf("P.%s = C.%s", r.References.Columns[i], column))
	}
	for _, column := range s.by {
		groups = append(groups, "C."+column.String())
	}
	parts := sqltext.Parts{
		"child": s.filtered(), "parent": parent.name, "filled": strings.Join(filled, " AND "), "matches": strings.Join(matches, " AND "),
		"groups": strings.Join(groups, ", "), "keys": sqltext.List(r.References.Columns, sqltext.Ident.String), "key": r.References.Columns[0],
	}
	orphans := sqltext.Fill("{child} C WHERE {filled} AND NOT EXISTS (SELECT 1 FROM {parent} P WHERE {matches})", parts)
	count := probe{expr: "COUNT(*)", from: orphans, grouping: s.grouping}
	if count.isGrouped() {
		// The rows that have a match stay, or a group without orphans would seem to be gone.
		count.expr = "COUNT(CASE WHEN _ORPHAN THEN 1 END)"
		count.from = sqltext.Fill(`
			(SELECT {groups}, {filled} AND P.{key} IS NULL AS _ORPHAN
			 FROM {child} C LEFT JOIN (SELECT DISTINCT {keys} FROM {parent}) P ON {matches})`, parts)
	}
	if s.version != "" && parent.version() != "" {
		count.version = s.version + parent.version()
	}
	return measure{probes: []probe{count}, rows: "SELECT * FROM " + orphans}
}

// schemaChangeCount compares the table's columns with those of the rule's last run.
func (t *table) schemaChangeCount(r *rule) measure {
	columns := rememberColumns(t.columns)
	changes := schemaChanges(t.memory.Rules[r.id].Columns, columns)
	count := constant(strconv.Itoa(len(changes)), "DESCRIBE TABLE "+t.name.String())
	count.columns = columns
	if len(changes) > 0 {
		count.detail = ": " + strings.Join(changes, "; ")
	}
	return count
}

// custom measures the user's SQL or DMF. A query or a DMF could read anything, so it has no version.
func (s scope) custom(r *rule, columns string, other *source) measure {
	var query string
	switch {
	case r.SQL.IsQuery():
		query = r.SQL.On(s.filtered())
	case r.SQL != "":
		// The filter cannot be put inside the user's aggregate, so it goes in the FROM.
		aggregate := "(" + r.SQL.On(s.filtered()) + ")"
		own := probe{expr: aggregate, from: s.filtered(), version: s.version, grouping: s.grouping}
		return measure{probes: []probe{own}, rows: s.query(aggregate)}
	case other != nil:
		query = fmt.Sprintf("SELECT %s((%s), (%s))", r.Metric, s.query(columns),
			other.whole().query(sqltext.List(r.References.Columns, sqltext.Ident.String)))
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
