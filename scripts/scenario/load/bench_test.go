package load_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/klauspost/compress/gzip"

	"firn/events/corpus"
	"firn/scripts/sandbox"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// BenchmarkLoaderMemory measures the peak resident memory of the real bootstrap,
// in a process of its own, from its start to the end of a batch of one file.
func BenchmarkLoaderMemory(b *testing.B) {
	const limit = 128e6
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("needs Linux, as Lambda does")
	}
	bootstrap := filepath.Join(b.TempDir(), "bootstrap")
	build := exec.CommandContext(b.Context(), "go", "build", "-tags", "lambda.norpc,minicore_disabled", "-o", bootstrap, "firn/functions/loader")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for _, events := range []int{200_000, 2_000_000} {
		b.Run(strconv.Itoa(events), func(b *testing.B) {
			for b.Loop() {
				peak := loadInOwnProcess(b, bootstrap, events)
				if b.ReportMetric(peak/1e6, "peak-MB"); peak > limit {
					b.Errorf("the loader used %.0f MB, and the limit is %.0f", peak/1e6, limit/1e6)
				}
			}
		})
	}
}

func loadInOwnProcess(b *testing.B, bootstrap string, events int) (peakBytes float64) {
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

	settings := box.Env.Snowflake
	deployed := fmt.Sprintf("snowflake: {account: %s, host: %s, port: %d, auth: {method: password, secret: %s}}\n%s",
		settings.Account, settings.Host, settings.Port, settings.Auth.Secret, webLoad())
	check(os.WriteFile(filepath.Join(filepath.Dir(bootstrap), config.DeployedFile), []byte(deployed), 0o600))

	payloads, replies := make(chan []byte, 1), make(chan []byte, 1)
	runtime := httptest.NewServer(lambdaRuntime(payloads, replies))
	defer runtime.Close()
	function := exec.CommandContext(b.Context(), bootstrap)
	function.Env = append(box.Cloud.Environ(string(config.Loader)),
		config.EnvVariable+"="+config.Local, "AWS_LAMBDA_RUNTIME_API="+runtime.Listener.Addr().String())
	function.Stderr = os.Stderr
	check(function.Start())
	defer func() { _, _ = function.Process.Kill(), function.Wait() }()

	_, err = box.Cloud.Poll(b.Context(), box.Env.Queue(), func(_ context.Context, payload []byte) ([]byte, error) {
		payloads <- payload
		select {
		case reply := <-replies:
			return reply, nil
		case <-time.After(job.Timeout):
			return nil, context.DeadlineExceeded
		}
	})
	check(err)
	// The figure that wait reports would include this process's, which the child inherits until it execs.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", function.Process.Pid))
	check(err)
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	check(err)

	session, err := box.Connect(b.Context(), "test")
	check(err)
	defer session.Close()
	rows, err := snowflake.One(b.Context(), session, func(row snowflake.Row) int64 { return row.Int("N") }, "SELECT COUNT(*) AS N FROM EVENTS")
	if check(err); rows != int64(events) {
		b.Fatalf("%d of %d events were loaded", rows, events)
	}
	return kibibytes * 1024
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

// lambdaRuntime serves the two calls of https://docs.aws.amazon.com/lambda/latest/dg/runtimes-api.html that a function makes.
func lambdaRuntime(payloads <-chan []byte, replies chan<- []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/next") {
			reply, _ := io.ReadAll(r.Body)
			replies <- reply
			w.WriteHeader(http.StatusAccepted)
			return
		}
		select {
		case payload := <-payloads:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "benchmark")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(job.Timeout).UnixMilli(), 10))
			_, _ = w.Write(payload)
		case <-r.Context().Done():
		}
	}
}
