// Package inbox knows which of a load's files wait to be loaded, and which have
// been dealt with. It uses S3 alone, so nothing here wakes a warehouse.
package inbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"firn/shared/config"
	"firn/shared/store"
)

const (
	// BatchFiles is the most files that one batch holds.
	BatchFiles = 5000
	// HeldBytes is about how much text of messages, or of quarantined records, one batch holds in memory.
	HeldBytes = 16 << 20
	// S3Calls is how many calls to S3 are under way at once.
	S3Calls = 16

	recordVersion = 1
	stampLayout   = "20060102T150405"
	filesPerNote  = 1000
)

// Inbox is one load's notes and receipts in the state bucket.
type Inbox struct {
	State *store.Store
	Load  *config.Load
}

// Note lists files that wait to be loaded. Any run may write a new note. Only
// the holder of the load's lease changes or deletes one.
type Note struct {
	Version int      `json:"version"`
	Files   []Object `json:"files"`

	key string
}

func (in Inbox) folder(name string) string { return "loads/" + in.Load.Name + "/" + name + "/" }

// Announce notes files as pending. Once it returns they will be loaded, whatever becomes of this run.
func (in Inbox) Announce(ctx context.Context, files []Object, now time.Time) error {
	if len(files) == 0 {
		return nil
	}
	for chunk := range slices.Chunk(files, filesPerNote) {
		key := in.folder("pending") + Stamp(now) + ".json"
		if err := in.State.Write(ctx, key, Note{Version: recordVersion, Files: chunk}); err != nil {
			return err
		}
	}
	return in.uncover(ctx, now) // this run's clock may be slow
}

// Oldest returns when the oldest note was written, or zero if there is none.
func (in Inbox) Oldest(ctx context.Context) (time.Time, error) {
	mark, err := in.readMark(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return in.oldestFrom(ctx, mark.From)
}

func (in Inbox) oldestFrom(ctx context.Context, from time.Time) (time.Time, error) {
	for object, err := range in.listFrom(ctx, "pending", from) {
		if err != nil {
			return time.Time{}, err
		}
		return StampTime(*object.Key), nil
	}
	return time.Time{}, nil
}

// NoteKeys lists the notes, oldest first.
func (in Inbox) NoteKeys(ctx context.Context) ([]string, error) {
	mark, err := in.readMark(ctx)
	if err != nil {
		return nil, err
	}
	return in.keysFrom(ctx, "pending", mark.From)
}

// listFrom yields the records of a folder that are stamped at a time or later.
func (in Inbox) listFrom(ctx context.Context, folder string, from time.Time) iter.Seq2[types.Object, error] {
	prefix := in.folder(folder)
	return in.State.ListAfter(ctx, prefix, prefix+from.UTC().Format(stampLayout))
}

func (in Inbox) keysFrom(ctx context.Context, folder string, from time.Time) ([]string, error) {
	var keys []string
	for object, err := range in.listFrom(ctx, folder, from) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, *object.Key)
	}
	return keys, nil
}

// ReadNotes reads from the front of keys until it has enough files for a batch.
// A note that has been deleted meanwhile reads as empty.
func (in Inbox) ReadNotes(ctx context.Context, keys []string) ([]*Note, error) {
	var notes []*Note
	files, held := 0, 0
	for chunk := range slices.Chunk(keys, S3Calls) {
		first := len(notes)
		for _, key := range chunk {
			notes = append(notes, &Note{key: key})
		}
		if err := Each(ctx, notes[first:], in.readNote); err != nil {
			return nil, err
		}
		for _, note := range notes[first:] {
			files += len(note.Files)
			for _, file := range note.Files {
				held += len(file.Body)
			}
		}
		if files >= BatchFiles || held >= HeldBytes {
			break
		}
	}
	return notes, nil
}

func (in Inbox) readNote(ctx context.Context, note *Note) error {
	_, err := in.State.Read(ctx, note.key, note)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return checkVersion(note.key, note.Version)
}

// Remove takes the files that are done out of their notes.
func (in Inbox) Remove(ctx context.Context, notes []*Note, done func(Object) bool) error {
	return Each(ctx, notes, func(ctx context.Context, note *Note) error {
		before := len(note.Files)
		note.Files = slices.DeleteFunc(note.Files, done)
		switch len(note.Files) {
		case before:
			return nil
		case 0:
			return in.State.Delete(ctx, note.key)
		default:
			return in.State.Write(ctx, note.key, note)
		}
	})
}

// Pending counts the files that wait to be loaded, and says since when the oldest has.
func (in Inbox) Pending(ctx context.Context) (files int, oldest time.Time, err error) {
	err = in.eachNote(ctx, func(note *Note) {
		files += len(note.Files)
		if oldest.IsZero() && files > 0 {
			oldest = StampTime(note.key)
		}
	})
	return files, oldest, err
}

// PendingFiles returns the waiting files that are wanted. A message comes without its body.
func (in Inbox) PendingFiles(ctx context.Context, wanted func(Object) bool) (files []Object, err error) {
	err = in.eachNote(ctx, func(note *Note) {
		for _, file := range note.Files {
			if wanted(file) {
				file.Body = ""
				files = append(files, file)
			}
		}
	})
	return files, err
}

func (in Inbox) eachNote(ctx context.Context, visit func(*Note)) error {
	keys, err := in.NoteKeys(ctx)
	for err == nil && len(keys) > 0 {
		var notes []*Note
		notes, err = in.ReadNotes(ctx, keys)
		for _, note := range notes {
			visit(note)
		}
		keys = keys[len(notes):]
	}
	return err
}

// Stamp makes a name that is unique, and sorts by time.
func Stamp(now time.Time) string { return now.UTC().Format(stampLayout) + rand.Text()[:12] }

// StampTime reads the time from a key whose last part is a Stamp.
func StampTime(key string) time.Time {
	name := path.Base(key)
	stamp, _ := time.Parse(stampLayout, name[:min(len(name), len(stampLayout))])
	return stamp
}

func checkVersion(key string, version int) error {
	if version > recordVersion {
		return fmt.Errorf("%s has version %d, from a later release: upgrade firn", key, version)
	}
	return nil
}

// Each calls do for every item, S3Calls at a time, until one fails.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(S3Calls)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
