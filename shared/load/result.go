package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/table"
	"firn/shared/sqltext"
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
	// Records counts the good records read, and Duplicates those of them that an append left out for their key.
	Records    int64 `json:"records"`
	Duplicates int64 `json:"duplicates"`
	// Quarantined counts bad records, and files set aside whole.
	Quarantined int64 `json:"quarantined"`
	// Unmapped counts the values that went to _UNMAPPED_DATA.
	Unmapped int64 `json:"unmapped"`
	// Removed counts the rows that a reload or a retraction took out, and Discarded those that a retraction took out of quarantine.
	Removed   int64 `json:"removed,omitempty"`
	Discarded int64 `json:"discarded,omitempty"`
	// Kept counts the files that it could not read again.
	Kept int64 `json:"kept,omitempty"`

	// Files lists the first thousand files, and up to a thousand more that had trouble.
	Files  []FileResult  `json:"files"`
	Tables []TableResult `json:"tables"`
	// Unfinished means that the time ran out with work left.
	Unfinished bool `json:"unfinished"`
	// Resume is where an unfinished reload or retraction goes on.
	Resume Place `json:"resume,omitzero"`
	// Woke means that the load used the wake-up that all loads share.
	Woke bool `json:"-"`
}

// FileResult is what became of one file.
type FileResult struct {
	File        string       `json:"file"`
	Status      batch.Status `json:"status"`
	Records     int64        `json:"records"`
	Quarantined int64        `json:"quarantined"`
	Unmapped    int64        `json:"unmapped"`
	Removed     int64        `json:"removed,omitempty"`
	// Reason says what was wrong with the file, or with its first bad record.
	Reason string   `json:"reason,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// TableResult is what one table gained.
type TableResult struct {
	Table sqltext.Name `json:"table"`
	Rows  int64        `json:"rows"`
	// Updated and Deleted count the rows that a merge changed and removed, or that a snapshot took the place of.
	Updated    int64    `json:"updated,omitempty"`
	Deleted    int64    `json:"deleted,omitempty"`
	NewColumns []string `json:"new_columns,omitempty"`
	// NewTypes gives their types, in a dry run.
	NewTypes map[string]sqltext.Type `json:"new_types,omitempty"`
	// Widened gives the new type of each column that was widened.
	Widened map[string]sqltext.Type `json:"widened,omitempty"`
	// Unmapped names the columns that some values did not fit.
	Unmapped []string `json:"unmapped,omitempty"`
}

// maxListed keeps a result far below Lambda's limit on a reply.
const maxListed = 1000

const staysOut = "it was retracted, and stays out unless `firn reload` names it"

func newResult(load *config.Load) Result {
	return Result{Load: load.Name, Files: []FileResult{}, Tables: []TableResult{}}
}

func resultOf(f *batch.File) FileResult {
	r := FileResult{File: f.Key, Status: f.Status}
	switch f.Status {
	case batch.Loaded:
		r.Records, r.Quarantined, r.Unmapped = f.Outcome.Rows, f.Outcome.Bad, f.Outcome.Unmapped
		r.Reason, r.Notes = f.Outcome.FirstBad, f.Outcome.Notes
		if f.Erased > 0 {
			r.Notes = append(slices.Clone(r.Notes), fmt.Sprintf("records that were erased, and stay out: %d", f.Erased))
		}
		if f.Reload != nil {
			r.Removed = f.Reload.Rows
		}
	case batch.Quarantined:
		refusal, _ := errors.AsType[*decode.Error](f.Outcome.Err)
		r.Quarantined = 1
		r.Reason = refusal.Reason
		if refusal.Line > 0 {
			r.Reason = refusal.Error()
		}
	case batch.Pending, batch.Kept:
		r.Reason = f.Outcome.Err.Error()
	case batch.Superseded:
		r.Notes = []string{"a newer file has been uploaded, so this one replaces nothing"}
	case batch.Retracted:
		r.Notes = []string{staysOut}
	default:
	}
	return r
}

func (r *Result) addBatch(b *batch.Batch, write string) {
	r.Removed += b.Removed
	if b.IsHandover() {
		for _, share := range b.Shares {
			r.addShare(share)
		}
		return
	}
	for _, f := range b.Files {
		r.addFile(f)
	}
	records, _ := b.Records()
	if records == 0 {
		return
	}
	leftOut := records
	for _, share := range b.Shares {
		leftOut -= share.Inserted
		r.addShare(share)
	}
	if write != config.Merge {
		r.Duplicates += leftOut
	}
}

func (r *Result) addFile(f *batch.File) {
	added := resultOf(f)
	r.Records += added.Records
	r.Quarantined += added.Quarantined
	r.Unmapped += added.Unmapped
	if f.Status == batch.Pending {
		r.Pending++
	}
	// The replayed records of one file are reported as that file.
	i := slices.IndexFunc(r.Files, func(listed FileResult) bool {
		return f.IsRecord() && listed.File == added.File && listed.Status == added.Status
	})
	if i >= 0 {
		listed := &r.Files[i]
		listed.Records += added.Records
		listed.Quarantined += added.Quarantined
		listed.Unmapped += added.Unmapped
		listed.Reason = cmp.Or(listed.Reason, added.Reason)
		return
	}
	if f.Status == batch.Loaded {
		r.Loaded++
	}
	if f.Status == batch.Repeat {
		r.Repeats++
	}
	r.list(added)
}

func (r *Result) list(file FileResult) {
	if file.Status == batch.Kept {
		r.Kept++
	}
	if len(r.Files) < maxListed || len(r.Files) < 2*maxListed && file.Reason != "" {
		r.Files = append(r.Files, file)
	}
}

// Add takes in the result of the invocation that went on with the same work.
func (r *Result) Add(next Result) {
	r.Loaded += next.Loaded
	r.Repeats += next.Repeats
	r.Pending += next.Pending
	r.Records += next.Records
	r.Duplicates += next.Duplicates
	r.Quarantined += next.Quarantined
	r.Unmapped += next.Unmapped
	r.Removed += next.Removed
	r.Discarded += next.Discarded
	r.Kept += next.Kept
	r.Files = append(r.Files, next.Files...)
	r.Tables = append(r.Tables, next.Tables...)
	r.Unfinished = next.Unfinished
}

func (r *Result) tableResult(name sqltext.Name) *TableResult {
	i := slices.IndexFunc(r.Tables, func(t TableResult) bool { return t.Table == name })
	if i < 0 {
		i = len(r.Tables)
		r.Tables = append(r.Tables, TableResult{Table: name})
	}
	return &r.Tables[i]
}

func (r *Result) addWidened(w *table.Widening) {
	gained := r.tableResult(w.Table)
	if gained.Widened == nil {
		gained.Widened = map[string]sqltext.Type{}
	}
	gained.Widened[string(w.Column)] = w.To
}

func (r *Result) addShare(share *batch.Share) {
	gained := r.tableResult(share.Table)
	gained.Rows += share.Inserted
	gained.Updated += share.Updated
	gained.Deleted += share.Deleted
	for _, c := range share.NewColumns() {
		gained.NewColumns = append(gained.NewColumns, string(c.Name))
	}
	for _, name := range unmappedColumns(share.Unmapped) {
		remember(&gained.Unmapped, name)
	}
}

// unmappedColumns leaves out the count that flatten keeps under no name.
func unmappedColumns(counts map[string]int64) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(name string) bool { return name == "" })
}
