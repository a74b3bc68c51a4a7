package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	var statements []string
	var missing []sqltext.Column
	prefix := "ALTER TABLE " + k.Table.String()
	for _, have := range table {
		if name, ok := strings.CutPrefix(string(have.Name), nextPrefix); ok {
			// A replacement was interrupted: finish it if only the last step is left.
			statement := fmt.Sprintf("%s DROP COLUMN %s", prefix, have.Name)
			if _, old := find(table, sqltext.Ident(name)); !old {
				statement = fmt.Sprintf("%s RENAME COLUMN %s TO %s", prefix, have.Name, sqltext.Ident(name))
			}
			statements = append(statements, statement)
		}
	}
	if len(statements) == 0 {
		for _, c := range k.layout.columns {
			have, ok := find(table, c.Name)
			switch {
			case !ok:
				missing = append(missing, c.Column)
			case have.Type == c.Type:
			case alike(have.Type, c.Type):
				statements = append(statements, fmt.Sprintf("%s ALTER COLUMN %s SET DATA TYPE %s", prefix, c.Name, c.Type))
			default:
				statements = append(statements, k.replace(table, have, c.Type)...)
			}
		}
		if len(missing) > 0 {
			k.note("new columns: %s", sqltext.List(missing, func(c sqltext.Column) string { return c.Name.Display() }))
		}
		for _, c := range ownColumns[k.Kind] {
			if _, ok := find(table, c.Name); !ok {
				missing = append(missing, c)
			}
		}
	}
	if len(missing) > 0 {
		statements = append(statements, prefix+" ADD COLUMN "+sqltext.List(missing, func(c sqltext.Column) string { return "IF NOT EXISTS " + c.String() }))
	}
	if len(statements) == 0 {
		k.layout = k.layOut(source, table)
		return nil
	}
	if err := k.send(ctx, statements...); err != nil {
		return fmt.Errorf("alter %s: %w", k.Table.Display(), err)
	}
	altered, err := k.Describe(ctx, k.Table)
	if err != nil {
		return err
	}
	if slices.Equal(altered, table) {
		return fmt.Errorf("ALTER TABLE left %s as it was", k.Table.Display())
	}
	k.layout = k.layOut(source, altered)
	return k.alter(ctx, source, altered)
}

// nextPrefix marks a column that is being filled to replace another.
const nextPrefix = "_NEXT_"

func formerName(name sqltext.Ident, generation int) sqltext.Ident {
	return sqltext.Ident(fmt.Sprintf("_FORMER_%d_%s", generation, string(name)))
}

// replace changes a column's type, which Snowflake cannot do in place. The old
// column stays under another name, so no conversion can lose anything.
func (k *keeper) replace(table []sqltext.Column, have sqltext.Column, to sqltext.Type) []string {
	next, generation := nextPrefix+have.Name, 1
	for {
		if _, taken := find(table, formerName(have.Name, generation)); !taken {
			break
		}
		generation++
	}
	former, value := formerName(have.Name, generation), convert(have, to)
	if k.at.Version == 0 && hasNoZone(have.Type, to) {
		value = fmt.Sprintf("%s::%s", k.inUTC(have.Name), to)
	}
	k.note("%s went from %s to %s; its old values are also in %s", have.Name.Display(), have.Type, to, former.Display())
	return []string{
		fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", k.Table, next, to),
		fmt.Sprintf("UPDATE %s SET %s = %s", k.Table, next, value),
		fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", k.Table, have.Name, former),
		fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", k.Table, next, have.Name),
	}
}
