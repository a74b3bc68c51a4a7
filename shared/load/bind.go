package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The most that one INSERT holds. Snowflake cannot retry a statement of over 1 MB, values included.
const (
	insertValues = 10_000
	insertBytes  = 800_000
)

// heldParts is the shelf of stream mode, which has no stage.
type heldParts struct{ parts []heldPart }

type heldPart struct {
	path string
	data []byte
}

func (h *heldParts) Put(_ context.Context, path string, data []byte) error {
	h.parts = append(h.parts, heldPart{path, slices.Clone(data)})
	return nil
}

func (*heldParts) Delete(context.Context, string) error { return nil }

// insertInto does with bound INSERTs what COPY does with a folder of the stage, and returns the rows inserted.
func (h *heldParts) insertInto(ctx context.Context, session *snowflake.Session, table sqltext.Name, width int, folder string) (int64, error) {
	insert := boundInsert{session: session, table: table, width: width}
	for _, part := range h.parts {
		if !strings.HasPrefix(part.path, folder) {
			continue
		}
		unpacked, err := gzip.NewReader(bytes.NewReader(part.data))
		if err != nil {
			return 0, err
		}
		text, err := io.ReadAll(unpacked)
		for rest := string(text); rest != "" && err == nil; {
			var row []*string
			row, rest = cutRow(rest)
			err = insert.add(ctx, row)
		}
		if err != nil {
			return 0, err
		}
	}
	err := insert.flush(ctx)
	return insert.inserted, err
}

// cutRow reads one staged row as flatten.FileFormat has COPY read it. encoding/csv would
// not do: it cannot tell NULL from "", and turns a value's CRLF into LF.
func cutRow(text string) (row []*string, rest string) {
	for {
		end := 0
		for strings.HasPrefix(text[end:], `"`) { // a doubled quote ends one quoted run and starts the next
			end += strings.IndexByte(text[end+1:], '"') + 2
		}
		switch bare := strings.IndexAny(text[end:], ",\n"); {
		case end > 0:
			row = append(row, new(strings.ReplaceAll(text[1:end-1], `""`, `"`)))
		case bare > 0:
			row, end = append(row, new(text[:bare])), bare
		default:
			row = append(row, nil)
		}
		if text[end] == '\n' {
			return row, text[end+1:]
		}
		text = text[end+1:]
	}
}

// boundInsert gathers rows of text into as few statements as will hold them.
type boundInsert struct {
	session *snowflake.Session
	table   sqltext.Name
	width   int

	rows     []string
	values   []any
	size     int
	inserted int64
}

func (b *boundInsert) add(ctx context.Context, row []*string) error {
	marks := slices.Repeat([]string{"NULL"}, b.width)
	var values []any
	size := len(", NULL") * b.width
	for i, value := range row {
		if value != nil {
			marks[i], values, size = "?", append(values, *value), size+len(*value)
		}
	}
	if b.size+size > insertBytes || len(b.values)+len(values) > insertValues {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.rows, b.values, b.size = append(b.rows, "("+strings.Join(marks, ", ")+")"), append(b.values, values...), b.size+size
	return nil
}

func (b *boundInsert) flush(ctx context.Context) error {
	if len(b.rows) == 0 {
		return nil
	}
	inserted, err := b.session.Exec(ctx, fmt.Sprintf("INSERT INTO %s VALUES %s", b.table, strings.Join(b.rows, ", ")), b.values...)
	b.rows, b.values, b.size, b.inserted = nil, nil, 0, b.inserted+inserted
	return err
}
