package inbox

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Version is an object as a listing shows it.
type Version struct {
	Object
	// Latest is set for what the key holds now.
	Latest bool
	// Cold is set for a storage class from which it may have to be restored.
	Cold bool
}

// FirstVersions lists one page of a folder.
func (b Bucket) FirstVersions(ctx context.Context, folder string) ([]Version, error) {
	page, err := b.listPage(ctx, folder, listPlace{})
	return page.versions, err
}

// VersionsIn lists all that the bucket has in a folder.
func (b Bucket) VersionsIn(ctx context.Context, folder string) ([]Version, error) {
	return b.listWhile(ctx, folder, func(Version) bool { return true })
}

// VersionsOf lists a key's versions, newest first.
func (b Bucket) VersionsOf(ctx context.Context, key string) ([]Version, error) {
	return b.listWhile(ctx, key, func(v Version) bool { return v.Key == key })
}

func (b Bucket) listWhile(ctx context.Context, prefix string, wanted func(Version) bool) (all []Version, _ error) {
	var place listPlace
	for {
		page, err := b.listPage(ctx, prefix, place)
		if err != nil {
			return nil, fmt.Errorf("list s3://%s/%s: %w", b.Bucket, prefix, err)
		}
		for _, version := range page.versions {
			if !wanted(version) {
				return all, nil
			}
			all = append(all, version)
		}
		place = page.next
		if place.key == nil {
			return all, nil
		}
	}
}

// listPlace is where a page of a listing starts. The zero listPlace is the very start.
type listPlace struct{ key, version *string }

type listedPage struct {
	// versions are in the order of their keys, and a key's newest is first.
	versions []Version
	// next is zero after the last page.
	next listPlace
}

func (b Bucket) listPage(ctx context.Context, prefix string, from listPlace) (page listedPage, _ error) {
	listed, err := b.Client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{
		Bucket: &b.Bucket, Prefix: &prefix, KeyMarker: from.key, VersionIdMarker: from.version,
		EncodingType: types.EncodingTypeUrl, // XML cannot carry every character that a key can
	})
	if err != nil {
		return page, err
	}
	for _, v := range listed.Versions {
		key, err := url.QueryUnescape(aws.ToString(v.Key))
		if err != nil {
			return page, err
		}
		page.versions = append(page.versions, Version{
			Object: Object{
				Key: key, Version: aws.ToString(v.VersionId), ETag: BareETag(aws.ToString(v.ETag)),
				Size: aws.ToInt64(v.Size), Uploaded: aws.ToTime(v.LastModified).Truncate(time.Second),
			},
			Latest: aws.ToBool(v.IsLatest),
			Cold:   isCold(types.StorageClass(v.StorageClass)),
		})
	}
	if !aws.ToBool(listed.IsTruncated) {
		return page, nil
	}
	key, err := url.QueryUnescape(aws.ToString(listed.NextKeyMarker))
	page.next = listPlace{&key, listed.NextVersionIdMarker}
	return page, err
}
