package column

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The spellings here could be text or a plain number, so only a column whose type a person chose reads them.

// money matches a number's sign, currency sign and digits: -$5, $-5, $(5), US$ 5, 5- and 5 €.
var money = regexp.MustCompile(`^([-+−(]?)(?:[A-Z]{0,2}(\p{Sc})\pZ*)?([-−(]?)(\d(?:.*\d)?)(-?)\pZ*(\p{Sc}?)(\)?)$`)

// money returns an amount of money, or any number with grouped digits, as JSON would write it.
func (c *Conventions) money(text []byte) (_ Value, ok bool) {
	match := money.FindStringSubmatch(string(text))
	if match == nil {
		return Value{}, false
	}
	sign := match[1] + match[3] + match[5]
	currency := match[2] + match[6]
	digits := match[4]
	bracketed := match[7] != "" // as accountants write a loss
	if utf8.RuneCountInString(sign) > 1 || bracketed != (sign == "(") {
		return Value{}, false
	}
	reading := Conventions{DecimalMark: c.DecimalMark}
	// 1,234 is a fraction in much of the world, so without a setting something else has to show that commas group.
	groups := strings.Contains(digits, ".") || strings.Count(digits, ",") > 1 || strings.ContainsAny(currency, "$£¥")
	if reading.DecimalMark == "" && groups {
		reading.DecimalMark = "."
	}
	if sign != "" && sign != "+" {
		digits = "-" + digits
	}
	return reading.cellNumber([]byte(digits))
}

// numericDate matches 20260102, 20260102103000 and a spreadsheet's 46024, which would pass for times in 1970 and 2612.
var numericDate = regexp.MustCompile(`^((19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?|[34]\d{4}(\.\d+)?)$`)

// parseEpoch reads a time since 1970. Like TO_TIMESTAMP, it takes the first unit that gives less than 1,000 years.
func parseEpoch(text []byte) (_ time.Time, ok bool) {
	const millennium = 1000 * 365 * 24 * 60 * 60
	const nanoDigits = 9
	if _, isNumber := jsonNumber(text); !isNumber || numericDate.Match(text) {
		return time.Time{}, false
	}
	digits, point := parseDecimal(text).digits()
	if len(digits) == 0 {
		return time.Unix(0, 0).UTC(), true
	}
	if point < 1 || point > 20 {
		return time.Time{}, false
	}
	digits = append(digits, bytes.Repeat([]byte{'0'}, point+nanoDigits)...)
	for unit := 0; unit <= nanoDigits; unit += 3 {
		split := point - unit
		seconds, err := strconv.ParseInt(string(digits[:split]), 10, 64)
		if err != nil || seconds >= millennium {
			continue
		}
		nanos, _ := strconv.ParseInt(string(digits[split:split+nanoDigits]), 10, 64)
		exact := !bytes.ContainsAny(digits[split+nanoDigits:], "123456789")
		if text[0] == '-' { // the size of a time before 1970 does not tell its unit, so only seconds are taken
			return time.Unix(-seconds, -nanos).UTC(), exact && unit == 0
		}
		return time.Unix(seconds, nanos).UTC(), exact
	}
	return time.Time{}, false
}
