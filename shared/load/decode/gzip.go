package decode

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
)

// gzipMembers reads one member after another. Like gunzip it passes over the zeros
// with which block devices and some writers pad a file; gzip.Reader takes them for a bad header.
type gzipMembers struct {
	packed *bufio.Reader
	member gzip.Reader
	open   bool
}

//nolint:errorlint // as in window.end
func (g *gzipMembers) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !g.open {
			if err := g.next(); err != nil {
				return 0, err
			}
		}
		n, err = g.member.Read(p)
		if err == io.EOF {
			g.open = false
			err = nil
		}
	}
	return n, err
}

func (g *gzipMembers) next() error {
	for {
		if first, err := g.packed.Peek(1); err != nil {
			return err
		} else if first[0] != 0 {
			break
		}
		_, _ = g.packed.Discard(1) // it is in the buffer
	}
	err := g.member.Reset(g.packed)
	if err == io.EOF { //nolint:errorlint // as in window.end
		return io.ErrUnexpectedEOF
	}
	g.member.Multistream(false)
	g.open = err == nil
	return err
}
