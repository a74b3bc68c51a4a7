package lineage

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Graph fetches the edges of a period: those between objects and, if asked for, those of
// columns. Data that moved stays where it went, so flows add up over time. A dependency or a
// share counts only if it held at the period's end or, where the period has a start, at any time since.
func (r Reader) Graph(ctx context.Context, period ledger.Period, columns bool) (*Graph, error) {
	f := r.newFetch(ctx, period)
	graph := f.graph(columns)
	return graph, f.err
}

// fetch reads what one question needs. After its first error it sends nothing more.
type fetch struct {
	Reader
	tables
	ctx    context.Context
	period ledger.Period
	err    error
}

func (r Reader) newFetch(ctx context.Context, period ledger.Period) *fetch {
	return &fetch{Reader: r.Cached(), tables: tablesOf(r.Env), ctx: ctx, period: period}
}

// each runs a query, and reports whether its tables exist. If they do not, the answer's coverage says so.
func (f *fetch) each(query string, visit func(snowflake.Row)) bool {
	return f.err == nil && f.found(f.Reader.each(f.ctx, infallible(visit), query))
}

// stream is like each, for a result that may be too large to keep.
func (f *fetch) stream(query string, visit func(snowflake.Row)) bool {
	return f.err == nil && f.found(f.Session.Each(f.ctx, infallible(visit), query))
}

func infallible(visit func(snowflake.Row)) func(snowflake.Row) error {
	return func(row snowflake.Row) error {
		visit(row)
		return nil
	}
}

// found reports whether a query succeeded, and keeps any error but that of a missing table.
func (f *fetch) found(err error) bool {
	if err != nil && !snowflake.NotFound(err) {
		f.err = fmt.Errorf("read the lineage in %s: %w", f.schema.Display(), err)
	}
	return err == nil
}

// archived returns a subquery for some columns of an archived view, if it is archived. Each column
// is NAME, which is text, or NAME:TYPE, and is NULL if the archive lacks it.
func (f *fetch) archived(name sqltext.Ident, columns string) (rows string, ok bool) {
	var described []sqltext.Column
	if f.err == nil {
		described, f.err = f.Columns(f.ctx, name)
	}
	view, _ := f.Env.Archive.View(name)
	picked := sqltext.List(strings.Fields(columns), func(column string) string {
		name, kind, _ := strings.Cut(column, ":")
		return pick(described, sqltext.Ident(name), cmp.Or(sqltext.Kind(kind), sqltext.Varchar)) + " AS " + name
	})
	return fmt.Sprintf("(SELECT %s FROM %s)", picked, view.Table), len(described) > 0
}

// known is the condition that a moment does not come after the period.
func (f *fetch) known(moment string) string {
	return ledger.Period{Until: f.period.Until}.Overlaps(moment, moment)
}

// standing is the condition that something held at the period's end or, if that has a start, at any time since.
func (f *fetch) standing(from, to string) string {
	if f.period.Unbounded() {
		return to + " IS NULL"
	}
	return ledger.Period{Since: cmp.Or(f.period.Since, f.period.Until), Until: f.period.Until}.Overlaps(from, to)
}

func (f *fetch) graph(columns bool) *Graph {
	b := newBuilder(f.names())
	f.stream(f.edgesSQL(columns), func(row snowflake.Row) { b.add(readEdge(row)) })
	f.loads(b)
	f.clones(b)
	f.shares(b)
	return b.graph(f.period.Since)
}

func (f *fetch) edgesSQL(columns bool) string {
	level := "SOURCE_COLUMN IS NULL AND TARGET_COLUMN IS NULL"
	if columns {
		level = "TRUE"
	}
	parts := sqltext.Parts{
		"edges": f.edges, "edgeDays": f.edgeDays, "key": edgeKey, "level": level,
		"inPeriod": f.period.Overlaps("FIRST_SEEN", "LAST_SEEN"),
	}
	flows := sqltext.Fill(`
		SELECT {key}, FIRST_SEEN AS EARLIEST, LAST_SEEN AS LATEST, QUERY_ID AS EXAMPLE
		FROM {edges}
		WHERE KIND = 'write' AND {level}`, parts)
	if !f.period.Unbounded() {
		flows = sqltext.Fill(`
			SELECT {key}, MIN(FIRST_SEEN) AS EARLIEST, MAX(LAST_SEEN) AS LATEST, MAX_BY(QUERY_ID, LAST_SEEN) AS EXAMPLE
			FROM {edgeDays}
			WHERE KIND = 'write' AND {level} AND {inPeriod}
			GROUP BY {key}`, parts)
	}
	return sqltext.Fill(`
		{flows}
		UNION ALL
		SELECT SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, 'dependency',
		  MIN(VALID_FROM), IFF(BOOLOR_AGG(VALID_TO IS NULL OR NOT ({ended})), NULL, MAX(VALID_TO)), NULL
		FROM {dependencies}
		WHERE {standing}
		GROUP BY SOURCE_NAME, SOURCE_DOMAIN, TARGET_NAME, TARGET_DOMAIN`, sqltext.Parts{
		"flows": flows, "dependencies": f.dependencies, "standing": f.standing("VALID_FROM", "VALID_TO"), "ended": f.known("VALID_TO"),
	})
}

func readEdge(row snowflake.Row) Edge {
	return Edge{
		Source: readRef(row, "SOURCE_NAME", "SOURCE_COLUMN"), Target: readRef(row, "TARGET_NAME", "TARGET_COLUMN"),
		SourceDomain: row.Text("SOURCE_DOMAIN"), TargetDomain: row.Text("TARGET_DOMAIN"), Kind: Kind(row.Text("KIND")),
		First: row.Time("EARLIEST"), Last: row.Time("LATEST"), QueryID: row.Text("EXAMPLE"),
	}
}

func readRef(row snowflake.Row, object, column string) Ref {
	ref := Ref{Object: Canonical(row.Text(object))}
	if !row.Null(column) {
		ref.Column = canonicalColumn(row.Text(column))
	}
	return ref
}
