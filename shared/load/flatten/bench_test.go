//go:build unix

package flatten_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"firn/events/corpus"
	"firn/shared/column"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

const corpusEvents = 200_000

// BenchmarkStage compares Stage with a plain baseline, from a file on disk to compressed CSV, into a new table.
func BenchmarkStage(b *testing.B) {
	const target, rounds, repeats = 8, 3, 5
	path := filepath.Join(b.TempDir(), "events.ndjson")
	var events bytes.Buffer
	corpus.Write(&events, corpusEvents)
	if err := os.WriteFile(path, events.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	file := flatten.File{Name: "web/2026/01/01/events.ndjson", Open: func() (io.ReadCloser, error) { return os.Open(path) }}
	for b.Loop() {
		var size, plainSize int64
		var cpu, wall, plainCPU float64
		// Taking turns evens out a noisy host. Stage is repeated, as one run is short enough to fall within a lull or a burst.
		for range rounds {
			for range repeats {
				used, took := measure(func() { size = stageAll(b, file, corpusEvents) })
				cpu, wall = cpu+used/(rounds*repeats), wall+took/(rounds*repeats)
			}
			used, _ := measure(func() { plainSize = baseline(b, file) })
			plainCPU += used / rounds
		}
		b.ReportMetric(corpusEvents/cpu, "events/cpu-s")
		b.ReportMetric(corpusEvents/plainCPU, "baseline-events/cpu-s")
		b.ReportMetric(plainCPU/cpu, "x-baseline")
		b.ReportMetric(cpu/wall, "cores")
		b.ReportMetric(corpusEvents/wall, "events/s")
		b.ReportMetric(float64(size)/1e6, "staged-MB")
		b.ReportMetric(float64(plainSize)/1e6, "baseline-MB")
		if plainCPU/cpu < target {
			b.Errorf("Stage took %.2f CPU-seconds and the baseline %.2f: %.1f times as fast, and the target is %d", cpu, plainCPU, plainCPU/cpu, target)
		}
	}
}

// BenchmarkStageMemory streams events that are never all in memory, and watches the heap.
func BenchmarkStageMemory(b *testing.B) {
	const limit = 64 << 20 // half of what the whole loader may use
	for _, events := range []int{corpusEvents, 10 * corpusEvents} {
		b.Run(strconv.Itoa(events), func(b *testing.B) {
			file := flatten.File{Name: "events", Open: func() (io.ReadCloser, error) {
				r, w := io.Pipe()
				go func() {
					buffered := bufio.NewWriterSize(w, 64<<10)
					corpus.Write(buffered, events)
					w.CloseWithError(buffered.Flush())
				}()
				return r, nil
			}}
			for b.Loop() {
				peak := peakHeap(func() { stageAll(b, file, events) })
				b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MiB")
				if peak > limit {
					b.Errorf("the heap reached %d MiB, and the limit is %d", peak>>20, limit>>20)
				}
			}
		})
	}
}

func stageAll(b *testing.B, file flatten.File, events int) (size int64) {
	b.Helper()
	batch, err := flatten.Stage(b.Context(), []flatten.File{file}, flatten.Options{
		Table:    "EVENTS",
		Key:      []string{"messageId"},
		Describe: func(context.Context, string) (columns, error) { return nil, nil },
		Sink: &flatten.Parts{Put: func(_ context.Context, _ string, data []byte) error {
			size += int64(len(data))
			return nil
		}},
	})
	if err != nil || batch.Files[0].Rows != int64(events) || batch.Files[0].Unmapped != 0 || len(batch.Tables[0].Columns) != 41 {
		b.Fatalf("staged %+v, %v", batch, err)
	}
	return size
}

func measure(work func()) (cpu, wall float64) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before, start := used(), time.Now()
	work()
	return (used() - before).Seconds(), time.Since(start).Seconds()
}

func peakHeap(work func()) (peak uint64) {
	runtime.GC()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for tick := time.Tick(time.Millisecond); ; {
		metrics.Read(heap)
		peak = max(peak, heap[0].Value.Uint64())
		select {
		case <-done:
			return peak
		case <-tick:
		}
	}
}

// baseline does Stage's job the plain way: encoding/json into maps, encoding/csv and compress/gzip. It reads each line
// alone, so that a bad one could be set aside, names columns, and types values. It streams, and caches the names.
func baseline(b *testing.B, file flatten.File) int64 {
	b.Helper()
	body, err := file.Open()
	if err != nil {
		b.Fatal(err)
	}
	defer body.Close()
	var size counter
	zipped := gzip.NewWriter(&size)
	out := csv.NewWriter(zipped)
	type known struct {
		name  string
		slot  int
		kinds map[sqltext.Kind]bool
	}
	columns := map[string]*known{}
	for lines, line := bufio.NewScanner(body), 1; lines.Scan(); line++ {
		var event map[string]any
		in := json.NewDecoder(bytes.NewReader(lines.Bytes()))
		in.UseNumber()
		if err := in.Decode(&event); err != nil {
			b.Fatal(err)
		}
		row := append(make([]string, 0, 2+len(columns)), file.Name, strconv.Itoa(line))[:2+len(columns)]
		walk("", event, func(path string, kind sqltext.Kind, value string) {
			c := columns[path]
			if c == nil {
				c = &known{column.Name(path), len(row), map[sqltext.Kind]bool{}}
				columns[path], row = c, append(row, "")
			}
			row[c.slot], c.kinds[kind] = value, true
		})
		_ = out.Write(row) // counter cannot fail
	}
	out.Flush()
	_ = zipped.Close()
	return int64(size)
}

func walk(prefix string, object map[string]any, visit func(path string, kind sqltext.Kind, value string)) {
	for key, value := range object {
		switch path := prefix + key; value := value.(type) {
		case map[string]any:
			walk(path+".", value, visit)
		case string:
			if at, err := time.Parse(time.RFC3339Nano, value); err == nil {
				visit(path, sqltext.TimestampTZ, at.Format("2006-01-02T15:04:05.999999999-07:00"))
			} else {
				visit(path, sqltext.Varchar, value)
			}
		case json.Number:
			if strings.ContainsAny(string(value), ".eE") {
				visit(path, sqltext.Float, string(value))
			} else {
				visit(path, sqltext.Number, string(value))
			}
		case bool:
			visit(path, sqltext.Boolean, strconv.FormatBool(value))
		case []any:
			encoded, _ := json.Marshal(value) // it has just been decoded
			visit(path, sqltext.Variant, string(encoded))
		}
	}
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
