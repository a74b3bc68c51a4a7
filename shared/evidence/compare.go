package evidence

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostDifferences is how many stretches of days are told apart in one table.
const mostDifferences = 40

// Progress is how far a comparison has come.
type Progress struct {
	// Next is where it goes on. It is empty at the start and at the end.
	Next  chain.Period       `json:"next,omitempty"`
	Found []chain.Difference `json:"found,omitempty"`
}

// comparison holds one slice of a table against its evidence, inside Snowflake.
type comparison struct {
	*Guard
	session *snowflake.Session
	shape   shape
	slice   slice
	// lines holds the slice's files, and differing the rows that are not as sealed.
	lines, differing sqltext.Name
}

// Compare goes on with a comparison of the table with its evidence, and changes neither.
func (g *Guard) Compare(ctx context.Context, session *snowflake.Session, progress *Progress) error {
	if !g.sealer.run.Env.Seals() {
		return nil
	}
	if err := g.describe(ctx, session); err != nil || !g.active() {
		return err
	}
	return g.inSlices(ctx, session, progress, func(comparison) error { return nil })
}

// inSlices calls mend for each slice that differs.
func (g *Guard) inSlices(ctx context.Context, session *snowflake.Session, progress *Progress, mend func(comparison) error) error {
	if g.sealer.chainFault != nil {
		return g.sealer.chainFault
	}
	for {
		if g.sealer.OutOfTime() {
			return ErrOutOfTime
		}
		c := comparison{Guard: g, session: session, shape: g.shape(), slice: nextSlice(g.sealed.Files, progress.Next)}
		found, err := c.run(ctx)
		if err == nil && found != nil {
			err = mend(c)
		}
		if err != nil {
			return fmt.Errorf("compare %s with its evidence: %w", g.name.Display(), err)
		}
		progress.Found = chain.Gather(append(progress.Found, found...), mostDifferences)
		progress.Next = c.slice.to
		if progress.Next == "" {
			return nil
		}
	}
}

// review is the guard's own comparison, whose result stands.
func (g *Guard) review(ctx context.Context, session *snowflake.Session) error {
	if err := g.Compare(ctx, session, &g.watch.Comparison); err != nil {
		return err
	}
	found := g.watch.Comparison.Found
	if len(found)+len(g.sealed.Differences) > 0 && !g.sealer.ReadOnly {
		g.watch.Untold = true
		if err := g.record(ctx, chain.Change{Reason: chain.Compared, Differences: found}); err != nil {
			g.doubt()
			return err
		}
	}
	g.sealed.Differences = found
	g.watch.Comparison = Progress{}
	g.watch.Doubted = false
	g.watch.Compared = g.sealer.Now
	return nil
}

// Vouch returns nil only if the table is as it was sealed. Whatever changes its rows by their present values must ask first.
func (g *Guard) Vouch(ctx context.Context, session *snowflake.Session) error {
	if !g.active() {
		return nil
	}
	token, err := g.readToken(ctx, session)
	if err != nil && !snowflake.NotFound(err) {
		return err
	}
	g.Notice(token)
	if g.watch.Doubted {
		if err := g.review(ctx, session); err != nil {
			return err
		}
	}
	if g.InDoubt() {
		return fmt.Errorf("%s differs from its evidence: run `firn verify --repair` first", g.name.Display())
	}
	return nil
}

// loadLines loads the files of some periods, but for those that are exempt.
func (g *Guard) loadLines(ctx context.Context, session *snowflake.Session, wanted func(chain.Period) bool) (sqltext.Name, error) {
	exempt := g.exempt()
	return g.sealer.transfer.load(ctx, session, g.sealed.FilesOf(func(p chain.Period) bool { return wanted(p) && !slices.Contains(exempt, p) }))
}

// compared is the condition that a row of the table is in the slice, and has evidence.
func (c comparison) compared() string {
	return c.slice.covers(c.time(c.shape)) + " AND NOT " + c.isExempt(c.shape)
}

func (c comparison) storedID() string {
	return c.shape.identity(func(name sqltext.Ident) string { return c.table.value(c.shape, name) })
}

// run compares lines as values, so that the order of their members does not count. A line that was sealed
// before a column was retyped differs for that alone, so those that differ are decoded and compared again.
func (c *comparison) run(ctx context.Context) (_ []chain.Difference, err error) {
	if c.lines, err = c.loadLines(ctx, c.session, c.slice.has); err != nil {
		return nil, err
	}
	c.differing = c.lines.With("_DIFFERING")
	s := c.shape
	parts := sqltext.Parts{
		"differing": c.differing, "table": c.table.relation(), "compared": c.compared(), "newest": c.newest(s, c.lines),
		"id": c.storedID(), "line": s.encode(c.table.columns), "decode": s.decode(), "lineAgain": s.encode(s.columns()),
		"storedDay": periodOf(c.time(s), true), "sealedDay": periodOf(timeIn(s.Time), true),
	}
	_, err = c.session.Exec(ctx, sqltext.Fill(`
		CREATE OR REPLACE TEMPORARY TABLE {differing} AS
		WITH found AS (
		  SELECT *, ROW_NUMBER() OVER (PARTITION BY ID ORDER BY ON_DAY) AS NTH
		  FROM (SELECT {id} AS ID, {storedDay} AS ON_DAY, PARSE_JSON(TO_JSON({line})) AS LINE FROM {table} WHERE {compared})
		), sealed AS (
		  SELECT ID, {sealedDay} AS ON_DAY, LINE FROM ({newest})
		), unlike AS (
		  SELECT COALESCE(s.ID, f.ID) AS ID, COALESCE(s.ON_DAY, f.ON_DAY) AS ON_DAY, f.LINE AS FOUND, s.LINE AS LINE
		  FROM found f
		  FULL OUTER JOIN sealed s ON s.ID = f.ID AND s.ON_DAY = f.ON_DAY AND f.NTH = 1
		  WHERE f.LINE IS NULL OR s.LINE IS NULL OR f.LINE <> s.LINE
		)
		SELECT "id" AS ID, "day" AS ON_DAY, "kind" AS KIND, "found" AS FOUND
		FROM (
		  SELECT ID AS "id", ON_DAY AS "day", FOUND AS "found",
		    CASE WHEN FOUND IS NULL THEN 'deleted' WHEN LINE IS NULL THEN 'forged' ELSE 'edited' END AS "kind",
		    {decode}
		  FROM unlike
		)
		WHERE "kind" <> 'edited' OR "found" <> PARSE_JSON(TO_JSON({lineAgain}))`, parts))
	if err != nil {
		return nil, err
	}
	return snowflake.Collect(ctx, c.session, func(row snowflake.Row) chain.Difference {
		day := chain.Period(row.Text("ON_DAY"))
		return chain.Difference{From: day, Through: day, Edited: row.Int("EDITED"), Deleted: row.Int("DELETED"), Forged: row.Int("FORGED")}
	}, sqltext.Fill(`
		SELECT ON_DAY, COUNT_IF(KIND = 'edited') AS EDITED, COUNT_IF(KIND = 'deleted') AS DELETED, COUNT_IF(KIND = 'forged') AS FORGED
		FROM {differing}
		GROUP BY ON_DAY`, parts))
}
