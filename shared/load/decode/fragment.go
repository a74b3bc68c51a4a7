package decode

import (
	"bytes"
	"encoding/json"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Fragment is a record as quarantine keeps it: valid UTF-8, and enough to read it again without its file.
type Fragment struct {
	Line, Offset int64
	Raw          string
	Context      string // JSON with a version; empty for an ordinary JSON record
	Cut          bool   // Raw is only the record's start; Context says so too
}

const contextVersion = 1

// fragmentContext is a stored format: add to it, and change nothing.
type fragmentContext struct {
	Version int     `json:"version"`
	CSV     *header `json:"csv,omitempty"`
	Latin1  bool    `json:"latin1,omitempty"` // the record was not UTF-8, so each character of Raw stands for one byte
	Cut     bool    `json:"cut,omitempty"`
	Wrapped bool    `json:"wrapped,omitempty"`
}

// Fragment makes the record storable. hide, which may be nil, picks values to leave out.
func (r *Record) Fragment(hide Hide) Fragment {
	raw := r.Data
	if hide != nil && r.header != nil {
		raw = r.header.mask(raw, hide)
	} else if hide != nil {
		raw = Mask(raw, "", hide)
	}
	context := fragmentContext{CSV: r.header, Cut: r.cut, Wrapped: r.wrapped}
	if len(raw) > MaxRecordBytes {
		raw = raw[:keptBytes]
		context.Cut = true
	}
	if context.Cut {
		raw = bytes.ToValidUTF8(raw, nil)
	}
	if !utf8.Valid(raw) {
		context.Latin1 = true
		raw, _ = charmap.ISO8859_1.NewDecoder().Bytes(raw) // every byte is a character
	}
	f := Fragment{Line: r.Line, Offset: r.Offset, Raw: string(raw), Cut: context.Cut}
	if context != (fragmentContext{}) {
		context.Version = contextVersion
		text, _ := json.Marshal(context) // it holds only strings, numbers and booleans
		f.Context = string(text)
	}
	return f
}

// Replay reads a fragment again, under options that may have changed. Raw may have been mended by hand.
func Replay(f Fragment, opts Options) (*Reader, error) {
	var context fragmentContext
	if f.Context != "" && (json.Unmarshal([]byte(f.Context), &context) != nil || context.Version != contextVersion) {
		return nil, &Error{f.Line, "the quarantined record's context is damaged, or from a later release of firn"}
	}
	raw := []byte(f.Raw)
	if context.Latin1 {
		raw = restore(raw, opts.Encoding)
	}
	if context.CSV != nil {
		context.CSV.Backslash = context.CSV.Backslash || opts.Backslash
		context.CSV.NoQuotes = context.CSV.NoQuotes || opts.NoQuotes
	}
	r := &Reader{in: windowOn(raw, f.Line, f.Offset)}
	if context.CSV != nil || context.Cut {
		pending := []Record{{Data: raw, Line: f.Line, Offset: f.Offset, header: context.CSV, cut: context.Cut}}
		r.next = func() (rec Record, err error) {
			if len(pending) == 0 {
				return rec, io.EOF
			}
			rec, pending = pending[0], nil
			return rec, nil
		}
		return r, nil
	}
	j := newJSONReader(r, opts.Records)
	j.started = true
	r.next = func() (Record, error) {
		rec, err := j.next()
		rec.wrapped = rec.wrapped || context.Wrapped
		return rec, err
	}
	return r, nil
}

// restore turns Latin-1 back into the bytes that it stands for, and decodes those if an encoding is now set.
func restore(latin1 []byte, encoding string) []byte {
	raw, err := charmap.ISO8859_1.NewEncoder().Bytes(latin1)
	if err != nil {
		return latin1 // somebody has mended it with characters that Latin-1 lacks
	}
	text, err := io.ReadAll(asText(bytes.NewReader(raw), encoding))
	if err != nil || utf8.Valid(raw) { // raw is UTF-8 once somebody has taken out the stray bytes
		return raw
	}
	return text
}
