package job

import "sync"

// Metrics that the stack's alarms watch.
const (
	// MetricOverdue is how many seconds the latest task is past the time by which it should have succeeded.
	// Every tick reports it, so that its absence means that the function is not running at all.
	MetricOverdue = "OverdueSeconds"
	// MetricFailures is the most times in a row that any task has failed to work, or to send its alerts.
	// Every tick reports it, so that the alarm also stands while the task waits to try again.
	MetricFailures = "Failures"
	// MetricArchiveLag is how many seconds ago the least recently archived view was read.
	MetricArchiveLag = "ArchiveLagSeconds"
	// MetricPendingAge is how many seconds the oldest pending file has waited.
	MetricPendingAge = "PendingAgeSeconds"
	// MetricPaused is how many seconds a function has been paused.
	MetricPaused = "PausedSeconds"
)

const (
	// Grace is how long a task may be due before it counts as late: long enough
	// for a run that takes all of its time, and the tick that starts it.
	Grace = Timeout + Tick
	// Patience is how many times in a row a task may fail for a passing cause before people are told.
	Patience = 3
)

type metrics struct {
	sync.Mutex
	values map[string]float64
}

func newMetrics() *metrics {
	return &metrics{values: map[string]float64{MetricOverdue: 0, MetricFailures: 0}}
}

// withholdAllClear drops the figures that would clear an alarm. Only a tick that looked at every task may do that.
func (m *metrics) withholdAllClear() {
	if m.values[MetricOverdue] <= Grace.Seconds() {
		delete(m.values, MetricOverdue)
	}
	if m.values[MetricFailures] < Patience {
		delete(m.values, MetricFailures)
	}
}

// Count adds to a metric of this invocation.
func (r *Run) Count(name string, amount float64) {
	r.metrics.Lock()
	defer r.metrics.Unlock()
	r.metrics.values[name] += amount
}

// Peak raises a metric of this invocation to the value, if it is lower.
func (r *Run) Peak(name string, value float64) {
	r.metrics.Lock()
	defer r.metrics.Unlock()
	r.metrics.values[name] = max(r.metrics.values[name], value)
}

// reportOverdue covers a task that keeps failing, and one that cannot even start.
func (t Task[S]) reportOverdue(run *Run, record *Record[S]) {
	since := record.Owed
	if since.IsZero() && !record.Next.IsZero() && !t.Next(record).IsZero() && !t.Next(record).After(run.Now()) {
		since = record.Next
	}
	if !since.IsZero() {
		run.Peak(MetricOverdue, run.Now().Sub(since).Seconds())
	}
}

// reportFailures reads the counts from the record, since a run that was killed could report nothing.
func (t Task[S]) reportFailures(run *Run, record *Record[S]) {
	failures := record.Failures
	if record.Started.After(record.Finished) && run.Now().Sub(record.Started) < Timeout {
		failures-- // the record counts a run from its start, but this one may yet succeed
	}
	run.Peak(MetricFailures, float64(failures))
	if len(t.unsent(run, record)) > 0 {
		run.Peak(MetricFailures, float64(record.SendFailures))
	}
}
