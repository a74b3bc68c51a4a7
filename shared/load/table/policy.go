package table

import (
	"context"
	"fmt"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// visibility is how much of a table the loader's role is shown. A retype writes back what it reads,
// so it would make a masked value the real one, and drop the values of rows that it cannot see.
type visibility struct {
	// policies names each column's masking policy, if it has one.
	policies        map[sqltext.Ident]string
	stored, visible int64
}

func readVisibility(ctx context.Context, session *snowflake.Session, table sqltext.Name) (visibility, error) {
	s := visibility{policies: map[sqltext.Ident]string{}}
	err := session.Each(ctx, func(row snowflake.Row) error {
		if row.Has("policy name") {
			s.policies[sqltext.Ident(row.Text("name"))] = row.Text("policy name")
		}
		return nil
	}, "DESCRIBE TABLE "+table.String())
	if err != nil {
		return s, err
	}
	// Only a policy's owner is sure to be told of a row access policy, but SHOW counts the rows that it hides.
	err = session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("name") == string(table.Object) {
			s.stored = row.Int("rows")
		}
		return nil
	}, fmt.Sprintf("SHOW TABLES LIKE %s IN SCHEMA %s", sqltext.Literal(string(table.Object)), table.With("")))
	if err != nil {
		return s, err
	}
	s.visible, err = snowflake.One(ctx, session, readCount, "SELECT COUNT(*) AS N FROM "+table.String())
	return s, err
}

// allowRetype returns a Mistake if a policy hides anything that a retype of the column reads.
func (s visibility) allowRetype(column sqltext.Ident) error {
	for _, name := range []sqltext.Ident{column, ColumnUnmapped} {
		if policy := s.policies[name]; policy != "" {
			return mistakef("%s has the policy %s: unset it, retype, and set one that suits the column's type", name.Display(), policy)
		}
	}
	if s.visible < s.stored {
		return mistakef("the loader's role sees %d of the table's %d rows: have the row access policy show it all, and retype", s.visible, s.stored)
	}
	return nil
}
