package column

import (
	"bytes"
	"strconv"

	"firn/shared/sqltext"
)

// A FLOAT gives back any decimal of floatDigits digits, and none is printed with more than printedDigits.
const floatDigits, printedDigits = 15, 17

// decimal is a JSON number in parts, without the zeros that lead whole and end fraction.
type decimal struct {
	text            []byte // without its sign
	whole, fraction []byte
	exponent        int
	scientific      bool
}

func parseDecimal(number []byte) decimal {
	d := decimal{text: unsigned(number)}
	end := digitsEnd(d.text, 0)
	d.whole = bytes.TrimLeft(d.text[:end], "0")
	if end < len(d.text) && d.text[end] == '.' {
		start := end + 1
		end = digitsEnd(d.text, start)
		d.fraction = bytes.TrimRight(d.text[start:end], "0")
	}
	if end < len(d.text) {
		exponent, _ := strconv.ParseInt(string(d.text[end+1:]), 10, 32) // far out of any range if it overflows
		d.exponent = int(exponent)
		d.scientific = true
	}
	return d
}

// scale is how many decimals the number has when it is written without an exponent.
func (d decimal) scale() int { return len(d.fraction) - d.exponent }

// digits returns the number's digits from the first to the last that is not zero, and how many places stand before its point.
func (d decimal) digits() (digits []byte, point int) {
	digits = bytes.TrimLeft(append(bytes.Clone(d.whole), d.fraction...), "0")
	return bytes.TrimRight(digits, "0"), len(digits) - d.scale()
}

// roundsInFloat reports whether a fraction has digits that its nearest FLOAT does not give back.
// Whoever writes an exponent means a FLOAT, however many digits follow.
func (d decimal) roundsInFloat() bool {
	if d.scientific || len(d.whole)+len(d.fraction) <= floatDigits {
		return false
	}
	digits, _ := d.digits()
	if len(digits) <= floatDigits || len(digits) > printedDigits {
		return len(digits) > printedDigits
	}
	nearest, _ := strconv.ParseFloat(string(d.text), 64)
	printsAs := func(precision int) bool {
		printed, _ := parseDecimal(strconv.AppendFloat(nil, nearest, 'e', precision, 64)).digits()
		return bytes.Equal(printed, digits)
	}
	return !printsAs(-1) && !printsAs(len(digits)-1)
}

// fitDecimal writes number without an exponent or needless zeros, if no digit is lost in NUMBER(t.Size, t.Scale).
func fitDecimal(dst []byte, t sqltext.Type, number []byte) (_ []byte, fits bool) {
	digits, point := parseDecimal(number).digits()
	if len(digits) == 0 {
		return append(dst, '0'), true
	}
	if point > t.Size-t.Scale || len(digits)-point > t.Scale {
		return dst, false
	}
	if number[0] == '-' {
		dst = append(dst, '-')
	}
	zeros := func(n int) []byte { return bytes.Repeat([]byte{'0'}, n) }
	switch {
	case point >= len(digits):
		return append(append(dst, digits...), zeros(point-len(digits))...), true
	case point > 0:
		dst = append(append(dst, digits[:point]...), '.')
		return append(dst, digits[point:]...), true
	}
	dst = append(append(dst, "0."...), zeros(-point)...)
	return append(dst, digits...), true
}
