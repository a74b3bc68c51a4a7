package flatten

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// appendAs stages a value for a column of type t, if the column can hold it unchanged.
func (s *spelling) appendAs(dst []byte, t sqltext.Type, f *decode.Field) (_ []byte, fits bool) {
	text := f.Text
	if f.Kind == decode.Broken {
		return dst, false
	}
	if t.Kind == sqltext.Varchar {
		if len(text) > t.Size && utf8.RuneCount(text) > t.Size {
			return dst, false
		}
		return append(dst, f.Text...), true
	}
	if f.Kind == decode.Cell {
		if text = bytes.Trim(text, " "); len(f.Text) == 0 {
			return dst, true
		}
	}
	switch t.Kind {
	case sqltext.Number, sqltext.Float:
		return s.appendNumber(dst, t, f.Kind, text)
	case sqltext.Boolean:
		if value, ok := parseBoolean(text); ok {
			return strconv.AppendBool(dst, value), true
		}
	case sqltext.Date, sqltext.Time, sqltext.TimestampTZ, sqltext.TimestampLTZ, sqltext.TimestampNTZ:
		return appendTime(dst, t, text, s.dateOrder)
	case sqltext.Variant, sqltext.Object, sqltext.Array:
		return appendSemiStructured(dst, t, f)
	case sqltext.Varchar:
	}
	return dst, false
}

// parseBoolean does not take 1 and 0, which are numbers.
func parseBoolean(text []byte) (value, ok bool) {
	switch string(text) {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

func appendSemiStructured(dst []byte, t sqltext.Type, f *decode.Field) (_ []byte, fits bool) {
	kind, text := f.Kind, f.Text
	if kind == decode.Cell {
		kind = decode.Classify(text)
	}
	switch {
	case kind == decode.Nested:
		fits = t.Kind == sqltext.Variant || (t.Kind == sqltext.Array) == (text[0] == '[')
	case t.Kind != sqltext.Variant:
	case kind == decode.String:
		text = appendJSONString(nil, text)
		fits = len(text) <= maxCellBytes
	case kind == decode.Integer:
		fits = len(unsigned(text)) <= integerType.Size
	case kind == decode.Fraction:
		fits = decode.FloatHolds(text)
	default:
		fits = kind == decode.Boolean
	}
	if !fits {
		return dst, false
	}
	return append(dst, text...), true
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
