package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// ColumnReplacer changes the types of a table's columns, which Snowflake cannot
// do in place. It fills a scratch column, takes the old one away, and renames.
//
// Each of those statements commits, and a run may die after any of them. So
// whoever describes the table calls Recover before relying on its columns.
type ColumnReplacer struct {
	Session *Session
	Table   sqltext.Name
	// Prefix starts the name of a scratch column, and of no other column in the table.
	// An interrupted replacement is found by it, so it can never change.
	Prefix sqltext.Ident
	// KeepOld keeps a replaced column as _FORMER_n_NAME. Otherwise it is dropped.
	KeepOld bool
}

// Replace gives the column to.Name the type to.Type. The table has the given
// columns, as Recover returned them. fill writes the UPDATE that sets the scratch
// column. Replace returns the old column's new name, if that column is kept.
func (r ColumnReplacer) Replace(
	ctx context.Context, columns []sqltext.Column, to sqltext.Column, fill func(scratch sqltext.Ident) string,
) (former sqltext.Ident, err error) {
	scratch := r.Prefix + to.Name
	var statements []string
	if hasColumn(columns, scratch) {
		statements = append(statements, r.drop(scratch))
	}
	statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", r.Table, scratch, to.Type), fill(scratch))
	if r.KeepOld {
		former = formerName(columns, to.Name)
		statements = append(statements, r.rename(to.Name, former))
	} else {
		statements = append(statements, r.drop(to.Name))
	}
	statements = append(statements, r.rename(scratch, to.Name))
	return former, r.send(ctx, statements)
}

// Recover takes the table's columns, finishes each replacement that lacks only
// its last step, and returns the columns as they then are. It sends nothing if
// no replacement was interrupted.
//
// A scratch column whose old column is still there is dropped only with KeepOld.
// Otherwise a late DROP of the old one could leave neither, so it stays until the next Replace.
func (r ColumnReplacer) Recover(ctx context.Context, columns []sqltext.Column) ([]sqltext.Column, error) {
	var statements []string
	for _, column := range columns {
		name, isScratch := strings.CutPrefix(string(column.Name), string(r.Prefix))
		switch {
		case isScratch && !hasColumn(columns, sqltext.Ident(name)):
			statements = append(statements, r.rename(column.Name, sqltext.Ident(name)))
		case isScratch && r.KeepOld:
			statements = append(statements, r.drop(column.Name))
		}
	}
	if len(statements) == 0 {
		return columns, nil
	}
	if err := r.send(ctx, statements); err != nil {
		return nil, err
	}
	return r.Session.Describe(ctx, r.Table)
}

func (r ColumnReplacer) drop(column sqltext.Ident) string {
	return fmt.Sprintf("ALTER TABLE %s DROP COLUMN %s", r.Table, column)
}

func (r ColumnReplacer) rename(from, to sqltext.Ident) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", r.Table, from, to)
}

func (r ColumnReplacer) send(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if _, err := r.Session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// formerName returns the first _FORMER_n_NAME that is free.
func formerName(columns []sqltext.Column, name sqltext.Ident) sqltext.Ident {
	for n := 1; ; n++ {
		former := sqltext.Ident(fmt.Sprintf("_FORMER_%d_%s", n, string(name)))
		if !hasColumn(columns, former) {
			return former
		}
	}
}

func hasColumn(columns []sqltext.Column, name sqltext.Ident) bool {
	return slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == name })
}
