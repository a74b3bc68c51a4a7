package column

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

// localNumbers match the numbers that spreadsheets write, by decimal mark.
// Plain spaces group digits only before a decimal comma, since 555 123 456 is more likely a telephone number.
var localNumbers = map[string]*regexp.Regexp{
	",": regexp.MustCompile(`^-?([1-9]\d{0,2}([.'’\x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(,\d+)?([eE][-+]?\d+)?$` +
		`|^-?[1-9]\d{0,2}( \d{3})+,\d+$`),
	".": regexp.MustCompile(`^-?([1-9]\d{0,2}([,'’\x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`),
}

// cellNumber returns a CSV value as JSON would write it, if it is a number.
func (c *Conventions) cellNumber(text []byte) (_ Value, ok bool) {
	if digits, typeset := bytes.CutPrefix(text, []byte("\u2212")); typeset { // the minus sign of many locales
		text = append([]byte{'-'}, digits...)
	}
	if number, ok := jsonNumber(text); ok && (c.DecimalMark != "," || number.Kind == Integer) {
		return number, true
	}
	if c.DecimalMark == "" || !mayBeLocalNumber(text) || !localNumbers[c.DecimalMark].Match(text) {
		return Value{}, false
	}
	var plain []byte
	for _, char := range text {
		if char == c.DecimalMark[0] {
			plain = append(plain, '.')
		} else if isDigit(char) || strings.IndexByte("eE+-", char) >= 0 {
			plain = append(plain, char)
		}
	}
	return jsonNumber(plain)
}

// Delocalize writes a CSV number with a decimal point and no grouping, and leaves any other value as it is.
// Values in _UNMAPPED_DATA need this: a retype does not know the file's decimal mark, and would take 1.234 for a fraction.
func (c *Conventions) Delocalize(v Value) Value {
	if v.Kind != Cell || c.DecimalMark == "" {
		return v
	}
	if number, ok := c.cellNumber(bytes.Trim(v.Text, " ")); ok {
		v.Text = number.Text
	}
	return v
}

// isLocalNumber reports whether a text that is no plain number would be one under a decimal mark.
func isLocalNumber(text []byte) bool {
	return mayBeLocalNumber(text) && bytes.ContainsAny(text, ",'’\u00a0\u202f") &&
		(localNumbers[","].Match(text) || localNumbers["."].Match(text))
}

// isAmount reports whether text looks like a number with a currency or per cent sign, or a loss in brackets.
func isAmount(text []byte) bool {
	isSign := func(r rune) bool {
		return strings.ContainsRune("%$()", r) || r > unicode.MaxASCII && unicode.Is(unicode.Sc, r)
	}
	number := bytes.TrimFunc(unsigned(text), isSign)
	return len(number) < len(unsigned(text)) && mayBeLocalNumber(bytes.TrimSpace(number))
}

// mayBeLocalNumber is a quick test that saves running the regular expressions on most text.
func mayBeLocalNumber(text []byte) bool {
	digits := unsigned(text)
	return len(digits) > 0 && len(digits) < 64 && isDigit(digits[0]) && isDigit(digits[len(digits)-1])
}
