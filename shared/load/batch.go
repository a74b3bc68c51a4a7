package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
)

// file is one input of a batch: an object to read, or a quarantined record of one.
type file struct {
	Object
	// notedAs is the id under which the file is pending.
	notedAs fileID
	// twins are earlier uploads of the same bytes, which share the file's fate.
	twins []Object
	// replay is the quarantine row that the file comes from, if any.
	replay *replayed
	// refusal quarantines the file unread.
	refusal *decode.Error

	sha256  string
	outcome flatten.Outcome
	status  Status
	// skip leaves the file's rows out, because they are already in.
	skip bool
	// entered is set if a direct batch found the file in the ledger, and so did not copy it.
	entered bool
	// complaint is what Snowflake said of a file that it could not read.
	complaint string
}

func (f *file) isRecord() bool { return f.replay != nil && f.replay.record != nil }

// settledVersions returns the object versions that need no further look. A
// twin may still be readable where the file itself was deleted or archived.
func (f *file) settledVersions() []Object {
	switch {
	case f.status == StatusPending || f.isRecord():
		return nil
	case errors.Is(f.outcome.Err, errDeleted) || errors.Is(f.outcome.Err, errArchived):
		return []Object{f.Object}
	default:
		return append([]Object{f.Object}, f.twins...)
	}
}

// batch is the files that commit together.
type batch struct {
	id    string
	at    time.Time
	files []*file

	staged *flatten.Batch
	// described holds the columns that each table had, by its name; nil where there was no table.
	described map[string]columnTypes
	sink      flatten.Sink
	// folder holds the parts to copy, below the stage. They have rows in all.
	folder string
	rows   int64
	// layout is set if Snowflake has copied the files itself.
	layout *layout
	// written lists every object put in the stage.
	written []string

	// inserted counts the rows that each table gained, by its name.
	inserted map[string]int64
	// released counts the rows taken out of quarantine.
	released int64
}

func (b *batch) having(status ...Status) []*file {
	return slices.DeleteFunc(slices.Clone(b.files), func(f *file) bool { return !slices.Contains(status, f.status) })
}

// loadBatch gives each file a status. When a table rejects a value, as for a
// column that somebody made NOT NULL, it halves the batch until the file stands alone.
func (l *loader) loadBatch(ctx context.Context, files []*file) error {
	err := l.tryBatch(ctx, files)
	for errors.Is(err, errForeignTable) {
		err = l.tryBatch(ctx, files)
	}
	rejection, rejected := errors.AsType[rejectedRows](err)
	if !rejected || !l.session.Usable() {
		return err
	}
	switch f := files[0]; {
	case len(files) > 1:
		if err := l.loadBatch(ctx, files[:len(files)/2]); err != nil {
			return err
		}
		return l.loadBatch(ctx, files[len(files)/2:])
	case f.isRecord():
		f.status, f.outcome = StatusPending, flatten.Outcome{Err: rejection}
		l.result.addFile(f)
		return nil
	default:
		f.refusal = &decode.Error{Reason: "the table rejected the file's rows: " + rejection.Error()}
		return l.tryBatch(ctx, files)
	}
}

func (l *loader) tryBatch(ctx context.Context, files []*file) error {
	l.batches++
	b := &batch{id: l.id + strconv.Itoa(l.batches), at: l.run.Now(), files: files}
	defer l.clearStage(ctx, b)
	if err := l.attempt(ctx, files, func() error { return l.stage(ctx, b) }); err != nil {
		return err
	}
	l.expect(b)
	if err := l.record.Save(ctx); err != nil {
		return err
	}
	if len(b.having(StatusPending)) < len(files) {
		if err := l.commit(ctx, b); err != nil {
			return err
		}
		l.state.Committed = l.run.Now()
	}
	l.report(b)
	return l.settle(ctx, b)
}

// expect notes what a batch may leave in Snowflake. It comes before the commit, as the run may end there.
func (l *loader) expect(b *batch) {
	const mostRefused = 1000
	for _, table := range b.staged.Tables {
		if l.Table.Template != "" {
			remember(&l.state.Tables, l.tableName(table.Name))
		}
	}
	refused := b.having(StatusQuarantined)
	for _, f := range refused {
		remember(&l.state.Refused, f.contentID())
	}
	l.state.Refused = l.state.Refused[max(0, len(l.state.Refused)-mostRefused):]
	if len(refused) > 0 || b.staged.Bad > 0 {
		l.state.noteQuarantined(b.at)
	}
}

// settle writes down in S3 what Snowflake now holds. The record goes first: it
// has the batch's alerts, and nothing would raise them again after the receipt.
func (l *loader) settle(ctx context.Context, b *batch) error {
	var objects []Object
	needed := map[Object]bool{} // for what Snowflake does not hold of them
	for _, f := range b.files {
		for _, version := range f.settledVersions() {
			objects, needed[version] = append(objects, version), f.status == StatusQuarantined || f.outcome.Cut
		}
		if f.status != StatusPending {
			delete(l.state.Deaths, f.notedAs)
		}
	}
	if len(objects) == 0 {
		return nil
	}
	// A message needs no receipt: no sweep finds it, and its warehouse is awake to turn a repeat away.
	if objects = slices.DeleteFunc(objects, Object.isMessage); len(objects) == 0 {
		return l.record.Save(ctx)
	}
	l.warnUntagged(each(ctx, objects, func(ctx context.Context, o Object) error { return l.tag(ctx, o, !needed[o]) }))
	if err := l.record.Save(ctx); err != nil {
		return err
	}
	if err := l.writeReceipt(ctx, objects); err != nil {
		return fmt.Errorf("the batch is loaded, but not its receipt: %w", err)
	}
	return nil
}
