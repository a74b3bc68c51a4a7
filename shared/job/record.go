package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"firn/shared/store"
)

const (
	// RecordPrefix is the folder of run records, one for each task.
	RecordPrefix  = "runs/"
	recordVersion = 1

	longestBackoff = time.Hour
)

// Record is what a task remembers between runs, in S3. It lets a tick know that
// there is nothing to do, and `firn status` answer, without Snowflake. What it
// says of progress is only a hint: Snowflake holds the truth.
type Record[S any] struct {
	Version int    `json:"version"`
	Task    string `json:"task"`

	// Started and Finished are the last run's. Started is later while one is
	// under way, and after one was killed.
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	// Succeeded is when the last run without an error ended.
	Succeeded time.Time `json:"succeeded,omitzero"`
	// Next is when the task is next due, if ever.
	Next time.Time `json:"next,omitzero"`
	// Owed is since when a successful run has been due.
	Owed time.Time `json:"owed,omitzero"`
	// Failures counts the runs since the last success, and Error is the last one's.
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`

	// Problems holds the alerts that stand or are yet to be sent, by key.
	Problems map[string]*Problem `json:"problems,omitempty"`
	// SendFailures counts the tries in a row at which no route took them.
	SendFailures int `json:"send_failures,omitempty"`
	// State is the job's own. Its fields may be added to and never change meaning.
	State S `json:"state"`

	mu    sync.Mutex
	store *store.Store
	etag  string
	now   func() time.Time
}

// ReadRecord reads a task's record. A task that never ran has an empty one. With
// json.RawMessage as S it reads any job's.
func ReadRecord[S any](ctx context.Context, from *store.Store, task string) (*Record[S], error) {
	record := &Record[S]{Version: recordVersion, Task: task, store: from}
	etag, err := from.Read(ctx, record.key(), record)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if record.Version > recordVersion {
		return nil, fmt.Errorf("the record of %s has version %d, from a later release: upgrade firn", task, record.Version)
	}
	record.etag = etag
	return record, nil
}

// Save stores the record now, for what must outlast a run that is killed. It
// fails with store.ErrChanged if the lease has passed to another run.
func (r *Record[S]) Save(ctx context.Context) error {
	if r.store == nil {
		return nil // it is a trial's
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	etag, err := r.store.Swap(ctx, r.key(), r, r.etag)
	if err == nil {
		r.etag = etag
	}
	return err
}

func (r *Record[S]) key() string { return RecordPrefix + r.Task + ".json" }

// RetryAt returns when a failed task may run again. The wait doubles from one
// tick to an hour, since each try can wake the warehouse. It is half a tick
// short, so that a tick which comes a little early is not missed.
func (r *Record[S]) RetryAt() time.Time {
	if r.Failures == 0 {
		return time.Time{}
	}
	return r.Started.Add(min(Tick<<min(r.Failures-1, 10), longestBackoff) - Tick/2)
}
