package flatten

import (
	"bytes"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// maxCellBytes is what a VARCHAR holds by default, and so what any staged field may.
const maxCellBytes = 16 << 20

// The types that new columns get.
var (
	integerType   = sqltext.Type{Kind: sqltext.Number, Size: 38}
	floatType     = sqltext.Type{Kind: sqltext.Float}
	booleanType   = sqltext.Type{Kind: sqltext.Boolean}
	timestampType = sqltext.Type{Kind: sqltext.TimestampTZ, Size: 9}
	textType      = sqltext.Type{Kind: sqltext.Varchar, Size: maxCellBytes}
	variantType   = sqltext.Type{Kind: sqltext.Variant}
)

// class is a set of facts about values, from which a new column's type follows whatever their order.
type class uint32

const (
	isBoolean     class = 1 << iota
	isInteger           // one that FLOAT holds exactly
	isLongInteger       // one that it does not
	isFraction
	isTimestamp
	isDate
	isText
	isCode // what only looks like a number or a time: 007 in CSV, or a key
	isNested
	isBlank // "" in CSV, which says nothing about the type where every value is quoted

	// These go with one of the above.
	respelled   // staged differently from how it was written, or not at all
	localNumber // text that would be a number under some decimal_mark
	amount      // text that would be a number without its currency or per cent sign
	localDate   // text that would be a date under some date_order

	numeric = isInteger | isLongInteger | isFraction
	remarks = respelled | localNumber | amount | localDate
)

// settle returns the type for a column that saw these values. If each was staged for the type that it alone would
// get, faithful reports whether that is also its spelling in the column.
func (seen class) settle() (t sqltext.Type, faithful bool) {
	switch kinds := seen &^ (remarks | isBlank); {
	case kinds&isNested != 0:
		return variantType, seen&^remarks == isNested
	case kinds == isBoolean:
		return booleanType, seen&isBlank == 0
	case kinds&^numeric == 0 && kinds&isFraction != 0:
		return floatType, seen&(isBlank|isLongInteger) == 0
	case kinds&^numeric == 0 && kinds != 0:
		return integerType, seen&isBlank == 0
	case kinds&^isDate == isTimestamp:
		return timestampType, seen&(isBlank|isDate) == 0
	}
	return textType, seen&respelled == 0
}

// advice explains a new column that became text against appearances.
func (seen class) advice() string {
	switch kinds := seen &^ (remarks | isBlank); {
	case seen&isNested != 0 || kinds&isText == 0:
		return ""
	case seen&localNumber != 0:
		return "some of its values look like numbers with a decimal comma or grouped digits; set decimal_mark"
	case seen&amount != 0:
		return "some of its values have a currency or per cent sign; export plain numbers to sum them"
	case seen&localDate != 0:
		return "some of its values look like dates that could start with the day or the month; set date_order"
	case kinds&(numeric|isTimestamp|isBoolean) != 0:
		return "its values are of several types; pin one under columns, and the others will go to " + column.Unmapped
	}
	return ""
}

// spelling is how a load's files write what is ambiguous.
type spelling struct {
	decimalMark, dateOrder string
	arraysAsText           bool // in a new column
}

// appendOpen stages a value whose column has no type yet, for the type that it alone would get.
func (s *spelling) appendOpen(dst []byte, f *decode.Field) (_ []byte, seen class, fits bool) {
	text := f.Text
	switch f.Kind {
	case decode.Boolean:
		return append(dst, text...), isBoolean, true
	case decode.Integer, decode.Fraction:
		return appendOpenNumber(dst, text, f.Kind)
	case decode.Nested, decode.Unsound:
		if s.arraysAsText {
			return append(dst, text...), isText, true
		}
		if f.Kind == decode.Unsound {
			return dst, isNested, false
		}
		return append(dst, text...), isNested, true
	case decode.Broken:
		return dst, isText, false
	case decode.Cell:
		if len(text) == 0 {
			return append(dst, f.Text...), isBlank, true
		}
		if text = bytes.Trim(text, " "); len(text) < len(f.Text) {
			seen = respelled
		}
		if _, ok := parseBoolean(text); ok {
			return append(dst, text...), seen | isBoolean, true
		}
		if number, kind, ok := s.parseNumber(text); ok {
			if !bytes.Equal(number, text) {
				seen = respelled
			}
			dst, class, fits := appendOpenNumber(dst, number, kind)
			return dst, seen | class, fits
		}
		if len(text) > 0 && text[0] == '0' && len(bytes.Trim(text, "0123456789")) == 0 {
			return append(dst, f.Text...), isCode, true
		}
		if seen = 0; s.decimalMark == "" && isLocalNumber(text) {
			seen = localNumber
		} else if isAmount(text) {
			seen = amount
		}
	case decode.String:
	}
	if !mayBeDate(text) {
		return append(dst, f.Text...), seen | isText, true
	}
	if dst, ok := appendUsual(dst, text); ok {
		return dst, isTimestamp | respelled, true
	}
	var m moment
	switch {
	case !m.parse(text, s.dateOrder):
		if seen |= isText; m.ambiguous {
			seen |= localDate
		}
	case m.hasTime:
		return m.appendTo(dst, true), isTimestamp | respelled, true
	default:
		seen = isDate
	}
	return append(dst, f.Text...), seen, true
}

func appendOpenNumber(dst, number []byte, kind decode.Kind) (_ []byte, seen class, fits bool) {
	switch {
	case kind == decode.Fraction:
		seen, fits = isFraction, decode.FloatHolds(number)
	case floatHoldsInteger(number):
		seen, fits = isInteger, true
	default:
		seen, fits = isLongInteger, len(unsigned(number)) <= integerType.Size
	}
	if !fits {
		return dst, seen | respelled, false
	}
	return append(dst, number...), seen, true
}
