package load

import (
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// State is what a load keeps in its run record.
type State struct {
	// Committed is when the last batch was.
	Committed time.Time `json:"committed,omitzero"`
	// Behind is set while files that were due are still pending. They do not wait for `every` again.
	Behind bool `json:"behind,omitempty"`
	// LastFile is when the newest file was announced; before the first, when the load first ran.
	LastFile time.Time `json:"last_file,omitzero"`

	// Unreadable is since when some file has failed to be read.
	Unreadable time.Time `json:"unreadable,omitzero"`

	// Attempt names the files being decoded. A run that finds it set knows that they died with the last one.
	Attempt   []fileID `json:"attempt,omitempty"`
	AttemptID string   `json:"attempt_id,omitempty"`
	// Deaths counts such attempts, by file.
	Deaths map[fileID]int `json:"deaths,omitempty"`
	// Halvings says how often the size of a batch has been halved, since the load last caught up.
	Halvings int `json:"halvings,omitempty"`

	// Tables lists those that the load's template has made.
	Tables []sqltext.Name `json:"tables,omitempty"`
	// Filled lists the tables that have had rows, so that one which is dropped is missed.
	Filled []sqltext.Name `json:"filled,omitempty"`
	// Unmapped lists, by table, the columns whose misfit values people have heard of.
	Unmapped map[sqltext.Name][]string `json:"unmapped,omitempty"`

	// Quarantined is about how many rows the load has in quarantine.
	Quarantined int64 `json:"quarantined,omitempty"`
	// QuarantineDays holds the end of each UTC day of which something may still be in quarantine.
	QuarantineDays []time.Time `json:"quarantine_days,omitempty"`
	// Refused identifies, by key and ETag, the latest files to be quarantined whole.
	Refused []fileID `json:"refused,omitempty"`
	// Untold counts what was quarantined since people were last Told, and Example is the first of it.
	Untold  int64     `json:"untold,omitempty"`
	Example string    `json:"example,omitempty"`
	Told    time.Time `json:"told,omitzero"`

	// Forgot is when old messages last left the ledger.
	Forgot time.Time `json:"forgot,omitzero"`

	Sweep sweepState `json:"sweep,omitzero"`
}

// next is the earliest time at which the load has anything to do.
func (l *loader) next(record *job.Record[State]) time.Time {
	state := &record.State
	times := []time.Time{l.loadDue(state), l.sweepDue(state), l.tellDue(state), l.lastExpiryDue(state)}
	if problem := record.Problems[quietKey]; problem == nil || !problem.Standing() {
		times = append(times, l.quietDue(state))
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// reached reports whether something that is due at that time is due now. Zero means never.
func (l *loader) reached(due time.Time) bool { return !due.IsZero() && !due.After(l.run.Now()) }

func (l *loader) loadDue(state *State) time.Time {
	if l.waiting.IsZero() || state.Behind {
		return l.waiting
	}
	return later(l.waiting, state.Committed.Add(l.Every.Duration))
}

func (l *loader) sweepDue(state *State) time.Time {
	if sweep := state.Sweep; sweep.Scope == l.sweepScope() && sweep.Started.IsZero() {
		return l.Sweep.Next(sweep.Covered)
	}
	return l.run.Now()
}

func (l *loader) quietDue(state *State) time.Time {
	if l.ExpectEvery.Duration == 0 || !l.waiting.IsZero() || state.LastFile.IsZero() {
		return time.Time{}
	}
	return state.LastFile.Add(l.ExpectEvery.Duration)
}

// tellDue spaces out the news of bad records, or a careless producer would cause an alert with every batch.
func (l *loader) tellDue(state *State) time.Time {
	if state.Untold == 0 {
		return time.Time{}
	}
	return state.Told.Add(config.Day)
}

// lastExpiryDue is when expiry stops waiting for a batch to wake the warehouse for it.
func (l *loader) lastExpiryDue(state *State) time.Time {
	if len(state.QuarantineDays) == 0 {
		return time.Time{}
	}
	return state.QuarantineDays[0].Add(l.KeepQuarantine.Duration + time.Hour)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// remember adds an item to a list that lacks it, and reports whether it did.
func remember[T comparable](list *[]T, item T) bool {
	if slices.Contains(*list, item) {
		return false
	}
	*list = append(*list, item)
	return true
}
