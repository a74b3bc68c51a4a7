package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

// Every staged row starts with the number of its table. The batch's own list of
// files travels in the same COPY, so no statement grows with their number.
const (
	quarantineRows = "0"
	fileRows       = "files"
)

// The fields of a row in that list, after those that all rows share.
const (
	fieldSHA256 = flatten.FieldName + 1 + iota
	fieldVersion
	fieldETag
	fieldBytes
	fieldRecords
	fieldBad
	fieldUnmapped
	fieldReplayID
	fieldQuarantinedAt
)

// stage turns the batch's files into parts in the stage, and gives each file a status. It needs no warehouse.
func (l *loader) stage(ctx context.Context, b *batch) (err error) {
	top := l.run.Env.StageFolder() + b.id + "/"
	if b.sink, err = l.sinkFor(ctx, b, top); err != nil {
		return err
	}
	read := l.flatten
	if l.copies(b.files[0]) {
		read = l.copyDirect
	}
	if err := read(ctx, b); err != nil {
		return err
	}
	if err := b.judge(); err != nil {
		return err
	}

	rows, err := b.listFiles(flatten.OptionsOf(l.Load))
	if err != nil {
		return err
	}
	b.rows = b.staged.Rows + int64(len(rows))
	if parts, ok := b.sink.(*flatten.Parts); ok {
		b.folder = top + parts.Folder()
	}
	return b.sink.Append(ctx, rows)
}

func (l *loader) flatten(ctx context.Context, b *batch) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	from := &source{landing: l.landing, files: b.files, ahead: map[int]chan fetched{}}
	defer from.running.Wait()
	defer cancel()

	inputs := make([]flatten.File, len(b.files))
	for i, f := range b.files {
		inputs[i] = flatten.File{Name: f.Key, UTF8: f.isMessage()}
		if f.isRecord() {
			inputs[i].Replay = f.replay.record
			continue
		}
		inputs[i].Open = func() (io.ReadCloser, error) {
			l.run.Progress("reading "+l.Name, i+1, len(inputs))
			return from.open(ctx, i)
		}
	}
	options := flatten.OptionsOf(l.Load)
	options.Reserved = []string{columnFile, columnLine, columnLoadedAt}
	options.Sink = b.sink
	for _, table := range l.state.Tables {
		if table.With("") == l.Table.With("") {
			options.Tables = append(options.Tables, string(table.Object))
		}
	}
	b.described = map[string]columnTypes{}
	options.Describe = func(ctx context.Context, table string) (columns map[string]sqltext.Type, err error) {
		if err := l.checkOwner(ctx, l.tableName(table)); err != nil {
			return nil, err
		}
		b.described[table], err = l.describe(ctx, l.tableName(table))
		if b.described[table] != nil {
			columns = map[string]sqltext.Type{}
		}
		for name, t := range b.described[table] {
			columns[string(name)] = t
		}
		return columns, err
	}
	start := time.Now()
	b.staged, err = flatten.Stage(ctx, inputs, options)
	if stalled := time.Since(from.lastRead) > time.Since(start)/4; !stalled && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", errTooSlow, err)
	}
	return err
}

// judge gives each file the status that it will have if the ledger has no objection.
func (b *batch) judge() error {
	seen := map[[2]string]bool{}
	for i, f := range b.files {
		f.outcome, f.skip = b.staged.Files[i], false
		_, refused := errors.AsType[*decode.Error](f.outcome.Err)
		identity := [2]string{f.Key, f.sha256}
		switch {
		case refused && !f.isRecord(): // a record's row has the only copy of it, and must stay as it is
			f.status, f.sha256, identity[1] = StatusQuarantined, "", f.ETag
		case f.outcome.Err != nil:
			f.status = StatusPending
			continue
		case f.isRecord():
			f.status = StatusLoaded
			continue
		case f.sha256 == "":
			return fmt.Errorf("%s was not read to its end", f.Key)
		case seen[identity]:
			f.status = StatusRepeat
		default:
			f.status = StatusLoaded
		}
		f.skip, seen[identity] = seen[identity], true
	}
	return nil
}

// listFiles writes a row for each file, and a quarantine row for each that is refused whole.
func (b *batch) listFiles(options flatten.Options) (rows [][]string, _ error) {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	for i, f := range b.files {
		if f.status == StatusPending {
			continue
		}
		index, digest, replayID, quarantinedAt := strconv.Itoa(i), f.sha256, "", b.at
		if f.skip {
			digest = "" // keeps it out of the ledger
		}
		if f.replay != nil {
			replayID, quarantinedAt = f.replay.id, f.replay.since
		}
		rows = append(rows, []string{
			fileRows, index, f.Key, digest, f.Version, bareETag(f.ETag), number(f.Size),
			number(f.outcome.Rows), number(f.outcome.Bad), number(f.outcome.Unmapped),
			replayID, quarantinedAt.UTC().Format(sqltext.TimeLayout),
		})
		if refusal, ok := errors.AsType[*decode.Error](f.outcome.Err); ok {
			const noOffset = ""                // which is what marks a whole file
			raw, err := options.Redact(f.Body) // a message is nowhere else
			if err != nil {
				return nil, err
			}
			rows = append(rows, []string{quarantineRows, index, f.Key, number(max(refusal.Line, 1)), noOffset, refusal.Reason, cmp.Or(raw, f.complaint)})
		}
	}
	return rows, nil
}

// clearStage is only tidiness: the bucket expires what a run leaves behind.
func (l *loader) clearStage(ctx context.Context, b *batch) {
	if err := each(ctx, b.written, func(ctx context.Context, path string) error { return l.stageShelf.Delete(ctx, path) }); err != nil {
		l.run.Log.WarnContext(ctx, "stage files left to expire", "error", err)
	}
}
