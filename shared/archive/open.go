package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/evidence"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Snowflake's two ways to say that a table which DESCRIBE did not find is there.
const (
	codeExists       snowflake.Code = 2002
	codeExistsUnseen snowflake.Code = 3041
)

// Open discovers the view's columns and makes the table fit them: it is created, adopted
// or altered. A run may die after any statement here, and the next one finishes the job.
// A run that only reads leaves the table alone, and sees it as it would be.
func (t *Table) Open(ctx context.Context) (err error) {
	if t.Position.Version > ledger.Version {
		return fmt.Errorf("a later release of firn wrote %s: upgrade", t.View.Table.Display())
	}
	if err := describeSource(ctx, t); err != nil {
		return err
	}
	columns, err := t.inventory.describe(ctx, t.Session, t.View.Table)
	if err != nil && !snowflake.NotFound(err) {
		return fmt.Errorf("describe %s: %w", t.View.Table.Display(), err)
	}
	t.layOut(columns)

	switch {
	case t.readOnly:
		if columns == nil {
			t.start()
		}
		t.Layout = t.Layout.AsIfAltered(columns)
		return nil
	case columns == nil && !t.guard.Protects():
		err = t.create(ctx)
	case columns != nil && t.Position.Version == 0:
		err = adopt(ctx, t)
		if err == nil {
			err = t.guard.Opened(ctx, t.Session, t.subject(), evidence.Found{Before: columns, After: t.Columns, Rows: t.Position.Rows})
		}
	default:
		err = t.reopen(ctx, columns)
	}
	if snowflake.Is(err, codeExists, codeExistsUnseen, snowflake.CodeNoPrivilege) || snowflake.NotFound(err) {
		t.outcome.Action = "If the table exists and firn does not own it, run the following as its owner. Otherwise run `firn setup`."
		t.outcome.SQL = handover(ctx, t)
	}
	return err
}

func (t *Table) layOut(columns []sqltext.Column) {
	t.Columns = columns
	t.Layout = diff.LayOut(t.View, t.source, columns, t.Position.Columns)
}

// reopen carries on in a table. One that has been dropped is made again as it was sealed, for a repair to fill.
func (t *Table) reopen(ctx context.Context, described []sqltext.Column) error {
	if described == nil {
		if err := t.createWith(ctx, t.guard.Columns()); err != nil {
			return err
		}
		if t.Position.Version == 0 {
			t.start()
		}
	}
	if err := alter(ctx, t); err != nil {
		return err
	}
	return recount(ctx, t, described)
}

func (t *Table) create(ctx context.Context) error {
	if err := t.createWith(ctx, t.Layout.TableColumns()); err != nil {
		return err
	}
	if err := t.guard.Opened(ctx, t.Session, t.subject(), evidence.Found{After: t.Columns}); err != nil {
		return err
	}
	if t.Position.Version != 0 {
		return startOver(ctx, t, "dropped")
	}
	t.start()
	return nil
}

func (t *Table) createWith(ctx context.Context, columns []sqltext.Column) error {
	t.Columns = columns
	create := fmt.Sprintf("CREATE TABLE %s (%s)", t.View.Table, sqltext.List(columns, sqltext.Column.String))
	if _, err := t.Session.Exec(ctx, create); err != nil {
		return fmt.Errorf("create %s: %w", t.View.Table.Display(), err)
	}
	return nil
}

// start gives an empty table its starting point. Batch numbers and gaps outlive a table.
func (t *Table) start() {
	last := t.Position
	t.Position = ledger.Position{
		Version: ledger.Version, Batch: last.Batch, RunAt: last.RunAt, Gaps: last.Gaps, Tampered: last.Tampered, AsState: last.AsState,
		KeepSeconds: int64(t.View.Keep.Duration.Seconds()), Identified: true,
	}
	redactionOf(t).noteIn(&t.Position)
}
