package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// source is the part of an archived view that a question reads.
type source struct {
	view sqltext.Ident
	// columns are separated by spaces. Each is NAME, which is text, or NAME:TYPE.
	columns string
}

const versions = " _VALID_FROM:TIMESTAMP_LTZ _VALID_TO:TIMESTAMP_LTZ _MISSING_SINCE:TIMESTAMP_LTZ"

// vanished is when a state view's row was first missed, if it has not come back.
const vanished = "COALESCE(_VALID_TO, _MISSING_SINCE)"

// need is read for a view without which the answer is incomplete.
func (q *inquiry) need(s source, where ...string) string {
	if !slices.Contains(q.needed, s.view) {
		q.needed = append(q.needed, s.view)
	}
	for name := range s.each {
		if q.has(s.view, "_BATCH") && !q.keeps(s.view, name) {
			q.doubt("%s is archived without %s", s.view.Display(), name.Display())
		}
	}
	return q.read(s, where...)
}

// read writes a common table expression that has the view's name and all the columns,
// whatever the archive lacks: a missing column is NULL, and a missing table has no rows.
func (q *inquiry) read(s source, where ...string) string {
	view, _ := q.view(s.view)
	query := "SELECT " + s.list(func(name sqltext.Ident) bool { return q.has(s.view, name) })
	if q.has(s.view, "_BATCH") {
		query += "\nFROM " + view.Table.String()
	} else {
		query += " FROM (SELECT 1) WHERE FALSE -- not in the archive"
	}
	if batches, narrowed := q.batches[s.view]; narrowed && q.has(s.view, "_BATCH") {
		query += " WHERE " + batches.holds()
	}
	if recent, has := liveSources[s.view]; has && q.Live {
		query = q.withLive(s, recent, query)
	}
	if where = slices.DeleteFunc(where, func(condition string) bool { return condition == "TRUE" }); len(where) > 0 {
		query = "SELECT * FROM (\n" + indent(query) + "\n) WHERE " + strings.Join(where, "\n  AND ")
	}
	return cte(s.view.Display(), query)
}

func (s source) each(yield func(name sqltext.Ident, kind string) bool) {
	for column := range strings.FieldsSeq(s.columns) {
		if name, kind, _ := strings.Cut(column, ":"); !yield(sqltext.Ident(name), cmp.Or(kind, "VARCHAR")) {
			return
		}
	}
}

func (s source) list(present func(sqltext.Ident) bool) string {
	var items []string
	for name, kind := range s.each {
		if present(name) {
			items = append(items, name.Display())
		} else {
			items = append(items, fmt.Sprintf("NULL::%s AS %s", kind, name.Display()))
		}
	}
	return strings.Join(items, ", ")
}

func (q *inquiry) view(name sqltext.Ident) (view config.View, configured bool) {
	if i := slices.IndexFunc(q.Env.Archive.Views, func(view config.View) bool { return view.Name == name }); i >= 0 {
		return q.Env.Archive.Views[i], true
	}
	return view, false
}

// has reports whether the archive has a column. Every table that firn keeps has _BATCH.
func (q *inquiry) has(name, column sqltext.Ident) bool {
	columns, described := q.columns[name]
	if view, configured := q.view(name); configured && !described && q.err == nil {
		if columns, q.err = q.Session.Describe(q.ctx, view.Table); snowflake.NotFound(q.err) {
			q.err = nil
		}
		q.columns[name] = columns
	}
	return slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == column })
}

// keeps reports whether new rows have a column too. One that was excluded later on is NULL in those.
func (q *inquiry) keeps(name, column sqltext.Ident) bool {
	view, _ := q.view(name)
	return q.has(name, column) && !slices.Contains(view.Exclude, column)
}

// during keeps the period's rows, and those that have no time, since they may be its own.
func (q *inquiry) during(moment string) string {
	var bounds []string
	if !q.Period.Since.IsZero() {
		bounds = append(bounds, moment+" >= "+sqltext.Literal(q.Period.Since))
	}
	if !q.Period.Until.IsZero() {
		bounds = append(bounds, moment+" < "+sqltext.Literal(q.Period.Until))
	}
	if bounds == nil {
		return "TRUE"
	}
	return "(" + strings.Join(bounds, " AND ") + " OR " + moment + " IS NULL)"
}

// instant is the last moment of the period, as of which state is read.
func (q *inquiry) instant() time.Time {
	if q.Period.Until.IsZero() || q.Period.Until.After(q.Now) {
		return q.Now
	}
	return q.Period.Until.Add(-time.Microsecond)
}

// stood keeps the versions of a state view that held at the instant. Before the view was
// first archived, those are the ones that it had then.
func (q *inquiry) stood(name sqltext.Ident) string {
	if q.Period.Until.IsZero() {
		return vanished + " IS NULL"
	}
	moment := slices.MaxFunc([]time.Time{q.instant(), q.runs(name).first}, time.Time.Compare)
	return fmt.Sprintf("COALESCE(_VALID_FROM <= %s, TRUE) AND COALESCE(%s > %[1]s, TRUE)", sqltext.Literal(moment), vanished)
}

// runs is the time up to which a view had been read after its first run, and after its last.
type runs struct{ first, last time.Time }

func (q *inquiry) runs(name sqltext.Ident) runs {
	if q.ledger == nil && q.has(name, "_BATCH") && q.err == nil {
		q.ledger = map[string]runs{}
		q.each("SELECT TABLE_NAME, MIN(COVERED_TO) AS FIRST_RUN, MAX(COVERED_TO) AS LAST_RUN FROM "+ledger(q.Env).String()+" GROUP BY 1", func(row snowflake.Row) {
			q.ledger[row.Text("TABLE_NAME")] = runs{row.Time("FIRST_RUN"), row.Time("LAST_RUN")}
		})
	}
	view, _ := q.view(name)
	return q.ledger[view.Table.Display()]
}

// lived keeps the rows that were made by the instant, and not yet deleted.
func (q *inquiry) lived(created, deleted string) string {
	return fmt.Sprintf("COALESCE(%s <= %s, TRUE) AND COALESCE(%s > %[2]s, TRUE)", created, sqltext.Literal(q.instant()), deleted)
}

func ledger(env *config.Env) sqltext.Name { return env.Schema("ARCHIVE").With("BATCHES") }

func cte(name, query string) string { return name + " AS (\n" + indent(query) + "\n)" }

func with(ctes ...string) string { return "WITH " + strings.Join(ctes, ",\n") + "\n" }

// indent changes no value, since a literal spells its line breaks as \n.
func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func literal[T ~string](text T) string { return sqltext.Literal(string(text)) }

// listed joins the distinct values of an expression, and is NULL if there are none.
func listed(expression string) string {
	return fmt.Sprintf("NULLIF(LISTAGG(DISTINCT %s, ', ') WITHIN GROUP (ORDER BY %[1]s), '')", expression)
}
