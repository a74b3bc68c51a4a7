package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// receipt lists the versions that a committed batch dealt with, so that a sweep
// or a repeated notification can pass them over without asking Snowflake. A
// receipt that is missing costs one needless batch, which the ledger turns away.
type receipt struct {
	Version int  `json:"version"`
	Files   []ID `json:"files"`
}

// WriteReceipt records that a batch has dealt with the files.
func (in Inbox) WriteReceipt(ctx context.Context, files []Object, now time.Time) error {
	written := receipt{Version: recordVersion}
	for _, file := range files {
		written.Files = append(written.Files, file.ID())
	}
	return in.State.Write(ctx, in.folder("receipts")+Stamp(now)+".json", written)
}

// ReadReceipts returns the files of every batch since a time.
func (in Inbox) ReadReceipts(ctx context.Context, since time.Time) ([]ID, error) {
	var mu sync.Mutex
	var ids []ID
	folder := in.folder("receipts")
	pages := s3.NewListObjectsV2Paginator(in.State.Client, &s3.ListObjectsV2Input{
		Bucket: &in.State.Bucket, Prefix: &folder, StartAfter: new(folder + since.UTC().Format(stampLayout)),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		err = Each(ctx, page.Contents, func(ctx context.Context, object types.Object) error {
			var read receipt
			if _, err := in.State.Read(ctx, *object.Key, &read); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			ids = append(ids, read.Files...)
			return checkVersion(*object.Key, read.Version)
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}
