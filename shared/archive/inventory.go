package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// inventory knows the columns and sizes of tables, from one listing of each schema.
// What is not in a listing is asked for singly, so a listing is never more than a shortcut.
type inventory struct {
	env     *config.Env
	columns map[sqltext.Name][]sqltext.Column
	rows    map[sqltext.Name]int64

	// mu guards roles, which lists the archiver's database roles once a view has been found missing.
	mu    sync.Mutex
	roles []string
}

// worthListing is the number of views from which listing their schema beats describing each.
const worthListing = 4

// list reads the schemas in which the views have enough of their sources or tables.
func (in *inventory) list(ctx context.Context, session *snowflake.Session, views []config.View) error {
	in.columns = map[sqltext.Name][]sqltext.Column{}
	in.rows = map[sqltext.Name]int64{}
	var sources, targets []sqltext.Name
	for _, view := range views {
		sources = append(sources, view.From.With(""))
		targets = append(targets, view.Table.With(""))
	}
	for _, schema := range slices.Concat(frequent(sources), frequent(targets)) {
		tables, err := session.DescribeSchema(ctx, schema)
		if passing(err) {
			return fmt.Errorf("list the columns in %s: %w", schema.Display(), err)
		}
		for name, columns := range tables {
			in.columns[schema.With(name)] = columns
		}
	}
	for _, schema := range frequent(targets) {
		counts, err := session.CountRows(ctx, schema)
		if passing(err) {
			return fmt.Errorf("list the tables in %s: %w", schema.Display(), err)
		}
		for name, count := range counts {
			in.rows[schema.With(name)] = count
		}
	}
	return nil
}

func frequent(schemas []sqltext.Name) (chosen []sqltext.Name) {
	counts := map[sqltext.Name]int{}
	for _, schema := range schemas {
		counts[schema]++
		if counts[schema] == worthListing {
			chosen = append(chosen, schema)
		}
	}
	return chosen
}

func (in *inventory) describe(ctx context.Context, session *snowflake.Session, name sqltext.Name) ([]sqltext.Column, error) {
	if columns, listed := in.columns[name]; listed {
		return columns, nil
	}
	columns, err := session.Describe(ctx, name)
	for i, c := range columns {
		// A column that is always NULL may have a length that no table can have.
		if c.Type.Kind == "VARCHAR(0)" {
			columns[i].Type = sqltext.Type{Kind: sqltext.Varchar, Size: 1}
		}
	}
	return columns, err
}

// count returns a table's size. A listing that differs from what was expected is checked, since it may be stale.
func (in *inventory) count(ctx context.Context, session *snowflake.Session, table sqltext.Name, expected int64) (int64, error) {
	if rows, listed := in.rows[table]; listed && rows == expected {
		return rows, nil
	}
	return snowflake.One(ctx, session, func(row snowflake.Row) int64 { return row.Int("KEPT") }, "SELECT COUNT(*) AS KEPT FROM "+table.String())
}

// entitled reports whether the role could read a documented view if the account had it.
// Snowflake gives the same error for a view that is absent and for one that is hidden.
func (in *inventory) entitled(ctx context.Context, session *snowflake.Session, view config.View) (bool, error) {
	if !view.Documented || view.From.DB != config.SharedDatabase {
		return false, nil
	}
	if view.Role == "" {
		return in.seesViewsWithNoRole(ctx, session)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	var err error
	if in.roles == nil {
		in.roles, err = snowflake.Collect(ctx, session, func(row snowflake.Row) string {
			return strings.TrimPrefix(row.Text("name"), string(config.SharedDatabase)+".")
		}, "SHOW GRANTS TO ROLE "+in.env.Role(config.Archiver).String())
	}
	return slices.Contains(in.roles, string(view.Role)), err
}

// seesViewsWithNoRole goes by the majority, since a viewer role may turn out to cover a few of them.
func (in *inventory) seesViewsWithNoRole(ctx context.Context, session *snowflake.Session) (bool, error) {
	schema := in.env.Archive.SourceSchema
	visible := in.tablesIn(schema)
	if len(visible) == 0 {
		var err error
		if visible, err = session.DescribeSchema(ctx, schema); passing(err) {
			return false, err
		}
	}
	balance := 0
	for _, view := range catalogue.Views() {
		switch {
		case view.Role != "":
		case visible[view.Name] != nil:
			balance++
		default:
			balance--
		}
	}
	return balance > 0, nil
}

func (in *inventory) tablesIn(schema sqltext.Name) map[sqltext.Ident][]sqltext.Column {
	tables := map[sqltext.Ident][]sqltext.Column{}
	for name, columns := range in.columns {
		if name.With("") == schema {
			tables[name.Object] = columns
		}
	}
	return tables
}

// unknownViews returns the views that Snowflake has added since the catalogue was written, if all views are wanted.
func (in *inventory) unknownViews() map[sqltext.Ident][]sqltext.Column {
	settings := in.env.Archive
	if !settings.Whole || settings.SourceSchema != (sqltext.Name{DB: config.SharedDatabase, Schema: "ACCOUNT_USAGE"}) {
		return nil
	}
	views := in.tablesIn(settings.SourceSchema)
	maps.DeleteFunc(views, func(name sqltext.Ident, _ []sqltext.Column) bool {
		archived := func(view config.View) bool { return view.From == settings.SourceSchema.With(name) }
		return slices.ContainsFunc(settings.Views, archived) || slices.Contains(settings.Skip, name) || catalogue.Knows(name)
	})
	return views
}
