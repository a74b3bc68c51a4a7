package cloud

import (
	"bytes"
	"crypto/md5" //nolint:gosec // an ETag is an MD5
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// On disk a bucket is a folder, and a version is a file of bytes and a JSON record that names it. Renaming the
// record into place is what makes the version exist, so a kill leaves at worst a stray file for the next start to remove.
const (
	format       = 1
	recordSuffix = ".json"
)

func openBucket(spec Bucket, root string) (*bucket, error) {
	b := &bucket{Bucket: spec}
	if root == "" {
		return b, nil
	}
	b.dir = filepath.Join(root, spec.Name)
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(b.dir)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		o, err := readRecord(filepath.Join(b.dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		b.objects = append(b.objects, o)
		b.sequence = max(b.sequence, o.Sequence)
		wanted[entry.Name()], wanted[o.File] = true, true
	}
	for _, entry := range entries {
		if !wanted[entry.Name()] {
			_ = os.Remove(filepath.Join(b.dir, entry.Name())) // it only wastes space
		}
	}
	slices.SortFunc(b.objects, listingOrder)
	return b, nil
}

func readRecord(path string) (*object, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	o := new(object)
	if err := json.Unmarshal(text, o); err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it to go on without that object: %w", path, err)
	}
	if o.Format > format {
		return nil, fmt.Errorf("%s was written by a newer release (format %d); upgrade to read it", path, o.Format)
	}
	return o, nil
}

func (b *bucket) keeps(key string) bool {
	return b.dir != "" && !slices.ContainsFunc(b.Transient, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func (b *bucket) recordPath(o *object) string {
	return filepath.Join(b.dir, fmt.Sprintf("%x%s", sha256.Sum256([]byte(o.Version+"/"+o.Key)), recordSuffix))
}

// receiveBytes reads body into o, on disk if the bucket keeps its key.
func (b *bucket) receiveBytes(o *object, body io.Reader) (err error) {
	digest := md5.New() //nolint:gosec // an ETag is an MD5
	body = io.TeeReader(body, digest)
	defer func() { o.ETag = fmt.Sprintf(`"%x"`, digest.Sum(nil)) }()
	if !b.keeps(o.Key) {
		o.data, err = io.ReadAll(body)
		o.Size = int64(len(o.data))
		return err
	}
	o.File = rand.Text()
	o.Size, err = writeFile(filepath.Join(b.dir, o.File), body)
	return err
}

func (b *bucket) openBytes(o *object) (io.ReadSeekCloser, error) {
	if o.File == "" {
		return memoryFile{bytes.NewReader(o.data)}, nil
	}
	return os.Open(filepath.Join(b.dir, o.File))
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (b *bucket) discardBytes(o *object) {
	if o.File != "" {
		_ = os.Remove(filepath.Join(b.dir, o.File)) // the next start tries again
	}
}

func (b *bucket) save(o *object) error {
	if !b.keeps(o.Key) {
		return nil
	}
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	path := b.recordPath(o)
	if _, err := writeFile(path+".new", bytes.NewReader(text)); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (b *bucket) erase(o *object) error {
	if !b.keeps(o.Key) {
		return nil
	}
	if err := os.Remove(b.recordPath(o)); err != nil {
		return err
	}
	b.discardBytes(o)
	return nil
}

func writeFile(path string, content io.Reader) (int64, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(f, content)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return n, err
}
