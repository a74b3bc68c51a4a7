package decode

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
)

// An archive lists its files at its end, so it is copied to disk first. A Lambda has 512 MB there.
const (
	maxZipBytes     = 400 << 20
	maxZipListBytes = 2 << 20 // the list is held in memory
)

var (
	zipMagic = regexp.MustCompile(`^PK(\x03\x04|\x05\x06)`)
	// zipLitter matches folders, and the files that macOS and Windows add by themselves.
	zipLitter    = regexp.MustCompile(`(?i)(^|/)(__MACOSX/.*|\.DS_Store|\._[^/]*|thumbs\.db|desktop\.ini|_SUCCESS|\.[^/]*\.crc|)$`)
	zipDocuments = regexp.MustCompile(`(?i)((^|/)(read_?me|licen[cs]e)(\.txt)?|\.(md|pdf|html?|docx?|rtf))$`)
)

// zipReader reads an archive's files one after another, as if they were one.
type zipReader struct {
	*Reader
	opts    Options
	spool   *os.File
	files   []*zip.File // those that have not been read to their end
	current *Reader
	offset  int64 // the length of the text in the files before the current one
}

func newZipReader(src io.Reader, opts Options) (*Reader, error) {
	spool, err := os.CreateTemp("", "firn-*.zip")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name()) // so that a run that is killed leaves nothing; Windows allows it only in close
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	z := &zipReader{Reader: &Reader{in: &window{}}, opts: opts, spool: spool}
	z.Reader.next = z.next
	z.Reader.close = z.close
	if err := z.list(src); err != nil {
		z.close()
		return nil, err
	}
	return z.Reader, nil
}

func (z *zipReader) close() {
	_ = z.spool.Close() // nothing is read from it again
	_ = os.Remove(z.spool.Name())
}

func (z *zipReader) list(src io.Reader) error {
	size, err := io.Copy(z.spool, io.LimitReader(src, maxZipBytes+1))
	if err != nil {
		return err
	}
	if size > maxZipBytes {
		return &Error{Reason: fmt.Sprintf("the ZIP archive is over %d MiB; upload its files by themselves", maxZipBytes>>20)}
	}
	limited := &limitedAt{ReaderAt: z.spool, left: maxZipListBytes}
	archive, err := zip.NewReader(limited, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is ever used as a path
		return zipError(err)
	}
	limited.left = 1 << 62
	var total int64
	for _, file := range archive.File {
		const encrypted = 1
		switch size := file.FileInfo().Size(); {
		case slices.Contains([]string{"[Content_Types].xml", "mimetype"}, file.Name):
			return &Error{Reason: "the file is an Excel workbook or another office document; save it as CSV"}
		case zipLitter.MatchString(file.Name):
		case zipDocuments.MatchString(file.Name):
			z.note("documents in the ZIP archive, such as a README or a PDF, were skipped")
		case file.Flags&encrypted != 0:
			return &Error{Reason: "the ZIP archive is encrypted; upload it without a password"}
		case size < 0 || size > z.opts.MaxBytes-total:
			return &Error{Reason: tooLarge(z.opts.MaxBytes)}
		default:
			total += size
			z.files = append(z.files, file)
		}
	}
	if len(z.files) == 0 {
		return &Error{Reason: "the ZIP archive holds no data; " + whatIsRead}
	}
	return nil
}

func (z *zipReader) next() (Record, error) {
	for len(z.files) > 0 {
		rec, err := z.nextInFile()
		if fault, ok := errors.AsType[*Error](err); ok {
			return rec, &Error{fault.Line, fmt.Sprintf("in %.255q: %s", z.files[0].Name, fault.Reason)}
		}
		if err != io.EOF { //nolint:errorlint // as in window.end
			rec.Offset += z.offset
			return rec, err
		}
		for _, note := range z.current.Notes() {
			z.note("%s", note)
		}
		z.offset += z.current.in.offset
		z.files = z.files[1:]
		z.current = nil
	}
	return Record{}, io.EOF
}

func (z *zipReader) nextInFile() (Record, error) {
	if z.current == nil {
		body, err := z.files[0].Open()
		if err != nil {
			return Record{}, zipError(err)
		}
		opts := z.opts
		opts.MaxBytes = max(1, opts.MaxBytes-z.offset) // the files may be compressed once more
		z.current, err = newTextReader(zipFile{body}, opts)
		if err != nil {
			return Record{}, err
		}
	}
	return z.current.Next()
}

// zipFile makes damage the fault of the file, where any other reader's error would count as an outage.
type zipFile struct{ io.Reader }

func (f zipFile) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // as in window.end
		err = zipError(err)
	}
	return n, err
}

func zipError(err error) error {
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		return err
	}
	return &Error{Reason: fmt.Sprintf("the ZIP archive cannot be read (%v); upload it again, or upload its files by themselves", err)}
}

// limitedAt fails once it has given so many bytes.
type limitedAt struct {
	io.ReaderAt
	left int64
}

func (l *limitedAt) ReadAt(p []byte, offset int64) (int, error) {
	l.left -= int64(len(p))
	switch {
	case l.left < 0:
		return 0, fmt.Errorf("its list of files is over %d MiB", maxZipListBytes>>20)
	case offset < 0 || offset > maxZipBytes: // which the disk would report as its own error
		return 0, zip.ErrFormat
	}
	return l.ReaderAt.ReadAt(p, offset)
}
