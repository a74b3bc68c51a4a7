package flatten_test

import (
	"context"
	"strings"
	"testing"

	"firn/shared/load/flatten"
)

// The last records make AT text, so the batch is read twice, and each sink must forget the first pass.
func TestBothSinksGetTheSameRows(t *testing.T) {
	const first = `{"at":"2024-03-01T10:00:00Z","s":"a,\"b\"\r\n","e":"","n":"x"}` + "\n"
	const many = 5000
	fill := func(sink flatten.Sink) {
		_, err := flatten.Stage(t.Context(), []flatten.File{fileOf(strings.Repeat(first, many) + "{bad}\n" + strings.Repeat(`{"at":"soon"}`, 100))}, flatten.Options{
			Table:    "T",
			Describe: func(context.Context, string) (columns, error) { return columns{"N": integer}, nil },
			Sink:     sink,
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := sink.Append(t.Context(), [][]string{{"files", "", `a"b`}}); err != nil {
			t.Fatal(err)
		}
	}

	rows := &flatten.Rows{}
	fill(rows)
	same(t, "rows", many+102, len(rows.Values))
	same(t, "first row", []any{"1", "0", `web/a "b",c`, "1", "0", `{"N":"x"}`, "2024-03-01T10:00:00Z", "a,\"b\"\r\n", "", nil}, rows.Values[0])
	same(t, "appended row", []any{"files", nil, `a"b`}, rows.Values[many+101])

	var copied []map[int]string
	parts := &flatten.Parts{Put: func(_ context.Context, name string, data []byte) error {
		if strings.HasPrefix(name, "2/") {
			copied = append(copied, readPart(t, data)...)
		}
		return nil
	}}
	fill(parts)
	same(t, "folder", "2/", parts.Folder())
	same(t, "rows in parts", len(rows.Values), len(copied))
	for i, values := range rows.Values {
		fields := map[int]string{}
		for j, value := range values {
			if value != nil {
				fields[j+1] = value.(string)
			}
		}
		same(t, "row", fields, copied[i])
	}
}
