package archive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// State is the archiver's part of its run record. It decides what is due and
// feeds `firn status`; what has been archived is known only to the ledger.
type State struct {
	Views map[sqltext.Ident]ViewState `json:"views,omitempty"`
}

// ViewState is the latest news of one view.
type ViewState struct {
	Status Status `json:"status"`
	// Optional marks a skipped view that only some editions have.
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
	// PaceSeconds is how much of the view's history fits in one slice.
	PaceSeconds int64 `json:"pace_seconds,omitempty"`
}

func (s State) due(run *job.Run, view config.View) time.Time {
	tried := s.Views[view.Name].Tried
	if tried.IsZero() {
		return run.Now()
	}
	return view.NextRun(tried, false)
}

func (s State) next(run *job.Run) (first time.Time) {
	for _, view := range run.Env.Archive.Views {
		if due := s.due(run, view); first.IsZero() || due.Before(first) {
			first = due
		}
	}
	return first
}

// lag is how long ago the view that is furthest behind was caught up, or, if
// it never was, begun.
func (s State) lag(run *job.Run) (longest time.Duration) {
	for _, view := range run.Env.Archive.Views {
		if state := s.Views[view.Name]; !state.Began.IsZero() && state.Status != Skipped {
			longest = max(longest, run.Now().Sub(later(state.Began, state.CaughtUp)))
		}
	}
	return longest
}

const problemPrefix = "view/"

// settle notes the outcomes in the record, and raises their alerts. It returns the
// failures that may pass, so that those views are retried soon; a lasting one
// waits for the schedule, since each try wakes the warehouse.
func settle(run *job.Run, record *job.Record[State], outcomes []Outcome) error {
	configured := func(name sqltext.Ident) bool {
		return slices.ContainsFunc(run.Env.Archive.Views, func(view config.View) bool { return view.Name == name })
	}
	if record.State.Views == nil {
		record.State.Views = map[sqltext.Ident]ViewState{}
	}
	maps.DeleteFunc(record.State.Views, func(name sqltext.Ident, _ ViewState) bool { return !configured(name) })
	record.Forget(problemPrefix, func(key string) bool { return configured(sqltext.Ident(key[len(problemPrefix):])) })

	var passing []error
	for _, o := range outcomes {
		state := record.State.Views[o.View]
		run.Log.Info("view done", "outcome", o)
		run.Count("RowsArchived", float64(o.Added))
		announce(record, o, state)
		state.Gaps, state.PaceSeconds = o.Gaps, int64(o.pace.Seconds())
		if o.Status != Verified && o.Status != Differs {
			state.Status, state.Optional, state.Through, state.Tried = o.Status, o.Optional, o.Through, record.Started
			state.Began = cmp.Or(state.Began, record.Started)
			if o.caughtUp {
				state.CaughtUp = record.Started
			}
			if retry := snowflake.Retryable(o.err) || snowflake.StopsRun(o.err); retry || o.Status == Unfinished {
				state.Tried = time.Time{}
				if retry && len(passing) < 3 {
					passing = append(passing, fmt.Errorf("%s: %w", o.View.Display(), o.err))
				}
			} else {
				raise(record, o, state)
			}
		}
		record.State.Views[o.View] = state
	}
	return errors.Join(passing...)
}

// announce tells of what is news since the view's last state.
func announce(record *job.Record[State], o Outcome, last ViewState) {
	view := o.View.Display()
	for _, gap := range o.Gaps {
		if !slices.ContainsFunc(last.Gaps, func(known ledger.Gap) bool { return known.From.Equal(gap.From) && known.To.Equal(gap.To) }) {
			record.Notify(fmt.Sprintf("gap/%s/%d", view, gap.From.Unix()), alert.Alert{
				Severity: alert.Error,
				Title:    "the archive of " + view + " has a gap",
				Detail:   gap.String(),
				Action:   "Snowflake no longer holds those rows. The gap stays on record in ARCHIVE.GAPS, for your auditors.",
			})
		}
	}
	if o.Lost > 0 {
		record.Notify(fmt.Sprintf("lost/%s/%d", view, last.Through.Unix()), alert.Alert{
			Severity: alert.Error,
			Title:    "rows were deleted from " + o.Table.Display(),
			Detail:   fmt.Sprintf("Rows gone, which firn did not delete: %d.", o.Lost),
			Action:   "firn brings back those that the source still holds. Restore older ones soon, while Time Travel has them.",
		})
	}
	if o.adopted {
		record.Notify("adopted/"+view, alert.Alert{
			Severity: alert.Warn,
			Title:    "firn has adopted " + o.Table.Display(),
			Action:   "Stop whatever filled it before:\n" + strings.Join(o.SQL, "\n"),
		})
	}
	// What an edition lacks stays lacking, so it earns no reminders.
	if (o.Status == Unavailable || o.Optional) && o.Status != last.Status {
		record.Notify("edition/"+view, o.alert(alert.Warn))
	}
}

func raise(record *job.Record[State], o Outcome, state ViewState) {
	key := problemPrefix + string(o.View)
	switch {
	case !o.Incomplete() && !o.Found():
		record.Resolve(key)
	case o.Status == Unconfirmed || o.Status == Skipped && state.Through.IsZero():
		record.Raise(key, o.alert(alert.Warn))
	default:
		record.Raise(key, o.alert(alert.Error))
	}
}

func (o Outcome) alert(severity alert.Severity) alert.Alert {
	action := cmp.Or(o.Action, "Run `firn doctor`, then `firn archive "+o.View.Display()+"`. Until then firn tries again on schedule.")
	return alert.Alert{
		Severity: severity,
		Title:    fmt.Sprintf("archive of %s: %s", o.View.Display(), o.Status),
		Detail:   o.Reason,
		Action:   strings.Join(append([]string{action}, o.SQL...), "\n"),
	}
}
