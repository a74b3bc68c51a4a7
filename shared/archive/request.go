package archive

import (
	"slices"
	"time"

	"firn/shared/evidence"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// Request is a run that a person asks for.
type Request struct {
	// Views names the views to work on. None means all that are configured.
	Views []sqltext.Ident `json:"views,omitempty"`
	// ConfirmKeep accepts a keep that is shorter than the one in force.
	ConfirmKeep bool `json:"confirm_keep,omitempty"`
	// ConfirmEmpty accepts that a state view really has no rows left.
	ConfirmEmpty bool `json:"confirm_empty,omitempty"`
	// Repair makes Verify restore what differs from the evidence, and merge what it finds missing.
	Repair bool `json:"repair,omitempty"`
	// Resume, ResumePart and ResumeEvidence tell Verify where to go on, from the fields of those names in unfinished outcomes.
	Resume         map[string]time.Time    `json:"resume,omitempty"`
	ResumePart     map[string]int          `json:"resume_part,omitempty"`
	ResumeEvidence map[string]chain.Period `json:"resume_evidence,omitempty"`
}

// Result is what a run did.
type Result struct {
	// Views has an outcome for each view that was worked on.
	Views []Outcome `json:"views"`
	// Notices tell of what concerns no one view.
	Notices []string `json:"notices,omitempty"`
	// Evidence is the state of the evidence afterwards.
	Evidence evidence.Report `json:"evidence,omitzero"`
}

// For returns the request that goes on with what a result left unfinished. It names no view if there is nothing left.
func (r Request) For(result Result) Request {
	r.Views = nil
	r.Resume = map[string]time.Time{}
	r.ResumePart = map[string]int{}
	r.ResumeEvidence = map[string]chain.Period{}
	for _, o := range result.Views {
		if o.Status == Unfinished {
			r.Views = append(r.Views, o.View)
			r.Resume[o.View.Display()] = o.Resume
			r.ResumePart[o.View.Display()] = o.ResumePart
			r.ResumeEvidence[o.View.Display()] = o.ResumeEvidence
		}
	}
	return r
}

// Join adds the result of the invocation that went on from this one, and reports whether that got any further.
func (r *Result) Join(next Result, repaired bool) (moved bool) {
	r.Notices = slices.Compact(append(r.Notices, next.Notices...))
	r.Evidence = next.Evidence
	for _, o := range next.Views {
		i := slices.IndexFunc(r.Views, func(earlier Outcome) bool { return earlier.View == o.View })
		if i < 0 {
			r.Views = append(r.Views, o)
			continue
		}
		last := r.Views[i]
		stayed := o.ResumePart == last.ResumePart && o.Resume.Equal(last.Resume) && o.ResumeEvidence == last.ResumeEvidence
		moved = moved || o.Status != Unfinished || o.Batch != last.Batch || !stayed
		r.Views[i] = o.After(last, repaired)
	}
	return moved
}
