package load

import (
	"context"
	"errors"
	"slices"

	"firn/shared/load/batch"
	"firn/shared/load/fetch"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
)

// largeFile is the smallest file that can be blamed for a timeout in Snowflake. Below that, the warehouse is at fault.
const largeFile = 16 << 20

// attempt leaves the files in the record if the run dies during read, or if they are too slow.
func (r *batcher) attempt(ctx context.Context, files []*batch.File, read func() error) error {
	var ids []inbox.ID
	for _, f := range files {
		if f.NotedAs != "" && f.Refusal == nil {
			ids = append(ids, f.NotedAs)
		}
	}
	r.state.Begin(ids)
	err := r.record.Save(ctx)
	if err == nil {
		err = read()
	}
	if errors.Is(err, fetch.ErrTooSlow) {
		return err
	}
	r.state.End(r.inbox)
	for _, f := range files {
		if err == nil && f.Refusal == nil && f.Status != batch.Pending {
			r.state.Acquit(f.NotedAs)
		}
	}
	return err
}

// trySuspects reads each suspect alone and throws the rows away. Those that pass can then
// share a batch again, where a batch for each would keep the warehouse running for hours.
func (r *batcher) trySuspects(ctx context.Context, files []*batch.File) error {
	for _, f := range files {
		route := r.routes.of(f)
		if len(files) == 1 || route.inSnowflake || r.state.Verdict(f.NotedAs) != inbox.Suspect || !r.hasTime(ctx) {
			continue
		}
		if err := r.read(ctx, route, &batch.Batch{Files: []*batch.File{f}}, nowhere()); err != nil {
			return err
		}
	}
	return nil
}

// nowhere is the sink for rows that are not to be kept.
func nowhere() flatten.Sink {
	return &flatten.Parts{Put: func(context.Context, string, []byte) error { return nil }}
}

// noteTimeout makes the next batches smaller if Snowflake ran out of time.
// If Snowflake was reading the files, and just one is large, that one is blamed.
func (r *batcher) noteTimeout(ctx context.Context, files []*batch.File, err error) {
	_, inSnowflake := errors.AsType[*snowflake.Error](err)
	timedOut := snowflake.Is(err, snowflake.CodeTimeout) || inSnowflake && errors.Is(ctx.Err(), context.DeadlineExceeded)
	if !timedOut {
		return
	}
	r.state.Halvings++
	large := slices.DeleteFunc(slices.Clone(files), func(f *batch.File) bool { return f.Size < largeFile || f.Refusal != nil })
	if len(large) == 1 && large[0].NotedAs != "" && r.routes.of(large[0]).inSnowflake {
		r.state.Blame(large[0].NotedAs)
	}
}
