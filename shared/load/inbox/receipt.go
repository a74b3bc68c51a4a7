package inbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"firn/shared/config"
	"firn/shared/store"
)

const (
	// compactAfter leaves alone the receipts that a batch reads to know a repeated notification.
	compactAfter = config.Day
	// fullReceipt is the size in bytes at which a receipt, of some 50,000 files, is merged no further.
	fullReceipt = 1 << 20
	// maxMerged bounds the calls to S3 in one step of a compaction.
	maxMerged = 1000
)

// receipt lists the versions that committed batches dealt with, so that a sweep
// or a repeated notification can pass them over without asking Snowflake. A
// receipt that is missing costs one needless batch, which the ledger turns away.
type receipt struct {
	Version int  `json:"version"`
	Files   []ID `json:"files"`
}

// WriteReceipt records that a batch has dealt with the files.
func (in Inbox) WriteReceipt(ctx context.Context, files []Object, now time.Time) error {
	var ids []ID
	for _, file := range files {
		ids = append(ids, file.ID(), in.sweptID(file))
	}
	return in.writeReceipt(ctx, slices.Compact(ids), now)
}

// sweptID is the id by which a sweep knows a file. A bucket without versions gives every upload of the
// same bytes one [Object.ID], so where each upload counts, its time tells them apart.
func (in Inbox) sweptID(o Object) ID {
	if o.Versioned() || !in.Load.ByUpload() {
		return o.ID()
	}
	return newID(o.Key, "", BareETag(o.ETag), o.Uploaded.UTC().Format(stampLayout))
}

func (in Inbox) writeReceipt(ctx context.Context, ids []ID, at time.Time) error {
	return in.State.Write(ctx, in.folder("receipts")+Stamp(at)+".json", receipt{Version: recordVersion, Files: ids})
}

// ReadReceipts returns the files of every batch since a time, and perhaps of some before.
func (in Inbox) ReadReceipts(ctx context.Context, since time.Time) ([]ID, error) {
	keys, err := in.keysFrom(ctx, "receipts", since)
	if err != nil {
		return nil, err
	}
	return in.readReceipts(ctx, keys)
}

// readReceipts passes over a receipt that a compaction has deleted meanwhile.
func (in Inbox) readReceipts(ctx context.Context, keys []string) ([]ID, error) {
	var mu sync.Mutex
	var ids []ID
	err := Each(ctx, keys, func(ctx context.Context, key string) error {
		var read receipt
		_, err := in.State.Read(ctx, key, &read)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		ids = append(ids, read.Files...)
		return checkVersion(key, read.Version)
	})
	return ids, err
}

// compactReceipts merges old receipts, so that their number follows that of the files and not that of the batches.
func (in Inbox) compactReceipts(ctx context.Context, now time.Time, hasTime func() bool) error {
	var keys []string
	var size int64
	for object, err := range in.listFrom(ctx, "receipts", time.Time{}) {
		if err != nil {
			return err
		}
		if now.Sub(StampTime(*object.Key)) < compactAfter || !hasTime() {
			break
		}
		if *object.Size >= fullReceipt {
			continue
		}
		keys = append(keys, *object.Key)
		size += *object.Size
		if size < fullReceipt && len(keys) < maxMerged {
			continue
		}
		if err := in.mergeReceipts(ctx, keys); err != nil {
			return err
		}
		keys, size = nil, 0
	}
	return in.mergeReceipts(ctx, keys)
}

// mergeReceipts stamps the new receipt as the newest of the old, so whoever would have read one of them reads it.
func (in Inbox) mergeReceipts(ctx context.Context, keys []string) error {
	if len(keys) < 2 {
		return nil
	}
	ids, err := in.readReceipts(ctx, keys)
	if err != nil {
		return err
	}
	slices.Sort(ids)
	if err := in.writeReceipt(ctx, slices.Compact(ids), StampTime(keys[len(keys)-1])); err != nil {
		return err
	}
	return Each(ctx, keys, in.State.Delete)
}
