package load

import (
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// State is what a load keeps in its run record.
type State struct {
	// Folder is the URL of the load's files, by which the load is known again under another name.
	Folder string `json:"folder,omitempty"`
	// Committed is when the last batch was.
	Committed time.Time `json:"committed,omitzero"`
	// Behind is set while files that were due are still pending. They do not wait for the next period.
	Behind bool `json:"behind,omitempty"`
	// LastFile is when the newest file was announced; before the first, when the load first ran.
	LastFile time.Time `json:"last_file,omitzero"`

	// Unreadable is since when some file has failed to be read.
	Unreadable time.Time `json:"unreadable,omitzero"`

	inbox.Attempts

	// Tables lists those that the load's template has made.
	Tables []sqltext.Name `json:"tables,omitempty"`
	// Rows has a count for each table that has rows, so that one which is emptied is noticed. They were last Counted then.
	Rows    map[sqltext.Name]RowCount `json:"rows,omitempty"`
	Counted time.Time                 `json:"counted,omitzero"`
	// Filled is what the first release kept in place of Rows.
	Filled []sqltext.Name `json:"filled,omitempty"`
	// Unmapped lists, by table, the columns whose misfit values people have heard of.
	Unmapped map[sqltext.Name][]string `json:"unmapped,omitempty"`
	// Strays lists the columns whose misfit values are a standing problem, and Widenings those whose type is changing.
	Strays    []Stray           `json:"strays,omitempty"`
	Widenings []*table.Widening `json:"widenings,omitempty"`

	// Quarantined is about how many rows the load has in quarantine.
	Quarantined int64 `json:"quarantined,omitempty"`
	// QuarantineDays holds the end of each UTC day of which something may still be in quarantine.
	QuarantineDays []time.Time `json:"quarantine_days,omitempty"`
	// Refused identifies, by key and ETag, the latest files to be quarantined whole.
	Refused []inbox.ID `json:"refused,omitempty"`
	// Untold counts what was quarantined since people were last Told, and Example is the first of it.
	Untold  int64     `json:"untold,omitempty"`
	Example string    `json:"example,omitempty"`
	Told    time.Time `json:"told,omitzero"`

	// Erased is set once records may have been erased. Until then only a correction asks Snowflake for them.
	Erased bool `json:"erased,omitempty"`

	// Forgot is when old messages last left the ledger.
	Forgot time.Time `json:"forgot,omitzero"`
}

// Bounds on the lists in a run record.
const (
	maxRefused        = 1000
	maxQuarantineDays = 400
)

// expect notes what a batch may leave in Snowflake. It comes before the commit, as the run may end there.
func (s *State) expect(load *config.Load, b *batch.Batch) {
	if load.Table.Template != "" {
		for _, share := range b.Shares {
			remember(&s.Tables, share.Table)
		}
	}
	for _, f := range b.Having(batch.Quarantined) {
		remember(&s.Refused, f.ContentID())
	}
	s.Refused = s.Refused[max(0, len(s.Refused)-maxRefused):]
	if _, bad := b.Records(); bad > 0 {
		s.noteQuarantineDay(b.At)
	}
}

// noteQuarantineDay is needed without keep_quarantine too, since that may be set later.
// A day that is dropped from a full list expires with the next one.
func (s *State) noteQuarantineDay(at time.Time) {
	end := at.UTC().Truncate(config.Day).Add(config.Day)
	i, found := slices.BinarySearchFunc(s.QuarantineDays, end, time.Time.Compare)
	if !found {
		s.QuarantineDays = slices.Insert(s.QuarantineDays, i, end)
	}
	if len(s.QuarantineDays) > maxQuarantineDays {
		s.QuarantineDays = slices.Delete(s.QuarantineDays, 1, 2)
	}
}

// inheritTables takes over what a template made under the load's former name.
func (s *State) inheritTables(old *State) {
	for _, name := range old.Tables {
		remember(&s.Tables, name)
	}
}

// inheritQuarantine goes with the rows that the load has adopted.
func (s *State) inheritQuarantine(old *State) {
	for _, id := range old.Refused {
		remember(&s.Refused, id)
	}
	for _, end := range old.QuarantineDays {
		s.noteQuarantineDay(end.Add(-config.Day))
	}
}

// release notes that rows have left quarantine.
func (s *State) release(rows int64) { s.Quarantined = max(0, s.Quarantined-rows) }

// remember adds an item to a list that lacks it, and reports whether it did.
func remember[T comparable](list *[]T, item T) bool {
	if slices.Contains(*list, item) {
		return false
	}
	*list = append(*list, item)
	return true
}
