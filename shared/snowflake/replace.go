package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// ColumnReplacer changes the types of a table's columns, which Snowflake cannot
// do in place. It fills a scratch column, takes the old one away, and renames.
//
// The column keeps its comment. One that has a tag or a policy is left alone: see [ColumnReplacer.Check].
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
	// AlsoWrites names other columns that the caller reads and writes back.
	AlsoWrites []sqltext.Ident
	// Unmasked says that no tag of the table, schema or database masks a value from the session's role.
	Unmasked bool
}

// Replace gives the column to.Name the type to.Type. The table has the given
// columns, as Recover returned them. fill writes the UPDATE that sets the scratch
// column. Replace returns the old column's new name, if that column is kept.
func (r ColumnReplacer) Replace(
	ctx context.Context, columns []sqltext.Column, to sqltext.Column, fill func(scratch sqltext.Ident) string,
) (former sqltext.Ident, err error) {
	if _, err := r.Check(ctx, to.Name); err != nil {
		return "", err
	}
	if err := r.AddScratch(ctx, columns, to); err != nil {
		return "", err
	}
	if _, err := r.Session.Exec(ctx, fill(r.Scratch(to.Name))); err != nil {
		return "", err
	}
	return r.Swap(ctx, columns, to.Name)
}

// Scratch names the column that is to take the place of another.
func (r ColumnReplacer) Scratch(name sqltext.Ident) sqltext.Ident { return r.Prefix + name }

// AddScratch is the first step of Replace, for a caller that has called Check. The scratch column is then empty.
func (r ColumnReplacer) AddScratch(ctx context.Context, columns []sqltext.Column, to sqltext.Column) error {
	if err := r.DropScratch(ctx, columns, to.Name); err != nil {
		return err
	}
	_, err := r.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", r.Table, r.Scratch(to.Name), to.Type))
	return err
}

// DropScratch gives up the replacement of a column, if one was started.
func (r ColumnReplacer) DropScratch(ctx context.Context, columns []sqltext.Column, name sqltext.Ident) error {
	if !hasColumn(columns, r.Scratch(name)) {
		return nil
	}
	_, err := r.Session.Exec(ctx, r.drop(r.Scratch(name)))
	return err
}

// Swap is the last step of Replace. It calls Check again, since the filling may have taken long.
func (r ColumnReplacer) Swap(ctx context.Context, columns []sqltext.Column, name sqltext.Ident) (former sqltext.Ident, _ error) {
	scratch := r.Scratch(name)
	traits, err := r.Check(ctx, name)
	if _, protected := errors.AsType[*ProtectedError](err); protected {
		return "", cmp.Or(r.send(ctx, []string{r.drop(scratch)}), err) // it is a copy without that protection
	}
	if err != nil {
		return "", err
	}
	var statements []string
	if traits.Comment != "" {
		statements = append(statements, r.alter(scratch, "COMMENT "+sqltext.Literal(traits.Comment)))
	}
	if r.KeepOld {
		former = formerName(columns, name)
		statements = append(statements, r.rename(name, former))
	} else {
		statements = append(statements, r.drop(name))
	}
	statements = append(statements, r.rename(scratch, name))
	if err := r.send(ctx, statements); err != nil || !traits.NotNull {
		return former, err
	}
	// On a scratch column that a crash left behind, NOT NULL would refuse every new row. So it comes last.
	nulls := fmt.Sprintf("SELECT COUNT(*) AS N FROM %s WHERE %s IS NULL", r.Table, name)
	emptied, err := One(ctx, r.Session, func(row Row) bool { return row.Int("N") > 0 }, nulls)
	if err != nil || emptied {
		return former, err
	}
	return former, r.send(ctx, []string{r.alter(name, "SET NOT NULL")})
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

func (r ColumnReplacer) alter(column sqltext.Ident, change string) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s %s", r.Table, column, change)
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
