package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// Erase counts the rows of a load that hold a value. With Apply it deletes them, and keeps their records from
// loading again. If the result is unfinished, nothing has been deleted yet, and after is its Resume the next time.
func Erase(ctx context.Context, run *job.Run, load *config.Load, search erasure.Search, after Place) (erasure.Findings, Result, error) {
	if search.Check {
		located, err := locatePlaces(ctx, run, load, search)
		return erasure.Findings{Located: located}, newResult(load), err
	}
	var found erasure.Findings
	result, err := correct(ctx, run, load, Correction{Apply: search.Apply, After: after}, func(ctx context.Context, c *corrector) error {
		e := &eraser{corrector: c, stored: table.Eraser{Conn: c.conn, Load: load, Search: search}}
		err := e.erase(ctx)
		found = e.found
		return err
	})
	return found, result, err
}

// locatePlaces returns the places of a search that are the load's. It needs no warehouse.
func locatePlaces(ctx context.Context, run *job.Run, load *config.Load, search erasure.Search) ([]string, error) {
	conn := &table.Conn{Env: run.Env, Connect: run.Connect}
	located, err := table.Eraser{Conn: conn, Search: search}.LocateQuarantine()
	if err != nil {
		return nil, err
	}
	tables, err := tablesOf(ctx, run, load)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.DeleteFunc(tables, func(name sqltext.Name) bool { return !search.Reaches(name) }) {
		has, err := conn.Peek(ctx, name)
		if err != nil {
			return nil, err
		}
		var columns []sqltext.Column
		for column, t := range has {
			if column == table.ColumnUnmapped || !table.IsOwnColumn(column) {
				columns = append(columns, sqltext.Column{Name: column, Type: t})
			}
		}
		places, err := search.Locate(name, columns, erasure.WholeValue)
		if err != nil {
			return nil, err
		}
		located = append(located, places...)
	}
	return located, nil
}

type eraser struct {
	*corrector
	stored table.Eraser
	found  erasure.Findings
}

func (e *eraser) erase(ctx context.Context) error {
	loaded, err := e.loadedTables(ctx)
	if err != nil {
		return err
	}
	var counted erasure.Findings
	inLoaded, err := holding(ctx, e.stored, loaded, &counted)
	if err != nil {
		return err
	}
	inOwn, err := holding(ctx, e.stored, []table.Holder{e.stored.Quarantine(), e.stored.Deletions()}, &counted)
	if err != nil {
		return err
	}
	if err := e.noteUnsearched(ctx, loaded); err != nil {
		return err
	}
	if e.Apply {
		if err := e.apply(ctx, loaded, inLoaded, inOwn); err != nil || e.result.Unfinished {
			return err
		}
	}
	e.found.Add(counted)
	if !e.Apply {
		return nil
	}
	return strays{e.batches.tables}.recount(ctx)
}

func (e *eraser) loadedTables(ctx context.Context) (loaded []table.Holder, _ error) {
	for _, name := range e.tables() {
		has, err := e.conn.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		loaded = append(loaded, e.stored.Loaded(name, has))
	}
	return loaded, nil
}

// holding returns those of the holders that have a value, and adds their counts to found.
func holding(ctx context.Context, rows table.Eraser, holders []table.Holder, found *erasure.Findings) (some []table.Holder, _ error) {
	for _, h := range holders {
		counted, err := rows.Count(ctx, h)
		if err != nil {
			return nil, err
		}
		if len(counted.Counts) > 0 {
			some = append(some, h)
			found.Add(counted)
		}
	}
	return some, nil
}

func (e *eraser) noteUnsearched(ctx context.Context, loaded []table.Holder) error {
	note := func(format string, args ...any) {
		e.found.Unsearched = append(e.found.Unsearched, fmt.Sprintf(format, args...))
	}
	for _, h := range loaded {
		masked, err := e.stored.Masked(ctx, h)
		if err != nil {
			return err
		}
		for _, column := range masked {
			note("%s.%s has a masking policy, which may hide the value from the loader's role", h.Table.Display(), column.Display())
		}
	}
	unreadable, err := e.stored.CountUnreadable(ctx)
	if unreadable > 0 {
		note("the load %s has files in quarantine that it could not read (%d): erase again if one of them loads", e.load.Name, unreadable)
	}
	return err
}

// EraseFormer is Erase for the quarantine of the loads that have been removed. It names their tables as not searched.
func EraseFormer(ctx context.Context, run *job.Run, search erasure.Search) (found erasure.Findings, err error) {
	rows := table.Eraser{Conn: &table.Conn{Env: run.Env, Connect: run.Connect}, Search: search}
	if found.Located, err = rows.LocateQuarantine(); err != nil || search.Check {
		return found, err
	}
	former, err := formerLoads(ctx, run)
	if err != nil || len(former) == 0 {
		return found, err
	}
	var written []sqltext.Name
	for i := range run.Env.Loads {
		tables, err := tablesOf(ctx, run, &run.Env.Loads[i])
		if err != nil {
			return found, err
		}
		written = append(written, tables...)
	}
	for _, state := range former {
		for _, name := range slices.Concat(state.Filled, slices.Collect(maps.Keys(state.Rows))) {
			if !slices.Contains(written, name) && search.Reaches(name) {
				clause := name.Display() + " is no longer loaded: if it still exists, delete its rows yourself"
				found.Add(erasure.Findings{Unsearched: []string{clause}})
			}
		}
	}
	if err := rows.Conn.Wake(ctx); err != nil {
		return found, err
	}
	var counted erasure.Findings
	holders, err := holding(ctx, rows, []table.Holder{rows.Quarantine()}, &counted)
	if err == nil && search.Apply && len(holders) > 0 {
		err = rows.Erase(ctx, holders)
	}
	if err == nil {
		found.Add(counted)
	}
	return found, err
}
