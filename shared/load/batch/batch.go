// Package batch holds the values that pass from the inbox through a reader to
// the tables. It does no I/O.
package batch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// Batch is the files that commit together.
type Batch struct {
	ID    string
	At    time.Time
	Files []*File
	// ByUpload is that of the load. See [config.Load.ByUpload].
	ByUpload bool
	// Correction is set in a reload or a retraction.
	Correction *Correction
	// MayBeErased has the commit look for records that have been erased, and keep them out.
	MayBeErased bool

	// A reader sets the next three. Shares holds what each table is to get.
	Shares []*Share
	// StagedRows counts the rows in the batch's sink, and no row there has more than StagedWidth fields.
	StagedRows  int64
	StagedWidth int

	// MisfitKeys names the columns for which the reader refused a record or a file, as its key did not fit.
	MisfitKeys []ColumnName
	// MisfitOrders does the same for order_by, and says what the values were like.
	MisfitOrders map[ColumnName]column.Profile
	// BadRecords is a query for the bad records that are not in the sink. It gives FILE_INDEX, FILE, LINE, REASON and RAW.
	BadRecords string

	// Released counts the rows that the commit took out of quarantine, and Removed those that a correction took out of tables.
	Released, Removed int64
	// Replaced is set if the commit put a snapshot in place of all the table's rows.
	Replaced bool
}

// ColumnName is a column of one table.
type ColumnName struct {
	Table  sqltext.Name
	Column sqltext.Ident
}

// Columns gives the types of a table's columns. It is nil where there is no table.
type Columns map[sqltext.Ident]sqltext.Type

// Share is one table's part of a batch.
type Share struct {
	Table sqltext.Name
	// Had holds the table's columns before the batch, and Columns those that the batch fills.
	Had     Columns
	Columns []sqltext.Column
	// Records counts its good records.
	Records int64
	// Unmapped counts, by column, the values that go to _UNMAPPED_DATA.
	Unmapped map[string]int64
	Rows     Select

	// Censuses counts each column's values, whether or not they fit. Pinned has the columns whose type the settings or an event chose.
	Censuses map[sqltext.Ident]column.Census
	Pinned   map[sqltext.Ident]bool
	// Keys lists the columns that identify a row, and Order is that of order_by.
	Keys  []sqltext.Ident
	Order sqltext.Ident
	// Fields and Waiting are to be remembered for the table's next batch. See [flatten.Table].
	Fields  map[string]string
	Waiting []string

	// The commit sets the rest. Created holds even if the commit then fails.
	Created                    bool
	Inserted, Updated, Deleted int64
}

// NewColumns returns the columns that the table lacks.
func (s *Share) NewColumns() []sqltext.Column {
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c sqltext.Column) bool {
		_, had := s.Had[c.Name]
		return had
	})
}

// Survey notes what the reader found of one column.
func (s *Share) Survey(name sqltext.Ident, census column.Census, pinned bool) {
	if s.Censuses == nil {
		s.Censuses, s.Pinned = map[sqltext.Ident]column.Census{}, map[sqltext.Ident]bool{}
	}
	s.Censuses[name], s.Pinned[name] = census, pinned
}

// Select is a share's rows.
type Select struct {
	// Query gives FILE, LINE and UNMAPPED for firn's own columns, and the values of Share.Columns as C1, C2 and so on.
	// FILE_INDEX and PLACE sort the rows as they arrived. It includes the rows of files that are to be skipped.
	Query string
	// Misread, if set, holds for a staged row s with a value that Query would turn into NULL.
	Misread string
	// Key is empty if no row has one. In a merge every row has all of it, and the Order if the load has order_by.
	Key   []Field
	Order *Field
	// Deletes, if set, holds for a row r of Query that deletes its key. It is never NULL.
	Deletes string
}

// Field is a value by which records are matched or ordered.
type Field struct {
	sqltext.Column
	// New gives it for a row r of Select.Query, and Stored for a row t of the table. Either is NULL if the row lacks it.
	New, Stored string
}

// RejectedError is Snowflake's refusal of a value, which a smaller batch can trace to its file.
type RejectedError struct{ Err error }

func (e *RejectedError) Error() string { return e.Err.Error() }

// Having returns the files that have one of the statuses.
func (b *Batch) Having(status ...Status) []*File {
	return slices.DeleteFunc(slices.Clone(b.Files), func(f *File) bool { return !slices.Contains(status, f.Status) })
}

// InUploadOrder returns the files from the first to be uploaded to the last.
// S3 tells the time to the second. Within one, files go by their batch, then by their key, and then as they arrived.
func (b *Batch) InUploadOrder() []*File {
	since := func(f *File) time.Time { return cmp.Or(f.Reload, &Reload{}).Since }
	name := func(f *File) string {
		if f.IsMessage() {
			return "" // its name is random
		}
		return f.Key
	}
	return slices.SortedStableFunc(slices.Values(b.Files), func(f, g *File) int {
		return cmp.Or(b.Uploaded(f).Compare(b.Uploaded(g)), since(f).Compare(since(g)), cmp.Compare(name(f), name(g)))
	})
}

// Snapshots returns the whole files that have rows to load, from the first to be uploaded to the last.
func (b *Batch) Snapshots() []*File {
	return slices.DeleteFunc(b.InUploadOrder(), func(f *File) bool {
		return f.Status != Loaded || f.Skip || f.IsRecord() || f.Outcome.Rows == 0 && f.Erased == 0
	})
}

// OutgrowsTables reports whether the batch has a new column, or a value that does not fit its column.
func (b *Batch) OutgrowsTables() bool {
	return len(b.MisfitKeys) > 0 || slices.ContainsFunc(b.Shares, func(s *Share) bool {
		return len(s.Unmapped) > 0 || len(s.NewColumns()) > 0
	})
}

// Uploaded returns when a file was uploaded or, if nobody has said, when firn first had it.
func (b *Batch) Uploaded(f *File) time.Time {
	switch {
	case !f.Uploaded.IsZero():
		return f.Uploaded
	case f.Replay != nil:
		return f.Replay.Since
	}
	return b.At
}

// Judge gives each file that was read the status that it will have if the ledger has no objection.
func (b *Batch) Judge() error {
	type identity struct{ key, content string }
	seen := map[identity]bool{}
	files := b.Files
	if b.ByUpload { // of several uploads of the same bytes, the last is the one that counts
		files = b.InUploadOrder()
		slices.Reverse(files)
	}
	for _, f := range files {
		f.Skip = false
		f.Erased = 0
		_, refused := errors.AsType[*decode.Error](f.Outcome.Err)
		id := identity{f.Key, f.Digest}
		switch {
		case refused && !f.IsRecord(): // a record's row has the only copy of it, and must stay as it is
			f.Status = Quarantined
			f.Digest = ""
			id.content = f.ETag
		case f.Outcome.Err != nil:
			f.Status = Pending
			continue
		case f.IsRecord():
			f.Status = Loaded
			continue
		case f.Digest == "":
			return fmt.Errorf("%s was not read to its end", f.Key)
		case seen[id]:
			f.Status = Repeat
		default:
			f.Status = Loaded
		}
		f.Skip = seen[id]
		seen[id] = true
	}
	if b.Correction != nil {
		b.keepUnread()
	}
	return nil
}

// Records counts what is to be inserted: good records, and rows of quarantine.
func (b *Batch) Records() (good, bad int64) {
	for _, f := range b.Files {
		switch {
		case f.Skip:
		case f.Status == Quarantined:
			bad++
		case f.Status == Loaded:
			good += f.Outcome.Rows
			bad += f.Outcome.Bad
		}
	}
	return good, bad
}

// Arrived returns when the batch's oldest record first came. In a replay or a reload that is before the batch.
func (b *Batch) Arrived() time.Time {
	arrived := b.At
	for _, f := range b.Files {
		if f.Replay != nil && f.Replay.Since.Before(arrived) {
			arrived = f.Replay.Since
		}
		if f.Reload != nil && f.Reload.Since.Before(arrived) {
			arrived = f.Reload.Since
		}
	}
	return arrived
}
