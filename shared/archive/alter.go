package archive

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/archive/diff"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// alter adds the columns that a table lacks and widens those that are too
// narrow. A column that the source has dropped stays, and is NULL in new rows.
func alter(ctx context.Context, t *Table) error {
	columns, err := replacer(t).Recover(ctx, t.Columns)
	if err != nil {
		return fmt.Errorf("alter %s: %w", t.View.Table.Display(), err)
	}
	for {
		t.layOut(columns)
		changed, err := fitColumns(ctx, t)
		if err != nil {
			return fmt.Errorf("alter %s: %w", t.View.Table.Display(), err)
		}
		if !changed {
			return nil
		}
		columns, err = t.Session.Describe(ctx, t.View.Table)
		if err != nil {
			return err
		}
		if slices.Equal(columns, t.Columns) {
			return fmt.Errorf("ALTER TABLE left %s as it was", t.View.Table.Display())
		}
	}
}

// fitColumns gives the table the layout's columns, and reports whether it lacked any.
func fitColumns(ctx context.Context, t *Table) (changed bool, err error) {
	var missing []sqltext.Column
	var gained []sqltext.Ident
	for _, want := range t.Layout.TableColumns() {
		have, found := diff.Find(t.Columns, want.Name)
		own := diff.IsReserved(want.Name)
		switch {
		case !found && own:
			missing = append(missing, want)
		case !found:
			missing = append(missing, want)
			gained = append(gained, want.Name)
		case own || have.Type == want.Type:
			continue
		case diff.Alike(have.Type, want.Type):
			_, err = t.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DATA TYPE %s", t.View.Table, want.Name, want.Type))
		default:
			err = replaceColumn(ctx, t, have, want)
		}
		if err != nil {
			return false, err
		}
		changed = true
	}
	if len(gained) > 0 {
		t.note("new columns: %s", sqltext.List(gained, sqltext.Ident.Display))
	}
	if len(missing) > 0 {
		additions := sqltext.List(missing, func(c sqltext.Column) string { return "IF NOT EXISTS " + c.String() })
		_, err = t.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", t.View.Table, additions))
	}
	return changed, err
}

// replacer keeps each old column under another name, so no conversion can lose anything.
func replacer(t *Table) snowflake.ColumnReplacer {
	return snowflake.ColumnReplacer{Session: t.Session, Table: t.View.Table, Prefix: diff.ScratchPrefix, KeepOld: true}
}

func replaceColumn(ctx context.Context, t *Table, have, want sqltext.Column) error {
	value := diff.Convert(have, want.Type)
	if t.Position.Version == 0 && hasNoZone(have.Type, want.Type) {
		value = fmt.Sprintf("%s::%s", inUTC(have.Name, t.run.Env.Archive.AdoptedZone), want.Type)
	}
	former, err := replacer(t).Replace(ctx, t.Columns, want, func(scratch sqltext.Ident) string {
		return fmt.Sprintf("UPDATE %s SET %s = %s", t.View.Table, scratch, value)
	})
	if err != nil {
		return err
	}
	t.note("%s went from %s to %s; its old values are also in %s", have.Name.Display(), have.Type, want.Type, former.Display())
	return nil
}
