package archive

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// open discovers the view's columns and makes the archive table fit them: it is
// created, adopted or altered. A run may die after any statement here, and the
// next one finishes the job.
func (k *keeper) open(ctx context.Context) error {
	source, table, err := k.describe(ctx)
	if err != nil {
		return err
	}
	if table == nil {
		err = k.create(ctx)
	} else {
		if k.at.Version == 0 {
			if err := k.checkZone(ctx, source, table); err != nil {
				return err
			}
		}
		switch err = k.alter(ctx, source, table); {
		case err != nil:
		case k.at.Version == 0:
			err = k.adopt(ctx)
		default:
			err = k.recount(ctx)
		}
	}
	if snowflake.Is(err, codeExists, codeExistsUnseen, snowflake.CodeNoPrivilege) || snowflake.NotFound(err) {
		k.outcome.Action = "If the table exists and firn does not own it, run the following as its owner. Otherwise run `firn setup`."
		k.outcome.SQL = k.handover(ctx)
	}
	return err
}

// Snowflake's two ways to say that a table which DESCRIBE did not find is there.
const (
	codeExists       snowflake.Code = 2002
	codeExistsUnseen snowflake.Code = 3041
)

// describe lays the view out. The table's columns are nil if there is no table.
func (k *keeper) describe(ctx context.Context) (source, table []sqltext.Column, err error) {
	if k.at.Version > ledger.Version {
		return nil, nil, fmt.Errorf("a later release of firn wrote %s: upgrade", k.Table.Display())
	}
	if source, err = k.describeSource(ctx); err != nil {
		return nil, nil, err
	}
	if table, err = k.Describe(ctx, k.Table); err != nil && !snowflake.NotFound(err) {
		return nil, nil, fmt.Errorf("describe %s: %w", k.Table.Display(), err)
	}
	k.layout = k.layOut(source, table)
	return source, table, nil
}

func (k *keeper) create(ctx context.Context) error {
	if _, err := k.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s, %s)", k.Table,
		sqltext.List(k.layout.columns, column.String), sqltext.List(ownColumns[k.Kind], sqltext.Column.String))); err != nil {
		return fmt.Errorf("create %s: %w", k.Table.Display(), err)
	}
	if k.at.Version != 0 {
		return k.startOver(ctx, "dropped")
	}
	k.start(k.Keep.Duration)
	return nil
}

// alter adds the columns that the table lacks and widens those that are too
// narrow. A column that the source has dropped stays, and is NULL in new rows.
func (k *keeper) alter(ctx context.Context, source, table []sqltext.Column) error {
	table, err := k.replacer().Recover(ctx, table)
	if err != nil {
		return fmt.Errorf("alter %s: %w", k.Table.Display(), err)
	}
	for {
		k.layout = k.layOut(source, table)
		changed, err := k.fitColumns(ctx, table)
		if err != nil {
			return fmt.Errorf("alter %s: %w", k.Table.Display(), err)
		}
		if !changed {
			return nil
		}
		altered, err := k.Describe(ctx, k.Table)
		if err != nil {
			return err
		}
		if slices.Equal(altered, table) {
			return fmt.Errorf("ALTER TABLE left %s as it was", k.Table.Display())
		}
		table = altered
	}
}

// fitColumns gives the table the layout's columns, and reports whether it lacked any.
func (k *keeper) fitColumns(ctx context.Context, table []sqltext.Column) (changed bool, err error) {
	var missing []sqltext.Column
	for _, c := range k.layout.columns {
		have, ok := find(table, c.Name)
		switch {
		case !ok:
			missing = append(missing, c.Column)
		case have.Type == c.Type:
			continue
		case alike(have.Type, c.Type):
			err = k.send(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DATA TYPE %s", k.Table, c.Name, c.Type))
		default:
			err = k.replace(ctx, table, have, c.Type)
		}
		if err != nil {
			return false, err
		}
		changed = true
	}
	if len(missing) > 0 {
		k.note("new columns: %s", sqltext.List(missing, func(c sqltext.Column) string { return c.Name.Display() }))
	}
	for _, c := range ownColumns[k.Kind] {
		if _, ok := find(table, c.Name); !ok {
			missing = append(missing, c)
		}
	}
	if len(missing) == 0 {
		return changed, nil
	}
	additions := sqltext.List(missing, func(c sqltext.Column) string { return "IF NOT EXISTS " + c.String() })
	return true, k.send(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", k.Table, additions))
}

// replacer keeps each old column under another name, so no conversion can lose anything.
func (k *keeper) replacer() snowflake.ColumnReplacer {
	return snowflake.ColumnReplacer{Session: k.Session, Table: k.Table, Prefix: "_NEXT_", KeepOld: true}
}

func (k *keeper) replace(ctx context.Context, table []sqltext.Column, have sqltext.Column, to sqltext.Type) error {
	value := convert(have, to)
	if k.at.Version == 0 && hasNoZone(have.Type, to) {
		value = fmt.Sprintf("%s::%s", k.inUTC(have.Name), to)
	}
	former, err := k.replacer().Replace(ctx, table, sqltext.Column{Name: have.Name, Type: to}, func(scratch sqltext.Ident) string {
		return fmt.Sprintf("UPDATE %s SET %s = %s", k.Table, scratch, value)
	})
	if err != nil {
		return err
	}
	k.note("%s went from %s to %s; its old values are also in %s", have.Name.Display(), have.Type, to, former.Display())
	return nil
}
