package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// source is the part of an archived view that a question reads.
type source struct {
	view sqltext.Ident
	// columns are separated by spaces. Each is NAME, which is text, or NAME:TYPE.
	// A name that ends in ? is one that only the accounts which use its feature have.
	columns string
}

// versions lists the columns that date the rows of a state view.
const versions = " _VALID_FROM:TIMESTAMP_LTZ _VALID_TO:TIMESTAMP_LTZ _MISSING_SINCE:TIMESTAMP_LTZ"

// vanished is when a state view's row was first missed, if it has not come back.
const vanished = "COALESCE(_VALID_TO, _MISSING_SINCE)"

// need is like read, for a view without which the answer is incomplete.
func (q *inquiry) need(s source, where ...string) string {
	if !slices.Contains(q.needed, s.view) {
		q.needed = append(q.needed, s.view)
	}
	for name := range s.each {
		unused := s.optional(name) && !slices.Contains(q.view(s.view).Exclude, name)
		if q.archived(s.view) && !q.keeps(s.view, name) && !unused {
			q.lacks("%s is archived without %s", s.view.Display(), name.Display())
		}
	}
	return q.read(s, where...)
}

// read writes a common table expression that has the view's name and all the columns,
// whatever the archive lacks: a missing column is NULL, and a missing table has no rows.
func (q *inquiry) read(s source, where ...string) string {
	query := "SELECT " + s.list(func(name sqltext.Ident) bool { return q.has(s.view, name) })
	if q.archived(s.view) {
		query += "\nFROM " + q.view(s.view).Table.String()
	} else {
		query += " FROM (SELECT 1) WHERE FALSE -- not in the archive"
	}
	if batches, narrowed := q.batches[s.view]; narrowed && q.archived(s.view) {
		query += " WHERE " + batches.Added()
	}
	if recent, has := liveSources[s.view]; has && q.Live {
		query = q.withLive(s, recent, query)
	}
	where = slices.DeleteFunc(where, func(condition string) bool { return condition == "TRUE" })
	if len(where) > 0 {
		query = "SELECT * FROM (\n" + indent(query) + "\n) WHERE " + strings.Join(where, "\n  AND ")
	}
	return named(s.view.Display(), query)
}

func (s source) each(yield func(name sqltext.Ident, kind string) bool) {
	for column := range strings.FieldsSeq(s.columns) {
		name, kind, _ := strings.Cut(column, ":")
		if !yield(sqltext.Ident(strings.TrimSuffix(name, "?")), cmp.Or(kind, "VARCHAR")) {
			return
		}
	}
}

func (s source) optional(name sqltext.Ident) bool {
	return strings.Contains(" "+s.columns, " "+string(name)+"?")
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

// view returns a view's settings, which are zero if it is not to be archived.
func (q *inquiry) view(name sqltext.Ident) config.View {
	view, _ := q.Env.Archive.View(name)
	return view
}

// archived reports whether a view has a table that firn keeps.
func (q *inquiry) archived(name sqltext.Ident) bool { return q.has(name, "_BATCH") }

// has reports whether the archive has a column.
func (q *inquiry) has(name, column sqltext.Ident) bool {
	columns, described := q.columns[name]
	view, configured := q.Env.Archive.View(name)
	if configured && !described && q.err == nil {
		var err error
		columns, err = q.Session.Describe(q.ctx, view.Table)
		if !snowflake.NotFound(err) {
			q.err = err
		}
		q.columns[name] = columns
	}
	return slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == column })
}

// keeps reports whether new rows have a column too. One that was excluded later on is NULL in those.
func (q *inquiry) keeps(name, column sqltext.Ident) bool {
	return q.has(name, column) && !slices.Contains(q.view(name).Exclude, column)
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

// validAtInstant keeps the versions of a state view that held at the instant. Before the
// view was first archived, those are the ones that it had then.
func (q *inquiry) validAtInstant(name sqltext.Ident) string {
	if q.Period.Until.IsZero() {
		return vanished + " IS NULL"
	}
	moment := slices.MaxFunc([]time.Time{q.instant(), q.summary(name).FirstThrough}, time.Time.Compare)
	return sqltext.Fill("COALESCE(_VALID_FROM <= {moment}, TRUE) AND COALESCE({vanished} > {moment}, TRUE)",
		sqltext.Parts{"moment": sqltext.Literal(moment), "vanished": vanished})
}

// existedAtInstant keeps the rows that had been created by the instant, and not yet deleted.
func (q *inquiry) existedAtInstant() string {
	return sqltext.Fill("COALESCE(CREATED <= {instant}, TRUE) AND COALESCE(DELETED > {instant}, TRUE)",
		sqltext.Parts{"instant": sqltext.Literal(q.instant())})
}

// summary is what the ledger says of a view. The ledger is read when it is first needed.
func (q *inquiry) summary(name sqltext.Ident) ledger.Summary {
	if q.summaries == nil && q.archived(name) && q.err == nil {
		q.summaries, q.err = ledger.Of(q.Env).Summaries(q.ctx, q.Session)
	}
	return q.summaries[q.view(name).Table]
}
