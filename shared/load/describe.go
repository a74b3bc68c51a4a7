package load

import (
	"context"
	"errors"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// Description is what the loader knows that decides how records become rows of one table.
type Description struct {
	// Columns is nil if there is no such table. Refusal is why the load may not write to it, if it may not.
	Columns batch.Columns `json:"columns"`
	Memory  *table.Memory `json:"memory,omitempty"`
	Refusal string        `json:"refusal,omitempty"`

	// Tables and Widenings are those of the load's State, and Now is the loader's time.
	Tables    []sqltext.Name    `json:"tables,omitempty"`
	Widenings []*table.Widening `json:"widenings,omitempty"`
	Now       time.Time         `json:"now"`
}

// Describe serves a dry run. It takes no lease, wakes no warehouse and writes nothing.
// It describes the load's table or, for a template, the one that has that name, if one is given.
func Describe(ctx context.Context, run *job.Run, load *config.Load, object sqltext.Ident) (*Description, error) {
	record, err := job.ReadRecord[State](ctx, run.Store, TaskName(load))
	if err != nil {
		return nil, err
	}
	described := &Description{Tables: record.State.Tables, Widenings: record.State.Widenings, Now: run.Now()}
	name := load.Table.Name
	if load.Table.Template != "" {
		if object == "" {
			return described, nil
		}
		name = name.With(object)
		err := newTables(&turn{run: run, load: load, state: &record.State}).checkOwner(ctx, name)
		if errors.Is(err, flatten.ErrTableRefused) {
			described.Refusal = err.Error()
			return described, nil
		}
		if err != nil {
			return nil, err
		}
	}
	conn := &table.Conn{Env: run.Env, Connect: run.Connect}
	described.Columns, err = conn.Peek(ctx, name)
	if err != nil {
		return nil, err
	}
	described.Memory, err = table.ReadMemory(ctx, run.Store, name, described.Columns)
	return described, err
}
