// Package store keeps small JSON records and leases in the state bucket.
package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Store is one bucket.
type Store struct {
	Client *s3.Client
	Bucket string
}

// New opens a bucket.
func New(config aws.Config, bucket string) *Store {
	return &Store{Bucket: bucket, Client: s3.NewFromConfig(config, func(o *s3.Options) {
		// A bucket cannot be a sub-domain of an address.
		if endpoint, err := url.Parse(aws.ToString(o.BaseEndpoint)); err == nil {
			o.UsePathStyle = net.ParseIP(endpoint.Hostname()) != nil || endpoint.Hostname() == "localhost"
		}
		// Without this, the SDK logs a line for each object that was stored without a checksum.
		o.DisableLogOutputChecksumValidationSkipped = true
	})}
}

// Read decodes a record and returns its ETag, or ErrNotFound.
func (s *Store) Read(ctx context.Context, key string, record any) (etag string, err error) {
	body, etag, err := s.get(ctx, key)
	if err == nil {
		err = json.Unmarshal(body, record)
	}
	return etag, s.wrap("read", key, err)
}

// Write stores a record, whatever was there. Give each kind of record a version field.
func (s *Store) Write(ctx context.Context, key string, record any) error {
	body, err := json.Marshal(record)
	if err == nil {
		_, err = s.Client.PutObject(ctx, s.putInput(key, body))
	}
	return s.wrap("write", key, err)
}

// Swap stores a record only if the object still has the ETag, or, when that is
// empty, only if there is no object. It returns the new ETag, or ErrChanged.
func (s *Store) Swap(ctx context.Context, key string, record any, etag string) (string, error) {
	body, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	input := s.putInput(key, body)
	if etag == "" {
		input.IfNoneMatch = aws.String("*")
	} else {
		input.IfMatch = &etag
	}
	output, err := s.Client.PutObject(ctx, input)
	if err == nil {
		return aws.ToString(output.ETag), nil
	}
	// When a reply is lost, the SDK's retry fails against our own write.
	if stored, etag, readErr := s.get(ctx, key); readErr == nil && bytes.Equal(stored, body) {
		return etag, nil
	}
	status := Status(err)
	if status == http.StatusPreconditionFailed || status == http.StatusConflict || status == http.StatusNotFound && etag != "" {
		err = ErrChanged
	}
	return "", s.wrap("write", key, err)
}

// Delete removes an object. It is no error if there is none.
func (s *Store) Delete(ctx context.Context, key string) error {
	_, err := s.Client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: &key})
	return s.wrap("delete", key, err)
}

// List yields the objects under a prefix in the order of their keys, a page at a
// time. An error ends it.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[types.Object, error] {
	return s.ListAfter(ctx, prefix, "")
}

// ListAfter is List for the keys that sort after a given one.
func (s *Store) ListAfter(ctx context.Context, prefix, after string) iter.Seq2[types.Object, error] {
	input := &s3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix}
	if after != "" {
		input.StartAfter = &after
	}
	return func(yield func(types.Object, error) bool) {
		pages := s3.NewListObjectsV2Paginator(s.Client, input)
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(types.Object{}, s.wrap("list", prefix, err))
				return
			}
			for _, object := range page.Contents {
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) get(ctx context.Context, key string) (body []byte, etag string, err error) {
	output, err := s.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.Bucket, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, "", ErrNotFound
	} else if err != nil {
		return nil, "", err
	}
	defer output.Body.Close()
	body, err = io.ReadAll(output.Body)
	return body, aws.ToString(output.ETag), err
}

func (s *Store) putInput(key string, body []byte) *s3.PutObjectInput {
	return &s3.PutObjectInput{Bucket: &s.Bucket, Key: &key, Body: bytes.NewReader(body), ContentType: aws.String("application/json")}
}

func (s *Store) wrap(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s s3://%s/%s: %w", verb, s.Bucket, key, err)
}
