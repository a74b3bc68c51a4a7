package column

import (
	"bytes"

	"firn/shared/sqltext"
)

// MaxValueBytes is what a VARCHAR holds by default, and so the most that any staged value may have.
const MaxValueBytes = 16 << 20

// maxDigits is the precision of the widest NUMBER.
const maxDigits = 38

// The types that new columns get.
var (
	integerType   = sqltext.TypeOf(sqltext.Number)
	floatType     = sqltext.TypeOf(sqltext.Float)
	booleanType   = sqltext.TypeOf(sqltext.Boolean)
	dateType      = sqltext.TypeOf(sqltext.Date)
	timestampType = sqltext.TypeOf(sqltext.TimestampTZ)
	textType      = sqltext.TypeOf(sqltext.Varchar)
	variantType   = sqltext.TypeOf(sqltext.Variant)
)

// Value is a value as its file wrote it. It is never null.
type Value struct {
	Text []byte
	Kind Kind
}

// Kind is what a file says about a value's type.
type Kind uint8

// The kinds of value.
const (
	String   Kind = iota // Text is the string itself
	Integer              // Text is the number as it was written
	Fraction             // Text is a number with a point or an exponent, as it was written
	Boolean              // Text is true or false
	Nested               // Text is the JSON of an array, or of an object that is kept whole
	Unsound              // as Nested, but with a repeated key, half a surrogate pair, or a number that VARIANT would round
	Broken               // Text is the JSON of a string with half a surrogate pair, which UTF-8 cannot hold
	Cell                 // Text is a CSV value, which says nothing about its type
)

// IsJSON reports whether a value of this kind is the JSON of an array or object.
func (k Kind) IsJSON() bool { return k == Nested || k == Unsound }

// AppendJSON writes the value as JSON, or as a JSON string where VARIANT might round or refuse it.
func (v Value) AppendJSON(dst []byte) []byte {
	digits := unsigned(v.Text)
	switch {
	case v.Kind == Boolean, v.Kind == Nested,
		v.Kind == Integer && len(digits) <= maxDigits,
		v.Kind == Fraction && len(digits) <= floatDigits+len(".") && !bytes.ContainsAny(digits, "eE"):
		return append(dst, v.Text...)
	}
	return appendJSONString(dst, v.Text)
}

func appendJSONString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
