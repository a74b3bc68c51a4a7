package archive

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// adopt carries on in a table that something else has filled. Its rows stay as
// they are; the backfill then completes those that the source still holds.
func adopt(ctx context.Context, t *Table) error {
	for _, step := range []func(context.Context, *Table) error{checkZone, alter, allowNulls} {
		if err := step(ctx, t); err != nil {
			return err
		}
	}
	found, err := survey(ctx, t)
	if err != nil {
		return fmt.Errorf("survey %s: %w", t.View.Table.Display(), err)
	}
	if found.Rows == 0 {
		t.start()
		return nil
	}

	b := Batch{Purpose: ledger.PurposeAdopt, Next: found}
	if !found.Newest.IsZero() && found.Newest.Before(t.horizon()) {
		oldest, err := findOldest(ctx, t)
		if err != nil {
			return err
		}
		b.Gap = forgotten(found.Newest, oldest)
	}
	if t.View.Kind == config.BucketView {
		// A comparison tells a bucket's identical rows apart by their ids, so these cannot wait for identifyRows.
		b.Writes = append(b.Writes, func(ctx context.Context, _ int64) (ledger.Counts, error) {
			_, err := t.Session.Exec(ctx, fmt.Sprintf("UPDATE %s SET _ROW_ID = UUID_STRING() WHERE _ROW_ID IS NULL", t.View.Table))
			return ledger.Counts{}, err
		})
	}
	statements := handover(ctx, t)
	if err := t.Commit(ctx, b); err != nil {
		return err
	}
	t.note("adopted %s, with its %d rows; stop whatever filled it before", t.View.Table.Display(), found.Rows)
	t.outcome.adopted = true
	t.outcome.SQL = statements
	return nil
}

// survey works out the position of a table that has none. Whoever filled it kept
// its rows forever, so any keep is a shortening.
func survey(ctx context.Context, t *Table) (ledger.Position, error) {
	// A row dated in the future says nothing of how long the table was filled.
	at := t.Layout.Time("a.")
	dated := diff.Span{From: diff.MinTime, To: t.Now.Add(config.Day)}.Covers(at)
	query := sqltext.Fill(`
		SELECT COUNT(*) AS "all rows", MAX(_LAST_BATCH) AS "last batch",
		  MIN({time}) AS "first time", MAX({time}) AS "last time", {counts}
		FROM {table} a`, sqltext.Parts{
		"table":  t.View.Table,
		"time":   fmt.Sprintf("IFF(%s, %s, NULL)", dated, at),
		"counts": t.Layout.Columns.List("COUNT(a.#) AS #"),
	})
	return snowflake.One(ctx, t.Session, func(row snowflake.Row) ledger.Position {
		found := ledger.Position{
			Version: ledger.Version, Gaps: t.Position.Gaps, AsState: t.Position.AsState,
			Rows: row.Int("all rows"), Batch: row.Int("last batch"), Since: row.Time("first time"), Newest: row.Time("last time"),
		}
		for _, c := range t.Layout.Columns {
			// A column with no value at all is one that the table was filled without.
			if t.View.Kind == config.StateView && row.Int(string(c.Name)) > 0 {
				found.Columns = append(found.Columns, c.Name)
			}
		}
		return found
	}, query)
}

// allowNulls lifts NOT NULL, which the source does not promise.
func allowNulls(ctx context.Context, t *Table) error {
	var required []sqltext.Ident
	err := t.Session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("null?") == "N" {
			required = append(required, sqltext.Ident(row.Text("name")))
		}
		return nil
	}, "DESCRIBE TABLE "+t.View.Table.String())
	if err != nil {
		return err
	}
	for _, name := range required {
		if _, err := t.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL", t.View.Table, name)); err != nil {
			return err
		}
	}
	return nil
}

// handover writes the SQL that stops the task which filled the table, and gives
// the table to firn. TASK_HISTORY names the task, if it has run lately.
func handover(ctx context.Context, t *Table) []string {
	table, env := t.View.Table, t.run.Env
	query := sqltext.Fill(`
		SELECT DISTINCT DATABASE_NAME, SCHEMA_NAME, NAME
		FROM {tasks}
		WHERE COMPLETED_TIME >= {lately} AND REGEXP_LIKE(QUERY_TEXT, ?, 'is')
		ORDER BY 1, 2, 3`,
		sqltext.Parts{"tasks": env.Archive.SourceSchema.With("TASK_HISTORY"), "lately": sqltext.Literal(t.Now.Add(-35 * config.Day))})
	fillsTable := `.*(MERGE|INSERT)\s+INTO\s+(\S*\.)?"?` + regexp.QuoteMeta(string(table.Object)) + `"?[\s(].*`

	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute) // the name is only a courtesy
	defer cancel()
	var statements []string
	err := t.sessions.With(ctx, func(session *snowflake.Session) (err error) {
		statements, err = snowflake.Collect(ctx, session, func(row snowflake.Row) string {
			ident := func(column string) sqltext.Ident { return sqltext.Ident(row.Text(column)) }
			return fmt.Sprintf("ALTER TASK %s SUSPEND;", sqltext.Name{DB: ident("DATABASE_NAME"), Schema: ident("SCHEMA_NAME"), Object: ident("NAME")})
		}, query, fillsTable)
		return err
	})
	if err != nil || len(statements) == 0 {
		statements = []string{fmt.Sprintf("-- ALTER TASK <the task that fills %s> SUSPEND;  (SHOW TASKS lists them)", table)}
	}
	role := env.Role(config.Archiver)
	return append(statements,
		fmt.Sprintf("GRANT USAGE ON DATABASE %s TO ROLE %s;", table.DB, role),
		fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO ROLE %s;", table.With(""), role),
		fmt.Sprintf("GRANT OWNERSHIP ON TABLE %s TO ROLE %s COPY CURRENT GRANTS;", table, role))
}
