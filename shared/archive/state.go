package archive

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// State is the archiver's part of its run record. It decides what is due and
// feeds `firn status`; what has been archived is known only to the ledger.
type State struct {
	Views sqltext.ByIdent[ViewState] `json:"views,omitempty"`
	// Reported lists the views outside the catalogue that people have been told of.
	Reported []sqltext.Ident `json:"reported,omitempty"`
	Evidence EvidenceState   `json:"evidence,omitzero"`
}

// ViewState is the latest news of one view.
type ViewState struct {
	Status Status `json:"status"`
	// Optional marks a skipped view that an account need not have.
	Optional bool `json:"optional,omitempty"`
	// Tried is when a run last left nothing to do before the next scheduled one.
	Tried time.Time `json:"tried,omitzero"`
	// CaughtUp is when the view was last read up to the present.
	CaughtUp time.Time `json:"caught_up,omitzero"`
	// Began is when firn first worked on it.
	Began time.Time `json:"began,omitzero"`
	// Through is the time up to which it has been read, which trails in a backfill.
	Through time.Time    `json:"through,omitzero"`
	Gaps    []ledger.Gap `json:"gaps,omitempty"`
	// Idle is set while the view has no rows to give, and so may be read less often.
	Idle bool `json:"idle,omitempty"`
	// Warned is set while a warning that was sent once still holds.
	Warned bool `json:"warned,omitempty"`
	// Settings is a digest of the settings that decided what was kept.
	Settings uint32 `json:"settings,omitempty"`
	Pace
}

func settingsDigest(view config.View) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendln(nil, view.From, view.Table, view.Keep, view.Exclude))
}

// Due returns when the view is next to be read. That is at once if its settings have changed,
// since they may want rows that are about to expire, or if the clock was ahead at its last run.
func (s ViewState) Due(view config.View, now time.Time) time.Time {
	changed := s.Settings != 0 && s.Settings != settingsDigest(view)
	if s.Tried.IsZero() || changed || s.Tried.After(now.Add(config.Day)) {
		return now
	}
	return view.NextRun(s.Tried, s.Idle)
}

// Next returns when the first view is due, or now if work on the evidence is unfinished.
func (s State) Next(env *config.Env, now time.Time) (first time.Time) {
	if s.Evidence.Unfinished && env.Seals() {
		return now
	}
	for _, view := range env.Archive.Views {
		first = config.Earlier(first, s.Views[view.Name].Due(view, now))
	}
	return first
}

// Lag is how long ago the view was read up to a time. It leaves out what the view was meant to
// wait beyond the archive's next run, so that a view which is read weekly is not always the latest.
func (s ViewState) Lag(env *config.Env, view config.View, reached, now time.Time) time.Duration {
	planned := view.NextRun(reached, s.Idle).Sub(env.Archive.Schedule.Next(reached))
	return now.Sub(reached) - max(0, planned)
}

// lag is that of the view that is furthest behind. One that was never caught up counts from when it was begun.
func (s State) lag(run *job.Run) (longest time.Duration) {
	for _, view := range run.Env.Archive.Views {
		if state := s.Views[view.Name]; !state.Began.IsZero() && state.Status != Skipped {
			longest = max(longest, state.Lag(run.Env, view, config.Later(state.Began, state.CaughtUp), run.Now()))
		}
	}
	return longest
}

// settle notes the outcomes in the record, and raises their alerts. It returns the
// failures that may pass, so that those views are retried soon; a lasting one
// waits for the schedule, since each try wakes the warehouse.
func settle(run *job.Run, record *job.Record[State], outcomes []Outcome) error {
	const mostTold = 3
	forgetRemovedViews(run.Env, record)
	var failures []error
	var warnings []Outcome
	for _, o := range outcomes {
		state := record.State.Views[o.View]
		run.Log.Info("view done", "outcome", o)
		run.Count("RowsArchived", float64(o.Added))
		announce(record, o, state)
		state.Gaps = o.Gaps
		state.Pace = o.pace
		if o.Status != Verified && o.Status != Differs {
			if o.warn && !state.Warned && state.Status != Unavailable {
				warnings = append(warnings, o)
			}
			view, _ := run.Env.Archive.View(o.View)
			state.note(view, o, record.Started)
			if !state.Tried.IsZero() {
				raise(record, o)
			}
		}
		if passing(o.err) {
			failures = append(failures, fmt.Errorf("%s: %w", o.View.Display(), o.err))
		}
		record.State.Views[o.View] = state
	}
	warnOnce(record, warnings)
	return errors.Join(failures[:min(len(failures), mostTold)]...)
}

func forgetRemovedViews(env *config.Env, record *job.Record[State]) {
	configured := func(name sqltext.Ident) bool {
		_, found := env.Archive.View(name)
		return found
	}
	if record.State.Views == nil {
		record.State.Views = map[sqltext.Ident]ViewState{}
	}
	maps.DeleteFunc(record.State.Views, func(name sqltext.Ident, _ ViewState) bool { return !configured(name) })
	record.Forget(problemPrefix, func(key string) bool { return configured(sqltext.Ident(key[len(problemPrefix):])) })
}

// note takes in the outcome of a run that started at a time.
func (s *ViewState) note(view config.View, o Outcome, started time.Time) {
	s.Status = o.Status
	s.Optional = o.Optional
	s.Through = o.Through
	s.Began = config.Earlier(cmp.Or(s.Began, started), started)
	s.Settings = settingsDigest(view)
	if o.caughtUp {
		s.CaughtUp = started
	}
	if o.Status == Unfinished || passing(o.err) {
		s.Tried = time.Time{}
		return
	}
	s.Tried = started
	s.Warned = o.warn
	s.Idle = o.Status == Unavailable || view.Weekly && o.Rows == 0 && o.Status != Failed
}
