package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The names of the columns that every loaded table has.
const (
	ColumnFile     = "_FILE"
	ColumnLine     = "_LINE"
	ColumnLoadedAt = "_LOADED_AT"
	ColumnUnmapped = column.Unmapped
)

// ColumnUploadedAt is the one more that a merged table has: when the row's file was uploaded.
const ColumnUploadedAt = "_UPLOADED_AT"

// OwnColumns are the columns of every loaded table, with their types.
var OwnColumns = []sqltext.Column{
	{Name: ColumnUnmapped, Type: sqltext.TypeOf(sqltext.Variant)},
	{Name: ColumnFile, Type: sqltext.TypeOf(sqltext.Varchar)},
	{Name: ColumnLine, Type: sqltext.TypeOf(sqltext.Number)},
	{Name: ColumnLoadedAt, Type: sqltext.TypeOf(sqltext.TimestampLTZ)},
}

// IsOwnColumn reports whether the name is one of OwnColumns.
func IsOwnColumn(name sqltext.Ident) bool {
	return slices.ContainsFunc(OwnColumns, func(c sqltext.Column) bool { return c.Name == name })
}

// codesExists are Snowflake's answers to creating what exists, but is hidden from the role.
var codesExists = []snowflake.Code{2002, 3041}

var errHidden = errors.New("the table exists, but the loader's role cannot see it: grant that role OWNERSHIP")

// ForeignError means that a template named a table which belongs to another role.
type ForeignError struct{ Table sqltext.Name }

func (e *ForeignError) Error() string { return e.Table.Display() + " belongs to another role" }

// Describe returns a loaded table's columns, or nil if there is no such table. It needs no warehouse.
func (c *Conn) Describe(ctx context.Context, table sqltext.Name) (batch.Columns, error) {
	columns, err := c.describe(ctx, table)
	return typesOf(columns), err
}

// Peek is Describe for a run that has no lease, and so must change nothing.
func (c *Conn) Peek(ctx context.Context, table sqltext.Name) (batch.Columns, error) {
	columns, err := c.peek(ctx, table)
	return typesOf(columns), err
}

// describe first finishes a retype that died at its last step.
func (c *Conn) describe(ctx context.Context, table sqltext.Name) ([]sqltext.Column, error) {
	columns, err := c.peek(ctx, table)
	if err != nil || columns == nil {
		return nil, err
	}
	return c.replacer(table).Recover(ctx, columns)
}

func (c *Conn) peek(ctx context.Context, table sqltext.Name) ([]sqltext.Column, error) {
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	columns, err := c.Session.Describe(ctx, table)
	if snowflake.NotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", table.Display(), err)
	}
	return columns, nil
}

// scratchPrefix has a $, which the name of no field's column has.
const scratchPrefix = "_RETYPING$"

func (c *Conn) replacer(table sqltext.Name) snowflake.ColumnReplacer {
	return snowflake.ColumnReplacer{Session: c.Session, Table: table, Prefix: scratchPrefix}
}

func typesOf(columns []sqltext.Column) batch.Columns {
	if len(columns) == 0 {
		return nil
	}
	types := batch.Columns{}
	for _, c := range columns {
		types[c.Name] = c.Type
	}
	return types
}

// addColumns gives a table the columns that its share needs, and creates it if need be.
func (w Writer) addColumns(ctx context.Context, share *batch.Share) error {
	needed := slices.Concat(share.Columns, OwnColumns)
	if w.Load.Write == config.Merge {
		needed = append(needed, sqltext.Column{Name: ColumnUploadedAt, Type: sqltext.TypeOf(sqltext.TimestampLTZ)})
	}
	missing := slices.DeleteFunc(needed, func(c sqltext.Column) bool {
		_, exists := share.Had[c.Name]
		return exists
	})
	if len(missing) == 0 {
		return nil
	}
	exists := share.Had != nil
	statement := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", share.Table, sqltext.List(missing, sqltext.Column.String))
	if exists {
		ifNew := func(c sqltext.Column) string { return "IF NOT EXISTS " + c.String() }
		statement = fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", share.Table, sqltext.List(missing, ifNew))
	}
	_, err := w.Conn.Session.Exec(ctx, statement)
	if err == nil {
		err = w.confirmColumns(ctx, share)
	}
	foreign := errors.Is(err, errHidden) || snowflake.Is(err, codesExists...) || exists && snowflake.Is(err, snowflake.CodeNoPrivilege)
	if foreign && w.Load.Table.Template != "" {
		return &ForeignError{share.Table}
	}
	if err != nil {
		return fmt.Errorf("add columns to %s: %w", share.Table.Display(), err)
	}
	share.Created = !exists
	return nil
}

// confirmColumns looks again, since IF NOT EXISTS keeps whatever type another
// writer got in first with, and inserting into that could round a value.
func (w Writer) confirmColumns(ctx context.Context, share *batch.Share) error {
	have, err := w.Conn.Describe(ctx, share.Table)
	if err != nil {
		return err
	}
	if have == nil {
		return errHidden
	}
	for _, c := range share.Columns {
		if have[c.Name] != c.Type {
			return fmt.Errorf("somebody else changed the column %s meanwhile; the next run takes it as it is", c.Name)
		}
	}
	return nil
}
