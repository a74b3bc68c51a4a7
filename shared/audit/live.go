package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// liveSource is the table function of INFORMATION_SCHEMA that has a view's latest rows.
type liveSource struct {
	// bound starts the names of the arguments that give the range.
	bound, arguments string
	key              string
	lacks            []sqltext.Ident
}

var liveSources = map[sqltext.Ident]liveSource{
	"LOGIN_HISTORY": {bound: "TIME_RANGE", key: "EVENT_ID EVENT_TIMESTAMP USER_NAME"},
	"QUERY_HISTORY": {
		bound: "END_TIME_RANGE", key: "QUERY_ID",
		arguments: ", INCLUDE_CLIENT_GENERATED_STATEMENT => TRUE", lacks: []sqltext.Ident{"ROWS_UNLOADED", "ROWS_WRITTEN_TO_RESULT", "AUTHN_EVENT_ID"},
	},
}

const (
	// livePage is the most rows that a call returns. It drops the older ones in silence.
	livePage = 10_000
	// liveReach leaves an hour of the functions' seven days, for a printed query to be run in.
	liveReach     = 7*config.Day - time.Hour
	mostLiveCalls = 64
)

// liveReader reads the table functions of INFORMATION_SCHEMA.
type liveReader struct {
	db      *querier
	archive *inventory
	period  *timeframe
	answer  *draft
}

// extend adds to a query of the archive the rows that only INFORMATION_SCHEMA has yet.
func (r *liveReader) extend(s source, live liveSource, archived string) string {
	start := r.period.now.Add(-liveReach)
	unarchived := r.archive.summary(s.view).Through.Add(-r.archive.view(s.view).Latency - time.Hour)
	for _, later := range []time.Time{unarchived, r.period.Since} {
		if later.After(start) && later.Before(r.period.now) {
			start = later
		}
	}
	r.answer.Lacks("INFORMATION_SCHEMA.%s, read from %s to now, shows only the users and warehouses that your role may monitor",
		s.view.Display(), stamp(start))

	columns := s.list(func(name sqltext.Ident) bool { return !slices.Contains(live.lacks, name) })
	var pages, same []string
	for _, call := range r.calls(s.view, live, start) {
		pages = append(pages, "SELECT "+columns+"\nFROM "+call)
	}
	key := strings.Fields(live.key)
	for _, column := range key {
		same = append(same, fmt.Sprintf("EQUAL_NULL(a.%s, l.%s)", column, column))
	}
	return sqltext.Fill(`
		WITH ARCHIVED AS (
		{archived}
		), LIVE AS (
		  SELECT * FROM (
		{pages}
		  )
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {id}) = 1
		)
		SELECT * FROM ARCHIVED
		UNION ALL
		SELECT l.*
		FROM LIVE l
		LEFT JOIN (SELECT {key}, TRUE AS KEPT FROM ARCHIVED) a ON {sameKey}
		WHERE KEPT IS NULL`, sqltext.Parts{
		"archived": indent(archived),
		"pages":    indent(indent(strings.Join(pages, "\nUNION ALL\n"))),
		"key":      strings.Join(key, ", "),
		"id":       key[0],
		"sameKey":  strings.Join(same, " AND "),
	})
}

// calls halves the time from start to the present until no call's page is full. The calls
// overlap, since Snowflake does not say whether a range holds its ends. The last has no end,
// and so has the queries that are still running.
func (r *liveReader) calls(view sqltext.Ident, live liveSource, start time.Time) (calls []string) {
	type span struct{ from, to time.Time }
	for spans := []span{{start, r.period.now}}; len(spans) > 0 && r.db.err == nil; spans = spans[1:] {
		s := spans[0]
		arguments := fmt.Sprintf("%s_START => %s", live.bound, sqltext.Literal(s.from.Add(-time.Millisecond)))
		if s.to.Before(r.period.now) {
			arguments += fmt.Sprintf(", %s_END => %s", live.bound, sqltext.Literal(s.to.Add(time.Millisecond)))
		}
		call := sqltext.Fill("TABLE({database}.INFORMATION_SCHEMA.{function}({range}, RESULT_LIMIT => {page}{others}))", sqltext.Parts{
			"database": r.archive.env.Snowflake.DB, "function": view.Display(), "range": arguments, "page": livePage, "others": live.arguments,
		})
		var full bool
		r.db.each("SELECT COUNT(*) AS FOUND FROM "+call, func(row snowflake.Row) { full = row.Int("FOUND") >= livePage })
		if full && s.to.Sub(s.from) > time.Second && len(calls)+len(spans) < mostLiveCalls {
			middle := s.from.Add(s.to.Sub(s.from) / 2).Truncate(time.Millisecond)
			spans = append(spans, span{s.from, middle}, span{middle, s.to})
			continue
		}
		if full {
			r.answer.Lacks("INFORMATION_SCHEMA.%s gave only the latest %d rows from %s to %s",
				view.Display(), livePage, stamp(s.from), stamp(s.to))
		}
		calls = append(calls, call)
	}
	return calls
}
