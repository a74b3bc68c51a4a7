package flatten

import (
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"firn/shared/load/decode"
)

const (
	chunkBytes   = 512 << 10
	chunkRecords = 2048
	maxWorkers   = 8 // Lambda has at most six cores, and one reader feeds no more
)

// chunk is a run of records, from one file or several, that one worker flattens.
type chunk struct {
	text    []byte
	records []record
	size    int // of the records and their headers, since the row of a bad record repeats its CSV header
	out     block

	turn chan struct{} // closed when all earlier chunks are done
	done chan struct{}
}

type record struct {
	decode.Record
	file int
}

// pass is one attempt at a batch: a reader cuts files into chunks, workers turn those into rows, and a
// collector hands them, in order, to the sink.
type pass struct {
	files   []File
	rules   *rules
	known   *findings
	schema  *schema
	workers []*worker

	work, ordered, free chan *chunk

	// Only the reader uses these.
	filling   *chunk
	sent      int
	notes     map[int][]string
	abandoned bool // a file failed after some of it had gone to the workers
}

func newPass(files []File, rules *rules, known *findings) *pass {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	p := &pass{
		files: files, rules: rules, known: known,
		schema:  newSchema(rules, known),
		work:    make(chan *chunk, 2*workers),
		ordered: make(chan *chunk, 2*workers),
		free:    make(chan *chunk, 2*workers+2),
		filling: &chunk{out: rules.Sink.newBlock()},
		notes:   map[int][]string{},
	}
	for range workers {
		p.workers = append(p.workers, newWorker(files, p.schema))
	}
	return p
}

func (p *pass) run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return p.read(running) })
	group.Go(func() error { return p.collect(running) })
	for _, w := range p.workers {
		group.Go(func() error {
			for c := range p.work {
				if err := w.flatten(running, c); err != nil {
					return err
				}
				close(c.done)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || p.abandoned {
		return err
	}
	return p.rules.Sink.flush(ctx)
}

func (p *pass) read(ctx context.Context) error {
	defer close(p.work)
	defer close(p.ordered)
	for i := range p.files {
		if p.known.failed[i] != nil {
			continue
		}
		// A small file gets a chunk with room for all of it, so that it can still be taken back.
		if p.filling.size > chunkBytes/2 || len(p.filling.records) > chunkRecords/2 {
			if err := p.send(ctx); err != nil {
				return err
			}
		}
		sent, before := p.sent, *p.filling
		err := p.readFile(ctx, i)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			p.known.failed[i] = err
			if p.sent == sent {
				*p.filling = before
			} else {
				p.abandoned = true
			}
		}
	}
	return p.send(ctx)
}

func (p *pass) readFile(ctx context.Context, i int) error {
	file, opts := p.files[i], p.rules.Decode
	if file.Replay != nil {
		reader, err := decode.Replay(*file.Replay, opts)
		if err != nil {
			return err
		}
		return p.readRecords(ctx, i, reader)
	}
	if file.UTF8 {
		opts.Encoding = ""
	}
	body, err := file.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	reader, err := decode.NewReader(interruptible{ctx, body}, opts)
	if err != nil {
		return err
	}
	defer reader.Close()
	return p.readRecords(ctx, i, reader)
}

func (p *pass) readRecords(ctx context.Context, file int, reader *decode.Reader) error {
	for {
		rec, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			p.notes[file] = reader.Notes()
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.add(ctx, record{rec, file}); err != nil {
			return err
		}
	}
}

// interruptible stops a file that yields no record for a long time, such as gigabytes of blanks.
type interruptible struct {
	ctx context.Context //nolint:containedctx // Read cannot take one
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.ctx.Err() != nil {
		return n, errors.Join(r.ctx.Err(), err)
	}
	return n, err
}

func (p *pass) add(ctx context.Context, rec record) error {
	if p.abandoned { // the pass reads on only to find any other corrupt files
		return nil
	}
	size := len(rec.Data) + rec.HeaderBytes()
	if p.filling.size+size > chunkBytes || len(p.filling.records) == chunkRecords {
		if err := p.send(ctx); err != nil {
			return err
		}
	}
	c := p.filling
	if len(rec.Data) > chunkBytes { // the worker borrows the reader's buffer, so the reader has to wait
		c.text = rec.Data
		c.records = append(c.records, rec)
		if err := p.send(ctx); err != nil {
			return err
		}
		return await(ctx, c.done)
	}
	c.size += size
	start := len(c.text)
	c.text = append(c.text, rec.Data...)
	rec.Data = c.text[start:]
	c.records = append(c.records, rec)
	return nil
}

func (p *pass) send(ctx context.Context) error {
	c := p.filling
	if p.abandoned || len(c.records) == 0 {
		return nil
	}
	size := min(cap(c.text), chunkBytes)
	c.turn, c.done = make(chan struct{}), make(chan struct{})
	for _, queue := range []chan *chunk{p.ordered, p.work} {
		select {
		case queue <- c:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.sent++
	select {
	case p.filling = <-p.free:
	default:
		p.filling = &chunk{text: make([]byte, 0, size), out: p.rules.Sink.newBlock()}
	}
	return nil
}

func (p *pass) collect(ctx context.Context) error {
	for c := range p.ordered {
		close(c.turn)
		if err := await(ctx, c.done); err != nil {
			return err
		}
		if err := p.rules.Sink.write(ctx, c.out); err != nil {
			return err
		}
		if len(c.text) <= chunkBytes && len(p.free) < cap(p.free) {
			c.text, c.records = c.text[:0], c.records[:0]
			c.size = 0
			p.free <- c
		}
	}
	return nil
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
