package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/job"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The columns that every loaded table has.
const (
	columnFile     = "_FILE"
	columnLine     = "_LINE"
	columnLoadedAt = "_LOADED_AT"
	columnUnmapped = column.Unmapped
)

var ownColumns = []sqltext.Column{
	{Name: columnUnmapped, Type: sqltext.TypeOf(sqltext.Variant)},
	{Name: columnFile, Type: sqltext.TypeOf(sqltext.Varchar)},
	{Name: columnLine, Type: sqltext.TypeOf(sqltext.Number)},
	{Name: columnLoadedAt, Type: sqltext.TypeOf(sqltext.TimestampLTZ)},
}

// codesExists are Snowflake's answers to creating what exists, but is hidden from the role.
var codesExists = []snowflake.Code{2002, 3041}

// errForeignTable asks for the batch to be staged again, now that a table is known not to be the role's.
var errForeignTable = errors.New("a table belongs to another role")

// columnTypes is what DESCRIBE says of a table.
type columnTypes map[sqltext.Ident]sqltext.Type

func columnOf(c flatten.Column) sqltext.Column {
	return sqltext.Column{Name: sqltext.Ident(c.Name), Type: sqltext.Type{Kind: sqltext.Kind(c.Type.Kind), Size: c.Type.Size, Scale: c.Type.Scale}}
}

func (l *loader) tableName(table string) sqltext.Name { return l.Table.With(sqltext.Ident(table)) }

// checkOwner keeps an event from naming a table that has another writer.
func (l *loader) checkOwner(ctx context.Context, table sqltext.Name) error {
	if l.Table.Template == "" {
		return nil
	}
	if l.foreign[table] {
		return fmt.Errorf("%w: its table exists, but the loader's role does not own it", flatten.ErrTableRefused)
	}
	for _, other := range l.run.Env.Loads {
		if other.Name == l.Name || other.Table.With("") != table.With("") {
			continue
		}
		owned := []sqltext.Name{other.Table.Name}
		if other.Table.Template != "" && !slices.Contains(l.state.Tables, table) {
			record, err := job.ReadRecord[State](ctx, l.run.Store, TaskName(&other))
			if err != nil {
				return err
			}
			owned = record.State.Tables
		}
		if slices.Contains(owned, table) {
			return fmt.Errorf("%w: its table, %s, belongs to the load %s", flatten.ErrTableRefused, table.Display(), other.Name)
		}
	}
	return nil
}

// describe returns nil if there is no such table. It finishes a retype that
// died with the old column dropped and the new one not yet renamed.
func (l *loader) describe(ctx context.Context, table sqltext.Name) (columnTypes, error) {
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	described, err := l.session.Describe(ctx, table)
	if snowflake.NotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("describe %s: %w", table.Display(), err)
	}
	columns := columnTypes{}
	for _, c := range described {
		columns[c.Name] = c.Type
	}
	for _, c := range described {
		name, retyping := strings.CutPrefix(string(c.Name), retypingPrefix)
		if _, old := columns[sqltext.Ident(name)]; retyping && !old {
			if err := l.finishRetype(ctx, table, sqltext.Ident(name)); err != nil {
				return nil, err
			}
			return l.describe(ctx, table)
		}
	}
	return columns, nil
}

// evolve gives a table the columns that the batch needs.
func (l *loader) evolve(ctx context.Context, staged flatten.Table, had columnTypes) error {
	table := l.tableName(staged.Name)
	var wanted []sqltext.Column
	for _, c := range staged.Columns {
		wanted = append(wanted, columnOf(c))
	}
	missing := slices.DeleteFunc(slices.Concat(wanted, ownColumns), func(c sqltext.Column) bool { _, ok := had[c.Name]; return ok })
	if len(missing) == 0 {
		return nil
	}
	statement := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, sqltext.List(missing, sqltext.Column.String))
	if had != nil {
		statement = fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", table, sqltext.List(missing, func(c sqltext.Column) string { return "IF NOT EXISTS " + c.String() }))
	}
	_, err := l.session.Exec(ctx, statement)
	if err == nil {
		err = l.confirm(ctx, table, wanted)
	}
	notOurs := errors.Is(err, errHidden) || snowflake.Is(err, codesExists...) || had != nil && snowflake.Is(err, snowflake.CodeNoPrivilege)
	if notOurs && l.Table.Template != "" {
		l.foreign[table] = true
		l.state.Tables = slices.DeleteFunc(l.state.Tables, func(name sqltext.Name) bool { return name == table })
		return errForeignTable
	}
	if err != nil {
		return fmt.Errorf("add columns to %s: %w", table.Display(), err)
	}
	if had == nil {
		l.tellOfLostTable(table)
	}
	return nil
}

var errHidden = errors.New("the table exists, but the loader's role cannot see it: grant that role OWNERSHIP")

// confirm looks again, since IF NOT EXISTS keeps whatever type another writer
// got in first with, and inserting into that could round a value.
func (l *loader) confirm(ctx context.Context, table sqltext.Name, columns []sqltext.Column) error {
	have, err := l.describe(ctx, table)
	if err != nil {
		return err
	}
	if have == nil {
		return errHidden
	}
	for _, c := range columns {
		if have[c.Name] != c.Type {
			return fmt.Errorf("somebody else changed the column %s meanwhile; the next run takes it as it is", c.Name)
		}
	}
	return nil
}
