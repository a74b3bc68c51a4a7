package flatten_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
)

var (
	integer   = sqltext.Type{Kind: sqltext.Number, Size: 38}
	float     = sqltext.Type{Kind: sqltext.Float}
	text      = sqltext.Type{Kind: sqltext.Varchar, Size: 16 << 20}
	boolean   = sqltext.Type{Kind: sqltext.Boolean}
	timestamp = sqltext.Type{Kind: sqltext.TimestampTZ, Size: 9}
	date      = sqltext.Type{Kind: sqltext.Date}
	variant   = sqltext.Type{Kind: sqltext.Variant}
)

type (
	columns = map[string]sqltext.Type
	cells   = map[string]string // a NULL has no entry
)

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// warehouse remembers the columns that batches add, as Snowflake would.
type warehouse struct {
	flatten.Options
	tables map[string]columns
	fields map[string]map[string]string // by table
	chosen map[string]bool
}

// staged is a batch, read back as COPY would read it.
type staged struct {
	*flatten.Batch
	parts []string
	rows  []row
	bad   []badRecord
}

type row struct {
	table  string
	file   int
	line   int64
	offset int64
	cells  cells
}

type badRecord struct {
	decode.Fragment
	file   int
	reason string
}

func fileOf(content string) flatten.File {
	return flatten.File{Name: `web/a "b",c`, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

func (w *warehouse) load(t fataler, contents ...string) staged {
	t.Helper()
	var files []flatten.File
	for _, content := range contents {
		files = append(files, fileOf(content))
	}
	return w.stage(t, files...)
}

func (w *warehouse) replay(t fataler, bad ...badRecord) staged {
	t.Helper()
	var files []flatten.File
	for _, b := range bad {
		files = append(files, flatten.File{Name: "again", Replay: &b.Fragment})
	}
	return w.stage(t, files...)
}

func (w *warehouse) stage(t fataler, files ...flatten.File) staged {
	t.Helper()
	parts := map[string][]byte{}
	opts := w.Options
	if opts.Table == "" {
		opts.Table = "T"
	}
	if opts.Describe == nil {
		opts.Describe = func(_ context.Context, table string) (columns, error) { return w.tables[table], nil }
	}
	opts.Recall = func(table string) flatten.Memory { return flatten.Memory{Fields: w.fields[table], Chosen: w.chosen} }
	sink := &flatten.Parts{Put: func(_ context.Context, name string, data []byte) error {
		parts[name] = bytes.Clone(data)
		return nil
	}}
	opts.Sink = sink
	batch, err := flatten.Stage(context.Background(), files, opts)
	if err != nil {
		t.Fatalf("Stage: %v", err)
	}
	s := staged{Batch: batch}
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		if !strings.HasPrefix(part, sink.Folder()) {
			continue
		}
		s.parts = append(s.parts, part)
		for _, fields := range readPart(t, parts[part]) {
			s.add(t, files, fields)
		}
	}
	s.checkCounts(t)
	w.addColumns(batch)
	return s
}

func (w *warehouse) addColumns(batch *flatten.Batch) {
	if w.tables == nil {
		w.tables = map[string]columns{}
	}
	if w.fields == nil {
		w.fields = map[string]map[string]string{}
	}
	for _, table := range batch.Tables {
		w.fields[table.Name] = table.Fields
		if w.tables[table.Name] == nil {
			w.tables[table.Name] = columns{}
		}
		for _, c := range table.Columns {
			if c.New {
				w.tables[table.Name][c.Name] = c.Type
			}
		}
	}
}

func (s *staged) add(t fataler, files []flatten.File, fields map[int]string) {
	t.Helper()
	number := func(field int) int64 {
		n, err := strconv.ParseInt(fields[field], 10, 64)
		if err != nil {
			t.Fatalf("field %d: %v", field, err)
		}
		return n
	}
	r := row{file: int(number(flatten.FieldFile)), line: number(flatten.FieldLine), offset: number(flatten.FieldOffset), cells: cells{}}
	if fields[flatten.FieldName] != files[r.file].Name {
		t.Fatalf("a row of %q names %q", files[r.file].Name, fields[flatten.FieldName])
	}
	if number(flatten.FieldTable) == 0 {
		fragment := decode.Fragment{Line: r.line, Offset: r.offset, Raw: fields[flatten.FieldRaw], Context: fields[flatten.FieldContext]}
		s.bad = append(s.bad, badRecord{fragment, r.file, fields[flatten.FieldReason]})
		return
	}
	for _, table := range s.Tables {
		if int64(table.Number) != number(flatten.FieldTable) {
			continue
		}
		r.table = table.Name
		for field, value := range fields {
			if field == flatten.FieldUnmapped {
				r.cells[column.Unmapped] = value
			} else if field >= flatten.FieldColumns {
				r.cells[table.Columns[field-flatten.FieldColumns].Name] = value
			}
		}
	}
	s.rows = append(s.rows, r)
}

// checkCounts holds the batch's figures against its parts, as the loader holds them against COPY's.
func (s *staged) checkCounts(t fataler) {
	t.Helper()
	got, want := map[string]int64{}, map[string]int64{"all": s.Rows}
	for _, table := range s.Tables {
		want["table "+table.Name] = table.Rows
	}
	for i, file := range s.Files {
		want[fmt.Sprint("rows ", i)], want[fmt.Sprint("bad ", i)] = file.Rows, file.Bad
	}
	for _, r := range s.rows {
		got["all"]++
		got["table "+r.table]++
		got[fmt.Sprint("rows ", r.file)]++
	}
	for _, b := range s.bad {
		got["all"]++
		got[fmt.Sprint("bad ", b.file)]++
	}
	for what, n := range want {
		if got[what] != n {
			t.Fatalf("%s: the batch says %d, and its parts hold %d", what, n, got[what])
		}
	}
}

func (s *staged) cells() []cells {
	var all []cells
	for _, r := range s.rows {
		all = append(all, r.cells)
	}
	return all
}

// readPart reads one gzip member under flatten.FileFormat. encoding/csv would not do: it changes CRLF and has no NULL.
func readPart(t fataler, part []byte) (rows []map[int]string) {
	t.Helper()
	z, err := gzip.NewReader(bytes.NewReader(part))
	if err != nil {
		t.Fatalf("gzip: %v", err)
	}
	z.Multistream(false)
	data, err := io.ReadAll(z)
	if err != nil {
		t.Fatalf("gzip: %v", err)
	}
	fields := map[int]string{}
	for rest, n := string(data), 1; rest != ""; rest, n = rest[1:], n+1 {
		end := strings.IndexAny(rest, ",\n\r\"")
		if rest[0] == '"' {
			for end = 0; rest[end] == '"'; {
				end += strings.IndexByte(rest[end+1:], '"') + 2
			}
			fields[n] = strings.ReplaceAll(rest[1:end-1], `""`, `"`)
		} else if end > 0 {
			fields[n] = rest[:end]
		}
		switch rest = rest[end:]; rest[0] {
		case '\n':
			rows, fields, n = append(rows, fields), map[int]string{}, 0
		case ',':
		default:
			t.Fatalf("field %d of row %d is followed by %q", n, len(rows)+1, rest[0])
		}
	}
	return rows
}
