package decode

import (
	"cmp"
	"fmt"
	"io"
	"unicode/utf8"
)

const notUTF8 = "the text is not UTF-8; set encoding (such as windows-1252) and replay the file, or save it as UTF-8"

// A JSON file may have one record in so many that is not UTF-8, and still count as a UTF-8 file with damaged records.
const recordsPerStray = 100

// fileCheck passes on a file's records, and refuses the whole file if their faults show that it needs a setting.
// Only a file that was refused whole can be read again, or uploaded again, without doubling its good records.
type fileCheck struct {
	records func() (Record, error)

	all, tooLong, notUTF8   int64
	firstLine, firstNotUTF8 int64
}

func (f *fileCheck) next() (Record, error) {
	rec, err := f.records()
	if err == io.EOF { //nolint:errorlint // as in window.end
		return rec, f.atEnd()
	}
	if err != nil {
		return rec, err
	}
	f.all++
	f.firstLine = cmp.Or(f.firstLine, rec.Line)
	switch {
	case rec.cut:
		f.tooLong++
	case utf8.Valid(rec.Data):
	case rec.header != nil: // spreadsheets save CSV in other encodings, and often only one name shows it
		return Record{}, &Error{rec.Line, notUTF8}
	default:
		f.notUTF8++
		f.firstNotUTF8 = cmp.Or(f.firstNotUTF8, rec.Line)
	}
	return rec, nil
}

func (f *fileCheck) atEnd() error {
	switch {
	case f.notUTF8*recordsPerStray > f.all:
		return &Error{f.firstNotUTF8, notUTF8}
	case f.all > 0 && f.tooLong == f.all:
		return &Error{f.firstLine, fmt.Sprintf(
			"the record is longer than %d MiB; if it wraps many records, set records and replay the file", MaxRecordBytes>>20)}
	}
	return io.EOF
}
