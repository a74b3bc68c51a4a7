package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/load/batch"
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
	refused, err := e.stored.CountRefused(ctx)
	if refused > 0 {
		note("the load %s has files in quarantine that it could not read (%d): erase again if one of them loads", e.load.Name, refused)
	}
	return err
}

// apply takes all the loaded tables, those of them that hold a value, and those of the loader's own that do.
func (e *eraser) apply(ctx context.Context, loaded, inLoaded, inOwn []table.Holder) (err error) {
	var shared map[string]bool
	if len(inLoaded) > 0 {
		shared, err = e.stored.Files(ctx, loaded)
		if err != nil {
			return err
		}
	}
	readings, err := e.readings(ctx, shared)
	if err != nil || len(readings)+len(inLoaded)+len(inOwn) == 0 {
		return err
	}
	e.state.Erased = true
	if err := e.startChanges(ctx); err != nil {
		return err
	}
	err = e.inChunks(ctx, readings, func(chunk []reading) error { return e.noteChunk(ctx, chunk) })
	if err != nil || e.result.Unfinished {
		return err
	}
	if len(inOwn) > 0 {
		withheld, err := e.stored.Withheld(ctx)
		if err != nil {
			return err
		}
		e.letExpire(ctx, withheld)
	}
	return e.stored.Erase(ctx, slices.Concat(inLoaded, inOwn))
}

// readings returns the files whose rows do not tell which of their records hold a value. Some of their records
// have no row: duplicates, earlier changes and snapshots, and what was retracted. Or a row that holds
// a value could be any of several records, since its line has others or its key has several versions.
func (e *eraser) readings(ctx context.Context, shared map[string]bool) (readings []reading, _ error) {
	holdings, err := e.ledger.Holdings(ctx, e.tables(), nil)
	for _, h := range holdings {
		sharesLine, holds := shared[h.Key]
		if len(h.Entries) > 0 && (h.LacksRows() || sharesLine || holds && len(h.Entries) > 1) {
			readings = append(readings, reading{h, h.Entries})
		}
	}
	return readings, err
}

// noteChunk passes over a file that the bucket no longer has, since no reload can read that either.
func (e *eraser) noteChunk(ctx context.Context, chunk []reading) error {
	found, err := e.locateAll(ctx, chunk)
	if err != nil {
		return err
	}
	var files []*batch.File
	for _, one := range chunk {
		files = append(files, found[one.Key].files...)
	}
	for _, planned := range e.batches.plan(files) {
		err := e.noteBatch(ctx, planned)
		_, rejected := errors.AsType[*batch.RejectedError](err)
		if err != nil && !rejected {
			e.batches.noteTimeout(ctx, planned, err)
			return err
		}
		if rejected || slices.ContainsFunc(planned, func(f *batch.File) bool { return f.Status == batch.Pending }) {
			e.found.Add(erasure.Findings{Failures: []string{
				fmt.Sprintf("the load %s could not read some of its files, so a reload might bring the value back", e.load.Name),
			}})
		}
	}
	return nil
}

// noteBatch adds and widens no column, since it loads nothing.
func (e *eraser) noteBatch(ctx context.Context, files []*batch.File) error {
	b := e.batches.newBatch(files)
	route := e.batches.routes.of(files[0])
	sink, err := route.newSink(ctx, b)
	if err != nil {
		return err
	}
	defer e.batches.clear(ctx, sink)
	if err := e.batches.read(ctx, route, b, sink.Input()); err != nil {
		return err
	}
	if err := table.ListFiles(ctx, e.load, b, sink.Input()); err != nil {
		return err
	}
	return e.stored.Note(ctx, b, sink)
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
				found.Add(erasure.Findings{Unsearched: []string{name.Display() + " is no longer loaded: if it still exists, delete its rows yourself"}})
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
