package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// RetypeRequest names a column and its new type. The table may be named by its load, and the column by its field.
type RetypeRequest struct {
	Table  string
	Column string
	Type   string
	// Force allows a type that most of the column's values do not fit.
	Force bool
	// Unmasked says that no tag of the table, schema or database masks a value from the loader's role.
	Unmasked bool
}

// Retype gives a column another type, or makes one that new_columns or max_columns held back, and fills it
// from _UNMAPPED_DATA. A value that does not fit the type exactly stays there, or moves there. firn never widens the column again.
func Retype(ctx context.Context, run *job.Run, request RetypeRequest) (done table.Retyped, err error) {
	to, err := sqltext.ParseType(request.Type)
	if err != nil {
		return done, err
	}
	if !table.Convertible(to) {
		return done, fmt.Errorf("a column cannot be retyped to %s: use text, number(p,s), float, boolean, date, timestamp or variant", to)
	}
	load, name, err := findOwner(ctx, run, request.Table)
	if err != nil {
		return done, err
	}
	_, err = takeTurn(ctx, run, load, func(ctx context.Context, t *turn) (err error) {
		done, err = t.retype(ctx, name, request, to)
		return err
	})
	return done, err
}

func (t *turn) retype(ctx context.Context, name sqltext.Name, request RetypeRequest, to sqltext.Type) (done table.Retyped, _ error) {
	tables := newTables(t)
	has, err := tables.describe(ctx, name)
	if err != nil {
		return done, err
	}
	memory := tables.memories[name]
	retyper := table.Retyper{Conn: t.conn, Load: t.load, Table: name, Force: request.Force, Unmasked: request.Unmasked}
	column, err := retyper.ColumnOf(request.Column, has, memory)
	if err != nil {
		return done, err
	}
	wanted := sqltext.Column{Name: column, Type: to}
	done, err = retyper.Retype(ctx, t.id, wanted)
	if err != nil {
		return done, err
	}
	t.state.endWidening(name, column)
	t.endStray(name, column)
	t.alerts.retyped(name, column)
	memory.Choose(wanted)
	return done, memory.Save(ctx)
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
