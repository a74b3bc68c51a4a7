package column

import (
	"bytes"

	"firn/shared/sqltext"
)

// Profile is a set of facts about a column's values. Profiles are joined with |, so the type that
// follows from one does not depend on the order of the values.
type Profile uint32

const (
	hasBoolean     Profile = 1 << iota
	hasInteger             // one that FLOAT holds exactly
	hasLongInteger         // one that FLOAT does not hold
	hasFraction
	hasTimestamp
	hasDate
	hasText
	hasCode // a value that only looks like a number or a time: 007 in CSV, or a key
	hasNested
	hasBlank // "" in CSV, which says nothing about the type where every value is quoted

	// Each of these remarks goes with one of the facts above.
	respelled   // a value's text was changed, or left out
	localNumber // a text would be a number under some decimal_mark
	amount      // a text would be a number without its currency or per cent sign
	localDate   // a text would be a date under some date_order

	numeric = hasInteger | hasLongInteger | hasFraction
	remarks = respelled | localNumber | amount | localDate
)

func (p Profile) kinds() Profile { return p &^ (remarks | hasBlank) }

// Type returns the type for a new column with these values. sameText reports whether the text that
// [Conventions.Infer] gave for each value is also right for that type. If not, each must go through [Conventions.Fit].
func (p Profile) Type() (t sqltext.Type, sameText bool) {
	switch kinds := p.kinds(); {
	case kinds&hasNested != 0:
		return variantType, p&^remarks == hasNested
	case kinds == hasBoolean:
		return booleanType, p&hasBlank == 0
	case kinds&^numeric == 0 && kinds&hasFraction != 0:
		return floatType, p&(hasBlank|hasLongInteger) == 0
	case kinds&^numeric == 0 && kinds != 0:
		return integerType, p&hasBlank == 0
	case kinds&^hasDate == hasTimestamp:
		return timestampType, p&(hasBlank|hasDate) == 0
	}
	return textType, p&respelled == 0
}

// AsKey returns the profile of a column that identifies rows. There fractions and timestamps are text,
// since as FLOATs or instants two different keys could be equal, and an event would be lost.
func (p Profile) AsKey() Profile {
	if p&(hasFraction|hasTimestamp) != 0 {
		return p | hasCode
	}
	return p
}

// Advice says why a new column is text when its values look like something else. Otherwise it is empty.
func (p Profile) Advice() string {
	switch {
	case p&hasNested != 0 || p&hasText == 0:
		return ""
	case p&localNumber != 0:
		return "some of its values look like numbers with a decimal comma or grouped digits; set decimal_mark"
	case p&amount != 0:
		return "some of its values have a currency or per cent sign; export plain numbers to sum them"
	case p&localDate != 0:
		return "some of its values look like dates that could start with the day or the month; set date_order"
	case p&(numeric|hasTimestamp|hasBoolean) != 0:
		return "its values are of several types; pin one under columns, and the others will go to " + Unmapped
	}
	return ""
}

// Covers is a quick test for the commonest values. If it is true, Infer would append v.Text and add nothing to p.
func (p Profile) Covers(v Value) bool {
	if v.Kind == Integer {
		return p&hasInteger != 0 && len(v.Text) < len(largestExact)
	}
	return v.Kind == String && p&hasText != 0 && !mayBeDate(v.Text)
}

// Infer is Fit for a column that has no type yet. It uses the type that v alone would get, and also returns v's profile.
// Empty text is the empty string.
func (c *Conventions) Infer(dst []byte, v Value) (_ []byte, _ Profile, fits bool) {
	switch {
	case v.Kind == Boolean:
		return append(dst, v.Text...), hasBoolean, true
	case v.Kind == Integer || v.Kind == Fraction:
		return inferNumber(dst, v)
	case v.Kind.IsJSON() && c.ArraysAsText:
		return append(dst, v.Text...), hasText, true
	case v.Kind == Nested:
		return append(dst, v.Text...), hasNested, true
	case v.Kind == Unsound:
		return dst, hasNested, false
	case v.Kind == Broken:
		return dst, hasText, false
	case v.Kind == Cell:
		return c.inferCell(dst, v.Text)
	}
	dst, profile := c.inferText(dst, v.Text, v.Text)
	return dst, profile, true
}

func inferNumber(dst []byte, number Value) (_ []byte, profile Profile, fits bool) {
	switch {
	case number.Kind == Fraction:
		profile = hasFraction
	case floatHolds(number):
		profile = hasInteger
	default:
		profile = hasLongInteger
	}
	if !VariantHolds(number) { // which holds what either FLOAT or NUMBER(38,0) does
		return dst, profile | respelled, false
	}
	return append(dst, number.Text...), profile, true
}

func (c *Conventions) inferCell(dst, written []byte) (_ []byte, profile Profile, fits bool) {
	if len(written) == 0 {
		return dst, hasBlank, true
	}
	text := bytes.Trim(written, " ")
	if _, ok := parseBoolean(text); ok {
		return append(dst, text...), hasBoolean | respelling(written, text), true
	}
	if number, ok := c.cellNumber(text); ok {
		dst, profile, fits = inferNumber(dst, number)
		return dst, profile | respelling(written, number.Text), fits
	}
	if len(text) > 0 && text[0] == '0' && digitsEnd(text, 0) == len(text) {
		return append(dst, written...), hasCode, true
	}
	dst, profile = c.inferText(dst, written, text)
	switch {
	case profile&hasText == 0:
	case c.DecimalMark == "" && isLocalNumber(text):
		profile |= localNumber
	case isAmount(text):
		profile |= amount
	}
	return dst, profile, true
}

func respelling(written, text []byte) Profile {
	if bytes.Equal(written, text) {
		return 0
	}
	return respelled
}

// inferText tells timestamps and dates from other text. trimmed is written without the spaces around a CSV value.
func (c *Conventions) inferText(dst, written, trimmed []byte) ([]byte, Profile) {
	if isCommonTimestamp(trimmed) {
		return appendCommonTimestamp(dst, trimmed), hasTimestamp | respelled
	}
	var t dateTime
	ok := t.parse(trimmed, c.DateOrder)
	switch {
	case ok && t.hasTime:
		return t.appendZoned(dst), hasTimestamp | respelled
	case ok:
		return append(dst, written...), hasDate
	case t.needsOrder:
		return append(dst, written...), hasText | localDate
	}
	return append(dst, written...), hasText
}
