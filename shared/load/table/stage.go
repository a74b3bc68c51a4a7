package table

import (
	"bytes"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// Stage is the storage behind snowflake.stage. A path is relative to the stage's URL.
type Stage interface {
	// Put must not keep data.
	Put(ctx context.Context, path string, data []byte) error
	Delete(ctx context.Context, path string) error
}

// OpenStage opens the environment's stage, in S3 or in Google Cloud Storage.
func OpenStage(ctx context.Context, run *job.Run) (Stage, error) {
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
	_, err := s.state.Client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &s.state.Bucket, Key: new(config.StagePrefix + path), Body: bytes.NewReader(data),
	})
	return err
}

func (s s3Stage) Delete(ctx context.Context, path string) error {
	return s.state.Delete(ctx, config.StagePrefix+path)
}
