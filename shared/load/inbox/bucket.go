package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"firn/shared/load/decode"
	"firn/shared/store"
)

// The tag that marks a version as loaded, and so free to expire. firn never
// reads it as proof, since a copy of an object carries its tags along.
const (
	LoadedTagKey   = "firn"
	LoadedTagValue = "loaded"
)

// The reasons why a file cannot be read, however often it is tried. Such a file is quarantined.
var (
	ErrDeleted  = &decode.Error{Reason: "the file was deleted before it could be loaded: upload it again"}
	ErrArchived = &decode.Error{Reason: "the file is in an archive storage class: restore it and replay it"}
	ErrReplaced = &decode.Error{
		Reason: "the file was overwritten before it could be loaded: if its old bytes matter, upload them under another key",
	}
)

// Bucket is where a load's files are dropped.
type Bucket struct{ *store.Store }

// Open returns a file's bytes, and the object with all that S3 says of it. Any
// error but ErrDeleted, ErrArchived and ErrReplaced is an outage.
func (b Bucket) Open(ctx context.Context, o Object) (io.ReadCloser, Object, error) {
	if o.IsMessage() {
		return io.NopCloser(strings.NewReader(o.Body)), o, nil
	}
	output, err := b.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket, Key: &o.Key, VersionId: o.versionID()})
	_, archived := errors.AsType[*types.InvalidObjectState](err)
	switch status := store.Status(err); {
	case archived:
		return nil, o, ErrArchived
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return nil, o, ErrDeleted
	case err != nil:
		return nil, o, fmt.Errorf("read %s: %w", o.Key, err)
	}
	etag := BareETag(aws.ToString(output.ETag))
	if !o.Versioned() && o.ETag != "" && BareETag(o.ETag) != etag {
		_ = output.Body.Close()
		return nil, o, ErrReplaced
	}
	return output.Body, Object{
		Key: o.Key, Version: aws.ToString(output.VersionId), ETag: etag,
		Size: aws.ToInt64(output.ContentLength), Uploaded: aws.ToTime(output.LastModified),
	}, nil
}

// Current returns what a key holds now. Its errors are those of Open.
func (b Bucket) Current(ctx context.Context, key string) (Object, error) {
	head, err := b.Client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket, Key: &key})
	switch {
	case store.Status(err) == http.StatusNotFound:
		return Object{Key: key}, ErrDeleted
	case err != nil:
		return Object{Key: key}, fmt.Errorf("read %s: %w", key, err)
	case isArchived(head):
		return Object{Key: key}, ErrArchived
	}
	return Object{
		Key: key, Version: aws.ToString(head.VersionId), ETag: BareETag(aws.ToString(head.ETag)),
		Size: aws.ToInt64(head.ContentLength), Uploaded: aws.ToTime(head.LastModified),
	}, nil
}

func isArchived(head *s3.HeadObjectOutput) bool {
	restored := strings.Contains(aws.ToString(head.Restore), `ongoing-request="false"`)
	return head.ArchiveStatus != "" || isCold(head.StorageClass) && !restored
}

func isCold(class types.StorageClass) bool {
	return class == types.StorageClassGlacier || class == types.StorageClassDeepArchive
}

// Has reports whether the bucket has the object, with that version and ETag where they are given.
func (b Bucket) Has(ctx context.Context, o Object) (bool, error) {
	head, err := b.Client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket, Key: &o.Key, VersionId: o.versionID()})
	switch status := store.Status(err); {
	case status == http.StatusNotFound || status == http.StatusBadRequest: // 400: the version is another key's
		return false, nil
	case err != nil:
		return false, err
	}
	return o.ETag == "" || BareETag(o.ETag) == BareETag(aws.ToString(head.ETag)), nil
}

// SetExpiry lets a version expire, or sees that it does not: a copy of a loaded
// file comes with the tag. It keeps the tags that the producer set.
func (b Bucket) SetExpiry(ctx context.Context, log *slog.Logger, o Object, expire bool) error {
	const maxTags = 10
	if !o.Versioned() {
		return nil
	}
	current, err := b.Client.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: &b.Bucket, Key: &o.Key, VersionId: &o.Version})
	if err != nil {
		return unlessGone(err)
	}
	tags := slices.DeleteFunc(current.TagSet, func(tag types.Tag) bool { return aws.ToString(tag.Key) == LoadedTagKey })
	switch {
	case !expire && len(tags) == len(current.TagSet):
		return nil
	case len(tags) == maxTags:
		log.WarnContext(ctx, "the file has no room for another tag, so it will not expire", "file", o.Key)
		return nil
	case expire:
		tags = append(tags, types.Tag{Key: new(LoadedTagKey), Value: new(LoadedTagValue)})
	}
	_, err = b.Client.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{
		Bucket: &b.Bucket, Key: &o.Key, VersionId: &o.Version, Tagging: &types.Tagging{TagSet: tags},
	})
	return unlessGone(err)
}

func unlessGone(err error) error {
	if store.Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}
