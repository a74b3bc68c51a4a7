package evidence

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/archive/diff"
	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// StandIn makes a temporary table of the rows that a table in doubt should have, in some stretches of time or, with none, in all.
// The archiver plans against it and seals from it. An edit is then never carried into the evidence, and a deleted row does not
// come back as a second one. The name is zero if the table itself must serve.
func (g *Guard) StandIn(ctx context.Context, session *snowflake.Session, spans []diff.Span) (sqltext.Name, error) {
	// Evidence that lacks some batches would have their rows added again.
	if !g.InDoubt() || len(g.sealed.Unsealed) > 0 {
		return sqltext.Name{}, nil
	}
	err := g.stopped()
	if err == nil {
		var name sqltext.Name
		if name, err = g.makeStandIn(ctx, session, spans); err == nil {
			return name, nil
		}
	}
	return sqltext.Name{}, g.goOnUnsealed(ctx, session, err)
}

func (g *Guard) makeStandIn(ctx context.Context, session *snowflake.Session, spans []diff.Span) (sqltext.Name, error) {
	lines, err := g.loadLines(ctx, session, func(p chain.Period) bool {
		return spans == nil || slices.ContainsFunc(spans, func(span diff.Span) bool { return p.Meets(span.From, span.To) })
	})
	if err != nil {
		return lines, err
	}
	s, name := g.shape(), lines.With("_STAND_IN")
	inTable := diff.Rows{Spans: spans, Undated: true}.ByTime(g.time(s))
	if spans == nil {
		inTable = "TRUE"
	}
	_, err = session.Exec(ctx, sqltext.Fill(`
		CREATE OR REPLACE TEMPORARY TABLE {name} ({columns}) AS
		SELECT {decode} FROM ({newest})
		UNION ALL
		SELECT {values} FROM {table} WHERE {exempt} AND {inTable}`, sqltext.Parts{
		"name": name, "columns": sqltext.List(s.columns(), sqltext.Column.String), "decode": s.decode(), "newest": g.newest(s, lines),
		"values": sqltext.List(s.columns(), func(c sqltext.Column) string { return g.table.value(s, c.Name) }),
		"table":  g.table.relation(), "exempt": g.isExempt(s), "inTable": inTable,
	}))
	if err != nil {
		return name, fmt.Errorf("read %s from its evidence: %w", g.name.Display(), err)
	}
	return name, nil
}
