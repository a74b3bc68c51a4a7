package cloud

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"
)

// object is one version of a key. It never changes once it is in a bucket. Its JSON is the record in Options.Dir.
type object struct {
	Format   int               `json:"format"`
	Key      string            `json:"key"`
	Version  string            `json:"version"`  // "null" in a bucket without versioning, as in S3
	Sequence int64             `json:"sequence"` // orders the versions of a key, whatever the clock did
	Marker   bool              `json:"delete_marker,omitempty"`
	Modified time.Time         `json:"modified"`
	Size     int64             `json:"size"`
	ETag     string            `json:"etag,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Tags     []tag             `json:"tags,omitempty"`
	File     string            `json:"file,omitempty"` // holds the bytes, unless data does

	data []byte
}

type tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

const nullVersion = "null"

type bucket struct {
	Bucket
	dir string

	mu       sync.Mutex
	objects  []*object // in listing order: by key, then newest first
	sequence int64
}

func listingOrder(a, b *object) int {
	return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(b.Sequence, a.Sequence))
}

// seek returns the position of the first object whose key is not below key. The caller holds mu, as for find and admits.
func (b *bucket) seek(key string) int {
	i, _ := slices.BinarySearchFunc(b.objects, key, func(o *object, key string) int { return strings.Compare(o.Key, key) })
	return i
}

// find returns the position of a version, or of the current one if version is empty.
func (b *bucket) find(key, version string) (int, error) {
	for i := b.seek(key); i < len(b.objects) && b.objects[i].Key == key; i++ {
		switch o := b.objects[i]; {
		case version == "" && o.Marker:
			return i, errNoKey
		case version == o.Version && o.Marker:
			return i, errMarker
		case version == "" || version == o.Version:
			return i, nil
		}
	}
	if version == "" {
		return -1, errNoKey
	}
	return -1, errNoVersion
}

// condition holds a request's If-Match and If-None-Match.
type condition struct{ match, noneMatch string }

// admits follows https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html.
func (b *bucket) admits(key string, c condition) error {
	i, absent := b.find(key, "")
	switch {
	case c.noneMatch != "" && c.noneMatch != "*":
		return unsupported("If-None-Match other than *, and nor does S3")
	case c.noneMatch != "" && absent == nil:
		return errPrecondition
	case c.match == "":
		return nil
	case absent != nil:
		return absent
	case c.match != "*" && strings.Trim(c.match, `"`) != strings.Trim(b.objects[i].ETag, `"`):
		return errPrecondition
	}
	return nil
}

// put makes o the current version of its key.
func (b *bucket) put(o *object, c condition) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.admits(o.Key, c); err != nil {
		return err
	}
	b.sequence++
	o.Format = format
	o.Sequence = b.sequence
	o.Version = nullVersion
	if b.Versioned {
		o.Version = rand.Text()
	}
	if err := b.save(o); err != nil {
		return err
	}
	if i, err := b.find(o.Key, o.Version); err == nil {
		b.discardBytes(b.objects[i])
		b.objects[i] = o
		return nil
	}
	b.objects = slices.Insert(b.objects, b.seek(o.Key), o)
	return nil
}

// remove deletes a version for good. As in S3, one that is not there is no error.
func (b *bucket) remove(key, version string, c condition) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.admits(key, c); err != nil {
		return err
	}
	i, _ := b.find(key, version)
	if i < 0 {
		return nil
	}
	if err := b.erase(b.objects[i]); err != nil {
		return err
	}
	b.objects = slices.Delete(b.objects, i, i+1)
	return nil
}

// with calls use on a version while no other request can replace it, and keeps the object that use returns.
func (b *bucket) with(key, version string, use func(*object) (*object, error)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, err := b.find(key, version)
	if err != nil {
		return err
	}
	o, err := use(b.objects[i])
	if err == nil {
		b.objects[i] = o
	}
	return err
}
