package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"sync"
	"time"

	"firn/shared/load/batch"
	"firn/shared/load/inbox"
)

// smallFile is the size up to which a file is fetched ahead of its turn. For
// such files, waiting for S3 to answer takes far longer than decoding.
const smallFile = 512 << 10

// source opens the files of one batch, in order.
type source struct {
	bucket  Opener
	files   []*batch.File
	ahead   map[int]chan fetched
	running sync.WaitGroup
	// lastRead is when a file last gave bytes.
	lastRead time.Time
}

type fetched struct {
	body   io.ReadCloser
	object inbox.Object
	err    error
}

// open returns the bytes of the ith file. Reading them to the end sets its Digest.
func (s *source) open(ctx context.Context, i int) (io.ReadCloser, error) {
	s.fetchAhead(ctx, i+1)
	f := s.files[i]
	if f.Refusal != nil {
		return nil, f.Refusal
	}
	if f.Outdated {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	var got fetched
	if arrival := s.ahead[i]; arrival != nil {
		got = <-arrival
		delete(s.ahead, i)
	}
	if got.body == nil && got.err == nil {
		got.body, got.object, got.err = s.bucket.Open(ctx, f.Object)
	}
	if got.err != nil {
		return nil, got.err
	}
	f.Object = got.object
	return &digester{ReadCloser: got.body, hash: sha256.New(), sum: &f.Digest, lastRead: &s.lastRead}, nil
}

func (s *source) fetchAhead(ctx context.Context, first int) {
	for i := first; i < min(first+inbox.S3Calls, len(s.files)); i++ {
		f := s.files[i]
		if s.ahead[i] != nil || f.Size > smallFile || f.Refusal != nil || f.Outdated || f.InMemory() {
			continue
		}
		arrival := make(chan fetched, 1)
		s.ahead[i] = arrival
		object := f.Object
		s.running.Go(func() { arrival <- s.fetchWhole(ctx, object) })
	}
}

// fetchWhole returns nothing if the file is larger than its announcement said.
func (s *source) fetchWhole(ctx context.Context, announced inbox.Object) fetched {
	body, object, err := s.bucket.Open(ctx, announced)
	if err != nil {
		return fetched{err: err}
	}
	defer body.Close()
	if object.Size > smallFile {
		return fetched{}
	}
	data, err := io.ReadAll(body)
	return fetched{io.NopCloser(bytes.NewReader(data)), object, err}
}

type digester struct {
	io.ReadCloser
	hash     hash.Hash
	sum      *string
	lastRead *time.Time
}

func (d *digester) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if n > 0 {
		d.hash.Write(p[:n])
		*d.lastRead = time.Now()
	}
	if errors.Is(err, io.EOF) {
		*d.sum = hex.EncodeToString(d.hash.Sum(nil))
	}
	return n, err
}
