package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

const (
	lostKey = "lost/"
	// retiredAfter is how long a template's table must have had no new row before it may be dropped without an alert.
	retiredAfter = 7 * config.Day
)

// RowCount is how many rows a loaded table should have.
type RowCount struct {
	// Seen is what the table had when it was last found in order, and Added is what batches have added since, less what they deleted.
	Seen  int64 `json:"seen"`
	Added int64 `json:"added,omitempty"`
	// Written is when a batch last added any.
	Written time.Time `json:"written,omitzero"`
}

// emptied reports whether a table with that many rows has none of those that it had. People may delete some.
func (c RowCount) emptied(rows int64) bool {
	return c.Seen+c.Added > 0 && (rows == 0 || c.Seen > 0 && rows <= c.Added)
}

// rowWatch notices a loaded table that has been emptied or dropped. The ledger still has its files, so they would never load again.
type rowWatch struct {
	run    *job.Run
	load   *config.Load
	record *job.Record[State]
}

func newRowWatch(run *job.Run, load *config.Load, record *job.Record[State]) rowWatch {
	state := &record.State
	if state.Rows == nil {
		state.Rows = map[sqltext.Name]RowCount{}
	}
	for _, name := range state.Filled {
		state.Rows[name] = RowCount{Seen: 1, Written: state.Committed}
	}
	state.Filled = nil
	return rowWatch{run, load, record}
}

func (w rowWatch) isLost(name sqltext.Name) bool {
	problem := w.record.Problems[lostKey+name.Display()]
	return problem != nil && problem.Standing()
}

func (w rowWatch) anyLost() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.record.State.Rows)), w.isLost)
}

// committed counts what a batch did to the tables.
func (w rowWatch) committed(b *batch.Batch) {
	uncounted := func(f *batch.File) bool { return f.Status == batch.Loaded && f.Skip }
	if w.load.Write != config.Append && slices.ContainsFunc(b.Files, uncounted) {
		w.expectDeletes() // the run that loaded the file died before it could count
	}
	if b.Replaced {
		w.mended()
	}
	if records, _ := b.Records(); records == 0 {
		return
	}
	for _, share := range b.Shares {
		count := w.record.State.Rows[share.Table]
		count.Added += share.Inserted
		if !b.Replaced {
			count.Added -= share.Deleted
		}
		count.Written = w.run.Now()
		w.record.State.Rows[share.Table] = count
	}
}

// created alerts if a batch has had to make a table that had rows before.
func (w rowWatch) created(name sqltext.Name) { w.judge(name, 0, false) }

// expectDeletes forgets the counts, so that firn's own deletes raise no alert.
func (w rowWatch) expectDeletes() {
	for name, count := range w.record.State.Rows {
		if !w.isLost(name) {
			w.record.State.Rows[name] = RowCount{Written: count.Written}
		}
	}
}

// mended ends every table's alert, and starts the counts again.
func (w rowWatch) mended() {
	for name := range w.record.State.Rows {
		w.record.Resolve(lostKey + name.Display())
	}
	w.expectDeletes()
}

// look returns the rows of each of the load's tables that exists. That needs no warehouse.
func (w rowWatch) look(ctx context.Context, conn *table.Conn, own []sqltext.Name) (map[sqltext.Name]int64, error) {
	state := &w.record.State
	state.Counted = w.run.Now()
	counts, err := conn.CountRows(ctx, own)
	if err != nil {
		return nil, err
	}
	for name := range state.Rows {
		if !slices.Contains(own, name) {
			w.forget(name)
			continue
		}
		rows, exists := counts[name]
		w.judge(name, rows, exists)
	}
	return counts, nil
}

func (w rowWatch) forget(name sqltext.Name) {
	w.record.Resolve(lostKey + name.Display())
	delete(w.record.State.Rows, name)
}

func (w rowWatch) judge(name sqltext.Name, rows int64, exists bool) {
	count := w.record.State.Rows[name]
	emptied := count.emptied(rows)
	retired := w.load.Table.Template != "" && w.run.Now().Sub(count.Written) > retiredAfter
	switch lost := w.isLost(name); {
	case lost && rows < count.Seen+count.Added:
		// The problem stands until the rows are back, as they are after UNDROP.
	case lost || !emptied && rows > 0:
		w.record.Resolve(lostKey + name.Display())
		w.record.State.Rows[name] = RowCount{Seen: rows, Written: count.Written}
	case !emptied || retired:
		w.forget(name)
	default:
		w.record.Raise(lostKey+name.Display(), w.alert(name, exists))
	}
}

func (w rowWatch) alert(name sqltext.Name, exists bool) alert.Alert {
	title := "The table %s was emptied"
	restore := "insert its rows from Time Travel"
	if !exists {
		title = "The table %s was gone: it has been dropped or renamed"
		restore = "rename any new table, run UNDROP TABLE, and insert the new table's rows"
	}
	detail := "New files still load. Those that loaded before do not load again by themselves, since the ledger has them."
	if w.load.Write == config.Replace {
		detail = "The next snapshot fills it again. The last does not load again by itself, since the ledger has it."
	}
	if w.load.Mode == config.Stream {
		detail += " A stream's messages cannot be read again."
	}
	return alert.Alert{
		Severity: alert.Error,
		Title:    fmt.Sprintf(title, name.Display()),
		Detail:   detail,
		Action: fmt.Sprintf("Run `firn reload --env %s %s --apply` to read the files again. If the bucket no longer has them all, %s.",
			w.run.Env.Name, w.load.Name, restore),
	}
}
