package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// The loader's metrics.
const (
	MetricRows        = "RowsLoaded"
	MetricQuarantined = "Quarantined"
	MetricUnmapped    = "Unmapped"
)

// batcher takes one batch at a time from its reader to its receipt.
type batcher struct {
	*turn
	bucket inbox.Bucket
	tables *tables
	routes routes
	// count is how many batches have been tried.
	count int
	// reported holds the files of recent receipts. People have heard of those already.
	reported map[inbox.ID]bool
	// correction is set while the batches are those of a reload or a retraction.
	correction *batch.Correction
}

func newBatcher(t *turn) *batcher {
	bucket := bucketOf(t.run, t.load)
	tables := newTables(t)
	return &batcher{turn: t, bucket: bucket, tables: tables, routes: routesOf(t, bucket, tables), reported: map[inbox.ID]bool{}}
}

func (r *batcher) plan(files []*batch.File) [][]*batch.File {
	return r.routes.plan(files, &r.state.Attempts)
}

// loadFiles gives each file a status. When a table rejects a value, as for a column
// that somebody made NOT NULL, it halves the batch until the file stands alone.
func (r *batcher) loadFiles(ctx context.Context, files []*batch.File) error {
	for _, f := range files {
		f.Outdated = false
	}
	err := r.try(ctx, files)
	if foreign, ok := errors.AsType[*table.ForeignError](err); ok {
		r.tables.giveUp(foreign.Table)
		return r.loadFiles(ctx, files)
	}
	rejection, rejected := errors.AsType[*batch.RejectedError](err)
	half := batch.Halve(files)
	splits := errors.Is(err, table.ErrSnapshotUnread) && half > 0
	if !rejected && !splits || !r.conn.Session.Usable() {
		return err
	}
	switch f := files[0]; {
	case half > 0:
		if err := r.loadFiles(ctx, files[:half]); err != nil {
			return err
		}
		return r.loadFiles(ctx, files[half:])
	case f.IsRecord():
		f.Status = batch.Pending
		f.Refuse(rejection)
		r.result.addFile(f)
		return nil
	default:
		f.Refusal = &decode.Error{Reason: table.ReasonRejected + rejection.Error()}
		return r.try(ctx, files)
	}
}

// try reads, commits and settles one batch.
func (r *batcher) try(ctx context.Context, files []*batch.File) error {
	b := r.newBatch(files)
	route := r.routes.of(files[0])
	sink, err := route.newSink(ctx, b)
	if err != nil {
		return err
	}
	defer r.clear(ctx, sink)
	if err := r.read(ctx, route, b, sink.Input()); err != nil {
		return err
	}
	again, err := r.prepare(ctx, b)
	if err != nil {
		return err
	}
	if again {
		return r.try(ctx, files)
	}
	if err := table.ListFiles(ctx, r.load, b, sink.Input()); err != nil {
		return err
	}
	r.state.expect(r.load, b)
	if err := r.record.Save(ctx); err != nil {
		return err
	}
	if err := r.commit(ctx, b, sink); err != nil {
		return err
	}
	r.report(b)
	if err := (strays{r.tables}).afterCommit(ctx, b); err != nil {
		return err
	}
	if err := r.settle(ctx, b); err != nil {
		return err
	}
	return r.discardRefusedSnapshots(ctx, b)
}

func (r *batcher) newBatch(files []*batch.File) *batch.Batch {
	r.count++
	return &batch.Batch{
		ID: r.id + strconv.Itoa(r.count), At: r.run.Now(), Files: files, ByUpload: r.load.ByUpload(), Correction: r.correction,
		MayBeErased: r.state.Erased || r.correction != nil,
	}
}

func (r *batcher) clear(ctx context.Context, sink table.Sink) {
	if err := sink.Clear(ctx); err != nil {
		r.run.Log.WarnContext(ctx, "stage files left to expire", "error", err)
	}
}

// prepare makes the changes that a batch needs before its commit. It reports whether the batch must then be read again.
func (r *batcher) prepare(ctx context.Context, b *batch.Batch) (again bool, _ error) {
	if r.load.Write != config.Replace {
		return widener{r.tables}.beforeCommit(ctx, b)
	}
	again, err := r.screenSnapshots(ctx, b)
	if again || err != nil {
		return again, err
	}
	again, err = widener{r.tables}.beforeCommit(ctx, b)
	if again || err != nil {
		return again, err
	}
	return refuseAllBad(b.Files), nil
}

// read gives each file a status. While this process opens the files, the run record lists them, so that a crash
// is blamed on them. The caller must save the record again before it does anything else that could crash.
func (r *batcher) read(ctx context.Context, route *route, b *batch.Batch, sink flatten.Sink) error {
	read := func() error {
		if err := route.reader.Read(ctx, b, sink); err != nil {
			return err
		}
		return b.Judge()
	}
	if !route.inSnowflake {
		return r.attempt(ctx, b.Files, read)
	}
	err := read()
	if r.conn.Awake() {
		r.state.Committed = r.run.Now() // the next try waits for the next period, even if nothing comes of this one
	}
	return err
}

// commit wakes no warehouse if no file could be read.
func (r *batcher) commit(ctx context.Context, b *batch.Batch, sink table.Sink) error {
	if len(b.Having(batch.Pending, batch.Kept, batch.Superseded)) == len(b.Files) {
		return nil
	}
	writer := table.Writer{Conn: r.conn, Load: r.load}
	err := writer.Commit(ctx, b, sink, r.state.Refused)
	if rejection, rejected := errors.AsType[*batch.RejectedError](err); rejected && len(b.Files) == 1 {
		err = writer.Explain(ctx, b, rejection)
	}
	for _, share := range b.Shares {
		if share.Created && !b.Replaced {
			r.rows.created(share.Table)
		}
	}
	if err == nil {
		r.state.Committed = r.run.Now()
	}
	return err
}

// report adds a finished batch to the result, the metrics and the alerts.
func (r *batcher) report(b *batch.Batch) {
	r.result.addBatch(b, r.load.Write)
	refused := false
	for _, f := range b.Files {
		result := resultOf(f)
		if !f.Skip {
			r.state.Quarantined += result.Quarantined
		} else if result.Quarantined > 0 {
			r.recount = true // the run that loaded it may have died before it counted them
		}
		if f.IsNew() && f.Status == batch.Pending {
			r.alerts.unreadable(f.Outcome.Err)
		}
		if !f.IsNew() || r.reported[f.ID()] {
			continue
		}
		refused = refused || f.Status == batch.Quarantined
		r.alerts.noteQuarantined(result)
		r.run.Count(MetricQuarantined, float64(result.Quarantined))
		r.run.Count(MetricUnmapped, float64(result.Unmapped))
	}
	r.state.release(b.Released)
	if refused || r.reached(r.schedule().quarantineAlert()) {
		r.alerts.quarantined()
	}

	r.rows.committed(b)
	if records, _ := b.Records(); records > 0 {
		for _, share := range b.Shares {
			r.run.Count(MetricRows, float64(share.Inserted+share.Updated))
		}
	}
}

// settle writes down in S3 what Snowflake now holds. The record goes first: it
// has the batch's alerts, and nothing would raise them again after the receipt.
func (r *batcher) settle(ctx context.Context, b *batch.Batch) error {
	var settled []Object
	expire := map[Object]bool{}
	for _, f := range b.Files {
		for _, version := range f.SettledVersions() {
			settled = append(settled, version)
			expire[version] = f.Status != batch.Quarantined && !f.Outcome.Cut // otherwise the bucket has the only copy
		}
		if f.Status != batch.Pending {
			r.state.Acquit(f.NotedAs)
		}
	}
	if len(settled) == 0 || r.run.Trial {
		return nil
	}
	// A message needs no receipt. No sweep finds it, and a stream's warehouse is running, so asking the ledger is cheap.
	objects := slices.DeleteFunc(settled, Object.IsMessage)
	if len(objects) == 0 {
		return r.record.Save(ctx)
	}
	r.alerts.untagged(inbox.Each(ctx, objects, func(ctx context.Context, o Object) error {
		if r.load.Bucket != "" {
			return nil // firn never writes to an existing bucket
		}
		return r.bucket.SetExpiry(ctx, r.run.Log, o, expire[o])
	}))
	if err := r.record.Save(ctx); err != nil {
		return err
	}
	if err := r.inbox.WriteReceipt(ctx, objects, r.run.Now()); err != nil {
		return fmt.Errorf("the batch is loaded, but not its receipt: %w", err)
	}
	return nil
}
