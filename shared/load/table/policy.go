package table

import (
	"context"
	"errors"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// asMistake turns the refusal of a tagged or masked column into a Mistake, and leaves any other error as it is.
func asMistake(err error) error {
	protected, ok := errors.AsType[*snowflake.ProtectedError](err)
	switch {
	case !ok:
		return err
	case protected.Inherited:
		return mistakef("%v: if it does not for the loader's role, run firn retype with --unmasked", protected)
	default:
		return Mistake(protected.Error())
	}
}

// CheckRowsVisible returns a Mistake if a policy hides rows, which no UPDATE or DELETE would reach.
// Only a policy's owner is sure to be told of a row access policy, but SHOW counts the rows that it hides.
func (c *Conn) CheckRowsVisible(ctx context.Context, table sqltext.Name) error {
	stored, err := c.CountRows(ctx, []sqltext.Name{table})
	if err != nil {
		return err
	}
	visible, err := snowflake.One(ctx, c.Session, readCount, "SELECT COUNT(*) AS N FROM "+table.String())
	if err == nil && visible < stored[table] {
		return mistakef("the loader's role sees %d of the %d rows of %s: have the row access policy show it all",
			visible, stored[table], table.Display())
	}
	return err
}
