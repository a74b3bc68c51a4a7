package evidence

import (
	"context"
	"errors"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// SetAside is the table that keeps each row which a restore has taken out. The first restore makes it.
func SetAside(env *config.Env) sqltext.Name { return ledger.Of(env).Schema().With("SET_ASIDE") }

// Restore goes on making the table equal to its evidence, and then compares the two again.
func (g *Guard) Restore(ctx context.Context, session *snowflake.Session, progress *Progress) error {
	if !g.active() {
		return nil
	}
	resumed := progress.Next != ""
	var restored Progress
	restored.Next = progress.Next
	err := g.restore(ctx, session, &restored)
	progress.Next = restored.Next
	progress.Found = chain.Gather(append(progress.Found, restored.Found...), mostDifferences)
	if restored.Found != nil {
		err = errors.Join(err, g.record(ctx, chain.Change{Reason: chain.Restored, Differences: restored.Found}))
	}
	if err != nil {
		return err
	}
	if !resumed && restored.Found == nil && !g.InDoubt() {
		g.watch.Compared = g.sealer.Now
		return nil
	}
	g.doubt()
	if g.unsealedRows == "" {
		g.watch.Rows = nil
		g.watch.Columns = digestNames(g.table.columns)
		if err := g.ownChange(ctx, session); err != nil {
			return err
		}
	}
	if err := g.review(ctx, session); !errors.Is(err, ErrOutOfTime) {
		return err
	}
	return nil // the restore is complete, and upkeep goes on with the comparison
}

func (g *Guard) restore(ctx context.Context, session *snowflake.Session, progress *Progress) error {
	if err := g.restoreColumns(ctx, session); err != nil {
		return fmt.Errorf("restore the columns of %s: %w", g.name.Display(), err)
	}
	if err := g.inSlices(ctx, session, progress, func(c comparison) error { return c.mend(ctx) }); err != nil {
		return err
	}
	if g.Unproven().IsZero() {
		return nil
	}
	return g.record(ctx, chain.Change{Reason: chain.GaveUp, Renewed: g.sealed.Unsealed})
}

// restoreColumns gives the table each sealed column. One that has been given another type is renamed, and not dropped.
func (g *Guard) restoreColumns(ctx context.Context, session *snowflake.Session) error {
	if err := g.describe(ctx, session); err != nil {
		return err
	}
	var statements []string
	alter := func(format string, args ...any) {
		statements = append(statements, "ALTER TABLE "+g.name.String()+" "+fmt.Sprintf(format, args...))
	}
	for name, scratch := range g.table.renamed {
		alter("RENAME COLUMN %s TO %s", scratch, name)
	}
	columns := g.shape().columns()
	for _, want := range columns {
		switch have, found := diff.Find(g.table.columns, want.Name); {
		case !found:
			alter("ADD COLUMN %s", want)
		case !diff.Alike(have.Type, want.Type):
			alter("RENAME COLUMN %s TO %s", have.Name, sqltext.Ident(fmt.Sprintf("_ASIDE_%d_", g.sealed.Number))+have.Name)
			alter("ADD COLUMN %s", want)
		case have.Type.Size < want.Type.Size:
			alter("ALTER COLUMN %s SET DATA TYPE %s", want.Name, want.Type)
		}
	}
	if g.table.columns == nil {
		statements = []string{fmt.Sprintf("CREATE TABLE %s (%s)", g.name, sqltext.List(columns, sqltext.Column.String))}
	}
	if statements == nil {
		return nil
	}
	g.doubt()
	for _, statement := range statements {
		if _, err := session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return g.describe(ctx, session)
}

// mend sets aside the slice's rows that differ, and puts the sealed rows of their ids in their place, in one transaction.
// Of a row that has had a cell erased only the id is kept, since somebody may have put the value back.
func (c comparison) mend(ctx context.Context) error {
	run := c.sealer.run
	parts := sqltext.Parts{
		"aside": SetAside(run.Env), "erased": ledger.Of(run.Env).Erased(),
		"table": c.name, "differing": c.differing, "id": c.storedID(), "compared": c.compared(),
		"columns": sqltext.List(c.shape.columns(), func(column sqltext.Column) string { return column.Name.String() }),
		"decode":  c.shape.decode(), "newest": c.newest(c.shape, c.lines),
	}
	_, err := c.session.Exec(ctx, sqltext.Fill(`
		CREATE TABLE IF NOT EXISTS {aside} (
		  TABLE_NAME VARCHAR, ROW_ID VARCHAR, REASON VARCHAR, DATA VARIANT, RUN_ID VARCHAR, SET_ASIDE_AT TIMESTAMP_LTZ
		) COMMENT = 'The edited and forged rows that firn verify --repair has taken out of the archive.'`, parts))
	if err != nil {
		return err
	}
	c.doubt() // until the table has been compared again
	return c.session.Transact(ctx, func() error {
		_, err := c.session.Exec(ctx, sqltext.Fill(`
			INSERT INTO {aside} (TABLE_NAME, ROW_ID, REASON, DATA, RUN_ID, SET_ASIDE_AT)
			SELECT ?, ID, KIND, IFF(e.ROW_ID IS NULL, FOUND, NULL), ?, ?::TIMESTAMP_LTZ
			FROM {differing}
			LEFT JOIN (SELECT DISTINCT ROW_ID FROM {erased}) e ON e.ROW_ID = ID
			WHERE KIND <> 'deleted'`, parts), c.name.Display(), run.ID, c.sealer.Now)
		if err != nil {
			return err
		}
		_, err = c.session.Exec(ctx, sqltext.Fill(`
			DELETE FROM {table}
			WHERE {compared} AND COALESCE({id}, '') IN (SELECT COALESCE(ID, '') FROM {differing})`, parts))
		if err != nil {
			return err
		}
		_, err = c.session.Exec(ctx, sqltext.Fill(`
			INSERT INTO {table} ({columns})
			SELECT {decode}
			FROM ({newest})
			WHERE ID IN (SELECT ID FROM {differing})`, parts))
		return err
	})
}
