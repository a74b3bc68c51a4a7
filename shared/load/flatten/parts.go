package flatten

import (
	"bytes"
	"context"
	"fmt"

	"github.com/klauspost/compress/gzip"
)

// FileFormat describes the parts to COPY INTO. Rows are as wide as their last value, since columns appear mid-batch.
const FileFormat = `TYPE = CSV COMPRESSION = GZIP FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE_UNENCLOSED_FIELD = NONE ` +
	`NULL_IF = () ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE`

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
}

func (*Parts) newBlock() block { return new(csvBlock) }

func (p *Parts) write(ctx context.Context, b block) error {
	rows := b.(*csvBlock)
	if len(*rows) == 0 {
		return nil
	}
	if !p.open {
		p.startPart()
	}
	if _, err := p.compressor.Write(*rows); err != nil {
		return err
	}
	*rows = (*rows)[:0]
	if p.compressed.Len() < partBytes {
		return nil
	}
	return p.flush(ctx)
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
type csvBlock []byte

func (b *csvBlock) add(row []cell) {
	out := *b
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
	*b = append(out, '\n')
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
