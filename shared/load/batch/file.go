package batch

import (
	"errors"
	"time"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
)

// Status is what became of a file.
type Status string

// The statuses.
const (
	// Loaded means that each record is in its table or in quarantine.
	Loaded Status = "loaded"
	// Repeat means that the same key was loaded before, with the same bytes.
	Repeat Status = "already loaded"
	// Quarantined means that the file was set aside whole.
	Quarantined Status = "quarantined"
	// Pending means that the file could not be read, and will be tried again.
	Pending Status = "pending"
	// Superseded means that the table holds a newer snapshot.
	Superseded Status = "superseded"
	// Retracted means that the file has been taken out, and does not load again.
	Retracted Status = "retracted"
	// Kept means that the file could not be read again, and so keeps the rows that it has.
	Kept Status = "kept"
	// ToLoad says what a dry run would do, and ToRetract and ToReload what a correction would, were it applied.
	ToLoad    Status = "to load"
	ToRetract Status = "to retract"
	ToReload  Status = "to reload"
)

// ByETag starts the Digest of a file that firn never opened.
const ByETag = "etag:"

// File is one input of a batch: an object to read, or a quarantined record of one.
type File struct {
	inbox.Object
	// NotedAs is the id under which the file is pending. It is empty in a replay.
	NotedAs inbox.ID
	// Duplicates are earlier uploads of the same bytes. They are not read, and end as this file does.
	Duplicates []inbox.Object
	// Replay is the quarantine row that the file comes from, if any.
	Replay *Replay
	// Reload is set if the ledger has the file, and a correction reads it again.
	Reload *Reload
	// Refusal quarantines the file unread.
	Refusal *decode.Error
	// Outdated marks a snapshot that has been read, and found older than another. Readers now pass over it, and leave its Outcome.
	Outdated bool

	// A reader sets the next four. Digest is the SHA-256 of the file's bytes, or ByETag and its ETag.
	Digest  string
	Outcome flatten.Outcome
	// InLedger is set if the reader found the file in the ledger, and so did not read it.
	InLedger bool
	// Message is what Snowflake said of a file that it could not read. It can quote data.
	Message string

	// Judge sets these two, and the ledger may correct them.
	Status Status
	// Skip leaves the file's rows out, because they are already in.
	Skip bool
	// Erased counts the records that the commit kept out. Outcome no longer counts them.
	Erased int64
}

// Replay is the quarantine row behind a file.
type Replay struct {
	ID    string
	Since time.Time
	// Record is nil for a whole file, which is read from S3 again, and for a whole message.
	Record *decode.Fragment
}

// IsRecord reports whether the file is one quarantined record.
func (f *File) IsRecord() bool { return f.Replay != nil && f.Replay.Record != nil }

// IsNew reports whether the file comes from the inbox, and not from a replay or a correction.
func (f *File) IsNew() bool { return f.Replay == nil && f.Reload == nil }

// InMemory reports whether the file's text is at hand, and not in a bucket.
func (f *File) InMemory() bool { return f.IsRecord() || f.IsMessage() }

// SettledVersions returns the object versions that need no further look. A
// duplicate may still be readable where the file itself was deleted or archived.
func (f *File) SettledVersions() []inbox.Object {
	switch {
	case f.Status == Pending || f.Status == Kept || f.IsRecord():
		return nil
	case errors.Is(f.Outcome.Err, inbox.ErrDeleted) || errors.Is(f.Outcome.Err, inbox.ErrArchived):
		return []inbox.Object{f.Object}
	default:
		return append([]inbox.Object{f.Object}, f.Duplicates...)
	}
}

// FilesOf returns the files that the notes name. Of several uploads with one key and ETag,
// only the last to be announced is read, unless byUpload: only S3 can tell which of them is the newest.
func FilesOf(notes []*inbox.Note, byUpload bool) []*File {
	var files []*File
	seen := map[inbox.ID]bool{}
	byContent := map[inbox.ID]*File{}
	for _, note := range notes {
		for _, object := range note.Files {
			if seen[object.ID()] {
				continue
			}
			seen[object.ID()] = true
			f := byContent[object.ContentID()]
			if f != nil && object.ETag != "" && !byUpload {
				f.Duplicates = append(f.Duplicates, f.Object)
			} else {
				f = &File{}
				files = append(files, f)
				byContent[object.ContentID()] = f
			}
			f.Object, f.NotedAs = object, object.ID()
		}
	}
	return files
}

// KeepOut takes erased records out of the file's outcome.
func (f *File) KeepOut(good, bad int64) {
	f.Erased += good + bad
	f.Outcome.Rows -= good
	f.Outcome.Bad -= bad
	if f.Outcome.Bad == 0 {
		f.Outcome.FirstBad = ""
	}
}

// Refuse gives a file the outcome of one that left nothing in the batch.
func (f *File) Refuse(reason error) { f.Outcome = flatten.Outcome{Err: reason} }

// Supersede leaves out a snapshot, since there is a newer one.
func (f *File) Supersede() {
	f.Status = Superseded
	f.Skip = true
}
