package chain

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"firn/shared/config"
	"firn/shared/store"
)

// Bucket is the evidence bucket.
type Bucket struct{ *store.Store }

// Open returns an environment's evidence bucket.
func Open(cloud aws.Config, env *config.Env) Bucket {
	return Bucket{store.New(cloud, env.EvidenceBucket())}
}

// CatchUp checks that the head of c is in the bucket, and adds the manifests that follow it.
func (b Bucket) CatchUp(ctx context.Context, c *Contents, visit func(Manifest, []byte) error) error {
	var after string
	if c.Head.Number > 0 {
		after = manifestKey(c.Head.Number)
		content, err := b.read(ctx, after)
		if err != nil {
			return err
		}
		if digest(content) != c.Head.SHA256 {
			return broken("%s has been altered", after)
		}
	}
	var keys []string
	for object, err := range b.ListAfter(ctx, config.EvidenceManifests, after) {
		if err != nil {
			return err
		}
		keys = append(keys, *object.Key)
	}
	return c.follow(ctx, keys, b.read, visit)
}

// Append links a manifest to the head of c and writes it. S3 refuses it if its number is taken.
func (b Bucket) Append(ctx context.Context, c *Contents, m Manifest) error {
	m.Version = Version
	m.Number = c.Head.Number + 1
	m.Previous = c.Head.SHA256
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if _, err := b.Swap(ctx, manifestKey(m.Number), json.RawMessage(content), ""); err != nil {
		return err
	}
	c.add(m, content)
	return nil
}

// CopyIn has S3 copy a file from another bucket, and returns the SHA-256 that S3 computed. No byte passes through this process.
func (b Bucket) CopyIn(ctx context.Context, fromBucket, fromKey, key string) (string, error) {
	source := url.URL{Path: fromBucket + "/" + fromKey}
	copied, err := b.Client.CopyObject(ctx, &s3.CopyObjectInput{
		Bucket: &b.Bucket, Key: &key, CopySource: new(source.EscapedPath()), ChecksumAlgorithm: types.ChecksumAlgorithmSha256,
	})
	if err != nil {
		return "", fmt.Errorf("copy to s3://%s/%s: %w", b.Bucket, key, err)
	}
	if copied.CopyObjectResult == nil || inHex(copied.CopyObjectResult.ChecksumSHA256) == "" {
		return "", fmt.Errorf("S3 gave no SHA-256 for s3://%s/%s", b.Bucket, key)
	}
	return inHex(copied.CopyObjectResult.ChecksumSHA256), nil
}

// Check asks S3 whether a data file is the one that was sealed.
func (b Bucket) Check(ctx context.Context, file File) error {
	found, err := b.Client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket, Key: &file.Key, ChecksumMode: types.ChecksumModeEnabled})
	if err != nil {
		return b.readError(file.Key, err)
	}
	if inHex(found.ChecksumSHA256) != file.SHA256 {
		return broken("%s has been replaced", file.Key)
	}
	return nil
}

func (b Bucket) open(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := b.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket, Key: &key})
	if err != nil {
		return nil, b.readError(key, err)
	}
	return object.Body, nil
}

func (b Bucket) read(ctx context.Context, key string) ([]byte, error) {
	body, err := b.open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func (b Bucket) readError(key string, err error) error {
	if _, noBucket := errors.AsType[*types.NoSuchBucket](err); !noBucket && store.Status(err) == http.StatusNotFound {
		return broken("%s is missing", key)
	}
	return fmt.Errorf("read s3://%s/%s: %w", b.Bucket, key, err)
}

// inHex spells one of S3's checksums as sha256sum does.
func inHex(checksum *string) string {
	sum, _ := base64.StdEncoding.DecodeString(aws.ToString(checksum)) // a malformed one then matches no digest
	return hex.EncodeToString(sum)
}
