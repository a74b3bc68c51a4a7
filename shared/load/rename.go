package load

import (
	"context"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/table"
)

// formerLoads returns, by name, the state of each load that has run and is no longer in the configuration.
func formerLoads(ctx context.Context, run *job.Run) (map[string]*State, error) {
	former := map[string]*State{}
	folder := job.RecordPrefix + TaskName(&config.Load{})
	for object, err := range run.Store.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimSuffix(strings.TrimPrefix(*object.Key, folder), ".json")
		isSweep := strings.Contains(name, "/")
		if isSweep || slices.ContainsFunc(run.Env.Loads, func(l config.Load) bool { return l.Name == name }) {
			continue
		}
		record, err := job.ReadRecord[State](ctx, run.Store, TaskName(&config.Load{Name: name}))
		if err != nil {
			return nil, err
		}
		former[name] = &record.State
	}
	return former, nil
}

// adopt takes over the quarantine of a former load with this one's folder or table, as after a change of name.
func (t *turn) adopt(ctx context.Context) error {
	former, err := formerLoads(ctx, t.run)
	if err != nil {
		return err
	}
	folder := t.run.Env.FolderURL(t.load)
	for name, old := range former {
		_, counted := old.Rows[t.load.Table.Name]
		same := old.Folder == folder || counted || slices.Contains(old.Filled, t.load.Table.Name)
		if same && t.state.Folder == "" && t.load.Table.Template != "" {
			t.state.inheritTables(old)
		}
		if same && t.state.Folder == "" {
			t.state.Erased = t.state.Erased || old.Erased
			t.state.Widenings, t.state.Strays = old.Widenings, old.Strays
			if err := (strays{newTables(t)}).recount(ctx); err != nil {
				return err
			}
		}
		// The first release did not note a load's folder, so there the keys must tell.
		if old.Quarantined == 0 || !same && old.Folder != "" {
			continue
		}
		rows := table.FromFolder(t.load.Prefix)
		if same {
			rows = table.FromFolder("")
		}
		if err := t.adoptQuarantine(ctx, name, old, rows); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) adoptQuarantine(ctx context.Context, name string, old *State, rows table.Filter) error {
	if err := t.conn.Wake(ctx); err != nil {
		return err
	}
	adopted, err := t.quarantine().Adopt(ctx, name, rows)
	t.recount = true
	if adopted > 0 {
		t.state.inheritQuarantine(old)
	}
	return err
}

// DiscardFormer is Discard for a load that has been removed.
func DiscardFormer(ctx context.Context, run *job.Run, name string, files []string) (int64, error) {
	former, err := formerLoads(ctx, run)
	switch {
	case err != nil:
		return 0, err
	case former[name] == nil:
		_, unknown := run.Env.Load(name)
		return 0, unknown
	case len(files) == 0:
		return 0, errNoFiles
	}
	conn := &table.Conn{Env: run.Env, Connect: run.Connect}
	if err := conn.Wake(ctx); err != nil {
		return 0, err
	}
	quarantine := table.Quarantine{Conn: conn, Load: &config.Load{Name: name, Prefix: name + "/"}}
	return quarantine.Delete(ctx, quarantine.Named(files))
}
