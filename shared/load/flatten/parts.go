package flatten

import (
	"bytes"
	"context"
	"fmt"

	"github.com/klauspost/compress/gzip"
)

// FileFormat describes the parts to COPY INTO. The rows of a part have one length, as Snowflake demands.
// A later part may have longer rows, since columns appear mid-batch, so COPY must select its fields by number.
const FileFormat = `TYPE = CSV COMPRESSION = GZIP FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE_UNENCLOSED_FIELD = NONE NULL_IF = ()`

// partBytes is the compressed size at which a part ends. It keeps memory low, and gives COPY several files to load at once.
const partBytes = 8 << 20

// Parts is the sink that writes a batch as files for a stage, in [FileFormat].
type Parts struct {
	// Put stores one part, under a name such as 1/000001.csv.gz. It must not keep data.
	// It may run at the same time as [Options.Describe], but not as itself.
	Put func(ctx context.Context, name string, data []byte) error

	folder     int
	stored     int  // parts in the folder
	open       bool // a part has been started
	width      int  // fields in each row of that part
	padded     []byte
	compressed bytes.Buffer
	compressor *gzip.Writer
}

// Folder returns the folder that holds the batch, with a final slash. Parts that were put in other folders are void.
func (p *Parts) Folder() string { return fmt.Sprintf("%d/", p.folder) }

// Append implements [Sink]. The rows are stored at once, as one more part.
func (p *Parts) Append(ctx context.Context, rows [][]string) error { return appendRows(ctx, p, rows) }

func (p *Parts) restart() {
	p.folder++
	p.stored = 0
	p.open = false
	p.width = 0
}

func (*Parts) newBlock() block { return new(csvBlock) }

func (p *Parts) write(ctx context.Context, b block) error {
	rows := b.(*csvBlock)
	if len(rows.ends) == 0 {
		return nil
	}
	if rows.widest > p.width {
		if err := p.flush(ctx); err != nil {
			return err
		}
		p.width = rows.widest
	}
	if !p.open {
		p.startPart()
	}
	if err := p.compress(rows); err != nil {
		return err
	}
	*rows = csvBlock{text: rows.text[:0], ends: rows.ends[:0]}
	if p.compressed.Len() < partBytes {
		return nil
	}
	return p.flush(ctx)
}

// compress ends each row with the empty fields that it lacks. It gathers rows first, as many small writes are slow.
func (p *Parts) compress(rows *csvBlock) error {
	const gathered = 64 << 10
	ending := append(bytes.Repeat([]byte{','}, p.width), '\n')
	start := 0
	for _, end := range rows.ends {
		row := rows.text[start:end.offset]
		start = end.offset
		if len(p.padded)+len(row) > gathered {
			if _, err := p.compressor.Write(p.padded); err != nil {
				return err
			}
			if _, err := p.compressor.Write(row); err != nil {
				return err
			}
			p.padded, row = p.padded[:0], nil
		}
		p.padded = append(p.padded, row...)
		p.padded = append(p.padded, ending[end.fields:]...)
	}
	_, err := p.compressor.Write(p.padded)
	p.padded = p.padded[:0]
	return err
}

func (p *Parts) startPart() {
	if p.compressor == nil {
		p.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // only an unknown level is an error
	}
	p.compressed.Reset()
	p.compressor.Reset(&p.compressed)
	p.open = true
}

func (p *Parts) flush(ctx context.Context) error {
	if !p.open {
		return nil
	}
	p.open = false
	if err := p.compressor.Close(); err != nil {
		return err
	}
	name := fmt.Sprintf("%s%06d.csv.gz", p.Folder(), p.stored+1)
	if err := p.Put(ctx, name, p.compressed.Bytes()); err != nil {
		return fmt.Errorf("staging %s: %w", name, err)
	}
	p.stored++
	return nil
}

// csvBlock quotes every value, since COPY reads only a bare empty field as NULL. encoding/csv cannot write that difference.
type csvBlock struct {
	text   []byte // the rows, without line ends
	ends   []rowEnd
	widest int
}

type rowEnd struct{ offset, fields int }

func (b *csvBlock) add(row []cell) {
	out := b.text
	for i := range row {
		if i > 0 {
			out = append(out, ',')
		}
		c := &row[i]
		if !c.valid {
			continue
		}
		out = append(out, '"')
		if c.plain {
			out = append(out, c.text...)
		} else {
			out = appendDoublingQuotes(out, c.text)
		}
		out = append(out, '"')
	}
	b.text = out
	b.ends = append(b.ends, rowEnd{len(out), len(row)})
	b.widest = max(b.widest, len(row))
}

func appendDoublingQuotes(dst, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		dst = append(dst, before...)
		if !found {
			return dst
		}
		dst = append(dst, `""`...)
		text = after
	}
}
