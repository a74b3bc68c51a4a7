package sandbox

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/engine"
	"firn/shared/store"
)

// stageFiles lets the sandbox's Snowflake read and write the sandbox's S3.
type stageFiles struct{ client *s3.Client }

func splitURL(url string) (bucket, key string) {
	_, path, _ := strings.Cut(url, "://")
	bucket, key, _ = strings.Cut(path, "/")
	return bucket, key
}

func (f stageFiles) List(ctx context.Context, url string) (files []engine.File, err error) {
	bucket, prefix := splitURL(url)
	for object, err := range (&store.Store{Client: f.client, Bucket: bucket}).List(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		files = append(files, engine.File{URL: strings.TrimSuffix(url, prefix) + aws.ToString(object.Key), ETag: aws.ToString(object.ETag)})
	}
	return files, nil
}

func (f stageFiles) Open(ctx context.Context, url string) (io.ReadCloser, error) {
	bucket, key := splitURL(url)
	object, err := f.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}

func (f stageFiles) Put(ctx context.Context, url string, content []byte) error {
	bucket, key := splitURL(url)
	_, err := f.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(content)})
	return err
}
