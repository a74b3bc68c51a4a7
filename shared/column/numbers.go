package column

import (
	"bytes"
	"strconv"

	"firn/shared/sqltext"
)

// LeadingNumber returns the JSON number with which text starts. Its Text is empty if there is none.
func LeadingNumber(text []byte) Value {
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start = 1
	}
	end := digitsEnd(text, start)
	if end == start {
		return Value{Kind: Integer}
	}
	if text[start] == '0' { // JSON has no leading zeros
		end = start + 1
	}
	kind := Integer
	if end+1 < len(text) && text[end] == '.' && isDigit(text[end+1]) {
		kind = Fraction
		end = digitsEnd(text, end+1)
	}
	if end+1 < len(text) && (text[end] == 'e' || text[end] == 'E') {
		exponent := end + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if last := digitsEnd(text, exponent); last > exponent {
			kind = Fraction
			end = last
		}
	}
	return Value{Text: text[:end], Kind: kind}
}

func digitsEnd(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// jsonNumber reports whether all of text is a number as JSON would write it, which 007 and +1 are not.
func jsonNumber(text []byte) (Value, bool) {
	number := LeadingNumber(text)
	return number, len(text) > 0 && len(number.Text) == len(text)
}

func unsigned(number []byte) []byte { return bytes.TrimPrefix(number, []byte{'-'}) }

// VariantHolds reports whether VARIANT keeps a number: an integer exactly, and a fraction as its nearest FLOAT.
func VariantHolds(number Value) bool {
	if number.Kind == Integer {
		return len(unsigned(number.Text)) <= maxDigits
	}
	return floatHolds(number)
}

// largestExact is 2^53, up to which FLOAT holds every integer.
const largestExact = "9007199254740992"

// floatHolds reports whether an integer is exactly a FLOAT, or a fraction's nearest FLOAT is neither infinite nor wrongly zero.
func floatHolds(number Value) bool {
	digits := unsigned(number.Text)
	if number.Kind == Integer {
		return len(digits) < len(largestExact) || len(digits) == len(largestExact) && string(digits) <= largestExact
	}
	const alwaysInRange = 300 // digits, without an exponent
	mantissa := digits
	if e := bytes.IndexAny(digits, "eE"); e >= 0 {
		mantissa = digits[:e]
	} else if len(digits) < alwaysInRange {
		return true
	}
	nearest, err := strconv.ParseFloat(string(digits), 64)
	return err == nil && (nearest != 0 || !bytes.ContainsAny(mantissa, "123456789"))
}

func (c *Conventions) fitNumber(dst []byte, t sqltext.Type, v Value) (_ []byte, fits bool) {
	number, isNumber := c.number(v)
	switch {
	case !isNumber:
		return dst, false
	case t.Kind == sqltext.Number && !FitsAsWritten(t, number):
		return fitDecimal(dst, t, number.Text)
	case t.Kind == sqltext.Number:
	case !floatHolds(number), !c.Chosen && number.Kind == Fraction && parseDecimal(number.Text).roundsInFloat():
		return dst, false
	}
	return append(dst, number.Text...), true
}

// number returns v as JSON would write it, if it is a number or a text that holds one.
func (c *Conventions) number(v Value) (number Value, ok bool) {
	switch v.Kind {
	case Integer, Fraction:
		return v, true
	case Cell:
		number, ok = c.cellNumber(bytes.Trim(v.Text, " "))
	default:
		number, ok = jsonNumber(v.Text)
	}
	if !ok && c.Chosen {
		return c.money(v.Text)
	}
	return number, ok && (c.Chosen || !isLetteredCode(v.Text))
}

// isLetteredCode reports whether a number that came as text is more likely a code, such as 12E3.
// A program that writes an exponent gives it a sign, or writes a point before it.
func isLetteredCode(number []byte) bool {
	number = bytes.Trim(number, " ")
	e := digitsEnd(number, 0)
	return e+1 < len(number) && (number[e] == 'e' || number[e] == 'E') && isDigit(number[e+1])
}
