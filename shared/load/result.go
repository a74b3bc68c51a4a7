package load

import (
	"errors"
	"slices"

	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// Status is what became of a file.
type Status string

// The statuses.
const (
	// StatusLoaded means that each record is in its table or in quarantine.
	StatusLoaded Status = "loaded"
	// StatusRepeat means that the same key was loaded before, with the same bytes.
	StatusRepeat Status = "already loaded"
	// StatusQuarantined means that the file was set aside whole.
	StatusQuarantined Status = "quarantined"
	// StatusPending means that the file could not be read, and will be tried again.
	StatusPending Status = "pending"
)

// Result is what one invocation did for one load.
type Result struct {
	Load string `json:"load"`
	// Found counts the files that a sweep found.
	Found int64 `json:"found"`
	// Loaded, Repeats and Pending count files by status.
	Loaded  int64 `json:"loaded"`
	Repeats int64 `json:"already_loaded"`
	Pending int64 `json:"pending"`
	// Records counts the good records read, and Duplicates those of them that were left out for their key.
	Records    int64 `json:"records"`
	Duplicates int64 `json:"duplicates"`
	// Quarantined counts bad records, and files set aside whole.
	Quarantined int64 `json:"quarantined"`
	// Unmapped counts the values that went to _UNMAPPED_DATA.
	Unmapped int64 `json:"unmapped"`

	// Files lists the first thousand files, and up to a thousand more that had trouble.
	Files  []FileResult  `json:"files"`
	Tables []TableResult `json:"tables"`
	// Unfinished means that the time ran out with work left.
	Unfinished bool `json:"unfinished"`
}

// FileResult is what became of one file.
type FileResult struct {
	File        string `json:"file"`
	Status      Status `json:"status"`
	Records     int64  `json:"records"`
	Quarantined int64  `json:"quarantined"`
	Unmapped    int64  `json:"unmapped"`
	// Reason says what was wrong with the file, or with its first bad record.
	Reason string   `json:"reason,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// TableResult is what one table gained.
type TableResult struct {
	Table      sqltext.Name `json:"table"`
	Rows       int64        `json:"rows"`
	NewColumns []string     `json:"new_columns,omitempty"`
	// Unmapped names the columns that some values did not fit.
	Unmapped []string `json:"unmapped,omitempty"`
}

// mostListed keeps a result far below Lambda's limit on a reply.
const mostListed = 1000

func (f *file) result() FileResult {
	r := FileResult{File: f.Key, Status: f.status}
	switch f.status {
	case StatusLoaded:
		r.Records, r.Quarantined, r.Unmapped = f.outcome.Rows, f.outcome.Bad, f.outcome.Unmapped
		r.Reason, r.Notes = f.outcome.FirstBad, f.outcome.Notes
	case StatusQuarantined:
		refusal, _ := errors.AsType[*decode.Error](f.outcome.Err)
		if r.Quarantined, r.Reason = 1, refusal.Reason; refusal.Line > 0 {
			r.Reason = refusal.Error()
		}
	case StatusPending:
		r.Reason = f.outcome.Err.Error()
	case StatusRepeat:
	}
	return r
}

func (r *Result) addFile(f *file) {
	added := f.result()
	r.Records, r.Quarantined, r.Unmapped = r.Records+added.Records, r.Quarantined+added.Quarantined, r.Unmapped+added.Unmapped
	if f.status == StatusPending {
		r.Pending++
	}
	// The replayed records of one file are reported as that file.
	if i := slices.IndexFunc(r.Files, func(listed FileResult) bool {
		return f.isRecord() && listed.File == added.File && listed.Status == added.Status
	}); i >= 0 {
		listed := &r.Files[i]
		listed.Records, listed.Quarantined, listed.Unmapped = listed.Records+added.Records, listed.Quarantined+added.Quarantined, listed.Unmapped+added.Unmapped
		if listed.Reason == "" {
			listed.Reason = added.Reason
		}
		return
	}
	if f.status == StatusLoaded {
		r.Loaded++
	}
	if f.status == StatusRepeat {
		r.Repeats++
	}
	if len(r.Files) < mostListed || len(r.Files) < 2*mostListed && added.Reason != "" {
		r.Files = append(r.Files, added)
	}
}

func (r *Result) table(name sqltext.Name) *TableResult {
	i := slices.IndexFunc(r.Tables, func(t TableResult) bool { return t.Table == name })
	if i < 0 {
		i, r.Tables = len(r.Tables), append(r.Tables, TableResult{Table: name})
	}
	return &r.Tables[i]
}
