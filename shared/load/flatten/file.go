package flatten

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
)

// currentFile is what a worker knows about the file of the record at hand.
type currentFile struct {
	index          int
	indexCell      cell
	nameCell       cell
	partitions     []partition
	checkedColumns []*decode.Path // the header that checkHeader last passed
}

type partition struct {
	key, value []byte
	name       string // of its column
}

func (w *worker) enter(index int) {
	if index == w.file.index {
		return
	}
	name := w.files[index].Name
	w.file = currentFile{
		index:     index,
		indexCell: plainCell([]byte(strconv.Itoa(index))),
		nameCell:  textCell([]byte(strings.ToValidUTF8(name, "\ufffd"))),
	}
	for _, p := range column.Partitions(strings.TrimPrefix(name, w.Prefix)) {
		w.file.partitions = append(w.file.partitions, partition{[]byte(p.Field), []byte(p.Value), w.columnOf(p.Field)})
	}
	w.enterFile(index)
}

// addPartitions gives a record the fields that its folders name. Its own fields win.
func (w *worker) addPartitions(values []decode.Field) []decode.Field {
	for _, p := range w.file.partitions {
		if !slices.ContainsFunc(values, func(v decode.Field) bool { return w.fields[v.Path.ID].name == p.name }) {
			values = w.parser.Supply(p.key, p.value)
		}
	}
	return values
}

// checkHeader refuses a CSV file whose first row names none of an existing table's columns. That row is more likely data.
func (w *worker) checkHeader(ctx context.Context, t *table, rec *decode.Record) error {
	line := rec.GuessedHeaderLine()
	header := w.parser.Columns()
	if line == 0 || len(w.file.checkedColumns) > 0 && &header[0] == &w.file.checkedColumns[0] {
		return nil
	}
	w.file.checkedColumns = header
	if err := await(ctx, w.chunk.turn); err != nil {
		return err
	}
	isKnown := func(path *decode.Path) bool {
		f := w.fields[path.ID]
		_, exists := t.columns[t.names.Column(f.id)]
		return exists || f.watched || w.pinned.Has(f.name)
	}
	hasFields := slices.ContainsFunc(slices.Collect(maps.Keys(t.columns)), func(name string) bool { return !w.reserved[name] })
	if hasFields && !slices.ContainsFunc(header, isKnown) {
		w.schema.refused[w.file.index] = &decode.Error{Line: line, Reason: "this row names none of the table's columns; " +
			"if the file has no header, set header to the names of its columns, and if this row is one, set header_line"}
	}
	return nil
}
