package column

import (
	"bytes"
	"slices"
)

// NullMarkers are the words that databases, spreadsheets, R and pandas write in CSV for a missing value.
var NullMarkers = []string{
	`\N`, "NULL", "null", "Null", "(null)", "N/A", "n/a", "#N/A", "NA", "<NA>", "NaN", "nan", "NaT", "None", "-",
}

// IsNullMarker reports whether a CSV value is one of NullMarkers. It is then NULL in any column that cannot hold text.
func IsNullMarker(text []byte) bool {
	const longest = len("(null)")
	text = bytes.Trim(text, " ")
	return len(text) <= longest && slices.Contains(NullMarkers, string(text))
}

// IsBlank reports whether the value is a CSV value that says nothing about its column's type: spaces, "" or a null marker.
func (v Value) IsBlank() bool {
	return v.Kind == Cell && (len(bytes.Trim(v.Text, " ")) == 0 || IsNullMarker(v.Text))
}

// Classify returns a value's profile.
func (c *Conventions) Classify(v Value) Profile {
	_, profile, _ := c.Infer(nil, v)
	return profile
}

// Infer is Fit for a column that has no type yet. It uses the type that v alone would get, and also returns v's profile.
// Empty text is the empty string.
func (c *Conventions) Infer(dst []byte, v Value) (_ []byte, _ Profile, fits bool) {
	switch {
	case v.Kind == Boolean:
		return append(dst, v.Text...), hasBoolean, true
	case v.Kind == Integer || v.Kind == Fraction:
		return inferNumber(dst, v)
	case v.Kind.IsJSON() && c.Jitsu:
		return append(dst, v.Text...), hasText, true
	case v.Kind == Nested:
		return append(dst, v.Text...), hasNested, true
	case v.Kind == Unsound:
		return dst, hasNested | respelled, false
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
		profile = fractionProfile(number.Text)
	case floatHolds(number):
		profile = hasInteger
	default:
		profile = hasLongInteger
	}
	if profile != hasText && !VariantHolds(number) { // which holds what either FLOAT or NUMBER(38,0) does
		return dst, profile | respelled, false
	}
	return append(dst, number.Text...), profile, true
}

func fractionProfile(text []byte) Profile {
	d := parseDecimal(text)
	switch {
	case !d.roundsInFloat():
		return hasFraction | withScale(d.scale())
	case max(len(d.whole), 1)+d.scale() > maxDigits: // only text keeps every digit
		return hasText
	}
	return hasLongFraction | withScale(d.scale())
}

func (c *Conventions) inferCell(dst, written []byte) (_ []byte, profile Profile, fits bool) {
	text := bytes.Trim(written, " ")
	if number, ok := c.cellNumber(text); ok && !isLetteredCode(text) {
		dst, profile, fits = inferNumber(dst, number)
		return dst, profile | respelling(written, number.Text), fits
	}
	if len(text) == 0 || IsNullMarker(text) {
		return append(dst, written...), hasBlank, true
	}
	if _, ok := parseBoolean(text); ok {
		return append(dst, text...), hasBoolean | respelling(written, text), true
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

// inferText tells timestamps, dates and codes from other text. trimmed is written without the spaces around a CSV value.
func (c *Conventions) inferText(dst, written, trimmed []byte) ([]byte, Profile) {
	if isCommonTimestamp(trimmed) {
		return appendCommonTimestamp(dst, trimmed), hasTimestamp | respelled
	}
	var t dateTime
	ok := t.parse(trimmed, c.DateOrder)
	switch {
	case ok && t.hasTime && t.placeIn(c.Zone):
		return t.appendZoned(dst), hasTimestamp | respelled
	case ok && !t.hasTime && c.Jitsu:
		return append(dst, written...), hasText
	case ok && !t.hasTime:
		start := len(dst)
		dst = t.appendDate(dst)
		return dst, hasDate | respelling(written, dst[start:])
	case t.needsOrder:
		return append(dst, written...), hasText | localDate
	case len(trimmed) > 1 && trimmed[0] == '0' && digitsEnd(trimmed, 0) == len(trimmed):
		return append(dst, written...), hasCode
	}
	return append(dst, written...), hasText
}
