package load

import (
	"context"
	"time"

	"firn/shared/job"
)

// budget is the time that a task was given.
type budget struct {
	now     func() time.Time
	started time.Time
	total   time.Duration
}

func newBudget(ctx context.Context, run *job.Run) budget {
	return budget{run.Now, run.Now(), job.TimeLeft(ctx)}
}

// used heeds both the deadline and firn's clock, by which the lease runs out.
func (b budget) used(ctx context.Context) time.Duration {
	return max(b.total-job.TimeLeft(ctx), b.now().Sub(b.started))
}
