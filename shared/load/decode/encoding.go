package decode

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// bom is the byte-order mark. Files that were joined with cat have one at each joint.
var bom = []byte("\ufeff")

// asText converts src to UTF-8. A byte-order mark wins, else the named encoding. With neither, the bytes
// pass unchanged, so that a record that is not UTF-8 can be kept as it came.
func asText(src io.Reader, encoding string) io.Reader {
	var fallback transform.Transformer = transform.Nop
	if named, err := htmlindex.Get(encoding); err == nil && named != unicode.UTF8 {
		fallback = named.NewDecoder()
	}
	return transform.NewReader(src, lossless{unicode.BOMOverride(fallback)})
}

// lossless fails where a decoder writes U+FFFD, as it does for bytes that its encoding lacks.
type lossless struct{ transform.Transformer }

func (l lossless) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = l.Transformer.Transform(dst, src, atEOF)
	if bytes.HasSuffix(src[:nSrc], dst[:nDst]) { // nothing was converted, so any U+FFFD is the file's own
		return nDst, nSrc, err
	}
	if i := bytes.Index(dst[:nDst], []byte("\ufffd")); i >= 0 {
		return i, nSrc, &Error{1, "this line has a character that is not valid in the file's encoding; " +
			"set encoding to the right one, or save the file as UTF-8 with a byte-order mark"}
	}
	return nDst, nSrc, err
}
