package load

import (
	"bytes"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/flatten"
	"firn/shared/store"
)

// Shelf holds a batch's parts until Snowflake has them. A path is relative to the stage's URL.
type Shelf interface {
	// Put must not keep data.
	Put(ctx context.Context, path string, data []byte) error
	Delete(ctx context.Context, path string) error
}

// OpenStage returns the storage behind snowflake.stage.
func OpenStage(ctx context.Context, run *job.Run) (Shelf, error) {
	google := run.Env.Google
	if google == nil {
		return s3Stage{run.Store}, nil
	}
	key, err := store.ReadSecret(ctx, run.AWS, google.KeySecret)
	if err != nil {
		return nil, err
	}
	bucket, err := store.NewGCS(ctx, google.Endpoint, google.GCSBucket, key)
	if err != nil {
		return nil, fmt.Errorf("the secret %s: %w", google.KeySecret, err)
	}
	return bucket, nil
}

type s3Stage struct{ state *store.Store }

func (s s3Stage) Put(ctx context.Context, path string, data []byte) error {
	_, err := s.state.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.state.Bucket, Key: new(config.StagePrefix + path), Body: bytes.NewReader(data)})
	return err
}

func (s s3Stage) Delete(ctx context.Context, path string) error {
	return s.state.Delete(ctx, config.StagePrefix+path)
}

// sinkFor keeps a stream's batch in memory, unless it has a file, which may be of any size. Other batches go to the stage, under top.
func (l *loader) sinkFor(ctx context.Context, b *batch, top string) (flatten.Sink, error) {
	inMemory := l.Mode == config.Stream
	for _, f := range b.files {
		inMemory = inMemory && (f.isMessage() || f.isRecord())
	}
	if inMemory {
		return &flatten.Rows{}, nil
	}
	if l.stageShelf == nil {
		shelf, err := OpenStage(ctx, l.run)
		if err != nil {
			return nil, err
		}
		l.stageShelf = shelf
	}
	return &flatten.Parts{Put: func(ctx context.Context, name string, data []byte) error {
		b.written = append(b.written, top+name)
		if err := l.stageShelf.Put(ctx, top+name, data); err != nil {
			return fmt.Errorf("write to the stage: %w", err)
		}
		return nil
	}}, nil
}
