package flatten

import "context"

// Sink receives the rows of one batch, in the order of their records. It is a [*Parts] or a [*Rows].
type Sink interface {
	// Append adds rows of the caller's own, after [Stage] or in place of it. An empty field is NULL.
	Append(ctx context.Context, rows [][]string) error

	// restart voids the rows received so far, at the start of each pass.
	restart()
	newBlock() block
	// write takes the rows out of a block that newBlock made.
	write(ctx context.Context, b block) error
	flush(ctx context.Context) error
}

// A block holds rows in the form that its sink wants. Each worker fills its own, so that work is spread over the cores.
type block interface {
	// add must not keep the row.
	add(row []cell)
}

// A cell is one field of a row. The zero value is NULL.
type cell struct {
	text  []byte
	valid bool
	plain bool // the text is known to hold no double quote
}

func textCell(text []byte) cell  { return cell{text: text, valid: true} }
func plainCell(text []byte) cell { return cell{text: text, valid: true, plain: true} }

func optionalCell(text string) cell { return cell{text: []byte(text), valid: text != ""} }

func appendRows(ctx context.Context, sink Sink, rows [][]string) error {
	b := sink.newBlock()
	for _, fields := range rows {
		row := make([]cell, len(fields))
		for i, field := range fields {
			row[i] = optionalCell(field)
		}
		b.add(row)
	}
	if err := sink.write(ctx, b); err != nil {
		return err
	}
	return sink.flush(ctx)
}

// Rows is the sink that keeps a batch in memory, for bound inserts.
type Rows struct {
	// Values holds a string or nil for each field. A row may end before the batch's last field.
	Values [][]any
}

// Append implements [Sink].
func (r *Rows) Append(ctx context.Context, rows [][]string) error { return appendRows(ctx, r, rows) }

func (r *Rows) restart()                  { r.Values = nil }
func (*Rows) newBlock() block             { return new(valueBlock) }
func (*Rows) flush(context.Context) error { return nil }

func (r *Rows) write(_ context.Context, b block) error {
	rows := b.(*valueBlock)
	r.Values = append(r.Values, *rows...)
	*rows = nil
	return nil
}

type valueBlock [][]any

func (b *valueBlock) add(row []cell) {
	values := make([]any, len(row))
	for i, c := range row {
		if c.valid {
			values[i] = string(c.text)
		}
	}
	*b = append(*b, values)
}
