package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// CountRows returns the rows of each of the tables that exists. They are in one schema. It needs no warehouse.
func (c *Conn) CountRows(ctx context.Context, tables []sqltext.Name) (map[sqltext.Name]int64, error) {
	counts := map[sqltext.Name]int64{}
	if len(tables) == 0 {
		return counts, nil
	}
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	pattern := "%"
	if len(tables) == 1 && !strings.Contains(string(tables[0].Object), `\`) {
		pattern = string(tables[0].Object)
	}
	schema := tables[0].With("")
	err := c.Session.Each(ctx, func(row snowflake.Row) error {
		if name := schema.With(sqltext.Ident(row.Text("name"))); slices.Contains(tables, name) {
			counts[name] = row.Int("rows")
		}
		return nil
	}, fmt.Sprintf("SHOW TABLES LIKE %s IN SCHEMA %s", sqltext.Literal(pattern), schema))
	if snowflake.NotFound(err) {
		return counts, nil
	}
	return counts, err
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
