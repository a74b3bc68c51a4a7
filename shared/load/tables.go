package load

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/flatten"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// tables knows the tables of a turn. It keeps a template from naming one that has another writer.
type tables struct {
	*turn
	// foreign lists the tables that proved to be another role's.
	foreign []sqltext.Name
	// had and memories hold each table's columns, and what is remembered of them, as it was last described.
	had      map[sqltext.Name]batch.Columns
	memories map[sqltext.Name]*table.Memory
}

func newTables(t *turn) *tables {
	return &tables{turn: t, had: map[sqltext.Name]batch.Columns{}, memories: map[sqltext.Name]*table.Memory{}}
}

// Made implements fetch.Tables.
func (t *tables) Made() (names []string) {
	for _, table := range t.state.Tables {
		if table.With("") == t.load.Table.With("") {
			names = append(names, string(table.Object))
		}
	}
	return names
}

// Describe implements fetch.Tables.
func (t *tables) Describe(ctx context.Context, table sqltext.Name) (batch.Columns, error) {
	if t.load.Table.Template != "" {
		if err := t.checkOwner(ctx, table); err != nil {
			return nil, err
		}
	}
	return t.describe(ctx, table)
}

func (t *tables) describe(ctx context.Context, name sqltext.Name) (batch.Columns, error) {
	columns, err := t.conn.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	memory, err := table.ReadMemory(ctx, t.run.Store, name, columns)
	if err != nil {
		return nil, err
	}
	t.had[name] = columns
	t.memories[name] = memory
	return columns, nil
}

// Recall implements fetch.Tables.
func (t *tables) Recall(table sqltext.Name) flatten.Memory { return t.memories[table].ForReader() }

// giveUp sends the table's records to quarantine for the rest of the turn.
func (t *tables) giveUp(table sqltext.Name) {
	t.foreign = append(t.foreign, table)
	t.Forget(table)
}

// Forget implements fetch.Tables.
func (t *tables) Forget(table sqltext.Name) {
	t.state.Tables = slices.DeleteFunc(t.state.Tables, func(name sqltext.Name) bool { return name == table })
}

func (t *tables) checkOwner(ctx context.Context, table sqltext.Name) error {
	if slices.Contains(t.foreign, table) {
		return fmt.Errorf("%w: its table exists, but the loader's role does not own it", flatten.ErrTableRefused)
	}
	for _, other := range t.run.Env.Loads {
		madeHereFirst := other.Table.Template != "" && slices.Contains(t.state.Tables, table)
		if other.Name == t.load.Name || other.Table.With("") != table.With("") || madeHereFirst {
			continue
		}
		owned, err := tablesOf(ctx, t.run, &other)
		if err != nil {
			return err
		}
		if slices.Contains(owned, table) {
			return fmt.Errorf("%w: its table, %s, belongs to the load %s", flatten.ErrTableRefused, table.Display(), other.Name)
		}
	}
	return nil
}

// tablesOf lists the tables that a load writes.
func tablesOf(ctx context.Context, run *job.Run, load *config.Load) ([]sqltext.Name, error) {
	if load.Table.Template == "" {
		return []sqltext.Name{load.Table.Name}, nil
	}
	record, err := job.ReadRecord[State](ctx, run.Store, TaskName(load))
	if err != nil {
		return nil, err
	}
	return record.State.Tables, nil
}
