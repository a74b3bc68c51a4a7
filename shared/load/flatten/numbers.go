package flatten

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

func (s *spelling) appendNumber(dst []byte, t sqltext.Type, kind decode.Kind, text []byte) (_ []byte, fits bool) {
	switch kind {
	case decode.Integer, decode.Fraction:
		fits = true
	case decode.Cell:
		text, kind, fits = s.parseNumber(text)
	default:
		kind, fits = wholeNumber(text)
	}
	switch {
	case !fits:
	case t.Kind == sqltext.Float && kind == decode.Integer:
		fits = floatHoldsInteger(text)
	case t.Kind == sqltext.Float:
		fits = decode.FloatHolds(text)
	case kind == decode.Fraction || len(text) > t.Size-t.Scale:
		return appendDecimal(dst, t, string(text))
	}
	if !fits {
		return dst, false
	}
	return append(dst, text...), true
}

// wholeNumber reports whether all of text is a number as JSON would write it, which 007 and +1 are not.
func wholeNumber(text []byte) (decode.Kind, bool) {
	kind, n := decode.Number(text)
	return kind, n > 0 && n == len(text)
}

func unsigned(number []byte) []byte { return bytes.TrimPrefix(number, []byte{'-'}) }

// largestExact is 2^53, up to which FLOAT holds every integer.
const largestExact = "9007199254740992"

func floatHoldsInteger(number []byte) bool {
	digits := unsigned(number)
	return len(digits) < len(largestExact) || len(digits) == len(largestExact) && string(digits) <= largestExact
}

// appendDecimal writes number without exponent or idle zeros, if no digit is lost in NUMBER(t.Size, t.Scale).
func appendDecimal(dst []byte, t sqltext.Type, number string) (_ []byte, fits bool) {
	number, negative := strings.CutPrefix(strings.ToLower(number), "-")
	mantissa, exponent, _ := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.ParseInt(exponent, 10, 32) // 0 if there is none, and far out of range if it overflows
	digits := strings.TrimLeft(whole+fraction, "0")
	point := len(digits) - len(fraction) + int(shift)
	if digits = strings.TrimRight(digits, "0"); digits == "" {
		return append(dst, '0'), true
	}
	if point > t.Size-t.Scale || len(digits)-point > t.Scale {
		return dst, false
	}
	if negative {
		dst = append(dst, '-')
	}
	switch {
	case point >= len(digits):
		return append(dst, digits+strings.Repeat("0", point-len(digits))...), true
	case point > 0:
		return append(dst, digits[:point]+"."+digits[point:]...), true
	}
	return append(dst, "0."+strings.Repeat("0", -point)+digits...), true
}

// localNumbers are the numbers that spreadsheets write, by decimal mark. 555 123 456 is more likely a telephone's.
var localNumbers = map[string]*regexp.Regexp{
	",": regexp.MustCompile(`^-?([1-9]\d{0,2}([.'’\x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(,\d+)?([eE][-+]?\d+)?$|^-?[1-9]\d{0,2}( \d{3})+,\d+$`),
	".": regexp.MustCompile(`^-?([1-9]\d{0,2}([,'’\x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`),
}

// parseNumber returns a CSV value as JSON would write it, if it is a number.
func (s *spelling) parseNumber(text []byte) (number []byte, kind decode.Kind, ok bool) {
	if kind, ok = wholeNumber(text); ok && (s.decimalMark != "," || kind == decode.Integer) {
		return text, kind, true
	}
	if s.decimalMark == "" || !mayBeLocalNumber(text) || !localNumbers[s.decimalMark].Match(text) {
		return nil, kind, false
	}
	for _, c := range text {
		if c == s.decimalMark[0] {
			number = append(number, '.')
		} else if isDigit(c) || strings.IndexByte("eE+-", c) >= 0 {
			number = append(number, c)
		}
	}
	kind, ok = wholeNumber(number)
	return number, kind, ok
}

// respell writes a CSV number plainly on its way to _UNMAPPED_DATA. A retype knows nothing
// of the file's decimal mark, so it would leave 10,49 there, and take 1.234 for a fraction.
func (s *spelling) respell(f *decode.Field) {
	if f.Kind != decode.Cell || s.decimalMark == "" {
		return
	}
	if number, _, ok := s.parseNumber(bytes.Trim(f.Text, " ")); ok {
		f.Text = number
	}
}

func isLocalNumber(text []byte) bool {
	return mayBeLocalNumber(text) && bytes.IndexByte(text, ',') > 0 && (localNumbers[","].Match(text) || localNumbers["."].Match(text))
}

func isAmount(text []byte) bool {
	isSign := func(r rune) bool { return r == '%' || r == '$' || r > unicode.MaxASCII && unicode.Is(unicode.Sc, r) }
	number := bytes.TrimFunc(unsigned(text), isSign)
	return len(number) < len(unsigned(text)) && mayBeLocalNumber(bytes.TrimSpace(number))
}

// mayBeLocalNumber spares most text the regular expressions.
func mayBeLocalNumber(text []byte) bool {
	digits := unsigned(text)
	return len(digits) > 0 && len(digits) < 64 && isDigit(digits[0]) && isDigit(digits[len(digits)-1])
}

func isDigit(c byte) bool { return c-'0' < 10 }
