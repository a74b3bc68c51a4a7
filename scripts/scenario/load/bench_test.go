package load_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/klauspost/compress/gzip"

	"firn/events/corpus"
	"firn/scripts/sandbox"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// BenchmarkLoaderMemory measures the peak resident memory of the real bootstrap,
// in a process of its own, from its start to the end of a batch of one file.
func BenchmarkLoaderMemory(b *testing.B) {
	const limit = 128e6
	for _, events := range []int{200_000, 2_000_000} {
		b.Run(strconv.Itoa(events), func(b *testing.B) {
			for b.Loop() {
				peak := loadInOwnProcess(b, events)
				if b.ReportMetric(peak/1e6, "peak-MB"); peak > limit {
					b.Errorf("the loader used %.0f MB, and the limit is %.0f", peak/1e6, limit/1e6)
				}
			}
		})
	}
}

func loadInOwnProcess(b *testing.B, events int) (peakBytes float64) {
	b.Helper()
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	file, err := config.Parse("firn.yaml", []byte(webLoad()), catalogue.Views())
	check(err)
	box, err := sandbox.Open(b.Context(), file.Envs[0], sandbox.Options{Dir: b.TempDir(), Now: time.Now})
	check(err)
	defer box.Close()
	check(dropCorpus(b, box, events))

	loader := sandboxtest.StartProcess(b, box, config.Loader, webLoad())
	_, err = box.Cloud.Poll(b.Context(), box.Env.Queue(), loader.Invoke)
	check(err)
	_, peakBytes = loader.Stop()

	session, err := box.Connect(b.Context(), "test")
	check(err)
	defer session.Close()
	rows, err := snowflake.One(b.Context(), session, func(row snowflake.Row) int64 { return row.Int("N") }, "SELECT COUNT(*) AS N FROM EVENTS")
	if check(err); rows != int64(events) {
		b.Fatalf("%d of %d events were loaded", rows, events)
	}
	return peakBytes
}

func dropCorpus(b *testing.B, box *sandbox.Sandbox, events int) error {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "events.ndjson.gz"))
	if err != nil {
		return err
	}
	defer file.Close()
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	buffered := bufio.NewWriter(packed)
	corpus.Write(buffered, events)
	if err := errors.Join(buffered.Flush(), packed.Close()); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	landing := store.New(box.Cloud.Config("producer"), box.Env.LandingBucket())
	_, err = landing.Client.PutObject(b.Context(), &s3.PutObjectInput{Bucket: &landing.Bucket, Key: new("web/events.ndjson.gz"), Body: file})
	return err
}
