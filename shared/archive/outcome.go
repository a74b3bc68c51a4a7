package archive

import (
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// Status says how the work on one view ended.
type Status string

// The statuses.
const (
	// Archived means that the view is caught up.
	Archived Status = "archived"
	// Verified means that the archive has all that the source holds, once.
	Verified Status = "verified"
	// Differs means that rows are missing, outdated or doubled, or not as they were sealed; see Days and Tampered.
	Differs Status = "differs"
	// Unfinished means that time ran out. The next run goes on from there.
	Unfinished Status = "unfinished"
	// Unconfirmed means archived, under a longer keep than the settings ask for.
	Unconfirmed Status = "unconfirmed"
	// Empty means that a state view lost all its rows at once. Nothing was closed.
	Empty Status = "empty"
	// Unavailable means that the view can be read, but the account does not fill it.
	Unavailable Status = "unavailable"
	// Skipped means that the account or the role lacks the view.
	Skipped Status = "skipped"
	// Failed means that an error stopped the view.
	Failed Status = "failed"
)

// Outcome is what a run did with one view.
type Outcome struct {
	View   sqltext.Ident   `json:"view"`
	Table  sqltext.Name    `json:"table"`
	Kind   config.ViewKind `json:"kind"`
	Status Status          `json:"status"`
	// Optional marks a skipped view that an account need not have.
	Optional bool `json:"optional,omitempty"`
	// Reason explains a status that needs a person, and Action says what to do.
	Reason string `json:"reason,omitempty"`
	Action string `json:"action,omitempty"`
	// SQL holds statements for an administrator to run.
	SQL []string `json:"sql,omitempty"`
	// Notes tell of drift, adoption and the like.
	Notes []string `json:"notes,omitempty"`

	ledger.Counts
	// Rows is how many the table holds.
	Rows int64 `json:"rows"`
	// Lost counts the rows that something else has deleted from the table since the last run.
	Lost int64 `json:"lost,omitempty"`
	// Through is the time up to which the view has been read.
	Through time.Time `json:"through,omitzero"`
	// Gaps lists all of the view's gaps, old and new.
	Gaps []ledger.Gap `json:"gaps,omitempty"`

	// Days lists the days on which Verify found a difference.
	Days []Day `json:"days,omitempty"`
	// Tampered lists how Verify found the table to differ from its evidence. A repair has undone that.
	Tampered []chain.Difference `json:"tampered,omitempty"`
	// Resume is how far unfinished work came, ResumePart the same for a state view, and ResumeEvidence
	// for the comparison with the evidence. Verify needs them to go on.
	Resume         time.Time    `json:"resume,omitzero"`
	ResumePart     int          `json:"resume_part,omitempty"`
	ResumeEvidence chain.Period `json:"resume_evidence,omitempty"`
	// Batch is the table's latest.
	Batch int64 `json:"batch,omitempty"`

	err      error
	pace     Pace
	caughtUp bool
	adopted  bool
	// unprotected is set if the lost rows have no evidence.
	unprotected bool
	// warn asks for Reason to be sent once, as a warning.
	warn bool
	// held counts the source's rows that the run saw.
	held int64
}

// Day is how the archive differs from the source on one UTC day.
type Day struct {
	// Day is empty for a state view, and for rows that have no time.
	Day     string `json:"day"`
	Missing int64  `json:"missing"`
	// Outdated counts archived rows that the source has since changed.
	Outdated int64 `json:"outdated"`
	// Doubled counts copies beyond the first.
	Doubled int64 `json:"doubled"`
	// Inherited counts copies that an adopted table came with. They are tolerated.
	Inherited int64 `json:"inherited"`
}

// After joins an outcome to the unfinished one that it went on from.
func (o Outcome) After(earlier Outcome, repaired bool) Outcome {
	o.Add(earlier.Counts)
	o.Lost += earlier.Lost
	o.Days, o.Notes, o.SQL = addDays(earlier.Days, o.Days), append(earlier.Notes, o.Notes...), append(earlier.SQL, o.SQL...)
	o.Tampered = append(earlier.Tampered, o.Tampered...)
	if o.Status == Verified && o.differs(repaired) {
		o.Status = Differs
	}
	return o
}

// differs reports whether Verify has found something wrong that a repair has not mended.
func (o Outcome) differs(repaired bool) bool {
	return differ(o.Days, repaired) || len(o.Tampered) > 0 && !repaired
}

// Incomplete reports whether work that was asked for could not be done.
func (o Outcome) Incomplete() bool {
	return o.Status == Failed || o.Status == Unfinished || o.Status == Skipped && !o.Optional
}

// Found reports whether the work was done, and found something for a person to see to.
func (o Outcome) Found() bool {
	return o.Status == Differs || o.Status == Empty || o.Status == Unconfirmed
}

// ByRemedy groups the skipped views that the same grants would mend. Every other outcome is a group of its own.
func ByRemedy(outcomes []Outcome) (groups [][]Outcome) {
	for _, o := range outcomes {
		i := slices.IndexFunc(groups, func(group []Outcome) bool {
			return o.Status == Skipped && group[0].Status == Skipped && o.SQL != nil && slices.Equal(group[0].SQL, o.SQL)
		})
		if i < 0 {
			groups = append(groups, []Outcome{o})
		} else {
			groups[i] = append(groups[i], o)
		}
	}
	return groups
}

// SharedReason is the reason of a group of several.
func SharedReason(group []Outcome) string {
	names := sqltext.List(group, func(o Outcome) string { return o.View.Display() })
	return "these views do not exist, or the archiver's role may not read them: " + names
}
