package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// Retype gives a column another type, or makes one that new_columns or
// max_columns held back, and fills it from _UNMAPPED_DATA. A value that does not
// fit the type exactly stays there, or moves there. The table may be named by its load.
func Retype(ctx context.Context, run *job.Run, tableName, field, dataType string) (done table.Retyped, err error) {
	to, err := sqltext.ParseType(dataType)
	if err != nil {
		return done, err
	}
	if !table.Convertible(to) {
		return done, fmt.Errorf("a column cannot be retyped to %s: use text, number(p,s), float, boolean, date, timestamp or variant", to)
	}
	load, name, err := findOwner(ctx, run, tableName)
	if err != nil {
		return done, err
	}
	var mistake error
	_, err = takeTurn(ctx, run, load, atOnce, func(ctx context.Context, t *turn) (err error) {
		retyper := table.Retyper{Conn: t.conn, Load: load, Table: name, Naming: column.Naming(load.Naming)}
		done, err = retyper.Retype(ctx, t.id, field, to)
		if _, ok := errors.AsType[table.Mistake](err); ok {
			mistake = err
			return nil
		}
		if err == nil {
			t.alerts.retyped(name, done.Column)
		}
		return err
	})
	return done, errors.Join(mistake, err)
}

// findOwner finds a loaded table by its own name, or else by that of its load.
func findOwner(ctx context.Context, run *job.Run, text string) (*config.Load, sqltext.Name, error) {
	asked, _ := sqltext.ParseName(text) // a load's name need not be a table's
	name := asked.In(run.Env.Snowflake.DB, run.Env.Snowflake.Schema)
	var known []string
	for i := range run.Env.Loads {
		load := &run.Env.Loads[i]
		tables, err := tablesOf(ctx, run, load)
		if err != nil || slices.Contains(tables, name) {
			return load, name, err
		}
		known = append(known, sqltext.List(tables, sqltext.Name.Display))
	}
	if load, err := run.Env.Load(text); err == nil && load.Table.Template == "" {
		return load, load.Table.Name, nil
	}
	return nil, name, fmt.Errorf("no load writes a table %s; the loaded tables are: %s", text, strings.Join(known, ", "))
}
