package batch

import (
	"slices"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Selection names files by their keys. A key that ends in a slash is a folder.
type Selection []string

// IsFolder reports whether a key of a Selection stands for all the files below it.
func IsFolder(key string) bool { return strings.HasSuffix(key, "/") }

// Has reports whether the selection takes in a file.
func (s Selection) Has(file string) bool {
	return slices.ContainsFunc(s, func(key string) bool {
		return key == file || IsFolder(key) && strings.HasPrefix(file, key)
	})
}

// Correction marks a batch of files that the ledger already has. Their rows replace those that they gave before.
type Correction struct {
	// Tables lists the tables that may hold those rows.
	Tables []sqltext.Name
	// Retracted, if set, makes the batch a handover instead. Its files' rows stay. Of their records,
	// only those load that were left out for the key of a retracted row, and each takes that row's place.
	Retracted Selection
}

// IsHandover reports whether the batch is part of a retraction.
func (b *Batch) IsHandover() bool { return b.Correction != nil && b.Correction.Retracted != nil }

// WasCounted reports whether the columns' censuses have the batch's values already.
// A table that was made anew has neither rows nor counts.
func (b *Batch) WasCounted() bool {
	return b.IsHandover() || slices.ContainsFunc(b.Files, func(f *File) bool { return f.Reload != nil && f.Reload.Rows > 0 })
}

// Reload is the past of a file that is read again.
type Reload struct {
	// Since is when the file first loaded.
	Since time.Time
	// Rows is how many rows its key has. Of a key's versions, only the first has the count.
	Rows int64
}

// keepUnread leaves a key's rows as they are unless each of its versions was read, since a row does not name its version.
func (b *Batch) keepUnread() {
	unread := map[string]File{}
	for _, f := range b.Having(Quarantined, Pending) {
		unread[f.Key] = *f
	}
	for _, f := range b.Files {
		cause, found := unread[f.Key]
		if !found {
			continue
		}
		f.Refuse(cause.Outcome.Err)
		f.Skip = true
		f.Status = Kept
		if cause.Status == Pending {
			f.Status = Pending
		}
	}
}

// Halve returns where to split files in two, or 0 if they cannot be split. Versions of a key that are reloaded stay together.
func Halve(files []*File) int {
	middle := len(files) / 2
	for distance := range middle + 1 {
		for _, at := range []int{middle - distance, middle + distance} {
			if at > 0 && at < len(files) && !files[at].GoesWith(files[at-1]) {
				return at
			}
		}
	}
	return 0
}

// GoesWith reports whether two files must be in one batch.
func (f *File) GoesWith(other *File) bool { return f.Reload != nil && f.Key == other.Key }
