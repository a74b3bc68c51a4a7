package job

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
)

// Problem is an alert with its delivery. It stays in the record until it has
// been sent, so an alert that is lost is sent again.
type Problem struct {
	alert.Alert
	Since time.Time `json:"since"`
	// Sent is when people were last told. It is zero while there is news for them.
	Sent time.Time `json:"sent,omitzero"`
	// Once marks an event, which has no reminder and no recovery.
	Once bool `json:"once,omitempty"`
}

// Standing reports whether the problem still holds.
func (p *Problem) Standing() bool { return !p.Resolved && !p.Once }

// Raise notes that something is wrong. People are told when it starts, gets
// more severe or gets another owner, and reminded while it lasts, however often it is raised.
func (r *Record[S]) Raise(key string, a alert.Alert) {
	r.mu.Lock()
	defer r.mu.Unlock()
	problem := &Problem{Alert: a, Since: r.now()}
	if old := r.Problems[key]; old != nil && old.Standing() {
		problem.Since = old.Since
		if old.Owner == a.Owner && (old.Severity == a.Severity || a.Severity == alert.Warn) {
			problem.Sent = old.Sent
		}
	}
	r.set(key, problem)
}

// Repeat tells people of a standing problem again, because what it covers has changed.
func (r *Record[S]) Repeat(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if problem := r.Problems[key]; problem != nil {
		problem.Sent = time.Time{}
	}
}

// Notify tells people of an event, once.
func (r *Record[S]) Notify(key string, a alert.Alert) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.set(key, &Problem{Alert: a, Since: r.now(), Once: true})
}

// Resolve notes that what Raise reported is over, and tells people so. It does
// nothing where nothing stands.
func (r *Record[S]) Resolve(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if problem := r.Problems[key]; problem != nil && problem.Standing() {
		problem.Resolved, problem.Action, problem.Sent = true, "", time.Time{}
	}
}

// Forget drops, without a word, the standing problems under a prefix that keep
// does not want: those of a rule or view that is no longer configured.
func (r *Record[S]) Forget(prefix string, keep func(key string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.Problems, func(key string, problem *Problem) bool {
		return strings.HasPrefix(key, prefix) && problem.Standing() && !keep(key)
	})
}

func (r *Record[S]) set(key string, problem *Problem) {
	if r.Problems == nil {
		r.Problems = map[string]*Problem{}
	}
	r.Problems[key] = problem
}

// unsent returns the keys of the problems that people should hear of now.
func (t Task[S]) unsent(run *Run, record *Record[S]) []string {
	now, remind := run.Now(), run.Env.Alerts.Remind.Duration
	return slices.DeleteFunc(slices.Sorted(maps.Keys(record.Problems)), func(key string) bool {
		sent := record.Problems[key].Sent
		due := sent.IsZero() || remind > 0 && now.Sub(sent) >= remind
		return !due || t.Quiet != nil && t.Quiet(key, now)
	})
}

// deliver sends what is unsent, and reports whether that changed the record.
func (t Task[S]) deliver(ctx context.Context, run *Run, record *Record[S]) bool {
	keys := t.unsent(run, record)
	if len(keys) == 0 {
		return false
	}
	alerts := make([]alert.Alert, len(keys))
	for i, key := range keys {
		alerts[i] = record.Problems[key].Alert
	}
	if err := run.alerts.Send(ctx, alerts); err != nil {
		run.Log.ErrorContext(ctx, "alerts not sent; the next tick tries again", "task", t.Name, "error", err)
		record.SendFailures++
		return true
	}
	record.SendFailures = 0
	for _, key := range keys {
		if record.Problems[key].Sent = run.Now(); !record.Problems[key].Standing() {
			delete(record.Problems, key)
		}
	}
	return true
}
