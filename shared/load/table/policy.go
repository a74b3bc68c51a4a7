package table

import (
	"context"
	"errors"
	"fmt"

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

// checkRowsVisible returns a Mistake if a policy hides rows, whose values a change of type would drop.
// Only a policy's owner is sure to be told of a row access policy, but SHOW counts the rows that it hides.
func checkRowsVisible(ctx context.Context, session *snowflake.Session, table sqltext.Name) error {
	var stored int64
	err := session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("name") == string(table.Object) {
			stored = row.Int("rows")
		}
		return nil
	}, fmt.Sprintf("SHOW TABLES LIKE %s IN SCHEMA %s", sqltext.Literal(string(table.Object)), table.With("")))
	if err != nil {
		return err
	}
	visible, err := snowflake.One(ctx, session, readCount, "SELECT COUNT(*) AS N FROM "+table.String())
	if err == nil && visible < stored {
		return mistakef("the loader's role sees %d of the table's %d rows: have the row access policy show it all", visible, stored)
	}
	return err
}
