package sandbox

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"firn/scripts/sandbox/engine"
	"firn/scripts/sandbox/google"
	"firn/shared/config"
)

// redirectGoogle keeps the bucket's name, and replaces the endpoint and the key with the sandbox's own.
func (s *Sandbox) redirectGoogle(ctx context.Context) error {
	if s.Env.Google == nil {
		return nil
	}
	s.Env.Google = &config.Google{GCSBucket: s.Env.Google.GCSBucket, Endpoint: s.Google.URL, KeySecret: "firn-google-" + rand.Text()}
	key, err := s.Google.Key()
	if err != nil {
		return err
	}
	_, err = secretsmanager.NewFromConfig(s.Cloud.Config("sandbox")).CreateSecret(ctx,
		&secretsmanager.CreateSecretInput{Name: &s.Env.Google.KeySecret, SecretString: &key})
	return err
}

// anyStage lets the sandbox's Snowflake read gcs:// as well.
type anyStage struct {
	s3  engine.Files
	gcs *google.Cloud
}

func (a anyStage) List(ctx context.Context, url string) (files []engine.File, err error) {
	if !strings.HasPrefix(url, "gcs://") {
		return a.s3.List(ctx, url)
	}
	bucket, prefix := splitURL(url)
	objects, err := a.gcs.List(ctx, bucket, prefix)
	for _, object := range objects {
		files = append(files, engine.File{URL: "gcs://" + bucket + "/" + object.Name, ETag: object.MD5})
	}
	return files, err
}

func (a anyStage) Open(ctx context.Context, url string) (io.ReadCloser, error) {
	if !strings.HasPrefix(url, "gcs://") {
		return a.s3.Open(ctx, url)
	}
	bucket, name := splitURL(url)
	return a.gcs.Open(ctx, bucket, name)
}

// Put writes only to S3, since firn unloads nowhere else.
func (a anyStage) Put(ctx context.Context, url string, content []byte) error {
	return a.s3.Put(ctx, url, content)
}
